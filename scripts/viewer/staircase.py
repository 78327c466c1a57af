"""The picture of one agent at a time: each starts from the Q-factor that the earlier ones reach."""

from typing import NamedTuple

import numpy as np

from rollahead import Decision, Model
from rollahead.core.types import Ints
from rollahead.envs.drawing.canvas import FAINT, GREEN, GREY, Canvas
from rollahead.envs.drawing.chart import Chart

from . import marks

COLUMN = 22  # the least width of a turn


class Turn(NamedTuple):
    agent: int
    rows: list[int]
    """Of the moves that it tried."""
    pick: int | None
    """The row that it took; None if it kept its base move."""
    before: float
    after: float


def turns(decision: Decision, agents: Ints) -> list[Turn]:
    """In an optimised order an agent tries its moves in several rounds, and the last counts."""
    latest = {}
    for row in np.flatnonzero(agents >= 0).tolist():
        latest[int(agents[row]), decision.controls[row, agents[row]]] = row
    tried: dict[int, list[int]] = {}
    for (agent, _), row in sorted(latest.items(), key=lambda entry: entry[1]):
        tried.setdefault(agent, []).append(row)
    level = decision.q_factors[agents < 0].min()  # the control that the first agent starts from
    found = []
    for agent, rows in tried.items():
        move = decision.action[agent]
        pick = None if move == decision.base_action[agent] else latest.get((agent, move))
        before = level
        level = level if pick is None else decision.q_factors[pick]
        found.append(Turn(agent, rows, pick, before, level))
    return found


def draw(canvas: Canvas, box: marks.Box, decision: Decision, agents: Ints, model: Model) -> None:
    """If not every turn fits, those that changed a move come first."""
    every = turns(decision, agents)
    q = decision.q_factors
    margins = marks.margins(decision)
    kept = {
        turn.agent
        for turn in sorted(every, key=lambda turn: turn.pick is None)[: box[2] // COLUMN - 3]
    }
    shown = [turn for turn in every if turn.agent in kept]
    rows = [0, *(row for turn in shown for row in turn.rows)]
    low = (q - margins)[rows]
    high = (q + margins)[rows]
    chart = marks.axes(canvas, box, len(shown) or 1, low, high, foot=38)
    words = marks.moves(model, decision.action)
    for column, turn in enumerate(shown):
        canvas.box(chart.point(column, np.inf), (1, chart.height), FAINT)
        places = column + np.linspace(0, 1, len(turn.rows) + 2)[1:-1]
        for row, place in zip(turn.rows, places, strict=True):
            marks.estimate(chart, place, q[row], margins[row])
            if (room := chart.width / len(shown) / (len(places) + 1)) > 14:
                at = chart.point(place + 0.05, q[row])
                move = marks.moves(model, decision.controls[row])[turn.agent]
                canvas.text(move, at, colour=GREY, anchor="bottomleft", room=room)
        drop = column if turn.pick is None else places[turn.rows.index(turn.pick)]
        corners = (
            (column, turn.before),
            (drop, turn.before),
            (drop, turn.after),
            (column + 1, turn.after),
        )
        canvas.line([chart.point(*corner) for corner in corners], GREEN, 2)
        if turn.pick is not None:
            marks.dot(canvas, chart.point(drop, turn.after), chosen=True)
        _label(chart, column, turn, words[turn.agent])
    marks.dot(canvas, chart.point(0, q[0]), base=True)
    for label, drop in (("agent", 9), ("move", 25)):
        at = chart.left - 8, chart.top + chart.height + drop
        canvas.text(label, at, size=17, colour=GREY, anchor="midright")


def _label(chart: Chart, column: int, turn: Turn, move: str) -> None:
    x, bottom = chart.point(column + 0.5, -np.inf)
    room = chart.width / chart.stages
    changed = turn.pick is not None
    chart.canvas.text(str(turn.agent), (x, bottom + 9), size=15, colour=GREY, room=room)
    colour = GREEN if changed else GREY
    chart.canvas.text(move, (x, bottom + 25), size=24, colour=colour, bold=changed, room=room)
