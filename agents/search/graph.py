"""The part of a deterministic problem's layered graph that a search has seen."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.agent import check_time
from ...core.errors import InputError, TooLargeError
from ...core.model import Model, chunks
from ...core.numerics.costs import Costs, CostToGo, add, worse
from ...core.numerics.jit import kernel
from ...core.numerics.simulator import record_endings
from ...core.numerics.state_index import StateIndex, capacity, with_room
from ...core.types import Array, Controls, Floats, Ints, States

NODE = np.dtype(
    [
        ("distance", float),  # D(x): the cost of the shortest path found from the root
        ("violation", float),  # and that path's violation
        ("estimate", float),  # J̃(x), discounted back to the root
        ("later_violation", float),  # and the violation that goes with it
        ("depth", int),
        ("ended", bool),
        ("parent", int),  # with `choice`, the last arc of that path
        ("choice", int),
        ("first", int),  # the choice with which that path begins
    ],
    align=True,
)


class ShortestPath(NamedTuple):
    """A sequence of controls, and its cost with the terminal value."""

    controls: Controls
    cost: float
    """Infinite if every path violates the constraints. The controls then violate them least."""


class Arcs(NamedTuple):
    parents: Ints
    choices: Ints
    children: Ints
    costs: Floats
    violations: Floats


def require_deterministic(model: Model, method: str) -> None:
    if model.noise_size:
        raise InputError(
            f"{method} needs a deterministic problem, and this one is random. Use mcts, or rollout "
            "with a lookahead."
        )


class Graph:
    """Node 0 is the root. Paths that reach one state in as many stages share a node.

    Among paths that tie, the first is kept.

    Args:
        choices: Lists the controls to try, at most `width` in a state, as `Candidates.flat` does.
        estimate: J̃.
    """

    def __init__(
        self,
        model: Model,
        choices: Callable[[States], tuple[Ints, Ints]],
        width: int,
        root: States,
        estimate: CostToGo,
    ) -> None:
        self.model = model
        self.choices = choices
        self.width = width
        self.estimate = estimate
        self.controls = model.control_set.listed().all
        self.state_index = StateIndex(model.key_for())
        self.state_index.add(root)
        self.nodes = np.zeros(1, NODE)
        self._constrained = model.has("violation")
        self._arcs: list[Arcs] = []

    def path_to(self, node: int) -> tuple[float, float]:
        """D(x), and the violation on the way."""
        return self.nodes["distance"][node], self.nodes["violation"][node]

    def scores(self, nodes: Ints) -> Costs:
        """D(x) + J̃(x)."""
        return Costs(*_scores(self.nodes, nodes))

    def expand(self, nodes: Ints) -> Ints:
        """D(x') ← min(D(x'), D(x) + g(x, u)), for nodes of one layer and all their controls.

        Returns the children that are new or nearer.
        """
        found = []
        states = self.state_index.states[nodes]
        for part in chunks(states, self.width):
            self._arcs.append(self._step(nodes[part], states[part]))
            found.append(_relax(self.nodes, *self._arcs[-1]))
            if len(self.state_index) > (limit := capacity(states) // 2):
                raise TooLargeError(
                    f"The search passes the limit of {limit:,} states. Look less far ahead, or "
                    "prune with deepening's width."
                )
        if len(found) == 1:
            return found[0]
        children = np.concatenate([np.empty(0, int), *found])
        return children[np.sort(np.unique(children, return_index=True)[1])]

    def plan(self, node: int) -> ShortestPath:
        """The shortest path to a node."""
        (cost,), (violation,) = self.scores(np.array([node]))
        choices = []
        while node:
            choices.append(self.nodes[node]["choice"])
            node = self.nodes[node]["parent"]
        return ShortestPath(self.controls[choices[::-1]], np.inf if violation else float(cost))

    def q_factors(self) -> tuple[Ints, Costs]:
        """The root's choices, and for each the least cost of a path to a leaf, with its J̃."""
        arcs = Arcs(*map(np.concatenate, zip(*self._arcs, strict=True)))
        deepest_first = np.argsort(-self.nodes["depth"][arcs.parents], kind="stable")
        cost, violation = _back_up(self.nodes, deepest_first, *arcs)
        count = len(self._arcs[0].choices)
        return arcs.choices[:count], Costs(cost[:count], violation[:count])

    def first_choice(self, node: int, choices: Ints, q: Costs) -> int:
        """How the path to a node begins, or the shortest path that is just as good.

        Otherwise "wait, then go" would tie with "go" at every stage, for ever.
        """
        return _first_choice(self.nodes[: len(self.state_index)], node, choices, *q)

    def _step(self, nodes: Ints, states: States) -> Arcs:
        check_time()
        model = self.model
        depth = int(self.nodes["depth"][nodes[0]])
        rows, choices = self.choices(states)
        states = states[rows]
        controls = self.controls[choices]
        w = model.disturbance(states, controls, np.empty((len(rows), 0)))
        after, costs, done = model.step(states, controls, w)
        if np.isnan(costs).any():
            raise InputError("The model gave a cost that is NaN.")
        violations = np.zeros(len(rows))
        if self._constrained:
            violations = model.stage_violation(states, after)
        children = np.empty(len(rows), int)
        if np.count_nonzero(done):
            record_endings(costs[done])
            children[done] = self._number(after[done], depth + 1, ended=True)
        children[~done] = self._number(after[~done], depth + 1, ended=False)
        weight = float(model.discount) ** depth
        return Arcs(nodes[rows], choices, children, weight * costs, weight * violations)

    def _number(self, states: States, depth: int, ended: bool) -> Ints:
        numbers, fresh = self.state_index.add(states, -depth if ended else depth)
        if len(fresh):
            self.nodes = with_room(self.nodes, len(self.state_index))
            new = self.nodes[numbers[fresh[0]] : len(self.state_index)]
            new[:] = np.inf, np.inf, 0.0, 0.0, depth, ended, -1, 0, 0
            if not ended:
                cost, violation = self.estimate(states[fresh])
                if np.isnan(cost).any():
                    raise InputError("A cost-to-go is NaN. Check the costs and the terminal value.")
                new["estimate"] = self.model.discount**depth * cost
                new["later_violation"] = self.model.discount**depth * violation
        return numbers


