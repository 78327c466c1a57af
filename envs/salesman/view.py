"""The picture of the salesman: the cities, and the tour so far."""

import numpy as np

from ...core.types import Floats
from ..adapters.single import ModelEnv
from ..drawing.canvas import BLUE, FOOTER, GREEN, GREY, HEADER, INK, MARGIN, ORANGE, Canvas
from .model import TravelingSalesman

WIDTH = 600
HEIGHT = 560
NUMBERED = 30  # more cities than this have no room for their numbers
CLEAR = 24  # a number is left out if another city is within this many pixels of it


def draw(env: ModelEnv[TravelingSalesman], points: Floats) -> Canvas:
    """`points` holds the two coordinates of each city."""
    model = env.model
    canvas = Canvas(WIDTH, HEIGHT, "Traveling salesman", env.status())
    room = np.array([WIDTH - 4 * MARGIN, HEIGHT - HEADER - FOOTER - 2 * MARGIN])
    scale = 1 / max((np.ptp(points, axis=0) / room).max(), 1e-300)
    offsets = (points - (points.min(axis=0) + points.max(axis=0)) / 2) * scale
    spots = (offsets * (1, -1) + (WIDTH / 2, (HEIGHT + HEADER - FOOTER) / 2)).tolist()

    tour = [0, *model.history(env.state)[1].tolist()]
    visited = set(tour)
    radius = max(1.5, min(5, 40 / model.cities**0.5))
    if len(tour) > 1:
        canvas.line([spots[city] for city in tour + [0] * env.done], BLUE, 1 + (radius > 2))
    for city, spot in enumerate(spots):
        canvas.disc(spot, radius, BLUE if city in visited else GREY)
    canvas.disc(spots[0], radius + 4, GREEN)
    if not env.done:
        canvas.disc(spots[tour[-1]], radius + 2, ORANGE)
    if model.cities <= NUMBERED:
        for label, (x, y) in zip(model.labels, spots, strict=True):
            if (np.hypot(*np.subtract(spots, (x + 14, y - 11)).T) < CLEAR).sum() == 1:  # its own
                canvas.text(str(label), (x + 7, y - 4), size=16, colour=INK, anchor="bottomleft")
    canvas.legend({"home": GREEN, "salesman": ORANGE, "visited": BLUE, "yet to come": GREY})
    return canvas
