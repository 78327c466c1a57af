"""An evaluation as a picture: each agent's cost, and what that cost takes in time."""

import math
import textwrap
from collections.abc import Sequence
from itertools import cycle, product
from pathlib import Path
from typing import TYPE_CHECKING

from rollahead.core.io import style
from rollahead.scripts.report import Row, cost_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Style = tuple[str, str]  # a marker and a colour

MARKERS = "osD^vP"
QUICKEST = 1e-4  # milliseconds: a logarithmic axis has no zero
LABEL = 28  # characters in a line of an agent's name


def save_plot(path: Path, title: str, rows: Sequence[Row], stamp: str = "rollahead") -> None:
    """Write a .png, .svg or .pdf. Its metadata has `stamp` as the creator."""
    pairs = product(range(len(MARKERS)), range(len(style.SERIES)))
    styles = [(MARKERS[(i + j) % len(MARKERS)], style.html(style.SERIES[j])) for i, j in pairs]
    labels = [_label(row) for row in rows]
    lines = max(label.count("\n") for label in labels) + 1
    height = max(3.8, 1.5 + len(rows) * (0.2 + 0.17 * lines))
    cost = cost_name(rows)
    with style.figure(path, 11, height, metadata={"Creator": stamp}) as figure:
        ranking, trade_off = figure.subplots(1, 2, width_ratios=(1.1, 1))
        for place, (row, symbol) in enumerate(zip(rows, cycle(styles))):
            _mark(ranking, trade_off, place, row, symbol)
        episodes = rows[0].result.episodes
        method = f"{episodes:,} episodes, 95% intervals" if episodes else "exact"
        figure.suptitle(f"{title}: {method}", x=0.01, ha="left")
        ranking.set(title="Cost", xlabel=f"{cost} (lower is better)", ylim=(len(rows) - 0.5, -0.7))
        ranking.set_yticks(range(len(rows)), labels, color=style.html(style.INK))
        ranking.margins(x=0.2)
        ranking.grid(axis="y", visible=False)
        trade_off.set(title="Cost against time (same markers)", xscale="log", ylabel=cost)
        trade_off.set_xlabel("milliseconds per decision")
        times = [max(row.result.ms_per_decision, QUICKEST) for row in rows]
        trade_off.set_xlim(min(times) / 2.5, max(times) * 2.5)
        trade_off.margins(y=0.12)


def _label(row: Row) -> str:
    """With the caveats that the table gives."""
    caveats = " (privileged)" * row.result.privileged + " (cut off)" * bool(row.result.cut_off)
    caveats += " (not settled)" * (not row.result.settled)
    return textwrap.fill(row.agent + caveats, LABEL, max_lines=4, placeholder="…")


def _mark(ranking: "Axes", trade_off: "Axes", place: int, row: Row, symbol: Style) -> None:
    cost = row.result.mean_cost
    margin = row.result.ci95
    if not math.isfinite(cost):
        across = ranking.get_yaxis_transform()
        ranking.text(0.98, place, f"cost {cost}", transform=across, ha="right", va="center")
        return
    error = margin if 0 < margin < math.inf else None
    time = max(row.result.ms_per_decision, QUICKEST)
    marker, colour = symbol
    ranking.errorbar(cost, place, xerr=error, marker=marker, color=colour, ms=8, capsize=4)
    trade_off.errorbar(time, cost, yerr=error, marker=marker, color=colour, ms=8, capsize=4)
    figure = f"{cost:.5g}" if error is None else f"{cost:.4g}"
    ranking.annotate(figure, (cost, place), (0, 8), textcoords="offset points", ha="center", size=9)
