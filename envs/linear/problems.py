"""Where a linear-quadratic problem's keywords come from: a preset, or a JSON file."""

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ...core import checks
from ...core.errors import InputError, TooLargeError, unknown

MAX_FILE_BYTES = 50_000_000


def scalar() -> dict[str, Any]:
    system = {"A": 1, "B": 2, "Q": 1, "R": 0.5, "noise_cov": 0.01, "horizon": 20}
    return system | {"control_min": -1, "control_max": 1, "base_gain": -0.1}


def double_integrator() -> dict[str, Any]:
    """A unit mass, pushed in steps of 0.2."""
    system = {"A": [[1, 0.2], [0, 1]], "B": [0.02, 0.2], "R": 0.1, "x0_spread": [7, 1.5]}
    return system | _limits(state=np.array([10, 2]), control=1)


def unstable() -> dict[str, Any]:
    return {"A": 2, "B": 1, "x0_spread": 0.9} | _limits(state=2, control=1)


def masses() -> dict[str, Any]:
    """Six masses joined by springs between two walls. Each actuator pulls on a pair of them."""
    from scipy.linalg import expm

    count = 6
    step = 0.5
    pairs = [(0, 1), (2, 4), (3, 5)]
    size = 2 * count
    rates = np.zeros((size + len(pairs),) * 2)  # of positions, speeds, and the held controls
    rates[:count, count:size] = np.eye(count)
    rates[count:size, :count] = np.eye(count, k=1) + np.eye(count, k=-1) - 2 * np.eye(count)
    for actuator, (pushed, pulled) in enumerate(pairs):
        rates[[count + pushed, count + pulled], size + actuator] = 1, -1
    A, B = np.hsplit(expm(step * rates)[:size], [size])
    return {"A": A, "B": B, "x0_spread": 1.5} | _limits(state=4, control=0.5)


def _limits(state: Any, control: float) -> dict[str, Any]:
    return {
        "state_min": -state,
        "state_max": state,
        "control_min": -control,
        "control_max": control,
    }


PRESETS: dict[str, Callable[[], dict[str, Any]]] = {
    "scalar": scalar,
    "double-integrator": double_integrator,
    "unstable": unstable,
    "masses": masses,
}


def load(problem: object, keys: Iterable[str]) -> dict[str, Any]:
    """The keywords of a preset's name or a JSON file's path."""
    if not isinstance(problem, str | os.PathLike):
        raise InputError(f"problem must be a preset or the path of a JSON file, not {problem!r}.")
    path = Path(problem).expanduser()
    if path.suffix or len(path.parts) > 1 or (path.name not in PRESETS and os.path.isfile(path)):  # noqa: PTH113
        return _read(path, list(keys))
    return PRESETS[checks.choice("preset", str(problem), PRESETS)]()


def _read(path: Path, keys: list[str]) -> dict[str, Any]:
    def spell(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if (name := by_lower_case.get(key.strip().lower().replace("-", "_"))) is None:
                raise unknown(f"key in {path}:", key, keys)
            if name in found:
                raise InputError(f"{path} gives {name} twice.")
            found[name] = value
        return found

    by_lower_case = {key.lower(): key for key in keys}
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise TooLargeError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
        options = json.loads(content, object_pairs_hook=spell)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read the problem {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(options, dict):
        raise InputError(f'{path} must hold a JSON object, such as {{"A": 1, "B": 2}}.')
    return options
