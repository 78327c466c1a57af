"""Sharing compiled simulations among threads."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeAlias

import numba
import numpy as np

from ..model import Model, Played, Simulations
from ..types import Controls, Floats, States, Streams

THREAD_WORK = 50_000  # simulations times state size, below which a thread costs more than it saves
GRAIN = 128  # streams are dealt to threads in multiples of this, to keep vector code full

VectorKernel: TypeAlias = Callable[[States, Controls, Streams, int], tuple[Floats, int]]
"""Applies each control and then follows a policy, on each stream, for at most so many stages.

Returns the undiscounted costs, (batch, streams), and how many simulations had not ended.
"""


@dataclass(frozen=True)
class VectorLoop:
    """A `SimulationLoop` from a kernel that plays all the streams of a control side by side."""

    model: Model
    kernel: VectorKernel

    def __call__(self, simulations: Simulations) -> Played | None:
        states, controls, streams, stages, _, keeps_ends, threads, _ = simulations
        is_truncated = keeps_ends and stages.stop < self.model.max_stages
        if controls is None or is_truncated or self.model.discount != 1:
            return None
        if threads == 1 or states.size * streams.size < THREAD_WORK:
            costs, unfinished = self.kernel(states, controls, streams[0], stages.stop)
        else:
            costs, unfinished = self._share_out(states, controls, streams[0], stages.stop, threads)
        return None if unfinished and keeps_ends else Played(costs)

    def _share_out(
        self, states: States, controls: Controls, streams: Streams, stages: int, threads: int
    ) -> tuple[Floats, int]:
        """What one call of the kernel would return. Splits the streams, or if few, the rows."""
        if by_stream := len(streams) >= 2 * GRAIN:
            size = -(-len(streams) // (threads * GRAIN)) * GRAIN
            firsts = range(0, len(streams), size)
            shares = [(states, controls, streams[i : i + size]) for i in firsts]
        else:
            size = -(-len(states) // threads)
            firsts = range(0, len(states), size)
            shares = [(states[i : i + size], controls[i : i + size], streams) for i in firsts]
        others = [pool(threads).submit(self.kernel, *share, stages) for share in shares[1:]]
        results = [self.kernel(*shares[0], stages), *(other.result() for other in others)]
        costs, unfinished = zip(*results, strict=True)
        return np.concatenate(costs, axis=int(by_stream)), sum(unfinished)


def default_threads() -> int:
    """The cores available, or NUMBA_NUM_THREADS, which joblib sets in its workers."""
    return int(numba.config.NUMBA_NUM_THREADS)


def pool(threads: int) -> ThreadPoolExecutor:
    """The other threads, where the caller's is one of so many."""
    return _pool(os.getpid(), threads)


@functools.cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One for each process, because a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(threads - 1)
