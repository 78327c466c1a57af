"""The tree of a Monte Carlo search, in arrays. Paths to one state at one depth share a node.

A node is a state, an edge is one of its controls, and an arc is an outcome of that control, which
leads to the next node. `Tree.run_wave` is the algorithm. `records.py` says what the arrays hold,
and `selection.py` and `backup.py` have the compiled loops over them.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.agent import check_time
from ...core.model import chunks
from ...core.numerics.simulator import record_endings
from ...core.numerics.state_index import ENTRY_BYTES, StateIndex, with_room
from ...core.types import Array, Controls, Disturbances, Floats, Ints, States, Streams
from ..lookahead import BaseCost
from . import backup, selection
from .records import ARC, EDGE, END, NODE, ROOT

NO_VIOLATIONS = np.empty(0)
LEAF_SAMPLES = 8


@dataclass(frozen=True)
class TreeSettings:
    """What stays the same from one decision to the next."""

    base_cost: BaseCost
    choices: Callable[[States], tuple[Ints, Ints]]
    """Lists the controls to try, as `Candidates.flat` does."""
    width: int
    """The most that one state has."""
    lookahead: int
    exploration: float
    noisy: bool
    """Whether Q-factors are means of random samples."""

    def stops(self, depth: int) -> int:
        """How many simulations end at a node before any goes on from it."""
        if not self.noisy:
            return 1
        return LEAF_SAMPLES if depth < self.lookahead else sys.maxsize


class Tree:
    """The search, apart from how arcs get their weights and leaves their values."""

    arcs_per_edge = 1
    """About how many a new edge brings with it."""

    def __init__(self, settings: TreeSettings, root: States, seed: int) -> None:
        self.settings = settings
        self.model = settings.base_cost.model
        self.controls = self.model.control_set.listed().all
        self.constrained = self.model.has("violation")
        self.seed = seed
        self.plant(root)
        self.nodes = np.zeros(256, NODE)
        self.edges = np.zeros(0, EDGE)
        self.arcs = np.zeros(0, ARC)
        self._edge_count = 0
        self._arc_count = 1

    def run_wave(self, count: int) -> None:
        """A wave of simulations: selection, expansion, simulation and backpropagation."""
        visited, leaves, streams = self.go_down(count)
        self._score(leaves, streams)  # simulation: the base policy plays on from the leaves
        self._back_up(visited)  # backpropagation: J and Q, upwards

    def go_down(self, count: int) -> tuple[Ints, Ints, Streams]:
        """Returns the nodes passed, and the leaf and the stream of each simulation that stops.

        They go down together, so that each level takes one call of the model. A node is expanded
        when the first simulation has to go on from it, just before that one selects a control.
        """
        level = np.array([ROOT])  # the nodes at which simulations wait to go on
        self.nodes["waiting"][ROOT] = count
        unexpanded = level[:0] if self._edge_count else level
        visited = []
        stopped = []
        for depth in range(1, self.settings.lookahead + 1):
            visited.append(level)
            self._expand(unexpanded, depth)  # expansion: give a node its controls
            arrivals = self._descend(level, depth)  # selection: pick a control, and take one step
            stops = self.settings.stops(depth)
            level, unexpanded, *leaves = selection.arrive(self.nodes, *arrivals, stops)
            stopped.append(leaves)
            if not len(level):
                break
        return np.concatenate(visited), *map(np.concatenate, zip(*stopped, strict=True))  # type: ignore[return-value]

    def root(self) -> tuple[Array, int]:
        """A copy of the root's edges that have a Q-factor, and the place of the best."""
        edges = self.edges[: self.nodes["last"][ROOT]]
        return edges[edges["arc"] > 0], int(self.nodes["best"][ROOT])

    @property
    def size(self) -> int:
        """About how many bytes are in use."""
        return self.node_bytes + self._edge_count * EDGE.itemsize + self._arc_count * ARC.itemsize

    @property
    def node_bytes(self) -> int:
        states = self.state_index.states
        return len(states) * (states[:1].nbytes + ENTRY_BYTES + NODE.itemsize)

    def plant(self, root: States) -> None:
        self.state_index = StateIndex(self.model.key_for())
        self.state_index.add(root, -1)  # takes the number of END
        self.state_index.add(root, 0)

    def states_of(self, nodes: Ints) -> States:
        return self.state_index.states.take(nodes, axis=0)

    def _expand(self, bare: Ints, depth: int) -> None:
        """Give edges to nodes that have none."""
        if not len(bare):
            return
        states = self.state_index.states[bare]
        for part in chunks(states, self.settings.width):
            rows, choices = self.settings.choices(states[part])
            first = self._edge_count
            self._edge_count = self._edge_count + len(rows)
            self.edges = with_room(self.edges, self._edge_count)
            selection.attach(self.nodes, self.edges, first, bare[part][rows], choices)
            self._on_new_edges(first, bare[part][rows], depth)

    def _descend(self, level: Ints, depth: int) -> tuple[Ints, Floats, Streams]:
        """One stage of each waiting simulation. Returns where, how many and on what stream."""
        model = self.model
        settings = self.settings
        parents, taken, choices, counts, streams, noise = selection.select(
            self.nodes, self.edges, level, settings.exploration, self.seed, model.noise_size
        )
        states, controls = self._pairs(parents, choices)
        children, costs, violations = self._step(
            states, controls, model.disturbance(states, controls, noise), depth
        )
        self._on_transitions(taken, children, costs, violations, counts)
        return children, counts, streams

    def _pairs(self, nodes: Ints, choices: Ints) -> tuple[States, Controls]:
        return self.states_of(nodes), self.controls.take(choices, axis=0)

    def _step(
        self, states: States, controls: Controls, w: Disturbances, depth: int
    ) -> tuple[Ints, Floats, Floats]:
        """The next nodes, which are made if they are new, the stage costs and violations."""
        check_time()
        after, costs, done = self.model.step(states, controls, w)
        if np.count_nonzero(done):
            if self.settings.base_cost.horizon is None:
                record_endings(costs[done])
            children = np.full(len(done), END)
            going = np.flatnonzero(~done)
            children[going] = self.state_index.add(after.take(going, axis=0), depth)[0]
        else:
            children = self.state_index.add(after, depth)[0]
        self.nodes = with_room(self.nodes, len(self.state_index))
        if not self.constrained:
            return children, costs, NO_VIOLATIONS
        return children, costs, self.model.stage_violation(states, after)

    def _link(
        self, taken: Ints, children: Ints, costs: Floats, violations: Floats, weights: Floats
    ) -> None:
        self.arcs = with_room(self.arcs, self._arc_count + len(taken))
        self._arc_count = backup.link(
            self.nodes,
            self.edges,
            self.arcs,
            self._arc_count,
            taken,
            children,
            costs,
            violations,
            weights,
        )

    def _back_up(self, nodes: Ints) -> None:
        discount = float(self.model.discount)
        backup.back_up(self.nodes, self.edges, self.arcs, nodes, discount, self.settings.noisy)

    def _on_new_edges(self, first: int, owners: Ints, depth: int) -> None:
        """The edges from `first` on were just given to these nodes."""

    def _on_transitions(
        self, taken: Ints, children: Ints, costs: Floats, violations: Floats, counts: Floats
    ) -> None: ...

    def _score(self, leaves: Ints, streams: Streams) -> None:
        """A wave's simulations stopped at these nodes. `SampledTree` plays on from them.

        `ExactTree` has nothing to do, since it values each node as soon as expansion makes it.
        """


