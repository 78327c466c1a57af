"""Gymnasium's cart-pole and pendulum as batch models, with the environment's own parameters."""

from abc import abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.model import SimulationLoop
from ...core.numerics.jit import kernel
from ...core.numerics.threads import VectorLoop
from ...core.policy import Policy
from ...core.problems.layers import Env, changing_wrappers, time_limit
from ...core.types import Array, Controls, Disturbances, Floats, Mask, States, Streams
from .model import Clocked, with_bounds
from .original import Original
from .replay_check import transitions

REPLAY_STEPS = 200
OTHERS = ("kinematics_integrator", "step", "reset")  # attributes that the equations assume


class Equations(Clocked):
    """A state is the physical one, and the steps left."""

    names: tuple[str, ...]
    """The attributes that the equations take."""
    reach: tuple[float, ...]
    """Starts are uniform within plus or minus this."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.parameters = self._parameters_of(env)
        self.original = Original(env, [(env.unwrapped, name) for name in (*self.names, *OTHERS)])
        assert isinstance(env.observation_space, spaces.Box)
        self.observation_space = with_bounds(env.observation_space, self.extent(env.unwrapped))

    @abstractmethod
    def extent(self, simulator: Any) -> Array:
        """How large an observation's entries get, with the present parameters."""

    @abstractmethod
    def has_jumped(self, before: Floats, after: Floats) -> bool:
        """Whether no control leads from one physical state to the other."""

    @abstractmethod
    def move(self, states: States, controls: Controls) -> tuple[States, Floats, Mask]:
        """One step of the physics."""

    def initial(self, rng: np.random.Generator, count: int) -> States:
        return self.timed(rng.uniform(-1, 1, (count, len(self.reach))) * self.reach)

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        after, costs, done = self.move(states, controls)
        after[:, -1] = self.tick(states)
        return after, costs, done | (after[:, -1] == 0)

    def begins_anew(self, previous: Any, observation: Any) -> bool:
        before, after = self.untimed(np.array([previous, observation]))
        is_a_start = bool((abs(after) <= np.add(self.reach, 1e-6)).all())
        return is_a_start and self.has_jumped(before, after)

    def is_shown_by(self, simulator: Any, observation: Any) -> bool:
        if getattr(simulator, "state", None) is None:
            return False
        return np.array_equal(self.observe(np.array([[*simulator.state, 0]]))[0], observation)

    def mirrors(self, env: Env) -> bool:
        return (
            _model_class(env) is type(self)
            and self._parameters_of(env) == self.parameters
            and time_limit(env) == self.limit
        )

    def _parameters_of(self, env: Env) -> tuple[float, ...]:
        return tuple(float(getattr(env.unwrapped, name)) for name in self.names)


class FollowPole(Policy):
    """Push the cart the way that the pole is turning. Alone, it lasts about 200 steps."""

    def controls(self, states: States, noise: Floats) -> Controls:
        return (states[:, 3] > 0).astype(np.int64)


class CartPole(Equations):
    line_up = ("base", "rollout")
    episodes = 20
    names = (
        *("gravity", "masspole", "total_mass", "length", "polemass_length", "force_mag", "tau"),
        *("x_threshold", "theta_threshold_radians", "_sutton_barto_reward"),
    )
    reach = (0.05,) * 4

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.policies = {"follow-pole": FollowPole()}

    def move(self, states: States, controls: Controls) -> tuple[States, Floats, Mask]:
        return _cart_pole(states, controls, self.parameters)

    def extent(self, simulator: Any) -> Array:
        return 2 * np.array([simulator.x_threshold, 0, simulator.theta_threshold_radians, 0])

    def has_jumped(self, before: Floats, after: Floats) -> bool:
        moved = before[::2] + self.parameters[self.names.index("tau")] * before[1::2]
        return bool(abs(moved - after[::2]).max() > 1e-5)

    def observe(self, states: States) -> Array:
        return states[:, :4].astype(np.float32)

    def untimed(self, observations: Array) -> Array:
        return observations.astype(float)

    def simulation_loop(self, policy: Policy) -> SimulationLoop | None:
        return VectorLoop(self, self._follow_to_the_end) if type(policy) is FollowPole else None

    def _follow_to_the_end(
        self, states: States, controls: Controls, streams: Streams, stages: int
    ) -> tuple[Floats, int]:
        left = states[:, -1] if self.limit else np.full(len(states), np.inf)
        costs, ended = _follow_pole(states, controls, np.minimum(left, stages), self.parameters)
        unfinished = int((~ended & (left > stages)).sum())
        return costs[:, None].repeat(len(streams), axis=1), unfinished * len(streams)


