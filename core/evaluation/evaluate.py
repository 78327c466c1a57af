"""An agent's expected cost, from sampled episodes or exactly."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from .. import checks
from ..agent import Agent, SearchBudget
from ..errors import InputError
from ..model import Derived, Model
from ..numerics.expectations import PolicyCost, exact_q_factors, expand
from ..numerics.noise import derive
from ..policy import Policy, Reads
from ..problems.layers import time_limit
from ..problems.spaces_only import SpacesOnly, departure, misleads_policies
from ..types import Controls, Floats, States
from .episodes import (
    DELAY,
    MAX_STEPS,
    VIOLATED,
    Episode,
    Stopwatch,
    Window,
    discount_of,
    is_per_stage,
)
from .result import Interval, Result, interval
from .resuming import check_stored
from .workers import play_all

MAX_EPISODES = 10_000_000
MAX_JOBS = 1024
LONG_LIMIT = 100_000
"""A step limit this long only guards against endless play. Exact evaluation goes past it."""
STAGES = 500
DOUBLINGS = 6
# A change in the cost per stage, in half-widths of its interval: about 1.5 and 3.5 standard errors.
SUSPECT = 0.75
CLEAR = 1.75


class Log(Protocol):
    """Where an evaluation keeps its finished episodes, by their index."""

    def get(self, index: int) -> Episode | None: ...

    def __setitem__(self, index: int, episode: Episode) -> None: ...


def evaluate(
    env: gym.Env[Any, Any],
    agent: Agent,
    episodes: int = 100,
    seed: int = 0,
    *,
    jobs: int = 1,
    exact: bool = False,
    progress: Callable[[int], None] | None = None,
    scheduler: str | None = None,
    log: Log | None = None,
    stages: int | None = None,
    warm_up: int | None = None,
) -> Result:
    """The agent's mean cost, by the environment's own costs and discount.

    With `average_cost` it is the cost per stage after a warm-up. By default both the warm-up and
    the stages that count are 500, and they double while the cost per stage is still moving.

    Args:
        env: The environment to play.
        agent: The agent, such as `make_agent` gives.
        episodes: How many to play.
        seed: Settles the episodes. Agents that are evaluated with the same seed meet the same
            ones, so `Result.gain_over` can pair them.
        jobs: How many processes play. The costs do not depend on it.
        exact: Go through every start and outcome of the model instead of playing episodes.
        progress: Told of each step forward: a number of episodes, or with `exact`, of decisions.
        scheduler: The address of a Dask scheduler, whose workers then play in place of `jobs`.
        log: A dictionary, say, that gets each episode as it ends. Those already in it are kept,
            after a replay of some has shown that they belong to this experiment.
        stages: With `average_cost`, how many stages of each episode count.
        warm_up: How many are played before those. By default, as many.
    """
    if not isinstance(agent, Agent):
        raise InputError(f"evaluate takes an agent, such as make_agent gives, not {agent!r}.")
    episodes = checks.integer("episodes", episodes, 1, MAX_EPISODES)
    seed = checks.integer("seed", seed, 0)
    jobs = checks.integer("jobs", jobs, 1, MAX_JOBS)
    check_fit(env, agent)
    agent.attach(env)
    progress = progress or (lambda count: None)
    if checks.flag("exact", exact):
        if stages is not None or warm_up is not None:
            raise InputError("Exact evaluation plays no episodes, so leave out stages and warm_up.")
        if scheduler is not None:
            raise InputError("Exact evaluation runs in one process, so it takes no scheduler.")
        return _enumerate(exact_form(env, agent), env, progress)

    windows = _windows(env, stages, warm_up)
    # 53 bits survive a trip through any JSON reader.
    seeds = tuple(derive("episode", seed, index) >> 10 for index in range(episodes))
    play = partial(play_all, env, agent, jobs=jobs, scheduler=scheduler)
    if log is not None:
        stored = [(seeds[i], each) for i in range(episodes) if (each := log.get(i)) is not None]
        windows = _resumed(windows, {each.stages for _, each in stored})
        check_stored(env, agent, (x for x in stored if _fits(x[1], windows[0])), windows[0])
    for window in windows:
        round_ = partial(play, window=window)
        played = round_(enumerate(seeds)) if log is None else _logged(round_, seeds, log, window)
        result, shift, drift = _gathered(played, seeds, progress)
        moving = _exceeds_chance(drift, result, CLEAR)
        if not (moving or _exceeds_chance(shift, result, SUSPECT)):
            break
    result = replace(result, privileged=agent.privileged)
    if window is None:
        return result
    result = replace(result, per_stage=True, warm_up=window.warm_up, stages=window.stages)
    if moving:
        return replace(result, ci95=math.nan, settled=False)
    return result


def _gathered(
    played: Iterable[tuple[int, Episode]], seeds: tuple[int, ...], progress: Callable[[int], None]
) -> tuple[Result, Interval, Interval]:
    """The result of some episodes, and their mean shift and drift."""
    costs, shifts, drifts = np.empty((3, len(seeds)))
    seconds = 0.0
    decisions = 0
    cut_off = 0
    notes: Counter[str] = Counter()
    for index, episode in played:
        costs[index] = episode.cost
        shifts[index] = episode.shift
        drifts[index] = episode.drift
        seconds = seconds + episode.seconds
        decisions = decisions + episode.steps
        cut_off += episode.cut_off
        notes.update(episode.notes)
        progress(1)
    result = Result(
        *interval(costs),
        ms_per_decision=1e3 * seconds / decisions,
        costs=costs,
        seeds=seeds,
        cut_off=cut_off,
        notes=dict(sorted(notes.items())),
    )
    return result, interval(shifts), interval(drifts)


def _windows(
    env: gym.Env[Any, Any], stages: int | None, warm_up: int | None
) -> Sequence[Window | None]:
    """Those to try in turn, until the cost per stage has settled. None stands for a total cost."""
    given = stages is not None or warm_up is not None
    if not is_per_stage(env):
        if given:
            raise InputError("stages and warm_up need a problem with average_cost = True.")
        return [None]
    limit = time_limit(env) or math.inf
    if given:
        stages = checks.integer("stages", STAGES if stages is None else stages, 1, MAX_STEPS)
        warm_up = checks.integer("warm_up", stages if warm_up is None else warm_up, 0, MAX_STEPS)
        windows = [Window(warm_up, stages)]
    else:
        first = max(1, int(min(STAGES, limit / (2 + 1 / DELAY))))
        windows = [Window(first << k, first << k) for k in range(1 + DOUBLINGS)]
    if windows[0].longest > limit:
        raise InputError(
            f"The warm-up and the stages take up to {windows[0].longest:,} steps, and the "
            f"environment's step limit is {limit:,}. Shorten them, or leave out the limit."
        )
    return [each for each in windows if each.longest <= limit]


def _resumed(windows: Sequence[Window | None], stored: set[int]) -> Sequence[Window | None]:
    """Those from the longest that the stored episodes had reached."""
    stages = [window.stages if window else 0 for window in windows]
    if not stored <= set(stages):
        raise InputError(
            "Cannot resume: the stored episodes count another number of stages. Repeat the "
            "interrupted run's options, or start afresh without the stored episodes."
        )
    return windows[max(map(stages.index, stored), default=0) :]


def _fits(episode: Episode, window: Window | None) -> bool:
    return window is None or episode.stages == window.stages


def _exceeds_chance(drift: Interval, result: Result, widths: float) -> bool:
    return abs(drift.mean) > widths * drift.ci95 + 1e-9 * abs(result.mean_cost)


def _logged(
    play: Callable[[Iterable[tuple[int, int]]], Iterator[tuple[int, Episode]]],
    seeds: Sequence[int],
    log: Log,
    window: Window | None,
) -> Iterator[tuple[int, Episode]]:
    """The episodes in the log, and then the others, which join it."""
    missing = []
    for index, seed in enumerate(seeds):
        if (episode := log.get(index)) is None or not _fits(episode, window):
            missing.append((index, seed))
        else:
            yield index, episode
    for index, episode in play(missing) if missing else ():
        log[index] = episode
        yield index, episode


def check_fit(env: gym.Env[Any, Any], agent: Agent) -> None:
    """Refuse an environment whose observations or actions are not those of the agent's model."""
    derived: Derived | None = agent.model.as_a(Derived)
    if derived is not None:
        if not derived.mirrors(env):
            raise InputError(
                "The agent was made for another environment, or for other wrappers or options. "
                "Make it from the one that it will play."
            )
        return
    sees_otherwise = env.observation_space != agent.model.observation_space
    is_affected = agent.plans or sees_otherwise or misleads_policies(env)
    if is_affected and not isinstance(agent.model, SpacesOnly) and (change := departure(env)):
        raise InputError(
            f"{change}, and the agent's model knows nothing of that. Give the agent the "
            "environment without that wrapper."
        )
    if sees_otherwise:
        raise InputError(
            "The agent cannot turn this environment's observation into a state: it is raw or "
            "wrapped, or the agent was made for other options."
        )
    if env.action_space != agent.model.control_space:
        raise InputError(
            f"The agent's actions are {agent.model.control_space}, and the environment's are "
            f"{env.action_space}."
        )


