"""The rules of parking.

A state is the car's spot, the actions left, and for each spot the chance that it is free.
"""

import numpy as np

from ...core.numerics.jit import inlined, kernel
from ...core.types import Array, Controls, Floats, Ints, Mask, States

BACK, FORWARD, PARK = range(3)
SPOT, LEFT, BELIEF = range(3)
TAKE, FREE, MOVE_COST, PENALTY, ONE_WAY, STATIONARY = range(6)  # the entries of `rules`


@inlined
def _parks(state: Floats, control: int) -> bool:
    return control == PARK and state[BELIEF + int(state[SPOT])] == 1


@inlined
def _destination(state: Floats, control: int, rules: Floats) -> int:
    spot = int(state[SPOT])
    last = len(state) - BELIEF - 1
    if _parks(state, control):
        return spot
    if rules[ONE_WAY] or control == FORWARD:
        return min(spot + 1, last)
    return max(spot - 1, 0) if control == BACK else spot


@inlined
def _drift(free: float, rules: Floats) -> float:
    """The chance that a spot is free, one step after it was `free`."""
    return free * (1 - rules[TAKE]) + (1 - free) * rules[FREE]


@kernel
def arrive(first_is_free: Mask, spots: int, deadline: int, rules: Floats) -> States:
    states = np.full((len(first_is_free), BELIEF + spots), rules[STATIONARY])
    for k, state in enumerate(states):
        state[SPOT] = 0
        state[LEFT] = deadline
        state[BELIEF] = first_is_free[k]
    return states


@kernel
def chance_free(states: States, controls: Controls, rules: Floats) -> Floats:
    """The chance that the car finds the next spot it is at free."""
    chances = np.empty(len(states))
    for k, state in enumerate(states):
        chances[k] = _drift(state[BELIEF + _destination(state, controls[k], rules)], rules)
    return chances


@kernel
def step(
    states: States, controls: Controls, found_free: Mask, rules: Floats, prices: Floats
) -> tuple[States, Floats, Mask]:
    after = states.copy()
    costs = np.empty(len(states))
    done = np.ones(len(states), np.bool_)
    for k, state in enumerate(states):
        spot = int(state[SPOT])
        after[k, LEFT] = state[LEFT] - 1
        if _parks(state, controls[k]):
            costs[k] = prices[spot]
            continue
        done[k] = state[LEFT] <= 1 or (rules[ONE_WAY] != 0 and spot == len(prices) - 1)
        costs[k] = rules[MOVE_COST] + rules[PENALTY] * done[k]
        if rules[ONE_WAY]:  # what lies behind cannot matter, and forgetting it merges states
            after[k, BELIEF + spot] = rules[STATIONARY]
        else:
            for i in range(BELIEF, len(state)):
                after[k, i] = _drift(state[i], rules)
        after[k, SPOT] = spot = _destination(state, controls[k], rules)
        after[k, BELIEF + spot] = found_free[k]
    return after, costs, done


@kernel
def change_spots(
    states: States, controls: Controls, free: Mask, noise: Floats, rules: Floats
) -> tuple[Mask, Mask]:
    """The real spots one step later, and whether the car then finds its own free."""
    after = free.copy()
    found_free = np.empty(len(states), np.bool_)
    for k, state in enumerate(states):
        if not _parks(state, controls[k]):
            for i in range(free.shape[1]):
                after[k, i] = noise[k, i] < _drift(1.0 if free[k, i] else 0.0, rules)
        found_free[k] = after[k, _destination(state, controls[k], rules)]
    return after, found_free


@kernel
def here(states: States) -> tuple[Ints, Ints, Mask]:
    """The car's spot, the actions left, and whether that spot is free."""
    spots = states[:, SPOT].astype(np.int64)
    left = states[:, LEFT].astype(np.int64)
    free = np.empty(len(states), np.bool_)
    for k, state in enumerate(states):
        free[k] = _parks(state, PARK)
    return spots, left, free


@kernel
def solve_forward_only(deadline: int, rules: Floats, prices: Floats) -> tuple[Array, Array]:
    """Backward DP for a car that never turns back, so that each spot ahead is a fresh draw.

    Returns the cost-to-go and the control, each indexed by (actions left, spot, free).
    """
    last = len(prices) - 1
    one_way = rules[ONE_WAY] != 0
    values = np.full((deadline + 1, last + 1, 2), rules[PENALTY])
    controls = np.full(values.shape, FORWARD, np.int8)
    for left in range(1, deadline + 1):
        later = values[left - 1]
        for spot, free in np.ndindex(last + 1, 2):
            chance = _drift(float(free), rules)
            stay = chance * later[spot, 1] + (1 - chance) * later[spot, 0]
            if spot < last:
                chance = rules[STATIONARY]
                forward = chance * later[spot + 1, 1] + (1 - chance) * later[spot + 1, 0]
            else:
                forward = rules[PENALTY] if one_way else stay
            forward += rules[MOVE_COST]
            park = prices[spot] if free else np.inf if one_way else rules[MOVE_COST] + stay
            values[left, spot, free] = min(park, forward)
            if park <= forward:
                controls[left, spot, free] = PARK
    return values, controls


@kernel
def legal(states: States, rules: Floats) -> Mask:
    """On a one-way street the car cannot go back or wait. If told to, it goes forward."""
    allowed = np.ones((len(states), 3), np.bool_)
    for k, state in enumerate(states):
        if rules[ONE_WAY]:
            allowed[k, BACK] = False
            allowed[k, PARK] = _parks(state, PARK)
    return allowed


@kernel
def advance(
    states: States,
    free: Mask,
    control: int,
    noise: Floats,
    rules: Floats,
    prices: Floats,
    scale: Floats,
) -> tuple[States, Mask, float, bool, Floats, Array]:
    """One step of one real episode, with its observation and mask."""
    controls = np.full(1, control)
    free, found_free = change_spots(states, controls, free, noise, rules)
    after, costs, done = step(states, controls, found_free, rules, prices)
    return after, free, costs[0], done[0], after[0] / scale, legal(after, rules)[0].view(np.int8)
