"""What generated modules import: the few operations that Numba lacks.

An `intrinsic` writes LLVM's instructions itself. An `overload` picks a function by the types of
its arguments. Neither can be called from Python.
"""

from collections import namedtuple as namedtuple
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from numba import from_dtype as from_dtype
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.cpython.listobj import ListInstance
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.experimental import structref
from numba.extending import intrinsic, overload
from numba.np.arrayobj import populate_array
from numba.typed import List

from .differences import CheckingCompiler, is_listed
from .layout import FIRST_CODE

NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
INLINE = {"forceinline": True}

inner = partial(numba.njit, **INLINE, **NO_WRAPPERS)
"""A function of ours, which only kernels call."""
checked = partial(inner, boundscheck=True, pipeline_class=CheckingCompiler)
"""A function of the user's."""

FIRST_ROOM = 16  # items of a list
MAX_CODES = 2**20
LARGEST = 2**63 - 1

FRACTION = "a fraction stands where only whole numbers were seen before. Write 0.0 for such a 0"
TOO_LARGE = "a whole number does not fit in 64 bits. Use a float"
MISSHAPEN = "an array or a tuple does not have the shape that was seen before"


def stub(chooser: Callable[..., Any]) -> Any:
    """An overload that has no form in Python."""

    def function(*arguments: Any) -> None:
        raise NotImplementedError

    function.__name__ = function.__qualname__ = chooser.__name__
    vars(function)["is_stub"] = True
    overload(function, jit_options=INLINE, strict=False)(chooser)
    return function


@structref.register
class MutableRecord(types.StructRef):
    """A dataclass whose fields are assigned to."""


# Words.


@intrinsic
def as_float(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float64))

    return types.float64(types.int64), generate


@intrinsic
def as_word(_: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.int64))

    return types.int64(types.float64), generate


@intrinsic
def array_at(_: Any, words: Any, at: Any, shape: Any, item: Any) -> Any:
    """A view of some words. It owns nothing, so passing it round counts no references."""
    kind = types.Array(item.instance_type, len(shape), "C", readonly=not words.mutable)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(words)(context, builder, arguments[0])
        view = context.make_array(kind)(context, builder)
        sizes = cgutils.unpack_tuple(builder, arguments[2])
        item_size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
        strides = [context.get_constant(types.intp, item_size)]
        for size in sizes[:0:-1]:
            strides.insert(0, builder.mul(strides[0], size))
        data = builder.bitcast(builder.gep(source.data, [arguments[1]]), view.data.type)
        populate_array(view, data, sizes, strides, item_size, meminfo=None)
        return view._getvalue()

    return kind(words, types.intp, types.UniTuple(types.intp, len(shape)), item), generate


@intrinsic
def borrowed(_: Any, data: Any) -> Any:
    """A tuple whose arrays own nothing. Counting references would take most of a step's time."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items = list(cgutils.unpack_tuple(builder, arguments[0], len(data)))
        for place, kind in enumerate(data):
            if isinstance(kind, types.Array | types.ListType | types.DictType):
                item = cgutils.create_struct_proxy(kind)(context, builder, items[place])
                item.meminfo = item.meminfo.type(None)
                items[place] = item._getvalue()
        return impl_ret_borrowed(context, builder, data, context.make_tuple(builder, data, items))

    return data(data), generate


@intrinsic
def fetch_and_add(_: Any, counters: Any, place: Any, amount: Any) -> Any:
    """Add to a counter that threads share. Returns what it held before."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(counters)(context, builder, arguments[0])
        address = builder.gep(array.data, [arguments[1]])
        return builder.atomic_rmw("add", address, arguments[2], "acq_rel")

    return types.int64(counters, types.intp, types.int64), generate


@intrinsic
def present(_: Any, value: Any) -> Any:
    """A variable that began as None, and is known to be something else by now."""
    kind = value.type if isinstance(value, types.Optional) else value

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        own = context.cast(builder, arguments[0], value, kind)
        return impl_ret_borrowed(context, builder, kind, own)

    return None if isinstance(value, types.NoneType) else (kind(value), generate)


