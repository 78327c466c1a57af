"""`rng` in compiled code: the same generator as in Python, with the same methods and numbers.

It is the address of a NumPy bit generator. Its methods call the C functions that NumPy's own call,
which NumPy exports for this purpose.
"""

import ctypes
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.extending import intrinsic, models, overload_method, register_model
from numba.np.random._constants import ki_double, wi_double

from ..numerics import noise
from ..numerics.generator import WORDS, state_for
from .runtime import INLINE, inner, stub

# method: (parameters, what they must satisfy, the type of the result)
DISTRIBUTIONS = {
    "beta": ("a, b", "a > 0 and b > 0", float),
    "binomial": ("n, p", "n >= 0 and 0 <= p <= 1", int),
    "chisquare": ("df", "df > 0", float),
    "exponential": ("scale=1.0", "scale >= 0", float),
    "f": ("dfnum, dfden", "dfnum > 0 and dfden > 0", float),
    "gamma": ("shape, scale=1.0", "shape >= 0 and scale >= 0", float),
    "geometric": ("p", "0 < p <= 1", int),
    "gumbel": ("loc=0.0, scale=1.0", "scale >= 0", float),
    "hypergeometric": (
        "ngood, nbad, nsample",
        "min(ngood, nbad, nsample) >= 0 and ngood + nbad >= nsample",
        int,
    ),
    "laplace": ("loc=0.0, scale=1.0", "scale >= 0", float),
    "logistic": ("loc=0.0, scale=1.0", "scale >= 0", float),
    "lognormal": ("mean=0.0, sigma=1.0", "sigma >= 0", float),
    "logseries": ("p", "0 <= p < 1", int),
    "negative_binomial": ("n, p", "n > 0 and 0 < p <= 1", int),
    "noncentral_chisquare": ("df, nonc", "df > 0 and nonc >= 0", float),
    "noncentral_f": ("dfnum, dfden, nonc", "dfnum > 0 and dfden > 0 and nonc >= 0", float),
    "normal": ("loc=0.0, scale=1.0", "scale >= 0", float),
    "pareto": ("a", "a > 0", float),
    "poisson": ("lam=1.0", "0 <= lam < 9e18", int),
    "power": ("a", "a > 0", float),
    "random": ("", "True", float),
    "rayleigh": ("scale=1.0", "scale >= 0", float),
    "standard_cauchy": ("", "True", float),
    "standard_exponential": ("", "True", float),
    "standard_gamma": ("shape", "shape >= 0", float),
    "standard_normal": ("", "True", float),
    "standard_t": ("df", "df > 0", float),
    "triangular": ("left, mode, right", "left <= mode <= right and left < right", float),
    "uniform": ("low=0.0, high=1.0", "low <= high", float),
    "vonmises": ("mu, kappa", "kappa >= 0", float),
    "wald": ("mean, scale", "mean > 0 and scale > 0", float),
    "weibull": ("a", "a >= 0", float),
    "zipf": ("a", "a > 1", int),
    "between": ("low, high", "low <= high", int),  # both included, for `integers`
}
SPECIAL_CALLS = {
    "random": "next_double(rng)",
    "standard_normal": "next_normal(rng)",
    "normal": "loc + scale * next_normal(rng)",
    "uniform": "low + (high - low) * next_double(rng)",
    "binomial": "call(rng, 'binomial', 0, (float(p), int(n), binomial_setup()))",
    "hypergeometric": "call(rng, 'hypergeometric', 0, (int(ngood), int(nbad), int(nsample)))",
    "between": "call(rng, 'bounded_uint64', 0, (int(low), int(high) - int(low), 0, 0))",
}
METHOD = """
@inner
def one(rng, {names}):
    if not ({condition}):
        raise ValueError("a parameter of rng.{name} is out of range")
    return {call}

def method(rng, {parameters} size=None):
    def single(rng, {parameters} size=None):
        return one(rng, {names})

    def several(rng, {parameters} size=None):
        out = np.empty(shape_of(size, ({names})), np.{result}64)
        {spread}
        for place in range(out.size):
            out.flat[place] = one(rng, {items})
        return out

    is_single = is_absent(size) and not any(map(is_sequence, ({names})))
    return single if is_single else several
"""

