"""What the pictures of reasoning share: controls in words, and the marks for Q-factors."""

from typing import Any

import numpy as np
from gymnasium import spaces

from rollahead import Decision, Model, ModelWrapper
from rollahead.core.problems.plain_controls import StateControls
from rollahead.core.types import Floats
from rollahead.envs.drawing.canvas import GREEN, GREY, INK, PAPER, SILVER, Canvas, Point
from rollahead.envs.drawing.chart import Chart

Box = tuple[int, int, int, int]

Z95 = 1.96
ARROWS = {"up": "↑", "down": "↓", "left": "←", "right": "→", "stay": "□"}


class _InOneState(ModelWrapper):
    """A class with `controls(state)`, whose actions have names only in a given state."""

    def __init__(self, original: Model, observation: Any) -> None:
        super().__init__(original)
        self.observation = observation

    def describe(self, control: Any) -> str:
        return str(self.decode(control, self.observation))


def naming(model: Model, observation: Any) -> Model:
    """The model that names the actions at an observation."""
    depends = isinstance(model.control_set, StateControls)
    return _InOneState(model, observation) if depends else model


def name(model: Model, control: Any) -> str:
    if isinstance(model.control_space, spaces.Box):
        return "u = " + ", ".join(f"{part:.3g}" for part in np.ravel(control))
    if isinstance(model.control_space, spaces.MultiDiscrete):
        return " ".join(moves(model, control))
    text = model.describe(control)
    if text == str(control) and not isinstance(model, _InOneState):
        return f"action {text}"
    return text.strip() if any(map(str.isalnum, text)) else repr(text)


def moves(model: Model, control: Any) -> list[str]:
    """Each agent's part of a control, as briefly as the model's description allows."""
    words = [word.strip("'\"") for word in model.describe(control).strip("()").split(", ")]
    words = words if len(words) == len(control) else list(map(str, control))
    return [ARROWS.get(word, word) for word in words]


def find(decision: Decision, action: Any) -> int | None:
    """The row of an action, which may have been rounded to the action space's type."""
    if action is None:
        return None
    control = np.ravel(action).astype(float)
    gaps = abs(decision.controls.reshape(len(decision.q_factors), -1) - control).max(axis=1)
    rounding = 1e-6 * (1 + abs(control).max()) * (decision.controls.dtype.kind == "f")
    return int(gaps.argmin()) if gaps.min() <= rounding else None


def margins(decision: Decision) -> Floats:
    """The half-width of each Q-factor's 95% interval."""
    if len(decision.std_errors) != len(decision.q_factors):
        return np.zeros(len(decision.q_factors))
    return Z95 * np.nan_to_num(decision.std_errors, posinf=0)


def axes(canvas: Canvas, box: Box, span: int, *values: Floats, foot: int = 22) -> Chart:
    """A chart that leaves room for its labels inside the box."""
    left, top, width, height = box
    return Chart(canvas, (left + 50, top, width - 56, min(height - foot, 280)), "", span, values)


def estimate(chart: Chart, place: float, value: float, margin: float) -> None:
    if np.isfinite(value):
        (x, top), (_, bottom) = (chart.point(place, value + sign * margin) for sign in (1, -1))
        chart.canvas.box((x, top), (1, bottom - top), SILVER)
        chart.canvas.disc(chart.point(place, value), 2, GREY)


def dot(canvas: Canvas, centre: Point, *, chosen: bool = False, base: bool = False) -> None:
    """The chosen control is green, and the base policy's has a ring."""
    if base:
        canvas.disc(centre, 7, INK)
        canvas.disc(centre, 5.3, PAPER)
    if chosen or not base:
        canvas.disc(centre, 4.3 if chosen else 3.5, GREEN if chosen else GREY)


def key(canvas: Canvas, at: Point) -> None:
    x, y = at
    for label in ("chosen", "base"):
        dot(canvas, (x, y), **{label: True})
        x = canvas.text(label, (x + 11, y), size=17, anchor="midleft").right + 20
