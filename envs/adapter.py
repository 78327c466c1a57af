"""The adapter from a model to a Gymnasium environment."""

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from ..core import checks
from ..core.errors import InputError
from ..core.model import Model
from ..core.spaces import as_control
from ..core.types import Array, Mask
from .vector import ModelVectorEnv
from .world import World

if TYPE_CHECKING:
    from .canvas import Canvas
    from .window import Window

M = TypeVar("M", bound=Model)


class Moment(NamedTuple):
    """One stage of the episode so far. The first has no control and no cost."""

    state: Any
    truth: Array
    control: Any = None
    cost: float = 0.0


class ModelEnv(gym.Env[Any, Any], Generic[M]):
    """One episode of a model. The reward is minus the cost.

    `copy.deepcopy` and pickling give an exact, independent copy, which opens a window of its own.
    """

    metadata: dict[str, Any] = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012
    line_up: tuple[str, ...] = ("base", "rollout")
    """The agents that `rollahead evaluate` compares by default. Gains are over the first."""
    episodes = 100
    """And on how many episodes."""

    def __init__(self, model: M | World[M], render_mode: str | None = None) -> None:
        if not isinstance(model, Model | World):
            raise InputError("ModelEnv takes a Model. Wrap a plain class in rollahead.lift first.")
        self.world = model if isinstance(model, World) else World(model)
        self.model: M = self.world.model
        self.action_space = copy.deepcopy(self.model.control_space)
        self.observation_space = copy.deepcopy(self.world.observation_space)
        if render_mode is not None:
            render_mode = checks.choice("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.history: list[Moment] = []
        self.done = False
        self._window: Window | None = None

    @property
    def state(self) -> Any:
        """A copy of the model's current state: one row of a batch."""
        self._require_reset()
        return copy.deepcopy(self._states[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self.world.check_options(options or {})
        super().reset(seed=None if seed is None else checks.integer("seed", seed, 0))
        self._states, self._truth = self.world.start(self.np_random, 1, options or {})
        self.history, self.done = [Moment(self._states[0], self._truth[0])], False
        return self._report()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._require_reset()
        if self.done:
            raise InputError("The episode has ended. Call reset() before another step.")
        if isinstance(action, str):
            action = self.model.parse_control(action)
        control = as_control(self.action_space, action)
        self._states, self._truth, costs, done = self.world.step(
            self.np_random, self._states, self._truth, control[None]
        )
        cost, self.done = float(costs[0]), bool(done[0])
        self.history.append(Moment(self._states[0], self._truth[0], control, cost))
        observation, info = self._report()
        return observation, -cost, self.done, False, info

    def vector(
        self,
        num_envs: int,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> ModelVectorEnv:
        """Many copies of this problem, as one native vector environment."""
        return ModelVectorEnv(self.world, num_envs, max_episode_steps, autoreset_mode)

    def action_masks(self) -> Mask:
        """The legal actions as one flat mask, for sb3-contrib's MaskablePPO."""
        self._require_reset()
        legal, space = self.model.legal(self._states)[0], self.action_space
        if isinstance(space, gym.spaces.MultiDiscrete):
            return legal[np.arange(legal.shape[1]) < space.nvec[:, None]]
        return legal

    def info(self) -> dict[str, Any]:
        if isinstance(self.action_space, gym.spaces.Box):
            return {}
        return {"action_mask": self.model.legal(self._states)[0].view(np.int8)}

    def render(self) -> Any:
        if self.render_mode is None:
            gym.logger.warn(
                "render() needs a render_mode, such as gym.make(..., render_mode='ansi')"
            )
            return None
        self._require_reset()
        if self.render_mode == "ansi":
            return self.as_text()
        if self.render_mode == "rgb_array":
            return self.draw().pixels()
        if self._window is None:
            from .window import Window

            self._window = Window(type(self.model).__name__, self.metadata["render_fps"])
        self._window.show(self.draw())
        return None

    def as_text(self) -> str:
        return f"{self.status()}\n{self.state}\n"

    def draw(self) -> "Canvas":
        raise NotImplementedError

    def status(self) -> str:
        cost = sum(moment.cost for moment in self.history)
        return f"stage {len(self.history) - 1}, cost {cost:g}" + (", ended" if self.done else "")

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_window": None}

    def _report(self) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return self.world.observe(self._states, self._truth)[0], self.info()

    def _require_reset(self) -> None:
        if not self.history:
            raise InputError("The episode has not begun. Call reset() first.")


class ProblemEnv(ModelEnv[M]):
    """A built-in problem: made from keyword options, and able to draw itself."""

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": ["human", "rgb_array", "ansi"],
        "render_fps": 4,
    }
    model_class: type[M]
    world_class: type[World[M]]

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        checks.known_options(self.model_class.__name__, options, self.options())
        world_options = _take(options, checks.keywords(self.world_class))
        model = self.model_class(**options)
        super().__init__(self.world_class(model, **world_options), render_mode)

    @classmethod
    def options(cls) -> dict[str, Any]:
        """The keywords, with their defaults."""
        return checks.keywords(cls.model_class) | checks.keywords(cls.world_class)


def _take(options: dict[str, Any], names: Mapping[str, object]) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}