@intrinsic
def append(_: Any, items: Any, item: Any) -> Any:
    """Append to a list, and return True.

    Numba's own calls `realloc` for most of the first items, and threads wait for each other there.
    """

    def grow(context: Any, builder: Any, own: Any) -> None:
        size = own.size
        room = builder.add(builder.add(size, size), size.type(FIRST_ROOM))
        header = context.get_abi_sizeof(context.get_data_type(types.ListPayload(items)))
        used, total = (
            builder.add(size.type(header), builder.mul(size.type(own._itemsize), count))
            for count in (size, room)
        )
        old = context.nrt.meminfo_data(builder, own.meminfo)
        new = context.nrt.meminfo_varsize_alloc(builder, own.meminfo, total)
        cgutils.raw_memcpy(builder, new, old, builder.sub(used, size.type(own._itemsize)), 1)
        context.nrt.meminfo_varsize_free(builder, own.meminfo, old)
        own._payload.allocated = room
        own.zfill(size, room)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        own = ListInstance(context, builder, items, arguments[0])
        size = own.size
        with builder.if_then(builder.icmp_signed(">=", size, own._payload.allocated), likely=False):
            grow(context, builder, own)
        own.size = builder.add(size, size.type(1))
        own.inititem(size, arguments[1])
        return cgutils.true_bit

    return (types.boolean(items, items.dtype), generate) if items.is_precise() else None


