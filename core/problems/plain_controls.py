"""A plain class's own controls, and the actions that stand for them."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from ..errors import InputError
from ..spaces import as_control, control_box, parse_numbers
from ..types import Floats, Mask
from .objects import key_of


def controls_of(problem: Any) -> "Listed | Joint | Continuous":
    if hasattr(problem, "components"):
        return Joint(problem.components)
    if not isinstance(problem.controls, spaces.Box):
        return Listed(problem.controls)
    if hasattr(problem, "legal"):
        raise InputError("legal needs listed controls. With a Box, limit the control in step.")
    return Continuous(problem.controls)


class Listed:
    """An action is the control's index."""

    def __init__(self, controls: Any) -> None:
        self.choices = _as_list(controls)
        self.space = spaces.Discrete(len(self.choices))
        self._indices = {key_of(control): index for index, control in enumerate(self.choices)}

    def decode(self, action: Any) -> Any:
        return self.choices[action]

    def encode(self, control: Any) -> int:
        if (index := self._indices.get(key_of(control))) is None:
            raise InputError(f"{control!r} is not among the controls {self.choices}.")
        return index

    def parse(self, text: str) -> Any:
        bare = text.replace(" ", "")
        matches = [each for each in self.choices if str(each).replace(" ", "") == bare]
        return matches[0] if len(matches) == 1 else text

    def mark(self, allowed: Any, mask: Mask) -> None:
        if not isinstance(allowed, Iterable):
            raise InputError(f"legal must list controls, not return {allowed!r}.")
        mask[[self.encode(each) for each in allowed]] = True


class Joint:
    """A control is a tuple with a part for each agent, and an action the parts' indices."""

    def __init__(self, components: Any) -> None:
        self.parts = [Listed(each) for each in _as_list(components)]
        self.space = spaces.MultiDiscrete([len(part.choices) for part in self.parts])

    def decode(self, action: Any) -> tuple[Any, ...]:
        return tuple(part.choices[index] for part, index in zip(self.parts, action, strict=True))

    def encode(self, control: Any) -> list[int]:
        if not hasattr(control, "__len__") or len(control) != len(self.parts):
            raise InputError(f"A control has {len(self.parts)} components, unlike {control!r}.")
        return [part.encode(each) for part, each in zip(self.parts, control, strict=True)]

    def parse(self, text: str) -> Any:
        pieces = [piece.strip(" '\"") for piece in text.strip("()[]").split(",")]
        if len(pieces) != len(self.parts):
            return text
        return [part.parse(piece) for part, piece in zip(self.parts, pieces, strict=True)]

    def mark(self, allowed: Any, mask: Mask) -> None:
        listed = list(allowed) if isinstance(allowed, Iterable) else [allowed]
        if len(listed) != len(self.parts) or not all(isinstance(x, Iterable) for x in listed):
            raise InputError(
                f"legal must list one sequence of controls for each agent, not return {allowed!r}."
            )
        for part, each, row in zip(self.parts, listed, mask, strict=True):
            part.mark(each, row)


class Continuous:
    """A control is an array of floats, or one float if the Box has the shape ()."""

    def __init__(self, box: spaces.Box) -> None:
        if len(box.shape) > 1 or box.dtype.kind != "f" or not box.is_bounded():
            raise InputError(
                f"A Box of controls must hold floats, with finite bounds and at most one "
                f"dimension, unlike {box}."
            )
        self._shape = box.shape
        self.space = control_box(box.low.astype(float).ravel(), box.high.astype(float).ravel())

    def decode(self, action: Any) -> Any:
        return np.array(action, float) if self._shape else float(action[0])

    def encode(self, control: Any) -> Floats:
        """A policy's control is clipped to the bounds."""
        space = self.space
        numbers = np.asarray(control)
        if numbers.dtype.kind in "iuf" and numbers.size == len(space.low):
            control = np.clip(numbers.ravel(), space.low, space.high)
        return as_control(space, control)

    def parse(self, text: str) -> Floats:
        return as_control(self.space, parse_numbers(text))


def _as_list(controls: Any) -> Sequence[Any]:
    if not (isinstance(controls, Collection) and len(controls) > 0):
        raise InputError(
            "controls, and each of components, must be a sequence of all the controls. "
            "To allow only some in a state, add legal(state). For continuous ones, make controls "
            "a gymnasium.spaces.Box."
        )
    return list(controls)
