"""Playing episodes, in this process or in several."""

import functools
import math
import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium as gym

from .agent import Agent
from .stopwatch import Stopwatch

MAX_STEPS = 1_000_000
VIOLATION = 1e-5  # less is the rounding of float32 actions


class Episode(NamedTuple):
    cost: float
    steps: int
    seconds: float
    """The agent's time, without the environment's."""
    cut_off: bool
    notes: Counter[str]


def play(env: gym.Env[Any, Any], agent: Agent, seed: int) -> Episode:
    observation, _ = env.reset(seed=seed)
    agent.reset(seed)
    cost, steps, terminated, truncated = 0.0, 0, False, False
    notes: Counter[str] = Counter()
    with Stopwatch() as watch:
        while not (terminated or truncated or steps == MAX_STEPS):
            decision = watch.timed(agent.decide, observation)
            observation, reward, terminated, truncated, info = env.step(decision.action)
            cost -= agent.model.discount**steps * float(reward)
            steps += 1
            if decision.notes:
                notes.update(decision.notes)
            if info.get("violation", 0) > VIOLATION:
                notes["the state left its bounds"] += 1
    return Episode(cost, steps, watch.seconds, not terminated, notes)


def play_all(
    env: gym.Env[Any, Any], agent: Agent, seeds: Sequence[int], jobs: int
) -> Iterator[Episode]:
    """One episode for each seed, in order."""
    if jobs == 1:
        yield from (play(env, agent, seed) for seed in seeds)
        return
    import cloudpickle
    import joblib

    players, size = cloudpickle.dumps((env, agent)), math.ceil(len(seeds) / (16 * jobs))
    tasks = [
        joblib.delayed(_play_some)(players, seeds[first : first + size])
        for first in range(0, len(seeds), size)
    ]
    for episodes in joblib.Parallel(min(jobs, len(tasks)), return_as="generator")(tasks):
        yield from episodes


def _play_some(players: bytes, seeds: Sequence[int]) -> list[Episode]:
    env, agent = _unpack(players)
    return [play(env, agent, seed) for seed in seeds]


@functools.lru_cache(maxsize=1)
def _unpack(players: bytes) -> tuple[gym.Env[Any, Any], Agent]:
    """Cached, so that a worker's agent keeps its memo from one task to the next."""
    return pickle.loads(players)
