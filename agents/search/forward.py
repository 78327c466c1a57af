"""Shortest paths from the current state: forward DP, and two ways to prune it."""

import heapq
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core import checks
from ...core.controls import all_controls
from ...core.deliberation import note
from ...core.errors import InputError
from ...core.forbidding import forbid_violations
from ...core.model import Model
from ...core.numerics.state_index import StateIndex, as_batch, with_room
from ...core.types import Floats, States, Value
from .agent import MAX_STAGES
from .candidates import Candidates
from .graph import Graph, ShortestPath, require_deterministic


def forward_dp(
    model: Model,
    start: States | None = None,
    *,
    lookahead: int | None = None,
    terminal: str | Value | None = None,
) -> ShortestPath:
    """The cheapest controls to the end, or for `lookahead` stages and then `terminal`.

    `start` is a batch of one state; by default, one of the model's starts.
    """
    require_deterministic(model, "Forward DP")
    start = model.initial(np.random.default_rng(0), 1) if start is None else as_batch(model, start)
    if len(start) != 1:
        raise InputError("start must be a batch of one state.")
    if lookahead is None and terminal is not None:
        raise InputError("terminal is the value after the lookahead, so give lookahead too.")
    value = _nothing if terminal is None else model.value(terminal)
    graph = Graph(Candidates(forbid_violations(model), all_controls(model)), start, value)
    if lookahead is None:
        return graph.plan(_best_end(graph))
    *_, best = iterative_deepening(graph, checks.integer("lookahead", lookahead, 1, MAX_STAGES))
    return graph.plan(best)


def _best_end(graph: Graph) -> int:
    """Without a discount, a state is expanded again in a later layer only if it is nearer there."""
    model = graph.model
    seen = StateIndex(graph.model.key)
    least = np.empty(0)
    layer = np.zeros(1, int)
    for _ in range(model.max_stages):
        if model.discount == 1:
            numbers, fresh = seen.add(graph.state_index.states[layer])
            least = with_room(least, len(seen))
            distances = graph.scores(layer)
            least[numbers[fresh]] = np.inf
            nearer = distances < least[numbers]
            layer = layer[nearer]
            least[numbers[nearer]] = distances[nearer]
        children = graph.expand(layer)
        if not len(layer := children[~graph.nodes["ended"][children]]):
            break
    if not len(ends := np.flatnonzero(graph.nodes["ended"])):
        raise InputError(
            f"No controls end the episode in {model.max_stages:,} stages. Give a lookahead."
        )
    return int(ends[graph.scores(ends).argmin()])


def iterative_deepening(
    graph: Graph, lookahead: int, margin: float = math.inf, width: int | None = None
) -> Iterator[int]:
    """Forward DP, layer by layer. Yields the node that solves the 1-step lookahead, the 2-step, ….

    It prunes nodes whose D + J̃ is over `margin` above the least, or not among the `width` least.
    """
    layer = np.zeros(1, int)
    best_ended = np.empty(0, int)
    for _ in range(lookahead):
        nodes = np.concatenate([best_ended, graph.expand(layer)])
        scores = graph.scores(nodes)
        order = np.argsort(scores, kind="stable")
        yield int(nodes[order[0]])
        nodes = nodes[order[scores[order] <= scores[order[0]] + margin]]
        ended = graph.nodes["ended"][nodes]
        layer = nodes[~ended][:width]
        best_ended = nodes[ended][:1]
        if not len(layer):
            return


def incremental_rollout(
    graph: Graph, lookahead: int, delta: float, max_states: int
) -> Iterator[int]:
    """Expand the leaf with the least D + J̃ + δ·depth, until that leaf is in the last layer.

    Ties go to the deeper leaf, and the end of an episode counts as in the last layer. Until it
    yields that leaf, it yields the node with the least D + J̃ so far.
    """
    leaves: list[tuple[Any, ...]] = []
    node = 0
    arrivals = itertools.count()
    expanded_at = {}
    best = np.empty(0, int)
    while True:
        expanded_at[node] = graph.nodes["distance"][node]
        children = graph.expand(np.array([node]))
        depths = graph.nodes["depth"][children]
        ended = graph.nodes["ended"][children]
        # Counted from the last layer, so that a huge δ cannot swamp the costs there.
        priorities = graph.scores(children) - delta * np.where(ended, 0, lookahead - depths)
        for leaf in zip(priorities.tolist(), -depths, arrivals, children.tolist(), strict=False):
            heapq.heappush(leaves, leaf)
        node = heapq.heappop(leaves)[-1]
        while expanded_at.get(node) == graph.nodes["distance"][node]:  # queued twice
            node = heapq.heappop(leaves)[-1]
        if graph.nodes["ended"][node] or graph.nodes["depth"][node] == lookahead:
            yield node
            return
        rivals = np.concatenate([best, children])
        best = rivals[[graph.scores(rivals).argmin()]]
        yield int(best[0])
        if len(graph.state_index) > max_states:
            note(f"the search was stopped at the limit of {max_states:,} states")
            return


def _nothing(states: States) -> Floats:
    return np.zeros(len(states))