def exact_form(env: gym.Env[Any, Any], agent: Agent) -> Agent:
    """The agent as exact evaluation runs it. Raises `InputError` if it cannot."""
    _finite_model(env, agent)
    return agent.exact()


def _finite_model(env: gym.Env[Any, Any], agent: Agent) -> Model:
    """The model that scores the agent: the environment's, whichever the agent plans on."""
    derived = agent.model.as_a(Derived)
    model = derived or getattr(env.unwrapped, "model", None)
    if not (isinstance(model, Model) and model.has("outcomes")):
        raise InputError("Exact evaluation needs a model that lists its outcomes.")
    if derived is None and (change := departure(env)):
        raise InputError(f"{change}, and exact evaluation cannot follow that. Play episodes.")
    if model.discount != discount_of(env):
        raise InputError(
            f"The model's discount is {model.discount}, and the environment's is "
            f"{discount_of(env)}, so the model cannot give its exact cost. Play episodes."
        )
    return model


class _ThroughObservations(Policy):
    """An agent's policy in a model other than its own, whose states it knows only as observed."""

    def __init__(self, agent: Agent, model: Model) -> None:
        self.policy = agent.as_policy()
        self.reads = max(self.policy.reads, Reads.KEY)
        self.state_of = agent.model.state_of
        self.observe = model.observe

    def controls(self, states: States, noise: Floats) -> Controls:
        return self.policy.controls(self.state_of(self.observe(states)), noise)


