"""The picture of parking: the hidden truth above the road, and the driver's belief below it."""

from typing import TYPE_CHECKING

from ..canvas import BLUE, FAINT, GREY, HEADER, INK, MARGIN, ORANGE, PAPER, SKY, Canvas, Colour
from .kernels import BELIEF, PARK, SPOT

if TYPE_CHECKING:
    from .env import ParkingEnv

WIDTH, HEIGHT = 720, 380
LABELS = 80  # the column of row names
SHOWN = 14  # a longer street scrolls with the car
BAYS, ROAD, BARS = HEADER + 34, HEADER + 116, HEADER + 186
BAR_HEIGHT = 60


def draw(env: "ParkingEnv") -> Canvas:
    model, (state, free, control, _) = env.model, env.history[-1]
    car, count = int(state[SPOT]), min(SHOWN, model.spots)
    first = min(max(0, car - count // 2), model.spots - count)
    title = "Parking, one way" if model.one_way else "Parking"
    canvas = Canvas(
        WIDTH, HEIGHT, title, f"{env.status()}, at spot {car} of 0 to {model.spots - 1}"
    )
    room = WIDTH - LABELS - MARGIN
    pitch = min(90, room / count)
    rows = {"cost": BAYS - 16, "truth": BAYS + 38, "road": ROAD + 26, "belief": BARS + 30}
    for name, height in rows.items():
        canvas.text(name, (MARGIN, height), colour=GREY, anchor="midleft")
    canvas.box((LABELS, ROAD), (count * pitch, 52), FAINT, radius=6)

    parked = env.done and control == PARK and env.history[-2].truth[car]
    for spot in range(first, first + count):
        left = LABELS + (spot - first) * pitch
        middle, chance = left + pitch / 2, state[BELIEF + spot]
        price = f"{model.costs[spot]:g}"
        canvas.text(price, (middle, BAYS - 16), size=min(20, round(2.2 * pitch / len(price))))
        canvas.box((left + 2, BAYS), (pitch - 4, 76), GREY, radius=6, outline=1)
        if not free[spot] or (parked and spot == car):
            _car(canvas, middle, BAYS + 38, GREY if not free[spot] else ORANGE, upright=True)
        if spot == car and not parked:
            _car(canvas, middle, ROAD + 26, ORANGE, upright=False)
        bar = round(chance * BAR_HEIGHT)
        canvas.box((middle - 14, BARS), (28, BAR_HEIGHT), FAINT)
        canvas.box((middle - 14, BARS + BAR_HEIGHT - bar), (28, bar), BLUE)
        canvas.text(f"{chance:.0%}", (middle, BARS + BAR_HEIGHT + 13), colour=INK)
    canvas.legend({"our car": ORANGE, "parked car": GREY, "believed chance of being free": BLUE})
    return canvas


def _car(canvas: Canvas, x: float, y: float, colour: Colour, *, upright: bool) -> None:
    width, height = (28, 56) if upright else (52, 28)
    canvas.box((x - width / 2, y - height / 2), (width, height), colour, radius=8)
    corner, size = ((x - 10, y - 16), (20, 9)) if upright else ((x + 6, y - 10), (9, 20))
    canvas.box(corner, size, PAPER if colour is GREY else SKY, radius=3)
