"""Copies of an environment, as the `VecEnv` that Stable-Baselines3 wants."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.env_util import is_wrapped
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from ...core import checks
from ...core.errors import InputError
from ...core.evaluation.checkpoint import borrowed
from ...core.problems.features import for_networks
from ...core.problems.layers import all_layers, is_recorder
from ...core.types import Array, Mask
from .copies import MAX_COPIES, Copies, batch_of, copier, copies_of, is_monitor
from .preprocessor import Preprocessor
from .scorecard import Scorecard

Info = dict[str, Any]
OF_AN_EPISODE = ("state", "history", "done", "np_random", "np_random_seed")


class BatchVecEnv(VecEnvWrapper):
    """Copies of an environment that act as in a `DummyVecEnv`, but share one batch model.

    Args:
        env: The environment to copy. It is not stepped itself. A plain class shows its features.
        count: How many copies.
        batched: Whether one call to the model steps them all. By default it does wherever that
            gives the same observations, rewards and infos.
    """

    def __init__(self, env: gym.Env[Any, Any], count: int, *, batched: bool | None = None) -> None:
        if not isinstance(env, gym.Env):
            raise InputError(
                f"BatchVecEnv takes a Gymnasium environment, not {type(env).__name__}."
            )
        count = checks.integer("count", count, 1, MAX_COPIES)
        for layer in filter(is_recorder, all_layers(env)):
            if not (is_monitor(layer) or isinstance(layer, gym.wrappers.PassiveEnvChecker)):
                raise InputError(
                    f"The copies cannot share {type(layer).__name__}. Leave it out, and use the "
                    "VecEnv's render() or a VecVideoRecorder."
                )
        self._env = env = for_networks(env)
        batch = None if batched is False or env.render_mode else batch_of(env, count)
        if batched and batch is None:
            raise InputError(
                "Only a rollahead environment that is not wrapped or rendered is batched."
            )
        if batch is not None and (batched or _has_every_info(batch, env)):
            super().__init__(_SharedVecEnv(env, batch))
        else:
            super().__init__(DummyVecEnv([copier(env)] * count))
        self.metadata = env.metadata

    def reset(self) -> VecEnvObs:
        shared = self.venv
        if isinstance(shared, _SharedVecEnv) and not shared.has_equal_options():
            self.venv = DummyVecEnv([copier(self._env)] * self.num_envs)
            self.venv._seeds = shared._seeds
            self.venv._options = shared._options
        observations = self.venv.reset()
        self.reset_infos = self.venv.reset_infos
        return observations

    def step_wait(self) -> VecEnvStepReturn:
        return self.venv.step_wait()


def _has_every_info(batch: Copies, env: gym.Env[Any, Any]) -> bool:
    with borrowed(env) as real:
        return real.reset(seed=0)[1].keys() <= batch.reset()[1].keys()


class _SharedVecEnv(VecEnv):
    """A Gymnasium vector environment with same-step resets, whose copies are all like `env`."""

    def __init__(self, env: gym.Env[Any, Any], copies: Copies) -> None:
        self._env = env
        self._copies = copies
        self._info: Info = {}
        super().__init__(copies.num_envs, env.observation_space, env.action_space)

    def has_equal_options(self) -> bool:
        return all(_same(each, self._options[0]) for each in self._options)

    def reset(self) -> Array:
        options = self._options[0] or None
        observations, self._info = self._copies.reset(seed=self._seeds[0], options=options)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = self._split(self._info)
        return self._inputs(observations)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, self._info = self._copies.step(self._actions)
        ended = terminated | truncated
        infos = self._infos(rewards, ended)
        if len(rows := ended.nonzero()[0]):
            finals = self._inputs(np.stack(self._info["final_obs"][rows]))
            for row, final in zip(rows.tolist(), finals, strict=True):
                infos[row]["terminal_observation"] = final
                infos[row]["TimeLimit.truncated"] = not terminated[row]
        return self._inputs(observations), rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self._copies.close()

    def has_attr(self, attr_name: str) -> bool:
        return attr_name in OF_AN_EPISODE or self._env.has_wrapper_attr(attr_name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name == "action_masks":
            return [lambda row=row: self._masks()[row] for row in self._get_indices(indices)]
        if attr_name in OF_AN_EPISODE or (attr_name.startswith("_") and self.has_attr(attr_name)):
            raise _needs_separate_copies(f"get_attr({attr_name!r})")
        value = self._env.get_wrapper_attr(attr_name)
        if hasattr(value, "__self__"):
            raise _needs_separate_copies(f"The method {attr_name}")
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise _needs_separate_copies("set_attr")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks":
            return list(self._masks()[list(self._get_indices(indices))])
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [is_wrapped(self._env, wrapper_class) for _ in self._get_indices(indices)]

    def _masks(self) -> Mask:
        """One flat mask for each copy, for MaskablePPO."""
        if "action_mask" not in self._info:
            raise InputError("There are masks only for a finite set of actions, after reset().")
        masks = self._info["action_mask"].astype(bool)
        space = self.action_space
        if isinstance(space, spaces.MultiDiscrete):
            return masks[:, np.arange(masks.shape[2]) < space.nvec[:, None]]
        return masks

    def _inputs(self, observations: Array) -> Array:
        return observations

    def _infos(self, rewards: Array, ended: Mask) -> list[Info]:
        """Each copy's info from this step. That of a new episode goes in `reset_infos`."""
        infos = self._split(self._info.get("final_info", self._info))
        if ended.any():
            fresh = self._split(self._info)
            for row in ended.nonzero()[0]:
                self.reset_infos[row] = fresh[row]
        return [info | {"TimeLimit.truncated": False} for info in infos]

    def _split(self, info: Info) -> list[Info]:
        columns = {
            key: column.tolist() if column.ndim == 1 else column.copy()
            for key, column in info.items()
            if not key.startswith(("_", "final_"))
        }
        rows = range(self.num_envs)
        return [{key: column[row] for key, column in columns.items()} for row in rows]


