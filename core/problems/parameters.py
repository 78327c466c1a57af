"""A problem's parameters never change behind the costs that were computed from them.

A user's problem may change, and whatever keeps costs notices that by a `Watch`. A built-in one has
its options compiled into its tables, so it is `read_only`.
"""

import functools
import inspect
import io
import pickle
from collections import deque
from typing import Any, TypeVar

import numpy as np

from ..errors import InputError
from .members import CONTRACT
from .reach import ATOMS, CONTAINERS, Reach

C = TypeVar("C", bound=type)

SETTABLE = "discount", "max_stages", "policies", "values"


class Watch:
    """Notices a change to any attribute, global or array that some models and policies read."""

    def __init__(self, *roots: Any) -> None:
        self._roots = roots
        self._scratch: set[tuple[int, str]] = set()
        self._begin()

    def changed(self) -> bool:
        """Since it was last asked. A copy of a watch cannot know, so it says that they have."""
        if self._marks == self._look():
            return False
        self._begin()
        return True

    def excuse(self) -> None:
        """What has changed since then is the problem's own scratch, such as a counter or a memo."""
        if self._marks is not None and self._marks != (marks := self._look()):
            pairs = zip(self._variables, self._marks, marks, strict=True)
            self._scratch |= {each[:2] for each, old, new in pairs if [old] != [new]}
            self._begin()

    def __getstate__(self) -> dict[str, Any]:
        return {"_roots": self._roots, "_scratch": set(), "_variables": [], "_marks": None}

    def _begin(self) -> None:
        self._reach = Reach(*self._roots, names=CONTRACT)  # it keeps each id from being used again
        distinct = {each[:2]: each for each in self._reach.variables}
        self._variables = [each for name, each in distinct.items() if name not in self._scratch]
        self._marks: list[Any] | None = self._look()

    def _look(self) -> list[Any]:
        return [mark(each.read()) for each in self._variables]


def mark(value: Any) -> Any:
    """Something that compares equal for as long as a value stays as it is."""
    if type(value) in ATOMS or isinstance(value, np.generic | range):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return (value.shape, value.dtype, value.tobytes()) if value.flags.writeable else id(value)
    if isinstance(value, (*CONTAINERS, deque)):
        _Marker(file := io.BytesIO()).dump(value)
        return file.getvalue()
    if hasattr(type(value), "__array__") or hasattr(type(value), "toarray"):
        return pickle.dumps(value)  # a data frame, a tensor or a sparse matrix
    return id(getattr(value, "__func__", value))


class _Marker(pickle.Pickler):
    """Pickles Python's own containers at C's speed, with a mark for each other item."""

    def reducer_override(self, value: Any) -> Any:
        if value is list:
            return NotImplemented
        if isinstance(value, (*CONTAINERS, deque)):  # of a subclass
            return list, (list(value.items() if isinstance(value, dict) else value),)
        is_plain = isinstance(value, np.generic | range | np.dtype)
        return list, ([repr(value) if is_plain else mark(value)],)


def read_only(kind: C) -> C:
    """Makes a model's options, public attributes and arrays fixed once it is built."""
    build = kind.__init__  # type: ignore[misc]
    options = inspect.signature(kind).parameters

    @functools.wraps(build)
    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        build(self, *arguments, **keywords)
        public = {name: each for name, each in vars(self).items() if not name.startswith("_")}
        for name, each in public.items():
            if isinstance(each, np.ndarray):
                vars(self)[name] = view = each.view()  # the array itself may be the caller's
                view.setflags(write=False)
        self._fixed = {*public, *options}

    def __setattr__(self: Any, name: str, value: Any) -> None:
        fixed = vars(self).get("_fixed")
        is_free = fixed is None or name.startswith("_") or name in SETTABLE
        if not is_free and (name in fixed or (type(self) is kind and not hasattr(kind, name))):
            way = (
                f"with {name}=..." if name in options else f"from its options: {', '.join(options)}"
            )
            raise InputError(
                f"{name} cannot be set once a {kind.__name__} is built. Make a new one {way}."
            )
        object.__setattr__(self, name, value)

    kind.__init__ = __init__  # type: ignore[misc]
    kind.__setattr__ = __setattr__  # type: ignore[assignment]
    return kind
