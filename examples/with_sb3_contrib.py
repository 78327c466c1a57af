"""sb3-contrib: MaskablePPO finds `action_masks()` by itself, so no spider walks into a wall.

python examples/with_sb3_contrib.py [STEPS]
"""

import sys

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_util import make_vec_env

ENV = "rollahead:rollahead/SpidersAndFlies-v0"
OPTIONS = {"size": 4, "spiders": 2, "flies": 1, "start": "random", "max_episode_steps": 50}


def main(steps=30_000):
    envs = make_vec_env(ENV, n_envs=4, seed=0, env_kwargs=OPTIONS)
    ppo = MaskablePPO("MlpPolicy", envs, gamma=0.95, n_steps=64, seed=0, device="cpu").learn(steps)
    mean_return, _ = evaluate_policy(ppo, envs, n_eval_episodes=40)
    print(f"MaskablePPO catches the fly in {-mean_return:.1f} steps")
    return ppo


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
