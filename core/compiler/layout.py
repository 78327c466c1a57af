"""How a user's values lie in memory, as words of eight bytes.

A layout is found from sample values. It converts between a value and a row of a NumPy array, and
writes the source of the same conversions for compiled code.
"""

import dataclasses
import math
import reprlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..types import Array

FIRST_CODE = 0xF3A5C7E9B1D00  # no sum of a user's comes near it, and a float holds it exactly
BOUND = 2**63
MAX_TUPLE = 200
EMPTY_STRING = "an empty string would count as true. Use '.' for a blank"


class LayoutError(InputError):
    """A value that compiled code cannot hold."""


class Symbols:
    """Compiled code holds a string or a member of an enumeration as a whole number, its code.

    The codes of the strings given at first are in their order, so that `<` keeps its meaning.
    """

    def __init__(self, strings: Iterable[str]) -> None:
        self.symbols: list[Any] = sorted(set(strings))
        self._codes = {each: FIRST_CODE + place for place, each in enumerate(self.symbols)}

    def code(self, symbol: Any) -> int:
        if symbol == "":
            raise LayoutError(EMPTY_STRING)
        if symbol not in self._codes:
            self._codes[symbol] = FIRST_CODE + len(self.symbols)
            self.symbols.append(symbol)
        return self._codes[symbol]

    def symbol(self, number: int) -> Any:
        """The number itself, if it is no code."""
        place = number - FIRST_CODE
        return self.symbols[place] if 0 <= place < len(self.symbols) else number


class Layout(ABC):
    dtype: np.dtype[Any]
    is_mutable = False

    @cached_property
    def width(self) -> int:
        return self.dtype.itemsize // 8

    def pack(self, values: Iterable[Any]) -> Array:
        """A row for each value."""
        plain = [self.plain(each) for each in values]
        return np.array(plain, self.dtype.base).reshape(len(plain), *self.dtype.shape)

    def unpack(self, rows: Array) -> Iterator[Any]:
        return map(self.restore, rows if self.dtype.shape else rows.tolist())

    @abstractmethod
    def plain(self, value: Any) -> Any:
        """The value as NumPy takes it for `dtype`. Raises `LayoutError` if it does not fit."""

    @abstractmethod
    def restore(self, plain: Any) -> Any:
        """The inverse of `plain`."""

    @abstractmethod
    def type_source(self) -> str:
        """An expression for its Numba type."""

    @abstractmethod
    def load_source(self, offset: int) -> str:
        """An expression for the value that begins at `words[at + offset]`."""

    @abstractmethod
    def store_source(self, value: str, offset: int) -> list[str]:
        """Statements that write it there."""

    @abstractmethod
    def cast_source(self, value: str) -> str:
        """An expression that gives a value exactly this layout's type, or raises."""

    # In compiled code, these three stand for functions made from the sources above.

    def load(self, words: Array, at: int) -> Any:
        raise NotImplementedError

    def store(self, value: Any, words: Array, at: int) -> None:
        raise NotImplementedError

    def cast(self, value: Any) -> Any:
        raise NotImplementedError

    def misfit(self, value: Any, expected: str) -> LayoutError:
        return LayoutError(f"{reprlib.repr(value)} stands where {expected} was seen before")


