"""The model of an environment that publishes its transition table, as Gymnasium's toy text does."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from scipy import sparse

from ...core.errors import InputError
from ...core.model import FiniteModel, Outcomes
from ...core.problems.arrays import ArrayModel
from ...core.problems.layers import Env, changing_wrappers, time_limit
from ...core.types import Array, Controls, Disturbances, Floats, Mask, States
from .model import Clocked
from .private_copy import PrivateCopy
from .replay import replay

REPLAY_STEPS = 1000
REPLAY_EPISODE = 100


class PublishedTable(NamedTuple):
    entries: Floats
    """Rows of (state · actions + action, probability, next state, cost, terminated)."""
    starts: Floats | None
    limit: int | None


class Tabular(Clocked, FiniteModel):
    """A state is (the observation, the steps left). One more observation stands for the end."""

    line_up = ("random", "optimal")
    episodes = 1000

    def __init__(self, env: Env, table: PublishedTable, seen_starts: list[int]) -> None:
        super().__init__(env)
        self.table = table
        self._end = _size(env.observation_space)
        shape = self._end + 1, _size(env.action_space)
        rows, chances, after, costs, ends = table.entries.T
        rows = rows.astype(int)
        after = np.where(ends, self._end, after).astype(int)
        starts = table.starts
        if starts is None:
            starts = np.bincount(seen_starts, minlength=self._end) / len(seen_starts)
        self.arrays = ArrayModel(
            sparse.csr_array((chances, (rows, after)), (shape[0] * shape[1], shape[0])),
            np.bincount(rows, chances * costs, shape[0] * shape[1]).reshape(shape),
            terminal_states=[self._end],
            start=[*starts, 0],
        )
        self.noise_size = self.arrays.noise_size
        self.branching = self.arrays.branching
        if self.limit is None:  # a random walk may take very long to end
            self.episodes = 20

    def initial(self, rng: np.random.Generator, count: int) -> States:
        return self.timed(self.arrays.initial(rng, count))

    def starts(self) -> tuple[States, Floats]:
        if self.table.starts is None:
            raise InputError(
                "Exact evaluation needs the probability of each first state, as the environment's "
                "initial_state_distrib."
            )
        possible = np.flatnonzero(self.table.starts)
        return self.timed(possible), self.table.starts[possible]

    def outcomes(self, states: States, controls: Controls) -> Outcomes:
        return self.arrays.outcomes(states[:, 0], controls)

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        return self.arrays.disturbance(states[:, 0], controls, noise)

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        after = np.empty_like(states)
        after[:, 0], costs, done = self.arrays.step(states[:, 0], controls, w)
        after[:, 1] = self.tick(states)
        return after, costs, done | (after[:, 1] == 0)

    def observe(self, states: States) -> Array:
        return np.minimum(states[:, 0], self._end - 1)

    def untimed(self, observations: Array) -> Array:
        if ((observations < 0) | (observations >= self._end)).any():
            raise InputError(f"An observation must be from 0 to {self._end - 1}.")
        return observations

    def mirrors(self, env: Env) -> bool:
        return _same(self.table, read_table(env))


def tabular(env: Env) -> Tabular | None:
    """The model, if the environment has a table and a replay keeps to it."""
    if (table := read_table(env)) is None:
        return None
    listed = {(row, *result) for row, chance, *result in table.entries.tolist() if chance > 0}
    width = _size(env.action_space)
    steps = list(replay(PrivateCopy(env), env.action_space, REPLAY_STEPS, REPLAY_EPISODE))
    for _, state, action, after, cost, terminated, _, _ in steps:
        if (state * width + action, after, cost, terminated) not in listed:
            return None
    return Tabular(env, table, [step.observation for step in steps if step.first])


def read_table(env: Env) -> PublishedTable | None:
    """`P[state][action]` lists (probability, next state, reward, terminated)."""
    inner: Any = env.unwrapped
    if getattr(inner, "fickle_passenger", False):  # Taxi's table leaves the passenger's whim out
        return None
    if not (hasattr(inner, "P") and all(map(_is_a_mapping, changing_wrappers(env)))):
        return None
    try:
        entries = _wrapped_entries(env) if changing_wrappers(env) else _entries(env, [])
    except (AttributeError, LookupError, TypeError, ValueError):  # a P that means something else
        return None
    starts = getattr(inner, "initial_state_distrib", None)
    starts = None if starts is None else np.array(starts, float)
    return PublishedTable(np.array(entries, float), starts, time_limit(env)) if entries else None


def _wrapped_entries(env: Env) -> list[Any]:
    """None of them, if a wrapper turns out to remember or to draw."""
    copied = PrivateCopy(env)
    wrappers = copied.layers[:-1]
    before = copied.dice.position(), copied.freeze(list(map(vars, wrappers))).content
    entries = _entries(env, wrappers)
    after = copied.dice.position(), copied.freeze(list(map(vars, wrappers))).content
    return entries if before == after and entries == _entries(env, wrappers) else []


def _entries(env: Any, wrappers: list[Any]) -> list[Any]:
    entries = []
    shape = (_size(env.observation_space), _size(env.action_space))
    for row, (state, action) in enumerate(np.ndindex(shape)):
        for wrapper in wrappers:
            action = wrapper.action(action) if isinstance(wrapper, gym.ActionWrapper) else action
        for chance, after, reward, terminated in env.unwrapped.P[state][action]:
            for wrapper in reversed(wrappers):
                if isinstance(wrapper, gym.RewardWrapper):
                    reward = wrapper.reward(reward)
            entries.append((row, chance, after, -float(reward), terminated))
    return entries


def _is_a_mapping(wrapper: Env) -> bool:
    """Whether it only passes the action, or the reward, through a function."""
    kind = type(wrapper)
    steps = (gym.ActionWrapper.step, gym.RewardWrapper.step)
    return kind.step in steps and kind.reset is gym.Wrapper.reset


def _size(space: spaces.Space[Any]) -> int:
    return int(space.n) if isinstance(space, spaces.Discrete) and not space.start else 0


def _same(table: Any, other: Any) -> bool:
    return other is not None and all(map(np.array_equal, table, other))
