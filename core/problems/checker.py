"""Finding the usual mistakes in a model, by trying it on states that random play reaches."""

import copy
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from .. import checks
from ..controls import control_set_of
from ..errors import InputError
from ..model import Model
from ..numerics import noise
from ..numerics.average_cost import check_criterion, require_going_on
from ..numerics.simulator import following, simulate
from ..policy import FunctionPolicy, RandomPolicy
from ..types import Array, Controls, States
from .chance_checker import check_outcomes, check_starts
from .members import check_batch_members
from .objects import Values
from .plain import lift

BATCH = 7  # unlike a state's usual width, so that a transposed array shows
LISTED_STAGES = 6  # how many stages have their outcomes compared with samples
ENDLESS_STAGES = 100


def check_model(model: Any, stages: int = 30, seed: int = 0) -> None:
    """Raise `InputError`, naming the mistake, unless the model keeps its contract.

    Args:
        model: A `Model`, a plain problem, or an environment that has a model.
        stages: How many stages of random play to check.
        seed: Settles that play.
    """
    model = _as_model(model)
    stages = checks.integer("stages", stages, 1, 1_000_000)
    rng = np.random.default_rng(checks.integer("seed", seed, 0))
    _check_declarations(model)
    starts = states = _repeatable("initial", lambda: model.initial(copy.deepcopy(rng), BATCH))
    _require_shape("initial's states", states, (BATCH, *np.shape(states)[1:]))
    check_batch_members(model)
    if model.has("outcomes"):
        check_starts(model, rng)
    player = RandomPolicy(model.control_set, model.legal)
    for stage in range(stages):
        _check_observations(model, states)
        _check_controls(model, states)
        controls = player.controls(states, rng.random((BATCH, player.noise_size)))
        after, done = _check_step(model, states, controls, rng.random((BATCH, model.noise_size)))
        if model.has("outcomes"):
            check_outcomes(model, states, controls, rng, sample=stage < LISTED_STAGES)
        states = np.where(done.reshape(-1, *[1] * (after.ndim - 1)), starts, after)
    for name in model.policies if model.control_set.finite else ():
        _follow(model, name, starts[:1], int(rng.integers(2**62)))


def check_endless(model: Model) -> None:
    """Refuse a cost per stage with a discount, or with an end that random play soon meets."""
    check_criterion(model)
    if model.average_cost and model.control_set.finite:
        streams = noise.streams(0, 0, BATCH)
        starts = model.initial(np.random.default_rng(0), BATCH)
        player = following(RandomPolicy(model.control_set, model.legal), streams)
        for stage in simulate(model, starts, streams, player, range(ENDLESS_STAGES)):
            require_going_on(model, stage.costs, stage.done)


def _as_model(given: Any) -> Model:
    if isinstance(given, gym.Env):
        given = getattr(given.unwrapped, "model", None)
        if not isinstance(given, Model):
            raise InputError("This environment has no rollahead model. Try model_of(env).")
    if isinstance(given, Model) and given.privileged:
        raise InputError("A copied simulator needs no check: model_of has proved it by a replay.")
    if isinstance(given, type):
        raise InputError(f"check_model takes an instance: write check_model({given.__name__}()).")
    model = given if isinstance(given, Model) else lift(given)
    from ..compiler.model import Compiled

    return model.python if isinstance(model, Compiled) else model  # lift has checked the kernels


def _check_declarations(model: Model) -> None:
    for name in ("control_space", "observation_space"):
        if not isinstance(getattr(model, name, None), gym.Space):
            raise InputError(f"The model needs {name}, a Gymnasium space.")
    control_set_of(model.control_space)
    checks.integer("noise_size", model.noise_size, 0)
    checks.number("discount", model.discount, 1e-9, 1)
    checks.flag("average_cost", model.average_cost)
    check_criterion(model)
    checks.integer("max_stages", model.max_stages, 1)


def _check_observations(model: Model, states: States) -> None:
    if model.observer() is not None:  # an estimator, not `state_of`, makes the states
        return
    observations = _pure("observe", model.observe, states)
    _require_shape(
        "observe's result", observations, (BATCH, *(model.observation_space.shape or ()))
    )
    for each in observations:
        if not model.observation_space.contains(each):
            raise InputError(
                f"The observation {each!r} is outside observation_space, "
                f"{model.observation_space}, or has another dtype."
            )
    back = model.state_of(observations)
    _require_shape("state_of's states", back, states.shape)
    if not _same(model.observe(back), observations, 1e-5):
        raise InputError("state_of is not the inverse of observe.")


