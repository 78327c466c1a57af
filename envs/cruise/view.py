"""The picture of cruise control: the car, its speed, and the parameters that it cannot see."""

from collections.abc import Sequence

import numpy as np

from ...core.types import Array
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
    SKY,
    Canvas,
)
from ..drawing.chart import Chart, axis_length
from .kernels import SPEED, TARGET, THROTTLES, A, B
from .model import CruiseControl

import pygame  # isort: skip  (after the canvas, which silences its banner)


WIDTH = 580
HEIGHT = 560
LEFT = 70
ROAD = HEADER + 44


def draw(env: ModelEnv[CruiseControl], estimates: Sequence[Array] = ()) -> Canvas:
    rules = env.model.rules
    states = np.array([moment.state for moment in env.history])
    canvas = Canvas(WIDTH, HEIGHT, "Cruise control", env.status())
    _road(canvas, states[-1, SPEED], states[-1, TARGET], distance=states[:, SPEED].sum())

    def chart(label: str, top: int, height: int, *values: Array) -> Chart:
        box = LEFT, ROAD + top, WIDTH - LEFT - MARGIN, height
        return Chart(canvas, box, label, axis_length(len(states), rules.horizon), values)

    a, b, _ = np.array([rules.lows, rules.highs]).T
    speed = chart("speed", 38, 110, states[:, SPEED], states[:, TARGET, None] + (-1, 1))
    speed.curve(states[:, TARGET], ORANGE, held=True, width=3)
    speed.curve(states[:, SPEED], BLUE, width=1.5)
    control = chart("control u", 174, 46, np.array([-1, 1]))
    control.curve(states[1:, THROTTLES], BLUE, held=len(states) < 50, width=1.5)
    hidden = (A, "a: the share of speed that is kept", 246, a), (B, "b: the engine's power", 332, b)
    for index, label, top, span in hidden:
        parameter = chart(label, top, 60, span)
        parameter.curve(states[:, index], INK, held=True)
        if estimates:
            parameter.curve(np.array([estimate[index] for estimate in estimates]), GREEN)
    parameter.label_stages()
    legend = {"car": BLUE, "target": ORANGE, "hidden truth": INK}
    canvas.legend(legend | {"the agent's estimate": GREEN} if estimates else legend)
    return canvas


def _road(canvas: Canvas, speed: float, target: float, distance: float) -> None:
    length = WIDTH - 2 * MARGIN
    canvas.box((MARGIN, ROAD), (length, 10), FAINT)
    for mark in range(0, length, 60):
        left = MARGIN + (mark - 0.8 * distance) % length
        canvas.box((left, ROAD + 4), (24, 2), PAPER)
    canvas.stamp(_car, (LEFT + 50, ROAD - 19), (100, 40))
    for label, left, colour in (
        (f"speed {speed:.4g}", 210, BLUE),
        (f"target {target:.4g}", 380, INK),
    ):
        canvas.text(label, (left, ROAD - 19), size=25, colour=colour, anchor="midleft", bold=True)


def _car(surface: pygame.Surface) -> None:
    unit = surface.width // 100

    def scaled(*points: tuple[int, int]) -> list[tuple[int, int]]:
        return [(x * unit, y * unit) for x, y in points]

    pygame.draw.polygon(surface, BLUE, scaled((14, 16), (27, 1), (60, 1), (77, 16)))
    pygame.draw.rect(surface, BLUE, scaled((0, 14), (100, 18)), border_radius=7 * unit)
    pygame.draw.polygon(surface, SKY, scaled((22, 14), (29, 4), (42, 4), (42, 14)))
    pygame.draw.polygon(surface, SKY, scaled((46, 14), (46, 4), (58, 4), (69, 14)))
    for wheel in scaled((23, 31), (77, 31)):
        pygame.draw.circle(surface, INK, wheel, 9 * unit)
        pygame.draw.circle(surface, GREY, wheel, 4 * unit)
