"""Finding the random draws that a replay is too short to meet."""

import sys
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

from ...core.errors import InputError
from ...core.evaluation.generators import KINDS, global_generators, position_of
from ...core.problems.layers import Env, active_layers, full_name_of, package_of

T = TypeVar("T")

ALSO_OTHER_THINGS = {"beta", "bytes", "f", "gamma", "logistic", "power", "seed", "spawn"}
DRAWS = {"np_random", "_np_random"} | {
    name for kind in KINDS for name in dir(kind) if name[0] != "_" and name not in ALSO_OTHER_THINGS
}
LIBRARIES = {"gymnasium", "numpy", "scipy", "torch", "rollahead", *sys.stdlib_module_names}
ATTEMPTS = 3


def may_draw(env: Env) -> bool:
    """Whether the code that a step can reach names a generator, or one of its methods."""
    layers = active_layers(env)
    holders: dict[int, Any] = {id(layer): layer for layer in layers}
    names = {"step", "__call__"}
    while not names & DRAWS:
        known = len(holders), len(names)
        for holder in list(holders.values()):
            for member in _members(holder, names):
                if _is_users(member):
                    holders[id(member)] = member
            if isinstance(holder, FunctionType):
                names.update(_names_in(holder.__code__))
        if known == (len(holders), len(names)):
            return False
    return True


def _members(holder: Any, names: set[str]) -> Iterator[Any]:
    """What these names may stand for in an object, a class, a module or a function."""
    if isinstance(holder, FunctionType):
        scopes = [holder.__globals__]
        yield from (cell.cell_contents for cell in holder.__closure__ or () if cell != CellType())
    else:
        kinds = (holder if isinstance(holder, type) else type(holder)).__mro__
        scopes = [getattr(each, "__dict__", {}) for each in (holder, *kinds)]
    for member in (scope[name] for scope in scopes for name in names & scope.keys()):
        member = list(member.values()) if type(member) is dict else member
        for each in member[:100] if type(member) in (list, tuple) else [member]:
            yield each.fget if isinstance(each, property) else getattr(each, "__func__", each)


def _is_users(member: Any) -> bool:
    if isinstance(member, ModuleType):
        return member.__name__.partition(".")[0] not in LIBRARIES
    written = member if isinstance(member, FunctionType | type) else type(member)
    return package_of(written) not in LIBRARIES


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _names_in(each)


class GlobalDraws:
    """Notices a draw from a generator that is not the environment's own."""

    def __init__(self, env: Env) -> None:
        self.env = env
        self.generators: dict[str, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Each process has global generators of its own."""
        return vars(self) | {"generators": {}}

    def position(self) -> dict[str, Any]:
        self.generators = self.generators or global_generators(self.env)
        return {name: position_of(each) for name, each in self.generators.items()}

    def refused(self, work: Callable[[], T]) -> T:
        """Do the work, unless it draws so. Another thread may too, but hardly every time."""
        for _ in range(ATTEMPTS):
            before = self.position()
            result = work()
            if (after := self.position()) == before:
                return result
        name = next(name for name in before if before[name] != after[name])
        raise InputError(
            f"A step of {full_name_of(self.env)} draws from the global generator {name}, which a "
            "planner can neither copy nor keep apart from the real one. Take random numbers from "
            "self.np_random only."
        )
