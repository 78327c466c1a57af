"""Settling whether a rollout agent compares complete trajectories, and by what."""

import reprlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gymnasium import spaces

from ...core import checks
from ...core.discrete import DiscreteProblem, Expert, Heuristic
from ...core.errors import InputError
from ...core.model import Constrained, Model
from ...core.policy import RandomPolicy
from ...core.types import Policy
from .completion import Rules, completion
from .contract import Search
from .deterministic import Improver
from .trajectory import AskExpert, Better, Selection, cheaper
from .variants import flatten

TIMED_BATCH = 8  # candidates between two looks at the clock


class Judging(NamedTuple):
    """The options that say how trajectories are compared."""

    fortified: bool | None
    simplified: bool
    expert: str | Expert | None
    feasible: Callable[[Any], bool] | None

    def checked(self) -> "Judging":
        if not (self.feasible is None or callable(self.feasible)):
            raise InputError(f"feasible must be a function, not {reprlib.repr(self.feasible)}.")
        return self._replace(
            fortified=None if self.fortified is None else checks.flag("fortified", self.fortified),
            simplified=checks.flag("simplified", self.simplified),
        )

    def applies(
        self, model: Model, bases: Sequence[Policy | RandomPolicy], horizon: int | None
    ) -> bool:
        """Whether to compare complete trajectories. Refuses if an option needs them in vain."""
        given = {
            "fortified": self.fortified,
            "expert": self.expert is not None,
            "feasible": self.feasible is not None,
        }
        obstacles = {
            "a deterministic problem": model.noise_size,
            "a finite set of controls": isinstance(model.control_space, spaces.Box),
            "complete trajectories, so leave out horizon": horizon is not None,
        }
        asked = [name for name in given if given[name]]
        lacking = [need for need in obstacles if obstacles[need]]
        if asked and lacking:
            raise InputError(f"The option {asked[0]} needs {lacking[0]}.")
        suits = isinstance(model, Constrained) or any(map(_makes_whole_solutions, bases))
        return bool(asked or (suits and not lacking))

    def improver(
        self, model: Model, bases: Sequence[Policy | RandomPolicy], search: Search, timed: bool
    ) -> Improver:
        rules = Rules(model, self.feasible)
        heuristics = [completion(rules, base) for base in flatten(bases)]
        select = Selection(self._better(rules), self.fortified is not False, self.simplified)
        batch = 1 if self.simplified else TIMED_BATCH if timed else None
        return Improver(rules, heuristics, select, search, batch)

    def _better(self, rules: Rules) -> Better:
        if self.expert is None:
            return cheaper
        if callable(self.expert):
            return AskExpert(self.expert, rules.solution)
        experts = rules.model.experts if isinstance(rules.model, DiscreteProblem) else {}
        return AskExpert(experts[checks.choice("expert", self.expert, experts)], rules.solution)


def _makes_whole_solutions(base: object) -> bool:
    return isinstance(base, Heuristic) or getattr(base, "fortified", False) is True
