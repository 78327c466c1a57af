"""Loops over a table's sparse rows. Indices are unsigned, which spares Numba a test for each."""

import numpy as np

from ...core.numerics.jit import inlined, kernel
from ...core.numerics.markov_chain import CERTAIN
from ...core.types import Floats, Ints, Mask

ROUNDING = 1e-14  # a relative gain below this may be an artefact
LAST_DIGITS = 5e-16  # and a relative change below this surely is


@kernel
def sweep(
    firsts: Ints,
    costs: Floats,
    bounds: Ints,
    targets: Ints,
    weights: Floats,
    order: Ints,
    values: Floats,
    policy: Ints,
    typical_cost: float,
) -> float:
    """J(x) ← the least Q of the rows of x, in place. Returns the largest fall plus rise.

    The policy changes only for a gain, so a tie never leads it into a cycle.
    """
    near_zero = 1e-9 * typical_cost
    fall = rise = 0.0
    for state in order:
        old = values[state]
        best = np.inf
        kept = np.inf
        chosen = policy[state]
        for row in range(firsts[state], firsts[state + np.uint32(1)]):
            q = _q_factor(row, costs, bounds, targets, weights, values)
            kept = q if row == policy[state] else kept
            chosen = row if q < best else chosen
            best = min(best, q)
        values[state] = best
        if best < kept or abs(best) < near_zero:  # seldom, so the usual path stays short
            rounding = ROUNDING * (abs(best) + abs(costs[chosen]))
            values[state] = old
            if best + rounding < kept:
                for row in range(firsts[state], chosen + np.uint32(1)):  # the first that ties
                    if _q_factor(row, costs, bounds, targets, weights, values) <= best + rounding:
                        policy[state] = row
                        break
            values[state] = 0.0 if abs(best) < rounding < np.inf else best  # gain and loss cancel
        slack = LAST_DIGITS * abs(best)
        fall = max(fall, old - best - slack)
        rise = max(rise, best - old - slack)
    return fall + rise


@kernel
def follow(
    costs: Floats, bounds: Ints, targets: Ints, weights: Floats, order: Ints, values: Floats
) -> None:
    """J(x) ← Q of row x, in place."""
    for state in order:
        values[state] = _q_factor(state, costs, bounds, targets, weights, values)


@inlined
def _q_factor(
    row: int, costs: Floats, bounds: Ints, targets: Ints, weights: Floats, values: Floats
) -> float:
    q = costs[row]
    for edge in range(bounds[row], bounds[row + np.uint32(1)]):
        q += weights[edge] * values[targets[edge]]
    return q


@kernel
def q_factors(
    costs: Floats, bounds: Ints, targets: Ints, weights: Floats, values: Floats
) -> Floats:
    q = np.empty(len(costs))
    for row in range(len(costs)):
        q[row] = _q_factor(row, costs, bounds, targets, weights, values)
    return q


@kernel
def solve_returns(
    owners: Ints, costs: Floats, bounds: Ints, targets: Ints, weights: Floats
) -> tuple[Floats, Floats]:
    """Costs and weights in which a return to the row's own state is solved for, if it may fail.

    Q = g + pQ + rest gives Q = (g + rest) / (1 - p).
    """
    costs = costs.copy()
    weights = weights.copy()
    for row in range(len(costs)):
        first = bounds[row]
        last = bounds[row + 1]
        for edge in range(first, last):
            if targets[edge] == owners[row] and weights[edge] < CERTAIN:
                scale = 1 / (1 - weights[edge])
                weights[edge] = 0
                costs[row] *= scale
                for other in range(first, last):
                    weights[other] *= scale
    return costs, weights


@kernel
def best_rows(firsts: Ints, q: Floats) -> Ints:
    best = firsts[:-1].copy()
    for state in range(len(best)):
        for row in range(firsts[state], firsts[state + 1]):
            if q[row] + ROUNDING * abs(q[row]) < q[best[state]]:
                best[state] = row
    return best


