"""TSPLIB's distance functions. They round, and the published optima depend on exactly how."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...core.model import chunks
from ...core.types import Floats


def nint(x: Floats) -> Floats:
    return np.floor(x + 0.5)


def euclidean(a: Floats, b: Floats) -> Floats:
    return np.sqrt(((a - b) ** 2).sum(axis=0))


def rounded(a: Floats, b: Floats) -> Floats:
    return nint(euclidean(a, b))


def rounded_up(a: Floats, b: Floats) -> Floats:
    return np.ceil(euclidean(a, b))


def manhattan(a: Floats, b: Floats) -> Floats:
    return nint(abs(a - b).sum(axis=0))


def maximum(a: Floats, b: Floats) -> Floats:
    return nint(abs(a - b).max(axis=0))


def pseudo_euclidean(a: Floats, b: Floats) -> Floats:
    return np.ceil(np.sqrt(((a - b) ** 2).sum(axis=0) / 10))


def geographical(a: Floats, b: Floats) -> Floats:
    """Kilometres between places given as degrees.minutes, with TSPLIB's own value of π."""
    a, b = (3.141592 * (np.trunc(x) + 5 * (x - np.trunc(x)) / 3) / 180 for x in (a, b))
    q1 = np.cos(a[1] - b[1])
    q2 = np.cos(a[0] - b[0])
    q3 = np.cos(a[0] + b[0])
    cosine = 0.5 * ((1 + q1) * q2 - (1 - q1) * q3)
    return np.floor(6378.388 * np.arccos(cosine.clip(-1, 1)) + 1)


def crystallographic(speeds: tuple[float, ...], a: Floats, b: Floats) -> Floats:
    """The time that the slowest of three motors takes. The first turns a full circle."""
    turns = abs(a - b)
    turns[0] = np.minimum(turns[0], abs(turns[0] - 360))
    return nint(100 * (turns / np.reshape(speeds, (3, 1, 1))).max(axis=0))


# name: (coordinates of a city, the distance between points whose first axis holds those)
METRICS: dict[str, tuple[int, Callable[[Floats, Floats], Floats]]] = {
    "EUC_2D": (2, rounded),
    "EUC_3D": (3, rounded),
    "CEIL_2D": (2, rounded_up),
    "MAN_2D": (2, manhattan),
    "MAN_3D": (3, manhattan),
    "MAX_2D": (2, maximum),
    "MAX_3D": (3, maximum),
    "ATT": (2, pseudo_euclidean),
    "GEO": (2, geographical),
    "XRAY1": (3, partial(crystallographic, (1.0, 1.0, 1.0))),
    "XRAY2": (3, partial(crystallographic, (1.25, 1.5, 1.15))),
}


def distance_matrix(metric: str | None, points: Floats) -> Floats:
    """Under one of `METRICS`; or with None, Euclidean and not rounded."""
    distance = euclidean if metric is None else METRICS[metric][1]
    matrix = np.empty((len(points), len(points)))
    axes = np.ascontiguousarray(points.T)
    for rows in chunks(matrix, 8):
        matrix[rows] = distance(axes[:, rows, None], axes[:, None, :])
    return matrix
