"""A run on disk.

`weights.npz` holds everything that changes during training, so replacing it is one atomic step and
a folder is whole whenever training stops. Nothing that is read is ever unpickled.
"""

import io
import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.errors import InputError, TooLargeError
from ...core.io import files
from ...core.types import Array
from .network import ACTIVATIONS, Network
from .preprocessor import Preprocessor, describe
from .run import Run

Written = dict[str, dict[str, int]]
"""For each file that is made from the weights: its digests, each with the steps that it shows."""

FORMAT = 1
DESCRIPTION = "agent.json"
WEIGHTS = "weights.npz"
MAX_BYTES = 2**31
FIELDS = {
    "algo": str, "env": str | None, "env_options": dict, "seed": int, "steps": int,
    "settings": dict, "observation_space": dict, "action_space": dict, "raw": bool, "masked": bool,
}  # fmt: skip
DAMAGE = (
    ValueError, TypeError, LookupError, EOFError, MemoryError, RecursionError, RuntimeError,
    zipfile.BadZipFile, zlib.error,
)  # fmt: skip


def as_folder(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"Expected the path of a trained agent's folder, not {path!r}.")
    return Path(path).expanduser()


def write_weights(run: Run, folder: Path) -> None:
    arrays: dict[str, Any] = {"curve": run.curve, **run.preprocessor.arrays()}
    arrays |= run.policy.arrays("policy") | (run.value.arrays("value") if run.value else {})
    arrays |= {f"training.{name}": array for name, array in run.training.items()}
    np.savez(content := io.BytesIO(), **arrays)
    files.write_atomically(folder / WEIGHTS, content.getvalue())


def write_description(run: Run, folder: Path, written: Written) -> None:
    text = json.dumps({"format": FORMAT, **run.description, "written": written}, indent=2)
    files.write_atomically(folder / DESCRIPTION, f"{text}\n".encode())


def read_description(folder: Path) -> dict[str, Any]:
    path = folder / DESCRIPTION
    try:
        description = json.loads(path.read_bytes())
        version = description.pop("format")
        if version > FORMAT:
            raise InputError(f"{path} has format {version}. Upgrade rollahead to read it.")
        for name, kind in FIELDS.items():
            if not isinstance(description[name], kind):
                raise TypeError(f"{name} has the wrong type")
        if not all(isinstance(each, str) for each in description.get("wrappers", [])):
            raise TypeError("wrappers has the wrong type")
        if not all(isinstance(each, dict) for each in description.get("written", {}).values()):
            raise TypeError("written has the wrong type")
    except OSError as error:
        raise InputError(
            f"{folder} is not a trained agent's folder: {DESCRIPTION}: {error.strerror}."
        ) from error
    except (*DAMAGE, AttributeError) as error:
        raise _damaged(path, error) from error
    return description


def read(folder: Path, observed: spaces.Space[Any], controlled: spaces.Space[Any]) -> Run:
    """The run in a folder, if it was trained for these spaces."""
    description = read_description(folder)
    path = folder / WEIGHTS
    if not path.exists():
        raise InputError(f"{folder} has no {WEIGHTS}. If its run stopped early, start it afresh.")
    for name, space in (("observation_space", observed), ("action_space", controlled)):
        if description[name] != describe(space):
            raise InputError(
                f"{folder} was trained for other spaces, on {description['env']} with options "
                f"{description['env_options']}: its {name} is {_words(description[name])}, and "
                f"this problem's is {_words(describe(space))}."
            )
    try:
        arrays = _arrays(path)
        return _assemble(
            description, Preprocessor.from_arrays(observed, controlled, arrays), arrays
        )
    except (*DAMAGE, OSError) as error:
        raise _damaged(path, error) from error


def _arrays(path: Path) -> dict[str, Array]:
    with path.open("rb") as file:
        if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
            raise TooLargeError(f"{path} holds more than the limit of {MAX_BYTES >> 30} GiB.")
        file.seek(0)
        return dict(np.load(file, allow_pickle=False))


def _assemble(
    description: dict[str, Any], preprocessor: Preprocessor, arrays: dict[str, Array]
) -> Run:
    activation = description["settings"]["activation"]
    curve = arrays.pop("curve")
    policy, value = (Network.from_arrays(arrays, name, activation) for name in ("policy", "value"))
    if policy is None or activation not in ACTIVATIONS or curve.shape[1:] != (3,):
        raise ValueError("it holds no policy")
    if not all(np.isfinite(array).all() for array in (*arrays.values(), curve[:, :2])):
        raise ValueError("some numbers are not finite")
    # Layers that do not fit together raise here, and not in the middle of an episode.
    space = preprocessor.observation_space
    inputs = preprocessor.inputs(np.zeros((1, *space.shape), space.dtype))  # type: ignore[misc]
    preprocessor.controls(policy(inputs, policy.blank_memory(1)).reshape(1, preprocessor.outputs))
    if value is not None:
        value(inputs, value.blank_memory(1)).reshape(1)
    training = {
        name.removeprefix("training."): array
        for name, array in arrays.items()
        if name.startswith("training.")
    }
    return Run(description, preprocessor, policy, value, training, curve)


def _damaged(path: Path, error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    cause = f"{error} is missing" if isinstance(error, KeyError) else error
    return InputError(f"{path} is damaged: {getattr(error, 'strerror', None) or cause}.")


def _words(space: dict[str, Any]) -> str:
    return " ".join(map(str, space.values()))
