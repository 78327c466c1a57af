"""The rules of cruise control, and the feedback policy.

A state is the hidden speed, a and b, followed by the observation. w is the process noise, the
errors of the speed sensor and of the readings of a and b, and a new a, b and target (NaN if kept).
"""

from typing import NamedTuple

import numpy as np

from ...core.numerics.jit import inlined, kernel
from ...core.numerics.noise import uniform
from ...core.types import Controls, Disturbances, Floats, Mask, States, Streams

PAST = 4
SPEED, A, B, MEASURED, TARGET, ERROR, CHANGES = range(7)
THROTTLES = CHANGES + PAST
LEFT = CHANGES + 2 * PAST
READINGS = CHANGES + 2 * PAST + 1
NOISES = 4
JUMPS = 3
DRAWS = 7
LIMIT = 1e6


class CarRules(NamedTuple):
    deviations: tuple[float, float, float, float]
    """Of the process noise, the speed sensor, and the readings of a and b."""
    lows: tuple[float, float, float]
    """Of a, b and the target."""
    highs: tuple[float, float, float]
    p_change: float
    control_weight: float
    horizon: int


@inlined
def _disturb(noise: Floats, rules: CarRules, w: Floats) -> None:
    for i in range(0, NOISES, 2):  # Box and Muller's pairs of normal numbers
        w[i] = w[i + 1] = 0.0
        if rules.deviations[i] or rules.deviations[i + 1]:
            radius = np.sqrt(-2 * np.log1p(-noise[i]))
            angle = 2 * np.pi * noise[i + 1]
            w[i] = rules.deviations[i] * radius * np.cos(angle)
            w[i + 1] = rules.deviations[i + 1] * radius * np.sin(angle)
    for i in range(JUMPS):  # a number below p_change is itself uniform below it
        share = noise[NOISES + i] / rules.p_change if rules.p_change else np.inf
        fresh = rules.lows[i] + share * (rules.highs[i] - rules.lows[i])
        w[NOISES + i] = fresh if share < 1 else np.nan


@inlined
def _measure(state: Floats, w: Floats) -> None:
    state[MEASURED] = state[SPEED] + w[1]
    state[ERROR] = state[MEASURED] - state[TARGET]
    if len(state) > READINGS:
        state[READINGS], state[READINGS + 1] = state[A] + w[2], state[B] + w[3]


@inlined
def _advance(state: Floats, control: float, w: Floats, rules: CarRules) -> float:
    """Drive one stage, pay for it, and then let the parameters jump. Returns the cost."""
    u = min(max(control, -1.0), 1.0)
    before = state[MEASURED]
    state[SPEED] = min(max(state[A] * state[SPEED] + state[B] * u + w[0], -LIMIT), LIMIT)
    cost = (state[SPEED] - state[TARGET]) ** 2 + rules.control_weight * u**2
    for i, entry in enumerate((A, B, TARGET)):
        if not np.isnan(w[NOISES + i]):
            state[entry] = w[NOISES + i]
    _measure(state, w)
    for i in range(PAST - 1, 0, -1):
        state[CHANGES + i], state[THROTTLES + i] = state[CHANGES + i - 1], state[THROTTLES + i - 1]
    state[CHANGES] = state[MEASURED] - before
    state[THROTTLES] = u
    state[LEFT] = max(np.rint(state[LEFT] * rules.horizon) - 1, 0) / rules.horizon
    return cost


@inlined
def _feedback(state: Floats, gain: float) -> float:
    steady = (1 - state[A]) * state[TARGET] / state[B]
    return min(max(steady + gain * (state[SPEED] - state[TARGET]), -1.0), 1.0)


@kernel
def start(parameters: Floats, w: Disturbances, width: int) -> States:
    """Cars at their target speed. `parameters` are a, b and the target."""
    states = np.zeros((len(w), width))
    for k, state in enumerate(states):
        state[A], state[B], state[TARGET] = parameters[k]
        state[SPEED] = state[TARGET]
        state[LEFT] = 1
        _measure(state, w[k])
    return states


@kernel
def disturb(noise: Floats, rules: CarRules) -> Disturbances:
    w = np.empty((len(noise), DRAWS))
    for k in range(len(noise)):
        _disturb(noise[k], rules, w[k])
    return w


@kernel
def step(
    states: States, controls: Controls, w: Disturbances, rules: CarRules
) -> tuple[States, Floats, Mask]:
    after = states.copy()
    costs = np.empty(len(states))
    for k, state in enumerate(after):
        costs[k] = _advance(state, controls[k, 0], w[k], rules)
    return after, costs, after[:, LEFT] == 0


@kernel
def feedback(states: States, gain: float) -> Controls:
    controls = np.empty((len(states), 1))
    for k, state in enumerate(states):
        controls[k, 0] = _feedback(state, gain)
    return controls


@kernel
def simulate(
    states: States,
    controls: Controls,
    streams: Streams,
    stages: int,
    gain: float,
    rules: CarRules,
    draws: int,
) -> tuple[Floats, int]:
    """Apply each control and then the feedback, once for each stream."""
    costs = np.zeros((len(states), len(streams)))
    unfinished = 0
    noise = np.zeros(DRAWS)
    w = np.empty((stages, DRAWS))
    for column, stream in enumerate(streams):
        for stage in range(stages):
            for i in range(draws):
                noise[i] = uniform(stream, stage * draws + i)
            _disturb(noise, rules, w[stage])
        for row, state in enumerate(states.copy()):
            control = controls[row, 0]
            for stage in range(stages):
                costs[row, column] += _advance(state, control, w[stage], rules)
                if state[LEFT] == 0:
                    break
                control = _feedback(state, gain)
            unfinished += state[LEFT] > 0
    return costs, unfinished


@kernel
def advance(
    states: States, control: Floats, noise: Floats, rules: CarRules
) -> tuple[States, float, bool, Floats]:
    """One step of one real episode, with its observation."""
    after, costs, done = step(
        states, control.reshape(1, -1), disturb(noise.reshape(1, -1), rules), rules
    )
    return after, costs[0], done[0], after[0, MEASURED:].copy()
