"""The time to draw a frame of each environment, against Gymnasium's CartPole.

Each is drawn at every stage of an episode, so no frame repeats the one before it.
"""

import copy
import os
from collections.abc import Callable
from itertools import cycle
from typing import Any

import gymnasium as gym
from timing import median_seconds

import rollahead
from rollahead.registration import ENVIRONMENTS, env_id

PEER = "CartPole-v1"


def stages(name: str) -> list[gym.Env[Any, Any]]:
    """A copy of the environment at each stage of an episode of its baseline agent."""
    env = gym.make(env_id(name), render_mode="rgb_array").unwrapped
    agent = rollahead.make_agent(env.get_wrapper_attr("line_up")[0], env)
    observation, _ = env.reset(seed=0)
    copies, done = [copy.deepcopy(env)], False
    while not done:
        observation, _, done, _, _ = env.step(agent.act(observation))
        copies.append(copy.deepcopy(env))
    return copies


def next_frame(envs: list[gym.Env[Any, Any]]) -> Callable[[], object]:
    turns = cycle(envs)
    return lambda: next(turns).render()


def main() -> None:
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    peer = gym.make(PEER, render_mode="rgb_array").unwrapped
    peer.reset(seed=0)
    contenders = {PEER: next_frame([peer])}
    for name in ENVIRONMENTS:
        try:
            contenders[name] = next_frame(stages(name))
        except rollahead.InputError as missing_extra:
            print(f"{name}: {missing_extra}")
    seconds = median_seconds(contenders, turn=0.2)
    print(f"{'environment':20}{'pixels':>12}{'ms/frame':>10}{'speed vs CartPole':>19}")
    for name, time in seconds.items():
        size = "{1}x{0}".format(*contenders[name]().shape)
        print(f"{name:20}{size:>12}{1e3 * time:10.3f}{seconds[PEER] / time:18.1f}x")


if __name__ == "__main__":
    main()
