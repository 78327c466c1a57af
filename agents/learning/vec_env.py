"""A Gymnasium vector environment, as Stable-Baselines3 wants it."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from ...core.types import Array
from .copies import Scorecard, copies_of
from .preprocessor import Preprocessor


class BatchVecEnv(VecEnv):
    """Copies of an environment as one `VecEnv`, stepped by its batch model if it has one.

    Args:
        env: The environment to copy.
        count: How many copies.
    """

    def __init__(self, env: gym.Env[Any, Any], count: int) -> None:
        self.copies = copies_of(env, count)
        self.scorecard = Scorecard(count)
        self._info: dict[str, Any] = {}
        self.render_mode = None
        self.steps = 0
        super().__init__(count, env.observation_space, env.action_space)

    def reset(self) -> Array:
        options = self._options[0] or None
        observations, self._info = self.copies.reset(seed=self._seeds[0], options=options)
        self._reset_seeds()
        self._reset_options()
        self.scorecard.restart()
        return self._inputs(observations)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, self._info = self.copies.step(self._actions)
        ended, infos = terminated | truncated, [{} for _ in rewards]  # type: Array, list[dict[str, Any]]
        self.steps += self.num_envs
        self.scorecard.add(rewards, ended)
        if len(rows := ended.nonzero()[0]):
            finals = self._inputs(np.stack(self._info["final_obs"][rows]))
            for row, final, cut in zip(rows.tolist(), finals, ~terminated[rows], strict=True):
                infos[row] = {"terminal_observation": final, "TimeLimit.truncated": cut}
        return self._inputs(observations), rewards.astype(np.float32), ended, infos

    def action_masks(self) -> Array:
        """One flat mask for each copy, for MaskablePPO."""
        masks = self._info["action_mask"].astype(bool)
        space = self.action_space
        if isinstance(space, spaces.MultiDiscrete):
            return masks[:, np.arange(masks.shape[2]) < space.nvec[:, None]]
        return masks

    def close(self) -> None:
        self.copies.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        value = getattr(self if hasattr(self, attr_name) else self.copies, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise NotImplementedError("The copies share one model, whose options are fixed.")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        return list(getattr(self, method_name)(*args, **kwargs)[list(self._get_indices(indices))])

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _inputs(self, observations: Array) -> Array:
        return observations


class CodedVecEnv(BatchVecEnv):
    """The same in a network's terms: observations and continuous actions of about unit size."""

    def __init__(self, env: gym.Env[Any, Any], count: int, preprocessor: Preprocessor) -> None:
        super().__init__(env, count)
        self.preprocessor = preprocessor
        space = env.action_space
        self.observation_space = spaces.Box(-np.inf, np.inf, preprocessor.input_centre.shape)
        if isinstance(space, spaces.Box):
            bounds = (
                np.array([space.low, space.high]) - preprocessor.control_centre
            ) / preprocessor.control_spread
            self.action_space = spaces.Box(*bounds.clip(-1e9, 1e9).astype(np.float32))

    def step_async(self, actions: Array) -> None:
        if isinstance(space := self.preprocessor.control_space, spaces.Box):
            actions = self.preprocessor.controls(actions).astype(space.dtype)
        self._actions = actions

    def _inputs(self, observations: Array) -> Array:
        return self.preprocessor.inputs(observations)
