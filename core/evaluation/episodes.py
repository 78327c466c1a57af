"""Playing one episode, and timing its decisions without the compilation of kernels."""

import math
import time
from collections import Counter
from collections.abc import Callable
from statistics import fmean
from typing import Any, NamedTuple, Self, TypeVar

import gymnasium as gym
from numba.core import event

from ..agent import Agent
from ..errors import InputError
from ..model import NEGLIGIBLE, Model
from ..numerics.average_cost import EndedError, check_criterion

A = TypeVar("A")
R = TypeVar("R")

MAX_STEPS = 1_000_000
DELAY = 8  # a warm-up is longer by up to an eighth of the stages that count
ACTION_ROUNDING = 1e-5  # a smaller violation may come from rounding an action to float32
VIOLATED = "the state left its bounds"


class Episode(NamedTuple):
    cost: float
    steps: int
    seconds: float
    """The agent's time, without the environment's."""
    cut_off: bool
    notes: Counter[str]
    stages: int = 0
    """With `average_cost`, how many stages `cost` is the mean of."""
    shift: float = 0.0
    """How much that exceeds the mean of the warm-up, without its very first stages."""
    drift: float = 0.0
    """How much it exceeds the mean of the first half of its own stages."""


class Window(NamedTuple):
    """The stages of a problem with no end that are played, but not counted, and then counted."""

    warm_up: int
    stages: int

    @property
    def longest(self) -> int:
        return self.warm_up + self.stages // DELAY + self.stages

    def first(self, seed: int) -> int:
        """Episodes begin to count at different stages, or all would cut a cycle at one point."""
        return self.warm_up + seed % (1 + self.stages // DELAY)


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


def is_per_stage(env: gym.Env[Any, Any]) -> bool:
    """Whether the environment's own model has `average_cost`."""
    model = getattr(env.unwrapped, "model", None)
    if not isinstance(model, Model):
        return False
    check_criterion(model)
    return bool(model.average_cost)


def play(env: gym.Env[Any, Any], agent: Agent, seed: int, window: Window | None = None) -> Episode:
    """The total cost or, with a window, the cost per stage in it."""
    last = MAX_STEPS if window is None else window.first(seed) + window.stages
    costs = []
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
        while not (terminated or truncated or steps == last):
            decision = watch.timed(agent.decide, observation)
            observation, reward, terminated, truncated, info = env.step(decision.action)
            weight = discount**steps
            steps = steps + 1
            cost -= weight * float(reward)
            if window is not None:
                costs.append(-float(reward))
            terminated = terminated or has_faded(weight, float(reward), cost)
            if decision.notes:
                notes.update(decision.notes)
            if info.get("violation", 0) > rounding:
                notes[VIOLATED] += 1
    if window is None or not math.isfinite(cost):
        stages = window.stages if window else 0
        return Episode(float(cost), steps, watch.seconds, not (terminated or window), notes, stages)
    if terminated:
        raise EndedError
    if steps < last:
        raise InputError(f"The environment cut an episode off at {steps:,} of {last:,} stages.")
    first = window.first(seed)
    mean = fmean(costs[first:])
    shift = mean - fmean(costs[first // 32 : first]) if first else 0.0
    drift = mean - fmean(costs[first : (first + last + 1) // 2])
    return Episode(mean, steps, watch.seconds, False, notes, window.stages, shift, drift)
