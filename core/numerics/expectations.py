"""One stage of a finite model, with every outcome listed."""

from typing import NamedTuple

import numpy as np

from ..batches import chunks
from ..deliberation import check_time
from ..model import FiniteModel
from ..types import Controls, Floats, Ints, States, Value


class Transitions(NamedTuple):
    """The expected stage cost of each row of a batch, and the outcomes in which play goes on."""

    costs: Floats
    rows: Ints
    weights: Floats
    """Probability times discount."""
    states: States


def expand(model: FiniteModel, states: States, controls: Controls) -> Transitions:
    check_time()
    rows, w, probabilities = model.outcomes(states, controls)
    after, costs, done = model.step(states.take(rows, axis=0), controls.take(rows, axis=0), w)
    if not (possible := probabilities > 0).all():
        costs, done = np.where(possible, costs, 0.0), done | ~possible  # 0 times infinity is NaN
    going = np.flatnonzero(~done)
    return Transitions(
        costs=np.bincount(rows, probabilities * costs, len(states)).astype(float, copy=False),
        rows=rows[going],
        weights=probabilities[going] * model.discount,
        states=after.take(going, axis=0),
    )


def exact_q_factors(model: FiniteModel, states: States, controls: Controls, value: Value) -> Floats:
    """Q(x, u) = E[g(x, u, w) + α J(f(x, u, w))], where J is `value`."""
    q = np.empty(len(states))
    for part in chunks(states, model.branching):
        costs, rows, weights, after = expand(model, states[part], controls[part])
        if len(after):
            costs += np.bincount(rows, weights * value(after), len(costs))
        q[part] = costs
    return q