@kernel
def _scores(nodes: Array, numbers: Ints) -> tuple[Floats, Floats]:
    cost = np.empty(len(numbers))
    violation = np.empty(len(numbers))
    for place, number in enumerate(numbers):
        cost[place] = add(nodes[number]["distance"], nodes[number]["estimate"])
        violation[place] = nodes[number]["violation"] + nodes[number]["later_violation"]
    return cost, violation


@kernel
def _relax(
    nodes: Array, parents: Ints, choices: Ints, children: Ints, costs: Floats, violations: Floats
) -> Ints:
    nearer = np.zeros(len(children), np.bool_)
    for arc in range(len(children)):
        parent = nodes[parents[arc]]
        child = nodes[children[arc]]
        distance = add(parent["distance"], costs[arc])
        violation = parent["violation"] + violations[arc]
        if child["parent"] < 0 or worse(child["distance"], child["violation"], distance, violation):
            nearer[arc] = True
            child["distance"] = distance
            child["violation"] = violation
            child["parent"] = parents[arc]
            child["choice"] = choices[arc]
            child["first"] = parent["first"] if parents[arc] else choices[arc]
    for arc in range(len(children)):  # a later arc may have done better still
        child = nodes[children[arc]]
        nearer[arc] &= child["parent"] == parents[arc] and child["choice"] == choices[arc]
    return children[nearer]


@kernel
def _back_up(
    nodes: Array,
    order: Ints,
    parents: Ints,
    choices: Ints,
    children: Ints,
    costs: Floats,
    violations: Floats,
) -> tuple[Floats, Floats]:
    """Each arc's Q-factor. A leaf is worth J̃, and any other node its best arc."""
    value = nodes["estimate"].copy()
    later = nodes["later_violation"].copy()
    value[parents] = np.inf
    later[parents] = np.inf
    q = np.empty(len(order))
    violation = np.empty(len(order))
    for arc in order:
        q[arc] = add(costs[arc], value[children[arc]])
        violation[arc] = violations[arc] + later[children[arc]]
        if worse(value[parents[arc]], later[parents[arc]], q[arc], violation[arc]):
            value[parents[arc]] = q[arc]
            later[parents[arc]] = violation[arc]
    return q, violation


@kernel
def _first_choice(nodes: Array, best: int, choices: Ints, q: Floats, violation: Floats) -> int:
    place_of = np.zeros(choices.max() + 1, np.int64)
    place_of[choices] = np.arange(len(choices))
    scores, violations = _scores(nodes, np.arange(len(nodes)))
    own = place_of[nodes[best]["first"]]
    shallowest = best
    for node in range(1, len(nodes)):
        if nodes[node]["parent"] >= 0 and nodes[node]["depth"] < nodes[shallowest]["depth"]:
            other = place_of[nodes[node]["first"]]
            if not (
                worse(scores[node], violations[node], scores[best], violations[best])
                or worse(scores[best], violations[best], scores[node], violations[node])
                or worse(q[other], violation[other], q[own], violation[own])
            ):
                shallowest = node
    return nodes[shallowest]["first"]
