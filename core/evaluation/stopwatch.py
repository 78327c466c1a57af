"""Timing decisions fairly: compiling and loading kernels is start-up, not thinking."""

import time
from collections.abc import Callable
from typing import Self, TypeVar

from numba.core import event

A = TypeVar("A")
R = TypeVar("R")


class Stopwatch(event.Listener):  # type: ignore[misc]
    """Within its `with` block, adds up the time spent in `timed` calls."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._compiling = self._since = 0.0
        self._depth = 0

    def timed(self, function: Callable[[A], R], argument: A) -> R:
        start = time.perf_counter() - self._compiling
        result = function(argument)
        self.seconds += time.perf_counter() - self._compiling - start
        return result

    def __enter__(self) -> Self:
        event.register("numba:compiler_lock", self)
        return self

    def __exit__(self, *error: object) -> None:
        event.unregister("numba:compiler_lock", self)

    def on_start(self, _: object) -> None:
        if self._depth == 0:
            self._since = time.perf_counter()
        self._depth += 1

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._compiling += time.perf_counter() - self._since
