"""The rules of spiders and flies, and the nearest-fly policy, as vector code.

A state is the row and column of each spider, then of each fly, as unsigned integers; both of a
caught fly's are all ones. The rules work on a block of `LANES` states side by side, one line of
lanes for each coordinate. Numba widens arithmetic to 64 bits, so results are cast back to keep
the vectors narrow.
"""

import numpy as np

from ...core.numerics.jit import inlined, kernel
from ...core.numerics.noise import uniform
from ...core.types import Array, Controls, Disturbances, Floats, Mask, States, Streams

STAY, UP, DOWN, LEFT, RIGHT = range(5)
LANES = 128
KEPT = 256  # stages whose fly moves are drawn once and shared by all candidate controls


@inlined
def _shift(x: Array, line: int, moves: Array, mover: int, less: int, edge: int) -> None:
    """Move along one axis, whose moves are `less` and `less + 1`. A caught fly is past the wall."""
    narrow = x.dtype.type
    for k in range(LANES):
        way = moves[mover, k]
        at = x[line, k]
        back = (way == narrow(less)) & (narrow(at - 1) < narrow(edge))
        on = (way == narrow(less + 1)) & (at < narrow(edge))
        x[line, k] = at + on - back


@inlined
def _catch(x: Array, fly: int, spiders: int, hit: Array) -> None:
    narrow = x.dtype.type
    for k in range(LANES):
        hit[k] = 0
    for i in range(spiders):
        for k in range(LANES):
            here = (x[2 * i, k] == x[2 * fly, k]) & (x[2 * i + 1, k] == x[2 * fly + 1, k])
            hit[k] |= narrow(-np.int64(here))
    for k in range(LANES):
        x[2 * fly, k] |= hit[k]
    for k in range(LANES):
        x[2 * fly + 1, k] |= hit[k]


@inlined
def _advance(x: Array, u: Array, w: Array, edge: int, running: Array, scratch: Array) -> None:
    """One stage: the spiders move and catch, then each fly moves and may be caught."""
    narrow = x.dtype.type
    spiders = len(u)
    for i in range(spiders):
        _shift(x, 2 * i, u, i, UP, edge)
        _shift(x, 2 * i + 1, u, i, LEFT, edge)
    for k in range(LANES):
        running[k] = 0
    for j in range(len(w)):
        fly = spiders + j
        _catch(x, fly, spiders, scratch)
        _shift(x, 2 * fly, w, j, UP, edge)
        _shift(x, 2 * fly + 1, w, j, LEFT, edge)
        _catch(x, fly, spiders, scratch)
        for k in range(LANES):
            running[k] |= x[2 * fly, k] <= narrow(edge)


