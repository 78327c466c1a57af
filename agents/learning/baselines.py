"""Running one of Stable-Baselines3's algorithms, and reading its networks."""

import math
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import ARS, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv, VecNormalize
from torch import nn

from ...core.errors import TooLargeError
from ...core.types import Array
from .layers import ACTIVATIONS, Readout, as_network, restore, state_of
from .run import Job, Update
from .vec_env import TrainingVecEnv

CLASSES: dict[str, Any] = {
    "ppo": PPO, "a2c": A2C, "maskable-ppo": MaskablePPO, "recurrent-ppo": RecurrentPPO, "ars": ARS,
}  # fmt: skip
MAX_BUFFER = 2**29  # numbers in one update's experience
MEMORY = 50_000  # steps over which the scale of the rewards is measured
REPORTS = 500  # in one call of `train`, unless they would be further apart than `MAX_GAP`
MAX_GAP = 100_000  # steps, which is what a long run may lose when it is stopped


def build(algo: str, env: VecEnv, settings: Mapping[str, Any], seed: int = 0) -> Any:
    """The algorithm. Its learning rate falls to a fiftieth over the run."""
    options = {k: v for k, v in settings.items() if k not in ("steps", "n_envs", "activation")}
    shape = ("net_arch", "log_std_init", "lstm_hidden_size")
    policy = {name: options.pop(name) for name in shape if name in options}
    policy["activation_fn"] = ACTIVATIONS[settings["activation"]]
    options["learning_rate"] = LinearSchedule(rate := options["learning_rate"], rate / 50, 1.0)
    if algo == "maskable-ppo":
        del policy["log_std_init"]
    if algo == "a2c":
        options |= {"use_rms_prop": False, "normalize_advantage": True}
    if algo == "ars":
        policy["squash_output"] = False
        options |= {"n_eval_episodes": env.num_envs, "zero_policy": not policy["net_arch"]}
        options["n_top"] = min(options["n_top"], options["n_delta"])
    kind = "MlpLstmPolicy" if algo == "recurrent-ppo" else "MlpPolicy"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "You have specified a mini-batch size")
        model = CLASSES[algo](kind, env, policy_kwargs=policy, seed=seed, device="cpu", **options)
    model.set_logger(Logger(None, []))  # the default one makes a temporary folder
    return model


def parts(policy: Any) -> dict[str, tuple[list[nn.Module], nn.LSTM | None]]:
    """The layers and the LSTM of the policy network, and of the value network if there is one."""
    if not hasattr(policy, "mlp_extractor"):
        return {"policy": ([policy.action_net], None)}
    hidden = policy.mlp_extractor
    return {
        "policy": ([hidden.policy_net, policy.action_net], getattr(policy, "lstm_actor", None)),
        "value": ([hidden.value_net, policy.value_net], getattr(policy, "lstm_critic", None)),
    }


def train(env: gym.Env[Any, Any], algo: str, settings: Mapping[str, Any], job: Job) -> None:
    width = len(job.preprocessor.input_centre) + gym.spaces.flatdim(env.action_space)
    if settings["n_envs"] * settings.get("n_steps", 1) * width > MAX_BUFFER:
        raise TooLargeError(f"n_envs · n_steps may be at most {MAX_BUFFER // width:,} here.")
    coded = TrainingVecEnv(env, settings["n_envs"], job.preprocessor)
    scaled = _ScaledRewards(
        coded, norm_obs=False, norm_reward=algo != "ars", gamma=settings.get("gamma", 1.0)
    )
    model = build(algo, scaled, settings, job.seed)
    returns = scaled.ret_rms
    policy = model.policy
    if job.preprocessor.control_features is not None:
        _score_through_features(policy, job.preprocessor.control_features)
    if optimizer := getattr(policy, "optimizer", None):
        rate = settings["learning_rate"]
        optimizer = policy.optimizer = torch.optim.Adam(
            policy.parameters(), rate, eps=1e-5, fused=True
        )
    if job.start:
        restore(policy, optimizer, job.start.training)
        returns.mean, returns.var, returns.count = job.start.training["returns"]
        model.num_timesteps = job.start.steps
    if algo == "ars":
        model.weights = nn.utils.parameters_to_vector(policy.parameters()).detach()
        model.n_params = len(model.weights)

    def report() -> None:
        scales = {"policy": 1.0, "value": -math.sqrt(returns.var + scaled.epsilon)}  # into costs
        networks = {
            name: as_network(modules, settings["activation"], lstm, scales[name])
            for name, (modules, lstm) in parts(policy).items()
        }
        state = state_of(policy, optimizer)
        state["returns"] = np.array([returns.mean, returns.var, returns.count])
        costs = coded.scorecard.close_point()
        job.report(
            Update(model.num_timesteps, costs, networks["policy"], networks.get("value"), state)
        )

    remaining = job.steps - model.num_timesteps
    gap = min(remaining / REPORTS, MAX_GAP)
    callback = _BetweenUpdates(report, coded, model.num_timesteps, gap)
    model.learn(remaining, callback, log_interval=None, reset_num_timesteps=False)
    coded.close()


def _score_through_features(policy: Any, features: Array) -> None:
    head: Any = policy.action_net
    *hidden, last = head if hasattr(head, "append") else [head]  # ARS has all its layers here
    scores = nn.Linear(last.in_features, len(features))
    nn.init.zeros_(scores.weight)
    nn.init.zeros_(scores.bias)
    policy.action_net = nn.Sequential(*hidden, scores, Readout(features))


class _ScaledRewards(VecNormalize):
    """Forgets old returns. A first policy's can be a thousand times a good one's."""

    def _update_reward(self, reward: Array) -> None:
        self.ret_rms.count = min(self.ret_rms.count, MEMORY)
        super()._update_reward(reward)


class _BetweenUpdates(BaseCallback):
    def __init__(
        self, report: Callable[[], None], env: TrainingVecEnv, steps: int, gap: float
    ) -> None:
        super().__init__()
        self._report = report
        self._reported = steps
        self._gap = gap
        self._env = env
        self._before = steps

    def _on_step(self) -> bool:
        self.model.num_timesteps = self._before + self._env.steps  # ARS counts n_envs times each
        return True

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps > self._reported + self._gap:
            self._on_training_end()

    def _on_training_end(self) -> None:
        self._reported = self.model.num_timesteps
        self._report()
