"""The picture of a fold: the sequence round a circle, with a curve for each pair."""

import numpy as np

from ..adapters.single import ModelEnv
from ..drawing.canvas import BLUE, FAINT, FOOTER, GREY, HEADER, INK, ORANGE, SILVER, Canvas
from .model import RnaFolding
from .notation import brackets

WIDTH = 560
HEIGHT = 560
RADIUS = 196
LETTERED = 130  # a longer sequence has no room for its letters
ALONG = np.linspace(0, 1, 17)[:, None]


def draw(env: ModelEnv[RnaFolding]) -> Canvas:
    fold = env.model.solution(env.state)
    canvas = Canvas(WIDTH, HEIGHT, "RNA folding", env.status())
    n = len(fold.sequence)
    centre = np.array([WIDTH / 2, (HEIGHT + HEADER - FOOTER) / 2])
    angles = np.linspace(0.14, 2 * np.pi - 0.14, n)
    rays = np.column_stack([-np.sin(angles), np.cos(angles)])
    spots = centre + RADIUS * rays
    pairs, unclosed = brackets(fold)

    canvas.line(spots, FAINT, 2)
    for i, j in pairs:
        bend = centre + RADIUS * (rays[i] + rays[j]) / 2 * (1 - min(j - i, n - j + i) / n) ** 3
        curve = (1 - ALONG) ** 2 * spots[i] + 2 * ALONG * (1 - ALONG) * bend + ALONG**2 * spots[j]
        canvas.line(curve, BLUE, 1.6 if n <= LETTERED else 1)
    for i in unclosed:
        canvas.line([spots[i], spots[i] - 22 * rays[i]], ORANGE, 2)
    colours = [GREY if mark == "." else BLUE for mark in fold] + [SILVER] * (n - len(fold))
    for i in unclosed:
        colours[i] = ORANGE
    for base, spot, ray, colour in zip(fold.sequence, spots, rays, colours, strict=True):
        canvas.disc(tuple(spot), 3.5 if n <= LETTERED else 1.5, colour)
        if n <= LETTERED:
            shade = SILVER if colour is SILVER else INK
            canvas.text(base, tuple(spot + 15 * ray), size=17 if n < 90 else 14, colour=shade)
    canvas.text("5′  3′", (centre[0], centre[1] + RADIUS + 14), size=17, colour=GREY)
    canvas.legend({"paired": BLUE, "open": ORANGE, "unpaired": GREY, "yet to come": SILVER})
    return canvas
