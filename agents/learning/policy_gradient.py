"""Policy gradient and random search, by Stable-Baselines3."""

from typing import Any, Self

import gymnasium as gym
from gymnasium import spaces

from ...core.errors import InputError
from ...core.problems.features import needs_features
from ...core.problems.spaces_only import SpacesOnly
from .learner import Learner
from .run import Job
from .settings import ACTOR_CRITICS


class PolicyGradientAgent(Learner):
    """Learns a policy from the costs of its own episodes, with no use of the model.

    Args:
        env: The environment to learn on.
        algo: `ppo`, `a2c`, `maskable-ppo`, `recurrent-ppo`, or `ars` for random search.
            On a plain class with listed controls, `ppo` is `maskable-ppo`.
        settings: Override the environment's tuned ones. They have Stable-Baselines3's names.
        seed: Settles the whole run.
    """

    algorithms = (*ACTOR_CRITICS, "ars")

    def __init__(
        self, env: gym.Env[Any, Any], algo: str = "ppo", *, seed: int = 0, **settings: Any
    ) -> None:
        super().__init__(env, algo, seed, settings)
        if self.algo == "ars" and isinstance(env.action_space, spaces.MultiDiscrete):
            raise InputError("ars cannot choose a control with several discrete components.")
        if self.algo == "ppo" and needs_features(self.model) and self.model.control_set.finite:
            self.algo = self.description["algo"] = "maskable-ppo"
        if self.algo == "maskable-ppo":
            if isinstance(env.action_space, spaces.Box) or isinstance(self.model, SpacesOnly):
                raise InputError(
                    "maskable-ppo needs a rollahead environment with its own observation and a "
                    "finite set of controls. Use ppo."
                )
            self.description["masked"] = True

    @classmethod
    def named(cls, env: gym.Env[Any, Any], algo: str, **options: Any) -> Self:
        return cls(env, algo, **options)

    def _train(self, job: Job) -> None:
        from .baselines import train

        train(self.training_env, self.algo, self.settings, job)
