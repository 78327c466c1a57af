"""The picture of cruise control: the car, its speed, and the parameters that it cannot see."""

from typing import TYPE_CHECKING

import numpy as np

from ..canvas import BLUE, FAINT, GREY, HEADER, INK, MARGIN, ORANGE, PAPER, SKY, Canvas
from ..chart import Chart
from .kernels import SPEED, TARGET, THROTTLES, A, B

if TYPE_CHECKING:
    from .env import CruiseControlEnv

WIDTH, HEIGHT, LEFT = 640, 580, 70
ROAD = HEADER + 56


def draw(env: "CruiseControlEnv") -> Canvas:
    rules, states = env.model.rules, np.array([moment.state for moment in env.history])
    canvas = Canvas(WIDTH, HEIGHT, "Cruise control", env.status())
    _road(canvas, states[-1, SPEED], states[-1, TARGET], distance=states[:, SPEED].sum())

    a, b, target = np.column_stack([rules.lows, rules.highs])
    panels = (
        ("speed", 130, states[:, SPEED], target, BLUE),
        ("control u", 50, states[1:, THROTTLES], np.array([-1.0, 1.0]), BLUE),
        ("a: the share of speed that is kept (hidden)", 50, states[:, A], a, INK),
        ("b: the engine's power (hidden)", 50, states[:, B], b, INK),
    )
    top = ROAD + 42
    for label, height, values, span, colour in panels:
        box = LEFT, top, WIDTH - LEFT - MARGIN, height
        chart = Chart(canvas, box, label, rules.horizon, (values, span))
        if label == "speed":
            chart.curve(states[:, TARGET], ORANGE, held=True)
        chart.curve(values, colour, held=label != "speed")
        top += height + 26
    chart.label_stages()
    canvas.legend({"car": BLUE, "target speed": ORANGE, "true parameter": INK})
    return canvas


def _road(canvas: Canvas, speed: float, target: float, distance: float) -> None:
    canvas.box((MARGIN, ROAD), (WIDTH - 2 * MARGIN, 12), FAINT)
    for mark in range(0, WIDTH - 2 * MARGIN, 60):
        left = MARGIN + (mark - 0.8 * distance) % (WIDTH - 2 * MARGIN)
        canvas.box((left, ROAD + 5), (24, 2), PAPER)
    canvas.box((130, ROAD - 46), (56, 26), BLUE, radius=12)
    canvas.box((140, ROAD - 41), (38, 12), SKY, radius=5)
    canvas.box((108, ROAD - 30), (108, 22), BLUE, radius=8)
    for wheel in (132, 192):
        canvas.disc((wheel, ROAD - 9), 9, INK)
        canvas.disc((wheel, ROAD - 9), 3, GREY)
    canvas.text(f"speed {speed:.4g}", (270, ROAD - 24), size=28, colour=BLUE, anchor="midleft")
    canvas.text(f"target {target:.4g}", (440, ROAD - 24), size=28, colour=ORANGE, anchor="midleft")
