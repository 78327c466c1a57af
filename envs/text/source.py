"""What gives the next word its probability."""

from collections.abc import Sequence
from typing import Protocol

from ...core.types import Controls, Floats, Ints, Mask


class Source(Protocol):
    """Words are numbers. A batch of texts is (batch, width), padded with -1 on the left."""

    size: int
    """How many words there are."""
    memory: int
    """How many of the last words bear on the next."""
    shortlist: int
    """How many of the likeliest words rollout should compare."""

    def costs(self, texts: Ints, words: Controls) -> Floats:
        """-log P(word | text)."""

    def best(self, texts: Ints, count: int) -> Controls:
        """The likeliest words that can follow, best first, padded with -1."""

    def possible(self, texts: Ints) -> Mask:
        """Which words can follow."""

    def encode(self, text: str) -> list[int]: ...

    def decode(self, words: Sequence[int]) -> str: ...
