"""What `evaluate --out` records of its job, so that `--resume` continues the same one."""

import hashlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rollahead import __version__, own
from rollahead.core.evaluation.journal import Journal
from rollahead.specs import parse_agent


def open_journal(
    out: Path, resume: bool, env: str, options: dict[str, Any], specs: Sequence[str], seed: int
) -> Journal:
    """The journal beside `out`. The number of episodes, and where they are played, may change."""
    values = [env, *options.values(), *(each for spec in specs for each in _values(spec))]
    job = {
        "rollahead": __version__,
        "env": env,
        "env_options": options,
        "agents": list(specs),
        "seed": seed,
        "files": {text: digest for text in values if (digest := _digest(_files(text)))},
    }
    journal = Journal(out.with_name(f"{out.name}.partial"), job, resume)
    if resume:
        kept = sum(map(len, journal.episodes.values()))
        news = (
            f"Resuming after {kept:,} episodes." if kept else "Nothing to resume: starting afresh."
        )
        print(news, file=sys.stderr)
    return journal


def _values(spec: str) -> Iterator[Any]:
    """The values of an agent's options, and of those of the agents nested in it."""
    for value in parse_agent(spec)[1].values():
        if isinstance(value, str) and value.startswith("(") and "=" in value:
            yield from _values(value[1:-1])
        else:
            yield value


def _files(value: Any) -> list[Path]:
    """The file, the folder's files or the module that a value names."""
    if own.is_reference(value):
        module = sys.modules.get(value.rpartition(":")[0])
        value = getattr(module, "__file__", None) or value.rpartition(":")[0]
    try:
        path = Path(value).expanduser()
        paths = sorted(path.iterdir()) if path.is_dir() else [path]
        return [each for each in paths if each.is_file() and each.suffix != ".partial"]
    except (OSError, RuntimeError, TypeError):  # no path at all
        return []


def _digest(files: Iterable[Path]) -> str:
    digests = b"".join(hashlib.sha256(each.read_bytes()).digest() for each in files)
    return hashlib.sha256(digests).hexdigest()[:16] if digests else ""
