"""The part of a deterministic problem's layered graph that a search has seen."""

from typing import NamedTuple

import numpy as np

from ...core.batches import chunks
from ...core.deliberation import check_time
from ...core.errors import InputError, TooLargeError
from ...core.model import Model
from ...core.numerics.state_index import StateIndex, capacity, with_room
from ...core.types import Controls, Floats, Ints, States, Value
from .candidates import Candidates

NODE = np.dtype(
    [
        ("distance", float),  # D(x): the cost of the shortest path found from the root
        ("estimate", float),  # J̃(x), discounted back to the root
        ("depth", int),
        ("ended", bool),
        ("parent", int),  # with `choice`, the last arc of that path
        ("choice", int),
    ]
)


class ShortestPath(NamedTuple):
    """A sequence of controls, and its cost with the terminal value."""

    controls: Controls
    cost: float


class Arcs(NamedTuple):
    depth: int
    parents: Ints
    choices: Ints
    children: Ints
    costs: Floats


def require_deterministic(model: Model, method: str) -> None:
    if model.noise_size:
        raise InputError(
            f"{method} needs a deterministic problem, and this one is random. Use mcts, or rollout "
            "with a lookahead."
        )


class Graph:
    """Node 0 is the root. Paths that reach one state in as many stages share a node.

    Among paths of equal cost the first is kept.
    """

    def __init__(self, candidates: Candidates, root: States, value: Value) -> None:
        self.candidates = candidates
        self.value = value
        self.model = candidates.model
        self.controls = candidates.controls
        self.state_index = StateIndex(self.model.key)
        self.nodes = np.zeros(1, NODE)
        self.state_index.add(root)
        self._arcs: list[Arcs] = []

    def scores(self, nodes: Ints) -> Floats:
        """D(x) + J̃(x), rounded so that scores which differ only by rounding error tie."""
        return np.round(self.nodes["distance"][nodes] + self.nodes["estimate"][nodes], 9)

    def expand(self, nodes: Ints) -> Ints:
        """D(x') ← min(D(x'), D(x) + g(x, u)), for nodes of one layer and all their controls.

        Returns the children that are new or nearer.
        """
        found = [np.empty(0, int)]
        states = self.state_index.states[nodes]
        for part in chunks(states, self.candidates.width):
            found.append(self._relax(self._step(nodes[part], states[part])))
            if len(self.state_index) > (limit := capacity(states) // 2):
                raise TooLargeError(
                    f"The search passes the limit of {limit:,} states. Look less far ahead, or "
                    "prune with deepening's width."
                )
        children = np.concatenate(found)
        return children[np.sort(np.unique(children, return_index=True)[1])]

    def plan(self, node: int) -> ShortestPath:
        """The shortest path to a node."""
        cost = float(self.nodes[node]["distance"] + self.nodes[node]["estimate"])
        choices = []
        while node:
            choices.append(self.nodes[node]["choice"])
            node = self.nodes[node]["parent"]
        return ShortestPath(self.controls[choices[::-1]], cost)

    def q_factors(self) -> tuple[Controls, Floats]:
        """The root's controls, and for each the least cost of a path to a leaf, with its J̃."""
        values = self.nodes["estimate"].copy()
        for arcs in self._arcs:
            values[arcs.parents] = np.inf
        for arcs in sorted(self._arcs, key=lambda arcs: -arcs.depth):
            np.minimum.at(values, arcs.parents, arcs.costs + values[arcs.children])
        root = self._arcs[0]
        return self.controls[root.choices], root.costs + values[root.children]

    def _step(self, nodes: Ints, states: States) -> Arcs:
        check_time()
        model = self.model
        depth = int(self.nodes["depth"][nodes[0]])
        rows, choices = self.candidates(states)
        states = states[rows]
        controls = self.controls[choices]
        w = model.disturbance(states, controls, np.empty((len(rows), 0)))
        after, costs, done = model.step(states, controls, w)
        if np.isnan(costs).any():
            raise InputError("The model gave a cost that is NaN.")
        children = np.empty(len(rows), int)
        children[~done] = self._number(after[~done], depth + 1, ended=False)
        children[done] = self._number(after[done], depth + 1, ended=True)
        return Arcs(depth, nodes[rows], choices, children, model.discount**depth * costs)

    def _number(self, states: States, depth: int, ended: bool) -> Ints:
        numbers, fresh = self.state_index.add(states, -depth if ended else depth)
        if len(fresh):
            estimates = 0.0 if ended else self.model.discount**depth * self.value(states[fresh])
            if np.isnan(estimates).any():
                raise InputError("A cost-to-go is NaN. Check the costs and the terminal value.")
            self.nodes = with_room(self.nodes, len(self.state_index))
            new = numbers[fresh]
            self.nodes[new] = np.inf, 0.0, depth, ended, -1, 0
            self.nodes["estimate"][new] = estimates
        return numbers

    def _relax(self, arcs: Arcs) -> Ints:
        self._arcs.append(arcs)
        nodes = self.nodes
        distances = self.nodes["distance"][arcs.parents] + arcs.costs
        order = np.argsort(distances.round(9), kind="stable")
        best = np.sort(order[np.unique(arcs.children[order], return_index=True)[1]])
        known = nodes[arcs.children[best]]
        best = best[(known["parent"] < 0) | (distances[best].round(9) < known["distance"].round(9))]
        children = arcs.children[best]
        nodes["distance"][children] = distances[best]
        nodes["parent"][children] = arcs.parents[best]
        nodes["choice"][children] = arcs.choices[best]
        return children
