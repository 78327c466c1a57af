"""Anything with Stable-Baselines3's `predict`, as a base policy that plays as it did in training.

It imports neither Stable-Baselines3 nor torch, so it knows their classes by name.
"""

import copy
import inspect
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ...core.errors import InputError
from ...core.model import Model
from ...core.policy import Policy
from ...core.problems.features import (
    FeatureObservation,
    feature_space,
    features_in,
    nearest_legal,
    needs_features,
)
from ...core.problems.layers import SPECTATORS, Env
from ...core.types import Array, Controls, States
from .wrapping import Wrapper, names_of, translators, wrappers_of

PACKAGES = ("stable_baselines3", "sb3_contrib")
WATCHERS = ("VecMonitor", "VecCheckNan", "VecVideoRecorder", "BatchVecEnv")
HARMLESS = {name for _, name in SPECTATORS} | {"TimeLimit", "ClipAction", "NormalizeReward"}
AS_IT_IS = "To play its network on the problem as it is, give base=model.policy."


@dataclass(eq=False)
class Predicting:
    """A batch policy: the observations go out through the wrappers, and the actions come back."""

    model: Model
    predictor: Any
    masked: bool
    features: spaces.Box | None
    """Their space, if it was trained on the features of a plain class."""
    to_inputs: list[Callable[[Array], Array]] = field(default_factory=list)
    to_controls: list[Callable[[Array], Array]] = field(default_factory=list)
    """Both lists are in the order of the wrappers, outermost first."""
    batched = True

    def __call__(self, states: States) -> Controls:
        if self.features is None:
            observations = self.model.observe(states)
        else:
            observations = features_in(self.features, self.model, states)
        for convert in reversed(self.to_inputs):
            observations = convert(observations)
        masks = {}
        if self.masked:
            choices = self.model.control_set.listed().choices
            masks["action_masks"] = self.model.legal(states)[:, choices]
        actions, memory = self.predictor.predict(observations, deterministic=True, **masks)
        if memory is not None:
            raise InputError(
                "The base policy is recurrent: it has a memory, so it is no function of the state."
            )
        for convert in self.to_controls:
            actions = convert(actions)
        controls = np.asarray(actions).reshape(len(states), *self.model.control_set.shape)
        if self.features is not None and self.model.control_set.finite and not self.masked:
            return nearest_legal(self.model, controls, self.model.legal(states))  # as in training
        return controls


def from_predictor(model: Model, source: Any) -> Policy:
    """Raises `InputError` unless it can be given what it was given in training."""
    is_stock = str(getattr(source.predict, "__module__", "")).startswith(PACKAGES)
    predictor = getattr(source, "policy", source) if is_stock else source  # which can be pickled
    takes_masks = "action_masks" in inspect.signature(source.predict).parameters
    reads_numbers = isinstance(getattr(source, "observation_space", None), spaces.Box)
    features = feature_space(model) if needs_features(model) and reads_numbers else None
    policy = Predicting(model, predictor, takes_masks and model.control_set.finite, features)
    venv = source.get_env() if hasattr(source, "get_env") else None
    if getattr(source, "_vec_normalize_env", None) is None:
        _check_not_normalised(source)
    inner = source if venv is None else _undo_wrappers(policy, venv)
    if venv is None or vars(inner).get("closed") or wrappers_of(model):
        _check_bounds(inner, policy)
    _check_shapes(inner, policy)
    policy(model.initial(np.random.default_rng(0), 2))  # refuse now, and not during an episode
    return model.policy(policy)


def _undo_wrappers(policy: Predicting, venv: Any) -> Any:
    """Take over the work of the wrappers that the problem lacks, and give what they wrap."""
    while "venv" in vars(venv):
        kind = type(venv).__name__
        if kind == "VecNormalize":
            if venv.norm_obs:
                spread = np.sqrt(venv.obs_rms.var + venv.epsilon)
                mean = venv.obs_rms.mean.copy()
                policy.to_inputs.append(partial(_normalised, mean, spread, venv.clip_obs))
        elif kind == "VecTransposeImage":
            policy.to_inputs += [] if venv.skip else [venv.transpose_image]
        elif kind not in WATCHERS:
            raise _cannot_undo(kind)
        venv = venv.venv
    shared = Counter(names_of(wrappers_of(policy.model)))
    shared[FeatureObservation.__name__] += policy.features is not None
    if not hasattr(venv, "envs"):
        _check_remote(venv, shared)
        return venv
    inner = venv.envs[0]
    wrappers = translators(inner, masked=policy.masked)
    lacking = Counter(names_of(wrappers)) - shared
    for wrapper, name in zip(wrappers, names_of(wrappers), strict=True):
        if not lacking.total():
            break
        if not lacking[name]:  # the problem has this wrapper, but not one inside it
            raise _cannot_undo(next(lacking.elements()))
        lacking[name] -= 1
        _take_over(policy, wrapper)
        inner = wrapper.env
    return inner


