"""A frame: each agent's name and running cost, its world, and its reasoning."""

import math
from collections.abc import Callable, Sequence

from rollahead import ModelEnv
from rollahead.core.types import Array
from rollahead.envs.drawing.canvas import FAINT, GREY, INK, MARGIN, PAPER, SERIES, Canvas, Colour
from rollahead.envs.drawing.pictures import typed
from rollahead.envs.drawing.watching import DrawsReasoning

from . import reasoning
from .run import AgentRun

BANNER = 40
BESIDE = 460, 340  # a lone agent's reasoning: its width, and its least height
BELOW = 460, 216  # with several agents: its least width, and its height
GAP = 6
WIDE = 2  # the shape that several agents should fill best: width over height


def frame(runs: Sequence[AgentRun]) -> Array:
    if len(runs) == 1:
        return alone(runs[0], world(runs[0]), lambda size: reasoning.panel(runs[0], runs, size))
    cards = []
    for run, colour in zip(runs, SERIES, strict=False):
        picture = world(run)
        below = reasoning.panel(run, runs, (max(BELOW[0], picture.shape[1]), BELOW[1]))
        cards.append(card(run, colour, picture, below))
    return side_by_side(cards)


def world(run: AgentRun) -> Array:
    """The environment's own picture, with as much of the decision as it can show."""
    env = run.env.unwrapped
    if isinstance(env, DrawsReasoning):
        return env.draw_reasoning(None if run.done else run.decision, run.estimates).pixels()
    if isinstance(env, ModelEnv):
        return env.draw().pixels()
    rendered: Array | str = run.env.render() if env.render_mode else str(run.observation)  # type: ignore[assignment]
    return typed(rendered).pixels() if isinstance(rendered, str) else rendered


def alone(run: AgentRun, picture: Array, panel: Callable[[tuple[int, int]], Array]) -> Array:
    """The picture, with a panel of the size that fits beside it."""
    height = max(BESIDE[1], len(picture))
    width = picture.shape[1]
    canvas = Canvas(width + BESIDE[0], BANNER + height)
    _banner(canvas, run, SERIES[0])
    canvas.paste(picture, 0, BANNER)
    canvas.paste(panel((BESIDE[0], height)), width, BANNER)
    canvas.box((width, BANNER), (1, height), FAINT)
    return canvas.pixels()


def card(run: AgentRun, colour: Colour, picture: Array, below: Array | None = None) -> Array:
    height, width, _ = picture.shape
    extra, least = (0, BELOW[0]) if below is None else below.shape[:2]
    canvas = Canvas(max(width, least), BANNER + height + extra)
    _banner(canvas, run, colour)
    canvas.paste(picture, (canvas.width - width) // 2, BANNER)
    if below is not None:
        canvas.paste(below, 0, BANNER + height)
        canvas.box((MARGIN, BANNER + height), (canvas.width - 2 * MARGIN, 1), FAINT)
    return canvas.pixels()


def side_by_side(cards: Sequence[Array]) -> Array:
    height, width = (max(each.shape[axis] for each in cards) + GAP for axis in (0, 1))
    grids = [(math.ceil(len(cards) / rows), rows) for rows in range(1, len(cards) + 1)]
    across, rows = min(grids, key=lambda grid: max(grid[0] * width, WIDE * grid[1] * height))
    canvas = Canvas(across * width - GAP, rows * height - GAP)
    canvas.surface.fill(FAINT)
    for index, each in enumerate(cards):
        canvas.paste(each, index % across * width, index // across * height)
    return canvas.pixels()


def _banner(canvas: Canvas, run: AgentRun, colour: Colour) -> None:
    middle = BANNER // 2
    stages = len(run.steps)
    canvas.box((0, 0), (canvas.width, BANNER), INK)
    canvas.box((0, BANNER - 4), (canvas.width, 4), GREY if colour is INK else colour)
    at = canvas.width - MARGIN, middle - 2
    cost = "discounted " * (run.agent.model.discount < 1) + f"cost {run.cost:.5g}"
    if run.per_stage:
        cost = f"{run.cost / max(1, stages):.4g} per stage"
    edge = canvas.text(cost, at, size=25, colour=PAPER, anchor="midright", bold=True).left
    status = "cut off at stage" if run.cut_off else "ended at stage" if run.done else "stage"
    at = min(edge - 14, canvas.width - 140), middle - 1
    edge = canvas.text(f"{status} {stages:,}", at, colour=FAINT, anchor="midright").left
    room = edge - 2 * MARGIN
    at = MARGIN, middle - 2
    canvas.text(run.label, at, size=25, colour=PAPER, anchor="midleft", bold=True, room=room)
