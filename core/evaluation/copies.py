"""Copies of an environment, each checked against the environment itself."""

import io
import pickle
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from ..errors import InputError
from ..model import Model
from ..problems.layers import Env, full_name_of
from ..problems.spaces_only import departure
from .checkpoint import Checkpoint, borrowed
from .generators import global_generators, set_state, state_of
from .pickling import Pickler, Way
from .replay import LONGEST_EPISODE, STEPS, Step, advance, begin, difference, replay, same

MODEL_STEPS = 20  # a model holds no state, so a copy that begins well goes on well


def packed(env: Env, beside: Any = None) -> bytes:
    """A pickle of `(env, beside)` as they are now, whose environment plays as the real one does.

    The copy has no window, and no wrapper that draws or writes a file, such as `Monitor`. The check
    plays the real environment, and then puts it back as it was: see `borrowed`.

    Args:
        env: The environment, with its wrappers.
        beside: Anything that travels with it, such as an agent. What they share stays shared.

    Raises:
        InputError: If they cannot be pickled, or if the copy plays differently.
    """
    errors = []
    for way in Way:
        pickler = Pickler(file := io.BytesIO(), way)
        try:
            pickler.dump((env, beside))
            twin, _ = pickle.loads(file.getvalue())
            _check(twin, env, way)
            return file.getvalue()
        except Exception as error:  # other people's code fails in its own ways
            errors.append(error)
        if not pickler.met_ezpickle:
            break
    first = next((each for each in errors if isinstance(each, UnfaithfulError)), errors[0])
    what = full_name_of(env) + ("" if beside is None else f", with its {type(beside).__name__},")
    raise InputError(f"{what} cannot be copied: {cause_of(first)}.") from first


class UnfaithfulError(Exception):
    """A copy or a model has not played as the environment did."""

    @classmethod
    def at(cls, step: Step, part: str) -> "UnfaithfulError":
        when = f"step {step.number}" if step.number else "the reset"
        return cls(f"a replay went differently, in the {part} at {when}")


def cause_of(error: Exception) -> str:
    is_ours = isinstance(error, UnfaithfulError | InputError)
    return str(error).rstrip(".") if is_ours else f"{type(error).__name__}: {error}"


def _check(twin: Env, env: Env, way: Way) -> None:
    """The two take turns, so that state which they share shows too."""
    generators = global_generators(env).values()
    with borrowed(env) as real:
        if twin.unwrapped.render_mode == "human":
            twin.unwrapped.render_mode = None
        states = list(map(state_of, generators))
        for count, step in enumerate(_play(real), 1):  # noqa: B007
            for generator, state in zip(generators, states, strict=True):
                set_state(generator, state)
            outcome = advance(twin, step.action) if step.number else begin(twin, step.seed)
            if part := difference(outcome, step.outcome):
                break
            states = list(map(state_of, generators))
        else:
            if way is Way.CONSTRUCTOR:
                _check_numbers(twin.unwrapped, env.unwrapped)
            return
    if way is not Way.ATTRIBUTES or _repeats_itself(env, count):
        raise UnfaithfulError.at(step, part)


def _play(env: Env) -> Iterator[Step]:
    """As far as it goes: an environment that raises at a random action may suit its agent."""
    is_model = isinstance(getattr(env.unwrapped, "model", None), Model)
    is_brief = is_model and not departure(env)
    with suppress(Exception):
        yield from replay(env, *((MODEL_STEPS,) * 2 if is_brief else (STEPS, LONGEST_EPISODE)))


def _check_numbers(rebuilt: Env, env: Env) -> None:
    """After the same episodes, they differ only by a change that the constructor has lost."""
    for name, value in vars(env).items():
        if isinstance(value, int | float | np.number | np.ndarray) and not same(
            value, vars(rebuilt).get(name)
        ):
            raise UnfaithfulError(f"its constructor does not give the present {name}")


def _repeats_itself(env: Env, count: int) -> bool:
    """One that ignores its seed differs even from itself, which is no fault of the copy."""
    if not Checkpoint(env.unwrapped).complete:
        return True
    plays = []
    for _ in range(8):  # the copy may have differed by a rare chance
        with borrowed(env) as real:
            plays.append([step.outcome for step in islice(_play(real), count + STEPS)])
    return all(same(plays[0], each) for each in plays[1:])
