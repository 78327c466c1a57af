"""Approximate policy iteration: evaluate a policy by simulation, and improve it by rollout."""

import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ...core.errors import InputError
from ...core.model import Model
from ...core.policy import RandomPolicy, resolve
from ...core.problems.spaces_only import SpacesOnly
from ...core.problems.wrappers import with_penalties
from ...core.types import Controls, Floats, Ints, Policy, States, Value
from ..rollout import MultiagentRollout, Rollout
from .functions import NetworkPolicy, NetworkValue
from .learner import Learner
from .run import Job


class Stage(NamedTuple):
    """One stage of a batch of episodes."""

    states: States
    costs: Floats
    going: Ints
    """The rows that have a next stage."""


class PolicyIterationAgent(Learner):
    """Learns a value network and a policy network, starting from the problem's base policy.

    Args:
        td_lambda: The λ of TD(λ). At 1, policies are evaluated by Monte Carlo.
        exploration: How often a control is random while the states to learn from are gathered.
        horizon, simulations: Those of the truncated rollout that improves each policy.
    """

    algorithms = ("policy-iteration",)

    def __init__(self, env: gym.Env[Any, Any], *, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, "policy-iteration", seed, settings)
        if isinstance(self.model, SpacesOnly):
            raise InputError("policy-iteration needs a rollahead environment's own observation.")
        self.description["masked"] = not isinstance(env.action_space, spaces.Box)

    def _train(self, job: Job) -> None:
        from .fitting import Fitter

        model = self.model
        preprocessor = job.preprocessor
        rng = np.random.default_rng(job.seed)
        fitter = Fitter(job, self.settings, with_value=True)
        steps = 0
        size = math.ceil(job.steps / self.settings["rounds"])
        masked = self.description["masked"]
        policy = _drawing(resolve(model, None), rng)
        value = None
        if job.start:
            steps = job.start.steps
            policy = NetworkPolicy(model, preprocessor, fitter.policy, masked)
            value = NetworkValue(model, preprocessor, fitter.value)

        while steps < job.steps:
            states, costs = self._evaluate(policy, value, size, rng)
            fitter.fit_value(inputs := preprocessor.inputs(model.observe(states)), costs)
            value = NetworkValue(model, preprocessor, fitter.value)

            improved = self._rollout(policy, value, int(rng.integers(2**62)))
            fitter.fit_policy(inputs, improved(states))
            policy = NetworkPolicy(model, preprocessor, fitter.policy, masked)

            steps += len(states)
            trial = self._play(policy, model.initial(rng, 4 * self.settings["n_envs"]), rng)
            mean_cost = sum(stage.costs.sum() for stage in trial) / len(trial[0].states)
            job.report(fitter.update(steps, mean_cost))

    def _evaluate(
        self, policy: Policy, value: Value | None, size: int, rng: np.random.Generator
    ) -> tuple[States, Floats]:
        """`size` states, each with a sample of the policy's cost from there.

        The episodes start from states that a more curious policy reaches, since lookahead will ask
        for the value of states that the policy itself avoids.
        """
        model = self.model
        count = self.settings["n_envs"]
        curious = _exploring(model, policy, self.settings["exploration"], rng)
        states: list[States] = []
        costs: list[Floats] = []
        while sum(map(len, states)) < size:
            tour = self._play(curious, model.initial(rng, count), rng)
            reached = np.concatenate([stage.states for stage in tour])
            stages = self._play(policy, reached[rng.integers(len(reached), size=count)], rng)
            states += [stage.states for stage in stages]
            costs += lambda_returns(stages, model.discount, self.settings["td_lambda"], value)
        kept = rng.permutation(sum(map(len, states)))[:size]
        return np.concatenate(states)[kept], np.concatenate(costs)[kept]

    def _rollout(self, policy: Policy, value: Value, seed: int) -> Policy:
        model = self.model
        options = {key: self.settings[key] for key in ("horizon", "simulations")}
        joint = isinstance(model.control_space, spaces.MultiDiscrete)
        return (MultiagentRollout if joint else Rollout)(
            model, policy, terminal=value, seed=seed, **options
        )

    def _play(self, policy: Policy, states: States, rng: np.random.Generator) -> list[Stage]:
        model = with_penalties(self.model)
        stages = list[Stage]()
        while len(states) and len(stages) < model.max_stages:
            controls = policy(states)
            w = model.disturbance(states, controls, rng.random((len(states), model.noise_size)))
            after, costs, done = model.step(states, controls, w)
            stages.append(Stage(states, costs, np.flatnonzero(~done)))
            states = after[~done]
        return stages


def lambda_returns(
    stages: list[Stage], discount: float, td_lambda: float, value: Value | None
) -> list[Floats]:
    """Gₖ = gₖ + α((1 - λ) J̃(xₖ₊₁) + λ Gₖ₊₁). With no J̃ yet, λ is 1."""
    returns = [stages[-1].costs]
    for stage, following in zip(stages[-2::-1], stages[:0:-1], strict=True):
        later = returns[-1]
        if value is not None and td_lambda < 1:
            later = td_lambda * later + (1 - td_lambda) * value(following.states)
        returns.append(stage.costs.copy())
        returns[-1][stage.going] += discount * later
    return returns[::-1]


def _drawing(policy: Policy | RandomPolicy, rng: np.random.Generator) -> Policy:
    if not isinstance(policy, RandomPolicy):
        return policy
    return lambda states: policy.sample(states, rng.random((len(states), policy.noise_size)))


def _exploring(model: Model, policy: Policy, share: float, rng: np.random.Generator) -> Policy:
    at_random = _drawing(RandomPolicy(model), rng)

    def explore(states: States) -> Controls:
        controls = policy(states)
        if isinstance(space := model.control_space, spaces.Box):
            nudges = share * model.control_scale() * rng.standard_normal(controls.shape)
            return (controls + nudges).clip(space.low, space.high)
        return np.where(rng.random(controls.shape) < share, at_random(states), controls)

    return explore
