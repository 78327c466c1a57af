"""The rules of Wordle, and the scoring of guesses.

A state is a row of bytes. `Layout` says where each part starts:
    candidates  a bit for each answer that still fits, padded to whole 64-bit words
    left        the guesses left
    greens      for each position, whether its letter is known. Then no other is possible there
    least       for each letter, how often the answer has it at least
    most        and at most
    possible    for each position and letter, whether the letter can stand there
"""

from typing import NamedTuple

import numpy as np

from ...core.numerics.jit import inlined, kernel
from ...core.types import Array, Controls, Disturbances, Floats, Ints, Mask, States

ABSENT, ELSEWHERE, GREEN = range(3)
PAIRWISE = 64  # up to this many candidates, comparing all pairs in vector code beats counting
MAX_BINS = 3**12
ILLEGAL = np.iinfo(np.int64).max
LAST_CHANCE = 2**62  # more than the scores of any two guesses differ by
BLOCK = 128


class Layout(NamedTuple):
    left: int
    greens: int
    least: int
    most: int
    possible: int
    width: int


@kernel
def fill_table(letters: Array, guess_of: Ints, table: Array) -> None:
    """Greens are matched first, then yellows from the left while the letter has copies left."""
    length, words = letters.shape
    narrow = table.dtype.type
    spare = np.empty(words, np.int8)
    for answer, row in enumerate(table):
        secret = letters[:, guess_of[answer]]
        unit = 1
        for i in range(length):
            spare[:] = 0  # the answer's copies of the i-th letter that no green or yellow has taken
            for j in range(length):
                wanted = secret[j]
                earlier = j < i
                ours = letters[i]
                theirs = letters[j]
                for g in range(words):
                    unmatched = theirs[g] != wanted
                    offered = unmatched & (ours[g] == wanted)
                    taken = unmatched & earlier & (ours[g] == theirs[g])
                    spare[g] += np.int8(offered) - np.int8(taken)
            wanted = secret[i]
            ours = letters[i]
            yellow = narrow(unit)
            green = narrow(2 * unit)
            for g in range(words):
                row[g] += green if ours[g] == wanted else yellow if spare[g] > 0 else narrow(0)
            unit *= 3


@kernel
def _candidates(state: Array, at: Layout, out: Ints) -> int:
    """Write the answers that still fit to `out`, and count them."""
    count = 0
    for word, bits in enumerate(state[: at.left].view(np.uint64)):
        if bits:
            for byte in range(8 * word, 8 * word + 8):
                if state[byte]:
                    for bit in range(8):
                        out[count] = 8 * byte + bit
                        count += state[byte] >> bit & 1
    return count


@kernel
def _allow(state: Array, at: Layout, letters: Array, counts: Array, first: int, out: Mask) -> None:
    """Hard mode: which of the words from `first` on keep the greens and reuse the yellows."""
    out[:] = True
    possible = state[at.possible :]
    for position in range(len(letters)):
        if state[at.greens + position]:
            green = letters.dtype.type(possible[position * len(counts) :][: len(counts)].argmax())
            line = letters[position, first:]
            for g in range(len(out)):
                out[g] &= line[g] == green
    for letter in range(len(counts)):
        if state[at.least + letter]:
            least = state[at.least + letter]
            line = counts[letter, first:]
            for g in range(len(out)):
                out[g] &= line[g] >= least


@kernel
def easy_legal(rows: int, words: int) -> Mask:
    return np.ones((rows, words), np.bool_)


@kernel
def hard_legal(states: States, at: Layout, letters: Array, counts: Array) -> Mask:
    legal = np.empty((len(states), letters.shape[1]), np.bool_)
    for k, state in enumerate(states):
        _allow(state, at, letters, counts, 0, legal[k])
    return legal


@kernel
def hard_allows(
    states: States, guesses: Controls, at: Layout, letters: Array, counts: Array
) -> Mask:
    allowed = np.empty(len(states), np.bool_)
    for k, state in enumerate(states):
        _allow(state, at, letters, counts, guesses[k], allowed[k : k + 1])
    return allowed


@kernel
def outcomes(
    states: States, guesses: Controls, at: Layout, table: Array, most: int
) -> tuple[Ints, Disturbances, Floats]:
    """Each feedback that a guess can get, with the share of the candidates that give it."""
    size = len(states) * most
    found = 0
    rows = np.empty(size, np.int64)
    w = np.empty(size, table.dtype)
    shares = np.empty(size)
    members = np.empty(len(table) + 1, np.int64)
    for k, state in enumerate(states):
        count = _candidates(state, at, members)
        first = found
        for answer in members[:count]:
            feedback = table[answer, guesses[k]]
            slot = first
            while slot < found and w[slot] != feedback:
                slot += 1
            if slot == found:
                rows[slot] = k
                w[slot] = feedback
                shares[slot] = 0
                found += 1
            shares[slot] += 1
        for slot in range(first, found):
            shares[slot] /= count
    return rows[:found], w[:found], shares[:found]


