"""Typing guesses."""

from ...core.agent import Decision
from ...core.errors import InputError
from ..adapters.single import ModelEnv
from ..drawing.canvas import Canvas
from .model import Wordle
from .spelling import is_word, letters_of
from .view import draw


class WordleKeyboard:
    rules = (
        "Find the secret word in as few guesses as you can. A blue letter is in the right "
        "place, an orange one belongs elsewhere, and a grey one is absent."
    )

    def __init__(self, env: ModelEnv[Wordle]) -> None:
        self.env = env
        self.typed = ""
        self.keys = {"A–Z": "type", "Enter": "guess", "⌫": "erase"}

    def press(self, key: str) -> int | None:
        lexicon = self.env.model.lexicon
        if key == "backspace":
            self.typed = self.typed[:-1]
        elif len(letters_of(key)) == 1 and is_word(typed := self.typed + key):
            if len(letters_of(typed)) <= lexicon.length:
                self.typed = typed
        elif key == "return":
            if len(letters_of(self.typed)) < lexicon.length:
                raise InputError(f"A guess has {lexicon.length} letters.")
            guess = lexicon.index(self.typed)
            if not self.env.action_masks()[guess]:
                raise InputError("In hard mode a guess must use every hint.")
            return guess
        return None

    def clear(self) -> None:
        self.typed = ""

    def prompt(self) -> str:
        return "Type a guess."

    def draw(self, advice: Decision | None) -> Canvas:
        advised = "" if advice is None else self.env.model.lexicon.words[advice.action]
        return draw(self.env, self.typed or advised, listed=advice is not None or self.env.done)