class SampledTree(Tree):
    """An arc weighs as many simulations as took it, and a leaf is worth the mean of its own."""

    def _on_transitions(
        self, taken: Ints, children: Ints, costs: Floats, violations: Floats, counts: Floats
    ) -> None:
        self._link(taken, children, costs, violations, counts)

    def _score(self, leaves: Ints, streams: Streams) -> None:
        if len(leaves):
            costs = self.settings.base_cost.sample(self.states_of(leaves), streams)
            backup.score_leaves(self.nodes, leaves, *costs)


class ExactTree(Tree):
    """An arc weighs its probability, and a leaf its exact cost. Simulations only steer growth."""

    def __init__(self, settings: TreeSettings, root: States, seed: int) -> None:
        super().__init__(settings, root, seed)
        self.arcs_per_edge = self.model.branching

    def _on_new_edges(self, first: int, owners: Ints, depth: int) -> None:
        states, controls = self._pairs(owners, self.edges["choice"][first : first + len(owners)])
        for part in chunks(states, self.model.branching):
            rows, w, probabilities = self.model.outcomes(states[part], controls[part])
            order = np.argsort(rows, kind="stable")
            order = order[probabilities[order] > 0]
            known = len(self.state_index)
            rows = part.start + rows[order]
            children, costs, violations = self._step(states[rows], controls[rows], w[order], depth)
            self._link(first + rows, children, costs, violations, probabilities[order])
            if len(fresh := np.arange(known, len(self.state_index))):
                backup.score_leaves(
                    self.nodes,
                    fresh,
                    *self.settings.base_cost.expected(self.state_index.states[known:]),
                )
        self._back_up(np.unique(owners))
