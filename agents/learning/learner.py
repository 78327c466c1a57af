"""What every agent that learns shares: `learn`, `save` and `load`."""

import os
import time
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np

from ...core import checks
from ...core.errors import InputError
from ...core.numerics.noise import derive
from ...core.problems.features import for_networks, needs_features
from ...core.problems.layers import time_limit
from ...core.problems.spaces_only import SpacesOnly, departure, model_behind
from ...core.problems.tuning import tuning_of
from . import folder
from .copies import fingerprint, measure_preprocessor, options_of, refuse_running_statistics
from .preprocessor import describe
from .run import Job, Run, Update
from .saving import EXPORTED, Home, digest_of
from .settings import CHECKS, MAX_STEPS, settle
from .trained import NetworkAgent, check_features
from .wrapping import check_wrappers, labels_of, translators

CHECKPOINT_SECONDS = 20
SHAPE = ("net_arch", "activation", "lstm_hidden_size")


class Learner(NetworkAgent):
    """An agent that learns a policy network on an environment, and then plays it in NumPy."""

    algorithms: ClassVar[tuple[str, ...]]

    def __init__(
        self, env: gym.Env[Any, Any], algo: str, seed: int, settings: Mapping[str, Any]
    ) -> None:
        if not isinstance(env, gym.Env):
            raise InputError(f"Learning takes a Gymnasium environment, not {type(env).__name__}.")
        super().__init__(model_behind(env), seed)
        if needs_features(self.model) and (change := departure(env)):
            raise InputError(
                f"{change}. To learn under it, put rollahead.FeatureObservation inside it."
            )
        self.env = env
        self.training_env = for_networks(env)
        self.algo = checks.choice("algorithm", algo, self.algorithms)
        own_model = getattr(env.unwrapped, "model", None)
        self.tuning = tuning_of(own_model)
        self.settings = settle(self.algo, self.tuning, settings)
        self.description: dict[str, Any] = {
            "algo": self.algo,
            "env": env.spec.id if env.spec else None,
            "env_options": options_of(env),
            "seed": self.seed,
            "settings": self.settings,
            "observation_space": describe(self.training_env.observation_space),
            "action_space": describe(env.action_space),
            "raw": isinstance(self.model, SpacesOnly)
            and env.observation_space == self.tuning.raw_space,
            "masked": False,
            "wrappers": labels_of(translators(env)),
            "max_episode_steps": time_limit(env),
        }
        self._run: Run | None = None
        self._homes: dict[Path, Home] = {}

    @property
    def run(self) -> Run:  # type: ignore[override]
        if self._run is None:
            raise InputError("The agent has learned nothing yet. Call learn() first.")
        return self._run

    def attach(self, env: gym.Env[Any, Any]) -> None:
        check_wrappers(self.description["wrappers"], env, "The agent")

    def learn(
        self,
        steps: int | None = None,
        *,
        out: str | os.PathLike[str] | None = None,
        progress: Callable[[Run], None] | None = None,
    ) -> Self:
        """Train for `steps` more. By default, until the planned number is reached.

        Args:
            out: A folder to save in, now and then and when training ends or is interrupted.
            progress: Called after each update.
        """
        require_torch()
        refuse_running_statistics(self.env)
        start = self._run
        goal = start.description["steps"] if start else self.settings["steps"]
        if steps is not None:
            goal = checks.integer("steps", steps, 1, MAX_STEPS) + (start.steps if start else 0)
        if out is None:
            self._learn_until(goal, progress)
            return self
        home = self._home(out)
        saved = time.perf_counter()

        def after_update(run: Run) -> None:
            nonlocal saved
            if not home.has_checkpoint:
                home.write_checkpoint(run)
            elif time.perf_counter() > saved + CHECKPOINT_SECONDS:
                home.write(run)
                saved = time.perf_counter()
            if progress:
                progress(run)

        with home.claimed(self.algo):
            try:
                self._learn_until(goal, after_update)
            finally:
                if self._run:
                    home.write(self._run)
        return self

    def _learn_until(self, goal: int, progress: Callable[[Run], None] | None) -> None:
        start = self._run
        if start and start.steps >= goal:
            return
        began = time.perf_counter()
        versions = {name: version(name) for name in ("rollahead", "stable-baselines3", "torch")}
        description = self.description | {
            "steps": goal,
            "versions": versions,
            "fingerprint": fingerprint(self.training_env),
        }
        seed = derive("learn", self.seed, start.steps if start else 0) >> 32
        preprocessor = (
            start.preprocessor
            if start
            else measure_preprocessor(self.training_env, self.model, self.tuning, seed)
        )

        def report(update: Update) -> None:
            run = Run(description, preprocessor, update.policy, update.value, update.training)
            _check_finite(run)
            seconds = time.perf_counter() - began + (start.seconds if start else 0)
            earlier = self._run.curve if self._run else run.curve
            curve = np.vstack([earlier, (update.steps, seconds, np.nan)])
            curve[-len(update.mean_costs) :, 2] = update.mean_costs
            self._run = replace(run, curve=curve)
            if progress:
                progress(self._run)

        from .layers import torch_session

        with torch_session(seed):
            self._train(Job(preprocessor, start, goal, seed, report))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a new or empty folder, or one that this agent has written or came from."""
        run = self.run
        home = self._home(path)
        if self.algo in EXPORTED:
            require_torch()
        with home.claimed(self.algo):
            home.write(run)

    @classmethod
    def load(cls, path: str | os.PathLike[str], env: gym.Env[Any, Any], **more: Any) -> Self:
        """A saved agent, to play or to go on learning. `more` is what a folder cannot hold."""
        home = folder.as_folder(path)
        saved = folder.read_description(home)
        checks.known_options(f"{home}: saved", saved["settings"], CHECKS)
        check_wrappers(saved.get("wrappers"), env, home)
        agent = cls.named(env, saved["algo"], seed=saved["seed"], **saved["settings"] | more)
        for name in SHAPE:
            if name in more and agent.settings[name] != saved["settings"][name]:
                raise InputError(f"The network in {home} is trained, so its {name} cannot change.")
        checkpoint = digest_of(home / folder.WEIGHTS)  # first, in case another run is saving there
        agent._run = folder.read(home, agent.training_env.observation_space, env.action_space)
        agent._homes = {home.resolve(): Home(home.resolve(), checkpoint)}
        check_features(agent._run, getattr(env.unwrapped, "model", agent.model), home)
        return agent

    @classmethod
    def named(cls, env: gym.Env[Any, Any], algo: str, **options: Any) -> Self:
        checks.choice(f"algorithm for {cls.__name__}:", algo, cls.algorithms)
        return cls(env, **options)

    def _home(self, path: str | os.PathLike[str]) -> Home:
        resolved = folder.as_folder(path).resolve()
        return self._homes.setdefault(resolved, Home(resolved))

    @abstractmethod
    def _train(self, job: Job) -> None: ...


def require_torch() -> None:
    if not all(map(find_spec, ("stable_baselines3", "sb3_contrib"))):
        raise InputError(
            "Training needs Stable-Baselines3 and torch. In the clone of rollahead, run: "
            'pip install ".[learn]"'
        )


def _check_finite(run: Run) -> None:
    if not all(np.isfinite(array).all() for array in run.training.values()):
        raise InputError("Training diverged. Lower learning_rate, or scale the costs down.")
