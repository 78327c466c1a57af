"""Reading users' text files, a line at a time and up to a limit."""

import os
import reprlib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from .errors import InputError, TooLargeError

FilePath: TypeAlias = str | os.PathLike[str]


def numbered_lines(
    name: str, source: object, limit: int, errors: str = "strict"
) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped. `name` is the option that gave the file."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{name} must be the path of a file, not {reprlib.repr(source)}.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111  (Path's raises on an unknown user)
    number, left = 0, limit
    try:
        with path.open(encoding="utf-8-sig", errors=errors) as file:
            while line := file.readline(left + 1):
                number, left = number + 1, left - len(line)
                if "\0" in line:
                    raise UnicodeError
                if left < 0:
                    break
                if line := line.strip():
                    yield number, line
    except OSError as error:
        raise InputError(f"Cannot read the {name} {source}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{source} is not UTF-8 text. Unpack it, or save it as UTF-8.") from error
    if left < 0:
        raise TooLargeError(f"{source} is longer than the limit of {limit:,} characters.")