class _TimedPolicy(Policy):
    """Counts and times a policy's decisions."""

    def __init__(self, policy: Policy, progress: Callable[[int], None]) -> None:
        self.policy = policy
        self.reads = policy.reads
        self.progress = progress
        self.watch = Stopwatch()
        self.decisions = 0

    def controls(self, states: States, noise: Floats) -> Controls:
        controls = self.watch.timed(self.policy, states)
        self.decisions += len(states)
        self.progress(len(states))
        return controls


def _stages_left(env: gym.Env[Any, Any], agent: Agent) -> int | None:
    """What the step limit leaves after any opener. A derived model keeps that clock itself."""
    limit = time_limit(env)
    if limit is None or limit >= LONG_LIMIT or agent.model.as_a(Derived):
        return None
    return limit - (agent.opener is not None)


def _enumerate(agent: Agent, env: gym.Env[Any, Any], progress: Callable[[int], None]) -> Result:
    model = _finite_model(env, agent)
    starts, probabilities = model.starts()
    same_states = agent.model.unwrapped is model.unwrapped or model.observer() is not None
    followed = agent.as_policy() if same_states else _ThroughObservations(agent, model)
    policy = _TimedPolicy(followed, progress)
    per_stage = is_per_stage(env)
    cost_to_go = PolicyCost(model, policy, horizon=None if per_stage else _stages_left(env, agent))
    with policy.watch, SearchBudget() as budget:
        if agent.opener is None:
            costs, violations = cost_to_go(starts)
            costs = cost_to_go.gains(starts) if per_stage else costs
        else:
            openers = np.repeat(agent.opener[None], len(starts), axis=0)
            costs, violations = exact_q_factors(model, starts, openers, cost_to_go)
            if per_stage:
                step = expand(model, starts, openers)
                gains = step.weights * cost_to_go.gains(step.states)
                costs = np.where(costs < np.inf, np.bincount(step.rows, gains, len(starts)), np.inf)
    possible = probabilities > 0
    if violations[possible].any():
        budget.notes.add(VIOLATED)
    return Result(
        mean_cost=float(costs[possible] @ probabilities[possible]),
        ci95=0.0,
        ms_per_decision=1e3 * policy.watch.seconds / max(1, policy.decisions),
        notes=dict.fromkeys(sorted(budget.notes), 1),
        privileged=agent.privileged,
        per_stage=per_stage,
    )