@kernel
def draw(states: States, guesses: Controls, noise: Floats, at: Layout, table: Array) -> Array:
    """The feedback from one candidate, picked by the noise."""
    w = np.empty(len(states), table.dtype)
    members = np.empty(len(table) + 1, np.int64)
    for k, state in enumerate(states):
        w[k] = table[members[int(noise[k] * _candidates(state, at, members))], guesses[k]]
    return w


@kernel
def pick(noise: Floats, count: int) -> Ints:
    return (noise * count).astype(np.int64)


@inlined
def _learn(
    states: States, k: int, at: Layout, word: Array, feedback: np.uint64, colours: Array
) -> bool:
    """Add what the colours say to the k-th state's hints. Returns whether they are all green."""
    length = len(word)
    alphabet = at.most - at.least
    three = np.uint64(3)
    for i in range(length):
        colours[i] = feedback % three
        feedback = feedback // three
    won = True
    for i in range(length):
        letter = np.int64(word[i])
        coloured = 0
        here = at.possible + i * alphabet
        for j in range(length):
            coloured += (word[j] == letter) & (colours[j] != ABSENT)
        states[k, at.least + letter] = max(states[k, at.least + letter], coloured)
        if colours[i] == GREEN:
            for other in range(alphabet):
                states[k, here + other] = other == letter
            states[k, at.greens + i] = 1
        else:
            won = False
            states[k, here + letter] = 0
        if colours[i] == ABSENT:
            states[k, at.most + letter] = coloured
            for j in range(0 if coloured else length):
                states[k, at.possible + j * alphabet + letter] = 0
    return won


@inlined
def _sieve(
    states: States, bits: Array, k: int, at: Layout, placed: Array, at_least: Array, letter: int
) -> None:
    """Keep the k-th state's candidates that fit the hints about one letter, 64 at a time.

    `bits` is `states` as 64-bit words. A slice of a row would cost more than the sieving.
    """
    least = np.int64(states[k, at.least + letter])
    most = np.int64(states[k, at.most + letter])
    for j in range(placed.shape[2]):
        bits[k, j] &= at_least[letter, least, j] & ~at_least[letter, most + 1, j]
    for i in range(len(placed) if most else 0):
        possible = states[k, at.possible + i * len(at_least) + letter]
        if states[k, at.greens + i] or not possible:
            flip = np.uint64(0) if possible else ~np.uint64(0)
            for j in range(placed.shape[2]):
                bits[k, j] &= placed[i, letter, j] ^ flip


@kernel
def step(
    states: States,
    guesses: Controls,
    w: Disturbances,
    allowed: Mask,
    at: Layout,
    letters: Array,
    placed: Array,
    at_least: Array,
    penalty: float,
) -> tuple[States, Floats, Mask]:
    after = states.copy()
    costs = np.empty(len(states))
    done = np.empty(len(states), np.bool_)
    bits = after.view(np.uint64)
    word, colours = np.empty((2, len(letters)), letters.dtype)
    for k in range(len(after)):
        won = False
        if allowed[k]:
            for i in range(len(word)):
                word[i] = letters[i, guesses[k]]
            won = _learn(after, k, at, word, np.uint64(w[k]), colours)
            for i in range(len(word)):
                _sieve(after, bits, k, at, placed, at_least, int(word[i]))
        after[k, at.left] = max(after[k, at.left], 1) - 1
        done[k] = won or after[k, at.left] == 0
        costs[k] = 1 + penalty * (done[k] and not won)
    return after, costs, done


@kernel
def observe(states: States, at: Layout) -> Array:
    grid = at.width - at.possible
    alphabet = at.most - at.least
    observations = np.zeros((len(states), 2 * grid + 2 * alphabet + 1), np.float32)
    for k, state in enumerate(states):
        seen = observations[k]
        possible = state[at.possible :]
        counts = state[at.least :]
        for i in range(grid):
            seen[i] = possible[i]
        for i in range(at.least - at.greens):
            if state[at.greens + i]:
                for j in range(i * alphabet, (i + 1) * alphabet):
                    seen[grid + j] = possible[j]
        rest = seen[2 * grid :]
        for i in range(2 * alphabet):
            rest[i] = counts[i]
        seen[-1] = state[at.left]
    return observations


