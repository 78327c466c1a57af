"""The way down a Monte Carlo tree as one kernel, for a compiled class.

It is `Tree.go_down` with the model compiled in, and builds the same tree. That saves the dozens of
calls from Python that each level takes, which are most of the time of a small search.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from ...core.numerics.jit import kernel
from ...core.numerics.simulator import record_ending
from ...core.numerics.state_index import ENTRY_BYTES, look_up, refill
from ...core.policy import Policy
from ...core.types import Array, Ints, Mask, States, Streams
from . import backup, selection
from .records import END, NODE, ROOT
from .tree import SampledTree, TreeSettings

FIRST_ROOM = 256
Table: TypeAlias = tuple[Ints, Array, Ints]
"""As in `StateIndex`: the slots, each state's words, and its depth."""


@runtime_checkable
class CompilesPlanners(Protocol):
    def planner_kernel(self, policy: Policy, planner: type) -> Callable[..., Any] | None:
        """`planner(loops).run`, compiled with the model. None if the policy is not compiled."""


class DeclinedError(Exception):
    """The model has failed in the kernel. The same search, level by level, will name the cause."""


class CompiledTree(SampledTree):
    """Its states are rows of words, which the kernel numbers by a hash table of its own."""

    def __init__(
        self, settings: TreeSettings, root: States, seed: int, descent: Callable[..., Any]
    ) -> None:
        super().__init__(settings, root, seed)
        self.descent = descent

    def plant(self, root: States) -> None:
        self._root = root
        self._table = first_table(np.ascontiguousarray(root).reshape(-1).view(np.uint64))
        self._state_count = ROOT + 1

    def states_of(self, nodes: Ints) -> States:
        words = self._table[1].take(nodes, axis=0).reshape(-1)
        return words.view(self._root.dtype).reshape(-1, *self._root.shape[1:])

    @property
    def node_bytes(self) -> int:
        return self._state_count * (self._root.nbytes + ENTRY_BYTES + NODE.itemsize)

    def go_down(self, count: int) -> tuple[Ints, Ints, Streams]:
        settings = self.settings
        tree = self.nodes, self.edges, self.arcs
        sizes = self._state_count, self._edge_count, self._arc_count
        stops = settings.stops(0), settings.stops(settings.lookahead)
        search = count, settings.lookahead, settings.exploration, self.seed, *stops
        if (found := self.descent(tree, self._table, sizes, search)) is None:
            raise DeclinedError
        tree, self._table, sizes, costliest, way = found
        self.nodes, self.edges, self.arcs = tree
        self._state_count, self._edge_count, self._arc_count = sizes
        if settings.base_cost.horizon is None:
            record_ending(costliest)
        return way


class Descent:
    """Only the constructor runs in Python. `loops` has the model's kernels, on words."""

    def __init__(self, loops: Any) -> None:
        self.loops = loops
        self.noise_size = int(not loops.is_deterministic)
        self.base_is_first = loops.function is not None and not loops.is_random

    def run(self, tree: Any, table: Any, sizes: Any, search: Any, address: int) -> Any:
        nodes, edges, arcs = tree
        state_count, edge_count, arc_count = sizes
        count, lookahead, exploration, seed, stops, last_stops = search
        nodes[ROOT]["waiting"] = count
        level = np.full(1, ROOT)
        unexpanded = np.full(0 if edge_count else 1, ROOT)
        visited = np.empty(0, np.int64)
        leaves = np.empty(count, np.int64)  # a simulation stops at most once
        leaf_streams = np.empty(count, np.uint64)
        leaf_count = 0
        costliest = -np.inf
        for depth in range(1, lookahead + 1):
            visited = np.concatenate((visited, level))
            if len(unexpanded):
                owners, choices = self.choices(rows_of(table[1], unexpanded), unexpanded, address)
                edges = grown(edges, edge_count + len(owners))
                selection.attach(nodes, edges, edge_count, owners, choices)
                edge_count += len(owners)

            parents, taken, choices, counts, streams, noise = selection.select(
                nodes, edges, level, exploration, seed, self.noise_size
            )
            after = np.zeros(len(taken) * self.loops.width, np.int64)
            costs = np.empty(len(taken))
            done = np.empty(len(taken), np.bool_)
            numbers = noise.ravel() if self.noise_size else costs
            results = after, costs, done
            self.loops.step_drawing(rows_of(table[1], parents), choices, numbers, results, address)
            violations = np.empty(len(taken) if self.loops.is_constrained else 0)
            if self.loops.is_constrained:
                self.loops.violation(after, violations)
            table, children, state_count = numbered(table, state_count, after, done, depth)
            nodes = grown(nodes, state_count)
            for row in range(len(done)):
                if done[row] and costs[row] < np.inf:
                    costliest = max(costliest, costs[row])
            arcs = grown(arcs, arc_count + len(taken))
            arc_count = backup.link(
                nodes, edges, arcs, arc_count, taken, children, costs, violations, counts
            )

            level, unexpanded, stopped, stopped_streams = selection.arrive(
                nodes, children, counts, streams, stops if depth < lookahead else last_stops
            )
            for place in range(len(stopped)):
                leaves[leaf_count] = stopped[place]
                leaf_streams[leaf_count] = stopped_streams[place]
                leaf_count += 1
            if not len(level):
                break
        sizes = state_count, edge_count, arc_count
        way = visited, leaves[:leaf_count], leaf_streams[:leaf_count]
        return (nodes, edges, arcs), table, sizes, costliest, way

    def choices(self, states: Array, owners: Ints, address: int) -> tuple[Ints, Ints]:
        mask = np.empty(len(owners) * self.loops.controls.width, np.bool_)
        self.loops.legal(states, mask)
        firsts = np.full(len(owners), -1)
        if self.base_is_first:
            self.loops.act(states, np.empty(len(owners)), firsts, address)
        return listed(owners, firsts, mask)


