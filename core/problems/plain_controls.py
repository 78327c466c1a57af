"""The control sets of a plain class, whose own controls may be any Python values."""

import reprlib
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from ..controls import ContinuousControls, FiniteControls, control_box, parse_numbers
from ..errors import InputError, TooLargeError
from ..types import Array, Mask
from .objects import Values

PlainControlSet: TypeAlias = (
    "PlainControls | PlainJointControls | PlainContinuousControls | StateControls"
)


def controls_of(problem: Any, values: Values) -> PlainControlSet:
    """Of a class whose controls are the same in every state."""
    if hasattr(problem, "components"):
        return PlainJointControls(problem.components, values)
    if not isinstance(problem.controls, spaces.Box):
        return PlainControls(problem.controls, values)
    if hasattr(problem, "legal"):
        raise InputError("legal needs listed controls. With a Box, limit the control in step.")
    return PlainContinuousControls(problem.controls)


class PlainControls(FiniteControls):
    """An action is the control's index."""

    def __init__(self, controls: Any, values: Values) -> None:
        self.values = _as_list(controls)
        super().__init__(spaces.Discrete(len(self.values)))
        self._key = values.key
        self._indices: dict[Hashable, int] = {}
        for index, control in enumerate(self.values):
            if (first := self._indices.setdefault(self._key(control), index)) != index:
                raise InputError(
                    f"The controls {self.values[first]!r} and {control!r} cannot be told apart. "
                    "List each once."
                )

    def decode(self, action: Any) -> Any:
        return self.values[action]

    def encode(self, value: Any) -> int:
        index = self._indices.get(self._key(value))
        return _index_of_equal(value, self.values) if index is None else index

    def normaliser(self) -> Callable[[Any], Any]:
        """The quickest form of `decode(encode(value))`. It may raise `KeyError` instead."""
        try:
            by_equality = {each: each for each in self.values}
        except TypeError:
            by_equality = {}
        if len(by_equality) == len(self.values):
            return by_equality.__getitem__
        return lambda value: self.values[self.encode(value)]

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


class StateControls(FiniteControls):
    """Each state has a list of its own. An action is a place in that list."""

    def __init__(self, most: int, values: Values) -> None:
        super().__init__(spaces.Discrete(most))
        self._key = values.key

    def decode(self, action: Any) -> Any:
        raise InputError("The controls depend on the state, so give decode and encode that too.")

    def encode(self, value: Any) -> Any:
        return self.decode(value)

    def describe(self, control: Any) -> str:
        return f"#{control}"

    def as_list(self, controls: Any) -> Sequence[Any]:
        """What `controls(state)` has returned, as a list."""
        if not isinstance(controls, Iterable):
            raise InputError(f"controls(state) must list controls, not return {controls!r}.")
        if len(listed := list(controls)) > self.count:
            raise TooLargeError(
                f"A state has {len(listed):,} controls, and there is room for {self.count:,}. Set "
                "max_controls on the class to the most that a state can have."
            )
        return listed

    def decode_among(self, action: int, controls: Sequence[Any]) -> Any:
        if not 0 <= action < len(controls):
            raise InputError(f"The action is {action}, in a state with {len(controls)} controls.")
        return controls[action]

    def encode_among(self, value: Any, controls: Sequence[Any]) -> int:
        keys = list(map(self._key, controls))
        key = self._key(value)
        return keys.index(key) if key in keys else _index_of_equal(value, controls)


class PlainJointControls(FiniteControls):
    """A control is a tuple with a part for each agent, and an action the parts' indices."""

    def __init__(self, components: Any, values: Values) -> None:
        self.parts = [PlainControls(each, values) for each in _as_list(components)]
        super().__init__(spaces.MultiDiscrete([len(part.values) for part in self.parts]))

    def decode(self, action: Any) -> tuple[Any, ...]:
        return tuple(part.values[index] for part, index in zip(self.parts, action, strict=True))

    def encode(self, value: Any) -> list[int]:
        if not hasattr(value, "__len__") or len(value) != len(self.parts):
            raise InputError(f"A control has {len(self.parts)} components, unlike {value!r}.")
        return [part.encode(each) for part, each in zip(self.parts, value, strict=True)]

    def normaliser(self) -> Callable[[Any], Any]:
        parts = [part.normaliser() for part in self.parts]
        return lambda value: tuple([part(each) for part, each in zip(parts, value, strict=True)])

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
        self.is_scalar = not box.shape
        super().__init__(control_box(box.low.astype(float).ravel(), box.high.astype(float).ravel()))

    def decode(self, action: Any) -> Any:
        return float(action[0]) if self.is_scalar else np.array(action, float)

    def normaliser(self) -> Callable[[Any], Any]:
        if not self.is_scalar:
            return self.clip
        low = self.low.item()
        high = self.high.item()
        return lambda value: low if value < low else high if value > high else float(value)

    def parse(self, given: object) -> Array:
        if isinstance(given, str):
            return self.control(parse_numbers(given))
        return self.encode(given)


def _index_of_equal(value: Any, controls: Sequence[Any]) -> int:
    """A bare tuple may stand for a named one, and a number for a member of an `IntEnum`."""
    bare = tuple, int, str
    equal = [
        index
        for index, each in enumerate(controls)
        if (type(value) in bare or type(each) in bare) and (each == value) is True
    ]
    if len(equal) > 1:
        meant = " or ".join(repr(controls[index]) for index in equal[:3])
        raise InputError(f"The control {value!r} could mean {meant}. Return one of those.")
    if not equal:
        raise InputError(f"{value!r} is not among the controls {reprlib.repr(list(controls))}.")
    return equal[0]


def _as_list(controls: Any) -> Sequence[Any]:
    if not (isinstance(controls, Collection) and len(controls) > 0):
        raise InputError(
            "controls, and each of components, must be a sequence of all the controls. "
            "controls may also be a method, controls(state), or a gymnasium.spaces.Box of "
            "continuous ones."
        )
    return list(controls)