@kernel
def mark_candidates(states: States, at: Layout, placed: Array, at_least: Array) -> None:
    """Set the bits of the answers that fit the hints."""
    bits = states.view(np.uint64)
    for k in range(len(states)):
        bits[k, : placed.shape[2]] = at_least[0, 0]
        for letter in range(len(at_least)):
            _sieve(states, bits, k, at, placed, at_least, letter)


@kernel
def _score(members: Ints, table: Array, rises: Ints, bins: Array, same: Array, out: Ints) -> None:
    """For every guess, Σ f(size) over its groups of candidates. `rises[n]` is f(n + 1) - f(n)."""
    if len(members) <= PAIRWISE or not len(bins):
        out[:] = 0
        for i in range(len(members)):
            same[:] = 0
            ours = table[members[i]]
            for j in range(i):
                theirs = table[members[j]]
                for g in range(len(out)):
                    same[g] += ours[g] == theirs[g]
            for g in range(len(out)):
                out[g] += rises[same[g]]
        return
    feedbacks = np.empty(len(members), table.dtype)
    for g in range(len(out)):
        total = 0
        for i, answer in enumerate(members):
            feedbacks[i] = feedback = table[answer, g]
            total += rises[bins[feedback]]
            bins[feedback] += 1
        for feedback in feedbacks:
            bins[feedback] = 0
        out[g] = total


@kernel
def _separates(members: Ints, table: Array, guess: int) -> bool:
    """Whether every candidate gives this guess a feedback of its own."""
    for i in range(len(members)):
        for j in range(i):
            if table[members[i], guess] == table[members[j], guess]:
                return False
    return True


@kernel
def _smallest(keys: Ints, out: Ints, kept: Ints) -> None:
    """The indices of the smallest keys, in order, the earlier first among equals."""
    kept[:] = ILLEGAL
    for first in range(0, len(keys), BLOCK):
        block = keys[first : first + BLOCK]
        least = ILLEGAL
        for g in range(len(block)):
            least = min(least, block[g])
        for g in range(len(block) if least < kept[-1] else 0):
            place = len(out) - 1
            if block[g] < kept[place]:
                while place and block[g] < kept[place - 1]:
                    kept[place] = kept[place - 1]
                    out[place] = out[place - 1]
                    place -= 1
                kept[place] = block[g]
                out[place] = first + g


@kernel
def best_guesses(
    states: States,
    count: int,
    rises: Ints,
    hard: bool,
    at: Layout,
    table: Array,
    letters: Array,
    counts: Array,
    guess_of: Ints,
) -> Controls:
    """The legal guesses of least score. Ties go to a candidate, then to the alphabet.

    Only a candidate can win with the last guess, so then all of those rank first.
    """
    words = table.shape[1]
    patterns = 3.0 ** len(letters)
    best = np.full((len(states), count), -1)
    kept = np.empty(count, np.int64)
    room = np.empty(len(table) + 1, np.int64)
    keys = np.empty(words, np.int64)
    bins = np.zeros(int(patterns) if patterns <= MAX_BINS else 0, np.uint32)
    same = np.empty(words, table.dtype)
    legal = np.ones(words, np.bool_)
    for k, state in enumerate(states):
        members = room[: _candidates(state, at, room)]
        if count == 1:  # nothing beats a candidate that tells all the others apart
            for answer in members:
                if _separates(members, table, guess_of[answer]):
                    best[k, 0] = guess_of[answer]
                    break
            if best[k, 0] >= 0:
                continue
        _score(members, table, rises, bins, same, keys)
        if hard:
            _allow(state, at, letters, counts, 0, legal)
        for g in range(words):
            keys[g] = 2 * keys[g] + 1 if legal[g] else ILLEGAL
        for answer in members:
            keys[guess_of[answer]] -= LAST_CHANCE if state[at.left] == 1 else 1
        _smallest(keys, best[k], kept)
    return best


@kernel
def advance(
    states: States,
    guess: int,
    feedback: int,
    layout: tuple[int, ...],
    letters: Array,
    placed: Array,
    at_least: Array,
    penalty: float,
) -> tuple[States, float, bool, Array, Array]:
    """One step of one real episode in easy mode, with its observation and mask.

    Numba takes a plain tuple faster than a named one.
    """
    at = Layout(*layout)
    guesses = np.full(1, guess)
    w = np.full(1, feedback)
    legal = np.ones(1, np.bool_)
    after, costs, done = step(states, guesses, w, legal, at, letters, placed, at_least, penalty)
    return after, costs[0], done[0], observe(after, at)[0], np.ones(letters.shape[1], np.int8)
