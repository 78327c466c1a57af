"""The NumPy generator that a plain class draws from.

Each stage of each simulation has one number of the planners' noise. That number seeds the generator
for that stage, so controls meet the same draws at every stage, however many the earlier ones took.
Making a generator takes 10 µs, so one is kept, and its state is overwritten.
"""

import ctypes
import threading

import numpy as np

from ..types import Array, Floats
from .jit import inlined, kernel
from .noise import scramble

WORDS = 5  # of SFC64: a, b, c, a counter, and a spare half word with its flag


class Seed(bytes):
    """Stands in for a w that is drawn only when `step` needs it, as it may hold the generator."""


class Reseedable(threading.local):
    """`memory[:] = seed` gives `rng` one of `seeds`. Each thread has its own."""

    def __init__(self) -> None:
        self.rng = np.random.Generator(np.random.SFC64(0))
        address = self.rng.bit_generator.ctypes.state_address
        self.memory = memoryview((ctypes.c_uint8 * (8 * WORDS)).from_address(address)).cast("B")

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Reseedable, ()


def seeds(numbers: Floats) -> list[bytes]:
    """The generator's state for each number in (0, 1)."""
    return _states(np.ascontiguousarray(numbers)).view(f"V{8 * WORDS}").ravel().tolist()


@inlined
def state_for(number: float) -> tuple[np.uint64, np.uint64, np.uint64]:
    """SFC64's a, b and c."""
    seed = np.uint64(np.int64(number * 2.0**53))
    return scramble(seed, 0), scramble(seed, 1), scramble(seed, 2)


@kernel
def _states(numbers: Floats) -> Array:
    states = np.zeros((len(numbers), WORDS), np.uint64)
    for row, number in enumerate(numbers):
        states[row, 0], states[row, 1], states[row, 2] = state_for(number)
    return states
