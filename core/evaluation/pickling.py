"""Pickling an environment as it is now."""

import copyreg
import io
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import Any
from weakref import WeakSet

import cloudpickle
from gymnasium.utils import EzPickle

from ..problems.layers import is_for_drawing, is_recorder

_originals: WeakSet[type] = WeakSet()  # the classes that this process has pickled with their code


class Way(Enum):
    """How to copy what `EzPickle` would build anew, without any later change. Best first."""

    ATTRIBUTES = auto()
    BOTH = auto()
    """The constructor makes what cannot be pickled, such as a physics engine."""
    CONSTRUCTOR = auto()


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """It leaves out windows, and wrappers that draw or write files."""

    def __init__(self, file: io.BytesIO, way: Way = Way.ATTRIBUTES) -> None:
        super().__init__(file)
        self.way = way
        self.met_ezpickle = False

    def reducer_override(self, item: Any) -> Any:
        kind = type(item)
        if is_recorder(item):
            return _itself, (item.env,)
        if kind.__name__ == "MujocoRenderer":
            return _blank(item, vars(item) | {"viewer": None, "_viewers": {}})
        if is_for_drawing(kind):
            return _itself, (None,)
        if is_ezpickled(item):
            self.met_ezpickle = True
            if self.way is Way.ATTRIBUTES:
                return _blank(item, vars(item))
            if self.way is Way.BOTH:
                return _blank(item, (item.__getstate__(), picklable(vars(item))), _rebuild)
        reduced = super().reducer_override(item)
        if isinstance(item, type) and isinstance(reduced, tuple) and len(reduced) == 6:
            _originals.add(item)
            return *reduced[:5], partial(_fill_class, reduced[5])
        return reduced


def is_ezpickled(item: object) -> bool:
    return type(item).__getstate__ is EzPickle.__getstate__ and not isinstance(item, type)


def picklable(attributes: dict[str, Any]) -> dict[str, Any]:
    """Those of the attributes that can be pickled."""
    return {name: each for name, each in attributes.items() if pickle_or_none(each) is not None}


def pickle_or_none(item: object) -> bytes | None:
    try:
        return cloudpickle.dumps(item)
    except Exception:  # other people's objects refuse in their own ways
        return None


def _itself(item: Any) -> Any:
    return item


def _update(item: object, attributes: dict[str, Any]) -> None:
    vars(item).update(attributes)


def _rebuild(item: EzPickle, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    arguments, attributes = state
    item.__setstate__(arguments)
    _update(item, attributes)


def _blank(item: object, state: Any, fill: Callable[[Any, Any], None] = _update) -> Any:
    return vars(copyreg)["__newobj__"], (type(item),), state, None, None, fill


def _fill_class(fill: Callable[[type, Any], None], kind: type, state: Any) -> None:
    """In its own process, cloudpickle would cut a script's class off from the script's globals."""
    if kind not in _originals:
        fill(kind, state)
