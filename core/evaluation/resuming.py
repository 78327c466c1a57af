"""Checking that stored episodes belong to this experiment, by playing some of them again."""

import math
import time
from collections.abc import Iterable
from typing import Any

import gymnasium as gym

from ..agent import Agent
from ..errors import InputError
from .episodes import Episode, Window, play

SECONDS = 2.0
"""No further replay begins after this long."""
TOLERANCE = 1e-9  # another machine may round otherwise


def check_stored(
    env: gym.Env[Any, Any],
    agent: Agent,
    stored: Iterable[tuple[int, Episode]],
    window: Window | None = None,
) -> None:
    """Raise `InputError` if a (seed, episode) now goes otherwise. At least the first is played."""
    if not is_repeatable(agent):
        return
    deadline = math.inf
    for seed, then in stored:
        now = play(env, agent, seed, window)
        deadline = min(deadline, time.monotonic() + SECONDS)  # the first may compile kernels
        close = math.isclose(now.cost, then.cost, rel_tol=TOLERANCE)
        if now.steps != then.steps or not (close or repr(now.cost) == repr(then.cost)):
            raise InputError(
                f"Cannot resume: a stored episode cost {then.cost:.10g} in {then.steps:,} steps, "
                f"and now costs {now.cost:.10g} in {now.steps:,}. The problem, its data or the "
                "agent has changed, or has random numbers that the seed does not settle. Undo the "
                "change, or start afresh without the stored episodes."
            )
        if time.monotonic() >= deadline:
            return


def is_repeatable(agent: Agent) -> bool:
    """Whether a seed settles its decisions, as it does unless it or a base has a time limit."""
    policies = [getattr(agent, name, None) for name in ("policy", "base")]
    policies += getattr(agent, "bases", [])
    inner = (getattr(policy, "agent", None) for policy in policies)
    return getattr(agent, "time_limit", None) is None and all(
        is_repeatable(each) for each in inner if isinstance(each, Agent)
    )
