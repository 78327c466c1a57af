"""A module in the making: the source of its functions, and the data that they read.

Data are no part of the source. They reach each function as the tuple `_data`, so that new values
need no new compilation.
"""

import ast
import builtins
import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ..types import Array
from . import runtime
from .layout import (
    Fields,
    Layout,
    LayoutError,
    Layouts,
    field_names,
    is_number,
    is_record,
    is_symbol,
    words_of,
)
from .messages import Line

SHORT = 12  # items of a tuple, or of a list of tuples, that are held as a tuple
SEQUENCES = list, tuple, range, np.ndarray
HEADER = """\
# Written by rollahead from a plain class. It is safe to delete this folder.
import numba
import numpy as np
from numba.core import types
from numba.experimental import structref
from numba.typed import List
from {package}.arena import new_arena
from {package}.runtime import *

kernel = numba.njit(cache=CAN_CACHE, nogil=True)
"""
CONVERSIONS = {
    "load": "(words, at):\n    return {load}\n",
    "store": "(value, words, at):\n    {store}\n",
    "cast": "(given):\n    value = not_none(given)\n    return {cast}\n",
    "listed": (
        "(words):\n    items = List()\n"
        "    for at in range(0, len(words), {width}):\n"
        "        items.append({copy})\n    return items\n"
    ),
}


