"""The model of the traveling salesman."""

import os
import reprlib
from numbers import Number
from typing import Any

import numpy as np
from gymnasium import spaces

from ...core import checks
from ...core.discrete import DiscreteProblem, Plans
from ...core.errors import InputError, TooLargeError
from ...core.io.files import FilePath
from ...core.io.matrices import square_matrix
from ...core.model import row_keys
from ...core.problems.parameters import read_only
from ...core.types import Array, Controls, Floats, Keys, Mask, States
from . import kernels
from .instances import read_instance
from .kernels import PLACES, RISK
from .points import from_array
from .policies import distances_in, heuristics
from .tsplib import LARGEST, MAX_CITIES, Instance

DEFAULT_CITIES = 30
MAX_CITIES_WITH_RISKS = 2000
NO_MATRIX = np.empty((0, 0))


@read_only
class TravelingSalesman(DiscreteProblem):
    """Visit every city once and come back, by the shortest tour that keeps a budget of risk.

    A control is the next city. The last stage also pays for the way back to city 0, and if the
    tour is over budget, a penalty that is more than any tour's length. So planners that know only
    costs keep the budget too.

    Args:
        cities: How many each episode draws in the unit square, or their coordinates, one to a row.
        instance: A TSPLIB file, or a table of points such as a CSV file.
        distances: A square matrix, from row to column.
        risks: Each leg's risk: a matrix, a TSPLIB file, or `random`.
        budget: The most that a tour's risks may add up to.
    """

    def __init__(
        self,
        cities: Any = None,
        instance: FilePath | None = None,
        distances: Any = None,
        risks: Any = None,
        budget: float | None = None,
    ) -> None:
        if sum(each is not None for each in (cities, instance, distances)) > 1:
            raise InputError("Give only one of cities, instance and distances.")
        self.random = instance is None and distances is None and isinstance(cities, Number | None)
        if self.random:
            n = checks.integer(
                "cities", DEFAULT_CITIES if cities is None else cities, 2, MAX_CITIES
            )
            given = Instance(NO_MATRIX, np.arange(n))
        elif cities is not None:
            given = from_array(cities)
        elif instance is not None:
            given = _read("instance", instance, tables=True)
        else:
            given = _matrix("distances", distances)
        self.distances, self.labels, self.points = given
        self.cities = self.max_stages = n = len(self.labels)
        if (risks is None) != (budget is None):
            raise InputError("risks and budget go together. To try them, give risks=random.")
        self.risks = NO_MATRIX if risks is None else _risks(risks, n)
        self.budget = None if budget is None else checks.number("budget", budget, 0)
        self.penalty = 2.0 * n if self.random else 1 + self.distances.max(axis=1).sum()

        high = np.ones(PLACES + n + 2 * n * self.random)
        high[RISK] = 1 + 2 * self.risks.max(axis=1, initial=0).sum()
        self.control_space = spaces.Discrete(n)
        self.observation_space = spaces.Box(np.zeros(len(high)), high, dtype=np.float64)
        self._places = slice(PLACES, PLACES + n)
        self.policies = heuristics(self, n, self.distances, self.risks)

    def initial(self, rng: np.random.Generator, count: int) -> States:
        states = np.zeros((count, PLACES + self.cities))
        states[:, PLACES] = 1
        return np.hstack([states, rng.random((count, 2 * self.cities * self.random))])

    def starts(self) -> tuple[States, Floats]:
        if self.random:
            raise InputError("Random cities cannot be listed. Give their points or distances.")
        return self.initial(np.random.default_rng(0), 1), np.ones(1)

    def legal(self, states: States) -> Mask:
        return states[:, self._places] == 0

    def play(self, states: States, plans: Plans) -> tuple[States, Floats, Mask]:
        plans = np.ascontiguousarray(plans, np.int64)
        after, costs, done = kernels.play(
            states.copy(), plans, self.cities, self.distances, self.risks
        )
        if self.budget is not None:
            costs += self.penalty * (done & (self.violation(after) > 0))
        return after, costs, done

    def key(self, states: States) -> Keys:
        """The order in which the earlier cities were visited has no bearing on the future."""
        return row_keys(kernels.forget_order(states.copy(), self.cities))

    def history(self, state: Array) -> tuple[Array, Controls]:
        places = state[self._places]
        start = state.copy()
        start[RISK] = 0
        start[self._places] = places == 1
        return start, np.argsort(places)[np.count_nonzero(places == 0) + 1 :]

    def solution(self, state: Array) -> list[int] | list[str]:
        """The cities so far, under the numbers or names that the instance gives them."""
        return self.labels[[0, *self.history(state)[1]]].tolist()

    def distances_in(self, state: Array) -> Floats:
        return distances_in(state, self.cities, self.distances)

    def observe(self, states: States) -> Array:
        """The state, with the places in the tour scaled to [0, 1]."""
        observations = states.copy()
        observations[:, self._places] /= self.cities
        return observations

    def state_of(self, observations: Array) -> States:
        states = observations.copy()
        states[:, self._places] = np.rint(observations[:, self._places] * self.cities)
        if (states[:, PLACES] != 1).any():
            raise InputError("The observation's tour does not start at the first city.")
        return states

    def parse_control(self, control: object) -> Array:
        """Text is a city's number or name in the instance. Anything else is an action."""
        if isinstance(control, str):
            labels = list(map(str, self.labels))
            if control.strip() not in labels:
                raise InputError(f"There is no city {reprlib.repr(control)}.")
            control = labels.index(control.strip())
        return super().parse_control(control)

    def describe(self, control: Any) -> str:
        return f"city {self.labels[control]}"

    def has(self, ability: str) -> bool:
        return super().has(ability) and not (ability == "violation" and self.budget is None)

    def violation(self, states: States) -> Floats:
        """The risk beyond the budget. A sum that passes it by rounding error keeps it."""
        if self.budget is None:
            return np.zeros(len(states))
        excess = states[:, RISK] - self.budget
        return np.where(excess > 1e-12 * self.budget, excess, 0.0)


