"""Shortest paths from the current state: forward DP, and two ways to prune it."""

import heapq
import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...core import checks
from ...core.agent import note
from ...core.errors import InputError
from ...core.model import Model
from ...core.numerics.costs import TIE, Costs, least, least_of, no_costs, ranked, violating_nothing
from ...core.numerics.state_index import StateIndex, as_batch, with_room
from ...core.types import Floats, Ints, States, Value
from ..lookahead import MAX_STAGES, candidates_for
from .graph import Graph, ShortestPath, require_deterministic

DELTA = 0.02  # of the least Q-factor of one-step lookahead


def forward_dp(
    model: Model,
    start: States | None = None,
    *,
    lookahead: int | None = None,
    terminal: str | Value | None = None,
) -> ShortestPath:
    """The cheapest controls to the end, or for `lookahead` stages and then `terminal`.

    Args:
        model: A deterministic problem with finitely many controls.
        start: A batch of one state; by default, one of the model's starts.
        lookahead: How many stages to plan. By default, to the end.
        terminal: The cost-to-go after the lookahead: a name from `model.values`, or a function.
    """
    require_deterministic(model, "Forward DP")
    start = model.initial(np.random.default_rng(0), 1) if start is None else as_batch(model, start)
    if len(start) != 1:
        raise InputError("start must be a batch of one state.")
    if lookahead is None and terminal is not None:
        raise InputError("terminal is the value after the lookahead, so give lookahead too.")
    estimate = _nothing if terminal is None else partial(violating_nothing, model.value(terminal))
    candidates = candidates_for(model, shortlist="all")
    graph = Graph(model, partial(candidates.flat, first=None), candidates.width, start, estimate)
    if lookahead is None:
        return graph.plan(_best_end(graph))
    *_, best = iterative_deepening(graph, checks.integer("lookahead", lookahead, 1, MAX_STAGES))
    return graph.plan(best)


def _best_end(graph: Graph) -> int:
    """Without a discount, a state is expanded again in a later layer only if it is nearer there."""
    model = graph.model
    seen = StateIndex(model.key_for())
    nearest = np.empty(0, int)  # for each state seen, its node with the least D
    layer = np.zeros(1, int)
    best = np.empty(0, int)
    for _ in range(model.max_stages):
        if model.discount == 1:
            numbers, fresh = seen.add(graph.state_index.states[layer])
            nearest = with_room(nearest, len(seen))
            nearest[numbers[fresh]] = layer[fresh]
            _, which = least_of([graph.scores(nearest[numbers]), graph.scores(layer)])
            nearest[numbers[which == 1]] = layer[which == 1]
            layer = layer[nearest[numbers] == layer]
        children = graph.expand(layer)
        ended = graph.nodes["ended"][children]
        best = _best_of(graph, np.concatenate([best, children[ended]]))
        layer = children[~ended]
        if len(best):  # a violation never falls
            layer = layer[graph.scores(layer).violation <= graph.scores(best).violation]
        if not len(layer):
            break
    if not len(best):
        raise InputError(
            f"No controls end the episode in {model.max_stages:,} stages. Give a lookahead."
        )
    return int(best[0])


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
        cost, violation = graph.scores(nodes)
        order = ranked(cost, violation)
        yield int(nodes[order[0]])
        if margin < math.inf:
            bar = cost[order[0]] + margin
            near = (cost <= bar + TIE * abs(bar)) & (violation <= violation[order[0]] * (1 + TIE))
            order = order[near[order]]
        nodes = nodes[order]
        ended = graph.nodes["ended"][nodes]
        layer = nodes[~ended][:width]
        best_ended = nodes[ended][:1]
        if not len(layer):
            return


def incremental_rollout(
    graph: Graph, lookahead: int, delta: float | None, max_states: int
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
        expanded_at[node] = graph.path_to(node)
        children = graph.expand(np.array([node]))
        depths = graph.nodes["depth"][children]
        ended = graph.nodes["ended"][children]
        cost, violation = graph.scores(children)
        if node == 0:
            size = _size(cost[ranked(cost, violation)])
        charge = DELTA * size if delta is None else delta
        # Counted from the last layer, so that a huge δ cannot swamp the costs there.
        stages_left = np.where(ended, 0, lookahead - depths)
        best = _best_of(graph, np.concatenate([best, children]))
        if np.count_nonzero(violation):
            # Where only the base policy violates, more lookahead may not: it only counts as dear.
            avoidable = (stages_left > 0) & (graph.nodes["later_violation"][children] > 0)
            dear = np.maximum(cost, graph.scores(best).cost) + size
            cost = np.where(avoidable & (violation > graph.scores(best).violation), dear, cost)
            violation = np.where(avoidable, graph.nodes["violation"][children], violation)
        priorities = _rounded(cost) - charge * stages_left
        ranks = _rounded(violation).tolist(), priorities.tolist(), (-depths).tolist()
        for leaf in zip(*ranks, arrivals, children.tolist(), strict=False):
            heapq.heappush(leaves, leaf)
        node = heapq.heappop(leaves)[-1]
        while expanded_at.get(node) == graph.path_to(node):
            node = heapq.heappop(leaves)[-1]  # it was queued twice
        if graph.nodes["ended"][node] or graph.nodes["depth"][node] == lookahead:
            yield node
            return
        yield int(best[0])
        if len(graph.state_index) > max_states:
            note(f"the search was stopped at the limit of {max_states:,} states")
            return


def _best_of(graph: Graph, nodes: Ints) -> Ints:
    """The first node with the least D + J̃, in an array that is empty if there are none."""
    cost, violation = graph.scores(nodes)
    return nodes[least(cost[None], violation[None])[0]][:1]


def _size(costs: Floats) -> float:
    """That of the first cost which is neither 0 nor infinite."""
    return next((abs(cost) for cost in costs.tolist() if 0 < abs(cost) < math.inf), 0.0)


def _rounded(values: Floats) -> Floats:
    """To about eleven digits, so that values which differ only by rounding tie in a heap."""
    fractions, exponents = np.frexp(values)
    return np.ldexp(np.rint(fractions * 2.0**36), exponents - 36)


def _nothing(states: States) -> Costs:
    return no_costs(len(states))
