"""Reading users' text files up to a limit of size, and writing so that a crash spoils nothing."""

import os
import reprlib
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from ..errors import InputError, TooLargeError

FilePath: TypeAlias = str | os.PathLike[str]

LOCK_SUFFIX = ".rollahead-lock"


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
    if not all(os.access(each, os.W_OK) for each in (path.parent, path) if each.exists()):
        raise InputError(f"Cannot write {path}: no permission.")
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not an ordinary file.")


def write_atomically(path: Path, content: bytes) -> None:
    """Whatever happens, the file has its old content or the new."""
    target = path.resolve()
    draft = target.with_name(f".rollahead-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # some file systems say only now that they are full
        with suppress(OSError):  # there is no old file, or the file system has no permissions
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Within the block, any other run that wants this file is refused. A killed run holds none."""
    import filelock

    target = path.resolve()
    marker = target.with_name(f".{target.name}{LOCK_SUFFIX}")
    lock = filelock.FileLock(marker)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(
            f"Another run is writing {path}. Wait for it to end, or choose another name."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        yield
    finally:
        with suppress(OSError):  # Windows deletes no file that is open
            marker.unlink()
        lock.release()
