"""A few episodes in Python, which show the layouts and are what the compiled class must repeat."""

import contextlib
import dis
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..model import Outcomes
from ..numerics import noise
from ..numerics.generator import Seed
from ..numerics.simulator import simulate
from ..problems.members import CONTRACT
from ..problems.plain_controls import StateControls
from ..problems.reach import CONSTRUCTORS, Reach, code_objects
from ..types import Controls, Floats, Ints, Mask, States
from .aliasing import assigns_without_aliases
from .layout import Layout, LayoutError, Layouts
from .messages import CompileError
from .source import SourceError, definition_of

EPISODES = 4  # half by the base policy, and half at random
STAGES = 250
SAMPLE = 128  # states in which the methods other than `step` are tried


class Trial(NamedTuple):
    """The stages of all the episodes, as one batch."""

    states: States
    controls: Controls
    noise: Floats
    after: States
    costs: Floats
    done: Mask

    def sample(self) -> "Trial":
        rows = np.unique(np.linspace(0, len(self.states) - 1, SAMPLE).astype(int))
        return Trial(*(each[rows] for each in self))


class Shapes(NamedTuple):
    """The layouts of a problem's values."""

    layouts: Layouts
    state: Layout
    control: Layout | None
    """Where the controls depend on the state."""
    given: Any
    """Of the w that `outcomes` and `nominal` give."""
    drawn: Any
    """Of a sampled w. None if it has no fixed one, as when it is the generator."""


def play(model: Any) -> Trial:
    """`model` is the `Lifted` model of the class."""
    streams = noise.streams(0, 0, EPISODES)
    policies = model.policy(), model.policy("random")

    def controller(stage: int, states: States, rows: Ints) -> Controls:
        halves = [(policy, states[rows % 2 == half]) for half, policy in enumerate(policies)]
        chosen = np.concatenate([policy(own, stage) for policy, own in halves if len(own)])
        return chosen[np.argsort(np.argsort(rows % 2, kind="stable"))]

    starts = model.initial(np.random.default_rng(0), EPISODES)
    stages = simulate(model, starts, streams, controller, range(min(STAGES, model.max_stages)))
    parts = [
        (
            x.states,
            x.controls,
            noise.draw(streams[x.rows], k, model.noise_size),
            x.after,
            x.costs,
            x.done,
        )
        for k, x in enumerate(stages)
    ]
    return Trial(*map(np.concatenate, zip(*parts, strict=True)))


def shapes_of(model: Any, trial: Trial) -> Shapes:
    few = trial.sample()
    states = [*trial.states, *trial.after]
    controls = []
    if isinstance(model.control_set, StateControls):
        controls = [each for state in few.states for each in model.controls_in(state)]
    given = list(model.nominal(few.states, few.controls)) if model.has("nominal") else []
    drawn = []
    if model.only_samples:
        drawn = list(model.draw(trial.states, trial.controls, trial.noise))
    elif model.noise_size:
        listed: Outcomes = model.outcomes(few.states, few.controls)
        given += list(listed.w)

    reach = Reach(model.problem, states[0], states[-1], names=CONTRACT)
    functions = [each for each in reach.functions if each.__name__ not in CONSTRUCTORS]
    constants = [each for function in functions for each in _operands(function, "LOAD_CONST")]
    layouts = Layouts(
        samples=[states, controls, given, drawn, [each.read() for each in reach.variables]],
        strings=[each for each in constants if isinstance(each, str)],
        assigned=_assigned_in_place(model.problem.step, functions, reach.names_read),
    )
    state = _layout("states", layouts.of, states)
    if state is None or not state.width:
        raise CompileError("Cannot compile the class. Its state holds no number.")
    control = _layout("controls", layouts.of, controls)
    listed_layout = _layout("disturbances", layouts.of, given)
    try:
        sampled = layouts.of(drawn) if drawn and not isinstance(drawn[0], Seed) else None
    except LayoutError:
        sampled = None
    return Shapes(
        layouts,
        state,
        control,
        listed_layout or sampled,
        sampled if model.only_samples else listed_layout,
    )


def _assigned_in_place(step: Any, functions: list[Any], names_read: set[str]) -> set[str]:
    """The attributes that the code assigns to, unless a new object can stand in each time."""
    assigned = {each: set(_operands(each, "STORE_ATTR")) for each in functions}
    step = getattr(step, "__func__", step)
    if [function for function in assigned if assigned[function]] == [step]:
        with contextlib.suppress(SourceError):  # which the translator reports
            if "step" not in names_read and assigns_without_aliases(definition_of(step)):
                return set()
    return set().union(*assigned.values())


def _operands(function: Any, operation: str) -> list[Any]:
    """Those of one kind of instruction, in a function and its inner ones."""
    codes = code_objects(function.__code__)
    return [x.argval for code in codes for x in dis.get_instructions(code) if x.opname == operation]


def _layout(what: str, find: Callable[[Any], Layout], values: Sequence[Any]) -> Layout | None:
    try:
        return find(values) if values else None
    except LayoutError as error:
        raise CompileError(
            f"Cannot compile the class. In its {what}, {error}. Compiled {what} are numbers, "
            "strings, tuples, named tuples, NumPy arrays and dataclasses, always of one shape."
        ) from None