@kernel
def least_next(bounds: Ints, targets: Ints, values: Floats) -> Floats:
    """For each row, the least value among the states that it may lead to."""
    least = np.full(len(bounds) - 1, np.inf)
    for row in range(len(least)):
        for edge in range(bounds[row], bounds[row + 1]):
            least[row] = min(least[row], values[targets[edge]])
    return least


@kernel
def keep_closed(firsts: Ints, bounds: Ints, targets: Ints, usable: Mask) -> Mask:
    """Strike out the rows that may lead to a state with no usable row. Returns those with one."""
    alive = np.ones(len(firsts) - 1, np.bool_)
    changed = True
    backwards = True
    while changed:
        changed = False
        backwards = not backwards
        for place in range(len(alive)):
            state = len(alive) - 1 - place if backwards else place
            has_row = False
            for row in range(firsts[state], firsts[state + 1]):
                if usable[row]:
                    for edge in range(bounds[row], bounds[row + 1]):
                        usable[row] &= alive[targets[edge]]
                    has_row |= usable[row]
            changed |= alive[state] != has_row
            alive[state] = has_row
    return alive


@kernel
def pick_rows(
    bounds: Ints, targets: Ints, weights: Floats, rows: Ints
) -> tuple[Ints, Ints, Floats]:
    ends = np.zeros(len(rows) + 1, np.uint32)
    for place, row in enumerate(rows):
        ends[place + 1] = ends[place] + bounds[row + 1] - bounds[row]
    picked = np.empty(ends[-1], np.uint32)
    shares = np.empty(ends[-1])
    size = 0
    for row in rows:
        for edge in range(bounds[row], bounds[row + 1]):
            picked[size] = targets[edge]
            shares[size] = weights[edge]
            size = size + 1
    return ends, picked, shares


@kernel
def compress(count: int, rows: Ints, targets: Ints, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """Group entries by row, adding those with one target. Returns the rows' lengths too."""
    heads = np.full(count, -1)
    following = np.empty(len(rows), np.int64)
    for entry in range(len(rows) - 1, -1, -1):
        following[entry] = heads[rows[entry]]
        heads[rows[entry]] = entry
    lengths = np.empty(count, np.uint32)
    size = 0
    merged = np.empty(len(rows), np.uint32)
    shares = np.empty(len(rows))
    # Where each target was last put. Only the entries that are used are ever touched.
    places = np.empty(targets.max() + 1 if len(rows) else 0, np.uint32)
    for row in range(count):
        first = size
        entry = heads[row]
        while entry >= 0:
            target = targets[entry]
            place = places[targets[entry]]
            if first <= place < size and merged[place] == target:
                shares[place] += weights[entry]
            else:
                places[target] = size
                merged[size] = target
                shares[size] = weights[entry]
                size += 1
            entry = following[entry]
        lengths[row] = size - first
    return lengths, merged[:size].copy(), shares[:size].copy()


@kernel
def post_order(bounds: Ints, targets: Ints) -> Ints:
    """The states as a depth-first search finishes them. It stops short at the first cycle."""
    count = len(bounds) - 1
    order = np.empty(count, np.uint32)
    path = np.empty(count, np.int64)
    edges = bounds[:-1].copy()
    entered = np.zeros(count, np.bool_)
    finished = np.zeros(count, np.bool_)
    size = 0
    for root in range(count - 1, -1, -1):
        path[0] = root
        depth = -1 if finished[root] else 0
        while depth >= 0:
            state = path[depth]
            entered[state] = True
            if edges[state] == bounds[state + 1]:
                order[size] = state
                finished[state] = True
                size = size + 1
                depth = depth - 1
                continue
            target = targets[edges[state]]
            edges[state] += 1
            if not finished[target]:
                if entered[target]:
                    return order[:size]
                path[depth + 1] = target
                depth = depth + 1
    return order
