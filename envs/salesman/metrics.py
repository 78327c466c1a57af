"""Distance functions. TSPLIB's round, and the published optima depend on exactly how."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from ...core.model import chunks
from ...core.types import Floats

Distance: TypeAlias = Callable[[Floats, Floats], Floats]
"""Between points whose first axis holds the coordinates."""

EARTH_RADIUS = 6371.0088  # the mean, in kilometres
SAMPLE = 200
NEIGHBOURS = 3


def nint(x: Floats) -> Floats:
    return np.floor(x + 0.5)


def euclidean(a: Floats, b: Floats) -> Floats:
    return np.sqrt(((a - b) ** 2).sum(axis=0))


def manhattan(a: Floats, b: Floats) -> Floats:
    return abs(a - b).sum(axis=0)


def maximum(a: Floats, b: Floats) -> Floats:
    return abs(a - b).max(axis=0)


def pseudo_euclidean(a: Floats, b: Floats) -> Floats:
    return np.sqrt(((a - b) ** 2).sum(axis=0) / 10)


def geographical(a: Floats, b: Floats) -> Floats:
    """Kilometres between places given as degrees.minutes, with TSPLIB's own value of π."""
    a, b = (3.141592 * (np.trunc(x) + 5 * (x - np.trunc(x)) / 3) / 180 for x in (a, b))
    q1 = np.cos(a[1] - b[1])
    q2 = np.cos(a[0] - b[0])
    q3 = np.cos(a[0] + b[0])
    cosine = 0.5 * ((1 + q1) * q2 - (1 - q1) * q3)
    return 6378.388 * np.arccos(cosine.clip(-1, 1))


def crystallographic(speeds: tuple[float, ...], a: Floats, b: Floats) -> Floats:
    """The time that the slowest of three motors takes. The first turns a full circle."""
    turns = abs(a - b)
    turns[0] = np.minimum(turns[0], abs(turns[0] - 360))
    return 100 * (turns / np.reshape(speeds, (3, 1, 1))).max(axis=0)


def great_circle(a: Floats, b: Floats) -> Floats:
    """Kilometres between places given as latitude and longitude in decimal degrees."""
    a, b = np.radians(a), np.radians(b)
    halves = np.sin((a - b) / 2) ** 2
    haversine = halves[0] + np.cos(a[0]) * np.cos(b[0]) * halves[1]
    return 2 * EARTH_RADIUS * np.arcsin(np.sqrt(haversine.clip(0, 1)))


@dataclass(frozen=True)
class Metric:
    """One of TSPLIB's."""

    axes: int
    distance: Distance
    rounding: Callable[[Floats], Floats] = nint

    def __call__(self, a: Floats, b: Floats) -> Floats:
        return self.rounding(self.distance(a, b))

    def rounding_error(self, points: Floats) -> float:
        """Its median share of a leg to one of the nearest cities, as good tours use those."""
        sample = points[:: 1 + len(points) // SAMPLE]
        legs = self.distance(sample.T[:, :, None], points.T[:, None, :])
        legs[(sample[:, None] == points).all(axis=2)] = np.inf
        nearest = np.sort(legs)[:, :NEIGHBOURS]
        nearest = nearest[(nearest > 0) & (nearest < np.inf)]
        return np.median(abs(self.rounding(nearest) / nearest - 1)) if len(nearest) else 0.0


METRICS = {
    "EUC_2D": Metric(2, euclidean),
    "EUC_3D": Metric(3, euclidean),
    "CEIL_2D": Metric(2, euclidean, np.ceil),
    "MAN_2D": Metric(2, manhattan),
    "MAN_3D": Metric(3, manhattan),
    "MAX_2D": Metric(2, maximum),
    "MAX_3D": Metric(3, maximum),
    "ATT": Metric(2, pseudo_euclidean, np.ceil),
    "GEO": Metric(2, geographical, lambda x: np.floor(x + 1)),
    "XRAY1": Metric(3, partial(crystallographic, (1.0, 1.0, 1.0))),
    "XRAY2": Metric(3, partial(crystallographic, (1.25, 1.5, 1.15))),
}


def distance_matrix(distance: Distance, points: Floats) -> Floats:
    matrix = np.empty((len(points), len(points)))
    axes = np.ascontiguousarray(points.T)
    for rows in chunks(matrix, 8):
        matrix[rows] = distance(axes[:, rows, None], axes[:, None, :])
    return matrix
