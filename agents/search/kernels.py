"""The loops of Monte Carlo tree search. Each handles a whole wave of simulations.

A node is a state at a depth, an edge is one of its controls, and an arc is a next state to which
the control leads.
"""

import numpy as np

from ...core.errors import InputError
from ...core.jit import inlined, kernel
from ...core.noise import uniform
from ...core.types import Array, Floats, Ints, Streams

NODE = np.dtype(
    [
        ("value", float),
        ("variance", float),  # of the cost-to-go
        ("spread", float),  # σ: the scale of the costs among which it chooses
        ("stops", int),  # simulations that ended here while it was a leaf
        ("total", float),  # with `squares`, of their costs
        ("squares", float),
        ("visits", int),  # simulations that went on from here
        ("waiting", int),  # those of this wave that are about to
        ("first", int),  # its edges run from `first` to `last`
        ("last", int),
        ("best", int),
        ("arc", int),  # the arc by which it was last reached
    ]
)
EDGE = np.dtype([("q", float), ("variance", float), ("choice", int), ("visits", int), ("arc", int)])
ARC = np.dtype(
    [
        ("weight", float),  # a count of simulations, or a probability
        ("total", float),  # with `squares`, of the stage costs, weighted
        ("squares", float),
        ("edge", int),
        ("child", int),
        ("next", int),  # the edge's next arc, or 0
    ]
)
END, ROOT = 0, 1
GOLDEN = (5**0.5 - 1) / 2
TIE = 1e-9


@kernel
def attach(nodes: Array, edges: Array, first: int, owners: Ints, choices: Ints) -> None:
    """Make the edges from `first` on. Those of one owner are listed together."""
    for place in range(len(owners)):
        node = nodes[owners[place]]
        if not node["last"]:
            node["first"] = first + place
        node["last"], edges[first + place]["choice"] = first + place + 1, choices[place]


@kernel
def select(
    nodes: Array, edges: Array, level: Ints, exploration: float, seed: int, noise_size: int
) -> tuple[Ints, Ints, Ints, Floats, Streams, Floats]:
    """Give each waiting simulation a control, and so a row. Where nothing is random, those with
    the same control share a row.

    Returns each row's node, edge, choice, number of simulations, stream and random numbers. The
    k-th visits of a node's edges have the same stream.
    """
    size, row = 0, 0
    for number in level:
        node = nodes[number]
        size += node["waiting"] if noise_size else node["last"] - node["first"]
    parents, taken = np.empty(size, np.int64), np.empty(size, np.int64)
    choices, counts = np.empty(size, np.int64), np.empty(size)
    streams, noise = np.empty(size, np.uint64), np.empty((size, noise_size))
    for number in level:
        node, stream = nodes[number], np.uint64(seed) + (np.uint64(number) << np.uint64(32))
        shares, offset = _share_out(node, edges, exploration), uniform(stream, 0)
        for place in range(node["first"], node["last"]):
            edge, share = edges[place], shares[place - node["first"]]
            choice, visits, count = edge["choice"], edge["visits"], 1 if noise_size else share
            for visit in range(visits, visits + share, max(1, count)):
                parents[row], taken[row], choices[row], counts[row] = number, place, choice, count
                streams[row] = stream + np.uint64(visit)
                _fill(noise, row, streams[row], offset + visit * GOLDEN)
                row += 1
            edge["visits"] += share
        node["visits"], node["waiting"] = node["visits"] + node["waiting"], 0
    return parents[:row], taken[:row], choices[:row], counts[:row], streams[:row], noise[:row]


@inlined
def _fill(noise: Floats, row: int, stream: np.uint64, turns: float) -> None:
    """The first number steps by the golden ratio, so frequencies soon come near probabilities."""
    for column in range(noise.shape[1]):
        noise[row, column] = uniform(stream, column) if column else max(turns - int(turns), 1e-16)


@kernel
def _share_out(node: Array, edges: Array, exploration: float) -> Ints:
    """Untried controls first, then the least Q - c·σ·√(ln N / n), as n counts those just sent."""
    own, left = edges[node["first"] : node["last"]], node["waiting"]
    shares, bounds = np.zeros(len(own), np.int64), np.empty(len(own))
    bonus = exploration * node["spread"] * np.sqrt(np.log(1 + node["visits"] + left))
    for place in range(len(own)):
        if left and not own[place]["arc"]:
            shares[place], left = 1, left - 1
        bounds[place] = _bound(node, own[place], shares[place], bonus)
    group = 1 + left // (16 * len(own))
    while left:
        place, sent = 0, min(group, left)
        for other in range(1, len(own)):
            place = other if bounds[other] < bounds[place] else place
        shares[place] += sent
        bounds[place], left = _bound(node, own[place], shares[place], bonus), left - sent
    return shares