class Pendulum(Equations):
    line_up = ("random", "cem")
    episodes = 10
    names = ("g", "m", "l", "dt", "max_speed", "max_torque")
    reach = (np.pi, 1.0)

    def move(self, states: States, controls: Controls) -> tuple[States, Floats, Mask]:
        return _pendulum(states, np.asarray(controls, float), self.parameters)

    def extent(self, simulator: Any) -> Array:
        return np.array([1, 1, simulator.max_speed])

    def has_jumped(self, before: Floats, after: Floats) -> bool:
        moved = before[0] + self.parameters[self.names.index("dt")] * after[1]
        return bool(abs(np.sin((moved - after[0]) / 2)) > 1e-5)

    def observe(self, states: States) -> Array:
        angles, speeds, _ = states.T
        return np.column_stack([np.cos(angles), np.sin(angles), speeds]).astype(np.float32)

    def untimed(self, observations: Array) -> Array:
        cosines, sines, speeds = observations.astype(float).T
        return np.column_stack([np.arctan2(sines, cosines), speeds])


MODELS: dict[str, type[Equations]] = {
    "gymnasium.envs.classic_control.cartpole": CartPole,
    "gymnasium.envs.classic_control.pendulum": Pendulum,
}


def equations(env: Env) -> Equations | None:
    """The model, if there is one for this environment and a replay agrees with it."""
    if (kind := _model_class(env)) is None:
        return None
    model = kind(env)
    steps = [
        (seen, step.action, *step.outcome[:3]) for seen, step in transitions(env, REPLAY_STEPS)
    ]
    seen, actions, next_seen, rewards, terminated = map(np.array, zip(*steps, strict=True))
    after, own_costs, done = model.move(model.state_of(seen), actions)
    pairs = (model.observe(after), next_seen), (-own_costs, rewards), (done, terminated)
    return model if all(np.allclose(ours, real, atol=1e-5) for ours, real in pairs) else None


def _model_class(env: Env) -> type[Equations] | None:
    simulator = env.unwrapped
    is_patched = {"step", "reset", "action_masks"} & vars(simulator).keys()
    is_euler = getattr(simulator, "kinematics_integrator", "euler") == "euler"
    if is_patched or not is_euler or changing_wrappers(env):
        return None
    return MODELS.get(type(simulator).__module__)


@kernel
def _cart_pole(states: States, pushes: Controls, parameters: Any) -> tuple[States, Floats, Mask]:
    """Barto, Sutton and Anderson's equations without friction, by Euler's method."""
    g, pole_mass, mass, length, moment, force, dt, x_limit, angle_limit, only_falls = parameters
    after = np.empty_like(states)
    costs = np.empty(len(states))
    fallen = np.empty(len(states), np.bool_)
    for i in range(len(states)):
        x = states[i, 0]
        speed = states[i, 1]
        angle = states[i, 2]
        spin = states[i, 3]
        cos = np.cos(angle)
        sin = np.sin(angle)
        drive = ((force if pushes[i] == 1 else -force) + moment * spin**2 * sin) / mass
        turning = (g * sin - cos * drive) / (length * (4 / 3 - pole_mass * cos**2 / mass))
        after[i, 0] = x + dt * speed
        after[i, 1] = speed + dt * (drive - moment * turning * cos / mass)
        after[i, 2] = angle + dt * spin
        after[i, 3] = spin + dt * turning
        fallen[i] = abs(after[i, 0]) > x_limit or abs(after[i, 2]) > angle_limit
        costs[i] = 1.0 * fallen[i] if only_falls else -1.0
    return after, costs, fallen


@kernel
def _follow_pole(
    states: States, pushes: Controls, stages: Floats, parameters: Any
) -> tuple[Floats, Mask]:
    totals = np.zeros(len(states))
    fallen = np.zeros(len(states), np.bool_)
    for i in range(len(states)):
        state = states[i : i + 1].copy()
        push = pushes[i : i + 1].copy()
        for _ in range(int(stages[i])):
            state, costs, ends = _cart_pole(state, push, parameters)
            totals[i] = totals[i] + costs[0]
            fallen[i] = ends[0]
            push[0] = state[0, 3] > 0
            if fallen[i]:
                break
    return totals, fallen


@kernel
def _pendulum(states: States, torques: Controls, parameters: Any) -> tuple[States, Floats, Mask]:
    """A uniform rod, upright at angle 0, by the semi-implicit Euler method."""
    g, mass, length, dt, max_speed, max_torque = parameters
    after = np.empty_like(states)
    costs = np.empty(len(states))
    for i in range(len(states)):
        angle = states[i, 0]
        speed = states[i, 1]
        torque = min(max(torques[i, 0], -max_torque), max_torque)
        from_upright = angle - 2 * np.pi * np.floor(angle / (2 * np.pi) + 0.5)
        costs[i] = from_upright**2 + 0.1 * speed**2 + 0.001 * torque**2
        speed += dt * (1.5 * g / length * np.sin(angle) + 3 * torque / (mass * length**2))
        speed = min(max(speed, -max_speed), max_speed)
        after[i, 0] = angle + dt * speed
        after[i, 1] = speed
    return after, costs, np.zeros(len(states), np.bool_)