def _take_over(policy: Predicting, wrapper: Wrapper) -> None:
    """Only a wrapper that is a function of one observation, or of one action, can be taken over."""
    kind = type(wrapper)
    observes = (
        kind.step is gym.ObservationWrapper.step and kind.reset is gym.ObservationWrapper.reset
    )
    acts = kind.step is gym.ActionWrapper.step and kind.reset is gym.Wrapper.reset
    if not (observes or acts):
        raise _cannot_undo(kind.__name__)
    space = copy.deepcopy(wrapper.env.observation_space if observes else wrapper.action_space)
    space.seed(0)
    samples = [space.sample() for _ in range(8)]
    try:
        alone: Any = copy.deepcopy(wrapper, {id(wrapper.env): _Spaces(wrapper.env)})
        if isinstance(alone, gym.wrappers.NormalizeObservation):
            alone.update_running_mean = False
        convert = partial(_each, alone.observation if observes else alone.action)
        is_function = np.array_equal(convert(samples), convert(samples[::-1])[::-1], equal_nan=True)
    except Exception as error:  # it reads the environment, which is not in the simulated state
        raise _cannot_undo(kind.__name__) from error
    if not is_function:
        raise _cannot_undo(kind.__name__)
    (policy.to_inputs if observes else policy.to_controls).append(convert)


class _Spaces:
    def __init__(self, env: Env) -> None:
        self.observation_space = env.observation_space
        self.action_space = env.action_space


def _normalised(mean: Array, spread: Array, limit: float, observations: Array) -> Array:
    return ((observations - mean) / spread).clip(-limit, limit).astype(np.float32)


def _each(convert: Callable[[Any], Any], batch: Any) -> Array:
    return np.array([convert(copy.copy(each)) for each in batch])


def _check_remote(venv: Any, shared: Counter[str]) -> None:
    """Of the wrappers in other processes, only the names can be had."""
    if type(venv).__name__ != "SubprocVecEnv" or venv.closed:
        return
    (layers,) = venv.env_method("__str__", indices=0)  # such as <Monitor<PendulumEnv<Pendulum-v1>>>
    for name in Counter(re.findall(r"<(\w+)(?=<\w+[< ])", layers)) - shared:
        if name not in HARMLESS:
            raise InputError(
                f"The base policy was trained under {name}, in other processes. Save it, and load "
                f"it with env= a DummyVecEnv that has the same wrappers. {AS_IT_IS}"
            )


def _check_not_normalised(source: Any) -> None:
    """A saved model keeps its last observation, and shows by it that it had a `VecNormalize`."""
    original = getattr(source, "_last_original_obs", None)
    if not isinstance(original, np.ndarray):
        return
    if hasattr(source, "replay_buffer"):  # off-policy algorithms keep both in any case
        space = source.observation_space
        last = source._last_obs
        if last is None or all(map(space.contains, last)) or not all(map(space.contains, original)):
            return
    raise InputError(
        "The base policy was trained under VecNormalize, whose statistics are not in its file. "
        f"Load it with env=VecNormalize.load(path, venv). {AS_IT_IS}"
    )


def _pairs(source: Any, policy: Predicting) -> list[tuple[str, Any, Any]]:
    model = policy.model
    ours = {
        "observation": policy.features or model.observation_space,
        "action": model.control_space,
    }
    return [(name, getattr(source, f"{name}_space", each), each) for name, each in ours.items()]


def _check_shapes(source: Any, policy: Predicting) -> None:
    for name, theirs, ours in _pairs(source, policy):
        is_image = ours.dtype == np.uint8 and len(ours.shape) == 3  # `predict` puts channels first
        shapes = [ours.shape, *([ours.shape[2:] + ours.shape[:2]] if is_image else [])]
        size, wanted = (getattr(each, "nvec", getattr(each, "n", 0)) for each in (theirs, ours))
        if theirs.shape not in shapes or not np.array_equal(size, wanted):
            raise InputError(f"The base policy's {name}s are {theirs}, and the problem's {ours}.")


def _check_bounds(source: Any, policy: Predicting) -> None:
    """Other bounds are the sign of a wrapper that cannot be seen, or is set differently."""
    for name, theirs, ours in _pairs(source, policy):
        if not (isinstance(theirs, spaces.Box) and isinstance(ours, spaces.Box)):
            continue
        bounds = [np.clip([each.low, each.high], -1e9, 1e9) for each in (theirs, ours)]
        if theirs.shape == ours.shape and not np.allclose(bounds[0], bounds[1]):
            raise InputError(
                f"The base policy's {name}s are {theirs}, and the problem's {ours}. If it was "
                f"trained under a wrapper such as Rescale{name.title()}, or with other options, "
                "load it with env= the environment that it was trained on, and plan without that "
                "wrapper."
            )


def _cannot_undo(wrapper: str) -> InputError:
    return InputError(
        f"The base policy was trained under {wrapper}, whose work cannot be done from the state "
        f"alone. Plan on the environment with that wrapper, if it is a Gymnasium one. {AS_IT_IS}"
    )
