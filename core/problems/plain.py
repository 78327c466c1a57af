"""The adapter that lifts a plain class, written one state at a time, into a batch model."""

import math
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import checks
from ..errors import InputError
from ..model import Anything, Model, Outcomes
from ..policy import ForEach
from ..types import Array, Controls, Disturbances, Floats, Keys, Mask, States
from .objects import key_of, objects, own_copy
from .plain_controls import PlainContinuousControls, controls_of

METHODS = ("step", "starts", "outcomes", "disturbance", "base_policy", "legal", "nominal")


def lift(problem: Any) -> Model:
    """Make a model from an object with these members. States and w are any Python values.

    Required:
        `start`: the first state, or a method `start(rng)` that draws one, or in its place
            `starts()`, which lists (state, probability) pairs.
        `controls`: a sequence of all controls, or a Gymnasium `Box` of continuous ones; or in its
            place `components`, one sequence for each agent, which makes a control a tuple.
        `step(state, control, w)`: returns (next state, cost, done).
    For a random problem, one of:
        `outcomes(state, control)`: (w, probability) pairs. Expectations can then be exact.
        `disturbance(state, control, rng)`: draws w from a NumPy generator.
    Optional:
        `base_policy(state)`, or `policies`, a dictionary of such functions; `values`, a dictionary
        of terminal values; `legal(state)`, the controls allowed (with components, one sequence for
        each); `nominal(state, control)`, a typical w; `violation(state)`, how far it lies outside
        the constraints; `discount`; `max_stages`.
    """
    if isinstance(problem, type):
        raise InputError(f"lift takes an instance: write lift({problem.__name__}()).")
    for names in (("step",), ("controls", "components"), ("start", "starts")):
        if not any(hasattr(problem, name) for name in names):
            raise InputError(f"{type(problem).__name__} needs {' or '.join(names)} to be a model.")
    for name in METHODS:
        if hasattr(problem, name) and not callable(getattr(problem, name)):
            raise InputError(f"{type(problem).__name__}.{name} must be a method.")
    return Lifted(problem)


