"""The way back up a Monte Carlo tree: from transitions and leaves to Q-factors."""

import numpy as np

from ...core.errors import InputError
from ...core.numerics.jit import inlined, kernel
from ...core.types import Array, Floats, Ints
from .records import ROOT

TIE = 1e-9


@kernel
def back_up(
    nodes: Array, edges: Array, arcs: Array, visited: Ints, discount: float, noisy: bool
) -> None:
    """Q(x, u) = the mean of g + αJ(x') over the arcs, and J(x) = min over u of Q, last x first."""
    for number in visited[::-1]:
        node = nodes[number]
        tried = nodes[number]["first"]
        while tried < node["last"] and edges[tried]["arc"]:
            _update(edges[tried], nodes, arcs, discount)
            tried += 1
        own = edges[node["first"] : tried]
        least = np.inf
        node["spread"] = max(_spread(own), nodes[ROOT]["spread"] if number != ROOT else 0.0)
        node["best"] = 0
        node["value"] = np.inf
        for place in range(len(own)):
            q = own[place]["q"]
            doubt = 0.0
            if noisy:
                # The least of several noisy means is too low. So each is pooled with the node's
                # costs as a leaf, and has to win by its standard error.
                count = own[place]["visits"] + node["stops"]
                q = (own[place]["visits"] * q + node["total"]) / count
                doubt = node["spread"] / np.sqrt(count)
            if q + doubt < least - TIE:
                least = q + doubt
                node["best"] = place
                node["value"] = q
        node["variance"] = own[node["best"]]["variance"]


@kernel
def _update(edge: Array, nodes: Array, arcs: Array, discount: float) -> None:
    weight = 0.0
    total = 0.0
    squares = 0.0
    number = edge["arc"]
    while number:
        arc = arcs[number]
        child = nodes[arcs[number]["child"]]
        later = discount * child["value"]
        variance = discount**2 * child["variance"]
        weight, total = weight + arc["weight"], total + arc["total"] + arc["weight"] * later
        squares += arc["squares"] + 2 * arc["total"] * later + arc["weight"] * (later**2 + variance)
        number = arc["next"]
    edge["q"] = total / weight
    edge["variance"] = max(0.0, squares / weight - edge["q"] ** 2)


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
    return np.sqrt(max(0.0, squares / max(1, count) - mean**2)) + TIE * (1 + abs(mean))


@kernel
def link(
    nodes: Array,
    edges: Array,
    arcs: Array,
    count: int,
    taken: Ints,
    children: Ints,
    costs: Floats,
    weights: Floats,
) -> int:
    """Add transitions, listed edge by edge, to the `count` arcs. Returns their new count."""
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
    return count


@kernel
def score_leaves(nodes: Array, leaves: Ints, costs: Floats) -> None:
    for row in range(len(leaves)):
        _check(costs[row])
        node = nodes[leaves[row]]
        node["total"] += costs[row]
        node["squares"] += costs[row] ** 2
        node["value"] = node["total"] / max(1, node["stops"])
        node["variance"] = node["squares"] / max(1, node["stops"]) - node["value"] ** 2


@inlined
def _check(cost: float) -> None:
    if not cost > -np.inf:
        raise InputError("A cost is NaN or minus infinity. Check the model and the terminal value.")
