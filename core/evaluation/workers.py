"""Playing many episodes: in this process, in several, or on a Dask cluster."""

import os
import pickle
import sys
import threading
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import gymnasium as gym

from ..agent import Agent
from ..errors import InputError
from .cluster import connect, own_modules_by_value
from .copies import packed
from .episodes import Episode, Window, play

_unpacked = threading.local()  # a Dask worker's threads must not share an environment


def play_all(
    env: gym.Env[Any, Any],
    agent: Agent,
    seeds: Iterable[tuple[int, int]],
    jobs: int = 1,
    scheduler: str | None = None,
    window: Window | None = None,
) -> Iterator[tuple[int, Episode]]:
    """An episode for each (index, seed), with its index, as they end."""
    if scheduler is not None:
        with own_modules_by_value():
            players = Players(env, agent)
        with connect(scheduler, players) as threads:
            yield from _share_out(players, list(seeds), window, threads)
    elif jobs > 1:
        setup = {"initializer": _start_worker, "initargs": (os.getpid(), sys.stdout is sys.stderr)}
        yield from _share_out(_for_this_machine(env, agent), list(seeds), window, jobs, **setup)
    else:
        yield from ((index, play(env, agent, seed, window)) for index, seed in seeds)


class Players:
    """An environment and an agent, packed for the journey with all the data that they hold."""

    def __init__(self, env: gym.Env[Any, Any], agent: Agent) -> None:
        self.token = uuid.uuid4().hex
        self.content = packed(env, agent)

    def unpack(self) -> tuple[gym.Env[Any, Any], Agent]:
        """Once in each thread, so that its agent keeps its memo from one task to the next."""
        if getattr(_unpacked, "token", None) != self.token:
            _unpacked.players = pickle.loads(self.content)
            _unpacked.token = self.token
        return _unpacked.players


def _for_this_machine(env: gym.Env[Any, Any], agent: Agent) -> Players:
    """With the user's modules as they are now, which an import in the worker might not give."""
    try:
        with own_modules_by_value(editable=False):
            return Players(env, agent)
    except InputError:  # a module may hold what only an import can make, such as a lock
        return Players(env, agent)


def _share_out(
    players: Players,
    seeds: Sequence[tuple[int, int]],
    window: Window | None,
    workers: int,
    **setup: Any,
) -> Iterator[tuple[int, Episode]]:
    """joblib gathers quick episodes into batches of up to about two seconds."""
    import joblib

    parallel = joblib.Parallel(min(workers, len(seeds)), return_as="generator_unordered", **setup)
    yield from parallel(
        joblib.delayed(_play_one)(players, index, seed, window) for index, seed in seeds
    )


def _play_one(
    players: Players, index: int, seed: int, window: Window | None
) -> tuple[int, Episode]:
    return index, play(*players.unpack(), seed, window)


def _start_worker(parent: int, print_to_stderr: bool) -> None:
    """A worker prints where its parent does, and ends with it even if that is killed."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if print_to_stderr:
        sys.stdout = sys.stderr
    if os.name == "posix":  # where an orphan gets another parent
        threading.Thread(target=end_with_parent, daemon=True).start()
