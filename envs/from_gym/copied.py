"""The model of any environment whose state can be saved and restored."""

import copy
import pickle
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ...core.errors import InputError
from ...core.evaluation.replay import same
from ...core.model import as_observations
from ...core.problems.layers import Env, active_layers, all_layers, name_of
from ...core.problems.objects import objects
from ...core.types import Array, Controls, Disturbances, Floats, Keys, Mask, States
from .chance import GlobalDraws, may_draw
from .info_masks import present_mask, remember_masks
from .model import GymModel
from .private_copy import Hooks, Snapshot
from .replay_check import checked_copy

STEP = np.dtype([("state", object), ("cost", float), ("done", bool)], align=True)


class Copied(GymModel):
    """A state is a snapshot of the simulator, and w seeds the random numbers of one step.

    An agent reads its state from the environment that this was made from, not from observations.
    """

    privileged = True
    episodes = 3

    def __init__(self, env: Env, hooks: Hooks | None = None) -> None:
        super().__init__(env)
        self.env = env
        self.simulator, has_drawn = checked_copy(env, self.control_space, hooks)
        self._is_random = has_drawn or may_draw(env)
        self._draws = GlobalDraws(env)
        if self.simulator.is_masked:
            remember_masks(env)
        self.line_up = ("random", "rollout:simulations=8,horizon=25")
        if isinstance(self.control_space, spaces.Box):
            self.line_up = ("random", "cem:samples=32,iterations=2")
        self._blank = self.simulator.read(env, None) if hooks is None else self.simulator.reset(0)

    @property
    def noise_size(self) -> int:  # type: ignore[override]
        return int(self._is_random)

    def has(self, ability: str) -> bool:
        return self.simulator.is_masked if ability == "legal" else super().has(ability)

    def legal(self, states: States) -> Mask:
        legal = super().legal(states)
        choices = self.control_set.listed().choices
        for row, state in zip(legal, states, strict=True) if self.simulator.is_masked else ():
            if state.action_mask is not None:
                row[choices] = state.action_mask
        return legal

    def initial(self, rng: np.random.Generator, count: int) -> States:
        def start(seed: int) -> Snapshot:
            self.simulator.restore(self._blank)
            return self.simulator.reset(seed)

        seeds = rng.integers(2**53, size=count).tolist()
        return self.simulator.watching([self._blank], lambda: objects(map(start, seeds)))

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        return (noise.sum(axis=1) * 2**53).astype(np.int64)

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        vectors = controls.ndim > 1
        simulator = self.simulator

        def advance(state: Snapshot, action: Any, seed: int) -> tuple[Snapshot, float, bool]:
            simulator.restore(state)
            if seed:
                simulator.dice.seed(seed)
            after, reward, terminated, truncated = simulator.step(action)
            return after, -reward, terminated or truncated

        def advance_all() -> list[tuple[Snapshot, float, bool]]:
            actions = controls.astype(self.control_space.dtype) if vectors else controls.tolist()
            return list(map(advance, states, actions, w.tolist()))

        simulator.dice.seed(0)
        position = simulator.dice.position()
        steps = np.array(self._draws.refused(lambda: simulator.watching(states, advance_all)), STEP)
        if not self._is_random and simulator.dice.position() != position:
            self._is_random = True
            raise InputError(
                f"A step of {name_of(self.env)} drew a random number, though neither a replay nor "
                "its code had shown any. The model samples from now on: make the agent again, "
                "from agent.model."
            )
        return steps["state"], steps["cost"], steps["done"]

    def key(self, states: States) -> Keys:
        return [self.simulator.key(state) for state in states]

    def observe(self, states: States) -> Array:
        seen = [state.observation for state in states]
        if self.observation_space.shape is None:
            return as_observations(self.observation_space, seen)
        return np.array(seen, self.observation_space.dtype)

    def state_of(self, observations: Array) -> States:
        raise InputError(f"The state of {name_of(self.env)} cannot be told from an observation.")

    def observer(self) -> "Reader":
        return Reader(self)

    def mirrors(self, env: Env) -> bool:
        return list(map(id, active_layers(env))) == list(map(id, active_layers(self.env)))


class Reader:
    """Reads the real environment's state, and notices if another one is being played."""

    def __init__(self, model: Copied) -> None:
        self.model = model
        self._key = b""
        self._observation: Any = None

    def see(self, observation: Any) -> States:
        env = self.model.env
        simulator = self.model.simulator
        orders = (each for each in all_layers(env) if isinstance(each, gym.wrappers.OrderEnforcing))
        if not all(each.has_reset for each in orders):
            raise self._elsewhere("has not been reset")
        mask = present_mask(env) if simulator.is_masked else None
        try:
            state = simulator.read(env, observation, mask)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"{name_of(env)} can no longer be copied ({error}). Give model_of snapshot and "
                "restore functions."
            ) from error
        if not self.model.noise_size or self.model.limit:  # or noise alone could be the change
            self._check_moved(simulator.key(state), observation)
        return objects([state])

    def _check_moved(self, key: bytes, observation: Any) -> None:
        if key == self._key and not same(self._observation, observation, 1e-5):
            raise self._elsewhere("has not moved, though the observation has changed")
        self._key = key
        self._observation = copy.deepcopy(observation)

    def _elsewhere(self, symptom: str) -> InputError:
        return InputError(
            f"The agent reads the state of the {name_of(self.model.env)} that it was made for, "
            f"which {symptom}. Play that very environment, not a copy or several at once."
        )