_numpy = ctypes.CDLL(np.random._generator.__file__)
for _name in {*DISTRIBUTIONS, "bounded_uint64", "interval"} - {"random", "between"}:
    _function = ctypes.cast(getattr(_numpy, f"random_{_name}"), ctypes.c_void_p)
    binding.add_symbol(f"numpy_random_{_name}", _function.value)


class RngType(types.Type):
    def __init__(self) -> None:
        super().__init__("rng")


@register_model(RngType)
class _RngModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.IntType(64))


@intrinsic
def rng_at(_: Any, address: Any) -> Any:
    return RngType()(types.int64), lambda context, builder, signature, arguments: arguments[0]


@intrinsic
def _memory(_: Any, rng: Any) -> Any:
    """The generator's words. NumPy's `bitgen_t` begins with a pointer to them."""
    kind = types.CPointer(types.uint64)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(kind).as_pointer()
        return builder.load(builder.inttoptr(arguments[0], pointer))

    return kind(rng), generate


@intrinsic(prefer_literal=True)
def call(_: Any, rng: Any, name: Any, like: Any, parameters: Any) -> Any:
    """NumPy's `random_NAME`, whose result has the type of `like`."""
    result = types.unliteral(like)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [arguments[0], *cgutils.unpack_tuple(builder, arguments[3], len(parameters))]
        kind = ir.FunctionType(context.get_value_type(result), [each.type for each in values])
        symbol = f"numpy_random_{name.literal_value}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), values)

    return result(rng, name, like, parameters), generate


@intrinsic
def binomial_setup(_: Any) -> Any:
    """Room for NumPy's `binomial_t`, marked as not yet filled."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        room = cgutils.alloca_once(builder, ir.IntType(64), size=32)
        builder.store(ir.IntType(64)(0), room)
        return builder.ptrtoint(room, ir.IntType(64))

    return types.int64(), generate


@inner
def uniform(stream: np.uint64, place: int) -> float:
    """One of the planners' numbers. LLVM inlines it here, which is quicker than Numba doing so."""
    return noise.uniform(stream, place)


@inner
def reseeded(rng: Any, number: float) -> Any:
    """The generator, in the state that `generator.seeds` gives for this number."""
    memory = _memory(rng)
    memory[0], memory[1], memory[2] = state_for(number)
    for place in range(3, WORDS):
        memory[place] = 0
    return rng


@inner
def next_word(rng: Any) -> np.uint64:
    """One step of SFC64, written out so that it is compiled into its caller."""
    memory = _memory(rng)
    a, b, c, counter = memory[0], memory[1], memory[2], memory[3]
    word = a + b + counter
    memory[0] = b ^ (b >> np.uint64(11))
    memory[1] = c + (c << np.uint64(3))
    memory[2] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
    memory[3] = counter + np.uint64(1)
    return word


@inner
def next_double(rng: Any) -> float:
    return np.int64(next_word(rng) >> np.uint64(11)) * 2.0**-53


@inner
def next_normal(rng: Any) -> float:
    """The ziggurat's first try, which holds 99 times in 100. NumPy does the others."""
    memory = _memory(rng)
    word = memory[0] + memory[1] + memory[3]
    layer = word & np.uint64(0xFF)
    size = (word >> np.uint64(9)) & np.uint64(2**52 - 1)
    if size >= ki_double[layer]:
        return call(rng, "standard_normal", 0.0, ())
    next_word(rng)
    sign = 1 - np.int64((word >> np.uint64(7)) & np.uint64(2))
    return sign * np.int64(size) * wi_double[layer]


