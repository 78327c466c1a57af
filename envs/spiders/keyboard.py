"""Moving the spiders from the keyboard, one after another."""

from typing import Any

from ...core.agent import Decision
from ..adapters.single import ModelEnv
from ..drawing.canvas import Canvas
from .model import MOVES, SpidersAndFlies
from .view import draw


class SpidersKeyboard:
    rules = (
        "Catch every fly in as few stages as you can. Give each spider its move in turn; then "
        "all move at once, and each fly makes a random move. Enter lets the remaining spiders "
        "chase their nearest fly, which is the base policy."
    )

    def __init__(self, env: ModelEnv[SpidersAndFlies]) -> None:
        self.env = env
        self.keys = {"Arrows": "move", "Space": "stay", "Enter": "the rest chase", "⌫": "undo"}
        self.moves: list[int] = []

    def press(self, key: str) -> Any:
        if key == "backspace":
            del self.moves[-1:]
        elif key == "return":
            base = self.env.model.policy("nearest-fly")(self.env.state[None])[0]
            self.moves += base[len(self.moves) :].tolist()
        elif (move := "stay" if key == "space" else key) in MOVES:
            self.moves.append(MOVES.index(move))
        return self.moves if len(self.moves) == self.env.model.spiders else None

    def clear(self) -> None:
        self.moves = []

    def prompt(self) -> str:
        return f"Move the marked spider: turn {len(self.moves) + 1} of {self.env.model.spiders}."

    def draw(self, advice: Decision | None) -> Canvas:
        if self.env.done:
            return draw(self.env)
        if advice is None or self.moves:
            return draw(self.env, self.moves, selected=len(self.moves))
        return draw(self.env, advice.action, advice.base_action, selected=0)
