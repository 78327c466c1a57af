"""The way down a Monte Carlo tree. Each kernel handles one level for a whole wave."""

import numpy as np

from ...core.numerics.jit import inlined, kernel
from ...core.numerics.noise import uniform
from ...core.types import Array, Floats, Ints, Streams
from .records import END

UNSAFE = 2.0  # spreads by which a control that violates more counts as dearer
GOLDEN = (5**0.5 - 1) / 2


@kernel
def select(
    nodes: Array, edges: Array, level: Ints, exploration: float, seed: int, noise_size: int
) -> tuple[Ints, Ints, Ints, Floats, Streams, Floats]:
    """Give each waiting simulation a control, and so a row. Where nothing is random, those with
    the same control share a row.

    Returns each row's node, edge, choice, number of simulations, stream and random numbers. The
    k-th visits of a node's edges have the same stream.
    """
    size = 0
    widest = 0
    row = 0
    for number in level:
        node = nodes[number]
        size += node["waiting"] if noise_size else node["last"] - node["first"]
        widest = max(widest, node["last"] - node["first"])
    shares = np.empty(widest, np.int64)
    bounds = np.empty(widest)
    parents = np.empty(size, np.int64)
    taken = np.empty(size, np.int64)
    choices = np.empty(size, np.int64)
    counts = np.empty(size)
    streams = np.empty(size, np.uint64)
    noise = np.empty((size, noise_size))
    for number in level:
        node = nodes[number]
        stream = np.uint64(seed) + (np.uint64(number) << np.uint64(32))
        _share_out(node, edges, exploration, shares, bounds)
        offset = uniform(stream, 0)
        for place in range(node["first"], node["last"]):
            edge = edges[place]
            share = shares[place - node["first"]]
            choice = edge["choice"]
            visits = edge["visits"]
            count = 1 if noise_size else share
            for visit in range(visits, visits + share, max(1, count)):
                parents[row] = number
                taken[row] = place
                choices[row] = choice
                counts[row] = count
                streams[row] = stream + np.uint64(visit)
                _fill(noise, row, streams[row], offset + visit * GOLDEN)
                row += 1
            edge["visits"] += share
        node["visits"] = node["visits"] + node["waiting"]
        node["waiting"] = 0
    return parents[:row], taken[:row], choices[:row], counts[:row], streams[:row], noise[:row]


@inlined
def _fill(noise: Floats, row: int, stream: np.uint64, turns: float) -> None:
    """The first number steps by the golden ratio, so frequencies soon come near probabilities."""
    for column in range(noise.shape[1]):
        noise[row, column] = uniform(stream, column) if column else max(turns - int(turns), 1e-16)


@inlined
def _share_out(node: Array, edges: Array, exploration: float, shares: Ints, bounds: Floats) -> None:
    """Untried controls first, then the least Q - c·σ·√(ln N / n), as n counts those just sent."""
    first = node["first"]
    count = node["last"] - first
    left = node["waiting"]
    bonus = exploration * node["spread"] * np.sqrt(np.log(1 + node["visits"] + left))
    for place in range(count):
        shares[place] = left > 0 and not edges[first + place]["arc"]
        left = left - shares[place]
        bounds[place] = _bound(node, edges[first + place], shares[place], bonus)
    group = 1 + left // (16 * count)
    while left:
        place = 0
        sent = min(group, left)
        for other in range(1, count):
            place = other if bounds[other] < bounds[place] else place
        shares[place] += sent
        bounds[place] = _bound(node, edges[first + place], shares[place], bonus)
        left = left - sent


@inlined
def _bound(node: Array, edge: Array, share: int, bonus: float) -> float:
    visits = edge["visits"] + share
    if not bonus or node["value"] == np.inf:  # nothing tells the controls apart yet
        return visits
    q = edge["q"] if edge["arc"] else node["value"]
    if edge["violation"] > node["violation"]:  # a deeper tree may yet find a safe way on from it
        q = max(q, node["value"]) + UNSAFE * node["spread"]
    return q - bonus / np.sqrt(1 + visits)


@kernel
def arrive(
    nodes: Array, children: Ints, counts: Floats, streams: Streams, stops: int
) -> tuple[Ints, Ints, Ints, Streams]:
    """The first `stops` simulations to reach a node stop there, and later ones wait to go on.

    Returns the nodes where some wait, those of them without edges, and each stop and its stream.
    """
    level = np.empty(len(children), np.int64)
    bare = np.empty(len(children), np.int64)
    most = int(min(counts.sum(), float(stops) * len(children)))
    leaves = np.empty(most, np.int64)
    leaf_streams = np.empty(most, np.uint64)
    reached = lacking = stopped = 0
    for row in range(len(children)):
        number = children[row]
        count = int(counts[row]) if children[row] != END else 0
        node = nodes[number]
        while count and node["stops"] < stops:
            count = count - 1
            node["stops"] = node["stops"] + 1
            leaves[stopped] = number
            leaf_streams[stopped] = streams[row] + np.uint64(count)
            stopped += 1
        if count and not node["waiting"]:
            level[reached] = number
            bare[lacking] = number
            reached = reached + 1
            lacking = lacking + (not node["last"])
        node["waiting"] += count
    return level[:reached], bare[:lacking], leaves[:stopped], leaf_streams[:stopped]


@kernel
def attach(nodes: Array, edges: Array, first: int, owners: Ints, choices: Ints) -> None:
    """Make the edges from `first` on. Those of one owner are listed together."""
    for place in range(len(owners)):
        node = nodes[owners[place]]
        if not node["last"]:
            node["first"] = first + place
        node["last"] = first + place + 1
        edges[first + place]["choice"] = choices[place]