class Lifted(Model):
    """States sit in object arrays, and a listed control is its index in the problem's sequence."""

    def __init__(self, problem: Any) -> None:
        self.problem = problem
        self.control_set = self._controls = controls_of(problem)
        self.control_space = self._controls.space
        self.observation_space = Anything()
        self.noise_size = int(hasattr(problem, "outcomes") or hasattr(problem, "disturbance"))
        self.discount = checks.number("discount", getattr(problem, "discount", 1.0), 1e-9, 1)
        self.max_stages = checks.integer("max_stages", getattr(problem, "max_stages", 1000), 1)
        self.policies = _functions(problem, "policies")
        if hasattr(problem, "base_policy"):
            self.policies = {"base": problem.base_policy} | self.policies
        self.values = _functions(problem, "values")
        self._only_samples = hasattr(problem, "disturbance") and not hasattr(problem, "outcomes")

    def has(self, ability: str) -> bool:
        """A deterministic class lists its one outcome, for which w is None."""
        if ability in ("outcomes", "starts"):
            return not self._only_samples
        if ability in ("nominal", "violation"):
            return callable(getattr(self.problem, ability, None))
        return super().has(ability)

    def initial(self, rng: np.random.Generator, count: int) -> States:
        if hasattr(self.problem, "starts"):
            starts = _distribution("starts", self.problem.starts())
            return objects(_pick(starts, rng.random()) for _ in range(count))
        start = self.problem.start
        return objects(start(rng) if callable(start) else start for _ in range(count))

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        after = np.empty(len(states), object)
        costs = np.empty(len(states))
        done = np.empty(len(states), bool)
        for row, (state, control) in enumerate(self._pairs(states, controls)):
            after[row], costs[row], done[row] = _stage(self.problem.step(state, control, w[row]))
        return after, costs, done

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        if self._only_samples:
            return self.draw(states, controls, noise)
        if not self.noise_size:
            return np.full(len(states), None)
        rows = zip(self._pairs(states, controls), noise[:, 0].tolist(), strict=True)
        return objects(_pick(self._outcomes(*pair), number) for pair, number in rows)

    def draw(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        """w from the class's own `disturbance`."""
        rows = zip(self._pairs(states, controls), noise[:, 0].tolist(), strict=True)
        return objects(
            self.problem.disturbance(*pair, np.random.default_rng(int(number * 2**53)))
            for pair, number in rows
        )

    def legal(self, states: States) -> Mask:
        mask = super().legal(states)
        if hasattr(self.problem, "legal"):
            assert not isinstance(self._controls, PlainContinuousControls)
            mask[:] = False
            for row, state in zip(mask, states, strict=True):
                self._controls.mark(self.problem.legal(own_copy(state)), row)
        return mask

    def outcomes(self, states: States, controls: Controls) -> Outcomes:
        listed = [self._outcomes(*pair) for pair in self._pairs(states, controls)]
        return Outcomes(
            np.repeat(np.arange(len(states)), [len(each) for each in listed]),
            objects(w for each in listed for w, _ in each),
            np.array([p for each in listed for _, p in each], float),
        )

    def starts(self) -> tuple[States, Floats]:
        if hasattr(self.problem, "starts"):
            starts = _distribution("starts", self.problem.starts())
        elif callable(self.problem.start):
            raise InputError("Exact evaluation needs the starts listed: add starts() to the class.")
        else:
            starts = [(self.problem.start, 1.0)]
        return objects(state for state, _ in starts), np.array([p for _, p in starts], float)

    def nominal(self, states: States, controls: Controls) -> Disturbances:
        return objects(self.problem.nominal(*pair) for pair in self._pairs(states, controls))

    def violation(self, states: States) -> Floats:
        if not self.has("violation"):
            return super().violation(states)
        return np.array([self.problem.violation(own_copy(state)) for state in states], float)

    def key(self, states: States) -> Keys:
        return [key_of(state) for state in states]

    def observe(self, states: States) -> Array:
        return objects(map(own_copy, states))

    def on_batches(
        self, function: Callable[..., Any], convert: Callable[[Any], Any]
    ) -> Callable[[States], Any]:
        """A function takes one state, unless it says by `batched = True` that it takes a batch."""
        return (
            function if getattr(function, "batched", False) else ForEach(function, _copies, convert)
        )

    def decode(self, action: Any) -> Any:
        """The problem's own control for an action."""
        return self._controls.decode(action)

    def encode(self, control: Any) -> Any:
        """The action for one of the problem's own controls."""
        return self._controls.encode(control)

    def _pairs(self, states: States, controls: Controls) -> Iterable[tuple[Any, Any]]:
        return zip(
            map(own_copy, states), map(self._controls.decode, controls.tolist()), strict=True
        )

    def _outcomes(self, state: Any, control: Any) -> Sequence[tuple[Any, float]]:
        if not self.noise_size:
            return [(None, 1.0)]
        return _distribution("outcomes", self.problem.outcomes(state, control))


def _copies(states: States) -> Iterable[Any]:
    return map(own_copy, states)


def _functions(problem: Any, name: str) -> dict[str, Any]:
    """A member that holds no functions is the problem's own data, such as a knapsack's `values`."""
    member = getattr(problem, name, None)
    items = member.items() if isinstance(member, Mapping) else ()
    return {key: each for key, each in items if callable(each)}


def _stage(result: Any) -> tuple[Any, float, bool]:
    match result:
        case (state, cost, done) if _is_number(cost):
            return state, cost, bool(done)
    raise InputError(f"step must return (next state, cost, done), not {result!r}.")


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and not getattr(value, "ndim", 0) and not math.isnan(value)


def _distribution(name: str, pairs: Any) -> Sequence[tuple[Any, float]]:
    pairs = pairs.items() if isinstance(pairs, Mapping) else pairs
    pairs = list(pairs) if isinstance(pairs, Iterable) else [pairs]
    if not all(hasattr(x, "__len__") and len(x) == 2 and _is_number(x[1]) for x in pairs):
        raise InputError(f"{name} must list (value, probability) pairs, not {reprlib.repr(pairs)}.")
    chances = [p for _, p in pairs]
    if not abs(sum(chances) - 1) <= 1e-9 or min(chances) < 0:
        raise InputError(f"The probabilities of {name} must be >= 0 and sum to 1, not {chances}.")
    return pairs


def _pick(pairs: Sequence[tuple[Any, float]], number: float) -> Any:
    for item, probability in pairs:
        if (number := number - probability) < 0:
            return item
    return max(pairs, key=lambda pair: pair[1])[0]  # rounding left a sliver above the sum
