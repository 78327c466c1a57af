"""The words of a game, and the feedback of every guess on every answer."""

import functools
import string
from typing import Any

import numpy as np

from ...core.errors import InputError, TooLargeError, nearest
from ...core.types import Array, Ints
from . import kernels
from .spelling import capitals, is_turkic, letters_of, normalise
from .wordlists import SHIPPED, WordList, read_lists

COLOURS = "BYG"
MAX_LENGTH = 40
MAX_LETTERS = 3000
MAX_TABLE_BYTES = 2**31


class Lexicon:
    """Immutable, so that copies of an environment share it and pickles carry only the words."""

    def __init__(self, answers: tuple[str, ...], words: tuple[str, ...]) -> None:
        self.answers = answers
        self.words = words
        spelled = [letters_of(word) for word in words]
        self.length = len(spelled[0])
        self.alphabet = tuple(sorted(set(string.ascii_lowercase).union(*spelled)))
        self._turkic = is_turkic("".join(self.alphabet))
        if self.length > MAX_LENGTH or len(self.alphabet) > MAX_LETTERS:
            raise TooLargeError(
                f"Words may be {MAX_LENGTH} letters long, from an alphabet of {MAX_LETTERS:,}."
            )
        self.feedback_type = np.min_scalar_type(3**self.length - 1)
        if len(answers) * len(words) * self.feedback_type.itemsize > MAX_TABLE_BYTES:
            raise TooLargeError(
                f"The feedback of {len(words):,} guesses on {len(answers):,} answers would pass "
                f"the limit of {MAX_TABLE_BYTES >> 30} GiB. Use shorter lists."
            )
        self._indices = {word: index for index, word in enumerate(words)}
        self.guess_of: Ints = np.array([self._indices[answer] for answer in answers])
        """Each answer's index among the words."""
        numbers = {letter: number for number, letter in enumerate(self.alphabet)}
        letters = np.array([[numbers[letter] for letter in word] for word in spelled])
        self.letters = np.ascontiguousarray(letters.T, np.min_scalar_type(len(numbers)))
        """(position, word): an index into the alphabet."""
        self.counts = np.zeros((len(self.alphabet), len(words)), np.uint8)
        """(letter, word): how often it occurs."""
        np.add.at(self.counts, (self.letters, np.arange(len(words))), 1)
        alphabet = np.arange(len(self.alphabet))[:, None]
        often = np.arange(self.length + 2)[:, None]
        self.placed = _bit_sets(self.letters[:, None, self.guess_of] == alphabet)
        """(position, letter): the answers that have the letter there."""
        self.at_least = _bit_sets(self.counts[:, None, self.guess_of] >= often)
        """(letter, count): the answers that have it at least so often."""

    @functools.cached_property
    def table(self) -> Array:
        """(answer, guess): the colours as a number in base 3, the first letter's lowest."""
        table = np.zeros((len(self.answers), len(self.words)), self.feedback_type)
        kernels.fill_table(self.letters, self.guess_of, table)
        return table

    def index(self, word: str) -> int:
        """The action that guesses a word, typed in any letter case."""
        index = self._indices.get(self.normalise(word))
        if index is None:
            match = nearest(word, self.words)
            hint = f" Did you mean {match!r}?" if match else ""
            raise InputError(f"{word!r} is not among the allowed guesses.{hint}")
        return index

    def normalise(self, typed: str) -> str:
        """As `words` would spell it."""
        return normalise(typed, self._turkic)

    def capitals(self, word: str) -> str:
        return capitals(word, self._turkic)

    def colours(self, feedback: int) -> str:
        return _colours(int(feedback), self.length)

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared, (self.answers, self.words)

    def __deepcopy__(self, memo: object) -> "Lexicon":
        return self


@functools.lru_cache(maxsize=3**6)
def _colours(feedback: int, length: int) -> str:
    return "".join(COLOURS[feedback // 3**place % 3] for place in range(length))


def _bit_sets(members: Array) -> Array:
    """Pack the last axis into 64-bit words."""
    padded = np.pad(members, [(0, 0), (0, 0), (0, -members.shape[2] % 64)])
    return np.ascontiguousarray(np.packbits(padded, axis=2, bitorder="little")).view(np.uint64)


def load_lexicon(answers: WordList | None, guesses: WordList | None) -> Lexicon:
    """The shipped guesses go with the shipped answers. Users' answers are their own guesses."""
    if answers is None:
        answers = SHIPPED / "answers.txt"
        guesses = SHIPPED / "guesses.txt" if guesses is None else guesses
    if guesses is None:
        secrets = others = read_lists(answers=answers)[0]
    else:
        secrets, others = read_lists(answers=answers, guesses=guesses)
    ours, theirs = (len(letters_of(words[0])) for words in (secrets, others))
    if ours != theirs:
        raise InputError(f"The answers have {ours} letters, and the guesses have {theirs}.")
    return _shared(secrets, tuple(sorted({*secrets, *others})))


@functools.lru_cache(maxsize=2)
def _shared(answers: tuple[str, ...], words: tuple[str, ...]) -> Lexicon:
    return Lexicon(answers, words)
