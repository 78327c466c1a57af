"""The Kalman filter of a linear system with noisy measurements."""

from typing import TYPE_CHECKING

import numpy as np

from ...core.types import Array, States

if TYPE_CHECKING:
    from .model import LinearQuadratic


class KalmanFilter:
    """The best linear estimate of x. Agents that plan from it follow the separation principle."""

    def __init__(self, model: "LinearQuadratic") -> None:
        self.model = model
        self._seen: Array = np.empty(0)
        self._restart()

    def see(self, observation: Array) -> States:
        left = round(observation[-1] * self.model.linear.horizon)
        measurement, control = np.split(observation[:-1], [len(self.model.C)])
        if not np.array_equal(observation, self._seen):  # a second look teaches nothing
            if left == self.model.linear.horizon:
                self._restart()
            else:
                self._predict(control)
            self._correct(measurement)
            self._seen = observation
        return np.concatenate([self.mean, [left], observation[:-1]])[None]

    def _restart(self) -> None:
        low = self.model.x0_min
        high = self.model.x0_max
        self.mean = (low + high) / 2
        self.covariance = np.diag((high - low) ** 2 / 12)

    def _predict(self, control: Array) -> None:
        A = self.model.linear.riccati.A
        B = self.model.linear.riccati.B
        self.mean = A @ self.mean + B @ control
        self.covariance = A @ self.covariance @ A.T + self.model.linear.noise_cov

    def _correct(self, measurement: Array) -> None:
        """In Joseph's form, which keeps the covariance positive despite rounding."""
        C = self.model.C
        V = self.model.measurement_cov
        P = self.covariance
        gain = np.linalg.lstsq(C @ P @ C.T + V, C @ P)[0].T
        kept = np.eye(len(P)) - gain @ C
        self.mean = self.mean + gain @ (measurement - C @ self.mean)
        P = kept @ P @ kept.T + gain @ V @ gain.T
        self.covariance = (P + P.T) / 2
