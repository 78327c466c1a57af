"""A small chart of values over the stages of an episode."""

from collections.abc import Iterable

import numpy as np

from ..core.types import Floats
from .canvas import FAINT, GREY, Canvas, Colour, Point

MAX_POINTS = 600


class Chart:
    """Axes in a box of the canvas, scaled to hold the given values."""

    def __init__(
        self,
        canvas: Canvas,
        box: tuple[int, int, int, int],
        label: str,
        stages: int,
        values: Iterable[Floats],
    ) -> None:
        self.canvas, self.stages = canvas, stages
        self.left, self.top, self.width, self.height = box
        shown = np.concatenate([np.ravel(each) for each in values])
        shown = shown[np.isfinite(shown)]
        low, high = (shown.min(), shown.max()) if len(shown) else (-1.0, 1.0)
        if high - low < 1e-9:
            low, high = low - 1, high + 1
        self.low, self.high = low - 0.08 * (high - low), high + 0.08 * (high - low)

        canvas.box(box[:2], box[2:], FAINT, outline=1)
        canvas.text(label, (self.left, self.top - 3), size=18, anchor="bottomleft")
        for tick in (low, high):
            at = self.left - 6, self.point(0, tick)[1]
            canvas.text(f"{tick:.3g}", at, size=17, colour=GREY, anchor="midright")

    def point(self, stage: float, value: float) -> Point:
        share = min(max((value - self.low) / (self.high - self.low), 0), 1)
        return self.left + self.width * stage / self.stages, self.top + self.height * (1 - share)

    def curve(self, values: Floats, colour: Colour, *, first: int = 0, held: bool = False) -> None:
        """One value for each stage from `first`. A held one lasts until the next stage."""
        stages = np.arange(first, first + len(values), dtype=float)
        if held:
            stages, values = (stages[:, None] + np.arange(2)).ravel(), values.repeat(2)
        kept = np.unique(np.linspace(0, len(values) - 1, min(len(values), MAX_POINTS)).astype(int))
        shares = ((values[kept] - self.low) / (self.high - self.low)).clip(0, 1)
        xs = self.left + self.width * np.minimum(stages[kept] / self.stages, 1)
        points = np.column_stack([xs, self.top + self.height * (1 - shares)]).tolist()
        if len(points) > 1:
            self.canvas.line(points, colour)
            self.canvas.line([(x, y + 0.8) for x, y in points], colour)

    def level(self, value: float, colour: Colour) -> None:
        """A dashed line across the chart."""
        if self.low <= value <= self.high:
            y = self.point(0, value)[1]
            for x in range(self.left, self.left + self.width - 5, 12):
                self.canvas.box((x, y), (6, 1), colour)

    def label_stages(self) -> None:
        bottom = self.top + self.height + 4
        labels = {0: "0", 0.5: "stage", 1: f"{self.stages:,}"}
        for (share, label), anchor in zip(
            labels.items(), ("topleft", "midtop", "topright"), strict=True
        ):
            at = self.left + share * self.width, bottom
            self.canvas.text(label, at, size=17, colour=GREY, anchor=anchor)
