"""Playing many episodes: in this process, in several, or on a Dask cluster."""

import math
import pickle
import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import cloudpickle
import gymnasium as gym

from ..agent import Agent
from ..errors import InputError
from .cluster import connect, own_modules_by_value
from .episodes import Episode, play

TASKS_PER_WORKER = 64  # an interruption loses the episodes of the tasks in progress

_unpacked = threading.local()  # a Dask worker's threads must not share an environment


def play_all(
    env: gym.Env[Any, Any],
    agent: Agent,
    seeds: Iterable[tuple[int, int]],
    jobs: int = 1,
    scheduler: str | None = None,
) -> Iterator[tuple[int, Episode]]:
    """An episode for each (index, seed), with its index, as they end."""
    if scheduler is not None:
        with own_modules_by_value():
            players = Players(env, agent)
        with connect(scheduler, players) as threads:
            yield from _share_out(players, list(seeds), threads)
    elif jobs > 1:
        yield from _share_out(Players(env, agent), list(seeds), jobs)
    else:
        yield from ((index, play(env, agent, seed)) for index, seed in seeds)


class Players:
    """An environment and an agent, packed for the journey with all the data that they hold."""

    def __init__(self, env: gym.Env[Any, Any], agent: Agent) -> None:
        try:
            self.token = uuid.uuid4().hex
            self.content = cloudpickle.dumps((env, agent))
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"The environment and the agent cannot be sent to other processes: {error}."
            ) from error

    def unpack(self) -> tuple[gym.Env[Any, Any], Agent]:
        """Once in each thread, so that its agent keeps its memo from one task to the next."""
        if getattr(_unpacked, "token", None) != self.token:
            _unpacked.players = pickle.loads(self.content)
            _unpacked.token = self.token
        return _unpacked.players


def _share_out(
    players: Players, seeds: Sequence[tuple[int, int]], workers: int
) -> Iterator[tuple[int, Episode]]:
    import joblib

    size = math.ceil(len(seeds) / (TASKS_PER_WORKER * workers))
    tasks = [
        joblib.delayed(_play_some)(players, seeds[first : first + size])
        for first in range(0, len(seeds), size)
    ]
    parallel = joblib.Parallel(
        min(workers, len(tasks)), return_as="generator_unordered", batch_size=1
    )
    for episodes in parallel(tasks):
        yield from episodes


def _play_some(players: Players, seeds: Sequence[tuple[int, int]]) -> list[tuple[int, Episode]]:
    env, agent = players.unpack()
    return [(index, play(env, agent, seed)) for index, seed in seeds]
