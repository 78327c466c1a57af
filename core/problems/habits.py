"""What a plain class's methods do to their arguments, and so what a fast loop has to copy.

Stepping a batch copies a state for every call. A loop that owns its state need not, except for the
functions found here, by reading their code and by a trial episode.
"""

import copy
import dis
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from ..numerics import noise
from ..numerics.generator import Seed
from ..numerics.simulator import following, simulate
from ..policy import Policy
from ..types import States
from .members import CONTRACT, SIGNATURES
from .objects import is_immutable
from .plain_policy import PlainPolicy
from .reach import Reach, code_objects, ignores

TRIAL_STAGES = 40
READERS = "controls", "legal", "violation", "outcomes", "disturbance", "nominal", "features", "rank"


class Habits(NamedTuple):
    need_copies: set[str]
    """The methods, or `policy`, that must get a copy of the state; and `w`, if step changes it."""
    shares_w: bool
    """Whether w depends on neither the state nor the control, so that one draw serves them all."""


def habits_of(model: Any, policy: Policy, start: States) -> Habits:
    """`model` is the `Lifted` model of the class, and `start` a batch of one state."""
    problem = model.problem
    readers = {name: getattr(problem, name) for name in READERS if name in model.methods}
    if isinstance(policy, PlainPolicy):
        readers["policy"] = policy.function
    own_data = Reach(problem, names=CONTRACT)
    rng = np.random.default_rng(0)
    need_copies: set[str] = set()
    holds_generator = False

    streams = noise.streams(0, 0, 1)
    trial = list(simulate(model, start, streams, following(policy, streams), range(TRIAL_STAGES)))
    for stage in trial:
        state = stage.states[0]
        control = model.decode(stage.controls[0], state)
        w = model.disturbance(stage.states, stage.controls, np.full((1, model.noise_size), 0.5))[0]
        if isinstance(w, Seed):
            holds_generator = True
        elif not is_immutable(w):
            arguments = model.objects.copy(state), control
            may_keep_it = not is_immutable(stage.after[0])
            if may_keep_it or _changes(model, partial(problem.step, *arguments), w):
                need_copies.add("w")
        if is_immutable(state):
            continue
        for name, function in readers.items():
            count = len(SIGNATURES.get(name, ())) or 1 + policy.noise_size
            rest = (rng,) if name == "policy" else (control, rng)
            if _changes(model, function, state, *rest[: count - 1]):
                need_copies.add(name)
        if any(map(own_data.holds, _parts(stage.after[0], model.objects.constants))):
            need_copies.add("step")

    if not all(is_immutable(each.after[0]) for each in trial):
        own = start[0]
        need_copies |= {name for name, each in readers.items() if _may_write(each, own)}
        if "start" in Reach(problem.step).names_read or _may_return_own_data(model, trial):
            need_copies.add("step")
    if holds_generator:
        need_copies.discard("w")
    source = getattr(problem, "disturbance" if model.only_samples else "outcomes", None)
    shares_w = ignores(source, 2) and not holds_generator
    return Habits(need_copies, shares_w)


def _changes(model: Any, function: Callable[..., Any], value: Any, *rest: Any) -> bool:
    given = model.objects.copy(value)
    before = model.objects.key(given)
    function(given, *rest)
    return bool(model.objects.key(given) != before)


def _may_write(function: Callable[..., Any], state: Any) -> bool:
    """A branch that the trial did not take may write, if any does."""
    reach = Reach(function, state)
    codes = (code for each in reach.functions for code in code_objects(each.__code__))
    return reach.writes or any(map(_updates_in_place, codes))


def _updates_in_place(code: CodeType) -> bool:
    """Whether it has a line like `left -= seen`, on a name that need not hold a plain number."""
    updated = set()
    unknown = {*code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], *code.co_freevars}
    for before, each in pairwise(dis.get_instructions(code)):
        if each.opname.startswith(("STORE_FAST", "STORE_DEREF")):
            names = each.argval if isinstance(each.argval, tuple) else [each.argval]
            if before.opname == "BINARY_OP" and before.argrepr.endswith("="):
                updated.add(names[0])
            elif before.opname not in ("LOAD_CONST", "LOAD_SMALL_INT"):
                unknown.update(names)
    return bool(updated & unknown)


def _may_return_own_data(model: Any, trial: list[Any]) -> bool:
    """Whether step works in place, and reads data that a branch not taken could put in a state.

    Such data has the form of a part of a state, or is a memo that is still empty.
    """
    reach = Reach(model.problem.step)
    if not _may_write(model.problem.step, None):
        return False
    constants = model.objects.constants
    forms = {_form(part) for each in trial for part in _parts(each.after[0], constants)}
    data = [each.read() for each in reach.variables]
    data += [item for each in data if isinstance(each, dict) for item in each.values()]
    data += [item for each in data if isinstance(each, list | tuple) for item in each]
    return any(_form(each) in forms or _form(each) == (dict, 0) for each in data)


def _form(value: Any) -> tuple[type, Any]:
    size = len(value) if isinstance(value, dict | list | set) else getattr(value, "shape", None)
    return type(value), size if isinstance(size, int | tuple) else None


def _parts(value: Any, constants: Any = ()) -> list[Any]:
    """The mutable objects in a value, with the arrays that they are views of."""
    memo = dict(constants)
    copy.deepcopy(value, memo)
    parts = [each for each in memo.get(id(memo), ()) if not is_immutable(each)]
    return parts + [x.base for x in parts if isinstance(x, np.ndarray) and x.base is not None]
