"""The environment that a table or equations were made from, which its user may change later."""

import copy
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.evaluation.replay import same
from ...core.problems.layers import Env, all_layers, is_clock, name_of

LARGE = 100  # states; a table with more is compared once in each episode


class Original:
    """Knows the settings that are built into a model. A copy of it knows no environment.

    Args:
        env: The environment.
        settings: A layer and the name of an attribute, for each.
    """

    def __init__(self, env: Env | None = None, settings: Any = ()) -> None:
        clocks = [] if env is None else list(filter(is_clock, all_layers(env)))
        self.clock = min(clocks, key=lambda each: each._max_episode_steps, default=None)
        self.simulator: Any = None if env is None else env.unwrapped
        settings = [*settings, *((each, "_max_episode_steps") for each in clocks)]
        self._settings = [
            (layer, name, _kept(getattr(layer, name, None))) for layer, name in settings
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return Original, ()

    def refuse_changes(self, thorough: bool = True) -> None:
        for layer, name, was in self._settings:
            if not thorough and isinstance(was, dict | np.ndarray) and len(was) > LARGE:
                continue
            if not _equal(getattr(layer, name, None), was):
                raise InputError(
                    f"The {name} of {name_of(self.simulator)} has changed since the agent was made "
                    "for it. Make the agent again."
                )


def _kept(value: Any) -> Any:
    return copy.deepcopy(value) if isinstance(value, dict | list | set | np.ndarray) else value


def _equal(now: Any, was: Any) -> bool:
    if isinstance(was, np.ndarray):
        return np.array_equal(now, was)
    try:
        return now is was or bool(now == was)
    except ValueError:  # it holds arrays
        return same(now, was)
