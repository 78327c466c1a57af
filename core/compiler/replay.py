"""Checking that the compiled class does what the Python one does.

They can differ: a compiled int has 64 bits, a string becomes a number, and arrays share nothing.
"""

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ..model import Played, Simulations
from ..numerics import noise
from ..numerics.simulator import Tally, following, simulate
from ..types import Array, States
from .messages import CompileError
from .trial import Trial

TOLERANCE = 1e-6  # NumPy may compute in float32 where Numba takes float64
LOOP_STAGES = 8  # rounding grows in a chaotic system
LOOP_STATES = 4


def check(model: Any, trial: Trial) -> None:
    """`model` is the `Compiled` one. This also compiles each of its methods."""
    python = model.python
    problem = model.problem
    states = model.pack(trial.states)
    w = model.disturbance(states, trial.controls, trial.noise)
    after, costs, done = model.step(states, trial.controls, w)
    compare(problem.step, trial.states, after, model.pack(trial.after), model.observe)
    compare(problem.step, trial.states, costs, trial.costs)
    compare(problem.step, trial.states, done, trial.done)

    few = model.sample
    states = model.pack(few.states)
    for name in sorted(python.methods & {"legal", "controls", "violation", "features"}):
        method = "legal" if name == "controls" else name
        results = getattr(model, method)(states), getattr(python, method)(few.states)
        compare(getattr(problem, name), few.states, *results)
    if "outcomes" in python.methods:
        rows, w, probabilities = model.outcomes(states, few.controls)
        theirs = python.outcomes(few.states, few.controls)
        compare(problem.outcomes, few.states, np.bincount(rows), np.bincount(theirs.rows))
        compare(problem.outcomes, few.states[rows], probabilities, theirs.probabilities)
        compare(problem.outcomes, few.states[rows], w["w"], model.shapes.given.pack(theirs.w))
    if "nominal" in python.methods:
        nominal = model.shapes.given.pack(python.nominal(few.states, few.controls))
        compare(problem.nominal, few.states, model.nominal(states, few.controls)["w"], nominal)
    if python.policies:
        policy = model.policy()
        policy(states)
        if policy.ranks:
            compare(
                problem.rank,
                few.states,
                policy.best(states, 4),
                python.policy().best(few.states, 4),
            )


def check_loop(model: Any, policy: Any, loop: Callable[[Simulations], Played | None]) -> None:
    """The loop copies less than the batch methods do, so it is checked too."""
    python = model.python
    starts = model.sample.states[:: -(-len(model.sample.states) // LOOP_STATES)]
    streams = noise.streams(1, 0, 1)
    stages = range(LOOP_STAGES)
    played = loop(Simulations(model.pack(starts), None, streams[None], stages, 1.0, False, 1))
    if played is not None:
        each = streams.repeat(len(starts))
        controller = following(policy.in_python if policy else python.policy("random"), each)
        tally = Tally(python, starts).add(simulate(python, starts, each, controller, stages))
        compare(model.problem.step, starts, played.costs[:, 0], tally.totals.cost)


def compare(
    function: Any,
    states: States,
    compiled: Array,
    in_python: Array,
    show: Callable[[Array], Any] = np.ndarray.tolist,
) -> None:
    same = _same(compiled, in_python)
    if not same.all():
        row = int(same.argmin())
        ours, theirs = (reprlib.repr(show(x[row : row + 1])[0]) for x in (compiled, in_python))
        raise CompileError(
            f"Compiled, {getattr(function, '__qualname__', 'a function')} gives {ours} where "
            f"Python gives {theirs}, in the state {states[row]!r}. Look for a whole number beyond "
            "64 bits, arithmetic on a string, one array in two places of the state, or randomness "
            "that does not come from rng."
        )


def _same(one: Array, other: Array) -> Array:
    """For each row."""
    if one.dtype.names is not None:
        fields = [_same(one[name], other[name]) for name in one.dtype.names]
        return np.logical_and.reduce([np.ones(len(one), bool), *fields])
    same = one == other
    if one.dtype.kind == "f":
        size = np.abs(other[np.isfinite(other)]).max(initial=0)
        same = np.isclose(one, other, TOLERANCE, 1e-12 * size, equal_nan=True)
    return same.reshape(len(one), -1).all(axis=1)
