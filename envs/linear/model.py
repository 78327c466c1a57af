"""The model of a linear system with a quadratic cost."""

import os
from typing import Any

import numpy as np
from gymnasium import spaces
from scipy.special import ndtri

from ...core import checks
from ...core.controls import control_box
from ...core.errors import InputError, TooLargeError
from ...core.io import matrices
from ...core.model import Model
from ...core.numerics.riccati import Riccati
from ...core.problems.linear import LinearProblem
from ...core.problems.parameters import read_only
from ...core.problems.tuning import Tuning
from ...core.types import Array, Controls, Disturbances, Floats, Mask, States
from . import kernels, problems
from .kalman import KalmanFilter
from .kernels import WIDE_STATE
from .policies import Lqr, RiccatiValue, feedback
from .tuning import SETTINGS

MAX_DIMENSION = 500
MAX_HORIZON = 1_000_000
MAX_TABLE = 10**8  # horizon · (dimension + 1)², the size of a table of Riccati matrices


@read_only
class LinearQuadratic(Model):
    """x' = Ax + Bu + w. A stage costs (x - target)'Q(x - target) + u'Ru.

    A state is x and the stages left; with noisy measurements, then the measurement and the last
    control. w is the process noise, and then the measurement noise.

    Args:
        problem: A preset or a JSON file. The other keywords override its values, and None unsets
            one. Without it, giving A and B starts from nothing; otherwise the preset is `scalar`.
        A, B: The system.
        Q, R, Q_terminal: The weights: by default the identity, the identity and Q.
        target: The state to reach, by default 0.
        noise_cov: The covariance of w, which is normal.
        x0, x0_spread: The start is uniform in x0 ± x0_spread.
        horizon, discount: By default 100 stages, and no discount.
        state_min, state_max, control_min, control_max: The bounds. An entry None is no bound.
        C, measurement_cov: With either, agents see Cx plus normal noise in place of x.
        base_gain: Adds the base policy `linear`, with this gain.
    """

    def __init__(
        self,
        problem: str | os.PathLike[str] | None = None,
        *,
        A: Any = ...,
        B: Any = ...,
        Q: Any = ...,
        R: Any = ...,
        Q_terminal: Any = ...,
        target: Any = ...,
        noise_cov: Any = ...,
        x0: Any = ...,
        x0_spread: Any = ...,
        horizon: Any = ...,
        discount: Any = ...,
        state_min: Any = ...,
        state_max: Any = ...,
        control_min: Any = ...,
        control_max: Any = ...,
        C: Any = ...,
        measurement_cov: Any = ...,
        base_gain: Any = ...,
    ) -> None:
        arguments = locals()
        keys = [key for key in checks.keywords(LinearQuadratic) if key != "problem"]
        given = {key: arguments[key] for key in keys if arguments[key] is not ...}
        if problem is None and not {"A", "B"} <= given.keys():
            problem = "scalar"
        inherited = {} if problem is None else problems.load(problem, keys)
        if "x0" in given:
            inherited.pop("x0_spread", None)
        options = {key: value for key, value in (inherited | given).items() if value is not None}

        self.linear = linear = _linear_problem(options)
        self.size, self.inputs = linear.riccati.B.shape
        self.discount = linear.riccati.discount
        self.max_stages = linear.horizon
        self._set_start(options.get("x0"), options.get("x0_spread"))
        self._set_noise(options.get("C"), options.get("measurement_cov"))
        r = linear.riccati
        self.limits = np.array([linear.state_min, linear.state_max])
        self.rules = kernels.pack(
            r.A, r.B, self.C, r.Q, r.R, linear.Q_terminal, linear.target, linear.control_min,
            linear.control_max, sizes=(self.size, self.inputs, len(self.C)), discount=self.discount,
        )  # fmt: skip

        self.control_space = control_box(linear.control_min, linear.control_max)
        seen = len(self.C) + self.inputs if self.noisy else self.size
        low = np.r_[[-WIDE_STATE] * seen, 0]
        high = np.r_[[WIDE_STATE] * seen, 1]
        self.observation_space = spaces.Box(low, high, dtype=np.float64)
        self.policies = {"lqr": Lqr(linear), "zero": feedback(linear, None)}
        if "base_gain" in options:
            gain = matrices.matrix("base_gain", options["base_gain"], self.inputs, self.size)
            self.policies = {"linear": feedback(linear, gain), **self.policies}
        self.values = {"riccati": RiccatiValue(linear)}

    def initial(self, rng: np.random.Generator, count: int) -> States:
        shares = rng.random((count, self.size))
        return self.start_at(self.x0_min + shares * (self.x0_max - self.x0_min), rng)

    def start_at(self, x: Floats, rng: np.random.Generator) -> States:
        states = np.zeros((len(x), self.size + 1 + self.noisy * (len(self.C) + self.inputs)))
        states[:, : self.size] = x
        states[:, self.size] = self.max_stages
        if self.noisy:
            errors = rng.standard_normal((len(x), len(self.C))) @ self._sensor_root
            states[:, self.size + 1 : -self.inputs] = x @ self.C.T + errors
        return np.maximum(np.minimum(states, WIDE_STATE), -WIDE_STATE)

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        return kernels.disturb(ndtri(noise), self.noise_root)

    def nominal(self, states: States, controls: Controls) -> Disturbances:
        return np.zeros((len(states), self.size + len(self.C)))

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        """The last stage pays the discounted terminal cost too."""
        if controls.shape != (len(states), self.inputs):
            raise InputError(f"Controls must be (batch, {self.inputs}), not {controls.shape}.")
        return kernels.step(states, np.ascontiguousarray(controls, np.float64), w, self.rules)

    def violation(self, states: States) -> Floats:
        return kernels.violation(states, self.linear.state_min, self.linear.state_max)

    def observe(self, states: States) -> Array:
        """x, or the measurement and the last control; then the share of the stages that is left."""
        observations = np.empty((len(states), *self.observation_space.shape))  # type: ignore[misc]
        observations[:, :-1] = states[:, self.size + 1 :] if self.noisy else states[:, : self.size]
        observations[:, -1] = states[:, self.size] / self.linear.horizon
        return observations

    def state_of(self, observations: Array) -> States:
        if self.noisy:
            raise InputError("A noisy measurement does not settle the state: use observer().")
        states = observations.copy()
        states[:, -1] = np.rint(states[:, -1] * self.linear.horizon)
        return states

    def observer(self) -> KalmanFilter | None:
        return (
            KalmanFilter(self.linear, self.C, self.measurement_cov, self.x0_min, self.x0_max)
            if self.noisy
            else None
        )

    def is_start(self, observation: Any) -> bool:
        return bool(observation[-1] == 1)

    def control_scale(self) -> Floats:
        """Where a control has no bounds: what could undo a start's offset in one stage."""
        linear = self.linear
        offset = np.maximum(abs(self.x0_min - linear.target), abs(self.x0_max - linear.target))
        offset += np.sqrt(np.diag(linear.noise_cov))
        gain = linear.riccati.gain(linear.riccati.step(linear.riccati.Q + np.eye(self.size)))
        needed = abs(gain) @ offset
        half = (linear.control_max - linear.control_min) / 2
        return np.where(np.isfinite(half), half, np.where(needed > 0, needed, 1.0))

    def tuning(self) -> Tuning:
        """The starts' distance from the target is typical. Random play may diverge."""
        centre = self.linear.target
        spread = np.maximum(abs(self.x0_min - centre), abs(self.x0_max - centre))
        spread = spread + np.sqrt(np.diag(self.linear.noise_cov))
        if self.noisy:
            centre = np.r_[self.C @ centre, np.zeros(self.inputs)]
            spread = np.r_[abs(self.C) @ spread, self.control_scale()]
        spread = np.where(spread > 0, spread, spread.max() or 1.0)
        return Tuning(SETTINGS, (np.r_[centre, 0.5], np.r_[spread, 1.0]))

    def describe(self, control: Any) -> str:
        return ", ".join(f"{part:.3g}" for part in np.ravel(control))

    def _set_start(self, x0: Any, spread: Any) -> None:
        """x0 is uniform in a box. By default that is ±1 around the admissible point nearest 0."""
        low = self.linear.state_min
        high = self.linear.state_max
        spread = float(x0 is None) if spread is None else spread
        spread = abs(matrices.vector("x0_spread", spread, self.size))
        if x0 is None:
            centre = np.clip(0, low, high)
            self.x0_min, self.x0_max = np.clip([centre - spread, centre + spread], low, high)
        else:
            centre = matrices.vector("x0", x0, self.size)
            self.x0_min = centre - spread
            self.x0_max = centre + spread

    def _set_noise(self, C: Any, measurement_cov: Any) -> None:
        size = self.size
        self.noisy = C is not None or measurement_cov is not None
        self.C = np.empty((0, size))
        self.measurement_cov = self._sensor_root = np.empty((0, 0))
        if self.noisy:
            self.C = matrices.matrix("C", np.eye(size) if C is None else C, columns=size)
            count = len(self.C)
            cov = np.zeros((count, count)) if measurement_cov is None else measurement_cov
            self.measurement_cov = matrices.symmetric("measurement_cov", cov, count)
            self._sensor_root = matrices.root(self.measurement_cov)
        self.noise_root = np.pad(matrices.root(self.linear.noise_cov), (0, len(self.C)))
        self.noise_root[size:, size:] = self._sensor_root
        self.noise_size = len(self.noise_root) if self.noise_root.any() else 0


def _linear_problem(options: dict[str, Any]) -> LinearProblem:
    if missing := [key for key in "AB" if key not in options]:
        raise InputError(f"The problem does not give {' or '.join(missing)}.")
    if max(matrices.numbers("B", options["B"]).shape, default=1) > MAX_DIMENSION:
        raise TooLargeError(f"B may have at most {MAX_DIMENSION} rows and columns.")
    get = options.get
    riccati = Riccati.of(get("A"), get("B"), get("Q"), get("R"), get("discount", 1.0))
    n, m = riccati.B.shape
    longest = min(MAX_HORIZON, MAX_TABLE // (n + 1) ** 2)
    return LinearProblem(
        riccati,
        matrices.symmetric("Q_terminal", get("Q_terminal", riccati.Q), n),
        matrices.vector("target", get("target", 0), n),
        matrices.symmetric("noise_cov", get("noise_cov", np.zeros((n, n))), n),
        checks.integer("horizon", get("horizon", 100), 1, longest),
        *matrices.bounds("state", get("state_min"), get("state_max"), n),
        *matrices.bounds("control", get("control_min"), get("control_max"), m),
    )