def is_absent(argument: Any) -> bool:
    return argument is None or isinstance(argument, types.NoneType | types.Omitted)


def is_sequence(argument: Any) -> bool:
    return isinstance(argument, types.Array | types.BaseTuple | types.List | types.ListType)


@stub
def shape_of(size: Any, parameters: Any) -> Any:
    if isinstance(size, types.Integer):
        return lambda size, parameters: (size,)
    if not is_absent(size):
        return lambda size, parameters: size
    if len(parameters) == 1:
        return lambda size, parameters: np.asarray(parameters[0]).shape
    return lambda size, parameters: np.broadcast_shapes(
        np.asarray(parameters[0]).shape, shape_of(None, parameters[1:])
    )


@stub
def spread(parameter: Any, shape: Any) -> Any:
    """A number as it is, and an array with an item for each draw."""
    if is_sequence(parameter):
        return lambda parameter, shape: np.broadcast_to(np.asarray(parameter), shape).flatten()
    return lambda parameter, shape: parameter


@stub
def item(parameter: Any, place: Any) -> Any:
    if is_sequence(parameter):
        return lambda parameter, place: parameter[place]
    return lambda parameter, place: parameter


def _define(name: str, parameters: str, condition: str, result: type) -> None:
    names = [each.partition("=")[0] for each in parameters.split(", ") if each]
    floats = "".join(f"float({each}), " for each in names)
    source = METHOD.format(
        name=name,
        parameters=f"{parameters}," if parameters else "",
        names="".join(f"{each}, " for each in names),
        condition=condition,
        call=SPECIAL_CALLS.get(name, f"call(rng, {name!r}, {result()}, ({floats}))"),
        result=result.__name__,
        spread="; ".join(f"all_{each} = spread({each}, out.shape)" for each in names),
        items=", ".join(f"item(all_{each}, place)" for each in names),
    )
    exec(source, scope := dict(globals()))
    overload_method(RngType, name, jit_options=INLINE)(scope["method"])


for _name, _description in DISTRIBUTIONS.items():
    _define(_name, *_description)


def method(name: str) -> Any:
    return overload_method(RngType, name, jit_options=INLINE, strict=False)


@method("integers")
def _integers(rng: Any, low: Any, high: Any = None, size: Any = None, endpoint: Any = False) -> Any:
    if is_absent(high):
        return lambda rng, low, high=None, size=None, endpoint=False: rng.between(
            0, low - 1 + endpoint, size
        )
    return lambda rng, low, high=None, size=None, endpoint=False: rng.between(
        low, high - 1 + endpoint, size
    )


@method("shuffle")
def _shuffle(rng: Any, x: Any) -> Any:
    def shuffle(rng: Any, x: Any) -> None:
        for place in range(len(x) - 1, 0, -1):
            other = call(rng, "interval", 0, (place,))
            x[place], x[other] = x[other], x[place]

    if getattr(x, "ndim", 1) != 1:
        raise TypingError("rng.shuffle is compiled for one dimension. Use x[rng.permutation(n)].")
    return shuffle


@method("permutation")
def _permutation(rng: Any, x: Any) -> Any:
    def of_range(rng: Any, x: Any) -> Any:
        order = np.arange(x)
        rng.shuffle(order)
        return order

    if is_sequence(x):
        return lambda rng, x: np.asarray(x)[rng.permutation(len(x))]
    return of_range


