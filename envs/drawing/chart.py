"""A small chart of values over the stages of an episode."""

from collections.abc import Iterable

import numpy as np

from ...core.types import Floats
from .canvas import FAINT, GREY, PAPER, Canvas, Colour, Point, tint

MAX_POINTS = 600


def axis_length(needed: int, horizon: int, length: int = 250) -> int:
    """The whole of a short horizon. On a long one the axis doubles as the episode goes on."""
    while length < needed:
        length *= 2
    return min(length, horizon)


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
        self.canvas = canvas
        self.stages = stages
        self.left, self.top, self.width, self.height = box
        shown = np.concatenate([np.ravel(each) for each in values])
        shown = shown[np.isfinite(shown)]
        low, high = (float(shown.min()), float(shown.max())) if len(shown) else (-1.0, 1.0)
        if high - low < 1e-9 * max(1, abs(high)):
            low = low - max(1, abs(low) / 10)
            high = high + max(1, abs(high) / 10)
        self.low = low - 0.08 * (high - low)
        self.high = high + 0.08 * (high - low)

        canvas.box(box[:2], box[2:], FAINT, outline=1)
        canvas.text(label, (self.left, self.top - 3), size=18, anchor="bottomleft")
        for tick in (low, high):
            at = self.left - 6, self.point(0, tick)[1]
            canvas.text(f"{tick:.3g}", at, size=17, colour=GREY, anchor="midright")

    def point(self, stage: float, value: float) -> Point:
        share = min(max((value - self.low) / (self.high - self.low), 0), 1)
        return self.left + self.width * stage / self.stages, self.top + self.height * (1 - share)

    def curve(
        self,
        values: Floats,
        colour: Colour,
        *,
        first: int = 0,
        held: bool = False,
        width: float = 1.8,
    ) -> None:
        """One value for each stage from `first`. A held one lasts until the next stage."""
        points = self._points(values, first, held)
        if held and len(points):  # one stroke will do for each level stretch
            bends = np.ones(len(points), bool)
            bends[1:-1] = points[2:, 1] != points[:-2, 1]
            points = points[bends]
        self.canvas.line(points, colour, width)

    def forecast(self, values: Floats, colour: Colour, *, first: int, held: bool = False) -> None:
        """A curve that has not happened yet: pale, with a bead for each stage."""
        values = values[: max(0, self.stages - first + (not held))]
        self.curve(values, tint(colour, 0.45), first=first, held=held)
        if self.width >= 5 * self.stages:
            for centre in self._points(values, first + held / 2, False).tolist():
                self.canvas.disc(centre, 2, colour)

    def marker(self, stage: float, value: float, colour: Colour) -> None:
        if np.isfinite(value):
            self.canvas.disc(self.point(stage, value), 5, PAPER)
            self.canvas.disc(self.point(stage, value), 4, colour)

    def level(self, value: float, colour: Colour) -> None:
        """A dashed line across the chart."""
        if self.low <= value <= self.high:
            row = self.canvas.pixels()[round(self.point(0, value)[1])]
            row[self.left : self.left + self.width // 12 * 12].reshape(-1, 12, 3)[:, 3:9] = colour

    def label_stages(self, name: str = "stage") -> None:
        bottom = self.top + self.height + 4
        labels = {0: "0", 0.5: name, 1: f"{self.stages:,}"}
        for (share, label), anchor in zip(
            labels.items(), ("topleft", "midtop", "topright"), strict=True
        ):
            at = self.left + share * self.width, bottom
            self.canvas.text(label, at, size=17, colour=GREY, anchor=anchor)

    def _points(self, values: Floats, first: float, held: bool) -> Floats:
        stages = np.arange(first, first + len(values) + held)
        if held:
            stages = stages.repeat(2)[1:-1]
            values = values.repeat(2)
        if len(values) > MAX_POINTS:
            kept = np.linspace(0, len(values) - 1, MAX_POINTS).astype(int)
            stages = stages[kept]
            values = values[kept]
        points = np.empty((len(values), 2))
        points[:, 0] = self.left + np.minimum(stages * (self.width / self.stages), self.width)
        heights = (values - self.low) * (self.height / (self.high - self.low))
        points[:, 1] = self.top + self.height - np.minimum(np.maximum(heights, 0), self.height)
        return points