class Number(Layout):
    """A bool, an int, a float, a member of an `IntEnum`, or a symbol."""

    def __init__(self, kind: Any, symbols: Symbols) -> None:
        self.kind = kind
        self.symbols = symbols
        self.dtype = np.dtype(np.float64 if kind is float else np.int64)

    def plain(self, value: Any) -> Any:
        if type(value) is self.kind and (self.kind is not int or -BOUND <= value < BOUND):
            return value
        if is_symbol(value):
            return self.symbols.code(value)
        if is_number(value) and (self.kind is float or self._is_whole(value)):
            return value
        raise self.misfit(value, {float: "a number", bool: "a bool"}.get(self.kind, "an int64"))

    def _is_whole(self, value: Any) -> bool:
        return -BOUND <= value < BOUND and value == self.kind(value)

    def restore(self, plain: Any) -> Any:
        return self.symbols.symbol(plain) if self.kind is int else self.kind(plain)

    def type_source(self) -> str:
        return {float: "types.float64", bool: "types.boolean"}.get(self.kind, "types.int64")

    def load_source(self, offset: int) -> str:
        word = f"words[at + {offset}]"
        return {float: f"as_float({word})", bool: f"({word} != 0)"}.get(self.kind, word)

    def store_source(self, value: str, offset: int) -> list[str]:
        return [f"words[at + {offset}] = {f'as_word({value})' if self.kind is float else value}"]

    def cast_source(self, value: str) -> str:
        return {float: "real", bool: "truth"}.get(self.kind, "whole") + f"({value})"


class Numbers(Layout):
    """A NumPy array, filled up with zeros to a whole word."""

    is_mutable = True

    def __init__(self, item: np.dtype[Any], shape: tuple[int, ...]) -> None:
        self.item = item
        self.shape = shape
        self.padding = -item.itemsize * math.prod(shape) % 8
        padded = [("values", item, shape), ("padding", np.uint8, (self.padding,))]
        self.dtype = np.dtype(padded if self.padding else (item, shape))
        self._like = f"np.{item.type.__name__}".replace("np.bool", "np.bool_")

    def plain(self, value: Any) -> Any:
        array = np.asarray(value)
        fits = array.shape == self.shape and array.dtype.kind in "biuf"
        if not (fits and (self.item.kind == "f" or (array.astype(self.item) == array).all())):
            raise self.misfit(value, f"an array of {self.item} with the shape {self.shape}")
        return (array, 0) if self.padding else array

    def restore(self, plain: Any) -> Any:
        return np.array(plain[0] if self.padding else plain, self.item)

    def type_source(self) -> str:
        return f"types.Array(from_dtype(np.dtype({self._like})), {len(self.shape)}, 'C')"

    def load_source(self, offset: int) -> str:
        return f"array_at(words, at + {offset}, {self.shape}, {self._like})"

    def store_source(self, value: str, offset: int) -> list[str]:
        return [f"copy_into({self.load_source(offset)}, {value})"]

    def cast_source(self, value: str) -> str:
        return f"own_array({value}, {self.shape}, {self._like})"


class Fields(Layout):
    """A tuple."""

    def __init__(self, parts: Sequence[Layout], names: Sequence[str] | None = None) -> None:
        self.parts = parts
        self.names = names or [f"f{place}" for place in range(len(parts))]
        self.dtype = np.dtype([(x, part.dtype) for x, part in zip(self.names, parts, strict=True)])
        self.is_mutable = any(part.is_mutable for part in parts)

    def plain(self, value: Any) -> Any:
        if not isinstance(value, tuple | list) or len(value) != len(self.parts):
            raise self.misfit(value, f"a tuple of {len(self.parts)}")
        return tuple([part.plain(each) for part, each in zip(self.parts, value, strict=True)])

    def restore(self, plain: Any) -> Any:
        return tuple([part.restore(each) for part, each in zip(self.parts, plain, strict=True)])

    def type_source(self) -> str:
        return f"types.Tuple({_tuple(part.type_source() for part in self.parts)})"

    def load_source(self, offset: int) -> str:
        return _tuple(part.load_source(offset + start) for _, part, start in self._placed())

    def store_source(self, value: str, offset: int) -> list[str]:
        return [
            line
            for place, part, start in self._placed()
            for line in part.store_source(self._field(value, place), offset + start)
        ]

    def cast_source(self, value: str) -> str:
        """From any sequence, since `tuple(...)` gives a list in compiled code."""
        first = f"of_length({value}, {len(self.parts)})"
        fields = [f"{value if place else first}[{place}]" for place in range(len(self.parts))]
        return _tuple(part.cast_source(x) for part, x in zip(self.parts, fields, strict=True))

    def _field(self, value: str, place: int) -> str:
        return f"{value}[{place}]"

    def _placed(self) -> Iterator[tuple[int, Layout, int]]:
        for place, part in enumerate(self.parts):
            yield place, part, sum(each.width for each in self.parts[:place])


