"""What makes two runs the same experiment, so that one may continue or replace the other."""

import hashlib
import json
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import gymnasium as gym

from rollahead import own
from rollahead.core.evaluation.checkpoint import borrowed
from rollahead.core.evaluation.cluster import own_modules
from rollahead.core.evaluation.replay import replay
from rollahead.core.io.files import LOCK_SUFFIX
from rollahead.specs import parse_agent

SAMPLED_STEPS = 100


def describe(
    env: str,
    options: dict[str, Any],
    specs: Sequence[str],
    seed: int,
    outputs: Collection[Path] = (),
) -> dict[str, Any]:
    """The experiment as it is stored. Call it once the environment and the agents are made.

    `files` has a digest of all that the command names, and of the user's own imported modules.
    The number of episodes, and where they are played, are no part of an experiment.
    """
    values = [env, *options.values(), *(each for spec in specs for each in _values(spec))]
    sources = {value: _files(value) for value in values if isinstance(value, str)}
    sources |= {
        f"module {module.__name__}": _files(module.__file__)
        for module in own_modules()
        if module.__name__ not in ("__main__", "__mp_main__")
    }
    written = {path.resolve() for path in outputs}
    digests = {
        name: _digest(path for path in paths if path.resolve() not in written)
        for name, paths in sources.items()
    }
    files = {name: digest for name, digest in digests.items() if digest}
    return {"env": env, "env_options": options, "agents": list(specs), "seed": seed, "files": files}


def digest_of_play(env: gym.Env[Any, Any]) -> str:
    """Of the rewards of some random play, which show an edit to data that no option names."""
    digest = hashlib.sha256()
    with borrowed(env) as real, suppress(Exception):  # it may raise at a random action
        for step in replay(real, SAMPLED_STEPS, SAMPLED_STEPS):
            digest.update(f"{step.outcome.reward:.9g} {step.outcome.terminated} ".encode())
    return digest.hexdigest()[:16]


def stamp_of(experiment: dict[str, Any], env: gym.Env[Any, Any], kind: str) -> str:
    """A line for a picture's metadata, by which a later run knows the picture as its own."""
    facts = [experiment, digest_of_play(env), kind]
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    return f"rollahead experiment {digest.hexdigest()[:32]}"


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
        return [x for x in paths if x.is_file() and x.suffix not in (".partial", LOCK_SUFFIX)]
    except (OSError, RuntimeError):  # no path at all
        return []


def _digest(files: Iterable[Path]) -> str:
    digests = b""
    for path in files:
        with path.open("rb") as file:
            digests += hashlib.file_digest(file, "sha256").digest()
    return hashlib.sha256(digests).hexdigest()[:16] if digests else ""
