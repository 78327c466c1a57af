"""Room on a kernel's stack for the copies that a user's code makes of arrays.

Copying the state in `step` is the usual style, and on the heap it takes longer than most steps.
The arena is an array of words, of which the first counts those in use. It is the last item of
`_data`, and the simulator's loop clears it whenever nothing in it is needed any more.
"""

from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from .runtime import array_at, copy_into, inner, stub

WORDS = 4096


@intrinsic
def new_arena(_: Any) -> Any:
    """It lasts as long as the function that calls this."""
    kind = types.Array(types.int64, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = context.get_value_type(types.int64)
        words = cgutils.alloca_once(builder, word, size=WORDS)
        builder.store(word(1), words)
        arena = context.make_array(kind)(context, builder)
        populate_array(arena, words, [word(WORDS)], [word(8)], 8, meminfo=None)
        return arena._getvalue()

    return kind(), generate


@inner
def clear(arena: Any = None) -> None:
    arena[0] = 1


@stub
def copy_in(arena: Any, value: Any) -> Any:
    """`value.copy()`. An array goes into the arena if there is room."""
    if not isinstance(value, types.Array) or value.layout != "C" or not value.ndim:
        return lambda arena, value: value.copy()
    item = np.dtype(str(value.dtype)).type

    def copy(arena: Any, value: Any) -> Any:
        used = arena[0]
        end = used + (value.nbytes + 7) // 8
        if end > WORDS:
            return value.copy()
        arena[0] = end
        own = array_at(arena, used, value.shape, item)
        copy_into(own, value)
        return own

    return copy
