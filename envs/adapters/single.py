"""The adapter from a model to a Gymnasium environment."""

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from ...core import checks
from ...core.agent import Opening
from ...core.errors import InputError, UnknownOptionError
from ...core.model import Model
from ...core.problems.members import check_batch_members
from ...core.types import Array, Mask, States
from .spaces import maskable
from .vector import ModelVectorEnv
from .world import World

if TYPE_CHECKING:
    from ..drawing.canvas import Canvas
    from ..drawing.window import Window

M = TypeVar("M", bound=Model)
Advance = tuple[States, Array, float, bool, Any, dict[str, Any] | None]
"""The next states and truth, the cost, whether the episode has ended, the observation, the info."""


class Moment(NamedTuple):
    """One stage of the episode so far. The first has no control and no cost."""

    state: Any
    truth: Array
    control: Any = None
    cost: float = 0.0


class ModelEnv(gym.Env[Any, Any], Generic[M]):
    """One episode of a model. The reward is minus the cost.

    `copy.deepcopy` and pickling give an exact, independent copy, which opens a window of its own.

    Args:
        model: The problem, or a `World` that keeps its hidden truth.
        render_mode: One of `metadata["render_modes"]`.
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
        check_batch_members(self.model)
        self.action_space = maskable(self.model.control_space)
        self.observation_space = copy.deepcopy(self.world.observation_space)
        if self.model.has("render") and "rgb_array" not in self.metadata["render_modes"]:
            self.metadata = self.metadata | {"render_modes": ["human", "rgb_array", "ansi"]}
        if render_mode is not None:
            render_mode = checks.choice("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.done = False
        self.opening = Opening()
        self._history: list[Moment] = []
        self._recent: list[tuple[States, Array, Any, float]] = []  # not yet in `_history`
        self._control_set = self.model.control_set
        self._constrained = self.model.has("violation")
        self._running = False
        self._window: Window | None = None

    @property
    def state(self) -> Any:
        """A copy of the model's current state: one row of a batch, or a plain class's own."""
        self._require_reset()
        return copy.deepcopy(self.model.own_state(self._states[0]))

    @property
    def history(self) -> list[Moment]:
        """The episode so far."""
        for states, truth, control, cost in self._recent:
            control = None if control is None else np.asarray(control)
            self._history.append(Moment(states[0], truth[0], control, cost))
        self._recent.clear()
        return self._history

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if options:
            self.world.check_options(options)
        if seed is not None:
            super().reset(seed=checks.integer("seed", seed, 0))
        self._states, self._truth = self.world.start(self.np_random, 1, options or {})
        self._history = []
        self._recent = [(self._states, self._truth, None, 0.0)]
        self.done = False
        self._running = True
        if self.render_mode == "human":
            self.render()
        observation = self.world.observe(self._states, self._truth)[0]
        self.opening.observations = (observation,)
        return observation, self.info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self.done or not self._running:
            self._require_reset()
            raise InputError("The episode has ended. Call reset() before another step.")
        if (control := self._control_set.admit(action)) is None:
            parsed = self.model.parse_control(action) if isinstance(action, str) else action
            control = self._control_set.control(parsed)[()]
        self._states, self._truth, cost, self.done, observation, info = self._advance(control)
        self._recent.append((self._states, self._truth, control, cost))
        self.opening.observations = ()
        if self.render_mode == "human":
            self.render()
        if info is None:
            info = self.info()
        elif self.done and "action_mask" in info:
            info["action_mask"] = self._legal().view(np.int8)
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
        legal = self._legal()
        return legal[self._control_set.listed().choices] if legal.ndim > 1 else legal

    def info(self) -> dict[str, Any]:
        info: dict[str, Any] = {}
        if self._control_set.finite:
            info["action_mask"] = self._legal().view(np.int8)
        if self._constrained:
            info["violation"] = float(self.model.violation(self._states)[0])
        return info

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
            from ..drawing.window import Window

            self._window = Window(type(self.model).__name__, self.metadata["render_fps"])
        self._window.show(self.draw())
        return None

    def as_text(self) -> str:
        shown = self.model.render(self._states[0])
        return f"{self.status()}\n{shown if isinstance(shown, str) else self.state}\n"

    def draw(self) -> "Canvas":
        """The model's own picture of the state, or else its text."""
        from ..drawing.pictures import framed, typed

        shown = self.model.render(self._states[0])
        if isinstance(shown, str):
            return typed(self.as_text())
        title = type(getattr(self.model, "problem", self.model)).__name__
        return framed(shown, title, self.status())

    def status(self) -> str:
        cost = sum(moment.cost for moment in self.history)
        return f"stage {len(self.history) - 1}, cost {cost:g}" + (", ended" if self.done else "")

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_window": None}

    def _advance(self, control: Any) -> Advance:
        """A built-in problem does the same in a single kernel call, and gives the info too."""
        states, truth, costs, done = self.world.step(
            self.np_random, self._states, self._truth, np.array(control)[None]
        )
        observation = self.world.observe(states, truth)[0]
        return states, truth, float(costs[0]), bool(done[0]), observation, None

    def _legal(self) -> Mask:
        """Once the episode has ended the model is not asked, and nothing is ruled out."""
        if self.done:
            return self._control_set.listed().choices.copy()
        return self.model.legal(self._states)[0]

    def _require_reset(self) -> None:
        if not self._running:
            raise InputError("The episode has not begun. Call reset() first.")


class ProblemEnv(ModelEnv[M]):
    """A built-in problem: made from keyword options, and able to draw itself.

    Args:
        render_mode: `human`, `rgb_array` or `ansi`.
        options: The keywords of `model_class` and `world_class`, which a subclass sets.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": ["human", "rgb_array", "ansi"],
        "render_fps": 4,
    }
    model_class: type[M]
    world_class: type[World[M]]

    def __init_subclass__(cls) -> None:
        """A fused step has its problem's rules built in, so other rules get the general one."""
        if "_advance" not in vars(cls) and {"model_class", "world_class"} & vars(cls).keys():
            cls._advance = ModelEnv._advance  # type: ignore[method-assign]

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        try:
            checks.known_options(self.model_class.__name__, options, self.options())
        except InputError as error:
            name = next(name for name in options if name not in self.options())
            raise UnknownOptionError(f"{error} (unexpected keyword argument {name!r})") from None
        world_options = _take(options, checks.keywords(self.world_class))
        model = self.model_class(**options)
        super().__init__(self.world_class(model, **world_options), render_mode)

    @classmethod
    def options(cls) -> dict[str, Any]:
        """The keywords, with their defaults."""
        return checks.keywords(cls.model_class) | checks.keywords(cls.world_class)


def _take(options: dict[str, Any], names: Mapping[str, object]) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}
