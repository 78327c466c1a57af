"""Bounded convex polytopes around the origin, on Qhull."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from ...core.types import Floats


@dataclass(frozen=True, eq=False)
class Polytope:
    """The points x with normals @ x <= offsets. The normals have length 1."""

    normals: Floats
    offsets: Floats
    vertices: Floats

    def contains(self, x: Any, tolerance: float = 1e-9) -> bool:
        return bool((self.normals @ np.atleast_1d(x) <= self.offsets + tolerance).all())

    @property
    def volume(self) -> float:
        """A length in one dimension, an area in two."""
        if self.vertices.shape[1] == 1:
            return float(np.ptp(self.vertices))
        return float(_hull(self.vertices).volume)


def polar(points: Floats) -> tuple[Floats, Floats]:
    """For a hull with the origin inside: its extreme points, and its facets as rows of Fx <= 1.

    By duality, it also turns the rows of Fx <= 1 into those that are needed, and the vertices.
    """
    if points.shape[1] == 1:
        ends = np.array([points.min(axis=0), points.max(axis=0)])
        return ends, 1 / ends
    hull = _hull(points)
    facets = hull.equations[:, :-1] / -hull.equations[:, -1:]
    _, distinct = np.unique(facets.round(9) + 0.0, axis=0, return_index=True)  # of triangles
    return points[hull.vertices], facets[distinct]


def _hull(points: Floats) -> ConvexHull:
    try:
        return ConvexHull(points)
    except QhullError:  # nearly parallel facets: joggling is Qhull's own remedy
        return ConvexHull(points, qhull_options="QJ")
