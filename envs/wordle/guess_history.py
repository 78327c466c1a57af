"""What is known of a game, played here or elsewhere, from its guesses and their feedback."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError
from ..adapters.single import Moment
from .lexicon import COLOURS
from .model import Wordle
from .spelling import is_word, letters_of

SIGNS = {"G": "g2🟩🟧", "Y": "y1🟨🟦", "B": "b0x.-_⬛⬜"}  # the squares of shared results too


class ScoredGuess(NamedTuple):
    guess: str
    feedback: str


def board(model: Wordle, history: Sequence[Moment]) -> list[ScoredGuess]:
    """Each guess of an environment's episode, with its feedback."""
    return [
        ScoredGuess(model.lexicon.words[after.control], feedback_between(model, before, after))
        for before, after in pairwise(history)
    ]


def feedback_between(model: Wordle, before: Moment, after: Moment) -> str:
    """The colours of the guess that led from one stage to the next. Empty if it was illegal."""
    if not model.allows(before.state[None], after.control[None])[0]:
        return ""
    return model.lexicon.colours(model.lexicon.table[after.truth, after.control])


def read_feedback(typed: str, model: Wordle) -> str:
    colours = {sign: colour for colour, signs in SIGNS.items() for sign in signs}
    signs = typed.lower().replace("\ufe0f", "")
    length = model.lexicon.length
    if len(signs) != length or not set(signs) <= colours.keys():
        raise InputError(
            f"{typed!r} is no feedback. That is {length} letters, each G (right place), "
            "Y (elsewhere) or B (absent). Put it after a guess of your own, on the same line."
        )
    return "".join(colours[sign] for sign in signs)


class GuessHistory:
    """The rows so far, and the model's state after them. The other game may allow more guesses."""

    def __init__(self, model: Wordle, rows: Sequence[ScoredGuess] = ()) -> None:
        self.rows = [ScoredGuess(_checked(guess, model), feedback) for guess, feedback in rows]
        if unknown := {row.guess for row in self.rows} - {*model.lexicon.words}:
            model = _with_words(model, model.lexicon.answers, {*model.lexicon.words, *unknown})
        self.model = model
        self.state = model.starts()[0]
        for guess, feedback in self.rows:
            control = np.array([model.lexicon.index(guess)])
            if not model.allows(self.state, control)[0]:
                shown = model.lexicon.capitals(guess)
                raise InputError(f"In hard mode {shown} is illegal: it ignores a hint.")
            code = sum(COLOURS.index(colour) * 3**place for place, colour in enumerate(feedback))
            w = np.array([code], model.lexicon.feedback_type)
            self.state = model.step(self.state, control, w)[0]

    @property
    def solved(self) -> bool:
        return any(set(row.feedback) == {"G"} for row in self.rows)

    def candidates(self) -> list[str]:
        return self.model.candidates(self.state[0])

    def with_rows(self, rows: Sequence[ScoredGuess]) -> "GuessHistory":
        return GuessHistory(self.model, rows)

    def with_rare_words(self) -> "GuessHistory":
        """Any allowed guess may be the answer."""
        words = self.model.lexicon.words
        return GuessHistory(_with_words(self.model, words, words), self.rows)


def _checked(guess: str, model: Wordle) -> str:
    word = model.lexicon.normalise(guess)
    length = model.lexicon.length
    if len(letters_of(word)) != length or not is_word(word):
        raise InputError(f"A guess has {length} letters, unlike {guess!r}.")
    return word


def _with_words(model: Wordle, answers: Iterable[str], guesses: Iterable[str]) -> Wordle:
    return Wordle(answers, guesses, model.hard, model.max_guesses, model.penalty)
