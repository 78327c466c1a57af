"""The model of a car whose drag and power change without notice."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from ...core import checks
from ...core.errors import InputError
from ...core.io import matrices
from ...core.model import Model, SimulationLoop
from ...core.numerics.threads import VectorLoop
from ...core.policy import Policy
from ...core.problems.parameters import read_only
from ...core.problems.plants import PidTuning, Plants
from ...core.problems.tuning import Tuning
from ...core.types import Array, Controls, Disturbances, Floats, Mask, States, Streams
from . import kernels
from .belief import GridBelief
from .kernels import MEASURED, PAST
from .policies import Feedback, OptimalFeedback, plants_in
from .tuning import SETTINGS

MAX_HORIZON = 1_000_000


@read_only
class CruiseControl(Model):
    """x' = ax + bu + w, with u in [-1, 1]. A stage costs (x' - target)² + control_weight · u².

    A state is the speed, a and b, which are hidden, followed by the observation.

    Args:
        horizon: The stages of an episode.
        a_range, b_range, target_range: Each is uniform in its range. One number fixes it.
        p_change: The probability, at each stage, that each of the three is drawn again.
        process_noise, sensor_noise: The standard deviations of w and of the measured speed.
        parameter_noise: Adds readings of a and b to the observation, with this standard deviation
            as a share of each range's width.
        control_weight: The weight of u² in the cost.
    """

    noise_size = kernels.DRAWS

    def __init__(
        self,
        horizon: int = 200,
        a_range: Sequence[float] = (0.94, 0.99),
        b_range: Sequence[float] = (2, 8),
        target_range: Sequence[float] = (15, 25),
        p_change: float = 0.02,
        process_noise: float = 0.05,
        sensor_noise: float = 0.05,
        parameter_noise: float | None = None,
        control_weight: float = 1.0,
    ) -> None:
        a = _range("a_range", a_range, -10, 10)
        b = _range("b_range", b_range, 1e-6, 1e4)
        target = _range("target_range", target_range, -1e5, 1e5)
        self.has_readings = parameter_noise is not None
        share = checks.number("parameter_noise", parameter_noise, 0, 10) if self.has_readings else 0
        self.control_weight = checks.number("control_weight", control_weight, 1e-9, 1e9)
        self.max_stages = checks.integer("horizon", horizon, 1, MAX_HORIZON)
        self.rules = kernels.CarRules(
            deviations=(
                checks.number("process_noise", process_noise, 0, 1e4),
                checks.number("sensor_noise", sensor_noise, 0, 1e4),
                share * (a[1] - a[0]),
                share * (b[1] - b[0]),
            ),
            lows=(a[0], b[0], target[0]),
            highs=(a[1], b[1], target[1]),
            p_change=checks.probability("p_change", p_change),
            control_weight=self.control_weight,
            horizon=self.max_stages,
        )
        self.width = kernels.READINGS + 2 * self.has_readings
        self.control_space = spaces.Box(-1, 1, (1,))
        wide = 4 * kernels.LIMIT
        self.observation_space = spaces.Box(-wide, wide, (self.width - MEASURED,), np.float64)

        # The strongest engine decides how much gain is stable, so the tuning scales with it.
        self.pid_tuning = PidTuning(kp=1.44 / b[1], ki=0.32 / b[1], kd=-0.12 / b[1])
        self.robust_gain = -1.2 / b[1]
        self.policies = {
            "robust": Feedback(self.robust_gain),
            "lqr": OptimalFeedback(self.control_weight),
        }

    def initial(self, rng: np.random.Generator, count: int) -> States:
        parameters = rng.uniform(self.rules.lows, self.rules.highs, (count, kernels.JUMPS))
        w = kernels.disturb(rng.random((count, kernels.DRAWS)), self.rules)
        return kernels.start(parameters, w, self.width)

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        return (
            kernels.disturb(noise, self.rules)
            if self.noise_size
            else self.nominal(states, controls)
        )

    def nominal(self, states: States, controls: Controls) -> Disturbances:
        """No noise, and no jump."""
        w = np.zeros((len(states), kernels.DRAWS))
        w[:, kernels.NOISES :] = np.nan
        return w

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        if controls.shape != (len(states), 1):
            raise InputError(f"Controls must be (batch, 1), not {controls.shape}.")
        return kernels.step(states, np.ascontiguousarray(controls, np.float64), w, self.rules)

    def observe(self, states: States) -> Array:
        """The measured speed, the target, their difference, the last four changes of the measured
        speed and the last four controls, the share of stages left, and any readings of a and b.
        """
        return states[:, MEASURED:].copy()

    def state_of(self, observations: Array) -> States:
        raise InputError("The observation does not settle a and b: use observer().")

    def observer(self) -> GridBelief:
        return GridBelief(self.rules, self.has_readings)

    def is_start(self, observation: Any) -> bool:
        return bool(observation[kernels.LEFT - MEASURED] == 1)

    def tuning(self) -> Tuning:
        """Random play leaves the target far behind, so its observations are not typical."""
        lows = np.array(self.rules.lows)
        highs = np.array(self.rules.highs)
        a, b, target = (lows + highs) / 2
        widths = np.maximum(highs - lows, 1e-3)
        speed = (target, widths[2] + b)
        error = (0, b / 5)
        throttle = ((1 - a) * target / b, 0.2)
        entries = [speed, speed, error, *[error] * PAST, *[throttle] * PAST, (0.5, 3)]
        entries += [(a, widths[0] / 3), (b, widths[1] / 3)] * self.has_readings
        centre, spread = np.array(entries).T
        return Tuning(SETTINGS, (centre, spread))

    def describe(self, control: Any) -> str:
        return f"{np.ravel(control)[0]:+.3f}"

    def plants(self, states: States) -> Plants:
        return plants_in(states)

    def typical(self, observation: Array) -> Plants:
        a_low, b_low, _ = self.rules.lows
        a_high, b_high, _ = self.rules.highs
        middles = (a_low + a_high) / 2, (b_low + b_high) / 2
        return Plants(*np.array([*observation[:2], *middles])[:, None])

    def frozen(self) -> Self:
        still = copy.copy(self)
        rules = self.rules._replace(deviations=(0.0, 0.0, 0.0, 0.0), p_change=0.0)
        vars(still).update(rules=rules, noise_size=0)
        return still

    def feedback(self, gain: float) -> Policy:
        return Feedback(gain)

    def simulation_loop(self, policy: Policy) -> SimulationLoop | None:
        """The kernel has these rules built in, and a subclass may change them."""
        if type(self) is CruiseControl and type(policy) is Feedback:
            return VectorLoop(self, partial(self._feed_back_to_the_end, policy.gain))
        return None

    def _feed_back_to_the_end(
        self, gain: float, states: States, controls: Controls, streams: Streams, stages: int
    ) -> tuple[Floats, int]:
        stages = min(stages, self.rules.horizon)
        return kernels.simulate(
            states, controls, streams, stages, gain, self.rules, self.noise_size
        )


def _range(name: str, value: object, least: float, most: float) -> tuple[float, float]:
    """Two numbers in order. One number is a range that holds only itself."""
    low, high = (checks.number(name, end, least, most) for end in matrices.vector(name, value, 2))
    if low > high:
        raise InputError(f"{name} must give its lower end first, not {low:g} and then {high:g}.")
    return low, high
