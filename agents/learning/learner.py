"""What every agent that learns shares: `learn`, `save` and `load`."""

import math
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
from ...core.problems.spaces_only import SpacesOnly, model_behind
from ...core.problems.tuning import tuning_of
from . import folder, saving
from .copies import measure_preprocessor, options_of
from .preprocessor import describe
from .run import Job, Run, Update
from .settings import CHECKS, MAX_STEPS, settle
from .trained import NetworkAgent, check_features

CHECKPOINT_SECONDS = 20


class Learner(NetworkAgent):
    """An agent that learns a policy network on an environment, and then plays it in NumPy."""

    algorithms: ClassVar[tuple[str, ...]]

    def __init__(
        self, env: gym.Env[Any, Any], algo: str, seed: int, settings: Mapping[str, Any]
    ) -> None:
        if not isinstance(env, gym.Env):
            raise InputError(f"Learning takes a Gymnasium environment, not {type(env).__name__}.")
        super().__init__(model_behind(env), seed)
        self.env = env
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
            "observation_space": describe(env.observation_space),
            "action_space": describe(env.action_space),
            "raw": isinstance(self.model, SpacesOnly)
            and env.observation_space == self.tuning.raw_space,
            "masked": False,
        }
        self._run: Run | None = None
        self._homes: set[Path] = set()

    @property
    def run(self) -> Run:  # type: ignore[override]
        if self._run is None:
            raise InputError("The agent has learned nothing yet. Call learn() first.")
        return self._run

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
        start = self._run
        began = time.perf_counter()
        saved = -math.inf
        goal = start.description["steps"] if start else self.settings["steps"]
        if steps is not None:
            goal = checks.integer("steps", steps, 1, MAX_STEPS) + (start.steps if start else 0)
        if start and start.steps >= goal:
            return self
        home = None if out is None else self._claim(out)
        versions = {name: version(name) for name in ("rollahead", "stable-baselines3", "torch")}
        description = self.description | {"steps": goal, "versions": versions}
        seed = derive("learn", self.seed, start.steps if start else 0) >> 32
        preprocessor = (
            start.preprocessor
            if start
            else measure_preprocessor(self.env, self.model, self.tuning, seed)
        )

        def report(update: Update) -> None:
            nonlocal saved
            run = Run(description, preprocessor, update.policy, update.value, update.training)
            _check_finite(run)
            seconds = time.perf_counter() - began + (start.seconds if start else 0)
            curve = self._run.curve if self._run else run.curve
            point = update.steps, seconds, update.mean_cost
            self._run = replace(run, curve=np.vstack([curve, point]))
            if home and time.perf_counter() > saved + CHECKPOINT_SECONDS:
                folder.write(self._run, home)
                saved = time.perf_counter()
            if progress:
                progress(self._run)

        from .layers import torch_session

        try:
            with torch_session(seed):
                self._train(Job(preprocessor, start, goal, seed, report))
        finally:
            if home and self._run:
                self.save(home)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a new or empty folder, or one that this agent has written or came from."""
        run = self.run
        home = self._claim(path)
        saving.save(run, home)
        if self.algo in saving.EXPORTED:
            require_torch()
            saving.save_export(run, home)

    @classmethod
    def load(cls, path: str | os.PathLike[str], env: gym.Env[Any, Any], **more: Any) -> Self:
        """A saved agent, to play or to go on learning. `more` is what a folder cannot hold."""
        home = folder.as_folder(path)
        saved = folder.read_description(home)
        checks.known_options(f"{home}: saved", saved["settings"], CHECKS)
        agent = cls.named(env, saved["algo"], seed=saved["seed"], **saved["settings"] | more)
        agent._run = folder.read(home, env.observation_space, env.action_space)
        agent._homes = {home.resolve()}
        check_features(agent._run, getattr(env.unwrapped, "model", agent.model), home)
        return agent

    @classmethod
    def named(cls, env: gym.Env[Any, Any], algo: str, **options: Any) -> Self:
        checks.choice(f"algorithm for {cls.__name__}:", algo, cls.algorithms)
        return cls(env, **options)

    def _claim(self, path: str | os.PathLike[str]) -> Path:
        home = folder.as_folder(path).resolve()
        saving.prepare(home, ours=home in self._homes)
        self._homes.add(home)
        return home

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
