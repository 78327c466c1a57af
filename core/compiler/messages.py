"""Short errors for what cannot be compiled: the user's line, the cause, and what to write."""

import linecache
import re
from collections.abc import Mapping
from typing import TypeAlias

from ..errors import InputError

Line: TypeAlias = tuple[str, int]
"""A file, and a line's number in it."""

NO_ITEMS = (
    "A number or a string has no items here. Compiled strings can only be compared, so turn them "
    "into arrays of numbers in __init__"
)
UNLIKE_PYTHON = "Unlike Python: "
"""In an error from within Numba, this comes before advice of our own."""
# What Numba says, and what we say instead. The first that matches counts.
CAUSES = {
    r"Cannot unify (.+?) and (.+?) for '": (
        "A value is {0} in one place and {1} in another. Give it one type, or use two names"
    ),
    r"Can't unify return type": "The function returns different types. Return one kind of value",
    r"Expected a number, not (.+)\.": "Expected a number, not {0}. Keep each field to one type",
    r"(setitem|iadd|isub|imul|itruediv)\((?:unaligned )?readonly|Cannot modify readonly": (
        "This writes to the problem's own data. Work on a .copy(), or keep it in the state"
    ),
    r"setitem\((?:Uni)?Tuple": "A tuple cannot be changed. Use a NumPy array",
    r"getitem\((?:Uni)?Tuple.*slice": (
        "A tuple can be sliced only at fixed places. Use a NumPy array"
    ),
    r"[gs]etitem\((?:[a-z ]*array|UniTuple|list)\(.*?\), bool[,)]": (
        "A bool is no compiled index. Write int(...) round it"
    ),
    r"getitem\(Tuple": (
        "A tuple of mixed types can be indexed only at fixed places. Make all its items ints or "
        "all floats"
    ),
    r"(getitem|len)\((?:Literal|int64)": NO_ITEMS,
    r"Unknown attribute '(value|name)' of type int": (
        "A compiled member of an enum has no .{0}. Write int(...) of an IntEnum's, or look it up "
        "in a dictionary that __init__ makes"
    ),
    r"(?:eq|ne|contains|getitem)\((?:list.*Tuple|(?:DictType\[)?(?:Uni)?Tuple.*, list)": (
        "Compiled, tuple(...) gives a list. Write the tuple out, as (a, b), or compare its items"
    ),
    r"bool\(Optional": "A value that may be None has no compiled truth. Test with is None",
    r"Unknown attribute '(\w+)' of type rng": (
        "rng.{0} is not compiled. Build it from other draws, such as rng.standard_normal(n)"
    ),
    r"Unknown attribute '(\w+)' of type (.+)": (
        "{1} has no compiled form of .{0}. Write it as a loop"
    ),
    r"Use of unsupported NumPy function '(.+?)'": "{0} is not compiled. Write it as a loop",
    r"Untyped global name '_*([a-zA-Z_]+?)_?\d*'": (
        "{0} is not compiled. Write it as a loop, or compute it in __init__"
    ),
    r"Cannot infer the type of variable|imprecise type": (
        "The type of a list's items cannot be told. Put an item in it, or use a NumPy array"
    ),
    r"(?s)found for signature:\s+>>> (.+?)\n": (
        "There is no compiled form of {0}. Use numbers, tuples and NumPy arrays, and loops"
    ),
}
OTHERWISE = "Numba cannot compile this ({0}). Use numbers, tuples and NumPy arrays, and loops"


class CompileError(InputError):
    """A plain class, or a function that was given to it, cannot be compiled."""


def at_line(line: Line | None, cause: str) -> CompileError:
    if line is None:
        return CompileError(f"Cannot compile the class. {cause}.")
    file, number = line
    text = linecache.getline(file, number).strip()
    return CompileError(f"Cannot compile {file}, line {number}:\n    {text}\n{cause}.")


def from_numba(error: Exception, file: str, origins: Mapping[int, Line]) -> CompileError:
    """Numba names the lines of the generated `file` from the innermost call outwards.

    Args:
        origins: The user's line behind each of that file's.
    """
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    named = re.findall(rf'{re.escape(file.rpartition("/")[2])}(?:", line | \()(\d+)', text)
    line = next((origins[int(each)] for each in named if int(each) in origins), None)
    if found := re.search(f"{UNLIKE_PYTHON}(.+)", text):
        return at_line(line, found[1])
    for pattern, cause in CAUSES.items():
        if found := re.search(pattern, text):
            return at_line(line, cause.format(*map(_plainly, found.groups())))
    first = next(x for x in [*text.splitlines(), "?"] if x.strip() and "Failed in" not in x)
    return at_line(line, OTHERWISE.format(_plainly(first)))


def _plainly(text: str | None) -> str:
    """Numba's names for types, without their details."""
    text = re.sub(r"Literal\[(\w+)\]\(.*?\)", r"\1", text or "")
    text = re.sub(
        r"<iv=.*?>|, [CAF](?=\))|readonly |unaligned |(?<=[a-z])_\d+\b|(?<=int)64|(?<=float)64",
        "",
        text,
    )
    return text.replace("UniTuple", "Tuple").strip(" .")[:120]
