"""The one way to derive a model from another, without losing what the other can do."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ..controls import ControlSet, control_set_of
from ..errors import InputError
from ..model import Model, Outcomes, SimulationLoop, require_model
from ..policy import Policy, Reads
from ..types import Controls, Disturbances, Floats, Keys, Mask, States

T = TypeVar("T")

RULES = ("step", "disturbance", "outcomes", "legal", "violation", "discount", "noise_size")
MEMBERS = tuple(
    name
    for name in {**Model.__annotations__, **vars(Model)}
    if not name.startswith("_") and not hasattr(getattr(Model, name, None), "__final__")
)
"""The whole model contract. It is read from the class, so no wrapper can miss a new member."""


class ModelWrapper(Model):
    """The same problem as `original`, except for the members that a subclass writes or sets.

    Every other member is the original's. Shortcuts that have the original's rules built in, such as
    a compiled loop or the matrices of a linear system, are dropped if the subclass changes a rule.

    Args:
        original: The model to wrap.
    """

    changes_states = False
    """If true, the original's methods do not apply, so the subclass must write every one."""

    def __init__(self, original: Model) -> None:
        require_model(original, type(self).__name__)
        self.original = original

    def __init_subclass__(cls) -> None:
        missing = [name for name in METHODS if not _writes(cls, name)]
        if cls.changes_states and missing:
            raise TypeError(f"{cls.__name__} changes the states, so it needs {', '.join(missing)}.")

    def __getattr__(self, name: str) -> Any:
        """The problem's own data, such as its size."""
        if name.startswith("_") or name == "original" or self.changes_states:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.original, name)

    @cached_property
    def control_set(self) -> ControlSet:
        if self.changes("control_space"):
            return control_set_of(self.control_space)
        return self.original.control_set

    @cached_property
    def policies(self) -> Mapping[str, Policy | Callable[..., Any]]:  # type: ignore[override]
        if not self.changes("legal"):
            return self.original.policies
        return {x: _KeptLegal(self, self.original.policy(x)) for x in self.original.policies}

    @property
    def unwrapped(self) -> Model:
        return self if self.changes_states else self.original.unwrapped

    def initial(self, rng: np.random.Generator, count: int) -> States:
        return self.original.initial(rng, count)

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        return self.original.step(states, controls, w)

    def changes(self, *names: str) -> bool:
        """Whether the wrapper has its own form of any of these members."""
        return any(name in vars(self) or _writes(type(self), name) for name in names)

    def has(self, ability: str) -> bool:
        if self.changes(ability) and not self.changes_states:
            return True
        if ability == "outcomes" and self.changes("disturbance") and not self.changes("outcomes"):
            return False  # the original's list is no longer that of the draws
        if ability == "sufficient_statistic" and self.changes(*RULES) and not self.changes_states:
            return False
        return self.original.has(ability)

    def as_a(self, kind: type[T] | Any) -> T | None:
        return None if self.changes(*RULES) else self.original.as_a(kind)

    def simulation_loop(self, policy: Policy) -> SimulationLoop | None:
        changed = self.changes(*RULES, "stage_violation", "control_space")
        return None if changed else self.original.simulation_loop(policy)

    def function_policy(self, function: Callable[..., Any]) -> Policy:
        if self.changes("on_batches", "control_space"):
            return super().function_policy(function)
        return self.original.function_policy(function)

    def sufficient_statistic(self, states: States) -> Keys:
        return (
            self.key(states) if self.changes(*RULES) else self.original.sufficient_statistic(states)
        )

    def stage_violation(self, states: States, after: States) -> Floats:
        if self.changes("violation"):
            return self.violation(after)
        return self.original.stage_violation(states, after)


class _KeptLegal(Policy):
    """An original policy, which takes the first legal choice where a wrapper forbids its own."""

    def __init__(self, model: Model, policy: Policy) -> None:
        self.model = model
        self.policy = policy
        self.noise_size = policy.noise_size
        self.reads = max(policy.reads, Reads.KEY)
        self.ranks = policy.ranks
        self.shortlist = policy.shortlist
        self.privileged = policy.privileged

    def controls(self, states: States, noise: Floats) -> Controls:
        control_set = self.model.control_set.listed()
        controls = self.policy.controls(states, noise)
        legal = self.model.legal(states)
        allowed = np.take_along_axis(legal, (controls - control_set.start)[..., None], axis=-1)
        return np.where(allowed[..., 0], controls, control_set.first_legal(legal))

    def best(self, states: States, count: int) -> Controls:
        return self.policy.best(states, count)


class _Forwarded:
    """A member that is the original's. Unlike a property, it lets a wrapper set its own."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, wrapper: ModelWrapper | None, owner: type) -> Any:
        return self if wrapper is None else getattr(wrapper.original, self.name)


def _writes(kind: type, name: str) -> bool:
    return getattr(kind, name) is not getattr(ModelWrapper, name)


FORWARDED = [name for name in MEMBERS if name not in vars(ModelWrapper)]
METHODS = ["initial", "step", *(name for name in FORWARDED if callable(getattr(Model, name, 0)))]
for _name in FORWARDED:
    setattr(ModelWrapper, _name, _Forwarded(_name))


class CertaintyEquivalent(ModelWrapper):
    """The deterministic problem in which w always takes its nominal value.

    Args:
        original: A model that has `nominal`.
    """

    noise_size = 0
    branching = 1

    def __init__(self, original: Model) -> None:
        super().__init__(original)
        if not original.has("nominal"):
            raise InputError("Certainty equivalence needs a model with a nominal disturbance.")

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        return self.original.nominal(states, controls)

    def outcomes(self, states: States, controls: Controls) -> Outcomes:
        w = self.original.nominal(states, controls)
        return Outcomes(np.arange(len(states)), w, np.ones(len(states)))