class Record(Fields):
    """A named tuple or a dataclass. Compiled code makes one by `make_NAME`, which casts its fields.

    It is a named tuple there too, unless the user's code must assign to its fields in place.
    """

    def __init__(self, kind: type, name: str, parts: Sequence[Layout], is_assigned: bool) -> None:
        super().__init__(parts, field_names(kind))
        self.kind = kind
        self.name = name
        self.is_assigned = is_assigned
        self.is_mutable |= is_assigned

    def plain(self, value: Any) -> Any:
        if type(value) is self.kind:
            return super().plain([getattr(value, name) for name in self.names])
        if type(value) is tuple and issubclass(self.kind, tuple):
            return super().plain(value)
        raise self.misfit(value, f"a {self.kind.__name__}")

    def restore(self, plain: Any) -> Any:
        fields = super().restore(plain)
        if issubclass(self.kind, tuple):
            return tuple.__new__(self.kind, fields)
        value: Any = object.__new__(self.kind)
        for name, each in zip(self.names, fields, strict=True):
            object.__setattr__(value, name, each)
        return value

    def definition(self) -> str:
        """The source of its class, its type and `make_NAME`."""
        types = _tuple(part.type_source() for part in self.parts)
        casts = [part.cast_source(f"field{place}") for place, part, _ in self._placed()]
        head = f"@inner\ndef make_{self.name}{_tuple(f'field{x}' for x in range(len(casts)))}:\n"
        if self.is_assigned:
            fields = "".join(f"    new.{x} = {y}\n" for x, y in zip(self.names, casts, strict=True))
            return (
                f"type_{self.name} = MutableRecord(list(zip({self.names}, {types})))\n"
                f"{head}    new = structref.new(type_{self.name})\n{fields}    return new\n"
            )
        return (
            f"{self.name} = namedtuple({self.name!r}, {self.names})\n"
            f"type_{self.name} = types.BaseTuple.from_types({types}, {self.name})\n"
            f"{head}    return {self.name}{_tuple(casts)}\n"
        )

    def type_source(self) -> str:
        return f"type_{self.name}"

    def load_source(self, offset: int) -> str:
        return f"make_{self.name}{super().load_source(offset)}"

    def cast_source(self, value: str) -> str:
        if self.is_assigned:
            return value
        fields = [f"{value}[{place}]" for place in range(len(self.parts))]
        return f"make_{self.name}{_tuple(fields)}"

    def _field(self, value: str, place: int) -> str:
        return f"{value}.{self.names[place]}"


