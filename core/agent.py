"""The agent contract: observations in, decisions out.

An `Agent` may have a memory. A `PolicyAgent` decides by the state alone, so it is also a policy.
A `Planner` is a `PolicyAgent` that searches, within a limit of time.
"""

import copy
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import gymnasium as gym
import numpy as np

from . import checks
from .errors import InputError, OverBudgetError
from .model import Model, as_observations, require_model
from .numerics.costs import shown
from .numerics.noise import derive
from .policy import Policy, Reads, batched
from .problems.members import check_batch_members
from .types import Array, Controls, Floats, Ints, States

DRAWS = 4  # of a random agent's seed, among the simulations that ask it at once


@dataclass(frozen=True, eq=False)
class Decision:
    """An action, with the reasoning behind it."""

    action: Any
    base_action: Any = None
    """What the base policy would have done."""
    controls: Controls = field(default_factory=lambda: np.empty(0, np.int64))
    """The controls that were compared."""
    q_factors: Floats = field(default_factory=lambda: np.empty(0))
    """The expected cost-to-go of each; infinite if another violates the constraints less."""
    std_errors: Floats = field(default_factory=lambda: np.empty(0))
    """The standard error of each Q-factor; 0 where it is exact."""
    components: Ints | None = None
    """With one agent at a time: whose move each control tries; -1 for the base policy's control."""
    notes: tuple[str, ...] = ()
    """Caveats, such as a simulation that was stopped at its cap."""
    violations: Floats = field(default_factory=lambda: np.empty(0))
    """The expected violation of the constraints that follows each control."""


class DeferredDecision(Decision):
    """A decision whose reasoning is worked out only if somebody reads it."""

    REASONING = frozenset(
        {"base_action", "controls", "q_factors", "std_errors", "components", "violations"}
    )

    @classmethod
    def of(cls, action: Any, reason: Callable[[], Decision], **known: Any) -> Self:
        decision = object.__new__(cls)
        vars(decision).update(known, action=action, _reason=reason)
        return decision

    def __getattribute__(self, name: str) -> Any:
        if name in DeferredDecision.REASONING and name not in vars(self):
            reasoned = self._reason()
            vars(self).update({each: getattr(reasoned, each) for each in self.REASONING})
            vars(self).setdefault("notes", reasoned.notes)
        return super().__getattribute__(name)


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan(Decision):
    """The decision of an agent that plans a sequence of continuous controls."""

    control: Floats
    """The first control in float64. `action` is the same in the action space's type."""
    planned_controls: Floats
    """(stages, controls)."""
    trajectory: Array
    """The states that the plan expects, starting with the present one."""
    feasible: bool = True
    """Whether the plan keeps every constraint."""


class Opening:
    """An environment's first observation, until its first step. Agents may know that much."""

    def __init__(self) -> None:
        self.observations: tuple[Any, ...] = ()

    def shows(self, observation: Any) -> bool:
        for first in self.observations:
            is_array = isinstance(first, np.ndarray)
            return first is observation or (is_array and np.array_equal(first, observation))
        return False


