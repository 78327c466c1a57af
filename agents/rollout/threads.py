"""Sharing compiled simulations among threads."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from ...core.types import Controls, Floats, States, Streams

GRAIN = 128  # streams are dealt out in multiples of this, to keep vector code full


def default_threads() -> int:
    """The cores available, or NUMBA_NUM_THREADS, which joblib sets in its workers."""
    return int(numba.config.NUMBA_NUM_THREADS)


def share_out(
    simulate: Callable[[States, Controls, Streams, int], tuple[Floats, int]],
    states: States,
    controls: Controls,
    streams: Streams,
    stages: int,
    threads: int,
) -> tuple[Floats, int]:
    """What one call of `simulate` would return. Splits the streams, or if few, the rows."""
    if by_stream := len(streams) >= 2 * GRAIN:
        size = -(-len(streams) // (threads * GRAIN)) * GRAIN
        shares = [(states, controls, streams[i : i + size]) for i in range(0, len(streams), size)]
    else:
        size = -(-len(states) // threads)
        firsts = range(0, len(states), size)
        shares = [(states[i : i + size], controls[i : i + size], streams) for i in firsts]
    pool = _pool(os.getpid(), threads)
    others = [pool.submit(simulate, *share, stages) for share in shares[1:]]
    results = [simulate(*shares[0], stages), *(other.result() for other in others)]
    costs, unfinished = zip(*results, strict=True)
    return np.concatenate(costs, axis=int(by_stream)), sum(unfinished)


@functools.cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One for each process, because a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(threads - 1)
