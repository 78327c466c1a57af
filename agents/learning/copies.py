"""The copies of an environment that an agent trains on."""

import json
import pickle
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.wrappers import (
    ClipAction,
    NormalizeObservation,
    OrderEnforcing,
    PassiveEnvChecker,
    TimeLimit,
)

from ...core.errors import InputError
from ...core.evaluation.checkpoint import borrowed
from ...core.evaluation.copies import packed
from ...core.evaluation.replay import replay
from ...core.model import Model
from ...core.problems.features import FeatureObservation, needs_features
from ...core.problems.layers import Env, all_layers, is_recorder, package_of, time_limit
from ...core.problems.spaces_only import SpacesOnly
from ...core.problems.tuning import Tuning
from ...core.types import Floats, States
from .preprocessor import Preprocessor, flatten

Copies = VectorEnv[Any, Any, Any]
PLAIN_WRAPPERS = (OrderEnforcing, PassiveEnvChecker, TimeLimit, FeatureObservation)
RULES = ("reset", "step", "_advance", "info", "action_masks")
FINGERPRINT_STEPS = 100
MAX_COPIES = 1_000_000
MAX_INPUTS = 100_000
WIDE = 1e5  # a bound beyond this stands for none


def copies_of(env: Env, count: int, *, monitored: bool = True) -> Copies:
    """With same-step resets: one batch if it can be, and otherwise separate copies."""
    return batch_of(env, count) or SyncVectorEnv(
        [copier(env, monitored=monitored)] * count, autoreset_mode=AutoresetMode.SAME_STEP
    )


def batch_of(env: Env, count: int) -> Copies | None:
    """The copies as one batch of the model, unless a wrapper or a subclass has rules of its own."""
    *wrappers, simulator = all_layers(env)
    modules = (getattr(getattr(simulator, name, None), "__module__", None) for name in RULES)
    limits = [each.limit for each in wrappers if isinstance(each, FeatureObservation)]
    if (
        all(type(each) in PLAIN_WRAPPERS for each in wrappers)
        and all(str(module).startswith("rollahead.envs.") for module in modules)
        and bool(limits) == needs_features(getattr(simulator, "model", None))
    ):
        limit = min(filter(None, [time_limit(env), *limits]), default=None)
        return simulator.vector(count, limit, AutoresetMode.SAME_STEP)  # type: ignore[attr-defined]
    return None


def states_of(copies: Any) -> States:
    """The present states of copies that show features."""
    is_batch = not isinstance(copies, SyncVectorEnv)
    return copies.states if is_batch else np.concatenate(copies.get_attr("states"))


def copier(env: Env, *, monitored: bool = True) -> Callable[[], Env]:
    """What makes copies of the environment as it is now, each with random numbers of its own.

    With `monitored`, their episodes go in the log of any `Monitor` that it has.
    """
    return partial(_unpack, packed(env), env if monitored else None)


def _unpack(content: bytes, original: Env | None) -> Env:
    twin, _ = pickle.loads(content)
    twin.unwrapped.np_random = np.random.default_rng()
    return twin if original is None else _with_monitors(twin, original)


def _with_monitors(twin: Any, original: Any) -> Any:
    """Put each `Monitor` back in its place among the wrappers."""
    if not isinstance(original, gym.Wrapper):
        return twin
    if not is_recorder(original):
        twin.env = _with_monitors(twin.env, original.env)
        return twin
    inner = _with_monitors(twin, original.env)
    return _monitor(inner, original) if is_monitor(original) else inner


def is_monitor(layer: Env) -> bool:
    return is_recorder(layer) and package_of(type(layer)) == "stable_baselines3"


def _monitor(env: Env, like: Any) -> Any:
    monitor = type(like)(env, reset_keywords=like.reset_keywords, info_keywords=like.info_keywords)
    monitor.t_start = like.t_start
    if like.results_writer:  # the file stays open for its owner
        write_row = like.results_writer.write_row
        monitor.results_writer = SimpleNamespace(write_row=write_row, close=lambda: None)
    return monitor


def refuse_running_statistics(env: Env) -> None:
    if any(isinstance(x, NormalizeObservation) and x.update_running_mean for x in all_layers(env)):
        raise InputError(
            "Each copy's NormalizeObservation would gather statistics that the trained agent does "
            "not keep. Training scales observations itself, so leave that wrapper out, or set its "
            "update_running_mean to False."
        )


def options_of(env: gym.Env[Any, Any]) -> dict[str, Any]:
    """The keywords that it was made with, as JSON gives them back."""
    options = {k: v for k, v in (env.spec.kwargs if env.spec else {}).items() if k != "render_mode"}
    return json.loads(json.dumps(options, default=lambda x: getattr(x, "tolist", x.__str__)()))


def fingerprint(env: Env) -> list[float] | None:
    """Sums over some seeded random play, which show a change. None if they do not repeat."""

    def play() -> list[float]:
        with borrowed(env) as real:
            outcomes = [step.outcome for step in replay(real, FINGERPRINT_STEPS, FINGERPRINT_STEPS)]
        seen = sum(np.abs(each.observation, dtype=float).sum() for each in outcomes)
        return [len(outcomes), sum(each.reward for each in outcomes), float(seen)]

    sums = play()
    return sums if np.isfinite(sums).all() and sums == play() else None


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
    bounded = _before_clipping(env)
    low = bounded.low.astype(float).clip(-1e9)
    high = bounded.high.astype(float).clip(max=1e9)
    middle = np.where(high - low < WIDE, (low + high) / 2, np.clip(0, low, high))
    reach = (model if bounded is controlled else SpacesOnly(observed, bounded)).control_scale()
    return Preprocessor(
        observed, controlled, centre, spread, middle, np.where(reach > 0, reach, 1.0)
    )


def _before_clipping(env: Env) -> Any:
    """The action space, with the bounds that an outer `ClipAction` has hidden."""
    for layer in all_layers(env):
        if isinstance(layer, gym.ActionWrapper):
            return layer.env.action_space if type(layer) is ClipAction else env.action_space
    return env.action_space


def _of_random_play(env: gym.Env[Any, Any], seed: int) -> tuple[Floats, Floats]:
    space = env.observation_space
    if isinstance(space, spaces.Discrete):
        return np.zeros(int(space.n)), np.ones(int(space.n))
    copies = copies_of(env, 32, monitored=False)
    copies.action_space.seed(seed)
    seen = [copies.reset(seed=seed)[0]]
    seen += [copies.step(copies.action_space.sample())[0] for _ in range(100)]
    copies.close()
    x = flatten(space, np.concatenate(seen)).astype(np.float64)
    # Random play may rarely or never move an entry that good play does.
    width = (space.high.astype(float) - space.low).ravel()  # type: ignore[attr-defined]
    spread = np.maximum(x.std(axis=0), np.where(width < WIDE, width / 20, 0))
    return x.mean(axis=0), np.where(spread > 1e-9, spread, 1.0)