class Agent(ABC):
    """Chooses actions from observations, with random numbers of its own. Subclasses write `decide`.

    Args:
        model: The problem that it plans on.
        seed: Seeds its random numbers, which are independent of the environment's.
    """

    privileged = False
    """Whether it reads the hidden truth. Such an agent is a yardstick, not a competitor."""
    opener: Array | None = None
    """A fixed first control, if it has one."""
    _opening: Opening | None = None

    def __init__(self, model: Model, seed: int = 0) -> None:
        require_model(model, "An agent")
        check_batch_members(model)
        self.model = model
        self.privileged = self.privileged or model.privileged
        self.seed = checks.integer("seed", seed, 0)
        self._episode = self._stage = 0
        self._twins: list[Agent] = []
        self.observer = model.observer()

    @property
    def has_memory(self) -> bool:
        """Whether a decision may depend on the earlier observations of its episode."""
        return True

    @property
    def plans(self) -> bool:
        """Whether it relies on the model's costs and transitions, which must then be right."""
        return True

    def attach(self, env: gym.Env[Any, Any]) -> None:
        """Told which environment it will play. Only a privileged agent may keep it."""
        self._opening = getattr(env.unwrapped, "opening", None)

    def reset(self, seed: int | None = None) -> None:
        """Begin an episode. With a seed, its decisions do not depend on earlier episodes."""
        self._episode = self._episode + 1 if seed is None else checks.integer("seed", seed, 0)
        self._stage = 0
        self.observer = self.model.observer()

    def notice_start(self, observation: Any) -> None:
        """Reset if an observation begins an episode, and the caller has not said so."""
        if self._stage:
            shown = self._opening is not None and self._opening.shows(observation)
            if shown or self.model.is_start(observation):
                self.reset()

    @abstractmethod
    def decide(self, observation: Any) -> Decision:
        """The action for an observation, with the reasoning behind it."""

    def act(self, observation: Any) -> Any:
        """The action for an observation."""
        return self.decide(observation).action

    def skip(self, observation: Any) -> None:
        """Take in an observation at a stage whose action somebody else chooses."""
        self.decide(observation)

    def act_batch(self, observations: Array, episode_start: Array) -> Controls:
        """One action for each of several episodes that run side by side.

        Each is played by a twin of this agent, which keeps that episode's memory.
        """
        if len(self._twins) != len(observations):
            self._twins = []
            shared: dict[int, Any] = {id(self.model): self.model}
            shared[id(self._opening)] = None  # each twin is told of its own starts
            self._twins = [copy.deepcopy(self, dict(shared)) for _ in observations]
            episode_start = np.ones(len(observations), bool)
        seed = self.next_seed()
        for row in np.flatnonzero(episode_start):
            self._twins[row].reset(derive(seed, int(row)))
        rows = zip(self._twins, observations, strict=True)
        return np.array([twin.act(observation) for twin, observation in rows])

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Array | None = None,
        deterministic: bool = True,
        action_masks: Array | None = None,
    ) -> tuple[Array, Any]:
        """The interface of Stable-Baselines3 and sb3-contrib, for one observation or a batch.

        An agent knows the legal actions from its model. If it chooses one that `action_masks` rules
        out, the model is not that of the environment, and this raises `InputError`.
        """
        space = self.model.observation_space
        if space.shape is None or np.ndim(observation) <= len(space.shape):
            if episode_start is not None and np.any(episode_start):
                self.reset()
            actions = np.asarray(self.act(observation))
        else:
            observations = as_observations(space, observation)
            starts = self._stage == 0 if episode_start is None else episode_start
            actions = self.act_batch(observations, np.broadcast_to(starts, len(observations)))
        if action_masks is not None:
            self.model.control_set.listed().require_allowed(actions, action_masks)
        return actions, state

    def exact(self) -> Self:
        """This agent as exact evaluation runs it. Raises `InputError` if it cannot."""
        raise InputError(f"{type(self).__name__} has a memory, so it cannot be evaluated exactly.")

    def as_policy(self) -> Policy:
        """This agent as a base policy. Raises `InputError` if it is no function of the state."""
        raise InputError(f"{type(self).__name__} has a memory, so it cannot be a base policy.")

    def perceive(self, observation: Any) -> States:
        """The state behind an observation, or the best estimate of it, as a batch of one."""
        observations = as_observations(self.model.observation_space, [observation])
        if self.has_memory:
            self.notice_start(observations[0])
        if self.observer is None:
            return self.model.state_of(observations)
        return self.observer.see(observations[0])

    def as_action(self, control: Any) -> Any:
        """A control as a member of the action space."""
        return self.model.control_set.action(control)

    def next_seed(self) -> int:
        """The next decision's seed, unrelated to an environment's even if both were given 0."""
        self._stage += 1
        return derive("agent", self.seed, self._episode, self._stage)


