"""Checking a model against a replay of the environment itself."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ...core.evaluation.checkpoint import Checkpoint, borrowed
from ...core.evaluation.copies import UnfaithfulError
from ...core.evaluation.replay import Outcome, Step, difference, replay
from ...core.problems.action_masks import action_mask
from ...core.problems.layers import Env, active_layers, idle_wrappers
from .chance import GlobalDraws
from .private_copy import DESCRIPTIONS, Hooks, PrivateCopy, Snapshot

SHORT = 100  # steps
CHAIN = 50  # steps that a copy makes from one reading of the real state
ENGINE_SLACK = 1e-5  # a physics engine may start its solver elsewhere after a restore
LARGE = {dict: 2**9, list: 2**9, np.ndarray: 2**16}  # bytes


def transitions(env: Env, steps: int) -> list[tuple[Any, Step]]:
    """The steps of a replay, each with the observation before it."""
    with _borrowed(env, None) as real:
        played = list(replay(real, steps))
    return [(before.outcome.observation, step) for before, step in pairwise(played) if step.number]


def checked_copy(
    env: Env, actions: spaces.Space[Any], hooks: Hooks | None
) -> tuple[PrivateCopy, bool]:
    """A simulator that has passed the check, and whether its steps drew random numbers."""
    simulator = PrivateCopy(env, hooks)
    with _borrowed(env, hooks) as real:
        _share_constants(simulator, real, actions)
        has_drawn = _compare(simulator, real, actions, GlobalDraws(env))
    if hooks is None:  # each costs time at every step, and a reading adds those that are needed
        del simulator.dice.generators[1:]
    return simulator, has_drawn


@contextmanager
def _borrowed(env: Env, hooks: Hooks | None) -> Iterator[Env]:
    """A state that Python cannot reach is put back by the hooks."""
    saved = []
    if hooks is not None and not Checkpoint(env.unwrapped).complete:
        with suppress(Exception):  # there may be no state before the first reset
            saved.append(copy.deepcopy(hooks.snapshot(env.unwrapped)))
    try:
        with borrowed(env, idle_wrappers(env)) as real:
            action_mask(real, real.reset(seed=0)[1], strict=True)
            yield real
    finally:
        if hooks is not None and saved:
            hooks.restore(env.unwrapped, *saved)


def _share_constants(simulator: PrivateCopy, real: Env, actions: spaces.Space[Any]) -> None:
    """Spaces, and large tables that a replay never changes, are not copied at each step."""
    layers = active_layers(real)[: len(simulator.constants)]

    def tables() -> set[tuple[int, str, bytes]]:
        return {
            (index, name, content)
            for index, layer in enumerate(layers)
            for name, value in vars(layer).items()
            if name not in DESCRIPTIONS and type(value) in LARGE
            if len(content := simulator.freeze(value).content) > LARGE[type(value)]
        }

    steps = enumerate(replay(real, SHORT, SHORT // 2, actions))
    for index, name, _ in set.intersection(*(tables() for count, _ in steps if count % 24 == 0)):
        simulator.constants[index].add(name)
        simulator.presumed.append((index, name))
    for constants, layer in zip(simulator.constants, layers, strict=True):
        constants |= {name for name, each in vars(layer).items() if isinstance(each, spaces.Space)}


def _compare(
    simulator: PrivateCopy, real: Env, actions: spaces.Space[Any], draws: GlobalDraws
) -> bool:
    """Each step from a snapshot must come out as the real one, on the same random numbers.

    Returns whether any step drew one.
    """
    dice = simulator.dice
    slack = 0.0 if simulator.hooks is None else ENGINE_SLACK
    has_drawn = False

    def simulate(state: Snapshot, step: Step, seed: int) -> Snapshot:
        nonlocal has_drawn
        dice.seed(seed)
        position = dice.position()

        def work() -> tuple[Snapshot, float, bool, bool]:
            simulator.restore(state)
            dice.seed(seed)
            return simulator.step(step.action)

        after, reward, terminated, truncated = draws.refused(work)
        has_drawn |= dice.position() != position
        ours = Outcome(after.observation, reward, terminated, truncated, after.action_mask)
        if part := difference(ours, step.outcome, slack):
            raise UnfaithfulError.at(step, part)
        return after

    _make_generators(real)
    state = Snapshot([], None)
    for count, step in enumerate(replay(real, actions=actions)):
        simulator.is_masked |= step.outcome.action_mask is not None
        if step.number and count < SHORT:  # a step must leave its snapshot as it was
            simulate(state, step, count)
        if step.number:
            state = simulate(state, step, count)
        if step.number % CHAIN == 0:
            state = simulator.read(real, None)
        dice.seed_real(count + 1)
    return has_drawn


def _make_generators(env: Env) -> None:
    """Gymnasium makes them at their first use, too late for the dice to stand in."""
    simulator = env.unwrapped
    for each in (simulator, *vars(simulator).values()):
        if isinstance(each, gym.Env | spaces.Space):
            _ = each.np_random
