"""An episode that goes one stage at a time, so that it can be drawn between deciding and acting."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium as gym

from rollahead import Agent, Decision, InputError, ModelEnv, make_agent
from rollahead.core.evaluation.episodes import MAX_STEPS, discount_of, has_faded, is_per_stage
from rollahead.core.model import Observer
from rollahead.core.numerics.average_cost import EndedError
from rollahead.core.problems.layers import time_limit
from rollahead.core.types import Array, States
from rollahead.environments import line_up_of, make_env

ENDLESS_STAGES = 200  # that are shown of a problem with no end


class PlayedStep(NamedTuple):
    action: Any
    total: float
    """The cost so far, this stage's included."""
    observation: Any = None
    """That on which the action was chosen."""


class AgentRun:
    """One agent in an environment of its own."""

    def __init__(self, label: str, env: gym.Env[Any, Any], agent: Agent) -> None:
        self.label = label
        self.env = env
        self.agent = agent
        self.per_stage = is_per_stage(env)
        endless = self.per_stage and time_limit(env) is None
        self._last_stage = ENDLESS_STAGES if endless else MAX_STEPS

    def begin(self, seed: int) -> None:
        self.observation, _ = self.env.reset(seed=seed)
        self.agent.reset(seed)
        self.steps: list[PlayedStep] = []
        self.estimates: list[Array] = []
        self.decision: Decision | None = None
        self.done = self.cut_off = False
        if self.agent.observer is not None:
            self.agent.observer = _Overheard(self.agent.observer, self)

    @property
    def cost(self) -> float:
        return self.steps[-1].total if self.steps else 0.0

    def act(self, action: Any = None) -> None:
        """Carry out an action, by default the agent's."""
        if self.done:
            return
        if action is None:
            assert self.decision is not None
            action = self.decision.action
        before = self.observation
        self.observation, reward, terminated, truncated, _ = self.env.step(action)
        weight = discount_of(self.env) ** len(self.steps)
        self.steps.append(PlayedStep(action, self.cost - weight * float(reward), before))
        if self.per_stage and terminated and self.cost < math.inf:
            raise EndedError
        terminated = terminated or has_faded(weight, float(reward), self.cost)
        self.done = terminated or truncated or len(self.steps) == self._last_stage
        self.cut_off = self.done and not (terminated or self.per_stage)


def new_run(env_name: str, options: dict[str, Any], spec: str, seed: int) -> AgentRun:
    if "render_mode" in options:
        raise InputError("Leave out render_mode: this command draws the environment itself.")
    env = make_env(env_name, options)
    if not isinstance(env.unwrapped, ModelEnv):  # it draws only through render()
        modes = [mode for mode in ("rgb_array", "ansi") if mode in env.metadata["render_modes"]]
        if modes:
            env.close()
            env = make_env(env_name, options | {"render_mode": modes[0]})
    run = AgentRun(spec, env, make_agent(spec, env, seed))
    run.label += " (privileged)" * run.agent.privileged
    return run


def default_agents(env: gym.Env[Any, Any]) -> Sequence[str]:
    """A baseline, and the agent that improves on it."""
    return getattr(env.unwrapped, "watched", None) or line_up_of(env)[0][:2]


def think(runs: Sequence[AgentRun]) -> None:
    """An episode that has ended keeps its last decision."""
    for run in runs:
        if not run.done:
            run.decision = run.agent.decide(run.observation)


def play_through(runs: Sequence[AgentRun], seed: int) -> Iterator[int]:
    """Yields each stage once every agent has decided, up to that at which all have ended."""
    for run in runs:
        run.begin(seed)
    for stage in range(MAX_STEPS + 1):
        think(runs)
        yield stage
        if all(run.done for run in runs):
            return
        for run in runs:
            run.act()


class _Overheard:
    """An agent's estimator, with each stage's estimate noted down."""

    def __init__(self, observer: Observer, run: AgentRun) -> None:
        self._observer = observer
        self._run = run

    def see(self, observation: Array) -> States:
        states = self._observer.see(observation)
        self._run.estimates[len(self._run.steps) :] = [states[0].copy()]
        return states

    def __getattr__(self, name: str) -> Any:
        return getattr(self._observer, name)
