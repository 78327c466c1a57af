"""The members that a problem may have. One that looks meant for us is used, or refused by name."""

import difflib
import dis
import inspect
from collections.abc import Callable, Iterable
from typing import Any

from ..errors import InputError
from .reach import CONSTRUCTORS, Reach, code_objects, package_of

SIGNATURES = {
    "start": ("rng",),
    "starts": (),
    "controls": ("state",),
    "step": ("state", "control", "w"),
    "outcomes": ("state", "control"),
    "disturbance": ("state", "control", "rng"),
    "nominal": ("state", "control"),
    "base_policy": ("state",),
    "legal": ("state",),
    "violation": ("state",),
    "rank": ("state",),
    "features": ("state",),
    "render": ("state",),
}
"""The methods of a plain class."""
MAY_BE_DATA = "start", "controls", "violation", "rank", "features", "render"
MAY_BE_HELPERS = "rank", "features", "render"
SETTINGS = (
    *("components", "policies", "values", "discount", "average_cost"),
    *("max_stages", "max_controls", "compiled"),
)
BATCH_METHODS = "initial", "stage_violation", "key", "sufficient_statistic", "best", "complete"
CONTRACT = frozenset({*SIGNATURES, *SETTINGS, *BATCH_METHODS, "play", "predict"})
"""What this package reads from a user's problem or policy."""

OTHER_NAMES = {
    "discount": ("gamma", "discount_factor", "discount_rate"),
    "legal": (
        *("legal_actions", "legal_controls", "legal_moves", "valid_actions", "valid_controls"),
        *("valid_moves", "available_actions", "allowed_actions", "possible_actions", "is_legal"),
        *("feasible_actions", "action_mask", "action_masks", "get_legal_actions", "actions"),
    ),
    "base_policy": ("policy", "base", "heuristic", "default_policy", "rollout_policy"),
    "outcomes": ("transitions", "transition_probabilities"),
    "disturbance": ("sample", "noise", "sample_disturbance"),
    "violation": ("constraint", "constraints", "is_feasible"),
}
"""What other libraries and books call our members."""
PART_OF_STEP = {
    "the end of an episode": ("is_terminal", "is_done", "is_over", "done"),
    "every cost": ("terminal_cost", "final_cost", "terminal_reward", "reward", "cost"),
}
NOT_FOR_PLAIN_CLASSES = {
    "observe": "Planners would see the whole state. Make the state what is known, such as a belief",
    "player": "Planners would choose for both sides. Make the opponent's move part of w",
}
NOT_FOR_PLAIN_CLASSES |= dict.fromkeys(
    ("observations", "likelihood"), NOT_FOR_PLAIN_CLASSES["observe"]
)


def methods_of(problem: Any) -> dict[str, Callable[..., Any]]:
    """The methods of a plain class that are meant for us. Refuses those that only look so."""
    title = type(problem).__name__
    for names in (("step",), ("controls", "components"), ("start", "starts")):
        if not any(hasattr(problem, name) for name in names):
            raise InputError(f"{title} needs {' or '.join(names)} to be a model.")
    for name, advice in NOT_FOR_PLAIN_CLASSES.items():
        if callable(getattr(problem, name, None)):
            raise InputError(
                f"A plain class cannot have {title}.{name}. {advice}. If the method serves another "
                "purpose, rename it."
            )
    read = _names_read(problem)
    methods = {}
    for name, parameters in SIGNATURES.items():
        member = getattr(problem, name, None)
        if not callable(member):
            if hasattr(problem, name) and name not in MAY_BE_DATA:
                raise InputError(f"{title}.{name} must be a method.")
        elif takes(member, len(parameters)) or (name == "base_policy" and takes(member, 2)):
            methods[name] = member
        elif not (name in MAY_BE_HELPERS and name in read):
            raise InputError(
                f"{title}.{name} must be {_written(name)}, not {name}{inspect.signature(member)}."
            )
    have = {name for name in CONTRACT if hasattr(problem, name)}
    have |= {"legal"} if "controls" in methods else set()
    have |= {"base_policy"} if "policies" in have else set()
    have |= {"outcomes", "disturbance"} if have & {"outcomes", "disturbance"} else set()
    _refuse_lookalikes(problem, {*SIGNATURES, *SETTINGS} - have, read, _written)
    return methods


def check_batch_members(model: Any) -> None:
    """The same for a batch model, whose `has` tells which members it has written."""
    if package_of(model) != package_of(methods_of):
        lacks = {name for name in ("legal", "violation", "outcomes") if not model.has(name)}
        lacks |= {"discount"} if model.discount == 1 else set()
        lacks |= set() if model.policies else {"base_policy"}
        read = _names_read(model)
        _refuse_lookalikes(model, lacks, read, lambda x: "policies" if x == "base_policy" else x)


def takes(function: Callable[..., Any], count: int) -> bool:
    """Whether a function can be called with so many arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # a built-in function may not say
        pass
    return True


def _names_read(problem: Any) -> set[str]:
    """By any of its methods. A constructor's storing of an attribute is no reading."""
    constructors = (vars(kind).get(name) for kind in type(problem).__mro__ for name in CONSTRUCTORS)
    return Reach(problem, names=dir(problem)).names_read | {
        each.argval
        for constructor in filter(inspect.isfunction, constructors)
        for code in code_objects(constructor.__code__)
        for each in dis.get_instructions(code)
        if each.opname in ("LOAD_ATTR", "LOAD_METHOD")
        and package_of(constructor) != package_of(methods_of)
    }


def _refuse_lookalikes(
    problem: Any, lacking: Iterable[str], read: set[str], written: Callable[[str], str]
) -> None:
    """A member that the problem's own code reads has a use already."""
    lacking = sorted(lacking)
    title = type(problem).__name__
    ours = [kind for kind in type(problem).__mro__ if package_of(kind) == package_of(methods_of)]
    for name in dir(problem):
        if name.startswith("_") or name in read or any(hasattr(kind, name) for kind in ours):
            continue
        is_method = callable(inspect.getattr_static(problem, name, None))
        if name in CONTRACT and not (ours and name in lacking):
            continue
        meant = [each for each in lacking if name.lower() in OTHER_NAMES.get(each, ())]
        meant += difflib.get_close_matches(name.lower(), lacking, n=1, cutoff=0.85)
        if meant and is_method == (meant[0] in SIGNATURES):
            raise InputError(
                f"Nothing reads {title}.{name}. Did you mean {written(meant[0])}? If not, remove "
                f"it or call it _{name}."
            )
        for what, names in PART_OF_STEP.items():
            if name in names and is_method:
                raise InputError(
                    f"Nothing calls {title}.{name}: {what} comes from step, which returns (next "
                    f"state, cost, done). Use it there, or call it _{name}."
                )


def _written(name: str) -> str:
    return f"{name}({', '.join(('self', *SIGNATURES[name]))})" if name in SIGNATURES else name
