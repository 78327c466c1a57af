"""An n-gram model of a user's text."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from ...core import checks
from ...core.errors import InputError, unknown
from ...core.io.files import FilePath, numbered_lines
from ...core.types import Ints
from .chain import WordChain, find

MAX_CHARACTERS = 50_000_000
MAX_ORDER = 8
# A word runs up to a space or a punctuation mark, so that combining marks stay inside it.
MARK = r"!-/:-@\[-`{-~¡«»¿\u2010-\u2027\u3001-\u3011।"
WORD = re.compile(rf"[^\s{MARK}]+(?:['-][^\s{MARK}]+)*|\S")
PLAIN = str.maketrans("‘’“”", "''\"\"", "\ufeff\u200b\u00ad")


def split(text: str) -> list[str]:
    """Words in lower case, and punctuation marks."""
    return WORD.findall(unicodedata.normalize("NFKC", text).translate(PLAIN).lower())


class NGrams(WordChain):
    """The context is the longest run of last words, up to `order` - 1, that the text goes on from.

    Contexts of k words are numbered by their first word and the context that the other k - 1 make.
    """

    def __init__(self, path: FilePath, order: int) -> None:
        self.memory = checks.integer("order", order, 2, MAX_ORDER) - 1
        self.numbers: dict[str, int] = {}
        lines = numbered_lines("text", path, MAX_CHARACTERS)
        number = self.numbers.setdefault
        text = np.fromiter((number(x, len(self.numbers)) for _, y in lines for x in split(y)), int)
        if len(text) <= self.memory:
            raise InputError(f"{path} has {len(text)} words, which is fewer than order={order}.")
        self.words = list(self.numbers)
        size = len(self.numbers)

        self._levels: list[tuple[int, Ints]] = []  # each length's first number, and its keys
        contexts = np.zeros(len(text), int)
        first = 1
        arcs = [text]
        for length in range(1, self.memory + 1):
            keys, inverse = np.unique(contexts[1:] * size + text[:-length], return_inverse=True)
            self._levels.append((first, keys))
            contexts = first + inverse
            first = first + len(keys)
            arcs.append(contexts * size + text[length:])
        distinct, counts = np.unique(np.concatenate(arcs), return_counts=True)
        super().__init__(size, distinct // size, distinct % size, counts.astype(float))

    def contexts(self, texts: Ints) -> Ints:
        contexts = np.zeros(len(texts), np.int64)
        going = np.ones(len(texts), bool)
        for words, (first, keys) in zip(texts.T[::-1], self._levels, strict=False):
            places, found = find(keys, contexts * self.size + words)
            going &= found & (words >= 0)
            contexts = np.where(going, first + places, contexts)
        return contexts

    def encode(self, text: str) -> list[int]:
        """Only the words that the next one depends on have to be in the text."""
        words = split(text)[-self.memory :]
        while len(words) > 1 and not set(words) <= self.numbers.keys():
            del words[0]
        if words and words[-1] not in self.numbers:
            raise unknown("word", words[-1], self.words)
        return [self.numbers[word] for word in words]

    def decode(self, words: Sequence[int]) -> str:
        return re.sub(r" (?=[.,;:!?)])", "", " ".join(self.words[word] for word in words))
