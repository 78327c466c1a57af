"""The way back up a Monte Carlo tree: from transitions and leaves to Q-factors."""

from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.numerics.costs import add, worse
from ...core.numerics.jit import inlined, kernel
from ...core.types import Array, Floats, Ints
from .records import ROOT

LEAST_SPREAD = 1e-9  # of the mean, so that controls whose costs tie are tried in turn


@kernel
def back_up(
    nodes: Array, edges: Array, arcs: Array, visited: Ints, discount: float, noisy: bool
) -> None:
    """Q(x, u) = the mean of g + αJ(x') over the arcs, and J(x) = min over u of Q, last x first.

    Where the Q-factors are noisy, `_choose` guards that minimum against luck.
    """
    for number in visited[::-1]:
        node = nodes[number]
        end = nodes[number]["first"]
        while end < node["last"] and edges[end]["arc"]:
            _update(edges[end], nodes, arcs, discount)
            end += 1
        own = edges[node["first"] : end]
        node["spread"] = max(_spread(own), nodes[ROOT]["spread"] if number != ROOT else 0.0)
        _choose(node, own, noisy)


@inlined
def _choose(node: Any, edges: Array, noisy: bool) -> None:
    """Less violation first, then less cost. A tie goes to the edge that needs the shallower tree.

    Otherwise "wait, then go" would tie with "go" at every stage, for ever.
    """
    best = 0
    least = np.inf
    for place in range(len(edges)):
        edge = edges[place]
        q = edge["q"]
        doubt = 0.0
        if noisy:
            # The least of several noisy means is too low. So each is pooled with the node's
            # costs as a leaf, and has to win by its standard error.
            count = edge["visits"] + node["stops"]
            q = (edge["visits"] * q + node["total"]) / count
            doubt = node["spread"] / np.sqrt(count)
        safest = edges[best]["violation"]
        wins = place == 0 or worse(least, safest, q + doubt, edge["violation"])
        if not wins and edge["depth"] < edges[best]["depth"] - 1e-9 and q < np.inf:
            wins = not worse(q + doubt, edge["violation"], least, safest)
        if wins:
            best = place
            least = q + doubt
            node["value"] = q
    node["best"] = best
    node["variance"] = edges[best]["variance"]
    node["violation"] = edges[best]["violation"]
    stops = max(1, node["stops"])
    improved = worse(
        node["total"] / stops, node["violations"] / stops, node["value"], node["violation"]
    )
    node["depth"] = edges[best]["depth"] if improved else 0.0


@kernel
def _update(edge: Array, nodes: Array, arcs: Array, discount: float) -> None:
    weight = total = squares = violation = depth = 0.0
    number = edge["arc"]
    while number:
        arc = arcs[number]
        child = nodes[arc["child"]]
        later = discount * child["value"]
        variance = discount**2 * child["variance"]
        weight += arc["weight"]
        total = add(total, add(arc["total"], arc["weight"] * later))
        squares += arc["squares"] + 2 * arc["total"] * later + arc["weight"] * (later**2 + variance)
        violation += arc["violations"] + arc["weight"] * discount * child["violation"]
        depth += arc["weight"] * child["depth"]
        number = arc["next"]
    edge["q"] = total / weight
    edge["variance"] = max(0.0, squares / weight - edge["q"] ** 2)
    edge["violation"] = violation / weight
    edge["depth"] = 1 + depth / weight


@kernel
def _spread(edges: Array) -> float:
    """The standard deviation of the cost if all controls with a finite one were equally likely."""
    count = 0
    total = 0.0
    squares = 0.0
    for place in range(len(edges)):
        q = edges[place]["q"]
        if q < np.inf:
            count = count + 1
            total = total + q
            squares = squares + q**2 + edges[place]["variance"]
    mean = total / max(1, count)
    return np.sqrt(max(0.0, squares / max(1, count) - mean**2)) + LEAST_SPREAD * abs(mean)


@kernel
def link(
    nodes: Array,
    edges: Array,
    arcs: Array,
    count: int,
    taken: Ints,
    children: Ints,
    costs: Floats,
    violations: Floats,
    weights: Floats,
) -> int:
    """Add transitions, listed edge by edge, to the `count` arcs. Returns their new count.

    `violations` is empty if the model has no constraints.
    """
    for row in range(len(taken)):
        _check(costs[row])
        edge = edges[taken[row]]
        child = nodes[children[row]]
        if not row or taken[row] != taken[row - 1]:
            number = edge["arc"]
            while number:
                nodes[arcs[number]["child"]]["arc"] = number
                number = arcs[number]["next"]
        if not child["arc"] or arcs[child["arc"]]["edge"] != taken[row]:
            arc = arcs[count]
            arc["edge"], arc["child"], arc["next"] = taken[row], children[row], edge["arc"]
            edge["arc"] = child["arc"] = count
            count += 1
        arc = arcs[child["arc"]]
        weight = weights[row]
        arc["weight"] += weight
        arc["total"] += weight * costs[row]
        arc["squares"] += weight * costs[row] ** 2
        if len(violations):
            arc["violations"] += weight * violations[row]
    return count


@kernel
def score_leaves(nodes: Array, leaves: Ints, costs: Floats, violations: Floats) -> None:
    for row in range(len(leaves)):
        _check(costs[row])
        node = nodes[leaves[row]]
        node["total"] += costs[row]
        node["squares"] += costs[row] ** 2
        node["violations"] += violations[row]
        node["violation"] = node["violations"] / max(1, node["stops"])
        node["value"] = node["total"] / max(1, node["stops"])
        node["variance"] = node["squares"] / max(1, node["stops"]) - node["value"] ** 2


@inlined
def _check(cost: float) -> None:
    if not cost > -np.inf:
        raise InputError("A cost is NaN or minus infinity. Check the model and the terminal value.")
