"""The tree of a Monte Carlo search, in arrays. Paths to one state at one depth share a node."""

import sys
from dataclasses import dataclass

import numpy as np

from ...core.batches import chunks
from ...core.deliberation import check_time
from ...core.model import FiniteModel
from ...core.numerics.simulator import Simulator
from ...core.numerics.state_index import ENTRY_BYTES, StateIndex, with_room
from ...core.types import Array, Controls, Disturbances, Floats, Ints, States, Streams, Value
from . import backup, selection
from .candidates import Candidates
from .records import ARC, EDGE, END, NODE, ROOT

LEAF_SAMPLES = 8


@dataclass(frozen=True)
class Rules:
    """What stays the same from one decision to the next."""

    candidates: Candidates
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

    def __init__(self, rules: Rules, root: States, seed: int) -> None:
        self.rules = rules
        self.model = rules.candidates.model
        self.seed = seed
        self.state_index = StateIndex(self.model.key)
        self.state_index.add(root, -1)  # takes the number of END
        self.state_index.add(root, 0)
        self.nodes = np.zeros(256, NODE)
        self.edges = np.zeros(0, EDGE)
        self.arcs = np.zeros(0, ARC)
        self._edge_count = 0
        self._arc_count = 1

    def simulate(self, count: int) -> None:
        """Send a wave of simulations down the tree, score its leaves, and back the costs up."""
        rules = self.rules
        visited = []
        stopped = []
        level = np.array([ROOT])
        self.nodes["waiting"][ROOT] = count
        bare = level[:0] if self._edge_count else level
        for depth in range(1, rules.lookahead + 1):
            visited.append(level)
            self._expand(bare, depth)
            arrivals = self._descend(level, depth)
            level, bare, *leaves = selection.arrive(self.nodes, *arrivals, rules.stops(depth))
            stopped.append(leaves)
            if not len(level):
                break
        self._score(*map(np.concatenate, zip(*stopped, strict=True)))
        self._back_up(np.concatenate(visited))

    def root(self) -> tuple[Array, int]:
        """A copy of the root's edges that have a Q-factor, and the place of the best."""
        edges = self.edges[: self.nodes["last"][ROOT]]
        return edges[edges["arc"] > 0], int(self.nodes["best"][ROOT])

    @property
    def size(self) -> int:
        """About how many bytes are in use."""
        per_node = self.state_index.states[:1].nbytes + ENTRY_BYTES + NODE.itemsize
        links = self._edge_count * EDGE.itemsize + self._arc_count * ARC.itemsize
        return len(self.state_index) * per_node + links

    def _expand(self, bare: Ints, depth: int) -> None:
        """Give edges to nodes that have none."""
        if not len(bare):
            return
        states = self.state_index.states[bare]
        candidates = self.rules.candidates
        for part in chunks(states, candidates.width):
            rows, choices = candidates(states[part])
            first = self._edge_count
            self._edge_count = self._edge_count + len(rows)
            self.edges = with_room(self.edges, self._edge_count)
            selection.attach(self.nodes, self.edges, first, bare[part][rows], choices)
            self._on_new_edges(first, bare[part][rows], depth)

    def _descend(self, level: Ints, depth: int) -> tuple[Ints, Floats, Streams]:
        """One stage of each waiting simulation. Returns where, how many and on what stream."""
        model = self.model
        rules = self.rules
        parents, taken, choices, counts, streams, noise = selection.select(
            self.nodes, self.edges, level, rules.exploration, self.seed, model.noise_size
        )
        states, controls = self._pairs(parents, choices)
        children, costs = self._step(
            states, controls, model.disturbance(states, controls, noise), depth
        )
        self._on_transitions(taken, children, costs, counts)
        return children, counts, streams

    def _pairs(self, nodes: Ints, choices: Ints) -> tuple[States, Controls]:
        controls = self.rules.candidates.controls
        return self.state_index.states.take(nodes, axis=0), controls.take(choices, axis=0)

    def _step(
        self, states: States, controls: Controls, w: Disturbances, depth: int
    ) -> tuple[Ints, Floats]:
        """The next nodes, which are made if they are new, and the stage costs."""
        check_time()
        after, costs, done = self.model.step(states, controls, w)
        if np.count_nonzero(done):
            children = np.full(len(done), END)
            going = np.flatnonzero(~done)
            children[going] = self.state_index.add(after.take(going, axis=0), depth)[0]
        else:
            children = self.state_index.add(after, depth)[0]
        self.nodes = with_room(self.nodes, len(self.state_index))
        return children, costs

    def _link(self, taken: Ints, children: Ints, costs: Floats, weights: Floats) -> None:
        self.arcs = with_room(self.arcs, self._arc_count + len(taken))
        self._arc_count = backup.link(
            self.nodes, self.edges, self.arcs, self._arc_count, taken, children, costs, weights
        )

    def _back_up(self, nodes: Ints) -> None:
        discount = float(self.model.discount)
        backup.back_up(self.nodes, self.edges, self.arcs, nodes, discount, self.rules.noisy)

    def _on_new_edges(self, first: int, owners: Ints, depth: int) -> None:
        """The edges from `first` on were just given to these nodes."""

    def _on_transitions(
        self, taken: Ints, children: Ints, costs: Floats, counts: Floats
    ) -> None: ...

    def _score(self, leaves: Ints, streams: Streams) -> None:
        """A wave's simulations stopped at these nodes."""


class SampledTree(Tree):
    """An arc weighs as many simulations as took it, and a leaf is worth the mean of its own."""

    def __init__(self, simulator: Simulator, rules: Rules, root: States, seed: int) -> None:
        super().__init__(rules, root, seed)
        self.simulator = simulator

    def _on_transitions(self, taken: Ints, children: Ints, costs: Floats, counts: Floats) -> None:
        self._link(taken, children, costs, counts)

    def _score(self, leaves: Ints, streams: Streams) -> None:
        if len(leaves):
            costs = self.simulator.play(self.state_index.states.take(leaves, axis=0), None, streams)
            backup.score_leaves(self.nodes, leaves, costs)


class ExactTree(Tree):
    """An arc weighs its probability, and a leaf is worth `value`. Simulations only steer growth."""

    model: FiniteModel

    def __init__(self, value: Value, rules: Rules, root: States, seed: int) -> None:
        super().__init__(rules, root, seed)
        self.value = value
        self.arcs_per_edge = self.model.branching

    def _on_new_edges(self, first: int, owners: Ints, depth: int) -> None:
        states, controls = self._pairs(owners, self.edges["choice"][first : first + len(owners)])
        for part in chunks(states, self.model.branching):
            rows, w, probabilities = self.model.outcomes(states[part], controls[part])
            order = np.argsort(rows, kind="stable")
            order = order[probabilities[order] > 0]
            known = len(self.state_index)
            rows = part.start + rows[order]
            children, costs = self._step(states[rows], controls[rows], w[order], depth)
            self._link(first + rows, children, costs, probabilities[order])
            if len(fresh := np.arange(known, len(self.state_index))):
                backup.score_leaves(self.nodes, fresh, self.value(self.state_index.states[known:]))
        self._back_up(np.unique(owners))