class Module:
    def __init__(self, layouts: Layouts) -> None:
        self.layouts = layouts
        self.imports: dict[str, Any] = {}
        """Other libraries' functions and constants, by their names in the source."""
        self.slots: list[Any] = []
        """The items of `_data`. One that has a `prepare_N` is first passed through that."""
        self.prepared: set[int] = set()
        self.shared_arrays: dict[int, Array] = {}
        """The user's arrays that compiled code reads where they are, by their identity."""
        self._definitions: list[tuple[str, dict[int, Line]]] = []
        self._conversions: dict[tuple[int, str], tuple[str, Layout]] = {}
        self._expressions: dict[Any, tuple[str, Any]] = {}
        self._numbers = itertools.count()

    def text(self) -> tuple[str, dict[int, Line]]:
        """The source, and the user's line behind each of its own."""
        text = HEADER.format(package=__package__)
        text += "".join(f"\n\n{each.definition()}" for each in self.layouts.records.values())
        origins: dict[int, Line] = {}
        for source, lines in self._definitions:
            text += "\n\n"
            origins |= {text.count("\n") + number: line for number, line in lines.items()}
            text += source
        return text, origins

    def new_name(self, name: str) -> str:
        return "_" + re.sub(r"\W", "", name).strip("_") + f"_{next(self._numbers)}"

    def define(self, source: str) -> None:
        self._definitions.append((source, {}))

    def define_function(self, function: ast.FunctionDef, file: str | None) -> None:
        """Its statements have the numbers of their lines in `file`, if it is the user's."""
        source = ast.unparse(ast.fix_missing_locations(function)) + "\n"
        trees = ast.parse(source).body[0], function
        new, old = ([x for x in ast.walk(tree) if isinstance(x, ast.stmt)] for tree in trees)
        lines = {x.lineno: (file, y.lineno) for x, y in zip(new, old, strict=True) if file}
        self._definitions.append((source, lines))

    def imported(self, value: Any) -> str:
        name = getattr(value, "__name__", "constant")
        if getattr(builtins, name, None) is value:
            return name
        for known, each in self.imports.items():
            if each is value:
                return known
        self.imports[name := self.new_name(name)] = value
        return name

    def named_tuple(self, kind: type) -> str:
        if kind not in self._expressions:
            name = self.new_name(kind.__name__).lstrip("_")
            self.define(f"{name} = namedtuple({name!r}, {field_names(kind)})\n")
            self._expressions[kind] = name, kind
        return self._expressions[kind][0]

    def conversion(self, layout: Layout, name: str) -> str:
        """The function that does one of `CONVERSIONS` for a layout."""
        if (id(layout), name) not in self._conversions:
            function = self.new_name(name)
            self._conversions[id(layout), name] = function, layout
            body = CONVERSIONS[name].format(
                load=layout.load_source(0),
                store="\n    ".join(layout.store_source("value", 0) or ["pass"]),
                cast=layout.cast_source("value"),
                copy=layout.cast_source(layout.load_source(0)),
                width=layout.width,
            )
            self.define(f"@inner\ndef {function}{body}")
        return self._conversions[id(layout), name][0]

    def datum(self, value: Any, path: Any) -> str:
        """An expression for one of the problem's values. Raises `LayoutError` if there is none."""
        if path not in self._expressions:
            self._expressions[path] = self._datum(value), value
        return self._expressions[path][0]

    def group(self, lists: Any, path: Any) -> str | None:
        """An expression for `lists[_place]`, if they are ragged lists of numbers."""
        is_nested = isinstance(lists, list) and all(type(each) is list for each in lists)
        if not is_nested or len(set(map(len, lists))) < 2:
            return None
        if ("group", path) not in self._expressions:
            flat = [each for own in lists for each in own]
            if not all(map(is_number, flat)):
                return None
            ends = np.cumsum([len(each) for each in lists])
            bounds = np.column_stack([[0, *ends[:-1]], ends])
            slots = [self._slot(_read_only(each)) for each in (np.array(flat), bounds)]
            source = f"{self.imported(runtime.group)}({slots[0]}, {slots[1]}, _place)"
            self._expressions["group", path] = _marked(source, flat), lists
        return self._expressions["group", path][0]

    def _datum(self, value: Any) -> str:
        if is_number(value):
            number = self.layouts.of([value]).pack([value])[0].item()
            return self._slot(value if isinstance(value, np.generic) else number)
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            self.shared_arrays[id(value)] = value
            return self._slot(_read_only(value))
        if (layout := self._short_layout(value)) is not None:
            words = self._slot(_read_only(words_of(layout.pack([value]))))
            return f"{self.conversion(layout, 'load')}({words}, 0)"
        if isinstance(value, SEQUENCES) and (numbers := self._numbers_in(value)) is not None:
            return _marked(self._slot(_read_only(numbers)), value)
        if not isinstance(value, (*SEQUENCES, Mapping, set, frozenset)):
            self.layouts.of([value])  # which says what is wrong with it
        arrays: list[Array] = []
        built = self._container(value, arrays)
        body = f"    arrays = borrowed(arrays)\n    return {built}\n"
        self.define(f"@kernel\ndef prepare_{len(self.slots)}(arrays):\n{body}")
        self.prepared.add(len(self.slots))
        return self._slot(tuple(arrays))

    def _slot(self, value: Any) -> str:
        self.slots.append(value)
        return f"_data[{len(self.slots) - 1}]"

    def _short_layout(self, value: Any) -> Layout | None:
        """That of a record, a short tuple, or a short list of tuples."""
        if is_record(type(value)):
            return self.layouts.of([value])
        is_short = isinstance(value, tuple | list) and 0 < len(value) <= SHORT
        if not is_short or (isinstance(value, list) and not isinstance(value[0], tuple)):
            return None
        try:
            layout = self.layouts.of([tuple(value)])
        except LayoutError:
            return None
        try:  # one type for all the items, if they have one, so that a variable can index them
            return Fields([self.layouts.of(value)] * len(value))
        except LayoutError:
            return layout

    def _numbers_in(self, items: Any) -> Array | None:
        """Numbers or symbols, in lists that are not ragged, as one array."""
        if isinstance(items, range):
            return np.arange(items.start, items.stop, items.step)
        if len(items) and all(isinstance(each, list | np.ndarray) for each in items):
            rows = [self._numbers_in(each) for each in items]
            shapes = {getattr(each, "shape", None) for each in rows}
            return np.array(rows) if len(shapes) == 1 and None not in shapes else None
        if not all(is_number(x) or is_symbol(x) for x in items):
            return None
        code = self.layouts.symbols.code
        numbers = np.array([code(each) if is_symbol(each) else each for each in items])
        if numbers.dtype.hasobject:
            raise LayoutError("a whole number does not fit in 64 bits")
        return numbers if len(numbers) else np.empty(0, np.int64)

    def _container(self, value: Any, arrays: list[Array]) -> str:
        """An expression that builds one of Numba's typed containers from `arrays`."""
        if isinstance(value, Mapping):
            keys = self._sequence(list(value), arrays)
            return f"as_dict({keys}, {self._sequence(list(value.values()), arrays)})"
        items = self._sequence(list(value), arrays)
        return f"as_dict({items}, {items})" if isinstance(value, set | frozenset) else items

    def _sequence(self, items: Sequence[Any], arrays: list[Array]) -> str:
        def add(array: Array) -> str:
            arrays.append(_read_only(array))
            return f"arrays[{len(arrays) - 1}]"

        def split(groups: Sequence[Collection[Any]]) -> str:
            flat = self._sequence([each for group in groups for each in group], arrays)
            if any(isinstance(each, np.ndarray) for each in groups):
                flat = f"as_array({flat})"
            return f"as_groups({flat}, {add(np.cumsum([0, *map(len, groups)]))})"

        if (numbers := self._numbers_in(items)) is not None:
            return _marked(add(numbers), items)
        if all(isinstance(each, Mapping) for each in items):
            return f"as_dicts({split(items)}, {split([each.values() for each in items])})"
        is_ragged = all(type(x) is tuple for x in items) and len(set(map(len, items))) > 1
        if is_ragged or all(
            isinstance(x, list | range | set | frozenset | np.ndarray) for x in items
        ):
            return split(items)
        layout = self.layouts.of(items)
        return f"{self.conversion(layout, 'listed')}({add(words_of(layout.pack(items)))})"


def _marked(array: str, items: Any) -> str:
    """The expression for an array that holds these items, marked unless they are NumPy's."""
    while isinstance(items, list | tuple) and items:
        items = items[0]
    return array if isinstance(items, np.ndarray) else f"as_listed({array})"


def _read_only(array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view
