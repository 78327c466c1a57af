"""Approximation in policy space: a network that is fitted to a planner's decisions."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ...core.agent import Agent, PolicyAgent
from ...core.errors import InputError, TooLargeError
from ...core.evaluation.evaluate import check_fit
from ...core.numerics.noise import derive
from ...core.problems.features import needs_features
from ...core.types import Array, Controls, Mask
from ..base import WithOpener
from .copies import copies_of, states_of
from .learner import Learner
from .run import Job
from .scorecard import Scorecard

MAX_LESSONS = 2**30  # numbers in all the observations that are kept


class ImitationAgent(Learner):
    """Learns to decide as a teacher does, in a fraction of its time.

    The teacher plays the first round. After that the network plays, and the teacher labels the
    states that it reaches, so that it also learns to recover from its own mistakes (DAgger).

    Args:
        env: The environment to learn on.
        teacher: Any agent for this environment. Only learning needs it.
        seed: Settles the whole run.
        settings: Override the environment's tuned ones.
    """

    algorithms = ("imitation",)

    def __init__(
        self,
        env: gym.Env[Any, Any],
        teacher: Agent | None = None,
        *,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        super().__init__(env, "imitation", seed, settings)
        if teacher is not None:
            if not isinstance(teacher, Agent) or teacher.privileged:
                raise InputError("The teacher must be an agent that sees no hidden state.")
            check_fit(env, teacher)
        self.teacher = teacher
        self.description["masked"] = needs_features(self.model) and self.model.control_set.finite

    def _train(self, job: Job) -> None:
        from .fitting import Fitter

        if self.teacher is None:
            raise InputError("Imitation needs a teacher to learn from.")
        preprocessor = job.preprocessor
        count = self.settings["n_envs"]
        steps = job.start.steps if job.start else 0
        width = len(preprocessor.input_centre)
        if (job.steps - steps) * width > MAX_LESSONS:
            raise TooLargeError(f"Imitation can keep at most {MAX_LESSONS // width:,} steps here.")
        stages = math.ceil(job.steps / (self.settings["rounds"] * count))
        fitter = Fitter(job, self.settings, with_value=False)
        copies = copies_of(self.training_env, count)
        scorecard = Scorecard(count)
        observations = copies.reset(seed=job.seed)[0]
        starts = np.ones(count, bool)
        inputs = list[Array]()
        labels = list[Controls]()

        while steps < job.steps:
            student = fitter.policy if steps else None
            for _ in range(stages):
                inputs.append(preprocessor.inputs(observations))
                legal = None
                if needs_features(self.model):  # the teacher reads the states themselves
                    states = states_of(copies)
                    observations = self.model.observe(states)
                    legal = self.model.legal(states) if self.description["masked"] else None
                labels.append(self._ask(observations, starts, derive(job.seed, len(labels))))
                actions = (
                    preprocessor.controls(student(inputs[-1]), legal) if student else labels[-1]
                )
                observations, rewards, terminated, truncated, _ = copies.step(actions)
                scorecard.add(rewards, starts := terminated | truncated)
            steps += stages * count
            fitter.fit_policy(np.concatenate(inputs), np.concatenate(labels))
            job.report(fitter.update(steps, scorecard.close_point()))

    def _ask(self, observations: Array, starts: Mask, seed: int) -> Controls:
        teacher = self.teacher
        space = self.env.action_space
        assert teacher is not None
        planner = teacher.agent if isinstance(teacher, WithOpener) else teacher
        if not isinstance(planner, PolicyAgent) or planner.observer is not None:
            return teacher.act_batch(observations, starts)
        # Copies in the same state, as at the start, share one decision.
        states = teacher.model.state_of(observations)
        keys = teacher.model.key(states)
        row_of = {key: row for row, key in enumerate(keys)}
        rows, places = np.unique([row_of[key] for key in keys], return_inverse=True)
        controls = planner.choose(states[rows], seed)[places]
        if teacher.opener is not None:
            controls[starts] = teacher.opener
        return controls.clip(space.low, space.high) if isinstance(space, spaces.Box) else controls
