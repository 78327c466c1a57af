"""Taking in users' text files and matrices, up to a limit of size."""

import os
import reprlib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np

from .. import checks
from ..errors import InputError, TooLargeError
from ..types import Floats

FilePath: TypeAlias = str | os.PathLike[str]


def numbered_lines(
    name: str, source: object, limit: int, errors: str = "strict"
) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped. `name` is the option that gave the file."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{name} must be the path of a file, not {reprlib.repr(source)}.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111  (Path's raises on an unknown user)
    number = 0
    left = limit
    try:
        with path.open(encoding="utf-8-sig", errors=errors) as file:
            while line := file.readline(left + 1):
                number = number + 1
                left = left - len(line)
                if "\0" in line:
                    raise UnicodeError("a NUL, as in UTF-16 and in packed files")
                if left < 0:
                    break
                if line := line.strip():
                    yield number, line
    except OSError as error:
        raise InputError(f"Cannot read the {name} {source}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(
            f"{source} is not plain UTF-8 text. Unpack it, or save it as UTF-8."
        ) from error
    if left < 0:
        raise TooLargeError(f"{source} is longer than the limit of {limit:,} characters.")


def square_matrix(name: str, given: object, least: int, most: int) -> Floats:
    """A copy, with from `least` to `most` rows."""
    if isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim):
        checks.integer(f"The number of rows in {name}", len(given), least, most)
    try:
        matrix = np.array(given, np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        matrix = np.empty(0)
    if matrix.ndim != 2 or not least <= matrix.shape[0] == matrix.shape[1] <= most:
        raise InputError(f"{name} must be a square matrix of numbers, not {reprlib.repr(given)}.")
    return matrix
