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

WORDS = 5  # of SFC64: a, b, c, a counter, and a spare half word with its flag


class Seed(bytes):
    """Stands in for a w that is drawn only when `step` needs it, as it may hold the generator."""


class Reseedable(threading.local):
    """`memory[:] = seed` gives `rng` one of `seeds`. Each thread has its own."""

    def __init__(self) -> None:
        self.rng = np.random.Generator(np.random.SFC64(0))
        self.address = int(self.rng.bit_generator.ctypes.bit_generator.value)
        """Of its `bitgen_t`, through which compiled code draws."""
        address = self.rng.bit_generator.ctypes.state_address
        self.memory = memoryview((ctypes.c_uint8 * (8 * WORDS)).from_address(address)).cast("B")

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Reseedable, ()


def seeds(numbers: Floats) -> list[bytes]:
    """The generator's state for each number in (0, 1)."""
    return _states(np.ascontiguousarray(numbers)).view(f"V{8 * WORDS}").ravel().tolist()


@inlined
def state_for(number: float) -> tuple[np.uint64, np.uint64, np.uint64]:
    """SFC64's a, b and c. The number is well mixed already, so one round of hashing spreads it."""
    seed = np.uint64(np.int64(number * 2.0**53))
    a = seed * np.uint64(0x9E3779B97F4A7C15)
    b = (a ^ (a >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    c = (a ^ (a >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return a, b, c


@kernel
def _states(numbers: Floats) -> Array:
    states = np.zeros((len(numbers), WORDS), np.uint64)
    for row, number in enumerate(numbers):
        states[row, 0], states[row, 1], states[row, 2] = state_for(number)
    return states
