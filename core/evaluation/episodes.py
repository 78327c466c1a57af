"""Playing one episode, and timing its decisions without the compilation of kernels."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar

import gymnasium as gym
from numba.core import event

from ..agent import Agent
from ..model import NEGLIGIBLE, Model

A = TypeVar("A")
R = TypeVar("R")

MAX_STEPS = 1_000_000
ACTION_ROUNDING = 1e-5  # a smaller violation may come from rounding an action to float32
VIOLATED = "the state left its bounds"


class Episode(NamedTuple):
    cost: float
    steps: int
    seconds: float
    """The agent's time, without the environment's."""
    cut_off: bool
    notes: Counter[str]


class Stopwatch(event.Listener):  # type: ignore[misc]
    """Within its `with` block, adds up the time spent in `timed` calls."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._compiling = self._since = 0.0
        self._depth = 0

    def timed(self, function: Callable[[A], R], argument: A) -> R:
        start = time.perf_counter() - self._compiling
        result = function(argument)
        self.seconds += time.perf_counter() - self._compiling - start
        return result

    def __enter__(self) -> Self:
        event.register("numba:compiler_lock", self)
        return self

    def __exit__(self, *error: object) -> None:
        event.unregister("numba:compiler_lock", self)

    def on_start(self, _: object) -> None:
        if self._depth == 0:
            self._since = time.perf_counter()
        self._depth += 1

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._compiling += time.perf_counter() - self._since


def has_faded(weight: float, reward: float, cost: float) -> bool:
    """Whether the discount leaves nothing to pay. A diverging system's costs can outgrow it."""
    return weight < NEGLIGIBLE and weight * abs(reward) <= NEGLIGIBLE * abs(cost)


def discount_of(env: gym.Env[Any, Any]) -> float:
    """That of the environment's own model, or 1. The agent may have planned with another."""
    model = getattr(env.unwrapped, "model", None)
    return model.discount if isinstance(model, Model) else 1.0


def play(env: gym.Env[Any, Any], agent: Agent, seed: int) -> Episode:
    observation, _ = env.reset(seed=seed)
    agent.reset(seed)
    discount = discount_of(env)
    cost = 0.0
    steps = 0
    terminated = False
    truncated = False
    notes: Counter[str] = Counter()
    rounding = 0.0 if agent.model.control_set.finite else ACTION_ROUNDING
    with Stopwatch() as watch:
        while not (terminated or truncated or steps == MAX_STEPS):
            decision = watch.timed(agent.decide, observation)
            observation, reward, terminated, truncated, info = env.step(decision.action)
            weight = discount**steps
            steps = steps + 1
            cost -= weight * float(reward)
            terminated = terminated or has_faded(weight, float(reward), cost)
            if decision.notes:
                notes.update(decision.notes)
            if info.get("violation", 0) > rounding:
                notes[VIOLATED] += 1
    return Episode(float(cost), steps, watch.seconds, not terminated, notes)
