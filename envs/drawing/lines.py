"""Smooth lines of any width, and discs between pixels, which pygame lacks."""

import math

import numpy as np

from ...core.numerics.jit import inlined, kernel
from ...core.types import Array, Floats


@kernel
def stroke(pixels: Array, points: Floats, red: int, green: int, blue: int, width: float) -> None:
    """Paint a polyline with round joints. A pixel is covered by its distance from the line."""
    rows, columns, _ = pixels.shape
    reach = width / 2 + 0.5
    first = rows
    last = 0
    for height in points[:, 1]:
        if abs(height) < 1e9:
            first = min(first, int(height - reach))
            last = max(last, int(height + reach))
    first = max(first, 0)
    last = min(last, rows - 1)
    covered = np.zeros((max(0, last + 1 - first), columns), np.uint8)  # to paint no joint twice
    for k in range(len(points) - 1):
        x0 = points[k, 0]
        y0 = points[k, 1]
        dx = points[k + 1, 0] - x0
        dy = points[k + 1, 1] - y0
        if not abs(x0) + abs(y0) + abs(dx) + abs(dy) < 1e9:
            continue
        inverse = 1 / (dx * dx + dy * dy + 1e-12)
        top = y0 + min(dy, 0) - reach
        bottom = y0 + max(dy, 0) + reach
        for y in range(max(first, math.ceil(top)), min(last, int(bottom)) + 1):
            near = 0.0
            far = dx
            if abs(dy) > reach:  # only a part of the segment is near this row
                near = dx * min(max((y - reach - y0) / dy, 0), 1)
                far = dx * min(max((y + reach - y0) / dy, 0), 1)
            left = x0 + min(near, far) - reach
            right = x0 + max(near, far) + reach
            for x in range(max(0, math.ceil(left)), min(columns, int(right) + 1)):
                along = min(max(((x - x0) * dx + (y - y0) * dy) * inverse, 0), 1)
                distance = math.sqrt((x - x0 - along * dx) ** 2 + (y - y0 - along * dy) ** 2)
                cover = int(255 * min(reach - distance, 1))
                before = int(covered[y - first, x])
                if cover > before:
                    share = (cover - before) / (255 - before)
                    covered[y - first, x] = cover
                    _blend(pixels, y, x, red, green, blue, share)


@kernel
def spot(
    pixels: Array, cx: float, cy: float, red: int, green: int, blue: int, radius: float
) -> None:
    """Paint a disc, whose centre may lie between pixels."""
    rows, columns, _ = pixels.shape
    reach = radius + 0.5
    if not abs(cx) + abs(cy) + abs(reach) < 1e9:
        return
    for y in range(max(0, math.ceil(cy - reach)), min(rows, int(cy + reach) + 1)):
        for x in range(max(0, math.ceil(cx - reach)), min(columns, int(cx + reach) + 1)):
            share = min(reach - math.sqrt((x - cx) ** 2 + (y - cy) ** 2), 1)
            if share > 0:
                _blend(pixels, y, x, red, green, blue, share)


@inlined
def _blend(pixels: Array, y: int, x: int, red: int, green: int, blue: int, share: float) -> None:
    pixels[y, x, 0] = red * share + pixels[y, x, 0] * (1 - share) + 0.5
    pixels[y, x, 1] = green * share + pixels[y, x, 1] * (1 - share) + 0.5
    pixels[y, x, 2] = blue * share + pixels[y, x, 2] * (1 - share) + 0.5