@inlined
def _chase(x: Array, u: Array, edge: int, nearest: Array) -> None:
    """Point each spider at its nearest free fly."""
    narrow = x.dtype.type
    spiders = len(u)
    for i in range(spiders):
        for k in range(LANES):
            nearest[k] = narrow(-1)
            u[i, k] = STAY
        for fly in range(spiders, len(x) // 2):
            for k in range(LANES):
                row = x[2 * i, k]
                col = x[2 * i + 1, k]
                fly_row = x[2 * fly, k]
                fly_col = x[2 * fly + 1, k]
                rows = narrow(max(row, fly_row) - min(row, fly_row))
                cols = narrow(max(col, fly_col) - min(col, fly_col))
                distance = narrow(rows + cols) if fly_row <= narrow(edge) else narrow(-1)
                vertical = narrow(DOWN) if fly_row > row else narrow(UP)
                sideways = narrow(RIGHT) if fly_col > col else narrow(LEFT)
                way = vertical if rows >= cols else sideways
                best = nearest[k]
                kept = u[i, k]
                u[i, k] = way if distance < best else kept
                nearest[k] = min(best, distance)


@inlined
def _fly_move(noise: float) -> int:
    return int(noise * 5)


@inlined
def _load(block: Array, batch: Array, first: int) -> None:
    for k in range(min(LANES, len(batch) - first)):
        for line in range(len(block)):
            block[line, k] = batch[first + k, line]


@inlined
def _store(block: Array, batch: Array, first: int) -> None:
    for k in range(min(LANES, len(batch) - first)):
        for line in range(len(block)):
            batch[first + k, line] = block[line, k]


@inlined
def _spread(block: Array, rows: Array, width: int) -> None:
    """Copy each row into `width` lanes. The last also fills the lanes that are left over."""
    for i in range(len(rows)):
        for line in range(len(block)):
            value = rows[i, line]
            lanes = block[line, i * width :]
            for k in range(width if i < len(rows) - 1 else len(lanes)):
                lanes[k] = value


@kernel
def scatter(noise: Floats, cells: int) -> Array:
    """Distinct cells for each row, by the first steps of Fisher and Yates's shuffle."""
    drawn = np.empty(noise.shape, np.int64)
    swapped = np.empty(noise.shape[1], np.int64)
    for row in range(len(noise)):
        for i in range(noise.shape[1]):
            swapped[i] = place = i + int(noise[row, i] * (cells - i))
            for j in range(i - 1, -1, -1):  # undo the earlier swaps, to see what lies there now
                place = j if place == swapped[j] else place
            drawn[row, i] = place
    return drawn


@kernel
def fly_moves(noise: Floats) -> Disturbances:
    """The move that each uniform number stands for."""
    w = np.empty(noise.shape, np.uint8)
    for row, fly in np.ndindex(len(noise), noise.shape[1]):
        w[row, fly] = _fly_move(float(noise[row, fly]))
    return w


@kernel
def step(states: States, controls: Controls, moves: Disturbances, edge: int) -> tuple[States, Mask]:
    """The next states, and which of them have no free fly."""
    after = np.empty_like(states)
    done = np.empty(len(states), np.bool_)
    x = np.zeros((states.shape[1], LANES), states.dtype)
    u = np.zeros((controls.shape[1], LANES), states.dtype)
    w = np.zeros((moves.shape[1], LANES), states.dtype)
    running = np.empty(LANES, states.dtype)
    scratch = np.empty(LANES, states.dtype)
    for first in range(0, len(states), LANES):
        _load(x, states, first)
        _load(u, controls, first)
        _load(w, moves, first)
        _advance(x, u, w, edge, running, scratch)
        _store(x, after, first)
        for k in range(min(LANES, len(states) - first)):
            done[first + k] = not running[k]
    return after, done


@kernel
def chase(states: States, spiders: int, edge: int) -> Controls:
    """The nearest-fly policy's moves."""
    controls = np.empty((len(states), spiders), np.int64)
    x = np.zeros((states.shape[1], LANES), states.dtype)
    u = np.empty((spiders, LANES), states.dtype)
    scratch = np.empty(LANES, states.dtype)
    for first in range(0, len(states), LANES):
        _load(x, states, first)
        _chase(x, u, edge, scratch)
        _store(u, controls, first)
    return controls


@kernel
def simulate(
    states: States, controls: Controls, streams: Streams, stages: int, edge: int
) -> tuple[Floats, int]:
    """Apply each control and then chase, once for each stream, without leaving the cache.

    Returns the stages spent, (states, streams), and how many simulations had not ended.
    """
    narrow = states.dtype.type
    spiders = controls.shape[1]
    flies = states.shape[1] // 2 - spiders
    costs = np.empty((len(states), len(streams)))
    unfinished = 0
    x = np.empty((states.shape[1], LANES), narrow)
    u = np.empty((spiders, LANES), narrow)
    w = np.empty((KEPT + 1, flies, LANES), narrow)
    running = np.empty(LANES, narrow)
    scratch = np.empty(LANES, narrow)
    spent = np.empty(LANES, np.int32)
    lane_streams = np.empty(LANES, np.uint64)
    for first in range(0, len(streams), LANES):
        count = min(LANES, len(streams) - first)
        drawn = 0
        abreast = LANES // count  # with few streams, several controls share the lanes
        for k in range(LANES):
            lane_streams[k] = streams[first + k % count]
        for pair in range(0, len(states), abreast):
            _spread(x, states[pair : pair + abreast], count)
            _spread(u, controls[pair : pair + abreast], count)
            for k in range(LANES):
                spent[k] = 0
                running[k] = 1
            for stage in range(stages):
                slot = min(stage, KEPT)
                if stage >= drawn:
                    for j in range(flies):
                        for k in range(LANES):
                            w[slot, j, k] = _fly_move(uniform(lane_streams[k], stage * flies + j))
                    drawn = min(stage + 1, KEPT)
                for k in range(LANES):
                    spent[k] += running[k]
                _advance(x, u, w[slot], edge, running, scratch)
                left = narrow(0)
                for k in range(LANES):
                    left = narrow(left | running[k])
                if not left:
                    break
                _chase(x, u, edge, scratch)
            for i in range(min(abreast, len(states) - pair)):
                for k in range(count):
                    costs[pair + i, first + k] = spent[i * count + k]
                    unfinished += running[i * count + k]
    return costs, unfinished


@kernel
def open_moves(states: States, spiders: int, edge: int) -> Mask:
    """The moves that do not run into a wall."""
    legal = np.ones((len(states), spiders, 5), np.bool_)
    for k, i in np.ndindex(len(states), spiders):
        row = states[k, 2 * i]
        col = states[k, 2 * i + 1]
        legal[k, i, UP] = row > 0
        legal[k, i, DOWN] = row < edge
        legal[k, i, LEFT] = col > 0
        legal[k, i, RIGHT] = col < edge
    return legal


@kernel
def observe(states: States, spiders: int, edge: int) -> Array:
    width = states.shape[1]
    observations = np.zeros((len(states), width + width // 2 - spiders), np.float32)
    for k, piece in np.ndindex(len(states), width // 2):
        if states[k, 2 * piece] <= edge:
            observations[k, 2 * piece] = states[k, 2 * piece] / edge
            observations[k, 2 * piece + 1] = states[k, 2 * piece + 1] / edge
            if piece >= spiders:
                observations[k, width + piece - spiders] = 1
    return observations


@kernel
def read_back(observations: Array, spiders: int, edge: int, states: States) -> None:
    width = states.shape[1]
    for k, line in np.ndindex(len(states), width):
        free = line < 2 * spiders or observations[k, width + line // 2 - spiders] > 0.5
        states[k, line] = round(float(observations[k, line]) * edge) if free else -1


@kernel
def advance(
    states: States, control: Array, noise: Floats, edge: int
) -> tuple[States, bool, Array, Array]:
    """One step of one real episode, with its observation and mask."""
    after, done = step(states, control.reshape(1, -1), fly_moves(noise.reshape(1, -1)), edge)
    mask = open_moves(after, len(control), edge)[0].view(np.int8)
    return after, done[0], observe(after, len(control), edge)[0], mask


def pieces(state: Array, spiders: int, size: int) -> tuple[list[list[int]], list[list[int]]]:
    """The cells of the spiders, and of the free flies, in one state."""
    cells = state.reshape(-1, 2).tolist()
    return cells[:spiders], [cell for cell in cells[spiders:] if cell[0] < size]