class PolicyAgent(Agent):
    """An agent whose decision depends on the state alone. Subclasses write `choose`.

    Args:
        model: The problem that it plans on.
        seed: Seeds its random numbers.
    """

    reads = Reads.KEY
    time_limit: float | None = None

    @property
    def has_memory(self) -> bool:
        return self.observer is not None

    @property
    def random(self) -> bool:
        """Whether its control in a state may differ from one time to the next."""
        return False

    @abstractmethod
    def choose(self, states: States, seed: int) -> Controls:
        """A control for each state of a batch. Random numbers come from `seed`."""

    def explain(self, state: States, seed: int) -> Decision:
        """The decision in a batch of one state."""
        return Decision(self.as_action(self.choose(state, seed)[0]))

    def decide(self, observation: Any) -> Decision:
        return self.explain(self.perceive(observation), self.next_seed())

    def skip(self, observation: Any) -> None:
        self.perceive(observation)
        self.next_seed()

    def act_batch(self, observations: Array, episode_start: Array) -> Controls:
        if self.has_memory:
            return super().act_batch(observations, episode_start)
        states = self.model.state_of(observations)
        return np.array([self.explain(state, self.next_seed()).action for state in states[:, None]])

    def exact(self) -> Self:
        self.refuse_time_limit()
        if self.random:
            raise InputError(f"{type(self).__name__} samples, so it cannot be evaluated exactly.")
        return self

    def as_policy(self) -> Policy:
        return AgentPolicy(self)

    def ranked_by(self, ranking: Policy) -> Policy:
        """This agent as a base policy whose shortlist is that of another, if that one ranks."""
        return AgentPolicy(self, ranking if ranking.ranks else None)

    def refuse_time_limit(self) -> None:
        if self.time_limit is not None:
            raise InputError("An agent with a time_limit cannot be evaluated exactly.")

    @batched
    def __call__(self, states: States) -> Controls:
        """A control for each state of a batch, always with the same random numbers."""
        return self.choose(states, derive("policy", self.seed))


class AgentPolicy(Policy):
    """An agent as a base policy."""

    def __init__(self, agent: PolicyAgent, ranking: Policy | None = None) -> None:
        self.agent = agent
        self.ranking = ranking
        self.ranks = ranking is not None
        self.noise_size = int(agent.random)
        self.reads = agent.reads
        self.privileged = agent.privileged

    def controls(self, states: States, noise: Floats) -> Controls:
        """Searching is slow, so simulations in one state share `DRAWS` of a random agent's."""
        if not self.noise_size:
            return self.agent(states)
        draws = (noise[:, 0] * DRAWS).astype(int)
        keys = self.agent.model.key_for(self.reads)(states)
        firsts: dict[Any, int] = {}
        sources = [
            firsts.setdefault(key, row) for row, key in enumerate(zip(draws, keys, strict=True))
        ]
        asked = np.array(list(firsts.values()))
        control_set = self.agent.model.control_set
        controls = np.empty((len(states), *control_set.shape), int if control_set.finite else float)
        for draw in np.unique(draws):
            rows = asked[draws[asked] == draw]
            controls[rows] = self.agent.choose(states[rows], derive(repr(noise[rows[0], 0])))
        return controls[sources]

    def best(self, states: States, count: int) -> Controls:
        assert self.ranking is not None
        return self.ranking.best(states, count)

    def exact(self) -> Policy:
        return self.agent.exact().as_policy()


