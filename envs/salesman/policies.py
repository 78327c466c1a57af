"""The salesman's heuristics: go to the nearest city, and then improve the tour by local search."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ...core.discrete import DiscreteProblem, Heuristic, Plans, Superheuristic
from ...core.model import chunks, row_keys
from ...core.policy import Reads
from ...core.types import Array, Controls, Floats, States
from . import kernels
from .kernels import PLACES
from .metrics import distance_matrix, euclidean

TRY_ALL_UP_TO = 100  # cities
SHORTLIST = 10
RISK_SHARES = 0.5, 0.0, 0.15, 0.3, 0.7, 0.85, 1.0


def distances_in(state: Array, cities: int, given: Floats) -> Floats:
    """The given distances, or if there are none, those of the points that the state holds."""
    if given.size:
        return given
    return distance_matrix(euclidean, state[PLACES + cities :].reshape(-1, 2))


class Roads:
    """The weights of the legs, and each city's neighbours from near to far."""

    def __init__(self, weights: Floats) -> None:
        n = len(weights)
        self.weights = weights
        self.neighbours = np.empty((n, n - 1), np.int16)
        for rows in chunks(weights):
            order = np.argsort(weights[rows], axis=1, kind="stable")
            self.neighbours[rows] = order[order != np.arange(n)[rows, None]].reshape(-1, n - 1)

    @cached_property
    def symmetric(self) -> bool:
        return np.array_equal(self.weights, self.weights.T)


class Weighing:
    """Gives legs a weight: their length, their risk, or a mix of the two at equal means."""

    def __init__(
        self, cities: int, distances: Floats, risks: Floats, risk_share: float = 0.0
    ) -> None:
        self.cities = cities
        self.distances = distances
        self.risks = risks
        self.risk_share = risk_share
        self._last: tuple[bytes, Roads] | None = None

    def by_map(self, states: States) -> Iterator[tuple[Array | slice, Roads]]:
        """The rows that have the same cities, with their roads."""
        points = states[:, PLACES + self.cities :]
        if len(states) and not (points.size and (points != points[0]).any()):
            yield slice(None), self._roads(states[0])
            return
        groups: dict[object, list[int]] = {}
        for row, key in enumerate(row_keys(points)):
            groups.setdefault(key, []).append(row)
        for rows in groups.values():
            yield np.array(rows), self._roads(states[rows[0]])

    def _roads(self, state: Floats) -> Roads:
        key = state[PLACES + self.cities :].tobytes()
        if self._last is None or self._last[0] != key:
            weights = distances_in(state, self.cities, self.distances)
            risks = self.risks
            share = self.risk_share
            if share:
                weights = (1 - share) * weights / (weights.mean() or 1)
                weights += share * risks / (risks.mean() or 1)
            self._last = key, Roads(weights)
        return self._last[1]


class Construction(Heuristic):
    """Goes to the nearest city that is yet to come, the first on ties, until the tour is whole."""

    ranks = True

    def __init__(self, model: DiscreteProblem, weighing: Weighing) -> None:
        super().__init__(model)
        self.shortlist = None if weighing.cities <= TRY_ALL_UP_TO else SHORTLIST
        self.weighing = weighing

    def complete(self, states: States) -> Plans:
        paths = np.empty((len(states), self.weighing.cities + 1), np.int64)
        for rows, roads in self.weighing.by_map(states):
            built = kernels.nearest_neighbour(states[rows], roads.neighbours)
            self._improve(built, roads)
            paths[rows] = built
        paths[paths == 0] = -1  # the way home is no control
        return paths[:, 1:-1]

    def best(self, states: States, count: int) -> Controls:
        cities = np.empty((len(states), count), np.int64)
        for rows, roads in self.weighing.by_map(states):
            cities[rows] = kernels.nearest(states[rows], roads.neighbours, count)
        return cities

    def _improve(self, paths: Array, roads: Roads) -> None:
        pass


class NearestNeighbour(Construction):
    """It is sequentially consistent, so as a policy it needs no plan."""

    reads = Reads.KEY

    def controls(self, states: States, noise: Floats) -> Controls:
        return self.best(states, 1)[:, 0].clip(0)


class TwoOpt(Construction):
    """Then reverses stretches of the tour while that shortens it, at their true cost backwards."""

    exchange = False

    def _improve(self, paths: Array, roads: Roads) -> None:
        weights = roads.weights
        neighbours = roads.neighbours
        kernels.local_search(paths, weights, neighbours, roads.symmetric, self.exchange)


class OrOpt(TwoOpt):
    """Also moves stretches without reversing them, which is what one-way distances need."""

    exchange = True


class Blends(Superheuristic):
    """Or-opt on several mixes of length and risk. The even mix ranks the cities."""

    ranks = True

    def __init__(
        self, model: DiscreteProblem, cities: int, distances: Floats, risks: Floats
    ) -> None:
        blends = [OrOpt(model, Weighing(cities, distances, risks, share)) for share in RISK_SHARES]
        super().__init__(model, blends)
        self.shortlist = blends[0].shortlist

    def best(self, states: States, count: int) -> Controls:
        return self.members[0].best(states, count)


def heuristics(
    model: DiscreteProblem, cities: int, distances: Floats, risks: Floats
) -> dict[str, Heuristic]:
    """With risks, the default is the one that is most likely to keep their budget."""
    length = Weighing(cities, distances, risks)
    by_length: dict[str, Heuristic] = {
        "nearest-neighbor": NearestNeighbour(model, length),
        "two-opt": TwoOpt(model, length),
        "or-opt": OrOpt(model, length),
    }
    if not risks.size:
        return by_length
    safest = NearestNeighbour(model, Weighing(cities, distances, risks, risk_share=1))
    return {
        "blends": Blends(model, cities, distances, risks),
        "safest-neighbor": safest,
        **by_length,
    }
