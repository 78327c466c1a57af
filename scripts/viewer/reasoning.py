"""The panel that says why an agent chose, drawn from its `Decision`."""

import textwrap
from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from rollahead import Decision, Model, Plan
from rollahead.core.types import Array
from rollahead.envs.drawing.canvas import GREY, MARGIN, RED, SERIES, Canvas

from . import marks, q_factors
from .run import AgentRun

TOP = 58  # of what lies under the headline
LINE = 20
NOTE = 16


def panel(
    run: AgentRun, rivals: Sequence[AgentRun], size: tuple[int, int], verb: str = "Chooses"
) -> Array:
    canvas = Canvas(*size)
    decision = run.decision
    decided_on = run.steps[-1].observation if run.done else run.observation
    model = marks.naming(run.agent.model, decided_on)
    if decision is None:
        return canvas.pixels()
    notes = textwrap.wrap("; ".join(decision.notes), (size[0] - 2 * MARGIN) // 7, max_lines=3)
    top = TOP + NOTE * len(notes)
    box = MARGIN, top, size[0] - 2 * MARGIN, min(size[1] - top - 10, 380)
    if np.isfinite(decision.q_factors).any():
        caption = q_factors.draw(canvas, box, decision, model)
    elif isinstance(decision, Plan):
        caption = _plan(canvas, box, decision, model)
    elif isinstance(model.control_space, spaces.Box):
        caption = _running_costs(canvas, box, rivals)
    else:
        caption = _recent_controls(canvas, box, run)

    headline = _headline(decision, model, "Last chose" if run.done else verb)
    canvas.text(headline, (MARGIN, 20), size=22, anchor="midleft", bold=True, room=box[2])
    for row, (line, colour) in enumerate([*((note, RED) for note in notes), (caption, GREY)]):
        at = MARGIN, 41 + NOTE * row
        canvas.text(line, at, size=18, colour=colour, anchor="midleft", room=box[2])
    return canvas.pixels()


def _headline(decision: Decision, model: Model, verb: str) -> str:
    action = decision.action
    base = decision.base_action
    if base is None:
        return f"{verb}: {marks.name(model, action)}"
    if isinstance(model.control_space, spaces.MultiDiscrete) and len(base) > 1:
        changed = np.count_nonzero(action != base)
        return f"{verb} to change {changed or 'none'} of base's {len(base)} moves"
    chosen = marks.name(model, action)
    usual = marks.name(model, base)
    if chosen == usual:
        return f"{verb}: {chosen}, as base does"
    return f"{verb}: {chosen}" + f", not base's {usual}" * (len(chosen + usual) < 24)


def _plan(canvas: Canvas, box: marks.Box, plan: Plan, model: Model) -> str:
    controls = plan.planned_controls[:, : len(SERIES)]
    space = model.control_space
    bounds = np.array([space.low, space.high] if isinstance(space, spaces.Box) else [])
    bounds = np.unique(bounds[abs(bounds) <= 3 * abs(controls).max()])
    chart = marks.axes(canvas, box, len(controls), controls, bounds, np.zeros(1))
    chart.level(0, GREY)
    for bound in bounds:
        chart.level(bound, RED)
    for values, colour in zip(controls.T, SERIES, strict=False):
        chart.curve(values, colour, held=True)
        chart.marker(0.5, values[0], colour)
    chart.label_stages("stages ahead")
    return "The planned controls. It applies the first, and then plans again."


def _running_costs(canvas: Canvas, box: marks.Box, runs: Sequence[AgentRun]) -> str:
    totals = [np.array([0, *(step.total for step in run.steps)]) for run in runs]
    chart = marks.axes(canvas, box, max(1, max(map(len, totals)) - 1), *totals)
    for values, colour in zip(totals, SERIES, strict=False):
        chart.curve(values, colour)
        chart.marker(len(values) - 1, values[-1], colour)
    chart.label_stages()
    whose = "Costs so far, in the banners' colours" if runs[1:] else "The cost so far"
    return f"It reports no Q-factors. {whose}:"


def _recent_controls(canvas: Canvas, box: marks.Box, run: AgentRun) -> str:
    left, top, width, height = box
    stages = range(len(run.steps))[::-1][: height // LINE]
    for row, stage in enumerate(stages):
        y = top + (row + 0.5) * LINE
        step = run.steps[stage]
        canvas.text(f"stage {stage:,}", (left, y), size=19, colour=GREY, anchor="midleft")
        name = marks.name(marks.naming(run.agent.model, step.observation), step.action)
        canvas.text(name, (left + 90, y), size=19, anchor="midleft", room=width - 90)
    return "It reports no Q-factors." + " Its controls so far:" * bool(stages)
