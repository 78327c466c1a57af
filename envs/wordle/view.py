"""The picture of Wordle."""

from typing import TYPE_CHECKING

from ..canvas import BLUE, FAINT, FOOTER, GREY, HEADER, INK, MARGIN, ORANGE, PAPER, RED, Canvas

if TYPE_CHECKING:
    from .env import WordleEnv

TILES = {"G": (BLUE, PAPER), "Y": (ORANGE, INK), "B": (GREY, PAPER), "": (RED, PAPER)}
SHOWN = 10  # a longer game scrolls


def draw(env: "WordleEnv") -> Canvas:
    model, board = env.model, env.board()[-SHOWN:]
    length, rows = model.lexicon.length, min(SHOWN, model.max_guesses)
    pitch = min(64, 960 // length)
    width = max(480, length * pitch + 2 * MARGIN)
    title = "Wordle, hard mode" if model.hard else "Wordle"
    canvas = Canvas(width, HEADER + rows * pitch + FOOTER, title, env.status())
    for row in range(rows):
        for place in range(length):
            left, top = (width - length * pitch) / 2 + place * pitch, HEADER + row * pitch
            corner, size = (left + 3, top + 3), (pitch - 6, pitch - 6)
            if row >= len(board):
                canvas.box(corner, size, FAINT, radius=pitch // 8, outline=2)
                continue
            word, feedback = board[row]
            fill, ink = TILES[feedback[place : place + 1]]
            canvas.box(corner, size, fill, radius=pitch // 8)
            centre = left + pitch / 2, top + pitch / 2 + 1
            canvas.text(word[place].upper(), centre, size=2 * pitch // 3, colour=ink)
    legend = {"right place": BLUE, "elsewhere": ORANGE, "absent": GREY}
    canvas.legend(legend | {"illegal": RED} if model.hard else legend)
    return canvas
