"""The picture of spiders and flies: where each spider has been, and where it goes next."""

import functools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...core.types import Array
from ..adapters.single import ModelEnv
from ..drawing.canvas import (
    BLUE,
    FAINT,
    FOOTER,
    GREEN,
    GREY,
    HEADER,
    INK,
    MARGIN,
    ORANGE,
    PAPER,
    SKY,
    Canvas,
    Colour,
    Point,
    tint,
)
from .kernels import pieces
from .model import SpidersAndFlies

import pygame  # isort: skip  (after the canvas, which silences its banner)


BOARD = 500
DETAIL = 14  # pixels to a cell, below which legs, wings, counts and arrows would be a blur
TRAIL = 10  # stages
STEPS = (0, 0), (0, -1), (0, 1), (-1, 0), (1, 0)  # of each move, on the screen


def draw(
    env: ModelEnv[SpidersAndFlies],
    moves: Sequence[int] = (),
    base_moves: Sequence[int] | None = None,
    selected: int | None = None,
) -> Canvas:
    """`moves` are the next moves of the first spiders, and `selected` is marked."""
    size = env.model.size
    spiders, flies = pieces(env.state, env.model.spiders, size)
    status = f"{env.status()}, {len(flies)} of {env.model.flies} flies free"
    canvas = Canvas(BOARD + 2 * MARGIN, HEADER + BOARD + FOOTER, "Spiders and flies", status)
    cell = BOARD / size
    canvas.paste(_grid(size), MARGIN, HEADER)
    if selected is not None:
        canvas.disc(_centre(spiders[selected], cell), max(8, 0.56 * cell), tint(ORANGE, 0.45))
    _trails(canvas, env, cell)
    crowds = [(Counter(map(tuple, flies)), _fly), (Counter(map(tuple, spiders)), _spider)]
    for crowd, paint in crowds:
        for place in crowd:
            side = _side(cell)
            canvas.stamp(paint, _centre(place, cell), (side, side), cell >= DETAIL)

    # Departures come last, so that they lie on top.
    departs = np.not_equal(moves, moves if base_moves is None else base_moves).tolist()
    for departure, place, move in sorted({*zip(departs, map(tuple, spiders), moves, strict=False)}):
        if cell >= 5 or departure:
            _move(canvas, _centre(place, cell), move, cell, departure)
    for (crowd, _), colour in zip(crowds, (ORANGE, BLUE), strict=True):
        for place, count in crowd.items():
            if count > 1 and cell >= DETAIL:
                _count(canvas, _centre(place, cell), count, _side(cell), colour)
    legend = {"spiders": BLUE, "fly": ORANGE, "trail": SKY}
    legend |= {"move": GREY} if len(moves) else {}
    canvas.legend(legend if base_moves is None else legend | {"departs from base": GREEN})
    return canvas


def _centre(place: Sequence[int], cell: float) -> Point:
    return MARGIN + (place[1] + 0.5) * cell, HEADER + (place[0] + 0.5) * cell


def _side(cell: float) -> float:
    """Of a piece. In a large cell it leaves room for its arrow."""
    return max(6, min(cell, 14 + 0.5 * cell, 90))


def _trails(canvas: Canvas, env: ModelEnv[SpidersAndFlies], cell: float) -> None:
    """All in one stroke: NaN lifts the pen between spiders."""
    count = env.model.spiders
    places = np.array([moment.state[: 2 * count] for moment in env.history[-TRAIL - 1 :]])
    points = np.full((count, len(places) + 1, 2), np.nan)
    points[:, :-1] = (places.reshape(-1, count, 2).swapaxes(0, 1)[..., ::-1] + 0.5) * cell
    points += MARGIN, HEADER
    canvas.line(points, SKY, min(0.1 * cell, 4))


def _move(canvas: Canvas, centre: Point, move: int, cell: float, departure: bool) -> None:
    x, y = centre
    dx, dy = STEPS[move]
    colour = GREEN if departure else GREY
    span = max(_side(cell), DETAIL)
    if move:
        start, tip = ((x + share * span * dx, y + share * span * dy) for share in (0.45, 0.9))
        canvas.arrow(start, tip, colour, min(span / (9 if departure else 14), 5))
    else:
        side = round(span)
        canvas.box((x - side / 2, y - side / 2), (side, side), colour, radius=side // 4, outline=2)


def _count(canvas: Canvas, centre: Point, count: int, cell: float, colour: Colour) -> None:
    canvas.disc(centre, 0.34 * cell, colour)
    size = round(cell * min(0.7, 1.3 / len(str(count))))
    canvas.text(str(count), centre, size=size, colour=PAPER if colour is BLUE else INK, bold=True)


@functools.lru_cache(maxsize=4)
def _grid(size: int) -> Array:
    board = Canvas(BOARD + 1, BOARD + 1)
    for i in range(size + 1) if BOARD / size >= 5 else (0, size):
        board.box((i * BOARD // size, 0), (1, BOARD + 1), FAINT)
        board.box((0, i * BOARD // size), (BOARD + 1, 1), FAINT)
    return board.pixels()


def _spider(surface: pygame.Surface, detailed: bool) -> None:
    side = surface.width
    if not detailed:
        pygame.draw.ellipse(surface, BLUE, surface.get_rect())
        return
    legs = ((0.27, -0.27, 0.3, -0.47), (0.37, -0.12, 0.47, -0.24))
    for knee_x, knee_y, foot_x, foot_y in legs:
        for flip in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            leg = side * (0.5 + np.array([(0, 0), (knee_x, knee_y), (foot_x, foot_y)]) * flip)
            pygame.draw.lines(surface, BLUE, False, leg.tolist(), max(5, side // 18))
    pygame.draw.circle(surface, BLUE, (side / 2, 0.2 * side), 0.12 * side)
    pygame.draw.circle(surface, BLUE, (side / 2, 0.52 * side), 0.29 * side)


def _fly(surface: pygame.Surface, detailed: bool) -> None:
    side = surface.width
    if not detailed:
        pygame.draw.ellipse(surface, ORANGE, surface.get_rect())
        return
    for left in (0.02, 0.52):
        pygame.draw.ellipse(surface, SKY, (left * side, 0.26 * side, 0.46 * side, 0.3 * side))
    pygame.draw.ellipse(surface, ORANGE, (0.28 * side, 0.24 * side, 0.44 * side, 0.66 * side))
    pygame.draw.circle(surface, INK, (side / 2, 0.22 * side), 0.12 * side)
