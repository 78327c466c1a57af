"""A problem's parameters never change behind the costs that were computed from them.

A user's problem may change, and whatever keeps costs notices that by a `Watch`. A built-in one has
its options compiled into its tables, so it is `read_only`.
"""

import functools
import inspect
import io
import itertools
import operator
import pickle
from collections import deque
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import numpy as np

from ..errors import InputError
from .members import CONTRACT
from .reach import ATOMS, CONTAINERS, Reach

C = TypeVar("C", bound=type)

SETTABLE = "discount", "max_stages", "policies", "values"


class Watch:
    """Notices a change to any attribute, global or array that some models and policies read.

    Args:
        names: The members of a problem that matter.
        shared: The identities of arrays whose numbers may change, as nothing is kept of them.
    """

    def __init__(
        self, *roots: Any, names: Collection[str] = CONTRACT, shared: Collection[int] = ()
    ) -> None:
        self._names = names
        self._roots = roots
        self._shared = shared
        self._scratch: set[tuple[int, str]] = set()
        self._begin()

    def changed(self) -> bool:
        """Since it was last asked. A copy of a watch cannot know, so it says that they have."""
        if self._is_as_before():
            return False
        self._begin()
        return True

    def excuse(self) -> None:
        """What has changed since then is the problem's own scratch, such as a counter or a memo."""
        if self._marks is not None and not self._is_as_before():
            pairs = zip(self._variables, self._marks, strict=True)
            self._scratch |= {x[:2] for x, old in pairs if [old] != [self._mark(x.read())]}
            self._begin()

    def __getstate__(self) -> dict[str, Any]:
        kept = {"_roots": self._roots, "_names": self._names}
        return kept | {"_shared": (), "_scratch": set(), "_marks": None}

    def _begin(self) -> None:
        self._reach = Reach(*self._roots, names=self._names)  # which keeps each id in use
        distinct = {each[:2]: each for each in self._reach.variables}
        self._variables = [each for name, each in distinct.items() if name not in self._scratch]
        self._reads = [each.read for each in self._variables]
        self._values = [read() for read in self._reads]
        self._marks: list[Any] | None = [self._mark(each) for each in self._values]
        self._mutable = [place for place, x in enumerate(self._values) if self._can_change(x)]

    def _is_as_before(self) -> bool:
        """It is asked at every decision, so only what is new or mutable is marked again."""
        if self._marks is None:
            return False
        values = list(map(operator.call, self._reads))
        new = itertools.compress(itertools.count(), map(operator.is_not, values, self._values))
        places = [*self._mutable, *new]
        return [self._mark(values[x]) for x in places] == [self._marks[x] for x in places]

    def _mark(self, value: Any) -> Any:
        return id(value) if id(value) in self._shared else mark(value)

    def _can_change(self, value: Any) -> bool:
        is_atoms = isinstance(value, tuple) and ATOMS.issuperset(map(type, value))
        return not is_atoms and isinstance(self._mark(value), bytes | tuple)


def mark(value: Any) -> Any:
    """Something that compares equal for as long as a value stays as it is."""
    if type(value) in ATOMS or isinstance(value, np.generic | range):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return (
            (value.shape, value.dtype.str, value.tobytes()) if value.flags.writeable else id(value)
        )
    if isinstance(value, (*CONTAINERS, deque, Mapping)):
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
        if isinstance(value, (*CONTAINERS, deque, Mapping)):  # of another class
            return list, (list(value.items() if isinstance(value, Mapping) else value),)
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
