"""Anderson's acceleration of a contraction, with a memory of one step."""

import numpy as np

from ...core.types import Floats


class Secant:
    """Skips ahead along steps that shrink geometrically, at worst by the factor `rate`.

    Without a contraction, or with infinite values, it leaves the iterates as they are.
    """

    def __init__(self, start: Floats, rate: float) -> None:
        self._reach = rate / (1 - rate) if rate < 1 and np.isfinite(start).all() else 0.0
        self._start = start.copy()
        self._reached = start.copy()
        self._step = np.zeros(len(start))

    def extrapolate(self, reached: Floats) -> Floats:
        """Where to go on from, given where a step from the last answer has led."""
        if not self._reach:
            return reached
        step = reached - self._start
        factor = 0.0
        if _dot(step, step) < _dot(self._step, self._step):
            bend = self._step - step
            factor = min(max(_dot(step, bend) / _dot(bend, bend), 0), self._reach)
        self._start = reached + factor * (reached - self._reached)
        self._reached = reached
        self._step = step
        return self._start.copy()


def _dot(first: Floats, second: Floats) -> float:
    return np.einsum("i,i", first, second)  # `@` would wake BLAS's threads, which then spin
