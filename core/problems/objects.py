"""States and controls that are users' own Python values: holding, copying and comparing them."""

import copy
import dataclasses
import functools
import io
from collections.abc import Hashable, Iterable
from enum import Enum
from typing import Any

import cloudpickle
import numpy as np

from ..errors import InputError
from ..types import Array
from .parameters import mark
from .reach import ATOMS

PLAIN = ATOMS | {np.bool_, np.float32, np.float64, np.int32, np.int64, np.str_}


def objects(items: Iterable[Any]) -> Array:
    return np.fromiter(items, object)


class Values:
    """Copies and keys for one problem's values.

    Args:
        constants: Objects that the problem's code names, and that equal only themselves. A copy of
            one would no longer be equal to it, so states share them.
    """

    def __init__(self, constants: Iterable[Any] = ()) -> None:
        self.constants = {id(each): each for each in constants}
        self._lent: dict[int, Any] = {}

    def copy(self, value: Any) -> Any:
        """A value that users' code may change in place without harm."""
        kind: Any = type(value)
        if kind in PLAIN or (kind is tuple and PLAIN.issuperset(map(type, value))):
            return value
        if kind is np.ndarray and not value.dtype.hasobject:
            return value.copy()
        if kind is list and PLAIN.issuperset(map(type, value)):
            return value.copy()
        is_tuple = kind is tuple or (isinstance(value, tuple) and hasattr(kind, "_make"))
        if is_tuple and (parts := _flat_copies(value)) is not None:
            return tuple.__new__(kind, parts)
        if _is_usual_dataclass(kind) and (parts := _flat_copies(vars(value).values())) is not None:
            twin = object.__new__(kind)
            vars(twin).update(zip(vars(value), parts, strict=True))
            return twin
        return value if is_immutable(value) else copy.deepcopy(value, _Memo(self))

    def key(self, value: Any) -> Hashable:
        """Equal for equal values of the same class. So `Buy(1)` is not `Sell(1)`."""
        kind: Any = type(value)
        if kind in PLAIN or (kind is tuple and PLAIN.issuperset(map(type, value))):
            return value
        if isinstance(value, np.generic) or id(value) in self.constants:
            return value
        if kind is np.ndarray and not value.dtype.hasobject:
            return kind, value.shape, value.dtype.str, value.tobytes()
        if isinstance(value, tuple | list) and not getattr(value, "__dict__", None):
            return kind, *map(self.key, value)
        if kind in (set, frozenset):
            return frozenset(map(self.key, value))
        if kind is dict:
            return kind, frozenset((self.key(x), self.key(y)) for x, y in value.items())
        if dataclasses.is_dataclass(value) and _has_only_fields(value):
            fields = (each.name for each in dataclasses.fields(value) if each.compare)
            return kind, *(self.key(getattr(value, name)) for name in fields)
        if kind.__hash__ not in (None, object.__hash__):
            return kind, value
        pickler = cloudpickle.Pickler(file := io.BytesIO())
        if self.constants:
            pickler.persistent_id = lambda each: id(each) if id(each) in self.constants else None
        pickler.dump(value)
        return file.getvalue()

    def lend(self, constant: Any) -> None:
        self._lent.setdefault(id(constant), _attributes(constant))

    def check_constants(self) -> None:
        """Those that were part of a state must have stayed as they were."""
        while self._lent:
            place, before = self._lent.popitem()
            constant = self.constants[place]
            now = _attributes(constant)
            for name in (name for name in before if [before[name]] != [now.get(name)]):
                kind = type(constant).__name__
                raise InputError(
                    f"{kind}.{name} was changed in place, in an object that is both part of a "
                    "state and one of the problem's own. Return a new object instead, or give "
                    f"{kind} an __eq__, as a dataclass has, so that states can hold copies."
                )


class _Memo(dict[int, Any]):
    """Tells `deepcopy` that each constant is its own copy."""

    def __init__(self, values: Values) -> None:
        self.owner = values

    def get(self, place: int, default: Any = None) -> Any:
        if place not in self.owner.constants:
            return super().get(place, default)
        self.owner.lend(self.owner.constants[place])
        return self.owner.constants[place]


def _flat_copies(parts: Iterable[Any]) -> list[Any] | None:
    """The usual fields, numbers and distinct arrays, without `deepcopy`, which is far slower."""
    copies = []
    arrays = set()
    for part in parts:
        if type(part) is np.ndarray and not part.dtype.hasobject and id(part) not in arrays:
            arrays.add(id(part))
            part = part.copy()
        elif type(part) not in PLAIN:
            return None
        copies.append(part)
    return copies


@functools.lru_cache(256)
def _is_usual_dataclass(kind: Any) -> bool:
    is_special = hasattr(kind, "__deepcopy__") or hasattr(kind, "__slots__")
    return dataclasses.is_dataclass(kind) and not is_special and kind.__eq__ is not object.__eq__


def equals_only_itself(value: Any) -> bool:
    return type(value).__eq__ is object.__eq__ and not isinstance(value, Enum)  # type: ignore[comparison-overlap]


def is_immutable(value: Any) -> bool:
    if isinstance(value, tuple | frozenset):
        return PLAIN.issuperset(map(type, value)) or all(map(is_immutable, value))
    if dataclasses.is_dataclass(value) and value.__dataclass_params__.frozen:  # type: ignore[union-attr]
        return all(is_immutable(getattr(value, each.name)) for each in dataclasses.fields(value))
    return type(value) in PLAIN or isinstance(value, Enum | np.number | range)


def _has_only_fields(value: Any) -> bool:
    return getattr(value, "__dict__", {}).keys() <= value.__dataclass_fields__.keys()


def _attributes(value: Any) -> dict[str, Any]:
    names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    return {name: mark(getattr(value, name, None)) for name in names}
