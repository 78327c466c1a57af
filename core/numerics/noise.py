"""The planners' random numbers.

A number is a hash of its stream and its place in that stream (SplitMix64), not the next output of
a generator. So every candidate control can meet the same numbers without storing them, and a
result does not depend on how the simulations are split over chunks or threads.
"""

import hashlib

import numpy as np

from ..types import Floats, Streams
from .jit import inlined, kernel


def derive(*parts: int | str) -> int:
    """A 63-bit seed that is unrelated to the seed of any other parts, and to NumPy's."""
    digest = hashlib.blake2b(" ".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def for_policy(seed: int, count: int, size: int) -> Floats:
    """The numbers from which a random policy picks its controls in `count` states."""
    return draw(streams(derive("follow", seed), 0, count), 0, size)


@inlined
def _hash(stream: np.uint64, place: int) -> np.uint64:
    z = stream + np.uint64(place + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def uniform(stream: np.uint64, place: int) -> float:
    """The number in (0, 1) at one place of a stream.

    Models' kernels compile this in: after editing it, delete their `__pycache__` folders.
    """
    return (float(np.int64(_hash(stream, place) >> np.uint64(12))) + 0.5) * 2.0**-52


@kernel
def streams(seed: int, first: int, count: int) -> Streams:
    """The streams of simulations `first` to `first + count`, for one `seed`."""
    out = np.empty(count, np.uint64)
    for i in range(count):
        out[i] = _hash(np.uint64(seed), first + i)
    return out


@kernel
def along(streams: Streams, first: int, count: int) -> Floats:
    """What `draw` gives the first stream at `count` stages, where a stage takes one number."""
    out = np.empty(count)
    for i in range(count):
        out[i] = uniform(streams[0], first + i)
    return out


@kernel
def draw(streams: Streams, stage: int, size: int) -> Floats:
    """Each stream's `size` numbers for one stage: (streams, size)."""
    out = np.empty((len(streams), size))
    for j in range(size):
        for i in range(len(streams)):
            out[i, j] = uniform(streams[i], stage * size + j)
    return out
