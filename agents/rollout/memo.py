"""Computing a function of the state once for each distinct state."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ...core.batches import chunks
from ...core.numerics.policy_cost import capacity
from ...core.types import Array, Key, States


class Memo:
    """A memoised batch function. It starts afresh when it is full."""

    def __init__(self, function: Callable[[States], Array], key: Key, growth: int) -> None:
        """`function` gets new states in chunks, sized for each to grow into `growth` rows."""
        self.function = function
        self.key = key
        self.growth = growth
        self._known: dict[Hashable, Any] = {}

    def __call__(self, states: States) -> Array:
        known = self._known
        keys = self.key(states)
        if len(known) > capacity(states) // 4:
            known.clear()
        if rows := {key: row for row, key in enumerate(keys) if key not in known}:
            new_keys = list(rows)
            fresh = states[list(rows.values())]
            for part in chunks(fresh, self.growth):
                known.update(zip(new_keys[part], self.function(fresh[part]).tolist(), strict=True))
        return np.array([known[key] for key in keys])
