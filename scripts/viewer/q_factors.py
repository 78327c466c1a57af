"""The pictures of Q-factors: a ranking, or a curve over one continuous control."""

import math

import numpy as np
from gymnasium import spaces

from rollahead import Decision, Model
from rollahead.envs.drawing.canvas import FAINT, GREEN, GREY, SILVER, Canvas, text_width, tint

from . import marks, staircase
from .marks import Box

ROW = 24


def draw(canvas: Canvas, box: Box, decision: Decision, model: Model) -> str:
    """Returns the caption."""
    reading = "Lower is better" + "; bars: 95%" * bool(marks.margins(decision).any())
    if decision.components is not None:
        staircase.draw(canvas, box, decision, decision.components, model)
        return f"Q-factors, agent by agent from base ○. {reading}"
    continuous = isinstance(model.control_space, spaces.Box) and decision.controls[0].size == 1
    if continuous and len(np.unique(decision.controls[np.isfinite(decision.q_factors)])) > 4:
        _curve(canvas, box, decision)
        return f"Q-factors (cost-to-go). {reading}"
    shown = _ranking(canvas, box, decision, model)
    count = len(decision.q_factors)
    which = f"of {shown} of {count:,} controls" if shown < count else "(cost-to-go)"
    return f"Q-factors {which}. {reading}"


def ranked(decision: Decision, count: int) -> list[int]:
    """The best few, best first. The chosen control and the base policy's are always among them."""
    rows = np.arange(len(decision.q_factors))
    chosen, base = (marks.find(decision, each) for each in (decision.action, decision.base_action))
    order = np.lexsort((rows != chosen, decision.q_factors))
    kept = np.argsort((order != chosen) & (order != base), kind="stable")[:count]
    return order[np.sort(kept)].tolist()


def _ranking(canvas: Canvas, box: Box, decision: Decision, model: Model) -> int:
    left, top, width, height = box
    rows = ranked(decision, height // ROW)
    q = decision.q_factors[rows]
    margins = marks.margins(decision)[rows]
    names = [marks.name(model, decision.controls[row]) for row in rows]
    room = min(0.36 * width, max(text_width(name, bold=True) for name in names))
    start = left + room + 22
    end = left + width - 166
    ends = np.r_[q - margins, q + margins]
    low = ends[np.isfinite(ends)].min()
    high = ends[np.isfinite(ends)].max()
    scale = (end - start) / (high - low) if high - low > 1e-9 * abs(low) + 1e-200 else 0.0
    chosen, base = (marks.find(decision, each) for each in (decision.action, decision.base_action))

    for place, (row, name) in enumerate(zip(rows, names, strict=True)):
        y = top + (place + 0.5) * ROW
        picked = row == chosen
        if picked:
            canvas.box((left - 8, y - ROW / 2), (width + 16, ROW), tint(GREEN, 0.13), radius=6)
        canvas.text(name, (left, y), anchor="midleft", bold=picked, room=room)
        canvas.box((start, y), (end - start, 1), tint(GREEN, 0.3) if picked else FAINT)
        if np.isfinite(q[place]):
            x = start + (q[place] - low) * scale
            half = margins[place] * scale
            canvas.line([(x - half, y), (x + half, y)], GREEN if picked else SILVER, 3)
            marks.dot(canvas, (x, y), chosen=picked, base=row == base)
        canvas.text(_figure(q[place]), (end + 76, y), anchor="midright", bold=picked)
        tags = ", ".join(["chosen"] * picked + ["base"] * (row == base))
        canvas.text(tags, (end + 86, y), size=18, colour=GREY, anchor="midleft")
    return len(rows)


def _curve(canvas: Canvas, box: Box, decision: Decision) -> None:
    u = decision.controls.ravel()
    q = decision.q_factors
    margins = marks.margins(decision)
    rows = [row for row in np.argsort(u) if np.isfinite(q[row])]
    low = u[rows[0]]
    high = u[rows[-1]]
    chart = marks.axes(canvas, box, 1, q - margins, q + margins)
    places = (u - low) / (high - low)
    canvas.line([chart.point(places[row], q[row]) for row in rows], SILVER, 2)
    for row in rows:
        marks.estimate(chart, places[row], q[row], margins[row])
    for kind, action in (("base", decision.base_action), ("chosen", decision.action)):
        if (found := marks.find(decision, action)) in rows:
            marks.dot(canvas, chart.point(places[found].item(), q[found].item()), **{kind: True})
    bottom = chart.top + chart.height + 12
    for x, anchor, end in ((0, "midleft", low), (chart.width, "midright", high)):
        canvas.text(f"u = {end:.3g}", (chart.left + x, bottom), size=17, colour=GREY, anchor=anchor)
    marks.key(canvas, (chart.left + chart.width / 2 - 55, bottom))


def _figure(value: float) -> str:
    if not math.isfinite(value):
        return "∞" if value > 0 else "–"
    return f"{value:#.5g}".rstrip(".") if 0.01 <= abs(value) < 1e5 else f"{value:.2g}"
