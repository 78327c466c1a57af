"""Rollout on Gymnasium's own environments, against the usual way: a `deepcopy` for each simulation.

    python benchmarks/foreign.py

The work is equal: one decision from the same start, with each action simulated `SIMULATIONS` times
under a random policy to the end of the episode. The second yardstick is what a user who knows the
environment's insides would write: one copy, whose state attribute is set back by hand.
"""

import copy
from functools import partial

import gymnasium as gym
import numpy as np
from timing import median_seconds

import rollahead
from rollahead.envs.from_gym.copied import Copied

SIMULATIONS = {"CartPole-v1": 128, "FrozenLake-v1": 128, "Taxi-v4": 16}
STATE = {"CartPole-v1": "state", "FrozenLake-v1": "s", "Taxi-v4": "s"}


def simulate(env, action, rng, actions):
    """The return of one action and then random ones, which are drawn in one call."""
    total = 0.0
    for later in rng.integers(actions, size=env.spec.max_episode_steps):
        _, reward, terminated, truncated, _ = env.step(action)
        total, action = total + reward, int(later)
        if terminated or truncated:
            break
    return total


def by_deepcopy(env, simulations, rng):
    returns = np.zeros(env.action_space.n)
    for action, _ in np.ndindex(len(returns), simulations):
        twin = copy.deepcopy(env)
        twin.unwrapped.np_random = rng
        returns[action] += simulate(twin, action, rng, len(returns))
    return -returns / simulations


def by_hand(env, twin, simulations, rng):
    returns, name = np.zeros(env.action_space.n), STATE[env.spec.id]
    twin.unwrapped.np_random = rng
    for action, _ in np.ndindex(len(returns), simulations):
        setattr(twin.unwrapped, name, getattr(env.unwrapped, name))
        twin._elapsed_steps, twin.unwrapped.steps_beyond_terminated = 0, None
        returns[action] += simulate(twin, action, rng, len(returns))
    return -returns / simulations


def decider(model, observation, simulations, base="random"):
    options = {"base": base, "expectation": "sample", "simulations": simulations}
    agent = rollahead.make_agent("rollout", model, **options)

    def decide():
        agent.reset()
        return agent.decide(observation).q_factors

    return decide


def compare(name, simulations):
    env, rng = gym.make(name, disable_env_checker=True), np.random.default_rng(0)
    observation, _ = env.reset(seed=0)
    contenders = {
        "deepcopy": partial(by_deepcopy, env, simulations, rng),
        "state set by hand": partial(by_hand, env, copy.deepcopy(env), simulations, rng),
        "rollahead": decider(rollahead.model_of(env), observation, simulations),
        "rollahead, made to copy": decider(Copied(env), observation, simulations),
    }
    seconds = median_seconds(contenders, rounds=5)
    print(f"\n{name}, {simulations} simulations of each action")
    print(f"{'':26}{'ms/decision':>12}{'against deepcopy':>18}{'mean Q-factor':>15}")
    for label, each in seconds.items():
        ratio, q = seconds["deepcopy"] / each, contenders[label]().mean()
        print(f"{label:26}{1e3 * each:12.2f}{ratio:17.1f}x{q:15.3f}")


if __name__ == "__main__":
    for name, simulations in SIMULATIONS.items():
        compare(name, simulations)
