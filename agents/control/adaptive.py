"""The course's four ways to meet a plant whose parameters change, and their yardstick."""

from typing import Any, cast

import gymnasium as gym
import numpy as np

from ...core import checks
from ...core.agent import Agent, Decision
from ...core.errors import InputError
from ...core.model import Model, as_observations
from ...core.problems.plants import Belief, regulate, uncertain_plant
from ...core.types import Array, Controls
from ..rollout import Rollout
from ..rollout.rollout import RolloutAgent


class Pid(Agent):
    """Robust control: one fixed law for every plant, which needs no model.

    The integral starts at a typical plant's steady control. It stands still while the control is
    saturated, so it does not wind up. Gains that are not given are the problem's own tuning.

    Args:
        model: A plant with unknown parameters, such as `CruiseControl`.
        kp, ki, kd: The proportional, integral and derivative gains.
        seed: Has no effect, as nothing is random.
    """

    def __init__(
        self,
        model: Model,
        *,
        kp: float | None = None,
        ki: float | None = None,
        kd: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(model, seed)
        self.plant = uncertain_plant(model, "pid")
        given = {"kp": kp, "ki": ki, "kd": kd}
        self.kp, self.ki, self.kd = (
            tuned if given[name] is None else checks.number(name, given[name], -1e9, 1e9)
            for name, tuned in self.plant.pid_tuning._asdict().items()
        )
        self.integral = self._last = 0.0

    def decide(self, observation: Any) -> Decision:
        seen = as_observations(self.model.observation_space, [observation])[0]
        self.notice_start(seen)
        x, target, a, b = (each.item() for each in self.plant.typical(seen))
        if self._stage == 0:
            self.integral = (1 - a) * target / b
            self._last = x
        error, change = target - x, x - self._last  # of x, so that a new target gives no kick
        control = self.kp * error + self.integral + self.ki * error - self.kd * change
        action = self.as_action([control])
        if abs(action[0] - control) < 1e-6:
            self.integral += self.ki * error
        self._last = x
        self._stage = self._stage + 1
        return Decision(action)


class AdaptiveLqr(Agent):
    """Identify, then re-optimise: the LQR control for the estimated plant, taken as certain.

    Args:
        model: A plant with unknown parameters, such as `CruiseControl`.
        seed: Has no effect, as nothing is random.
    """

    def __init__(self, model: Model, *, seed: int = 0) -> None:
        super().__init__(model, seed)
        self.plant = uncertain_plant(model, "adaptive-lqr")

    def decide(self, observation: Any) -> Decision:
        estimate = self.plant.plants(self.perceive(observation))
        return Decision(self.as_action(regulate(estimate, self.plant.control_weight)[0]))


class AdaptiveRollout(Agent):
    """Replan by rollout: a fixed robust base policy, rolled out on the estimated plant.

    Args:
        model: A plant with unknown parameters, such as `CruiseControl`.
        gain: The base policy's. By default the problem's robust one.
        horizon: How many stages the base policy plays.
        refresh: Every this many stages, re-optimise the gain for the estimate. By default never.
            If the plant then changes so that this gain is unstable, the robust one returns.
        seed: Has no effect, as nothing is random.
    """

    def __init__(
        self,
        model: Model,
        *,
        gain: float | None = None,
        horizon: int = 20,
        refresh: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(model, seed)
        self.plant = uncertain_plant(model, "adaptive-rollout")
        self.gain = self.plant.robust_gain if gain is None else checks.number("gain", gain)
        self.refresh = None if refresh is None else checks.integer("refresh", refresh, 1)
        self.horizon = horizon
        self._frozen = self.plant.frozen()
        self._robust = self._over(self.gain)
        self._rollout = self._robust
        self._gain = self.gain

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._rollout = self._robust
        self._gain = self.gain

    def decide(self, observation: Any) -> Decision:
        estimate = self.perceive(observation)
        seed = self.next_seed()
        if self.refresh:
            plant = self.plant.plants(estimate)
            if self._stage % self.refresh == 0:
                self._gain = regulate(plant, self.plant.control_weight)[1].item()
                self._rollout = self._over(self._gain)
            elif abs(plant.a + plant.b * self._gain) >= 1:
                self._rollout = self._robust
        return self._rollout.explain(estimate, seed)

    def _over(self, gain: float) -> RolloutAgent:
        base = uncertain_plant(self._frozen, "adaptive-rollout").feedback(gain)
        return Rollout(self._frozen, base, horizon=self.horizon)


class BeliefLookahead(Agent):
    """One-step lookahead across a belief over plants, each followed by its own optimal cost.

    Plant i's Q-factor is hᵢ(u - uᵢ)² plus a constant, where uᵢ is its LQR control. So the mean
    Q-factor is least at Σ pᵢhᵢuᵢ / Σ pᵢhᵢ, which leans towards the plants that punish errors most.

    Args:
        model: A plant with unknown parameters, such as `CruiseControl`.
        seed: Has no effect, as nothing is random.
    """

    def __init__(self, model: Model, *, seed: int = 0) -> None:
        super().__init__(model, seed)
        self.plant = uncertain_plant(model, "belief-lookahead")

    def decide(self, observation: Any) -> Decision:
        self.perceive(observation)
        plants, probabilities = cast(Belief, self.observer).hypotheses()
        controls, _, curvatures = regulate(plants, self.plant.control_weight)
        weights = probabilities * curvatures
        return Decision(self.as_action([weights @ controls / weights.sum()]))


class Oracle(Agent):
    """Privileged: the LQR control on the measured speed, told the true a and b. A yardstick.

    Args:
        model: A plant with unknown parameters, such as `CruiseControl`.
        seed: Has no effect, as nothing is random.
    """

    privileged = True

    def __init__(self, model: Model, *, seed: int = 0) -> None:
        super().__init__(model, seed)
        self.plant = uncertain_plant(model, "oracle")
        self._env: Any = None

    def attach(self, env: gym.Env[Any, Any]) -> None:
        self._env = env.unwrapped

    def decide(self, observation: Any) -> Decision:
        seen = as_observations(self.model.observation_space, [observation])
        truth = None if self._env is None else self._env.state[None]
        if truth is None or abs(self.model.observe(truth) - seen).max() > 1e-3:
            raise InputError(
                "oracle reads the truth from the environment that is being played, and this "
                "observation is another's. Call agent.attach(env) first."
            )
        plants = self.plant.plants(truth)._replace(x=self.plant.typical(seen[0]).x)
        return Decision(self.as_action(regulate(plants, self.plant.control_weight)[0]))

    def act_batch(self, observations: Array, episode_start: Array) -> Controls:
        return np.array([self.act(observation) for observation in observations])
