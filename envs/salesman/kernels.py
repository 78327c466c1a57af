"""The compiled loops of the salesman.

A state is the risk so far, then each city's place in the tour (1 for the first, 0 if it is yet to
come), and then, if the cities are random, their coordinates. A path runs from the present city
through the unvisited ones to city 0, and a local search keeps both its ends.
"""

import numpy as np

from ...core.numerics.jit import inlined, kernel
from ...core.types import Array, Floats, Ints, Mask, States

RISK = 0
PLACES = 1
SLACK = 1 + 1e-11  # a move must gain more than rounding error, or a search could cycle


@inlined
def _here(state: Floats, n: int) -> tuple[int, int]:
    """The present city, and how many are yet to come."""
    here = left = 0
    for city in range(n):
        left += state[PLACES + city] == 0
        if state[PLACES + city] > state[PLACES + here]:
            here = city
    return here, left


@kernel
def _leg(state: Floats, n: int, distances: Floats, a: int, b: int) -> float:
    if len(distances):
        return distances[a, b]
    a = PLACES + n + 2 * a
    b = PLACES + n + 2 * b
    return np.sqrt((state[a] - state[b]) ** 2 + (state[a + 1] - state[b + 1]) ** 2)


@kernel
def play(
    after: States, plans: Ints, n: int, distances: Floats, risks: Floats
) -> tuple[States, Floats, Mask]:
    """Changes `after`. A city that was visited stands for the first that was not."""
    costs = np.zeros(len(after))
    done = np.empty(len(after), np.bool_)
    for row, state in enumerate(after):
        here, left = _here(state, n)
        for city in plans[row]:
            if city < 0 or left == 0:
                break
            if city >= n or state[PLACES + city] != 0:
                city = 0
                while state[PLACES + city] != 0:
                    city += 1
            left -= 1
            state[PLACES + city] = n - left
            for target in (city, 0):
                costs[row] += _leg(state, n, distances, here, target)
                state[RISK] += risks[here, target] if len(risks) else 0.0
                here = target
                if left:  # only the last stage goes on to city 0
                    break
        done[row] = left == 0
    return after, costs, done


@kernel
def forget_order(states: States, n: int) -> States:
    """Changes `states`: each visited city gets 1, and the present one 2."""
    for state in states:
        here = _here(state, n)[0]
        for city in range(n):
            state[PLACES + city] = min(1.0, state[PLACES + city]) + (city == here)
    return states


@kernel
def nearest(states: States, neighbours: Array, count: int) -> Ints:
    """The nearest cities that are yet to come, padded with -1."""
    cities = np.full((len(states), count), -1)
    for row, state in enumerate(states):
        found = 0
        for city in neighbours[_here(state, len(neighbours))[0]]:
            if state[PLACES + city] == 0:
                cities[row, found] = city
                found += 1
                if found == count:
                    break
    return cities


@kernel
def nearest_neighbour(states: States, neighbours: Array) -> Ints:
    """Paths, padded with -1."""
    n = len(neighbours)
    paths = np.full((len(states), n + 1), -1)
    waiting = np.empty(n, np.bool_)
    for row, state in enumerate(states):
        here, left = _here(state, n)
        for city in range(n):
            waiting[city] = state[PLACES + city] == 0
        paths[row, 0] = here
        paths[row, left + 1] = 0
        for place in range(1, left + 1):
            rank = 0
            while not waiting[neighbours[here, rank]]:
                rank += 1
            here = neighbours[here, rank]
            paths[row, place] = here
            waiting[here] = False
    return paths


@kernel
def _reverse(path: Ints, at: Ints, first: int, last: int) -> None:
    while first < last:
        path[first], path[last] = path[last], path[first]
        at[path[first]] = first
        at[path[last]] = last
        first = first + 1
        last = last - 1


@inlined
def _best_reversal(
    path: Ints, at: Ints, end: int, a: int, d: Floats, neighbours: Array, symmetric: bool
) -> tuple[int, int]:
    """2-opt: cut the legs that leave places i and j, and run the stretch between them backwards.

    A gain needs a new leg that is shorter than an old one beside it, so only near cities are tried.
    """
    best = 0.0
    best_i = -1
    best_j = -1
    for back in range(2):  # the leg that leaves a, then the one that enters it
        own = (end if back and a == 0 else at[a]) - back
        if not 0 <= own < end:
            continue
        reach = d[path[own], path[own + 1]]
        for c in neighbours[a]:
            if d[a, c] >= reach:
                break
            other = (end if back and c == 0 else at[c]) - back
            if not 0 <= other < end:
                continue
            i = min(own, other)
            j = max(own, other)
            old = reach + d[path[other], path[other + 1]]
            new = d[path[i], path[j]] + d[path[i + 1], path[j + 1]]
            if not symmetric and new < old:
                for k in range(i + 1, j):
                    old = old + d[path[k], path[k + 1]]
                    new = new + d[path[k + 1], path[k]]
            if j > i + 1 and old - new * SLACK > best:
                best = old - new * SLACK
                best_i = i
                best_j = j
    return best_i, best_j


@inlined
def _first_exchange(
    path: Ints, at: Ints, end: int, a: int, d: Floats, neighbours: Array
) -> tuple[int, int, int]:
    """Or-opt: cut the legs that leave three places, and swap the two stretches between them."""
    i = at[a]
    if i < end:
        for b in neighbours[a]:
            if d[a, b] >= d[a, path[i + 1]]:
                break
            j = (end if b == 0 else at[b]) - 1
            if j < 0:
                continue
            old = d[a, path[i + 1]] + d[path[j], b]
            new = d[a, b]
            for c in neighbours[path[j]]:
                if new + d[path[j], c] >= old:
                    break
                k = (end if c == 0 else at[c]) - 1
                if k >= 0 and (i < j < k or j < k < i or k < i < j):
                    closed = new + d[path[j], c] + d[path[k], path[i + 1]]
                    if old + d[path[k], c] > closed * SLACK:
                        first = min(i, j, k)
                        last = max(i, j, k)
                        return first, i + j + k - first - last, last
    return -1, -1, -1


@kernel
def local_search(
    paths: Ints, d: Floats, neighbours: Array, symmetric: bool, exchange: bool
) -> None:
    """Improve each path in place. After a move, the cities at the cuts are looked at again."""
    n = len(d)
    at = np.empty(n, np.int64)
    stale = np.empty(n, np.bool_)
    for path in paths:
        end = -1
        for city in range(n):
            at[city] = -1
            stale[city] = True
        for place in range(n, -1, -1):  # backwards, as city 0 may stand at both ends
            if path[place] >= 0:
                at[path[place]] = place
                end = max(end, place)
        everywhere = True
        while True:
            moved = False
            for place in range(end + 1):
                a = path[place]
                while stale[a] or everywhere:
                    i, k = _best_reversal(path, at, end, a, d, neighbours, symmetric)
                    j = i
                    if i < 0 and exchange:
                        i, j, k = _first_exchange(path, at, end, a, d, neighbours)
                    if i < 0:
                        stale[a] = False
                        break
                    for cut in (i, i + 1, j, j + 1, k, k + 1):
                        stale[path[cut]] = moved = True
                    if j > i:
                        _reverse(path, at, i + 1, j)
                        _reverse(path, at, j + 1, k)
                    _reverse(path, at, i + 1, k)
            if everywhere and not moved:
                break
            everywhere = not moved
