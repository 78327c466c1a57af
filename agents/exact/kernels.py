"""Loops over a table's sparse rows. Indices are unsigned, which spares Numba a test for each."""

import numpy as np

from ...core.chain import CERTAIN
from ...core.jit import inlined, kernel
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
) -> float:
    """J(x) ← the least Q of the rows of x, in place. Returns the largest fall plus rise.

    The policy changes only for a gain, so a tie never leads it into a cycle.
    """
    fall = rise = 0.0
    for state in order:
        old, best, kept, chosen = values[state], np.inf, np.inf, policy[state]
        for row in range(firsts[state], firsts[state + np.uint32(1)]):
            q = _q_factor(row, costs, bounds, targets, weights, values)
            kept = q if row == policy[state] else kept
            chosen, best = row if q < best else chosen, min(best, q)
        values[state], slack = best, LAST_DIGITS * abs(best)
        if best + ROUNDING * abs(best) < kept:
            policy[state] = chosen
        fall, rise = max(fall, old - best - slack), max(rise, best - old - slack)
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
    costs, weights = costs.copy(), weights.copy()
    for row in range(len(costs)):
        first, last = bounds[row], bounds[row + 1]
        for edge in range(first, last):
            if targets[edge] == owners[row] and weights[edge] < CERTAIN:
                scale, weights[edge] = 1 / (1 - weights[edge]), 0
                costs[row] *= scale
                for other in range(first, last):
                    weights[other] *= scale
    return costs, weights


@kernel
def best_rows(firsts: Ints, q: Floats) -> Ints:
    best = firsts[:-1].copy()
    for state in range(len(best)):
        for row in range(firsts[state], firsts[state + 1]):
            if q[row] < q[best[state]]:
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
    alive, changed, backwards = np.ones(len(firsts) - 1, np.bool_), True, True
    while changed:
        changed, backwards = False, not backwards
        for place in range(len(alive)):
            state, has_row = len(alive) - 1 - place if backwards else place, False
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
    picked, shares, size = np.empty(ends[-1], np.uint32), np.empty(ends[-1]), 0
    for row in rows:
        for edge in range(bounds[row], bounds[row + 1]):
            picked[size], shares[size], size = targets[edge], weights[edge], size + 1
    return ends, picked, shares


@kernel
def compress(count: int, rows: Ints, targets: Ints, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """Group entries by row, adding those with one target. Returns the rows' lengths too."""
    heads, following = np.full(count, -1), np.empty(len(rows), np.int64)
    for entry in range(len(rows) - 1, -1, -1):
        following[entry], heads[rows[entry]] = heads[rows[entry]], entry
    lengths, size = np.empty(count, np.uint32), 0
    merged, shares = np.empty(len(rows), np.uint32), np.empty(len(rows))
    # Where each target was last put. Only the entries that are used are ever touched.
    places = np.empty(targets.max() + 1 if len(rows) else 0, np.uint32)
    for row in range(count):
        first, entry = size, heads[row]
        while entry >= 0:
            target, place = targets[entry], places[targets[entry]]
            if first <= place < size and merged[place] == target:
                shares[place] += weights[entry]
            else:
                places[target], merged[size], shares[size] = size, target, weights[entry]
                size += 1
            entry = following[entry]
        lengths[row] = size - first
    return lengths, merged[:size].copy(), shares[:size].copy()


@kernel
def post_order(bounds: Ints, targets: Ints) -> Ints:
    """The states as a depth-first search finishes them. It stops short at the first cycle."""
    count = len(bounds) - 1
    order, path, edges = np.empty(count, np.uint32), np.empty(count, np.int64), bounds[:-1].copy()
    entered, finished, size = np.zeros(count, np.bool_), np.zeros(count, np.bool_), 0
    for root in range(count - 1, -1, -1):
        path[0], depth = root, -1 if finished[root] else 0
        while depth >= 0:
            state = path[depth]
            entered[state] = True
            if edges[state] == bounds[state + 1]:
                order[size], finished[state], size, depth = state, True, size + 1, depth - 1
                continue
            target = targets[edges[state]]
            edges[state] += 1
            if not finished[target]:
                if entered[target]:
                    return order[:size]
                path[depth + 1], depth = target, depth + 1
    return order
