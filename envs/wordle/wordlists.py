"""Reading word lists as people keep them."""

import os
import re
import reprlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from ...core.errors import InputError, TooLargeError
from .spelling import is_turkic, is_word, letters_of, normalise

WordList: TypeAlias = str | os.PathLike[str] | Iterable[str]

SHIPPED = Path(__file__).parent / "words"
MAX_FILE_BYTES = 20_000_000
SEPARATORS = re.compile(r"""[\s,;|"“”\[\]\ufeff\u200b\u200e\u200f]+""")
HEADINGS = {"word", "words", "answer", "answers", "guess", "guesses", "solution", "solutions"}


def read_lists(**sources: WordList) -> list[tuple[str, ...]]:
    """The distinct words of each file or sequence, sorted, in lower case and all of one length."""
    lines = {name: _lines(name, source) for name, source in sources.items()}
    turkic = any(is_turkic("\n".join(each)) for each in lines.values())
    return [_words(name, source, lines[name], turkic) for name, source in sources.items()]


def _lines(name: str, source: WordList) -> list[str]:
    """Without their # comments."""
    if isinstance(source, str | os.PathLike):
        path = Path(os.path.expanduser(source))  # noqa: PTH111  (Path's raises on an unknown user)
        lines = _read_lines(name, path)
    else:
        lines = list(source) if isinstance(source, Iterable) else [source]
    if not all(isinstance(line, str) for line in lines):
        raise InputError(f"{name} must be a path or a sequence of words.")
    return [line.partition("#")[0] for line in lines]


def _words(name: str, source: WordList, lines: list[str], turkic: bool) -> tuple[str, ...]:
    is_file = isinstance(source, str | os.PathLike)
    where = f"{source}, line" if is_file else f"{name}, item"
    split = (_split(normalise(line, turkic)) for line in lines)
    rows = [(number, words) for number, words in enumerate(split, 1) if words]
    if not rows:
        raise InputError(f"The list of {name} has no words.")
    length = Counter(_length(word) for _, words in rows for word in words).most_common(1)[0][0]
    if is_file:
        rows = _without_heading(rows, length, where)
    for number, words in rows:
        for word in words:
            if not is_word(word):
                raise InputError(f"{where} {number}: {reprlib.repr(word)} is not all letters.")
            if _length(word) != length:
                raise InputError(
                    f"{where} {number}: {reprlib.repr(word)} has {_length(word)} letters, and most "
                    f"words have {length}."
                )
    return tuple(sorted({word for _, words in rows for word in words}))


def _length(word: str) -> int:
    return len(letters_of(word))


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
    return [word for part in SEPARATORS.split(line) if (word := part.strip("'‘’"))]


def _without_heading(
    rows: list[tuple[int, list[str]]], length: int, where: str
) -> list[tuple[int, list[str]]]:
    """Drop a first line that is a column heading, or a title above one word to a line."""
    number, first = rows[0]
    rest = rows[1:]
    if not rest:
        return rows
    fitting = sum(is_word(word) and _length(word) == length for word in first)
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
