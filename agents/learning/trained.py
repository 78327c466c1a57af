"""Playing with what was learned: as an agent, or as rollout's base policy or terminal value."""

import os
from typing import Any, Self

import numpy as np

from ...core.agent import Decision, PolicyAgent
from ...core.errors import InputError
from ...core.model import Model, as_observations
from ...core.policy import Policy, batched
from ...core.problems.features import needs_features
from ...core.problems.spaces_only import SpacesOnly
from ...core.problems.tuning import tuning_of
from ...core.types import Array, Controls, Floats, Mask, States, Value
from . import folder
from .functions import NetworkPolicy, NetworkValue, input_space
from .predictors import from_predictor
from .run import Run
from .wrapping import check_wrappers


class NetworkAgent(PolicyAgent):
    """Takes the control that a policy network rates highest. It needs no estimate of the state."""

    run: Run
    _memory: Array | None = None

    def __init__(self, model: Model, seed: int) -> None:
        super().__init__(model, seed)
        self.privileged = False
        self.observer = None

    @property
    def has_memory(self) -> bool:
        return self.run.policy.lstm is not None

    def skip(self, observation: Any) -> None:
        self.act(observation)

    def as_policy(self) -> Policy:
        self.exact()  # which refuses a network that is no function of the state
        return super().as_policy()

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._memory = None

    def decide(self, observation: Any) -> Decision:
        return Decision(self.act(observation))

    def act(self, observation: Any) -> Any:
        observations = as_observations(self.model.observation_space, [observation])
        return self.as_action(self._controls(observations)[0])

    def act_batch(self, observations: Array, episode_start: Array) -> Controls:
        if self._memory is not None and len(self._memory) == len(observations):
            self._memory[episode_start.astype(bool)] = 0
        return self._controls(observations).astype(self.model.control_space.dtype, copy=False)

    def choose(self, states: States, seed: int) -> Controls:
        run = self.exact().run
        return NetworkPolicy(self.model, run.preprocessor, run.policy, run.masked)(states)

    @batched
    def cost_to_go(self, states: States) -> Floats:
        """The learned value, for use as a terminal value."""
        run = self.exact().run
        if run.value is None:
            raise InputError(f"{run.description['algo']} learns no value, only a policy.")
        return NetworkValue(self.model, run.preprocessor, run.value)(states)

    def exact(self) -> Self:
        if self.run.policy.lstm is not None or isinstance(self.model, SpacesOnly):
            raise InputError(
                "This network has a memory or reads raw observations, so it is no function of the "
                "state. It can play episodes, but cannot be simulated or evaluated exactly."
            )
        return self

    def _controls(self, observations: Array) -> Controls:
        run = self.run
        legal = None
        self._stage += 1
        if self._memory is None or len(self._memory) != len(observations):
            self._memory = run.policy.blank_memory(len(observations))
        if needs_features(self.model):
            policy = NetworkPolicy(
                self.model, run.preprocessor, run.policy, run.masked, self._memory
            )
            return policy(self.model.state_of(observations))
        if run.masked:
            legal = self._legal(observations)
        return run.preprocessor.controls(
            run.policy(run.preprocessor.inputs(observations), self._memory), legal
        )

    def _legal(self, observations: Array) -> Mask:
        return self.model.legal(self.model.state_of(observations))


class TrainedAgent(NetworkAgent):
    """Plays a policy that `rollahead train` saved. It needs no torch.

    Args:
        model: The problem that it was trained on.
        path: The run's folder.
        seed: Has no effect, as nothing is random.
    """

    plans = False

    def __init__(
        self, model: Model, path: str | os.PathLike[str] | None = None, *, seed: int = 0
    ) -> None:
        super().__init__(model, seed)
        if path is None:
            raise InputError("trained needs the folder of a training run: trained:path=DIR.")
        home = folder.as_folder(path)
        raw = tuning_of(model).raw_space
        description = folder.read_description(home)
        check_wrappers(description.get("wrappers"), model, home)
        if description["raw"] and raw is not None:
            self.model = SpacesOnly(raw, model.control_space)
        self.run = folder.read(home, input_space(self.model), model.control_space)
        check_features(self.run, model, home)


def check_features(run: Run, model: Model, home: object) -> None:
    learned = run.preprocessor.control_features
    here = tuning_of(model).control_features
    if learned is not None and (here is None or not np.array_equal(learned, here)):
        raise InputError(
            f"{home} was trained for other controls, such as another word list, with options "
            f"{run.description['env_options']}."
        )


def as_policy(model: Model, source: Any) -> Policy:
    """A base policy from a run's folder, or from any object with `predict`."""
    if isinstance(source, str | os.PathLike):
        return TrainedAgent(model, source).as_policy()
    return from_predictor(model, source)


def as_value(model: Model, source: str | os.PathLike[str]) -> Value:
    """A terminal value from a run's folder."""
    value = TrainedAgent(model, source).cost_to_go
    value(model.initial(np.random.default_rng(0), 1))  # refuse now if the run has none
    return value