def _read(name: str, path: FilePath, *, tables: bool = False) -> Instance:
    instance = read_instance(name, path, tables=tables)
    return instance._replace(distances=_checked(str(path), instance.distances, instance.labels))


def _matrix(name: str, given: Any) -> Instance:
    matrix = square_matrix(name, given, 2, MAX_CITIES)
    return Instance(_checked(name, matrix, np.arange(len(matrix))), np.arange(len(matrix)))


def _checked(name: str, matrix: Floats, labels: Array) -> Floats:
    """The diagonal is never used, and people fill it with anything."""
    np.fill_diagonal(matrix, 0)
    if len(wrong := np.argwhere(~((matrix >= 0) & (matrix <= 1000 * LARGEST)))):
        a, b = labels[wrong[0]]
        value = matrix[*wrong[0]]
        raise InputError(
            f"{name}: the leg from city {a} to city {b} is {value:g}. It must be from 0 to "
            f"{1000 * LARGEST:g}."
        )
    return matrix


def _risks(risks: Any, cities: int) -> Floats:
    """From a matrix, a TSPLIB file, or `random`: uniform in [0, 1], and the same both ways."""
    if cities > MAX_CITIES_WITH_RISKS:
        raise TooLargeError(f"With risks, the limit is {MAX_CITIES_WITH_RISKS:,} cities.")
    if isinstance(risks, str) and risks.lower() == "random":
        upper = np.triu(np.random.default_rng(0).random((cities, cities)), 1)
        return upper + upper.T
    is_file = isinstance(risks, str | os.PathLike)
    matrix = (_read("risks", risks) if is_file else _matrix("risks", risks)).distances
    if len(matrix) != cities:
        raise InputError(f"risks has {len(matrix)} rows, and there are {cities} cities.")
    return matrix
