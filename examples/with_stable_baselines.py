"""Stable-Baselines3: PPO on worker processes, and `evaluate_policy` on it and on a planner.

python examples/with_stable_baselines.py [STEPS [EPISODES]]
"""

import sys

import gymnasium as gym
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import SubprocVecEnv

import rollahead

ENV = "rollahead:rollahead/Parking-v0"  # the prefix makes a fresh process import the package


def main(steps=50_000, episodes=100):
    envs = make_vec_env(ENV, n_envs=2, seed=0, vec_env_cls=SubprocVecEnv)
    ppo = PPO("MlpPolicy", envs, gamma=1, n_steps=128, seed=0, device="cpu").learn(steps)
    players = {
        "PPO": ppo,
        "rollout": rollahead.make_agent("rollout", gym.make(ENV)),
        "rollout over PPO": rollahead.make_agent(
            "rollout:simulations=16,expectation=sample", gym.make(ENV), base=ppo
        ),
    }
    for name, player in players.items():
        envs.seed(1)
        mean_return, _ = evaluate_policy(player, envs, n_eval_episodes=episodes)
        print(f"{name}: mean cost {-mean_return:.2f}")
    envs.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
