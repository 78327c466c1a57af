"""The copies of an environment that an agent trains on."""

import copy
import json
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from ...core.errors import InputError
from ...core.model import Model
from ...core.problems.tuning import Tuning
from ...core.types import Array, Floats, Mask
from .preprocessor import Preprocessor, flatten

Copies = VectorEnv[Any, Any, Any]
PLAIN_WRAPPERS = (OrderEnforcing, PassiveEnvChecker, TimeLimit)
MAX_INPUTS = 100_000
WIDE = 1e5  # a bound beyond this stands for none


def copies_of(env: gym.Env[Any, Any], count: int) -> Copies:
    """With same-step resets. Native where the environment has a batch model and no wrapper."""
    layer = env
    limits = []
    while type(layer) in PLAIN_WRAPPERS:
        limits += [layer._max_episode_steps] if isinstance(layer, TimeLimit) else []
        layer = layer.env  # type: ignore[attr-defined]
    if hasattr(type(layer), "vector"):
        return layer.vector(count, min(limits, default=None), AutoresetMode.SAME_STEP)  # type: ignore[attr-defined]
    return SyncVectorEnv(
        [lambda: copy.deepcopy(env)] * count, autoreset_mode=AutoresetMode.SAME_STEP
    )


def options_of(env: gym.Env[Any, Any]) -> dict[str, Any]:
    """The keywords that it was made with, as JSON gives them back."""
    options = {k: v for k, v in (env.spec.kwargs if env.spec else {}).items() if k != "render_mode"}
    return json.loads(json.dumps(options, default=lambda x: getattr(x, "tolist", x.__str__)()))


def measure_preprocessor(
    env: gym.Env[Any, Any], model: Model, tuning: Tuning, seed: int
) -> Preprocessor:
    observed = env.observation_space
    controlled = env.action_space
    if (
        not isinstance(observed, spaces.Box | spaces.Discrete)
        or spaces.flatdim(observed) > MAX_INPUTS
    ):
        raise InputError(
            f"Observations must be a Box or Discrete of at most {MAX_INPUTS:,}, not {observed}."
        )
    typical = tuning.typical if observed != tuning.raw_space else None
    centre, spread = typical or _of_random_play(env, seed)
    if not isinstance(controlled, spaces.Box):
        none = np.empty(0)
        return Preprocessor(
            observed, controlled, centre, spread, none, none, tuning.control_features
        )
    if len(controlled.shape) != 1:
        raise InputError(f"Continuous actions must be one-dimensional, not {controlled}.")
    low = controlled.low.astype(float).clip(-1e9)
    high = controlled.high.astype(float).clip(max=1e9)
    middle = np.where(high - low < WIDE, (low + high) / 2, np.clip(0, low, high))
    reach = model.control_scale()
    return Preprocessor(
        observed, controlled, centre, spread, middle, np.where(reach > 0, reach, 1.0)
    )


def _of_random_play(env: gym.Env[Any, Any], seed: int) -> tuple[Floats, Floats]:
    space = env.observation_space
    if isinstance(space, spaces.Discrete):
        return np.zeros(int(space.n)), np.ones(int(space.n))
    copies = copies_of(env, 32)
    copies.action_space.seed(seed)
    seen = [copies.reset(seed=seed)[0]]
    seen += [copies.step(copies.action_space.sample())[0] for _ in range(100)]
    copies.close()
    x = flatten(space, np.concatenate(seen)).astype(np.float64)
    # Random play may rarely or never move an entry that good play does.
    width = (space.high.astype(float) - space.low).ravel()  # type: ignore[attr-defined]
    spread = np.maximum(x.std(axis=0), np.where(width < WIDE, width / 20, 0))
    return x.mean(axis=0), np.where(spread > 1e-9, spread, 1.0)


class Scorecard:
    """The costs of the episodes that side-by-side copies play."""

    def __init__(self, count: int) -> None:
        self._running = np.zeros(count)
        self._total = 0.0
        self._episodes = 0

    def restart(self) -> None:
        self._running[:] = 0

    def add(self, rewards: Array, ended: Mask) -> None:
        self._running -= rewards
        self._total += self._running[ended].sum()
        self._episodes += int(ended.sum())
        self._running[ended] = 0

    def take_mean(self) -> float:
        """Over the episodes that have ended since the last call; NaN if none has."""
        mean = self._total / self._episodes if self._episodes else np.nan
        self._total = 0.0
        self._episodes = 0
        return mean
