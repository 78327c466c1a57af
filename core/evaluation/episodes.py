"""Playing one episode."""

from collections import Counter
from typing import Any, NamedTuple

import gymnasium as gym

from ..agent import Agent
from ..model import NEGLIGIBLE
from .stopwatch import Stopwatch

MAX_STEPS = 1_000_000
VIOLATION = 1e-5  # less is the rounding of float32 actions


class Episode(NamedTuple):
    cost: float
    steps: int
    seconds: float
    """The agent's time, without the environment's."""
    cut_off: bool
    notes: Counter[str]


def has_faded(weight: float, reward: float, cost: float) -> bool:
    """Whether the discount leaves nothing to pay. A diverging system's costs can outgrow it."""
    return weight < NEGLIGIBLE and weight * abs(reward) <= NEGLIGIBLE * abs(cost)


def play(env: gym.Env[Any, Any], agent: Agent, seed: int) -> Episode:
    observation, _ = env.reset(seed=seed)
    agent.reset(seed)
    cost = 0.0
    steps = 0
    terminated = False
    truncated = False
    notes: Counter[str] = Counter()
    with Stopwatch() as watch:
        while not (terminated or truncated or steps == MAX_STEPS):
            decision = watch.timed(agent.decide, observation)
            observation, reward, terminated, truncated, info = env.step(decision.action)
            weight = agent.model.discount**steps
            steps = steps + 1
            cost -= weight * float(reward)
            terminated = terminated or has_faded(weight, float(reward), cost)
            if decision.notes:
                notes.update(decision.notes)
            if info.get("violation", 0) > VIOLATION:
                notes["the state left its bounds"] += 1
    return Episode(float(cost), steps, watch.seconds, not terminated, notes)