def _same_array(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return impl_ret_borrowed(context, builder, signature.return_type, arguments[0])


@intrinsic
def as_listed(_: Any, array: Any) -> Any:
    """Marks an array that is a list in Python. See `differences.py`."""
    kind = types.Array(array.dtype, array.ndim, array.layout, not array.mutable, aligned=False)
    return kind(array), _same_array


@intrinsic
def unmarked(_: Any, array: Any) -> Any:
    return types.Array(array.dtype, array.ndim, array.layout, not array.mutable)(array), _same_array


@inner
def copy_into(target: Any, source: Any) -> None:
    for place in range(target.size):
        target.flat[place] = source.flat[place]


# Casts, none of which loses anything silently.


@stub
def not_none(value: Any) -> Any:
    """As the best of a search, which began as None."""

    def check(value: Any) -> Any:
        if value is None:
            raise ValueError("None stands where a value was seen before")
        return present(value)

    return check if isinstance(value, types.Optional) else lambda value: value


@stub
def whole(value: Any) -> Any:
    def from_float(value: Any) -> Any:
        if value != np.floor(value) or abs(value) > 2.0**62:
            raise ValueError(FRACTION)
        return np.int64(value)

    _require_number(value)
    if isinstance(value, types.Optional):
        return lambda value: whole(not_none(value))
    return from_float if isinstance(value, types.Float) else lambda value: np.int64(value)


@stub
def real(value: Any) -> Any:
    _require_number(value)
    if isinstance(value, types.Optional):
        return lambda value: real(not_none(value))
    return lambda value: np.float64(value)


@stub
def truth(value: Any) -> Any:
    def from_number(value: Any) -> Any:
        if value != 0 and value != 1:
            raise ValueError("a number stands where only bools were seen before")
        return value != 0

    _require_number(value)
    return from_number


@inner
def unchanged(value: Any) -> Any:
    return value


@stub
def of_length(items: Any, length: Any) -> Any:
    def check(items: Any, length: Any) -> Any:
        if len(items) != length:
            raise ValueError(MISSHAPEN)
        return items

    return check


@stub
def own_array(array: Any, shape: Any, item: Any) -> Any:
    """The array itself if it has just this type. The problem's own are read-only, so are copied."""
    if not isinstance(array, types.Array):
        return lambda array, shape, item: own_array(np.array(array), shape, item)
    is_whole = not isinstance(item.instance_type, types.Float)

    def same(array: Any, shape: Any, item: Any) -> Any:
        if array.shape != shape:
            raise ValueError(MISSHAPEN)
        return array

    def converted(array: Any, shape: Any, item: Any) -> Any:
        if array.shape != shape:
            raise ValueError(MISSHAPEN)
        own = np.empty(shape, item)
        for place, value in enumerate(array.flat):
            own.flat[place] = value
            if is_whole and own.flat[place] != value:
                raise ValueError(FRACTION)
        return own

    return same if array == types.Array(item.instance_type, len(shape), "C") else converted


def _require_number(value: Any) -> None:
    value = value.type if isinstance(value, types.Optional) else value
    if not isinstance(value, types.Integer | types.Float | types.Boolean):
        raise TypingError(f"Expected a number, not {value}.")


# Python's and NumPy's own.


@stub
def clip(a: Any, a_min: Any, a_max: Any) -> Any:
    """Numba's `np.clip` takes only arrays."""
    if any(isinstance(each, types.Array | types.NoneType) for each in (a, a_min, a_max)):
        return lambda a, a_min, a_max: np.clip(as_array(a), a_min, a_max)
    return lambda a, a_min, a_max: min(max(a, a_min), a_max)


@stub
def as_array(items: Any) -> Any:
    """Any sequence as an array, and a number as it is."""
    if is_listed(items):
        return lambda items: unmarked(items)
    if isinstance(items, types.List | types.BaseTuple):
        return lambda items: np.array(items)
    return lambda items: items


@stub
def as_in_python(value: Any) -> Any:
    """One of the problem's lists as a list, and anything else as it is."""
    is_list = is_listed(value) and value.ndim == 1
    return (lambda value: list(value)) if is_list else lambda value: value


@stub
def new_array(items: Any, dtype: Any = None) -> Any:
    """Numba's `np.array` takes no array."""
    is_array = isinstance(items, types.Array)
    if dtype is None or isinstance(dtype, types.NoneType | types.Omitted):
        if is_array:
            return lambda items, dtype=None: unmarked(items).copy()
        return lambda items, dtype=None: np.array(items)
    if is_array:
        return lambda items, dtype=None: unmarked(items).astype(dtype)
    return lambda items, dtype=None: np.array(items, dtype)


@stub
def to_int(value: Any) -> Any:
    def from_float(value: Any) -> int:
        if not abs(value) < 2.0**63:
            raise OverflowError(TOO_LARGE)
        return int(value)

    return from_float if isinstance(value, types.Float) else lambda value: int(no_code(value))


@stub
def to_float(value: Any) -> Any:
    """Numba's `float` takes no bool."""
    return lambda value: real(no_code(value))


@stub
def no_code(value: Any) -> Any:
    def check(value: Any) -> Any:
        if FIRST_CODE <= value < FIRST_CODE + MAX_CODES:
            raise ValueError("a string is read as a number. Convert it in __init__")
        return value

    return check if isinstance(value, types.Integer) else lambda value: value


@stub
def power(base: Any, exponent: Any) -> Any:
    """Of whole numbers, Numba's is 0 for a negative exponent, and wraps round when it is large."""

    def of_whole(base: Any, exponent: Any) -> Any:
        if exponent < 0:
            raise ValueError("a whole number has a negative power. Write 2.0 for such a 2")
        if abs(float(base)) ** exponent >= 2.0**63:
            raise OverflowError(TOO_LARGE)
        return base**exponent

    is_whole = isinstance(base, types.Integer) and isinstance(exponent, types.Integer)
    return of_whole if is_whole else lambda base, exponent: base**exponent


@stub
def shifted(value: Any, places: Any) -> Any:
    def of_whole(value: Any, places: Any) -> Any:
        if not 0 <= places < 64 or (value << places) >> places != value:
            raise OverflowError(TOO_LARGE)
        return value << places

    is_whole = isinstance(value, types.Integer) and isinstance(places, types.Integer)
    return of_whole if is_whole else lambda value, places: value << places


@stub
def any_along(array: Any, axis: Any) -> Any:
    return lambda array, axis: (array != 0).sum(axis=axis % array.ndim) > 0


@stub
def all_along(array: Any, axis: Any) -> Any:
    return lambda array, axis: (array == 0).sum(axis=axis % array.ndim) == 0


@stub
def get_or_empty(table: Any, key: Any) -> Any:
    """`table.get(key, [])`. An empty slice of any value has the type of the others."""
    return lambda table, key: table[key] if key in table else next(iter(table.values()))[:0]


@stub
def count_of(items: Any, item: Any) -> Any:
    def count(items: Any, item: Any) -> int:
        found = 0
        for each in items:
            found += each == item
        return found

    return count


@stub
def index_of(items: Any, item: Any) -> Any:
    def index(items: Any, item: Any) -> int:
        for place, each in enumerate(items):
            if each == item:
                return place
        raise ValueError("an item is not in the sequence")

    return index


@stub
def member(number: Any, members: Any) -> Any:
    """Of an `IntEnum`."""
    return lambda number, members: members[index_of(members, number)]


@stub
def bit_count(number: Any) -> Any:
    def count(number: Any) -> int:
        left = abs(number)
        found = 0
        while left:
            left &= left - 1
            found += 1
        return found

    return count


@stub
def comb(n: Any, k: Any) -> Any:
    def ways(n: Any, k: Any) -> int:
        if n < 0 or k < 0:
            raise ValueError("math.comb takes no negative number")
        found = int(k <= n)
        for taken in range(min(k, n - k)):
            if found > LARGEST // (n - taken):
                raise OverflowError(TOO_LARGE)
            found = found * (n - taken) // (taken + 1)
        return found

    return ways


@stub
def factorial(n: Any) -> Any:
    def orders(n: Any) -> int:
        if not 0 <= n <= 20:
            raise OverflowError(TOO_LARGE)
        found = 1
        for factor in range(2, n + 1):
            found *= factor
        return found

    return orders


@stub
def dist(p: Any, q: Any) -> Any:
    def distance(p: Any, q: Any) -> float:
        total = 0.0
        for axis in range(len(of_length(p, len(q)))):
            total += float(p[axis] - q[axis]) ** 2
        return np.sqrt(total)

    return distance


@numba.njit(**NO_WRAPPERS)
def in_order(keyed: Any, reverse: bool) -> Any:
    """The items of (key, item) pairs, by key. Shell's sort compiles quicker than Numba's own."""
    order = np.empty(len(keyed), np.int64)
    for place in range(len(order)):
        order[place] = place
    gap = len(order)
    while gap > 1:
        gap = gap // 3 + 1 if gap > 2 else 1
        for place in range(gap, len(order)):
            while place >= gap:
                first, second = order[place - gap], order[place]
                one, other = keyed[first][0], keyed[second][0]
                if first < second if one == other else (one < other) != reverse:
                    break
                order[place - gap], order[place] = second, first
                place -= gap
    return [keyed[place][1] for place in order]


@stub
def pairs(outcomes: Any) -> Any:
    if isinstance(outcomes, types.DictType):
        return lambda outcomes: list(outcomes.items())
    return lambda outcomes: outcomes


@stub
def with_item(items: Any, place: Any, item: Any) -> Any:
    """`items[:place] + (item,) + items[place + 1:]`, for a place that is within the items."""

    if not isinstance(items, types.UniTuple):
        return lambda items, place, item: list(items)[:place] + [item] + list(items)[place + 1 :]  # noqa: RUF005
    cast = {types.int64: whole, types.boolean: truth}.get(items.dtype, unchanged)

    def in_tuple(items: Any, place: Any, item: Any) -> Any:
        if not 0 <= place < len(items):
            raise IndexError("tuple index out of range")
        return tuple_setitem(items, place, cast(item))

    return in_tuple


@stub
def deep_copy(value: Any) -> Any:
    return _copier(value, "deep_copy")


@stub
def shallow_copy(value: Any) -> Any:
    return _copier(value, "")


def _copier(kind: Any, copy_part: str) -> Any:
    """A function that copies values of one type, and passes their parts through `copy_part`."""
    if isinstance(kind, MutableRecord):
        fields = [f"new.{name} = {copy_part}(value.{name})" for name in kind.field_dict]
        body = "; ".join(["new = structref.new(kind)", *fields, "return new"])
    elif isinstance(kind, types.BaseTuple):
        parts = "".join(f"{copy_part}(value[{place}]), " for place in range(len(kind)))
        body = f"return {'named' if isinstance(kind, types.BaseNamedTuple) else ''}({parts})"
    elif isinstance(kind, types.List):
        body = f"return [{copy_part}(each) for each in value]"
    else:
        body = "return value.copy()" if isinstance(kind, types.Array) else "return value"
    scope = globals() | {"kind": kind, "named": getattr(kind, "instance_class", None)}
    exec(f"def copy(value): {body}", scope)
    return scope["copy"]


def by_class(methods: dict[Any, Any], otherwise: Any) -> Any:
    """A function of (data, value, ...) that calls the method of the value's record class."""

    def method(data: Any, value: Any, *rest: Any) -> Any:
        chosen = methods.get(getattr(value, "instance_class", value), otherwise)
        return lambda data, value, *rest: chosen(data, value, *rest)

    return stub(method)


# The problem's own containers, built once from flat arrays.


@checked
def group(items: Any, bounds: Any, place: int) -> Any:
    """One list of a ragged list of numbers. `bounds` has a row for each."""
    return items[bounds[place, 0] : bounds[place, 1]]


@inner
def as_groups(items: Any, bounds: Any) -> Any:
    groups = List()
    for place in range(len(bounds) - 1):
        groups.append(items[bounds[place] : bounds[place + 1]])
    return groups


@inner
def as_dict(keys: Any, values: Any) -> Any:
    table = {}
    for place in range(len(keys)):
        table[keys[place]] = values[place]
    return table


@inner
def as_dicts(keys: Any, values: Any) -> Any:
    tables = List()
    for place in range(len(keys)):
        tables.append(as_dict(keys[place], values[place]))
    return tables
