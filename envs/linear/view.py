"""The picture of a linear-quadratic problem: states and controls over time, with their bounds."""

from collections.abc import Sequence

import numpy as np

from ...core.agent import Decision, Plan
from ...core.types import Array, Floats
from ..adapters.single import ModelEnv
from ..drawing.canvas import BLUE, GREY, HEADER, MARGIN, RED, SERIES, SILVER, Canvas, tint
from ..drawing.chart import Chart, axis_length
from .model import LinearQuadratic

WIDTH = 580
HEIGHT = 460
LEFT = 70
SHOWN = len(SERIES)  # the first states, and the first controls


def draw(
    env: ModelEnv[LinearQuadratic],
    decision: Decision | None = None,
    estimates: Sequence[Array] = (),
) -> Canvas:
    model = env.model
    linear = env.model.linear
    history = env.history
    n = min(SHOWN, model.size)
    m = min(SHOWN, model.inputs)
    now = len(history) - 1
    x = np.array([moment.state for moment in history])[:, :n]
    u = np.array([moment.control for moment in history[1:]]).reshape(-1, model.inputs)[:, :m]
    believed = np.array([estimate[:n] for estimate in estimates])
    x_plan = np.empty((0, n))
    u_plan = np.empty((0, m))
    if isinstance(decision, Plan):
        x_plan = decision.trajectory[:, :n]
        u_plan = decision.planned_controls[:, :m]

    canvas = Canvas(WIDTH, HEIGHT, "Linear-quadratic control", env.status())
    width = WIDTH - LEFT - MARGIN
    stages = axis_length(now + len(x_plan), linear.horizon, 50)
    x_bounds = _within_sight(np.array([linear.state_min[:n], linear.state_max[:n]]), x, x_plan)
    u_bounds = _within_sight(np.array([linear.control_min, linear.control_max])[:, :m], u, u_plan)
    box = (LEFT, HEADER + 18, width, 190)
    label = _label("state x", model.size)
    states = Chart(canvas, box, label, stages, (x, believed, x_plan, x_bounds, linear.target[:n]))
    box = (LEFT, HEADER + 236, width, 100)
    label = _label("control u", model.inputs)
    controls = Chart(canvas, box, label, stages, (u, u_plan, u_bounds))
    controls.label_stages()

    for target in set(linear.target[:n].tolist()):
        states.level(target, GREY)
    for values in believed.T:
        states.curve(values, SILVER, width=3.5)
    _entries(states, x, x_plan, x_bounds, now, held=False)
    _entries(controls, u, u_plan, u_bounds, now, held=True)
    for value, colour in zip(x[-1], SERIES, strict=False):
        states.marker(now, value, colour)

    legend = {f"#{i}": SERIES[i] for i in range(max(n, m))} if max(n, m) > 1 else {}
    legend |= {"target": GREY, "bound": RED} | ({"plan": tint(BLUE, 0.45)} if len(x_plan) else {})
    canvas.legend(legend | {"estimate": SILVER} if estimates else legend)
    return canvas


def _within_sight(bounds: Floats, past: Floats, plan: Floats) -> Floats:
    """A bound far from anything that happens would flatten the curves, so it becomes NaN."""
    reach = max(abs(past).max(initial=0), abs(plan).max(initial=0))
    return np.where(abs(bounds) <= 3 * reach, bounds, np.nan)


def _entries(
    chart: Chart, past: Floats, plan: Floats, bounds: Floats, now: int, held: bool
) -> None:
    """Each entry's bounds, past and plan. A bound that only some entries have names them."""
    for bound in set(bounds[np.isfinite(bounds)].tolist()):
        chart.level(bound, RED)
        if not (owners := (bounds == bound).any(axis=0)).all():
            names = " ".join(f"#{i}" for i in np.flatnonzero(owners))
            at = chart.left + chart.width - 4, chart.point(0, bound)[1]
            chart.canvas.text(f"bound of {names}", at, size=16, colour=RED, anchor="bottomright")
    for values, planned, colour in zip(past.T, plan.T, SERIES, strict=False):
        if len(planned):
            chart.forecast(planned, colour, first=now, held=held)
        chart.curve(values, colour, held=held)


def _label(name: str, count: int) -> str:
    return name if count <= SHOWN else f"{name} (the first {SHOWN} of {count} entries)"
