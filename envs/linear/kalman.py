"""The Kalman filter of a linear system with noisy measurements."""

import numpy as np

from ...core.problems.linear import LinearProblem
from ...core.types import Array, Floats, States


class KalmanFilter:
    """The best linear estimate of x. Agents that plan from it follow the separation principle."""

    def __init__(
        self,
        linear: LinearProblem,
        C: Floats,
        measurement_cov: Floats,
        x0_min: Floats,
        x0_max: Floats,
    ) -> None:
        self.linear = linear
        self.C = C
        self.measurement_cov = measurement_cov
        self.x0_min = x0_min
        self.x0_max = x0_max
        self._seen: Array = np.empty(0)
        self._restart()

    def see(self, observation: Array) -> States:
        left = round(observation[-1] * self.linear.horizon)
        measurement, control = np.split(observation[:-1], [len(self.C)])
        if not np.array_equal(observation, self._seen):  # a second look teaches nothing
            if left == self.linear.horizon:
                self._restart()
            else:
                self._predict(control)
            self._correct(measurement)
            self._seen = observation
        return np.concatenate([self.mean, [left], observation[:-1]])[None]

    def _restart(self) -> None:
        low = self.x0_min
        high = self.x0_max
        self.mean = (low + high) / 2
        self.covariance = np.diag((high - low) ** 2 / 12)

    def _predict(self, control: Array) -> None:
        A = self.linear.riccati.A
        B = self.linear.riccati.B
        self.mean = A @ self.mean + B @ control
        self.covariance = A @ self.covariance @ A.T + self.linear.noise_cov

    def _correct(self, measurement: Array) -> None:
        """In Joseph's form, which keeps the covariance positive despite rounding."""
        C = self.C
        V = self.measurement_cov
        P = self.covariance
        gain = np.linalg.lstsq(C @ P @ C.T + V, C @ P)[0].T
        kept = np.eye(len(P)) - gain @ C
        self.mean = self.mean + gain @ (measurement - C @ self.mean)
        P = kept @ P @ kept.T + gain @ V @ gain.T
        self.covariance = (P + P.T) / 2