def _check_controls(model: Model, states: States) -> None:
    control_set = model.control_set
    if control_set.finite:
        legal = _pure("legal", model.legal, states)
        _require_shape("legal's mask", legal, (BATCH, *control_set.listed().choices.shape), "b")
        if not (allows := legal.any(axis=-1).reshape(BATCH, -1).all(axis=1)).all():
            raise InputError(f"legal allows no control in the state {states[allows.argmin()]}.")
    for name, policy in model.policies.items():
        policy = model.policy(policy)
        if isinstance(policy, FunctionPolicy):  # which would clip or refuse, without the name
            policy = policy.function
        controls = _pure(f"The policy {name}", policy, states)
        _require_shape(f"The controls of the policy {name}", controls, (BATCH, *control_set.shape))
        try:
            for control in controls:
                control_set.control(control)
        except InputError as error:
            raise InputError(f"The policy {name} gives a wrong control. {error}") from None
        if control_set.finite:
            _require_legal(model, name, states, controls)
    for name, value in model.values.items():
        costs = _pure(f"The value {name}", model.on_batches(value, float), states)
        _require_shape(f"The value {name}", costs, (BATCH,))
    violations = _pure("violation", model.violation, states)
    _require_shape("violation's result", violations, (BATCH,), "iuf")
    if not (violations >= 0).all():
        raise InputError("violation must be 0 inside the constraints, and positive outside.")


def _follow(model: Model, name: str, start: States, seed: int) -> None:
    """A policy may reach states that random play does not."""
    streams = noise.streams(seed, 0, 1)
    policy = following(model.policy(name), streams)
    for stage in simulate(model, start, streams, policy, range(min(model.max_stages, 1000))):
        _require_legal(model, name, stage.states, stage.controls)


def _require_legal(model: Model, name: str, states: States, controls: Controls) -> None:
    places = (controls - model.control_set.listed().start)[..., None]
    allowed = np.take_along_axis(model.legal(states), places, axis=-1).reshape(len(states), -1)
    if not allowed.all():
        row = allowed.all(axis=1).argmin()
        raise InputError(
            f"The policy {name} plays {model.describe(controls[row])} in the state {states[row]}, "
            "where legal does not allow it."
        )


def _check_step(
    model: Model, states: States, controls: Controls, numbers: Array
) -> tuple[States, Array]:
    w = _pure("disturbance", model.disturbance, states, controls, numbers)
    _require_shape("disturbance's w", w, (BATCH, *np.shape(w)[1:]))
    result = _pure("step", model.step, states, controls, w)
    if not (isinstance(result, tuple) and len(result) == 3):
        raise InputError("step must return (next states, costs, done).")
    after, costs, done = result
    _require_shape("step's next states", after, states.shape)
    _require_shape("step's costs", costs, (BATCH,), "iuf")
    _require_shape("step's done", done, (BATCH,), "b")
    require_going_on(model, costs, done)
    if after.dtype != states.dtype:
        raise InputError(f"step turns states of {states.dtype} into {after.dtype}.")
    if np.isnan(costs).any() or (after.dtype.kind == "f" and np.isnan(after).any()):
        raise InputError("step gives NaN, in a cost or a state.")
    for row in (slice(0, 1), slice(BATCH - 1, BATCH)):
        alone = model.step(states[row], controls[row], w[row])
        if not _same(alone, tuple(each[row] for each in result), 1e-6):
            raise InputError(
                "step mixes the rows of a batch: a state alone moves differently. Look for a sum, "
                "any or max without axis=1."
            )
    return after, done


def _pure(name: str, function: Callable[..., Any], *arguments: Array) -> Any:
    """The function's result, if it depends on the arguments alone and leaves them as they were."""

    def call() -> Any:
        given = tuple(each.copy() for each in arguments)
        result = function(*given)
        if not _same(given, arguments):
            raise InputError(f"{name} changes its arguments. Copy an array before writing to it.")
        return result

    return _repeatable(name, call)


def _repeatable(name: str, call: Callable[[], Any]) -> Any:
    first = copy.deepcopy(call())
    if not all(_same(call(), first) for _ in range(3)):
        raise InputError(
            f"{name} has hidden randomness or memory: the same arguments gave another result. "
            "Take chance from w, or from the rng or noise passed in, and keep what changes in "
            "the state."
        )
    return first


def _require_shape(name: str, array: Any, shape: tuple[int, ...], kinds: str = "") -> None:
    if not isinstance(array, np.ndarray):
        raise InputError(f"{name} must be a NumPy array, not {type(array).__name__}.")
    if array.shape != shape:
        raise InputError(
            f"{name} must have the shape {shape} for a batch of {BATCH}, not {array.shape}."
        )
    if kinds and array.dtype.kind not in kinds:
        raise InputError(
            f"{name} must be {'Boolean' if kinds == 'b' else 'numbers'}, not {array.dtype}."
        )


def _same(one: Any, other: Any, tolerance: float = 0.0) -> bool:
    if isinstance(one, tuple | list) and isinstance(other, tuple | list):
        pairs = zip(one, other, strict=False)
        return len(one) == len(other) and all(_same(*pair, tolerance) for pair in pairs)
    if not (isinstance(one, np.ndarray) and isinstance(other, np.ndarray)):
        return Values().key(one) == Values().key(other)
    if one.dtype.hasobject or one.dtype.kind != "f":
        return (
            _same(one.tolist(), other.tolist())
            if one.dtype.hasobject
            else np.array_equal(one, other)
        )
    return one.shape == other.shape and np.allclose(one, other, tolerance, tolerance, True)
