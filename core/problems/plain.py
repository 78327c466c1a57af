"""From a plain class to its model."""

from typing import Any

from .. import checks
from ..errors import InputError
from ..model import Model
from .lifted import Lifted


def lift(problem: Any) -> Model:
    """Make a model from an object with these members. States and w are any Python values.

    Required:
        `start`: the first state, or a method `start(rng)` that draws one, or in its place
            `starts()`, which lists (state, probability) pairs.
        `controls`: a sequence of all controls, a method `controls(state)` that lists those of one
            state, or a Gymnasium `Box` of continuous ones; or in its place `components`, one
            sequence for each agent, which makes a control a tuple.
        `step(state, control, w)`: returns (next state, cost, done).
    For a random problem, one of:
        `outcomes(state, control)`: (w, probability) pairs. Expectations can then be exact.
        `disturbance(state, control, rng)`: draws w from a NumPy generator, or returns that.
    Optional:
        `base_policy(state)`, or `base_policy(state, rng)` if it is random; `policies`, a dictionary
        of such functions; `values`, a dictionary of terminal values; `legal(state)`, the controls
        allowed (with components, one sequence for each); `rank(state)`, the controls, best first;
        `nominal(state, control)`, a typical w; `violation(state)`, how far it lies outside the
        constraints; `features(state)`, numbers for a network; `render(state)`, text or an RGB
        array; `discount`; `average_cost`; `max_stages`; `max_controls`; and `compiled = True`,
        which has Numba compile the class and the simulations round it.

    Args:
        problem: An instance of such a class.
    """
    if isinstance(problem, type):
        raise InputError(f"lift takes an instance: write lift({problem.__name__}()).")
    model = Lifted(problem)
    if not checks.flag("compiled", getattr(problem, "compiled", False)):
        return model
    from ..compiler.model import Compiled

    return Compiled(model)
