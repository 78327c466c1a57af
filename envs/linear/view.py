"""The picture of a linear-quadratic problem: states and controls over time, with their bounds."""

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from ..canvas import GREY, HEADER, MARGIN, RED, SERIES, Canvas
from ..chart import Chart

if TYPE_CHECKING:
    from .env import LinearQuadraticEnv

WIDTH, HEIGHT, LEFT = 640, 480, 70
SHOWN = 12  # the first states, and the first controls


def draw(env: "LinearQuadraticEnv") -> Canvas:
    model, linear, history = env.model, env.model.linear, env.history
    n, m = min(SHOWN, model.size), min(SHOWN, model.inputs)
    x = np.array([moment.state[:n] for moment in history])
    u = np.array([moment.control[:m] for moment in history[1:]]).reshape(-1, m)
    x_bounds = np.r_[linear.state_min[:n], linear.state_max[:n]]
    u_bounds = np.r_[linear.control_min[:m], linear.control_max[:m]]

    canvas = Canvas(WIDTH, HEIGHT, "Linear-quadratic control", env.status())
    width, stages = WIDTH - LEFT - MARGIN, linear.horizon
    boxes = (LEFT, HEADER + 20, width, 190), (LEFT, HEADER + 240, width, 110)
    states = Chart(
        canvas, boxes[0], _label("state x", model.size), stages, (x, x_bounds, linear.target[:n])
    )
    controls = Chart(canvas, boxes[1], _label("control u", model.inputs), stages, (u, u_bounds))
    controls.label_stages()
    for target in np.unique(linear.target[:n]):
        states.level(target, GREY)
    for chart, bounds in ((states, x_bounds), (controls, u_bounds)):
        for bound in np.unique(bounds):
            chart.level(bound, RED)
    for values, colour in zip(x.T, cycle(SERIES)):
        states.curve(values, colour)
        canvas.disc(states.point(len(x) - 1, values[-1]), 3, colour)
    for values, colour in zip(u.T, cycle(SERIES)):
        controls.curve(values, colour, held=True)

    entries = {f"entry {i}": SERIES[i] for i in range(max(n, m))} if 1 < max(n, m) <= 4 else {}
    canvas.legend(entries | {"target": GREY, "bound": RED})
    return canvas


def _label(name: str, count: int) -> str:
    return name if count <= SHOWN else f"{name} (the first {SHOWN} of {count} entries)"