class Layouts:
    """Finds the layouts of one problem. All the instances of a record class share one.

    Args:
        samples: All the values that have been seen.
        assigned: The attributes to which the user's code assigns.
    """

    def __init__(self, samples: Iterable[Any], strings: Iterable[str], assigned: set[str]) -> None:
        self.instances: dict[type, list[Any]] = defaultdict(list)
        self.records: dict[type, Record] = {}
        self.assigned = assigned
        strings = set(strings)
        for each in _all_within(samples):
            if isinstance(each, str):
                strings.add(each)
            elif is_record(type(each)):
                self.instances[type(each)].append(each)
        self.symbols = Symbols(strings.union(*strings) - {""})  # with their letters

    def of(self, values: Sequence[Any]) -> Layout:
        """The one layout that holds all of these values."""
        kinds = set(map(type, values))
        first = values[0]
        if all(issubclass(x, int | float | str | Enum | np.number | np.bool_) for x in kinds):
            return self._number(values, kinds)
        if kinds == {np.ndarray}:
            item = np.result_type(*{each.dtype for each in values})
            if item.kind not in "biuf" or not first.size or not first.ndim:
                raise LayoutError(f"{reprlib.repr(first)} is not an array of numbers")
            return Numbers(item, _common(values, np.shape, "have different shapes"))
        records = [kind for kind in kinds if is_record(kind)]
        if len(records) == 1 and kinds - {tuple} == set(records):
            self.instances[records[0]] += [] if records[0] in self.records else values[:1]
            return self.record(records[0])
        if kinds == {tuple}:
            if _common(values, len, "have different lengths") > MAX_TUPLE:
                raise LayoutError(f"a tuple has over {MAX_TUPLE} items. Use a NumPy array")
            return Fields([self.of(column) for column in zip(*values, strict=True)])
        for value in values:
            if not (isinstance(value, int | float | str | tuple | np.ndarray) or records):
                advice = "Use -1 or a flag" if value is None else "Use a NumPy array or a tuple"
                raise LayoutError(f"{reprlib.repr(value)} is a {type(value).__name__}. {advice}")
        _common(values, type, "are of different kinds")
        raise LayoutError(f"{reprlib.repr(first)} is of a subclass. Use a NamedTuple")

    def record(self, kind: type) -> Record:
        if kind not in self.records:
            instances = [each for each in self.instances[kind] if type(each) is kind]
            names = field_names(kind)
            parts = [self.of([getattr(each, name) for each in instances]) for name in names]
            is_assigned = not issubclass(kind, tuple) and not self.assigned.isdisjoint(names)
            name = f"{kind.__name__}_{len(self.records)}"
            self.records[kind] = Record(kind, name, parts, is_assigned)
        return self.records[kind]

    def _number(self, values: Sequence[Any], kinds: set[type]) -> Number:
        if str in kinds and "" in values:
            raise LayoutError(EMPTY_STRING)
        if any(issubclass(kind, float | np.floating) for kind in kinds):
            if any(map(is_symbol, values)):
                _common(values, is_symbol, "are of different kinds")
            return Number(float, self.symbols)
        if kinds <= {bool, np.bool_}:
            return Number(bool, self.symbols)
        kind = next(iter(kinds))
        is_numbered = len(kinds) == 1 and issubclass(kind, Enum) and issubclass(kind, int)
        return Number(kind if is_numbered else int, self.symbols)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number | np.bool_)


def is_symbol(value: Any) -> bool:
    return isinstance(value, str | Enum) and not isinstance(value, int)


def is_record(kind: Any) -> bool:
    is_class = isinstance(kind, type)
    return is_class and (dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"))


def field_names(kind: Any) -> list[str]:
    if dataclasses.is_dataclass(kind):
        return [each.name for each in dataclasses.fields(kind)]
    return list(kind._fields)


def words_of(rows: Array) -> Array:
    """Packed rows, as the one flat array that kernels take."""
    return np.ascontiguousarray(rows).reshape(-1).view(np.int64)


def _common(values: Sequence[Any], measure: Any, fault: str) -> Any:
    first = measure(values[0])
    for other in values:
        if measure(other) != first:
            raise LayoutError(f"{reprlib.repr(values[0])} and {reprlib.repr(other)} {fault}")
    return first


def _all_within(values: Iterable[Any]) -> Iterator[Any]:
    waiting = list(values)
    seen = set()
    while waiting:
        value = waiting.pop()
        if not isinstance(value, int | float) and id(value) not in seen:
            seen.add(id(value))
            yield value
            if isinstance(value, tuple | list | set | frozenset | dict):
                waiting += [*value, *value.values()] if isinstance(value, dict) else value
            elif is_record(type(value)):
                waiting += [getattr(value, name, None) for name in field_names(value)]


def _tuple(items: Iterable[str]) -> str:
    return "(" + "".join(f"{each}, " for each in items) + ")"
