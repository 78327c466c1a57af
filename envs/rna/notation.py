"""States as text: a sequence of bases, and a fold in dot-bracket notation."""

import numpy as np

from ...core.types import Array
from .kernels import BASES, MARKS

_TO_CODES = str.maketrans(BASES + MARKS, "\0\1\2\3\4\5\1\2\3")
_TO_BASES = bytes.maketrans(bytes(range(len(BASES))), BASES.encode())
_TO_MARKS = bytes.maketrans(bytes(range(len(MARKS) + 1)), f" {MARKS}".encode())


def as_state(sequence: str, fold: str, width: int) -> Array:
    codes = (sequence.ljust(width) + fold.ljust(width)).translate(_TO_CODES)
    return np.frombuffer(bytearray(codes, "ascii"), np.int8)


def sequence_of(state: Array) -> str:
    return state[: len(state) // 2].tobytes().translate(_TO_BASES).decode().partition(" ")[0]


def fold_of(state: Array) -> str:
    """As far as it has been decided."""
    return state[len(state) // 2 :].tobytes().translate(_TO_MARKS).decode().partition(" ")[0]


def brackets(fold: str) -> tuple[list[tuple[int, int]], list[int]]:
    """The pairs, and the places of the brackets that are still open."""
    pairs = []
    unclosed = []
    for place, mark in enumerate(fold):
        if mark == "(":
            unclosed.append(place)
        elif mark == ")":
            pairs.append((unclosed.pop(), place))
    return pairs, unclosed


class Fold(str):
    """Dot-bracket text that knows its `sequence`, which an expert may need."""

    sequence: str

    @classmethod
    def of(cls, state: Array) -> "Fold":
        fold = cls(fold_of(state))
        fold.sequence = sequence_of(state)
        return fold

    @property
    def pairs(self) -> set[tuple[int, int]]:
        """Counted from 0."""
        return set(brackets(self)[0])
