"""Each kind of control set, as compiled code sees it.

Only the constructors run in Python. `actions` is a flat array with `size` numbers for each row, and
`mask` one with `width` flags.
"""

from typing import Any

import numpy as np

from ..problems.plain_controls import PlainContinuousControls, PlainJointControls
from ..types import Array, Mask
from .layout import Fields, Layout, LayoutError, Layouts, Number, words_of
from .rng import uniform
from .runtime import deep_copy

FEW = 16


class Listed:
    """The class's `controls`, or its `components`. A table holds each agent's in turn."""

    def __init__(self, model: Any, layouts: Layouts, need_copies: set[str]) -> None:
        control_set = model.control_set
        self.is_joint = isinstance(control_set, PlainJointControls)
        lists = [each.values for each in (control_set.parts if self.is_joint else [control_set])]
        self.problem = model.problem
        self.has_legal = "legal" in model.methods
        self.copies = "legal" in need_copies
        self.part = _immutable(layouts.of([each for part in lists for each in part]))
        self.whole = Fields([self.part] * len(lists))
        self.size = len(lists)
        self.choices = max(map(len, lists))
        self.width = self.size * self.choices

        rows = [self.part.pack(each) for each in lists]
        self.table = words_of(np.concatenate(rows))
        self.firsts = np.cumsum([0, *map(len, lists)])
        orders = [sorted(range(len(x)), key=x.tolist().__getitem__) for x in rows]
        self.order = np.concatenate(orders)
        """Each agent's actions, by rising control."""
        is_whole = isinstance(self.part, Number) and self.part.kind is int and not self.is_joint
        self.is_range = is_whole and bool((np.diff(self.table) == 1).all())
        is_few = isinstance(self.part, Number) and not self.is_joint and len(self.table) <= FEW
        self.few = tuple(rows[0].tolist()) if is_few and not self.is_range else None
        """Written into the source, so that checking a policy's constants costs nothing."""

    def value(self, agent: int, action: int) -> Any:
        return self.part.load(self.table, (self.firsts[agent] + action) * self.part.width)

    def action(self, agent: int, control: Any) -> int:
        """By subtraction in a range, and otherwise by bisection."""
        control = self.part.cast(control)
        if self.is_range:
            if not 0 <= control - self.table[0] < len(self.table):
                raise ValueError("a control is not among the controls")
            return control - self.table[0]
        low = self.firsts[agent]
        high = self.firsts[agent + 1] - 1
        while low < high:
            middle = (low + high) // 2
            if self.value(agent, self.order[middle]) < control:
                low = middle + 1
            else:
                high = middle
        if self.value(agent, self.order[low]) != control:
            raise ValueError("a control is not among the controls")
        return self.order[low]

    def decode(self, state: Any, actions: Array, row: int) -> Any:
        if self.is_joint:
            at = row * self.size
            return self.whole.cast([self.value(i, actions[at + i]) for i in range(self.size)])
        return self.value(0, actions[row])

    def encode(self, state: Any, control: Any, actions: Array, row: int) -> None:
        if self.is_joint:
            for agent, part in enumerate(self.whole.cast(control)):
                actions[row * self.size + agent] = self.action(agent, part)
        else:
            actions[row] = self.action(0, control)

    def normalise(self, control: Any) -> Any:
        if self.is_joint:
            for agent, part in enumerate(self.whole.cast(control)):
                self.action(agent, part)
            return self.whole.cast(control)
        own = self.part.cast(control)
        if self.few is None:
            self.action(0, own)
        elif own not in self.few:
            raise ValueError("a control is not among the controls")
        return own

    def mark_legal(self, state: Any, mask: Mask, at: int) -> None:
        for agent in range(self.size):
            for action in range(self.choices):
                is_listed = action < self.firsts[agent + 1] - self.firsts[agent]
                mask[at + agent * self.choices + action] = is_listed and not self.has_legal
        if self.has_legal:
            allowed = self.problem.legal(deep_copy(state) if self.copies else state)
            if self.is_joint:
                if len(allowed) != self.size:
                    raise ValueError("legal must list controls for each agent")
                for agent, own in enumerate(allowed):
                    for part in own:
                        mask[at + agent * self.choices + self.action(agent, part)] = True
            else:
                for control in allowed:
                    mask[at + self.action(0, control)] = True

    def at_random(self, state: Any, stream: np.uint64, stage: int, mask: Mask) -> Any:
        if not self.has_legal and not self.is_joint:
            return self.value(0, int(uniform(stream, stage) * self.choices))
        self.mark_legal(state, mask, 0)
        if self.is_joint:
            parts = [
                self.pick(i, mask, uniform(stream, stage * self.size + i)) for i in range(self.size)
            ]
            return self.whole.cast(parts)
        return self.pick(0, mask, uniform(stream, stage))

    def pick(self, agent: int, mask: Mask, number: float) -> Any:
        count = 0
        for action in range(self.choices):
            count += mask[agent * self.choices + action]
        left = int(number * count)
        for action in range(self.choices):
            left -= mask[agent * self.choices + action]
            if left < 0:
                return self.value(agent, action)
        raise ValueError("a state has no legal control")


