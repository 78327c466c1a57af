"""The adapter from a batch model to a Gymnasium vector environment."""

import copy
import reprlib
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ...core import checks
from ...core.errors import InputError
from ...core.problems.features import feature_space, features_in, nearest_legal, needs_features
from ...core.types import Array, Controls, Floats, Mask, States
from .spaces import maskable
from .world import World

MAX_COPIES = 1_000_000
MAX_NUMBERS = 2**28  # in one batch of observations
MODES = {mode.value: mode for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)}


class ModelVectorEnv(gym.vector.VectorEnv[Any, Any, Any]):
    """Many episodes of one problem, advanced by a single call to its batch model.

    Each copy of a plain class plays as it does under `FeatureObservation`.
    """

    def __init__(
        self,
        world: World[Any],
        num_envs: int,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        self._shows_features = needs_features(world.model)
        observed = feature_space(world.model) if self._shows_features else world.observation_space
        most = MAX_NUMBERS // int(np.prod(observed.shape or ()))
        self.num_envs = checks.integer("num_envs", num_envs, 1, min(MAX_COPIES, most))
        self.world = world
        self.model = world.model
        self.limit = self.model.max_stages if self._shows_features else None
        if max_episode_steps not in (None, -1):  # Gymnasium's two ways to say that there is none
            self.limit = checks.integer("max_episode_steps", max_episode_steps, 1)
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        self.metadata = {"autoreset_mode": MODES[checks.choice("autoreset_mode", mode, MODES)]}
        self.single_observation_space = copy.deepcopy(observed)
        self.single_action_space = maskable(self.model.control_space)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = maskable(batch_space(self.single_action_space, self.num_envs))
        self._constrained = self.model.has("violation")
        self._stages = np.empty(0, np.int64)

    @property
    def states(self) -> States:
        """The states that the next actions apply to."""
        return self._states.copy()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """One seed settles all the episodes. `options` apply to each copy's first."""
        if options and "reset_mask" in options:
            raise InputError("The copies reset themselves, so reset_mask is not supported.")
        self.world.check_options(options or {})
        super().reset(seed=None if seed is None else checks.integer("seed", seed, 0))
        self._states, self._truth = self.world.start(self.np_random, self.num_envs, options or {})
        self._stages = np.zeros(self.num_envs, np.int64)
        self._waiting = np.empty(0, np.int64)  # rows whose new start has not been shown yet
        return self._observe(self._states, self._truth), self._info(self._states)

    def step(self, actions: Any) -> tuple[Array, Floats, Mask, Mask, dict[str, Any]]:
        if not len(self._stages):
            raise InputError("The episodes have not begun. Call reset() first.")
        controls = self._controls(actions)
        if self._shows_features and self.model.control_set.finite:
            controls = nearest_legal(self.model, controls, self.model.legal(self._states))
        step_infos = self.world.step_infos(self._states, self._truth, controls)
        states, truth, costs, terminated = self.world.step(
            self.np_random, self._states, self._truth, controls
        )
        rewards = -costs
        self._stages += 1
        if len(rows := self._waiting):  # their action is ignored
            states[rows] = self._states[rows]
            truth[rows] = self._truth[rows]
            rewards[rows] = terminated[rows] = self._stages[rows] = 0
        truncated = self._stages == (self.limit or -1)
        shown = self._before_ending(states, terminated) if self._shows_features else states
        observations = self._observe(shown, truth)
        info = self._info(states, terminated)
        for key, column in step_infos.items():
            column[rows] = info[key][rows]
            info[key] = column
        self._states = states
        self._truth = truth
        ended = terminated | truncated
        self._restart(rows := ended.nonzero()[0])
        if self.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP:
            self._waiting = rows
        elif len(rows):
            final: dict[str, Any] = {"final_obs": observations, "final_info": info}
            observations = observations.copy()
            info = self._info(self._states) | final
            for key, column in step_infos.items():
                info[key][~ended] = column[~ended]
            observations[rows] = self._observe(self._states[rows], self._truth[rows])
            info["_final_obs"] = ended
            info["_final_info"] = ended.copy()
        return observations, rewards, terminated, truncated, info

    def _restart(self, rows: Array) -> None:
        self._stages[rows] = 0
        if len(rows) == self.num_envs:
            self._states, self._truth = self.world.start(self.np_random, len(rows), {})
        elif len(rows):
            self._states[rows], self._truth[rows] = self.world.start(self.np_random, len(rows), {})

    def _observe(self, states: States, truth: Array) -> Array:
        if self._shows_features:
            return features_in(self.single_observation_space, self.model, states)
        return self.world.observe(states, truth)

    def _before_ending(self, states: States, ended: Mask) -> States:
        """With the state from before the step in place of each final one."""
        rows = ended.nonzero()[0]
        stand_ins = states.copy()
        stand_ins[rows] = self._states[rows]
        return stand_ins

    def _info(self, states: States, ended: Mask | None = None) -> dict[str, Any]:
        info: dict[str, Any] = {}
        if self._constrained:
            info["violation"] = self.model.violation(states)
        if self.model.control_set.finite:
            info["action_mask"] = self._masks(states, ended)
        info |= self.world.infos(states, np.zeros(len(states), bool) if ended is None else ended)
        return info | {f"_{key}": np.ones(self.num_envs, bool) for key in info}

    def _masks(self, states: States, ended: Mask | None) -> Array:
        """Where the episode has ended the model is not asked, and nothing is ruled out."""
        if ended is None or not np.count_nonzero(ended):
            return self.world.masks(states)
        masks = self.world.masks(self._before_ending(states, ended))
        if masks.flags.writeable:  # else one row stands for all
            masks[ended] = self.model.control_set.listed().choices
        return masks

    def _controls(self, actions: Any) -> Controls:
        given = np.asarray(actions)
        control_set = self.model.control_set
        numbers = given.dtype.kind in ("iu" if control_set.finite else "iuf")
        if numbers and given.shape == self.action_space.shape and control_set.contains(given).all():
            return np.ascontiguousarray(given, np.int64 if control_set.finite else np.float64)
        raise InputError(
            f"Expected {self.num_envs} actions from {control_set.space}, "
            f"not {reprlib.repr(actions)}."
        )
