"""The picture of a text: each word over a bar that shows its probability."""

import math

from ..adapters.single import ModelEnv
from ..drawing.canvas import BLUE, FAINT, FOOTER, GREY, HEADER, INK, MARGIN, Canvas, text_width
from .model import NextWord

WIDTH = 620
HEIGHT = 360
LINE = 36
GAP = 8
NARROWEST = 22
LINES = (HEIGHT - HEADER - FOOTER) // LINE  # a longer text scrolls


def draw(env: ModelEnv[NextWord]) -> Canvas:
    model = env.model
    canvas = Canvas(WIDTH, HEIGHT, "Next word", env.status())
    words: list[tuple[str, float | None]] = [
        (word if word.isprintable() else repr(word), None)
        for word in model.solution(env.history[0].state).split()[-30:]
    ]
    words += [(model.describe(x.control), math.exp(-x.cost)) for x in env.history[1:]]

    placed = []
    left = MARGIN
    line = 0
    for word, probability in words:
        width = min(max(NARROWEST, text_width(word)), WIDTH - 2 * MARGIN)
        if left + width > WIDTH - MARGIN:
            left = MARGIN
            line = line + 1
        placed.append((word, probability, left, line, width))
        left += width + GAP
    first = max(0, line + 1 - LINES)
    for word, probability, left, line, width in placed:
        if line < first:
            continue
        y = HEADER + (line - first + 0.5) * LINE
        colour = GREY if probability is None else INK
        canvas.text(word, (left + width / 2, y), colour=colour, room=width)
        if probability is not None:
            canvas.box((left, y + 11), (width, 4), FAINT)
            canvas.box((left, y + 11), (max(1, round(probability * width)), 4), BLUE)
    canvas.legend({"prompt": GREY, "probability of the word": BLUE})
    return canvas