@kernel
def listed(owners: Ints, firsts: Ints, mask: Array) -> tuple[Ints, Ints]:
    """Each owner's first choice, unless it is -1, and then its other legal ones."""
    nodes = np.empty(len(mask) + len(owners), np.int64)
    choices = np.empty(len(nodes), np.int64)
    count = 0
    width = len(mask) // len(owners)
    for row, owner in enumerate(owners):
        legal = 0
        if firsts[row] >= 0:
            nodes[count], choices[count] = owner, firsts[row]
            count += 1
        for choice in range(width):
            legal += mask[row * width + choice]
            if mask[row * width + choice] and choice != firsts[row]:
                nodes[count], choices[count] = owner, choice
                count += 1
        if not legal:
            raise ValueError("a state has no legal control")
    return nodes[:count], choices[:count]


@kernel
def first_table(root: Array) -> Table:
    """The root, which also takes the number of END."""
    held = np.empty((FIRST_ROOM, len(root)), np.uint64)
    layers = np.empty(FIRST_ROOM, np.int32)
    for column, word in enumerate(root):
        held[END, column] = held[ROOT, column] = word
    layers[END] = -1
    layers[ROOT] = 0
    return _hashed(held, layers, ROOT + 1)


@kernel
def numbered(
    table: Table, count: int, after: Array, done: Mask, depth: int
) -> tuple[Table, Ints, int]:
    """The table with the next states in it, the node of each, and how many there are now."""
    slots, held, layers = table
    if count + len(done) > len(held):
        room = np.empty((count + len(done), held.shape[1]), np.uint64)
        slots, held, layers = _hashed(
            np.concatenate((held, room)), grown(layers, len(held) + len(room)), count
        )
    words = after.view(np.uint64).reshape(len(done), held.shape[1])
    if not done.any():
        children, fresh = look_up(slots, held, layers, count, words, depth, True)
    else:
        children = np.full(len(done), END)
        children[~done], fresh = look_up(slots, held, layers, count, words[~done], depth, True)
    return (slots, held, layers), children, count + len(fresh)


@kernel
def _hashed(held: Array, layers: Ints, count: int) -> Table:
    size = 1
    while size < 2 * len(held):
        size *= 2
    slots = np.full(size, -1, np.int32)
    refill(slots, held, layers, count)
    return slots, held, layers


@kernel
def rows_of(words: Array, rows: Ints) -> Array:
    """Some rows of a matrix of words, as one flat array."""
    width = words.shape[1]
    flat = np.empty(len(rows) * width, np.int64)
    for place, row in enumerate(rows):
        for column in range(width):
            flat[place * width + column] = words[row, column]
    return flat


@kernel
def grown(records: Array, size: int) -> Array:
    """`with_room`, in compiled code."""
    if size <= len(records):
        return records
    larger = np.zeros(max(size, 2 * len(records), 256), records.dtype)
    for place in range(len(records)):
        larger[place] = records[place]
    return larger
