"""The picture of Wordle: the board, and the answers that still fit it."""

import functools

from ...core.types import Array
from ..adapters.single import ModelEnv
from ..drawing.canvas import (
    BLUE,
    FAINT,
    FOOTER,
    GREEN,
    GREY,
    HEADER,
    INK,
    MARGIN,
    ORANGE,
    PAPER,
    RED,
    Canvas,
)
from .guess_history import board
from .model import Wordle
from .spelling import letters_of

TILES = {"G": (BLUE, PAPER), "Y": (ORANGE, INK), "B": (GREY, PAPER), "": (RED, PAPER)}
SHOWN = 10  # a longer game scrolls
LINE = 20  # the height of a row of candidates


def draw(env: ModelEnv[Wordle], pending: str = "", *, listed: bool = True) -> Canvas:
    """`pending` is the next guess, or its start. Unless `listed`, candidates are only counted."""
    model = env.model
    length = model.lexicon.length
    rows = min(SHOWN, model.max_guesses)
    pitch = min(52, 640 // length)
    board_width = length * pitch
    column = 9 * length + 14
    width = max(520, board_width + max(200, column) + 3 * MARGIN)
    title = "Wordle, hard mode" if model.hard else "Wordle"
    height = max(rows * pitch, 6 * LINE)
    canvas = Canvas(width, HEADER + height + FOOTER, title, env.status())

    played: list[tuple[str, str | None]] = [*board(model, env.history)]
    if not env.done:
        played.append((pending, None))
    for row, (word, feedback) in enumerate((played[-rows:] + [("", None)] * rows)[:rows]):
        for place, letter in enumerate((letters_of(word) + [" "] * length)[:length]):
            tile = _tile(model.lexicon.capitals(letter), feedback and feedback[place], pitch)
            canvas.paste(tile, MARGIN + place * pitch, HEADER + row * pitch)
    left = board_width + 2 * MARGIN
    _candidates(canvas, env, (left, HEADER + 2, width - MARGIN - left, height), column, listed)
    legend = {"right place": BLUE, "elsewhere": ORANGE, "absent": GREY, "next guess": GREEN}
    canvas.legend(legend | {"illegal": RED} if model.hard else legend)
    return canvas


@functools.lru_cache(maxsize=256)
def _tile(letter: str, colour: str | None, pitch: int) -> Array:
    """Without a colour, it has not been played yet."""
    side = pitch - max(2, pitch // 10)
    tile = Canvas(side, side)
    fill, ink = (FAINT if letter == " " else GREEN, INK) if colour is None else TILES[colour]
    tile.box((0, 0), (side, side), fill, radius=pitch // 8, outline=2 * (colour is None))
    tile.text(letter, (side / 2, side / 2), size=3 * pitch // 4, colour=ink, bold=True)
    return tile.pixels()


def _candidates(
    canvas: Canvas, env: ModelEnv[Wordle], box: tuple[int, int, int, int], column: int, listed: bool
) -> None:
    left, top, width, height = box
    words = env.model.candidates(env.state)
    heading = "1 answer fits" if len(words) == 1 else f"{len(words):,} answers fit"
    canvas.text(heading, (left, top), anchor="topleft", bold=True)
    if not listed:
        return
    across = max(1, width // column)
    down = height // LINE - 2
    shown = words[: across * down]
    for index, word in enumerate(shown):
        at = left + index % across * column, top + 4 + (1 + index // across) * LINE
        canvas.text(word, at, anchor="topleft", room=column)
    if more := len(words) - len(shown):
        at = left, top + 4 + (1 + down) * LINE
        canvas.text(f"and {more:,} more", at, colour=GREY, anchor="topleft")
