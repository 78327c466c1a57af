"""Giving each distinct state a number, in the order of first sight."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ..errors import InputError
from ..model import Anything, Model, chunks, row_keys
from ..types import Array, Ints, Key, Mask, States
from .jit import inlined, kernel

MAX_BYTES = 2**30
ENTRY_BYTES = 150  # what a dictionary spends on an entry, beside the key's own bytes


def capacity(states: States) -> int:
    """How many states like these a memo may hold."""
    return MAX_BYTES // (states[:1].nbytes + ENTRY_BYTES)


def as_batch(model: Model, states: Any) -> States:
    """A sequence of a user's states as an array."""
    if isinstance(model.observation_space, Anything) and isinstance(states, list | tuple):
        return model.state_of(np.fromiter(states, object, len(states)))
    if not (batch := np.asarray(states)).ndim:
        raise InputError(f"Expected a batch of states, such as [{states!r}].")
    return batch


def with_room(array: Array, size: int) -> Array:
    """The array, or a copy padded with zeros, with at least `size` rows."""
    if size <= len(array):
        return array
    larger = np.zeros((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    if array.dtype.names and not array.dtype.hasobject:  # NumPy would copy field by field
        larger.view(f"V{array.itemsize}")[: len(array)] = array.view(f"V{array.itemsize}")
    else:
        larger[: len(array)] = array
    return larger


class StateIndex:
    """States share a number if they have equal keys and are given in the same layer.

    Where a state's key is its bytes, as it is by default, a compiled hash table does the work.
    """

    def __init__(self, key: Key | None = None) -> None:
        self._key = None if key is row_keys else key
        self._by_key: dict[tuple[int, Hashable], int] = {}
        self._states = np.empty(0)
        self._layers = np.empty(0, np.int32)
        self._slots = np.empty(0, np.int32)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def states(self) -> States:
        """The first state that got each number."""
        return self._states[: self._count]

    def add(self, states: States, layer: int = 0) -> tuple[Ints, Ints]:
        """The number of each state, and the rows that got new numbers, in that order."""
        if not len(states):
            return np.empty(0, int), np.empty(0, int)
        states = self._make_room(states)
        count = self._count
        if self._key is None:
            numbers, fresh = self._probe(states, layer, insert=True)
        else:
            known = self._by_key
            number = self._by_key.setdefault
            numbers = np.array([number((layer, k), len(known)) for k in self._key(states)], int)
            rows = np.flatnonzero(numbers >= count)[::-1]
            fresh = np.empty(len(known) - count, int)
            fresh[numbers[rows] - count] = rows
            self._states[count : len(known)] = states[fresh]
        self._count += len(fresh)
        return numbers, fresh

    def find(self, states: States, layer: int = 0) -> Ints:
        """The number of each state; -1 if it has none."""
        if not len(states) or not self._count:
            return np.full(len(states), -1)
        cast, intact = self._cast(states)
        if self._key is None:
            numbers = self._probe(cast, layer, insert=False)[0]
        else:
            numbers = np.array([self._by_key.get((layer, k), -1) for k in self._key(cast)], int)
        return np.where(intact, numbers, -1)

    def forget(self, first: int) -> None:
        """Drop the states numbered from `first` on."""
        while len(self._by_key) > first:
            self._by_key.popitem()
        self._count = first
        self._rehash()

    def _probe(self, states: States, layer: int, insert: bool) -> tuple[Ints, Ints]:
        held = _words(self._states)
        words = _words(states)
        return look_up(self._slots, held, self._layers, self._count, words, layer, insert)

    def _cast(self, states: States) -> tuple[States, Mask | bool]:
        """The states in the type of those held, and which of them that leaves unchanged."""
        held = self._states
        if states.shape[1:] != held.shape[1:]:
            raise InputError(
                f"Expected a batch of states that each have the shape {held.shape[1:]}, not an "
                f"array of shape {states.shape}."
            )
        if states.dtype == held.dtype:
            return np.ascontiguousarray(states), True
        with np.errstate(invalid="ignore", over="ignore"):
            cast = np.ascontiguousarray(states, held.dtype)
        return cast, (cast == states).reshape(len(states), -1).all(axis=1)

    def _make_room(self, states: States) -> States:
        """Prepare to hold these states too, and give them the type of those held."""
        held = self._states if self._count else np.zeros((64, *states.shape[1:]), states.dtype)
        if held is self._states:
            cast, intact = self._cast(states)
            if intact is not True and not np.all(intact):
                held = held.astype(np.result_type(held, states))
            else:
                states = cast
        if held is not self._states or self._count + len(states) > len(held):
            self._states = with_room(held, self._count + len(states))
            self._layers = with_room(self._layers, len(self._states))
            self._rehash()
        return np.ascontiguousarray(states, held.dtype)

    def _rehash(self) -> None:
        if self._key is None and len(self._states):
            self._slots = np.full(2 << len(self._states).bit_length(), -1, np.int32)
            refill(self._slots, _words(self._states), self._layers, self._count)


class Memo:
    """A batch function that is computed once for each distinct state. It starts afresh when full.

    Args:
        growth: How many rows the function makes of each state, which sizes its chunks of work.
    """

    def __init__(self, function: Callable[[States], Array], key: Key, growth: int = 1) -> None:
        self.function = function
        self.growth = growth
        self._index = StateIndex(key)
        self._results = np.empty(0)  # by number, with room to spare

    def __call__(self, states: States) -> Array:
        if len(self._index) > capacity(states) // 4:
            self._index.forget(0)
        known = len(self._index)
        numbers, fresh = self._index.add(states)
        new = states[fresh]
        try:
            for part in chunks(new, self.growth):
                results = self.function(new[part])
                kept = self._results if known else results
                self._results = with_room(kept, len(self._index))
                self._results[known : known + len(results)] = results
                known += len(results)
        except BaseException:  # a time limit or Ctrl-C must leave no number without a result
            self._index.forget(known)
            raise
        return self._results[numbers]


def _words(states: States) -> Array:
    """The bytes of each state, eight at a time if they divide so."""
    rows = states.reshape(len(states), -1)
    return rows.view(np.uint8 if rows.shape[1] * rows.itemsize % 8 else np.uint64)


@inlined
def _home(words: Array, row: int, layer: int, slots: Ints) -> np.int64:
    """The slot at which the search for a state begins."""
    mixed = np.uint64(layer) * np.uint64(0xBF58476D1CE4E5B9)
    for i in range(words.shape[1]):
        mixed = (mixed ^ np.uint64(words[row, i])) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return np.int64((mixed * np.uint64(0x94D049BB133111EB)) >> np.uint64(33)) & (len(slots) - 1)


@kernel
def look_up(
    slots: Ints, held: Array, layers: Ints, count: int, words: Array, layer: int, insert: bool
) -> tuple[Ints, Ints]:
    """Open addressing with linear probing."""
    numbers = np.empty(len(words), np.int64)
    fresh = np.empty(len(words), np.int64)
    added = 0
    for row in range(len(words)):
        slot = _home(words, row, layer, slots)
        while slots[slot] >= 0:
            same = layers[slots[slot]] == layer
            for i in range(words.shape[1]):
                same &= held[slots[slot], i] == words[row, i]
            if same:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0 and insert:
            number = slots[slot] = count + added
            for i in range(words.shape[1]):
                held[number, i] = words[row, i]
            layers[number] = layer
            fresh[added] = row
            added += 1
        numbers[row] = slots[slot]
    return numbers, fresh[:added]


@kernel
def refill(slots: Ints, held: Array, layers: Ints, count: int) -> None:
    for number in range(count):
        slot = _home(held, number, layers[number], slots)
        while slots[slot] >= 0:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = number
