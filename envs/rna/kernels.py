"""The compiled loops of RNA folding.

A state has two halves, padded with 0: the bases, and the marks made so far, each a control plus 1.
"""

import numpy as np

from ...core.numerics.jit import inlined, kernel
from ...core.types import Array, Floats, Ints, Mask, States

BASES = " ACGUN"
MARKS = ".()"
UNPAIRED, OPEN, CLOSE = range(3)
REACH = 4  # the least distance between two paired bases
OPENER, DEADLINE = range(2)  # a bracket on the stack, and the last place where it can close

STRENGTH = np.zeros((len(BASES), len(BASES)))
for _pair, _strength in {"GC": 3.0, "AU": 1.1, "GU": 0.5}.items():
    _a, _b = map(BASES.index, _pair)
    STRENGTH[_a, _b] = STRENGTH[_b, _a] = _strength
HAIRPIN = 2.5
LOOP = 1.0
WORTHWHILE = -4.5  # a stem has to pay for a typical loop


@inlined
def _pairs(bases: Array, i: int, j: int) -> bool:
    return j - i >= REACH and STRENGTH[bases[i], bases[j]] > 0


@inlined
def _stacking(bases: Array, i: int, j: int) -> float:
    """The energy of the pair (i, j) on the pair just inside it."""
    return -(STRENGTH[bases[i], bases[j]] + STRENGTH[bases[i + 1], bases[j - 1]]) / 2


@kernel
def _options(bases: Array, n: int, place: int, stack: Ints, depth: int) -> tuple[bool, int, bool]:
    """Whether a base may stay unpaired, its deadline if it may open (or 0), whether it may close.

    Each leaves a way to close every open bracket.
    """
    limit = stack[depth - 1, DEADLINE] if depth else n
    deadline = limit - 1
    while deadline > place and not _pairs(bases, place, deadline):
        deadline -= 1
    closes = depth > 0 and _pairs(bases, stack[depth - 1, OPENER], place)
    return place < limit, deadline if deadline > place else 0, closes


@kernel
def _walk(state: Array, plan: Ints, stack: Ints, partners: Ints) -> tuple[int, int, int]:
    """Make the state's marks and then the plan's. Gives the length, place and depth reached.

    An illegal mark leaves the base unpaired, or closes a bracket that can wait no longer.
    """
    half = len(state) // 2
    n = place = depth = taken = 0
    while n < half and state[n]:
        partners[n] = -1
        n = n + 1
    while place < n:
        mark = state[half + place] - 1
        if mark < 0:
            if taken == len(plan) or plan[taken] < 0:
                break
            mark = plan[taken]
            taken = taken + 1
        skips, deadline, closes = _options(state, n, place, stack, depth)
        if mark == OPEN and deadline:
            stack[depth, OPENER] = place
            stack[depth, DEADLINE] = deadline
            depth = depth + 1
        elif (mark == CLOSE and closes) or not skips:
            mark = CLOSE
            depth = depth - 1
            partners[place] = stack[depth, OPENER]
            partners[stack[depth, OPENER]] = place
        else:
            mark = UNPAIRED
        state[half + place] = mark + 1
        place = place + 1
    return n, place, depth


@kernel
def _energy(bases: Array, partners: Ints, n: int) -> float:
    """Each pair stacks on the one inside it, or pays for the loop that it closes."""
    total = 0.0
    for i in range(n):
        j = partners[i]
        if j < i:
            continue
        branches = unpaired = 0
        k = i + 1
        while k < j:
            branches = branches + (partners[k] > k)
            unpaired = unpaired + (partners[k] < 0)
            k = max(k, partners[k]) + 1
        if branches == 1 and unpaired == 0:
            total += _stacking(bases, i, j)
        else:
            total += (LOOP if branches == 1 else HAIRPIN) + np.log(1 + unpaired)
    return total


