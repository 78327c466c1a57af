"""Trading control complexity for state complexity: each agent's choice becomes a stage."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from ..errors import InputError
from ..model import Anything, Model, Observer, Outcomes, as_observations
from ..policy import Policy
from ..types import Array, Controls, Disturbances, Floats, Ints, Key, Keys, Mask, States, Value
from .wrappers import ModelWrapper

OPEN = -1  # a component that has not been chosen yet


def unfold(model: Model) -> "Unfolded":
    """The equivalent model in which the m components of a control are chosen one at a time.

    Its states are x, (x, u¹), …, (x, u¹, …, uᵐ⁻¹). The system moves, and the cost is paid, with
    the last component. A stage has n controls in place of nᵐ, and every policy keeps its cost.

    Args:
        model: A model whose control has one component for each agent.
    """
    if not isinstance(getattr(model, "control_space", None), spaces.MultiDiscrete):
        raise InputError("unfold needs a model whose control has one component for each agent.")
    if model.average_cost:
        raise InputError(
            "unfold makes several stages of one, which would change a cost per stage. With "
            "average_cost = True, use multiagent-rollout on the model itself."
        )
    return Unfolded(model)


class Unfolded(ModelWrapper):
    """A state is a record of the original `state` and the components `chosen` so far.

    A control is a choice for one component, counted from 0.
    """

    changes_states = True

    def __init__(self, original: Model) -> None:
        super().__init__(original)
        self.components, choices = original.control_set.listed().choices.shape
        self.first_choices = original.control_set.listed().start
        self.control_space = spaces.Discrete(choices)
        self.observation_space = _observation_space(original, self.components, choices)
        self.max_stages = original.max_stages * self.components
        self.policies = {x: _NextComponent(self, original.policy(x)) for x in original.policies}
        self.values = {x: _SameValue(self, original.value(x)) for x in original.values}

    # Its controls are plain numbers, and users' functions get batches of its own states.
    control_scale = Model.control_scale
    parse_control = Model.parse_control
    describe = Model.describe
    own_state = Model.own_state
    on_batches = Model.on_batches

    @property
    def discount(self) -> float:  # type: ignore[override]
        """m short stages make a long one."""
        return self.original.discount ** (1 / self.components)

    def begin(self, states: States) -> States:
        """The original model's states, with nothing chosen yet."""
        return self.join(states, np.full((len(states), self.components), OPEN))

    def split(self, states: States) -> tuple[States, Ints]:
        """The original states, and whose turn it is in each."""
        return np.ascontiguousarray(states["state"]), (states["chosen"] != OPEN).sum(axis=1)

    def rescale(self, costs: Floats, turns: Ints | int) -> Floats:
        """Original costs as seen from a turn, which undoes the discount of the turns before it."""
        return costs / self.discount**turns

    def initial(self, rng: np.random.Generator, count: int) -> States:
        return self.begin(self.original.initial(rng, count))

    def starts(self) -> tuple[States, Floats]:
        states, probabilities = self.original.starts()
        return self.begin(states), probabilities

    def legal(self, states: States) -> Mask:
        inner, turns = self.split(states)
        return self.original.legal(inner)[np.arange(len(states)), turns]

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        return self._on_last_turns(
            states, controls, lambda rows, x, u: self.original.disturbance(x, u, noise[rows])
        )

    def nominal(self, states: States, controls: Controls) -> Disturbances:
        return self._on_last_turns(states, controls, lambda _, x, u: self.original.nominal(x, u))

    def outcomes(self, states: States, controls: Controls) -> Outcomes:
        last, inner, joint = self._last_turns(states, controls)
        if not len(last):
            return Outcomes(np.arange(len(states)), np.zeros(len(states)), np.ones(len(states)))
        rows, w, probabilities = self.original.outcomes(inner, joint)
        others = np.delete(np.arange(len(states)), last)
        return Outcomes(
            np.concatenate([last[rows], others]),
            _spread(w, np.arange(len(w)), len(w) + len(others)),
            np.concatenate([probabilities, np.ones(len(others))]),
        )

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        after = states.copy()
        costs = np.zeros(len(states))
        done = np.zeros(len(states), bool)
        after["chosen"][np.arange(len(states)), self.split(states)[1]] = controls
        last, inner, joint = self._last_turns(states, controls)
        if len(last):
            after["state"][last], costs[last], done[last] = self.original.step(
                inner, joint, w[last]
            )
            after["chosen"][last] = OPEN
        return after, self.rescale(costs, self.components - 1), done

    def violation(self, states: States) -> Floats:
        return self.original.violation(self.split(states)[0])

    def stage_violation(self, states: States, after: States) -> Floats:
        """Only the stage at which the system moves adds any."""
        inner, turns = self.split(after)
        violations = self.original.stage_violation(self.split(states)[0], inner)
        return self.rescale(np.where(turns == 0, violations, 0.0), self.components - 1)

    def key(self, states: States) -> Keys:
        return self._with_choices(self.original.key, states)

    def sufficient_statistic(self, states: States) -> Keys:
        return self._with_choices(self.original.sufficient_statistic, states)

    def observe(self, states: States) -> Array:
        """The original observation, and then the components, with -1 for those still open."""
        seen = self.original.observe(self.split(states)[0])
        chosen = states["chosen"]
        if isinstance(self.observation_space, Anything):
            return np.fromiter(zip(seen, map(tuple, chosen.tolist()), strict=True), object)
        return np.column_stack([seen.reshape(len(states), -1), chosen]).astype(float)

    def state_of(self, observations: Array) -> States:
        seen, chosen = self.split_observations(observations)
        return self.join(self.original.state_of(seen), chosen)

    def observer(self) -> Observer | None:
        observer = self.original.observer()
        return None if observer is None else _OnFirstTurns(self, observer)

    def is_start(self, observation: Any) -> bool:
        batch = as_observations(self.observation_space, [observation])
        seen, chosen = self.split_observations(batch)
        return bool((chosen == OPEN).all()) and self.original.is_start(seen[0])

    def features(self, states: States) -> Floats:
        return np.column_stack([self.original.features(self.split(states)[0]), states["chosen"]])

    def render(self, state: Any) -> str | Array:
        return self.original.render(state["state"])

    def split_observations(self, observations: Array) -> tuple[Array, Array]:
        """The original observations, and the components chosen so far."""
        space = self.original.observation_space
        if isinstance(space, Anything):
            seen = np.fromiter((each[0] for each in observations), object)
            chosen = np.array([each[1] for each in observations])
        else:
            seen, chosen = np.split(observations, [-self.components], axis=1)
            seen = seen.reshape(len(seen), *space.shape or ()).astype(space.dtype)
        return seen, chosen

    def join(self, states: States, chosen: Array) -> States:
        fields = [("state", states.dtype, states.shape[1:]), ("chosen", np.int32, chosen.shape[1:])]
        joined = np.empty(len(states), fields)
        joined["state"] = states
        joined["chosen"] = chosen
        return joined

    def _last_turns(self, states: States, controls: Controls) -> tuple[Ints, States, Controls]:
        """The rows whose control is now complete, their original states, and the controls."""
        rows = np.flatnonzero((states["chosen"][:, :-1] != OPEN).all(axis=1))
        joint = np.column_stack([states["chosen"][rows, :-1], controls[rows]])
        return rows, states["state"][rows], joint + self.first_choices

    def _on_last_turns(
        self, states: States, controls: Controls, make: Callable[..., Disturbances]
    ) -> Disturbances:
        """w where the system moves, and zeros, which `step` never reads, elsewhere."""
        rows, inner, joint = self._last_turns(states, controls)
        return _spread(make(rows, inner, joint) if len(rows) else rows, rows, len(states))

    def _with_choices(self, key: Key, states: States) -> Keys:
        chosen = map(tuple, states["chosen"].tolist())
        return list(zip(key(self.split(states)[0]), chosen, strict=True))


