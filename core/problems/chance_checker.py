"""Checking that what a finite model lists is what it samples."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from scipy.special import bdtr, bdtrc

from ..errors import InputError
from ..model import Model
from ..types import Controls, Disturbances, Floats, States
from .lifted import Lifted

SAMPLES = 2000
FALSE_ALARM = 1e-9  # the chance that one outcome of a right model is taken for a mistake
MOST_OUTCOMES = 100_000


def check_starts(model: Model, rng: np.random.Generator) -> None:
    try:
        starts, probabilities = model.starts()
    except InputError:  # a model may decline to list them
        return
    if np.shape(probabilities) != (len(starts),):
        raise InputError("starts must return the states, and one probability for each.")
    _require_distribution("starts", probabilities)
    if len(starts) <= MOST_OUTCOMES:
        drawn = model.initial(rng, SAMPLES)
        if fault := _disagreement(model.key(starts), probabilities, model.key(drawn)):
            state = np.concatenate([starts, drawn])[fault[0]]
            raise InputError(f"initial disagrees with starts: the state {state} {fault[1]}.")


def check_outcomes(
    model: Model, states: States, controls: Controls, rng: np.random.Generator, sample: bool
) -> None:
    """With `sample`, also compare two rows' outcomes with draws."""
    if model.branching > MOST_OUTCOMES:
        return
    rows, w, probabilities = model.outcomes(states, controls)
    if not (np.shape(rows) == np.shape(probabilities) == (len(w),)):
        raise InputError("outcomes must return rows, w and probabilities of one length.")
    for row, (state, control) in enumerate(zip(states, controls, strict=True)):
        where = f"in the state {state} with the control {model.describe(control)}"
        _require_distribution(f"outcomes {where}", probabilities[rows == row])
        if not (sample and row < 2):
            continue
        listed = w[rows == row]
        drawn = _draw(model, states[[row]], controls[[row]], rng)
        results = [
            _results(model, states[[row]], controls[[row]], each) for each in (listed, drawn)
        ]
        if fault := _disagreement(results[0], probabilities[rows == row], results[1]):
            hint = "" if model.noise_size else " noise_size is 0, so disturbance gets no numbers."
            raise InputError(
                f"Sampling disagrees with the listed outcomes {where}: "
                f"w = {[*listed, *drawn][fault[0]]} {fault[1]}.{hint}"
            )


def _draw(model: Model, state: States, control: Controls, rng: np.random.Generator) -> Disturbances:
    """A plain class that has both methods is lifted by `outcomes`, so ask its other one."""
    arguments = state.repeat(SAMPLES, 0), control.repeat(SAMPLES, 0)
    noise = rng.random((SAMPLES, model.noise_size))
    if isinstance(model, Lifted) and hasattr(model.problem, "disturbance"):
        return model.draw(*arguments, noise)
    return model.disturbance(*arguments, noise)


def _results(model: Model, state: States, control: Controls, w: Disturbances) -> list[Hashable]:
    """Disturbances count as the same if they lead to the same state and cost."""
    after, costs, done = model.step(state.repeat(len(w), 0), control.repeat(len(w), 0), w)
    rows = zip(model.key(after), costs.round(9).tolist(), done.tolist(), strict=True)
    return [(None if ended else key, cost) for key, cost, ended in rows]


def _disagreement(
    listed: Sequence[Hashable], probabilities: Floats, drawn: Sequence[Hashable]
) -> tuple[int, str] | None:
    """The place in `listed` + `drawn` of an item that fails a binomial test, and the figures."""
    chances = dict.fromkeys([*listed, *drawn], 0.0)
    counts = Counter(drawn)
    for item, probability in zip(listed, probabilities.tolist(), strict=True):
        chances[item] += probability
    p = np.minimum(list(chances.values()), 1)
    k = np.array([counts[item] for item in chances])
    tails = np.minimum(bdtr(k, len(drawn), p), bdtrc(k - 1, len(drawn), p))
    if tails[worst := tails.argmin()] > FALSE_ALARM:
        return None
    return (
        [*listed, *drawn].index(list(chances)[worst]),
        f"is listed with probability {p[worst]:.3g}, and came up in {k[worst] / len(drawn):.3g} "
        f"of {len(drawn):,} draws",
    )


def _require_distribution(name: str, probabilities: Floats) -> None:
    if not abs(probabilities.sum() - 1) <= 1e-6 or probabilities.min() < 0:
        raise InputError(
            f"The probabilities of {name} must be >= 0 and sum to 1. They sum to "
            f"{probabilities.sum():.9g}."
        )
