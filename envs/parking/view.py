"""The picture of parking: the hidden truth above the road, and the driver's belief below it."""

from ..adapters.single import ModelEnv
from ..drawing.canvas import (
    BLUE,
    FAINT,
    GREEN,
    GREY,
    HEADER,
    INK,
    MARGIN,
    ORANGE,
    PAPER,
    SILVER,
    Canvas,
    Colour,
    text_width,
    tint,
)
from .kernels import BACK, BELIEF, PARK, SPOT
from .model import Parking

import pygame  # isort: skip  (after the canvas, which silences its banner)


WIDTH = 620
HEIGHT = 350
LABELS = 72  # the column of row names
SHOWN = 12  # a longer street scrolls with the car
BAYS = HEADER + 28
ROAD = HEADER + 106
BARS = HEADER + 168
BAR_HEIGHT = 50


def draw(env: ModelEnv[Parking], action: int | None = None, *, blind: bool = False) -> Canvas:
    """`action` is the next one. A blind picture shows only the spot that the driver sees."""
    model = env.model
    state, free, control, _ = env.history[-1]
    car = int(state[SPOT])
    count = min(SHOWN, model.spots)
    first = min(max(0, car - count // 2), model.spots - count)
    title = "Parking, one way" if model.one_way else "Parking"
    status = f"{env.status()}, at spot {car} of 0 to {model.spots - 1}"
    canvas = Canvas(WIDTH, HEIGHT, title, status)
    pitch = min(90, (WIDTH - LABELS - MARGIN) // count)
    rows = {"cost": BAYS - 13, "truth": BAYS + 36, "road": ROAD + 24, "belief": BARS + 25}
    for name, height in rows.items():
        canvas.text(name, (MARGIN, height), colour=GREY, anchor="midleft")
    canvas.box((LABELS, ROAD), (count * pitch, 48), FAINT, radius=6)

    parked = env.done and control == PARK and env.history[-2].truth[car]
    for spot in range(first, first + count):
        middle = LABELS + (spot - first + 0.5) * pitch
        price = f"{model.costs[spot]:.5g}"
        size = min(20, 20 * (pitch - 6) // text_width(price))
        canvas.text(price, (middle, BAYS - 13), size=size)
        if parked and spot == car:
            _bay(canvas, middle, pitch, ORANGE)
        else:
            _bay(canvas, middle, pitch, None if free[spot] else SILVER, blind and spot != car)
        _belief(canvas, middle, state[BELIEF + spot])
    if not parked:
        middle = LABELS + (car - first + 0.5) * pitch
        canvas.stamp(_car, (middle, ROAD + 24), (44, 24), ORANGE)
        if action is not None:
            _intent(canvas, middle, action)
    legend = {"our car": ORANGE, "parked car": SILVER, "believed chance of being free": BLUE}
    canvas.legend(legend if action is None else legend | {"next move": GREEN})
    return canvas


def _bay(canvas: Canvas, x: float, pitch: int, car: Colour | None, unseen: bool = False) -> None:
    corner = (x - pitch / 2 + 2, BAYS)
    size = (pitch - 4, 72)
    canvas.box(corner, size, FAINT if unseen else SILVER, radius=6, outline=0 if unseen else 1)
    if unseen:
        canvas.text("?", (x, BAYS + 36), size=28, colour=GREY)
    elif car is None:
        canvas.text("free", (x, BAYS + 36), size=18, colour=GREY)
    else:
        canvas.stamp(_car, (x, BAYS + 36), (28, 52), car)


def _belief(canvas: Canvas, x: float, chance: float) -> None:
    bar = round(chance * BAR_HEIGHT)
    canvas.box((x - 14, BARS), (28, BAR_HEIGHT), FAINT)
    canvas.box((x - 14, BARS + BAR_HEIGHT - bar), (28, bar), BLUE)
    canvas.text(f"{chance:.0%}", (x, BARS + BAR_HEIGHT + 12), size=19)


def _intent(canvas: Canvas, x: float, action: int) -> None:
    y = ROAD + 24
    way = -1 if action == BACK else 1
    if action == PARK:
        canvas.arrow((x, y - 15), (x, y - 40), GREEN, 3.5)
    else:
        canvas.arrow((x + 26 * way, y), (x + 39 * way, y), GREEN, 3.5)


def _car(surface: pygame.Surface, colour: Colour) -> None:
    """From above, facing up or right."""
    width, length = sorted(surface.size)
    car = pygame.Surface((width, length), pygame.SRCALPHA)
    for top in (0.14, 0.68):
        pygame.draw.rect(car, INK, (0, top * length, width, 0.18 * length), 0, width // 14)
    pygame.draw.rect(car, colour, (0.05 * width, 0, 0.9 * width, length), 0, width // 3)
    for top, depth in ((0.24, 0.17), (0.74, 0.1)):
        pane = 0.18 * width, top * length, 0.64 * width, depth * length
        pygame.draw.rect(car, tint(colour, 0.2) if top > 0.5 else PAPER, pane, 0, width // 8)
    surface.blit(car if surface.width == width else pygame.transform.rotate(car, -90), (0, 0))