class ByState:
    """The class's `controls(state)`."""

    size = 1

    def __init__(self, model: Any, layout: Layout, need_copies: set[str]) -> None:
        self.problem = model.problem
        self.copies = "controls" in need_copies
        self.part = _immutable(layout)
        self.width = model.control_set.count

    def listed(self, state: Any) -> Any:
        return self.problem.controls(deep_copy(state) if self.copies else state)

    def value(self, listed: Any, action: int) -> Any:
        for place, control in enumerate(listed):
            if place == action:
                return self.part.cast(control)
        raise ValueError("an action is past the end of the state's controls")

    def decode(self, state: Any, actions: Array, row: int) -> Any:
        return self.value(self.listed(state), actions[row])

    def encode(self, state: Any, control: Any, actions: Array, row: int) -> None:
        for place, each in enumerate(self.listed(state)):
            if self.part.cast(each) == self.part.cast(control):
                actions[row] = place
                return
        raise ValueError("a control is not among the state's")

    def normalise(self, control: Any) -> Any:
        return self.part.cast(control)

    def mark_legal(self, state: Any, mask: Mask, at: int) -> None:
        count = len(self.listed(state))
        if count > self.width:
            raise ValueError("a state has too many controls")
        for action in range(self.width):
            mask[at + action] = action < count

    def at_random(self, state: Any, stream: np.uint64, stage: int, mask: Mask) -> Any:
        listed = self.listed(state)
        return self.value(listed, int(uniform(stream, stage) * len(listed)))


class Continuous:
    """A `Box`."""

    width = 0

    def __init__(self, control_set: PlainContinuousControls) -> None:
        self.is_scalar = control_set.is_scalar
        self.low = control_set.low
        self.high = control_set.high
        self.size = len(self.low)

    def decode(self, state: Any, actions: Array, row: int) -> Any:
        if self.is_scalar:
            return actions[row]
        return actions[row * self.size : (row + 1) * self.size].copy()

    def encode(self, state: Any, control: Any, actions: Array, row: int) -> None:
        if self.is_scalar:
            actions[row] = self.normalise(control)
        else:
            for axis, number in enumerate(self.normalise(control)):
                actions[row * self.size + axis] = number

    def normalise(self, control: Any) -> Any:
        if self.is_scalar:
            return self.clip(control, 0)
        numbers = np.asarray(control).ravel()
        if len(numbers) != self.size:
            raise ValueError("a control has the wrong shape")
        clipped = np.empty(self.size)
        for axis in range(self.size):
            clipped[axis] = self.clip(numbers[axis], axis)
        return clipped

    def clip(self, number: float, axis: int) -> float:
        if number != number:
            raise ValueError("a control is NaN")
        return min(max(float(number), self.low[axis]), self.high[axis])

    def at_random(self, state: Any, stream: np.uint64, stage: int, mask: Mask) -> Any:
        if self.is_scalar:
            return self.low[0] + uniform(stream, stage) * (self.high[0] - self.low[0])
        control = np.empty(self.size)
        for axis in range(self.size):
            number = uniform(stream, stage * self.size + axis)
            control[axis] = self.low[axis] + number * (self.high[axis] - self.low[axis])
        return control


def _immutable(layout: Layout) -> Layout:
    if layout.is_mutable:
        raise LayoutError("a listed control holds an array, or is assigned to. Use a tuple")
    return layout
