"""Proving by a short replay that a restored copy behaves as the environment does."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from ...core.problems.layers import Env
from .private_copy import DESCRIPTIONS, Hooks, PrivateCopy, Snapshot
from .replay import replay

REPLAY_STEPS = 150
REPLAY_EPISODE = 60
LARGE = {dict: 2**9, list: 2**9, np.ndarray: 2**16}  # bytes


class UnfaithfulError(Exception):
    pass


def prove(env: Env, actions: spaces.Space[Any], hooks: Hooks | None) -> tuple[PrivateCopy, bool]:
    """A simulator that passed, and whether its steps draw random numbers."""
    simulator = PrivateCopy(env, hooks)
    _share_constants(simulator, PrivateCopy(env, hooks), actions)
    return simulator, _compare(simulator, PrivateCopy(env, hooks), actions)


def _share_constants(
    simulator: PrivateCopy, player: PrivateCopy, actions: spaces.Space[Any]
) -> None:
    """Spaces, and large tables that the replay never changes, are not copied at each step."""
    layers = player.layers[: len(player.constants)]

    def tables() -> set[tuple[int, str, bytes]]:
        return {
            (index, name, content)
            for index, layer in enumerate(layers)
            for name, value in vars(layer).items()
            if name not in DESCRIPTIONS and type(value) in LARGE
            if len(content := player.freeze(value).content) > LARGE[type(value)]
        }

    steps = replay(player, actions, REPLAY_STEPS, REPLAY_EPISODE)
    for index, name, _ in set.intersection(*(tables() for step in steps if step.seed % 37 == 0)):
        simulator.constants[index].add(name)
        simulator.presumed.append((index, name))
    for constants, layer in zip(simulator.constants, layers, strict=True):
        constants |= {name for name, each in vars(layer).items() if isinstance(each, spaces.Space)}


def _compare(simulator: PrivateCopy, player: PrivateCopy, actions: spaces.Space[Any]) -> bool:
    """Each step is made twice from a snapshot, and must come out as the player's both times."""
    state: Snapshot | None = None
    is_random = False
    for step in replay(player, actions, REPLAY_STEPS, REPLAY_EPISODE):
        if step.first or state is None:
            state = simulator.read(player.layers[0], None)
            continue
        expected = step.next_observation, step.cost, step.terminated or step.truncated
        for _ in range(2):
            simulator.restore(state)
            simulator.dice.seed(step.seed)
            draws = simulator.dice.position()
            after, cost, done = simulator.step(step.action)
            is_random |= simulator.dice.position() != draws
            if not _agree((after.observation, cost, done), expected):
                raise UnfaithfulError("a replay from a restored state went differently")
        state = after
    return is_random


def _agree(ours: tuple[Any, float, bool], real: tuple[Any, float, bool]) -> bool:
    """To 1e-5, since a physics engine may start its solver elsewhere after a restore."""
    close = abs(ours[1] - real[1]) <= 1e-5 * (1 + abs(real[1]))
    return data_equivalence(ours[0], real[0]) and close and ours[2] == real[2]