@kernel
def play(after: States, plans: Ints) -> tuple[Floats, Mask, Mask]:
    """Changes `after`. Gives the energies of whole folds, which are whole, and the legal marks."""
    rows = len(after)
    half = after.shape[1] // 2
    energies = np.zeros(rows)
    done = np.zeros(rows, np.bool_)
    legal = np.zeros((rows, 3), np.bool_)
    stack = np.empty((half, 2), np.int64)
    partners = np.empty(half, np.int64)
    for row, state in enumerate(after):
        n, place, depth = _walk(state, plans[row], stack, partners)
        if place == n:
            energies[row] = _energy(state, partners, n)
            done[row] = True
        else:
            skips, deadline, closes = _options(state, n, place, stack, depth)
            legal[row, UNPAIRED] = skips
            legal[row, OPEN] = deadline > 0
            legal[row, CLOSE] = closes
    return energies, done, legal


@kernel
def list_stems(bases: Array) -> Floats:
    """Each worthwhile run of stacked pairs that cannot be longer: energy, outer pair, length."""
    n = len(bases)
    stems = np.empty((n * n // 6 + 1, 4))
    count = 0
    for i in range(n):
        for j in range(i + REACH, n):
            if _pairs(bases, i, j) and not (i and j + 1 < n and _pairs(bases, i - 1, j + 1)):
                length = 1
                energy = 0.0
                while _pairs(bases, i + length, j - length):
                    energy += _stacking(bases, i + length - 1, j - length + 1)
                    length += 1
                if energy < WORTHWHILE:
                    stems[count, 0] = energy
                    stems[count, 1] = i
                    stems[count, 2] = j
                    stems[count, 3] = length
                    count += 1
    return stems[:count]


@inlined
def _close_brackets(bases: Array, place: int, stack: Ints, depth: int, partners: Ints) -> None:
    """From the innermost out, each closes where it makes the strongest stem."""
    free = place
    for level in range(depth - 1, -1, -1):
        i = stack[level, OPENER]
        least = np.inf
        best = 0
        best_inner = 0
        for j in range(free, stack[level, DEADLINE] + 1):
            if not _pairs(bases, i, j):
                continue
            energy = _stacking(bases, i, j) if partners[i + 1] == j - 1 else 0.0
            inner = outer = 1
            while i + 1 == place and _pairs(bases, i + inner, j - inner):
                energy = energy + _stacking(bases, i + inner - 1, j - inner + 1)
                inner = inner + 1
            while (
                outer <= level
                and stack[level - outer, OPENER] == i - outer
                and j + outer <= stack[level - outer, DEADLINE]
                and _pairs(bases, i - outer, j + outer)
            ):
                energy = energy + _stacking(bases, i - outer, j + outer)
                outer = outer + 1
            if energy < least:
                least = energy
                best = j
                best_inner = inner
        for k in range(best_inner):
            partners[i + k] = best - k
            partners[best - k] = i + k
        free = best + 1


@inlined
def _label_loops(partners: Ints, n: int, place: int, loops: Ints) -> None:
    """Two free bases can pair without a crossing if they have the same label. Others get -1."""
    label = n
    for k in range(n):
        if partners[k] > k:
            loops[k], label = label, k  # an opener holds the outer label until it is closed
        elif partners[k] >= 0:
            label = loops[partners[k]]
            loops[partners[k]] = -1
            loops[k] = -1
        else:
            loops[k] = label if k >= place else -1


@kernel
def greedy_stems(state: Array, stems: Ints) -> Ints:
    """The plan that closes the open brackets, and adds what still fits of each stem in turn."""
    half = len(state) // 2
    stack = np.empty((half, 2), np.int64)
    partners = np.empty(half, np.int64)
    loops = np.empty(half, np.int64)
    plan = np.full(half, -1)
    n, place, depth = _walk(state, plan, stack, partners)
    _close_brackets(state, place, stack, depth, partners)
    _label_loops(partners, n, place, loops)
    for stem in stems:
        i = stem[0]
        j = stem[1]
        first = 0
        energy = 0.0
        for k in range(stem[2] + 1):
            if k < stem[2] and loops[i + k] == loops[j - k] >= 0:
                energy += _stacking(state, i + k - 1, j - k + 1) if k > first else 0.0
                continue
            if energy < WORTHWHILE:
                for each in range(first, k):
                    partners[i + each] = j - each
                    partners[j - each] = i + each
                _label_loops(partners, n, place, loops)
            first = k + 1
            energy = 0.0
    for k in range(place, n):
        plan[k - place] = UNPAIRED if partners[k] < 0 else OPEN if partners[k] > k else CLOSE
    return plan