def _same(options: Info, others: Info) -> bool:
    return options.keys() == others.keys() and all(
        np.array_equal(options[key], others[key]) for key in options
    )


def _needs_separate_copies(what: str) -> InputError:
    return InputError(
        f"{what} needs separate copies, and these share one batch. Give BatchVecEnv batched=False."
    )


class TrainingVecEnv(_SharedVecEnv):
    """Copies in a network's terms: observations and continuous actions of about unit size.

    It keeps the score, and leaves out the infos that training does not read.
    """

    def __init__(self, env: gym.Env[Any, Any], count: int, preprocessor: Preprocessor) -> None:
        super().__init__(env, copies_of(env, count))
        self.preprocessor = preprocessor
        self.scorecard = Scorecard(count)
        self.steps = 0
        self.observation_space = spaces.Box(-np.inf, np.inf, preprocessor.input_centre.shape)
        if isinstance(space := env.action_space, spaces.Box):
            bounds = np.array([space.low, space.high]) - preprocessor.control_centre
            self.action_space = finite_box(*bounds / preprocessor.control_spread)

    def reset(self) -> Array:
        self.scorecard.restart()
        return super().reset()

    def step_async(self, actions: Array) -> None:
        if isinstance(space := self.preprocessor.control_space, spaces.Box):
            actions = self.preprocessor.controls(actions).astype(space.dtype)
        self._actions = actions

    def _inputs(self, observations: Array) -> Array:
        return self.preprocessor.inputs(observations)

    def _infos(self, rewards: Array, ended: Mask) -> list[Info]:
        self.steps += self.num_envs
        self.scorecard.add(rewards, ended)
        return self._split({})

    def _split(self, info: Info) -> list[Info]:
        return [{} for _ in range(self.num_envs)]


def finite_box(low: Array, high: Array) -> spaces.Box:
    """Stable-Baselines3 refuses actions with an infinite bound."""
    return spaces.Box(*np.clip([low, high], -1e9, 1e9).astype(np.float32))
