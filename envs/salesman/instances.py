"""Reading a file of cities, which is TSPLIB's or a table of points."""

import re
from itertools import chain, islice, takewhile

from ...core.errors import InputError
from ...core.io.files import FilePath, numbered_lines
from .points import from_table
from .tsplib import Instance, from_tsplib

MAX_CHARACTERS = 400_000_000
HEAD = 200  # the lines in which TSPLIB's keywords are looked for
TSPLIB = re.compile(r"(?i)DIMENSION\s*:?\s*\d|EDGE_WEIGHT_")
COORDINATES = re.compile(r"(?i)NODE_COORD_SECTION\s*:?")


def read_instance(name: str, path: FilePath, *, tables: bool) -> Instance:
    """`name` is the option that gave the file. Without `tables`, it must be TSPLIB's."""
    lines = numbered_lines(name, path, MAX_CHARACTERS, errors="replace")
    head = list(islice(lines, HEAD))
    is_tsplib = not tables or not head or any(TSPLIB.match(line) for _, line in head)
    if not is_tsplib:  # coordinates that were cut out of a TSPLIB file are a table too
        starts = (i + 1 for i, (_, line) in enumerate(head) if COORDINATES.fullmatch(line))
        head = head[next(starts, 0) :]
    body = takewhile(lambda each: each[1].upper() != "EOF", chain(head, lines))
    try:
        return from_tsplib(body) if is_tsplib else from_table(body)
    except InputError as error:
        raise type(error)(f"{path}, {error}") from None
