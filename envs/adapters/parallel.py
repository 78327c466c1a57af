"""A team problem as a PettingZoo parallel environment, over the same model."""

import copy
from typing import Any

import gymnasium as gym

from ...core import checks
from ...core.errors import InputError
from ...core.types import Array
from ..spiders.env import SpidersAndFliesEnv
from .single import ModelEnv

try:
    from pettingzoo import ParallelEnv
except ImportError as error:
    raise ImportError(
        'This needs PettingZoo. Run pip install ".[multiagent]" in a clone of rollahead.'
    ) from error


def spiders_and_flies(max_cycles: int = 100_000, **options: Any) -> "Team":
    """Spiders and flies, with an agent for each spider. It takes `gym.make`'s options."""
    return Team(SpidersAndFliesEnv(**options), "spider", max_cycles)


class Team(ParallelEnv):  # type: ignore[misc]
    """Each component of the control is an agent. All see the whole state, and share the reward.

    Args:
        env: The environment of a model whose controls are `MultiDiscrete`.
        name: The agents are called `name_0`, `name_1` and so on.
        max_cycles: The episode is truncated after this many steps.
    """

    def __init__(self, env: ModelEnv[Any], name: str = "agent", max_cycles: int = 100_000) -> None:
        space = getattr(env, "action_space", None)
        if not (isinstance(env, ModelEnv) and isinstance(space, gym.spaces.MultiDiscrete)):
            raise InputError("Team takes an unwrapped ModelEnv with a control for each agent.")
        self.env = env
        self.model = env.model
        self.render_mode = env.render_mode
        self.metadata = env.metadata | {"name": type(env.model).__name__}
        self.max_cycles = checks.integer("max_cycles", max_cycles, 1)
        self.action_spaces = {
            f"{name}_{index}": gym.spaces.Discrete(count) for index, count in enumerate(space.nvec)
        }
        self.possible_agents = list(self.action_spaces)
        self.agents: list[str] = []
        self.state_space = env.observation_space
        self.observation_spaces = dict.fromkeys(self.possible_agents, self.state_space)

    def observation_space(self, agent: str) -> gym.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gym.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        self._observation, info = self.env.reset(seed=seed, options=options)
        self.agents = list(self.possible_agents)
        return self._observations(), self._infos(info)

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise InputError("No episode is in progress. Call reset() first.")
        if not isinstance(actions, dict) or set(actions) != set(self.agents):
            raise InputError(
                f"step takes a dictionary with an action for each of {self.agents[0]} to "
                f"{self.agents[-1]}."
            )
        control = [actions[agent] for agent in self.agents]
        self._observation, reward, terminated, _, info = self.env.step(control)
        truncated = len(self.env.history) > self.max_cycles
        shared = [dict.fromkeys(self.agents, each) for each in (reward, terminated, truncated)]
        if terminated or truncated:
            self.agents = []
        return self._observations(), *shared, self._infos(info)

    def state(self) -> Array:
        """The observation, as rollahead's agents take it."""
        if not self.env.history:
            raise InputError("The episode has not begun. Call reset() first.")
        return copy.copy(self._observation)

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    def _observations(self) -> dict[str, Array]:
        return {agent: self.state() for agent in self.possible_agents}

    def _infos(self, info: dict[str, Any]) -> dict[str, Any]:
        rows = zip(self.action_spaces.items(), info["action_mask"], strict=True)
        return {agent: {"action_mask": mask[: space.n].copy()} for (agent, space), mask in rows}