class _NextComponent(Policy):
    """An original policy's choice for the agent whose turn it is."""

    def __init__(self, model: Unfolded, policy: Policy) -> None:
        self.model = model
        self.policy = policy
        self.noise_size = policy.noise_size
        self.reads = policy.reads
        self.privileged = policy.privileged

    def controls(self, states: States, noise: Floats) -> Controls:
        inner, turns = self.model.split(states)
        choices = self.policy.controls(inner, noise) - self.model.first_choices
        return choices[np.arange(len(states)), turns]


@dataclass
class _OnFirstTurns:
    """The original estimator, which is shown each of the original observations once."""

    model: Unfolded
    observer: Observer
    estimate: Any = None

    def see(self, observation: Any) -> States:
        batch = as_observations(self.model.observation_space, [observation])
        seen, chosen = self.model.split_observations(batch)
        if self.estimate is None or (chosen == OPEN).all():
            self.estimate = self.observer.see(seen[0])
        return self.model.join(self.estimate, chosen)


@dataclass(frozen=True)
class _SameValue:
    """An original terminal value. It cannot see the components chosen so far."""

    model: Unfolded
    value: Value

    def __call__(self, states: States) -> Floats:
        inner, turns = self.model.split(states)
        return self.model.rescale(self.value(inner), turns)


def _spread(w: Disturbances, rows: Ints, count: int) -> Disturbances:
    spread = np.zeros((count, *w.shape[1:]), w.dtype)
    spread[rows] = w
    return spread


def _observation_space(model: Model, components: int, choices: int) -> spaces.Space[Any]:
    space = model.observation_space
    if isinstance(space, Anything):
        return space
    widest = np.full(space.shape or (), 2.0**53)
    low = np.append(getattr(space, "low", -widest), np.full(components, OPEN))
    high = np.append(getattr(space, "high", widest), np.full(components, choices - 1))
    return spaces.Box(low.astype(float), high.astype(float), dtype=np.float64)
