"""The salesman's heuristics: go to the nearest city, and then improve the tour by local search."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...core.batches import chunks, row_keys
from ...core.discrete import Heuristic, Plans, Superheuristic
from ...core.types import Array, Controls, Floats, Keys, States
from . import kernels
from .kernels import PLACES

if TYPE_CHECKING:
    from .model import TravelingSalesman

RISK_SHARES = 0.5, 0.0, 0.15, 0.3, 0.7, 0.85, 1.0


class Network:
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

    def __init__(self, model: "TravelingSalesman", risk_share: float = 0.0) -> None:
        self.model = model
        self.risk_share = risk_share
        self._last: tuple[bytes, Network] | None = None

    def networks(self, states: States) -> Iterator[tuple[Array | slice, Network]]:
        """The rows that have the same cities, with their network."""
        points = states[:, PLACES + self.model.cities :]
        if len(states) and not (self.model.random and (points != points[0]).any()):
            yield slice(None), self._network(states[0])
            return
        groups: dict[object, list[int]] = {}
        for row, key in enumerate(row_keys(points)):
            groups.setdefault(key, []).append(row)
        for rows in groups.values():
            yield np.array(rows), self._network(states[rows[0]])

    def _network(self, state: Floats) -> Network:
        key = state[PLACES + self.model.cities :].tobytes()
        if self._last is None or self._last[0] != key:
            weights = self.model.distances_in(state)
            risks = self.model.risks
            share = self.risk_share
            if share:
                weights = (1 - share) * weights / (weights.mean() or 1)
                weights += share * risks / (risks.mean() or 1)
            self._last = key, Network(weights)
        return self._last[1]


class Construction(Heuristic):
    """Goes to the nearest city that is yet to come, the first on ties, until the tour is whole."""

    def __init__(self, weighing: Weighing) -> None:
        super().__init__(weighing.model)
        self.weighing = weighing

    def complete(self, states: States) -> Plans:
        paths = np.empty((len(states), self.weighing.model.cities + 1), np.int64)
        for rows, network in self.weighing.networks(states):
            built = kernels.nearest_neighbour(states[rows], network.neighbours)
            self._improve(built, network)
            paths[rows] = built
        paths[paths == 0] = -1  # the way home is no control
        return paths[:, 1:-1]

    def best(self, states: States, count: int) -> Controls:
        cities = np.empty((len(states), count), np.int64)
        for rows, network in self.weighing.networks(states):
            cities[rows] = kernels.nearest(states[rows], network.neighbours, count)
        return cities

    def _improve(self, paths: Array, network: Network) -> None:
        pass


class NearestNeighbour(Construction):
    """It is sequentially consistent, so as a policy it needs no plan."""

    def __call__(self, states: States) -> Controls:
        return self.best(states, 1)[:, 0].clip(0)

    def key(self, states: States) -> Keys:
        return self.model.key(states)


class TwoOpt(Construction):
    """Then reverses stretches of the tour while that shortens it, at their true cost backwards."""

    exchange = False

    def _improve(self, paths: Array, network: Network) -> None:
        weights = network.weights
        neighbours = network.neighbours
        kernels.local_search(paths, weights, neighbours, network.symmetric, self.exchange)


class OrOpt(TwoOpt):
    """Also moves stretches without reversing them, which is what one-way distances need."""

    exchange = True


class Blends(Superheuristic):
    """Or-opt on several mixes of length and risk. The even mix ranks the cities."""

    def __init__(self, model: "TravelingSalesman") -> None:
        blends = [OrOpt(Weighing(model, share)) for share in RISK_SHARES]
        super().__init__(model, blends)
        self.best = blends[0].best


def heuristics(model: "TravelingSalesman") -> dict[str, Heuristic]:
    """With a budget, the default is the one that is most likely to keep it."""
    length = Weighing(model)
    by_length = {
        "nearest-neighbor": NearestNeighbour(length),
        "two-opt": TwoOpt(length),
        "or-opt": OrOpt(length),
    }
    if model.budget is None:
        return dict(by_length)
    safest = NearestNeighbour(Weighing(model, risk_share=1))
    return {"blends": Blends(model), "safest-neighbor": safest, **by_length}
