"""The control sets of a plain class, whose own controls may be any Python values."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from ..controls import ContinuousControls, FiniteControls, control_box, parse_numbers
from ..errors import InputError
from ..types import Array, Mask
from .objects import key_of


def controls_of(problem: Any) -> "PlainControls | PlainJointControls | PlainContinuousControls":
    if hasattr(problem, "components"):
        return PlainJointControls(problem.components)
    if not isinstance(problem.controls, spaces.Box):
        return PlainControls(problem.controls)
    if hasattr(problem, "legal"):
        raise InputError("legal needs listed controls. With a Box, limit the control in step.")
    return PlainContinuousControls(problem.controls)


class PlainControls(FiniteControls):
    """An action is the control's index."""

    def __init__(self, controls: Any) -> None:
        self.values = _as_list(controls)
        super().__init__(spaces.Discrete(len(self.values)))
        self._indices = {key_of(control): index for index, control in enumerate(self.values)}

    def decode(self, action: Any) -> Any:
        return self.values[action]

    def encode(self, value: Any) -> int:
        if (index := self._indices.get(key_of(value))) is None:
            raise InputError(f"{value!r} is not among the controls {self.values}.")
        return index

    def parse(self, given: object) -> Array:
        return np.array(self.encode(self.read(given) if isinstance(given, str) else given))

    def read(self, text: str) -> Any:
        """The control that prints as this text; failing that, the text itself."""
        bare = text.replace(" ", "")
        matches = [each for each in self.values if str(each).replace(" ", "") == bare]
        return matches[0] if len(matches) == 1 else text

    def mark(self, allowed: Any, mask: Mask) -> None:
        if not isinstance(allowed, Iterable):
            raise InputError(f"legal must list controls, not return {allowed!r}.")
        mask[[self.encode(each) for each in allowed]] = True


class PlainJointControls(FiniteControls):
    """A control is a tuple with a part for each agent, and an action the parts' indices."""

    def __init__(self, components: Any) -> None:
        self.parts = [PlainControls(each) for each in _as_list(components)]
        super().__init__(spaces.MultiDiscrete([len(part.values) for part in self.parts]))

    def decode(self, action: Any) -> tuple[Any, ...]:
        return tuple(part.values[index] for part, index in zip(self.parts, action, strict=True))

    def encode(self, value: Any) -> list[int]:
        if not hasattr(value, "__len__") or len(value) != len(self.parts):
            raise InputError(f"A control has {len(self.parts)} components, unlike {value!r}.")
        return [part.encode(each) for part, each in zip(self.parts, value, strict=True)]

    def parse(self, given: object) -> Array:
        return np.array(self.encode(self.read(given) if isinstance(given, str) else given))

    def read(self, text: str) -> Any:
        """The control that prints as this text; failing that, the text itself."""
        pieces = [piece.strip(" '\"") for piece in text.strip("()[]").split(",")]
        if len(pieces) != len(self.parts):
            return text
        return [part.read(piece) for part, piece in zip(self.parts, pieces, strict=True)]

    def mark(self, allowed: Any, mask: Mask) -> None:
        listed = list(allowed) if isinstance(allowed, Iterable) else [allowed]
        if len(listed) != len(self.parts) or not all(isinstance(x, Iterable) for x in listed):
            raise InputError(
                f"legal must list one sequence of controls for each agent, not return {allowed!r}."
            )
        for part, each, row in zip(self.parts, listed, mask, strict=True):
            part.mark(each, row)


class PlainContinuousControls(ContinuousControls):
    """A control is an array of floats, or one float if the Box has the shape ()."""

    def __init__(self, box: spaces.Box) -> None:
        if len(box.shape) > 1 or box.dtype.kind != "f" or not box.is_bounded():
            raise InputError(
                f"A Box of controls must hold floats, with finite bounds and at most one "
                f"dimension, unlike {box}."
            )
        self._shape = box.shape
        super().__init__(control_box(box.low.astype(float).ravel(), box.high.astype(float).ravel()))

    def decode(self, action: Any) -> Any:
        return np.array(action, float) if self._shape else float(action[0])

    def parse(self, given: object) -> Array:
        if isinstance(given, str):
            return self.control(parse_numbers(given))
        return self.encode(given)


def _as_list(controls: Any) -> Sequence[Any]:
    if not (isinstance(controls, Collection) and len(controls) > 0):
        raise InputError(
            "controls, and each of components, must be a sequence of all the controls. "
            "To allow only some in a state, add legal(state). For continuous ones, make controls "
            "a gymnasium.spaces.Box."
        )
    return list(controls)
