"""Approximate policy iteration: evaluate a policy by simulation, and improve it by rollout."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from scipy.special import ndtri

from ...core.controls import ContinuousControls
from ...core.errors import InputError
from ...core.model import Model
from ...core.numerics import noise
from ...core.numerics.simulator import Stage, following, simulate
from ...core.policy import Policy, RandomPolicy
from ...core.problems.spaces_only import SpacesOnly
from ...core.types import Controls, Floats, States, Value
from ..rollout import MultiagentRollout, Rollout
from ..rollout.rollout import RolloutAgent
from .functions import NetworkPolicy, NetworkValue, inputs_of
from .learner import Learner
from .run import Job
from .settings import settle

CONSTRAINED_HORIZON = 10


class PolicyIterationAgent(Learner):
    """Learns a value network and a policy network, starting from the problem's base policy.

    Args:
        env: A rollahead environment.
        seed: Settles the whole run.
        settings: Override the tuned ones. Three are this algorithm's own:
        td_lambda: The λ of TD(λ). At 1, policies are evaluated by Monte Carlo.
        exploration: How often a control is random while the states to learn from are gathered.
        horizon, simulations: Those of the truncated rollout that improves each policy.
    """

    algorithms = ("policy-iteration",)

    def __init__(self, env: gym.Env[Any, Any], *, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, "policy-iteration", seed, settings)
        if isinstance(self.model, SpacesOnly):
            raise InputError("policy-iteration needs a rollahead environment's own observation.")
        if self.model.average_cost:
            raise InputError(
                "policy-iteration learns a total cost, and with average_cost there is none. Use "
                "ppo or imitation, or give the problem a discount instead."
            )
        self.description["masked"] = self.model.control_set.finite
        self._has_violated = False

    def _train(self, job: Job) -> None:
        from .fitting import Fitter

        model = self.model
        preprocessor = job.preprocessor
        rng = np.random.default_rng(job.seed)
        fitter = Fitter(job, self.settings, with_value=True)
        steps = 0
        size = math.ceil(job.steps / self.settings["rounds"])
        masked = self.description["masked"]
        policy = model.policy()
        value = None
        if job.start:
            steps = job.start.steps
            policy = NetworkPolicy(model, preprocessor, fitter.policy, masked)
            value = NetworkValue(model, preprocessor, fitter.value)

        while steps < job.steps:
            states, costs = self._evaluate(policy, value, size, rng)
            fitter.fit_value(inputs := inputs_of(model, preprocessor, states), costs)
            value = NetworkValue(model, preprocessor, fitter.value)

            improved = self._rollout(policy, value, int(rng.integers(2**62)))
            fitter.fit_policy(inputs, improved(states))
            policy = NetworkPolicy(model, preprocessor, fitter.policy, masked)

            steps += len(states)
            trial = self._play(policy, model.initial(rng, 4 * self.settings["n_envs"]), rng)
            mean_cost = sum(stage.costs.sum() for stage in trial) / len(trial[0].states)
            job.report(fitter.update(steps, np.array([mean_cost])))

    def _evaluate(
        self, policy: Policy, value: Value | None, size: int, rng: np.random.Generator
    ) -> tuple[States, Floats]:
        """`size` states, each with a sample of the policy's cost from there."""
        model = self.model
        states: list[States] = []
        costs: list[Floats] = []
        while sum(map(len, states)) < size:
            stages = self._play(policy, self._exploring_starts(policy, rng), rng)
            states += [stage.states for stage in stages]
            costs += lambda_returns(stages, model.discount, self.settings["td_lambda"], value)
        kept = rng.permutation(sum(map(len, states)))[:size]
        return np.concatenate(states)[kept], np.concatenate(costs)[kept]

    def _exploring_starts(self, policy: Policy, rng: np.random.Generator) -> States:
        """Where to start the episodes that evaluate a policy.

        Lookahead tries every control, so it asks for the value of states that the policy avoids.
        The starts are drawn from the problem's own, from the states that a more curious policy
        reaches, and from those one random control further. A state that is reached often counts
        once, or the few common ones would crowd out the rest.
        """
        model = self.model
        count = self.settings["n_envs"]
        curious = _Exploring(model, policy, self.settings["exploration"])
        initial = model.initial(rng, count)
        tour = np.concatenate([stage.states for stage in self._play(curious, initial, rng)])
        distinct = list({key: row for row, key in enumerate(model.key(tour))}.values())
        reached = tour[rng.choice(distinct, count)]

        (step,) = self._play(_Exploring(model, policy, 1), reached, rng, stages=1)
        starts = np.concatenate([initial, reached, step.after[~step.done]])
        return starts[rng.choice(len(starts), count, replace=False)]

    def _rollout(self, policy: Policy, value: Value, seed: int) -> RolloutAgent:
        """Truncated rollout, which is exact on small problems unless `simulations` was changed.

        The value network knows only costs. So after a violation, the default horizon is longer.
        """
        usual = settle(self.algo, self.tuning, {})
        horizon = self.settings["horizon"]
        if self._has_violated and horizon == usual["horizon"]:
            horizon = max(horizon, CONSTRAINED_HORIZON)
        simulations = self.settings["simulations"]
        expectation = "auto" if simulations == usual["simulations"] else "sample"
        make = (
            MultiagentRollout
            if self.model.control_set.finite and self.model.control_set.shape
            else Rollout
        )
        rollout: RolloutAgent = make(
            self.model, policy, horizon=horizon, terminal=value, expectation=expectation, seed=seed
        )
        rollout.estimator.simulations = simulations
        return rollout

    def _play(
        self, policy: Policy, states: States, rng: np.random.Generator, stages: int | None = None
    ) -> list[Stage]:
        streams = noise.streams(int(rng.integers(2**62)), 0, len(states))
        span = range(stages or self.model.max_stages)
        played = list(simulate(self.model, states, streams, following(policy, streams), span))
        self._has_violated |= any(x.violations is not None and x.violations.any() for x in played)
        return played