class Planner(PolicyAgent):
    """An agent that searches ahead with the model. Subclasses write `search`.

    It keeps the time limit, falls back on the base policy, reports violations, and does not search
    where there is only one legal control.

    Args:
        model: The problem that it plans on.
        base: The policy that decides if no search finishes in time; by default the model's first.
        time_limit: Seconds for a decision.
        seed: Seeds its random numbers.
    """

    def __init__(
        self, model: Model, base: Any = None, time_limit: float | None = None, seed: int = 0
    ) -> None:
        super().__init__(model, seed)
        self.base = model.policy(base)
        self.time_limit = checks.time_limit(time_limit)

    @property
    def samples(self) -> bool:
        """Whether its search uses random numbers."""
        return bool(self.model.noise_size or self.base.noise_size)

    @property
    def random(self) -> bool:
        return self.samples or self.time_limit is not None

    @abstractmethod
    def search(self, state: States, seed: int) -> Iterator[Decision]:
        """Yield ever better decisions for a batch of one state. The last one in time is taken."""

    def explain(self, state: States, seed: int) -> Decision:
        if self.model.control_set.finite:
            control = self.model.control_set.listed().only_control(self.model.legal(state))
            if control is not None:
                reason = partial(self.deliberate, state, seed)
                return DeferredDecision.of(self.as_action(control), reason)
        return self.deliberate(state, seed)

    def deliberate(self, state: States, seed: int) -> Decision:
        """Search for as long as the time limit allows."""
        decision = None
        with SearchBudget(self.time_limit) as budget:
            for decision in self._search(state, seed):  # noqa: B007
                pass
            stopped = budget.cheapest_stop < math.inf
            if decision and stopped and budget.must_search_again(self.path_margin(decision)):
                budget.notes = {each for each in budget.notes if "at the cap" not in each}
                *_, decision = self._search(state, seed)
        if decision is None:
            action = self.as_action(self.base(state, seed)[0])
            decision = Decision(action, base_action=action)
        if np.count_nonzero(decision.violations):
            decision = replace(decision, q_factors=shown(decision.q_factors, decision.violations))
            if decision.violations.min() > 0:
                budget.notes.add("every control may violate the constraints")
        return replace(decision, notes=tuple(sorted(budget.notes))) if budget.notes else decision

    def choose(self, states: States, seed: int) -> Controls:
        if not self.model.control_set.finite:
            return self.choose_freely(states, seed)
        legal = self.model.legal(states)
        controls = self.model.control_set.listed().first_legal(legal)
        free = np.count_nonzero(legal.reshape(len(states), -1), axis=1) != controls[:1].size
        if free.any():
            controls[free] = self.choose_freely(states[free], seed)
        return controls

    def choose_freely(self, states: States, seed: int) -> Controls:
        """`choose`, in states that have several legal controls."""
        return np.array([self.deliberate(state, seed).action for state in states[:, None]])

    def path_margin(self, decision: Decision) -> float:
        """About how much the costs paid before its simulations begin may differ."""
        return 0.0

    def sample_instead(self) -> None:
        """Told that exact expectations have gone over their budget, before it searches again."""
        raise NotImplementedError

    def _search(self, state: States, seed: int) -> Iterator[Decision]:
        try:
            yield from self.search(state, seed)
        except OverBudgetError:
            self.sample_instead()
            yield from self.search(state, seed)


class _OutOfTimeError(Exception):
    pass


class SearchBudget:
    """The clock and the notes of the decision in progress.

    Its `with` block is left early once the time limit has passed. A planner that serves as a base
    keeps both its own limit and that of the planner which asks it.
    """

    def __init__(self, time_limit: float | None = None) -> None:
        self.deadline = math.inf if time_limit is None else time.perf_counter() + time_limit
        self.notes: set[str] = set()
        self.costliest_ending = -math.inf
        """The largest finite cost of a simulation that has ended."""
        self.cheapest_stop = math.inf
        """The least cost of one that was stopped at the cap."""

    def must_search_again(self, margin: float = 0.0) -> bool:
        """Whether a simulation was stopped at a lower cost than one that ended, plus `margin`.

        That can happen before the other is seen. In a second search, the simulator knows of it.
        """
        self.costliest_ending += margin
        return self.cheapest_stop < self.costliest_ending

    def __enter__(self) -> Self:
        self._outer = current_budget.get()
        if self._outer is not None:
            self.deadline = min(self.deadline, self._outer.deadline)
        self._token = current_budget.set(self)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        current_budget.reset(self._token)
        outer = self._outer
        if outer is not None:
            outer.notes |= self.notes
        if kind is not _OutOfTimeError or (outer is not None and outer.deadline == self.deadline):
            return False
        self.notes.add("the time limit cut the search short")
        return True


current_budget: ContextVar[SearchBudget | None] = ContextVar("budget", default=None)


def check_time() -> None:
    """Leave the search in progress if its time is up. Long loops call this."""
    budget = current_budget.get()
    if budget is not None and budget.deadline < math.inf and time.perf_counter() > budget.deadline:
        raise _OutOfTimeError


def note(text: str) -> None:
    """Add a caveat, `text`, to the decision in progress."""
    if (budget := current_budget.get()) is not None:
        budget.notes.add(text)
