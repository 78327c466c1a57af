"""Reading users' text files up to a limit of size, and writing so that a crash spoils nothing."""

import os
import reprlib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from ..errors import InputError, TooLargeError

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


def check_writable(path: Path) -> None:
    """Fail now rather than after a long run."""
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: no permission.")
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not an ordinary file.")


def write_atomically(path: Path, content: bytes) -> None:
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)
