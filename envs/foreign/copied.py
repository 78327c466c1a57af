"""The model of any environment whose state can be saved and restored."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ...core.errors import InputError
from ...core.spaces import as_observations
from ...core.types import Array, Controls, Disturbances, Floats, Keys, Mask, States
from .layers import Env, active_layers, all_layers, name_of
from .model import Foreign
from .proof import prove
from .simulator import Hooks


class Copied(Foreign):
    """A state is a snapshot of the simulator, and w seeds the random numbers of one step.

    An agent reads its state from the environment that this was made from, not from observations.
    """

    privileged, episodes = True, 3

    def __init__(self, env: Env, hooks: Hooks | None = None) -> None:
        super().__init__(env)
        self.env = env
        self.simulator, is_random = prove(env, self.control_space, hooks)
        self.noise_size = int(is_random)
        self.line_up = ("random", "rollout:simulations=8,horizon=25")
        if isinstance(self.control_space, spaces.Box):
            self.line_up = ("random", "cem:samples=32,iterations=2")
        self._blank = self.simulator.read(env, None) if hooks is None else self.simulator.reset(0)

    def initial(self, rng: np.random.Generator, count: int) -> States:
        states = np.empty(count, object)
        for row, seed in enumerate(rng.integers(2**53, size=count).tolist()):
            self.simulator.restore(self._blank)
            states[row] = self.simulator.reset(seed)
        return states

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        return (noise.sum(axis=1) * 2**53).astype(np.int64)

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        after, costs = np.empty(len(states), object), np.empty(len(states))
        done, simulator = np.empty(len(states), bool), self.simulator
        actions = (
            controls.astype(self.control_space.dtype) if controls.ndim > 1 else controls.tolist()
        )
        simulator.seed(0)  # for a draw so rare that the replay met none
        for row, (state, action, seed) in enumerate(zip(states, actions, w.tolist(), strict=True)):
            simulator.restore(state)
            if seed:
                simulator.seed(seed)
            after[row], costs[row], done[row] = simulator.step(action)
        return after, costs, done

    def key(self, states: States) -> Keys:
        return [self.simulator.key(state) for state in states]

    def observe(self, states: States) -> Array:
        seen = [state.observation for state in states]
        if self.observation_space.shape is None:
            return as_observations(self.observation_space, seen)
        return np.array(seen, self.observation_space.dtype)

    def state_of(self, observations: Array) -> States:
        raise InputError(f"The state of {name_of(self.env)} cannot be told from an observation.")

    def observer(self) -> "Reader":
        return Reader(self)

    def mirrors(self, env: Env) -> bool:
        return list(map(id, active_layers(env))) == list(map(id, active_layers(self.env)))


class Reader:
    """Reads the real environment's state, and notices signs that it cannot be relied on."""

    def __init__(self, model: Copied) -> None:
        self.model = model
        self._last: tuple[bytes, bytes] | None = None
        self._shared: list[tuple[str, Any, bytes]] = []

    def see(self, observation: Any) -> States:
        env, simulator = self.model.env, self.model.simulator
        orders = (each for each in all_layers(env) if isinstance(each, gym.wrappers.OrderEnforcing))
        if not all(each.has_reset for each in orders):
            raise self._elsewhere("has not been reset")
        state = simulator.read(env, observation)
        now = simulator.key(state), simulator.fingerprint(observation)
        if self._last is not None and self._last[0] == now[0] and self._last[1] != now[1]:
            raise self._elsewhere("has not moved, though the observation has changed")
        self._check_shared()
        shared = ((name, state.layers[index].get(name)) for index, name in simulator.presumed)
        self._shared = [(name, value, simulator.fingerprint(value)) for name, value in shared]
        self._last = now
        return np.array([state])

    def __getstate__(self) -> dict[str, Any]:
        """A fingerprint does not survive pickling."""
        return vars(self) | {"_last": None, "_shared": []}

    def _check_shared(self) -> None:
        for name, value, content in self._shared:
            if self.model.simulator.fingerprint(value) != content:
                raise InputError(
                    f"A simulation of {name_of(self.model.env)} changed its attribute {name}, "
                    "which is large and had seemed constant. Give model_of snapshot and restore "
                    "functions that cover it."
                )

    def _elsewhere(self, symptom: str) -> InputError:
        return InputError(
            f"The agent reads the state of the {name_of(self.model.env)} that it was made for, "
            f"which {symptom}. Play that very environment, not a copy or several at once."
        )