@method("choice")
def _choice(rng: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
    def of_items(rng: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
        return np.asarray(a)[rng.choice(len(a), size, replace, p)]

    def of_flat(rng: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
        return a[rng.choice(len(a), size, replace, p)]

    def one(rng: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
        return _one_of(rng, a, p)

    def several(rng: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
        chosen = np.empty(size, np.int64)
        if not replace:
            if chosen.size > a:
                raise ValueError("rng.choice cannot take more than there are")
            _distinct(rng, a, p, chosen.reshape(-1))
            return chosen
        for place in range(chosen.size):
            chosen.flat[place] = _one_of(rng, a, p)
        return chosen

    if isinstance(a, types.Integer):
        return one if is_absent(size) else several
    if isinstance(a, types.RangeType):
        return lambda rng, a, size=None, replace=True, p=None: (
            a.start + a.step * rng.choice(len(a), size, replace, p)
        )
    is_flat = isinstance(getattr(a, "dtype", None), types.Number)
    return of_flat if is_absent(size) and is_flat else of_items


@stub
def _one_of(rng: Any, count: Any, p: Any) -> Any:
    def weighted(rng: Any, count: Any, p: Any) -> Any:
        total = _total(p, count)
        return _passing(p, total, next_double(rng))

    return (lambda rng, count, p: rng.between(0, count - 1)) if is_absent(p) else weighted


@inner
def _total(p: Any, count: int) -> float:
    total = 0.0
    for each in p:
        total += each if each >= 0 else np.inf
    if len(p) != count or not abs(total - 1) < 1e-4:
        raise ValueError("the probabilities of rng.choice must be >= 0 and sum to 1")
    return total


@inner
def _passing(p: Any, total: float, number: float) -> int:
    so_far = 0.0
    for place, each in enumerate(p):
        so_far += each
        if so_far / total > number:
            return place
    return len(p) - 1


@stub
def _distinct(rng: Any, count: Any, p: Any, chosen: Any) -> Any:
    def by_floyd(rng: Any, count: Any, p: Any, chosen: Any) -> None:
        """Floyd's sampling, and a shuffle. For a large share of many, NumPy shuffles instead."""
        size = len(chosen)
        if count > 10_000 and size > count // 50:
            everything = np.arange(count)
            _shuffle_tail(rng, everything, max(count - size, 1))
            for place in range(size):
                chosen[place] = everything[count - size + place]
            return
        for place, last in enumerate(range(count - size, count)):
            drawn = rng.between(0, last)
            chosen[place] = last if drawn in chosen[:place] else drawn
        _shuffle_tail(rng, chosen, 1)

    def in_rounds(rng: Any, count: Any, p: Any, chosen: Any) -> None:
        """Each round draws as many as are missing, from those that are left."""
        _total(p, count)
        left = np.asarray(p) * 1.0
        found = 0
        while found < len(chosen):
            for each in chosen[:found]:
                left[each] = 0
            total = left.sum()
            if not total:
                raise ValueError("rng.choice cannot take more than there are")
            for _ in range(len(chosen) - found):
                drawn = _passing(left, total, next_double(rng))
                if drawn not in chosen[:found]:
                    chosen[found] = drawn
                    found += 1

    return by_floyd if is_absent(p) else in_rounds


@inner
def _shuffle_tail(rng: Any, items: Any, first: int) -> None:
    for place in range(len(items) - 1, first - 1, -1):
        other = rng.between(0, place)
        items[place], items[other] = items[other], items[place]


@method("multinomial")
def _multinomial(rng: Any, n: Any, pvals: Any) -> Any:
    def multinomial(rng: Any, n: Any, pvals: Any) -> Any:
        counts = np.zeros(len(pvals), np.int64)
        left = n
        rest = 1.0
        for place in range(len(pvals) - 1):
            share = pvals[place] / rest
            counts[place] = rng.binomial(left, 1.0 if 1 < share < 1 + 1e-9 else share)
            left -= counts[place]
            rest -= pvals[place]
            if left <= 0:
                break
        counts[-1] += left
        return counts

    return multinomial


@method("dirichlet")
def _dirichlet(rng: Any, alpha: Any) -> Any:
    def dirichlet(rng: Any, alpha: Any) -> Any:
        if max(alpha) < 0.1:
            raise ValueError("rng.dirichlet is compiled only where some alpha is at least 0.1")
        shares = rng.standard_gamma(alpha)
        return shares * (1 / shares.sum())

    return dirichlet