def lambda_returns(
    stages: list[Stage], discount: float, td_lambda: float, value: Value | None
) -> list[Floats]:
    """Gₖ = gₖ + α((1 - λ) J̃(xₖ₊₁) + λ Gₖ₊₁). With no J̃ yet, λ is 1."""
    last = stages[-1]
    returns = [last.costs.astype(float)]
    if discount < 1 and value is not None and not last.done.all():  # cut short at `max_stages`
        returns[0][~last.done] += discount * value(last.after[~last.done])
    for stage, next_stage in zip(stages[-2::-1], stages[:0:-1], strict=True):
        later = returns[-1]
        if value is not None and td_lambda < 1:
            later = td_lambda * later + (1 - td_lambda) * value(next_stage.states)
        returns.append(stage.costs.astype(float))
        returns[-1][~stage.done] += discount * later
    return returns[::-1]


class _Exploring(Policy):
    """A policy whose control is random with probability `share`, or if continuous, is nudged."""

    def __init__(self, model: Model, policy: Policy, share: float) -> None:
        self.model = model
        self.policy = policy
        self.share = share
        self.at_random = RandomPolicy(model.control_set, model.legal)
        self.noise_size = 2 * self.at_random.noise_size + policy.noise_size

    def controls(self, states: States, noise: Floats) -> Controls:
        size = self.at_random.noise_size
        coins, picks, own = np.hsplit(noise, [size, 2 * size])
        controls = self.policy.controls(states, own)
        if isinstance(box := self.model.control_set, ContinuousControls):
            return box.clip(controls + self.share * self.model.control_scale() * ndtri(picks))
        explores = coins.reshape(controls.shape) < self.share
        return np.where(explores, self.at_random.controls(states, picks), controls)
