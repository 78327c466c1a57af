"""The model of Wordle, on what the player knows."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from gymnasium import spaces

from ...core import checks
from ...core.errors import InputError
from ...core.model import FiniteModel, Outcomes, row_keys
from ...core.problems.parameters import read_only
from ...core.problems.tuning import Tuning
from ...core.types import Array, Controls, Disturbances, Floats, Keys, Mask, States
from . import kernels
from .lexicon import load_lexicon
from .policies import SCORES, Splitter, guesses_needed
from .tuning import SETTINGS
from .wordlists import WordList

MAX_GUESSES = 255


@read_only
class Wordle(FiniteModel):
    """Guess a secret word from coloured feedback. Each guess costs 1.

    A state holds the answers that still fit, the guesses left and the hints so far.
    A control is an index into `lexicon.words`, and w is the feedback.

    Args:
        answers: The possible secrets: a path, or a sequence of words. By default the shipped list.
        guesses: Further words that may be guessed.
        hard: Whether each guess must respect the hints so far.
        max_guesses: The guesses in a game.
        penalty: The extra cost of running out of them.
    """

    noise_size = 1

    def __init__(
        self,
        answers: WordList | None = None,
        guesses: WordList | None = None,
        hard: bool = False,
        max_guesses: int = 6,
        penalty: float = 6,
    ) -> None:
        self.hard = checks.flag("hard", hard)
        self.max_guesses = checks.integer("max_guesses", max_guesses, 1, MAX_GUESSES)
        self.penalty = checks.number("penalty", penalty)
        self.lexicon = lexicon = load_lexicon(answers, guesses)
        length = lexicon.length
        alphabet = len(lexicon.alphabet)
        count = len(lexicon.answers)
        sizes = [8 * -(-count // 64), 1, length, alphabet, alphabet, length * alphabet]
        self.layout = kernels.Layout(*np.cumsum(sizes).tolist())
        self.max_stages = self.max_guesses
        self.branching = min(count, 3**length)

        self.control_space = spaces.Discrete(len(lexicon.words))
        highs = [1] * (2 * length * alphabet) + [length] * (2 * alphabet) + [self.max_guesses]
        self.observation_space = spaces.Box(0, np.array(highs, np.float32))
        self.policies = {
            name: Splitter(score, lexicon, self.layout, self.hard, self._start)
            for name, score in SCORES.items()
        }
        self.values = {"guesses-needed": partial(guesses_needed, layout=self.layout)}

    def initial(self, rng: np.random.Generator, count: int) -> States:
        return self._start.repeat(count, axis=0)

    def starts(self) -> tuple[States, Floats]:
        return self._start.copy(), np.ones(1)

    @cached_property
    def _start(self) -> States:
        at = self.layout
        state = self._blank(1)[0]
        bits = np.packbits(np.ones(len(self.lexicon.answers), bool), bitorder="little")
        state[: len(bits)] = bits
        state[at.left] = self.max_guesses
        state[at.most : at.possible] = self.lexicon.length
        state[at.possible : at.width] = 1
        return state[None]

    def legal(self, states: States) -> Mask:
        """In hard mode, a guess that ignores a hint uses a turn and reveals nothing."""
        if not self.hard:
            return kernels.easy_legal(len(states), len(self.lexicon.words))
        return kernels.hard_legal(states, self.layout, self.lexicon.letters, self.lexicon.counts)

    def allows(self, states: States, controls: Controls) -> Mask:
        """Whether each row's guess is legal."""
        if not self.hard:
            return np.ones(len(states), bool)
        lexicon = self.lexicon
        return kernels.hard_allows(states, controls, self.layout, lexicon.letters, lexicon.counts)

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        return kernels.draw(states, self._checked(controls), noise[:, 0], self.layout, self._table)

    def nominal(self, states: States, controls: Controls) -> Disturbances:
        """The likeliest feedback; among equals, the one with the fewest greens at the end."""
        rows, w, shares = self.outcomes(states, controls)
        order = np.lexsort((w, -shares, rows))
        return w[order[np.searchsorted(rows, np.arange(len(states)))]]

    def outcomes(self, states: States, controls: Controls) -> Outcomes:
        guesses = self._checked(controls)
        return Outcomes(
            *kernels.outcomes(states, guesses, self.layout, self._table, self.branching)
        )

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        allowed = self.allows(states, self._checked(controls))
        lexicon = self.lexicon
        words = lexicon.letters, lexicon.placed, lexicon.at_least
        return kernels.step(states, controls, w, allowed, self.layout, *words, self.penalty)

    def sufficient_statistic(self, states: States) -> Keys:
        """The candidates, the guesses left, and in hard mode the hints that bind a guess.

        Which letter is green at a position follows from the candidates.
        """
        return row_keys(states[:, : self.layout.most if self.hard else self.layout.greens])

    def observe(self, states: States) -> Array:
        """Possible letters and greens, each (position, letter); least and most; guesses left."""
        return kernels.observe(states, self.layout)

    def state_of(self, observations: Array) -> States:
        at = self.layout
        lexicon = self.lexicon
        states = self._blank(len(observations))
        grid = at.width - at.possible
        greens = observations[:, grid : 2 * grid].reshape(len(states), lexicon.length, -1)
        known = greens.max(axis=2, keepdims=True) > 0
        possible = np.where(known, greens, observations[:, :grid].reshape(greens.shape))
        states[:, at.possible : at.width] = possible.reshape(len(states), grid)
        states[:, at.greens : at.least] = known[:, :, 0]
        states[:, at.least : at.possible] = observations[:, 2 * grid : -1].clip(0, lexicon.length)
        states[:, at.left] = observations[:, -1]
        kernels.mark_candidates(states, at, lexicon.placed, lexicon.at_least)
        if not states[:, : at.left].any(axis=1).all():
            raise InputError("No word in the list of answers fits this observation.")
        return states

    def is_start(self, observation: Any) -> bool:
        return bool(observation[-1] == self.max_guesses)

    def parse_control(self, control: object) -> Array:
        is_word = isinstance(control, str) and not control.isdigit()
        return super().parse_control(self.lexicon.index(str(control)) if is_word else control)

    def tuning(self) -> Tuning:
        """A word's features are its letters in their places, and its letters anywhere."""
        lexicon = self.lexicon
        letters = len(self.lexicon.alphabet)
        placed = lexicon.letters[:, None] == np.arange(letters)[:, None]
        features = np.vstack([placed.reshape(-1, len(lexicon.words)), lexicon.counts > 0])
        # Measured from the first observation, an input is 0 until a hint has changed it.
        centre = self.observe(self.starts()[0])[0].astype(float)
        spread = np.r_[
            np.ones(len(centre) - letters - 1), [lexicon.length] * letters, self.max_guesses
        ]
        return Tuning(SETTINGS, (centre, spread), features.astype(np.float32))

    def describe(self, control: Any) -> str:
        return self.lexicon.words[control]

    def candidates(self, state: Array) -> list[str]:
        """The answers that still fit one state."""
        bits = np.unpackbits(state[: self.layout.left], bitorder="little")
        return [self.lexicon.answers[answer] for answer in np.flatnonzero(bits)]

    @property
    def _table(self) -> Array:
        return self.lexicon.table

    def _blank(self, count: int) -> States:
        return np.zeros((count, 8 * -(-self.layout.width // 8)), np.uint8)

    def _checked(self, controls: Controls) -> Controls:
        """Kernels do not check bounds."""
        if len(controls) and not 0 <= controls.min() <= controls.max() < len(self.lexicon.words):
            raise InputError(f"A policy chose a guess outside {self.control_space}.")
        return controls
