"""The picture of spiders and flies."""

from collections import Counter
from typing import TYPE_CHECKING

from ..canvas import BLUE, FAINT, FOOTER, HEADER, INK, MARGIN, ORANGE, PAPER, SKY, Canvas, Point

if TYPE_CHECKING:
    from .env import SpidersAndFliesEnv

BOARD = 520
DETAIL = 14  # pixels to a cell, below which legs, wings and counts would be a blur


def draw(env: "SpidersAndFliesEnv") -> Canvas:
    size, (spiders, flies) = env.model.size, env.pieces()
    status = f"{env.status()}, {len(flies)} of {env.model.flies} flies free"
    canvas = Canvas(BOARD + 2 * MARGIN, HEADER + BOARD + FOOTER, "Spiders and flies", status)
    cell = BOARD / size
    for i in range(size + 1) if cell >= 5 else (0, size):
        canvas.box((MARGIN + i * cell, HEADER), (1, BOARD), FAINT)
        canvas.box((MARGIN, HEADER + i * cell), (BOARD, 1), FAINT)
    for pieces, paint, colour in ((flies, _fly, ORANGE), (spiders, _spider, BLUE)):
        for (row, col), count in Counter(map(tuple, pieces)).items():
            centre = MARGIN + (col + 0.5) * cell, HEADER + (row + 0.5) * cell
            if cell < DETAIL:
                canvas.disc(centre, max(3, 0.45 * cell), colour)
                continue
            paint(canvas, centre, cell)
            if count > 1:
                ink = PAPER if colour is BLUE else INK
                canvas.text(str(count), centre, size=round(0.65 * cell), colour=ink)
    canvas.legend({"spider (a number counts those on one cell)": BLUE, "fly": ORANGE})
    return canvas


def _spider(canvas: Canvas, centre: Point, cell: float) -> None:
    x, y = centre
    for rise in (-0.42, -0.15, 0.15, 0.42):
        ends = [(x - 0.46 * cell, y + rise * cell), (x + 0.46 * cell, y - rise * cell)]
        canvas.line(ends, BLUE, width=round(cell / 30))
    canvas.disc(centre, 0.32 * cell, BLUE)


def _fly(canvas: Canvas, centre: Point, cell: float) -> None:
    x, y = centre
    for side in (-1, 1):
        canvas.disc((x + side * 0.24 * cell, y - 0.18 * cell), 0.2 * cell, SKY)
    canvas.disc(centre, 0.27 * cell, ORANGE)
