"""The simulator's loop for a plain class that is not compiled.

It plays one simulation at a time, as its author would, and gives the costs of stepping a batch.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..agent import check_time
from ..model import Played, Simulations
from ..numerics import noise
from ..numerics.costs import TIE, stages_that_count
from ..numerics.generator import seeds
from ..policy import Policy, RandomPolicy
from ..types import Floats
from .habits import Habits, habits_of
from .objects import objects
from .plain_controls import PlainControls, StateControls
from .plain_policy import PlainPolicy

FIRST_BLOCK = 32  # stages whose random numbers are made at once; each later block is as all before


class PythonLoop:
    """Each simulation owns one copy of its state, which `step` may change in place.

    Args:
        model: The `Lifted` model of the class.
    """

    def __init__(self, model: Any, policy: Policy) -> None:
        self.model = model
        self.policy = policy
        self.habits: Habits | None = None

    @classmethod
    def of(cls, model: Any, policy: Policy) -> "PythonLoop | None":
        """An agent or a network is quicker on batches."""
        is_listed = isinstance(model.control_set, PlainControls | StateControls)
        is_own = isinstance(policy, PlainPolicy) and policy.model is model
        is_random = type(policy) is RandomPolicy and policy.legal == model.legal and is_listed
        return cls(model, policy) if is_own or is_random else None

    def __call__(self, simulations: Simulations) -> Played | None:
        if simulations.keeps_controls:
            return None
        if self.habits is None:
            self.habits = habits_of(self.model, self.policy, simulations.states[:1])
        try:
            played = self.play(simulations)
        except (TypeError, ValueError, LookupError):
            return None  # stepping a batch checks every result, and so names the mistake
        self.model.objects.check_constants()
        return None if np.isnan(played.costs).any() else played

    def play(self, simulations: Simulations) -> Played:
        states, actions, streams, stages, first_weight, keeps_ends, *_ = simulations
        model = self.model
        assert self.habits is not None
        own_copy = model.objects.copy
        discount = model.discount
        step = self._stepper()
        violation = self._own("violation") if model.has("violation") else None
        choose, normalise = self._chooser()
        draw = self._drawer()
        shares = self.habits.shares_w and len(streams) == 1 and len(states) > 1
        is_random = self.policy.noise_size > 0
        firsts = None if actions is None else list(map(model.decode, actions.tolist(), states))
        length, fades = stages_that_count(first_weight, discount, len(stages))
        weights = np.cumprod([first_weight, *[discount] * (length - 1)]).tolist()
        shape = len(states), streams.shape[1]
        costs = np.empty(shape)
        violations = np.zeros(shape)
        ends = {}

        for place, stream in enumerate(streams.ravel()):
            check_time()
            column = place if len(streams) == 1 else 0
            numbers = _Numbers(self, stream, stages.start, len(weights))
            for_w = numbers.for_w
            for_policy = numbers.for_policy
            shared: list[Any] = []
            for row in range(len(states)) if len(streams) == 1 else [place]:
                state = own_copy(states[row])
                total = gains = violated = 0.0
                w = None
                drawn = len(shared)
                ready = numbers.count
                for k, weight in enumerate(weights):
                    if k == ready:
                        ready = numbers.extend()
                    if k or firsts is None:
                        chosen = choose(state, for_policy[k]) if is_random else choose(state)
                        control = normalise(chosen) if normalise else chosen
                    else:
                        control = firsts[row]
                    if k < drawn:
                        w = shared[k]
                    elif draw:
                        w = draw(state, control, for_w[k])
                        if shares:
                            shared.append(w)
                    state, cost, done = step(state, control, w)
                    if cost:
                        total += (cost := weight * float(cost))
                        if cost < 0.0:
                            gains -= cost
                    if violation:
                        violated += weight * violation(state)
                    if done:
                        break
                else:
                    if keeps_ends and not fades:
                        ends[row * shape[1] + column] = state
                costs[row, column] = 0.0 if abs(total) < TIE * gains else total
                if violated:
                    violations[row, column] = violated

        rows = sorted(ends)
        return Played(costs, violations, np.array(rows, int), objects(map(ends.get, rows)))

    def _stepper(self) -> Callable[[Any, Any, Any], Any]:
        step = self._own("step")
        own_copy = self.model.objects.copy
        if self._needs_copies("w"):
            return lambda state, control, w: step(state, control, own_copy(w))
        return step

    def _chooser(self) -> tuple[Callable[..., Any], Callable[[Any], Any] | None]:
        """The policy, and what turns its result into the problem's own control."""
        model = self.model
        control_set = model.control_set
        if isinstance(self.policy, PlainPolicy):
            function = self.policy.drawing if self.policy.noise_size else self.policy.function
            choose = self._guarded("policy", function)
            return choose, None if isinstance(
                control_set, StateControls
            ) else control_set.normaliser()

        def at_random(state: Any, number: float) -> Any:
            listed = list(allowed(state))
            return listed[int(number * len(listed))]

        def in_order(state: Any) -> list[Any]:
            places = sorted(set(map(control_set.encode, legal(state))))
            return [control_set.values[place] for place in places]

        if isinstance(control_set, StateControls):
            allowed = self._own("controls")
        elif "legal" in model.methods:
            legal = self._own("legal")
            allowed = in_order
        else:
            values = control_set.values
            return lambda state, number: values[int(number * len(values))], None
        return at_random, None

    def _drawer(self) -> Callable[[Any, Any, Any], Any] | None:
        """w, from a state, a control and one of `_Numbers.for_w`."""
        if not self.model.noise_size:
            return None
        if not self.model.only_samples:
            outcomes = self._own("outcomes")
            return lambda state, control, number: pick(outcomes(state, control), number)
        disturbance = self._own("disturbance")
        memory = self.model.generator.memory
        rng = self.model.generator.rng

        def sampled(state: Any, control: Any, seed: bytes) -> Any:
            memory[:] = seed
            return disturbance(state, control, rng)

        return sampled

    def _own(self, name: str) -> Callable[..., Any]:
        return self._guarded(name, getattr(self.model.problem, name))

    def _guarded(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        own_copy = self.model.objects.copy
        if self._needs_copies(name):
            return lambda state, *rest: function(own_copy(state), *rest)
        return function

    def _needs_copies(self, name: str) -> bool:
        return self.habits is None or name in self.habits.need_copies


def pick(pairs: Iterable[tuple[Any, float]], number: float) -> Any:
    """The item at which the cumulative probability passes a number in (0, 1)."""
    picked = None
    total = 0.0
    for item, probability in pairs.items() if isinstance(pairs, Mapping) else pairs:
        if probability > 0 and total <= number:
            picked = item
        total += probability if probability >= 0 else math.inf
    if not abs(total - 1) <= 1e-9:
        raise ValueError("The probabilities do not sum to 1.")
    return picked


class _Numbers:
    """One stream's random numbers, stage by stage, in the form that each function takes them."""

    def __init__(self, loop: PythonLoop, stream: np.uint64, first: int, most: int) -> None:
        self.loop = loop
        self.stream = np.array([stream])
        self.first = first
        self.most = most
        self.for_w: list[Any] = []
        self.for_policy: list[Any] = []
        self.count = 0 if loop.model.noise_size or loop.policy.noise_size else most

    def extend(self) -> int:
        size = min(max(FIRST_BLOCK, self.count), self.most - self.count)
        first = self.first + self.count
        if self.loop.model.noise_size:
            self.for_w += _listed(
                noise.along(self.stream, first, size), self.loop.model.only_samples
            )
        if self.loop.policy.noise_size:
            seeded = isinstance(self.loop.policy, PlainPolicy)
            self.for_policy += _listed(noise.along(~self.stream, first, size), seeded)
        self.count += size
        return self.count


def _listed(numbers: Floats, as_seeds: bool) -> list[Any]:
    return seeds(numbers) if as_seeds else numbers.tolist()
