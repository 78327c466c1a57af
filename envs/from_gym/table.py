"""The model of an environment that publishes its transition table, as Gymnasium's toy text does."""

from collections import Counter
from typing import Any

import numpy as np
from scipy import sparse, special

from ...core.errors import InputError
from ...core.evaluation.replay import same
from ...core.model import FiniteModel, Outcomes
from ...core.problems.arrays import ArrayModel
from ...core.problems.layers import Env
from ...core.types import Array, Controls, Disturbances, Floats, Mask, States
from .model import Clocked
from .original import Original
from .published import Table, read_table, size_of
from .replay_check import transitions

REPLAY_STEPS = 1000
IMPLAUSIBLE = 1e-9  # a count so unlikely was not drawn from the table


class Tabular(Clocked, FiniteModel):
    """A state is (the observation, the steps left). One more observation stands for the end."""

    line_up = ("random", "optimal")
    episodes = 1000

    def __init__(self, env: Env, table: Table, seen_starts: list[int]) -> None:
        super().__init__(env)
        self.table = table._replace(settings=[])
        self.original = Original(env, table.settings)
        self._end = size_of(env.observation_space)
        shape = self._end + 1, size_of(env.action_space)
        rows, chances, after, costs, ends = table.entries.T
        rows = rows.astype(int)
        after = np.where(ends, self._end, after).astype(int)
        starts = table.starts
        if starts is None:
            starts = np.bincount(seen_starts, minlength=self._end) / len(seen_starts)
        self._starts = set(np.flatnonzero(starts).tolist())
        moves = np.column_stack([rows // shape[1], after])[chances > 0]
        self._moves = set(map(tuple, moves.tolist()))
        self._only_starts = self._starts - set(moves[:, 1].tolist())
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

    def has(self, ability: str) -> bool:
        return self.table.masks is not None if ability == "legal" else super().has(ability)

    def legal(self, states: States) -> Mask:
        masks = self.table.masks
        return super().legal(states) if masks is None else masks[self.observe(states)]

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

    def is_start(self, observation: Any) -> bool:
        return int(observation) in self._only_starts

    def begins_anew(self, previous: Any, observation: Any) -> bool:
        move = int(previous), int(observation)
        return move[1] in self._starts and move not in self._moves

    def is_shown_by(self, simulator: Any, observation: Any) -> bool:
        return np.array_equal(getattr(simulator, "s", -1), observation)

    def mirrors(self, env: Env) -> bool:
        other = read_table(env)
        return other is not None and same(self.table[:-1], other[:-1])


def tabular(env: Env) -> Tabular | None:
    """The model, if the environment has a table and a replay keeps to it."""
    if (table := read_table(env)) is None:
        return None
    width = size_of(env.action_space)
    starts = []
    results: list[Any] = []
    for state, step in transitions(env, REPLAY_STEPS):
        after, reward, terminated, truncated, mask = step.outcome
        if truncated and step.number != table.limit:
            return None
        if mask is not None and (table.masks is None or (table.masks[after] != mask).any()):
            return None
        starts += [state] if step.number == 1 else []
        results.append((state * width + step.action, after, -reward, terminated))
    chances: Counter[Any] = Counter()
    for row, chance, *result in table.entries.tolist():
        chances[row, *result] += chance
    if table.starts is not None:  # the reset counts as one more row
        chances.update({(-1, state): chance for state, chance in enumerate(table.starts)})
        results += [(-1, state) for state in starts]
    return Tabular(env, table, starts) if _is_plausible(results, chances) else None


def _is_plausible(results: list[Any], chances: Counter[Any]) -> bool:
    """Whether no result of a row came more often than its chance can explain."""
    tries = Counter(result[0] for result in results)
    return all(
        special.bdtrc(count - 1, tries[result[0]], min(chances[result], 1)) > IMPLAUSIBLE
        for result, count in Counter(results).items()
    )