@inlined
def _bound(node: Array, edge: Array, share: int, bonus: float) -> float:
    visits = edge["visits"] + share
    if not bonus or node["value"] == np.inf:  # nothing tells the controls apart yet
        return visits
    return (edge["q"] if edge["arc"] else node["value"]) - bonus / np.sqrt(1 + visits)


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
        edge, child = edges[taken[row]], nodes[children[row]]
        if not row or taken[row] != taken[row - 1]:
            number = edge["arc"]
            while number:
                nodes[arcs[number]["child"]]["arc"], number = number, arcs[number]["next"]
        if not child["arc"] or arcs[child["arc"]]["edge"] != taken[row]:
            arc = arcs[count]
            arc["edge"], arc["child"], arc["next"] = taken[row], children[row], edge["arc"]
            edge["arc"] = child["arc"] = count
            count += 1
        arc, weight = arcs[child["arc"]], weights[row]
        arc["weight"] += weight
        arc["total"] += weight * costs[row]
        arc["squares"] += weight * costs[row] ** 2
    return count


@kernel
def arrive(
    nodes: Array, children: Ints, counts: Floats, streams: Streams, stops: int
) -> tuple[Ints, Ints, Ints, Streams]:
    """The first `stops` simulations to reach a node stop there, and later ones wait to go on.

    Returns the nodes where some wait, those of them without edges, and each stop and its stream.
    """
    level, bare = np.empty(len(children), np.int64), np.empty(len(children), np.int64)
    most = int(min(counts.sum(), float(stops) * len(children)))
    leaves, leaf_streams = np.empty(most, np.int64), np.empty(most, np.uint64)
    reached = lacking = stopped = 0
    for row in range(len(children)):
        number, count = children[row], int(counts[row]) if children[row] != END else 0
        node = nodes[number]
        while count and node["stops"] < stops:
            count, node["stops"] = count - 1, node["stops"] + 1
            leaves[stopped], leaf_streams[stopped] = number, streams[row] + np.uint64(count)
            stopped += 1
        if count and not node["waiting"]:
            level[reached], bare[lacking] = number, number
            reached, lacking = reached + 1, lacking + (not node["last"])
        node["waiting"] += count
    return level[:reached], bare[:lacking], leaves[:stopped], leaf_streams[:stopped]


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


@kernel
def back_up(
    nodes: Array, edges: Array, arcs: Array, visited: Ints, discount: float, noisy: bool
) -> None:
    """Q(x, u) = the mean of g + αJ(x') over the arcs, and J(x) = min over u of Q, last x first."""
    for number in visited[::-1]:
        node, tried = nodes[number], nodes[number]["first"]
        while tried < node["last"] and edges[tried]["arc"]:
            _update(edges[tried], nodes, arcs, discount)
            tried += 1
        own, least = edges[node["first"] : tried], np.inf
        node["spread"] = max(_spread(own), nodes[ROOT]["spread"] if number != ROOT else 0.0)
        node["best"], node["value"] = 0, np.inf
        for place in range(len(own)):
            q, doubt = own[place]["q"], 0.0
            if noisy:
                # The least of several noisy means is too low. So each is pooled with the node's
                # costs as a leaf, and has to win by its standard error.
                count = own[place]["visits"] + node["stops"]
                q = (own[place]["visits"] * q + node["total"]) / count
                doubt = node["spread"] / np.sqrt(count)
            if q + doubt < least - TIE:
                least, node["best"], node["value"] = q + doubt, place, q
        node["variance"] = own[node["best"]]["variance"]


@kernel
def _update(edge: Array, nodes: Array, arcs: Array, discount: float) -> None:
    weight, total, squares, number = 0.0, 0.0, 0.0, edge["arc"]
    while number:
        arc, child = arcs[number], nodes[arcs[number]["child"]]
        later, variance = discount * child["value"], discount**2 * child["variance"]
        weight, total = weight + arc["weight"], total + arc["total"] + arc["weight"] * later
        squares += arc["squares"] + 2 * arc["total"] * later + arc["weight"] * (later**2 + variance)
        number = arc["next"]
    edge["q"] = total / weight
    edge["variance"] = max(0.0, squares / weight - edge["q"] ** 2)


@kernel
def _spread(edges: Array) -> float:
    """The standard deviation of the cost if all controls with a finite one were equally likely."""
    count, total, squares = 0, 0.0, 0.0
    for place in range(len(edges)):
        q = edges[place]["q"]
        if q < np.inf:
            count, total, squares = count + 1, total + q, squares + q**2 + edges[place]["variance"]
    mean = total / max(1, count)
    return np.sqrt(max(0.0, squares / max(1, count) - mean**2)) + TIE * (1 + abs(mean))
