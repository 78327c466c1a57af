"""Reading word lists as people keep them."""

import os
import re
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from ...core.errors import InputError, TooLargeError

WordList: TypeAlias = str | os.PathLike[str] | Iterable[str]

SHIPPED = Path(__file__).parent / "words"
MAX_FILE_BYTES = 20_000_000
SEPARATORS = re.compile(r"""[\s,;|"\[\]\ufeff]+""")
HEADINGS = {"word", "words", "answer", "answers", "guess", "guesses", "solution", "solutions"}


def normalise(word: str) -> str:
    return unicodedata.normalize("NFKC", word).strip().lower()


def read_words(name: str, source: WordList) -> tuple[str, ...]:
    """The distinct words of a file or a sequence, sorted, in lower case and all of one length."""
    if isinstance(source, str | os.PathLike):
        path = Path(os.path.expanduser(source))  # noqa: PTH111  (Path's raises on an unknown user)
        where = f"{source}, line"
        lines = _read_lines(name, path)
    else:
        where = f"{name}, item"
        lines = list(source) if isinstance(source, Iterable) else [source]
        if not all(isinstance(line, str) for line in lines):
            raise InputError(f"{name} must be a path or a sequence of words.")
    rows = [(number, words) for number, line in enumerate(lines, 1) if (words := _split(line))]
    if not rows:
        raise InputError(f"The list of {name} has no words.")
    length = Counter(len(word) for _, words in rows for word in words).most_common(1)[0][0]
    if isinstance(source, str | os.PathLike):
        rows = _without_heading(rows, length, where)
    for number, words in rows:
        for word in words:
            if not word.isalpha():
                raise InputError(f"{where} {number}: {reprlib.repr(word)} is not all letters.")
            if len(word) != length:
                raise InputError(
                    f"{where} {number}: {reprlib.repr(word)} has {len(word)} letters, and most "
                    f"words have {length}."
                )
    return tuple(sorted({word for _, words in rows for word in words}))


def _read_lines(name: str, path: Path) -> list[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the {name} from {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not UTF-8 text. Save the {name} as UTF-8.") from error
    if len(text) > MAX_FILE_BYTES:
        raise TooLargeError(f"{path} is longer than the limit of {MAX_FILE_BYTES:,} characters.")
    return text.splitlines()


def _split(line: str) -> list[str]:
    """The words of a line, up to a # comment."""
    parts = SEPARATORS.split(normalise(line.partition("#")[0]))
    return [word for part in parts if (word := part.strip("'"))]


def _without_heading(
    rows: list[tuple[int, list[str]]], length: int, where: str
) -> list[tuple[int, list[str]]]:
    """Drop a first line that is a column heading, or a title above one word to a line."""
    number, first = rows[0]
    rest = rows[1:]
    if not rest:
        return rows
    fitting = sum(word.isalpha() and len(word) == length for word in first)
    named = any(word.rstrip(":") in HEADINGS for word in first)
    if len(first) > 1:
        one_to_a_line = all(len(words) == 1 for _, words in rest[1:] or rest)
        is_title = one_to_a_line and (named or 2 * fitting <= len(first))
        return _without_heading(rest, length, where) if is_title else rows
    if named and fitting and first > min(words for _, words in rest):
        raise InputError(
            f"{where} {number}: {first[0]!r} could be a heading or a word. Put # before a heading, "
            "or move a word further down."
        )
    return rest if named and not fitting else rows
