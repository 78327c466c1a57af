"""The clock and the notes of the decision in progress, however deeply planners are nested."""

import math
import time
from contextvars import ContextVar
from types import TracebackType
from typing import Self


class _OutOfTimeError(Exception):
    pass


class Deliberation:
    """A `with` block that collects notes, and is left early once its time limit has passed."""

    def __init__(self, time_limit: float | None = None) -> None:
        self.deadline = math.inf if time_limit is None else time.perf_counter() + time_limit
        self.notes: set[str] = set()

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> bool:
        _current.reset(self._token)
        if kind is _OutOfTimeError:
            self.notes.add("the time limit cut the search short")
        return kind is _OutOfTimeError


_current: ContextVar[Deliberation | None] = ContextVar("deliberation", default=None)


def check_time() -> None:
    """Leave the deliberation in progress if its time is up. Long loops call this."""
    if (current := _current.get()) and time.perf_counter() > current.deadline:
        raise _OutOfTimeError


def note(text: str) -> None:
    """Add a caveat to the decision in progress."""
    if current := _current.get():
        current.notes.add(text)
