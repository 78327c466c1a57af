"""Rollout for a user's own discrete optimisation problem: minimise G(u) over u = (u₀, …, uₙ₋₁)."""

import math
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...core import checks
from ...core.discrete import Expert
from ...core.errors import InfeasibleError, InputError
from .trajectory import Selection, Trajectory, yes_or_no

Components: TypeAlias = tuple[Any, ...]
Complete: TypeAlias = Callable[[Components], Iterable[Any]]


class Minimum(NamedTuple):
    """What `minimize` found, beside what the heuristic makes unaided."""

    solution: Components
    cost: float | None
    """None if no cost was given."""
    heuristic_solution: Components
    heuristic_cost: float | None
    """None also if the heuristic's solution is not feasible."""


def minimize(
    choices: Sequence[Iterable[Any]] | Callable[[Components], Iterable[Any]],
    heuristic: Complete | Sequence[Complete],
    cost: Callable[[Components], float] | None = None,
    *,
    expert: Expert | None = None,
    feasible: Callable[[Components], bool] | None = None,
    fortified: bool = True,
    simplified: bool = False,
) -> Minimum:
    """Fix one component at a time: try each choice, let the heuristic complete it, keep the best.

    Args:
        choices: The values that each component may take: a sequence with an entry for each, or a
            function of the components so far.
        heuristic: Takes the components so far, as a tuple, and returns a complete solution that
            starts with them. A list of such functions is a superheuristic.
        cost: G, of a complete solution.
        expert: In place of the cost, tells whether the first of two solutions is better.
        feasible: Whether a complete solution is allowed. The cost and the expert see no others.
        fortified: Keep the best solution so far, so that the result is no worse than the
            heuristic's.
        simplified: At each component, take the first choice that beats the solution so far.
    """
    if (cost is None) == (expert is None):
        raise InputError("minimize takes either a cost or an expert.")
    heuristics = heuristic if isinstance(heuristic, Sequence) and heuristic else [heuristic]
    _check_functions(heuristics, cost=cost, expert=expert, feasible=feasible)
    problem = _Problem(choices, heuristics, cost, feasible)  # type: ignore[arg-type]
    select = Selection(
        checks.flag("fortified", fortified), checks.flag("simplified", simplified), expert
    )

    first, *others = problem.completions(())
    tentative = unaided = select.best_of(first, others)
    stage = 0
    while stage < len(tentative.end):
        tentative = select(tentative, problem.candidates(tentative.end, stage))
        stage += 1

    if tentative.refused:
        raise InfeasibleError(
            "Rollout found no feasible solution. It is sure to find one if it is fortified and the "
            "heuristic's first solution is feasible."
        )
    return Minimum(tentative.end, _known(tentative.cost), unaided.end, _known(unaided.cost))


@dataclass(frozen=True)
class _Problem:
    choices: Sequence[Iterable[Any]] | Callable[[Components], Iterable[Any]]
    heuristics: Sequence[Complete]
    cost: Callable[[Components], float] | None
    feasible: Callable[[Components], bool] | None

    def candidates(self, solution: Components, stage: int) -> Iterator[Trajectory]:
        """The solution's own choice comes first, so that ties go to it."""
        fixed = solution[:stage]
        own = solution[stage]
        listed = self.choices(fixed) if callable(self.choices) else self.choices[stage]
        choices = _as_tuple("The choices of a component", listed)
        if own not in choices:
            raise InputError(
                f"The heuristic chose {own!r} for component {stage}, whose choices are "
                f"{reprlib.repr(choices)}."
            )
        for choice in (own, *(each for each in choices if each != own)):
            yield from self.completions((*fixed, choice))

    def completions(self, fixed: Components) -> Iterator[Trajectory]:
        for heuristic in self.heuristics:
            solution = _as_tuple("The heuristic's result", heuristic(fixed))
            whole = callable(self.choices) or len(solution) == len(self.choices)
            if solution[: len(fixed)] != fixed or not whole:
                raise InputError(
                    f"The heuristic must return a whole solution that starts with the components "
                    f"it was given. For {reprlib.repr(fixed)} it gave {reprlib.repr(solution)}."
                )
            allowed = self.feasible is None or yes_or_no("feasible", self.feasible(solution))
            cost = math.nan
            if allowed and self.cost is not None:
                cost = checks.number("The cost", self.cost(solution), -math.inf, math.inf)
            yield Trajectory(solution[len(fixed) :], solution, cost, 0.0, not allowed)

    def __post_init__(self) -> None:
        if not (callable(self.choices) or isinstance(self.choices, Sequence | np.ndarray)):
            raise InputError("choices must be a function, or have an entry for each component.")


def _check_functions(heuristics: Iterable[object], **optional: object) -> None:
    given = [(name, each) for name, each in optional.items() if each is not None]
    for name, each in [*given, *(("heuristic", each) for each in heuristics)]:
        if not callable(each):
            raise InputError(f"{name} must be a function, not {reprlib.repr(each)}.")


def _as_tuple(name: str, values: object) -> Components:
    if not isinstance(values, Iterable):
        raise InputError(f"{name} must be a sequence, not {reprlib.repr(values)}.")
    return tuple(values.tolist() if isinstance(values, np.ndarray) else values)


def _known(cost: float) -> float | None:
    return None if math.isnan(cost) else cost
