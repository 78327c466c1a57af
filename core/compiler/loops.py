"""The kernels of a compiled class: its batch methods, and the simulator's loop.

Only the constructor runs in Python. The other methods are translated with the user's, and an `if`
on an attribute is settled then. `states` is a flat array with `self.width` words for each row.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..numerics.costs import TIE
from ..problems.habits import Habits
from ..problems.plain_controls import PlainContinuousControls, StateControls
from ..problems.reach import Reach
from ..types import Array, Floats, Ints, Mask, Streams
from . import arena
from .controls import ByState, Continuous, Listed
from .rng import reseeded, rng_at, uniform
from .runtime import deep_copy, fetch_and_add, pairs, real
from .scope import Picker
from .trial import Shapes

SHARED_STAGES = 4096  # whose disturbances are kept for the other controls
CLAIMED, FINISHED = 0, 8  # places of the threads' two counters, on separate cache lines
SPINS = 20_000  # about 100 µs, in which the last thread usually finishes


class Loops:
    """The kernels for one class and one policy.

    Args:
        model: The `Lifted` model of the class.
        function: The policy, or the terminal value. None is the random policy.
        is_random: Whether that policy takes `rng`.
    """

    def __init__(
        self,
        model: Any,
        shapes: Shapes,
        habits: Habits,
        function: Callable[..., Any] | None,
        is_random: bool,
    ) -> None:
        self.problem = model.problem
        self.function: Any = function
        self.is_random = is_random
        self.state = shapes.state
        self.width = shapes.state.width
        self.given = shapes.given
        self.drawn = shapes.drawn
        self.is_deterministic = not model.noise_size
        self.only_samples = model.only_samples
        if "outcomes" in model.methods:
            self.pick: Any = Picker(model.problem.outcomes, shapes.given.cast)
        self.is_constrained = model.has("violation")
        self.shares_w = habits.shares_w and shapes.drawn is not None
        copies = habits.need_copies
        self.policy_copies = "policy" in copies
        self.chance_copies = not copies.isdisjoint(["outcomes", "disturbance"])
        self.violation_copies = "violation" in copies
        self.w_copies = "w" in copies
        is_assigned = any(each.is_assigned for each in shapes.layouts.records.values())
        copies_arrays = "copy" in Reach(model.problem.step, function).names_read
        self.moves_state = self.state.is_mutable and copies_arrays and not is_assigned
        self.memo_width = 1 + shapes.control.width if shapes.control else 0
        self.controls: Any
        if isinstance(model.control_set, PlainContinuousControls):
            self.controls = Continuous(model.control_set)
        elif isinstance(model.control_set, StateControls):
            assert shapes.control is not None
            self.controls = ByState(model, shapes.control, copies)
        else:
            self.controls = Listed(model, shapes.layouts, copies)

    def simulate(
        self,
        states: Array,
        firsts: Array,
        streams: Streams,
        stages: tuple[int, int],
        weights: tuple[float, float],
        results: tuple[Floats, Floats, Mask, Array],
        progress: Ints,
        grain: int,
        patience: int,
        address: int,
    ) -> None:
        """Each state on each stream, stream by stream; or each state on a stream of its own.

        Every thread runs this, and claims `grain` simulations at a time. `weights` are the first
        stage's and the discount. `firsts` is empty if the policy chooses at the first stage too.
        """
        costs, violations, running, ends = results
        rng = rng_at(address)
        scratch = np.empty(2 * self.width, np.int64)
        mask = np.empty(self.controls.width, np.bool_)
        if self.shares_w:
            shared = np.empty(min(stages[1], SHARED_STAGES) * self.drawn.width, np.int64)
        rows = len(states) // self.width
        decoded = np.zeros(rows * self.memo_width, np.int64)
        per_stream = len(costs) // len(streams)
        while True:
            claimed = fetch_and_add(progress, CLAIMED, grain)
            if claimed >= len(costs):
                break
            last = min(claimed + grain, len(costs))
            row = claimed % rows
            column = claimed // per_stream
            column_end = (column + 1) * per_stream
            drawn = stages[0]
            for number in range(claimed, last):
                if number == column_end:
                    column += 1
                    column_end += per_stream
                    drawn = stages[0]
                stream = streams[column]
                arena.clear()
                state = self.own_state(states, row, scratch)
                weight = weights[0]
                total = gains = violated = 0.0
                done = False
                for stage in range(stages[0], stages[1]):
                    if stage == stages[0] and len(firsts):
                        control = self.first_control(state, firsts, row, decoded)
                    else:
                        control = self.choose(state, ~stream, stage, mask, rng)
                    if not self.shares_w:
                        w = self.draw(state, control, uniform(stream, stage), rng)
                    elif stage < drawn:
                        w = self.recall(shared, stage)
                    else:
                        w = self.drawn.cast(self.draw(state, control, uniform(stream, stage), rng))
                        if stage < SHARED_STAGES:
                            self.drawn.store(w, shared, stage * self.drawn.width)
                            drawn += 1
                    state, cost, done = self.advance(state, control, w)
                    total += weight * cost
                    gains -= min(weight * cost, 0.0)
                    if self.is_constrained:
                        violated += weight * self.violation_of(state)
                    if done:
                        break
                    weight *= weights[1]
                    if self.moves_state:  # out of the arena, to the half that it was not in
                        half = (stage - stages[0] + 1) % 2 * self.width
                        self.state.store(state, scratch, half)
                        state = self.state.load(scratch, half)
                    if self.moves_state or not self.state.is_mutable:
                        arena.clear()
                costs[number] = 0.0 if abs(total) < TIE * gains else total
                if self.is_constrained:
                    violations[number] = violated
                if not done and len(ends):
                    running[number] = True
                    self.state.store(state, ends, number * self.width)
                row = row + 1 if row + 1 < rows else 0
            fetch_and_add(progress, FINISHED, last - claimed)
        for _ in range(patience):  # which is quicker than sleeping until the other threads wake us
            if fetch_and_add(progress, FINISHED, 0) == len(costs):
                break

    def record(
        self,
        states: Array,
        streams: Streams,
        stages: int,
        discount: float,
        results: tuple[Floats, Floats, Ints, Array],
        plans: Array,
        address: int,
    ) -> None:
        """One simulation from each state, with its controls and its last state.

        Its length is 0 if it has not ended.
        """
        costs, violations, lengths, ends = results
        rng = rng_at(address)
        scratch = np.empty(self.width, np.int64)
        mask = np.empty(self.controls.width, np.bool_)
        for row, stream in enumerate(streams):
            state = self.own_state(states, row, scratch)
            weight = 1.0
            gains = 0.0
            for stage in range(stages):
                control = self.choose(state, ~stream, stage + 1, mask, rng)
                self.controls.encode(state, control, plans, row * stages + stage)
                w = self.draw(state, control, uniform(stream, stage + 1), rng)
                state, cost, done = self.advance(state, control, w)
                costs[row] += weight * cost
                gains -= min(weight * cost, 0.0)
                if self.is_constrained:
                    violations[row] += weight * self.violation_of(state)
                if done:
                    lengths[row] = stage + 1
                    break
                weight *= discount
            costs[row] *= abs(costs[row]) >= TIE * gains
            self.state.store(state, ends, row * self.width)

    # The model's batch methods.

    def step_drawing(
        self,
        states: Array,
        actions: Array,
        numbers: Floats,
        results: tuple[Array, Floats, Mask],
        address: int,
    ) -> None:
        after, costs, done = results
        scratch = np.empty(self.width, np.int64)
        for row in range(len(costs)):
            state = self.own_state(states, row, scratch)
            control = self.controls.decode(state, actions, row)
            w = self.draw(state, control, numbers[row], rng_at(address))
            state, costs[row], done[row] = self.advance(state, control, w)
            self.state.store(state, after, row * self.width)

    def step_given(
        self, states: Array, actions: Array, given: Array, results: tuple[Array, Floats, Mask]
    ) -> None:
        after, costs, done = results
        scratch = np.empty(self.width, np.int64)
        for row in range(len(costs)):
            state = self.own_state(states, row, scratch)
            control = self.controls.decode(state, actions, row)
            w = deep_copy(self.given.load(given, row * self.given.width))
            state, costs[row], done[row] = self.advance(state, control, w)
            self.state.store(state, after, row * self.width)

    def outcomes(
        self, states: Array, actions: Array, rows: Ints, given: Array, probabilities: Floats
    ) -> int:
        """Returns how many there are. Those that find no room are only counted."""
        scratch = np.empty(self.width, np.int64)
        count = 0
        for row in range(len(states) // self.width):
            state = self.own_state(states, row, scratch)
            total = 0.0
            control = self.controls.decode(state, actions, row)
            for w, probability in pairs(self.problem.outcomes(state, control)):
                total += probability if probability >= 0 else np.inf
                if count < len(rows):
                    rows[count] = row
                    probabilities[count] = probability
                    self.given.store(self.given.cast(w), given, count * self.given.width)
                count += 1
            if not abs(total - 1) <= 1e-9:
                raise ValueError("the probabilities do not sum to 1")
        return count

    def nominal(self, states: Array, actions: Array, given: Array) -> None:
        scratch = np.empty(self.width, np.int64)
        for row in range(len(states) // self.width):
            state = self.own_state(states, row, scratch)
            w = self.problem.nominal(state, self.controls.decode(state, actions, row))
            self.given.store(self.given.cast(w), given, row * self.given.width)

    def legal(self, states: Array, mask: Mask) -> None:
        scratch = np.empty(self.width, np.int64)
        for row in range(len(states) // self.width):
            state = self.own_state(states, row, scratch)
            self.controls.mark_legal(state, mask, row * self.controls.width)

    def violation(self, states: Array, violations: Floats) -> None:
        scratch = np.empty(self.width, np.int64)
        for row in range(len(violations)):
            violations[row] = self.violation_of(self.own_state(states, row, scratch))

    def act(self, states: Array, numbers: Floats, actions: Array, address: int) -> None:
        scratch = np.empty(self.width, np.int64)
        for row in range(len(numbers)):
            state = self.own_state(states, row, scratch)
            control = self.ask_policy(state, numbers[row], rng_at(address))
            self.controls.encode(state, control, actions, row)

    def rank(self, states: Array, room: int, actions: Array, lengths: Ints) -> None:
        scratch = np.empty(self.width, np.int64)
        for row in range(len(lengths)):
            state = self.own_state(states, row, scratch)
            for control in self.problem.rank(deep_copy(state)):
                if lengths[row] < room:
                    self.controls.encode(state, control, actions, row * room + lengths[row])
                    lengths[row] += 1

    def features(self, states: Array, features: Floats) -> None:
        scratch = np.empty(self.width, np.int64)
        for row in range(len(features)):
            own = np.asarray(self.problem.features(self.own_state(states, row, scratch))).ravel()
            if len(own) != features.shape[1]:
                raise ValueError("features must return equally many numbers for each state")
            for place, number in enumerate(own):
                features[row, place] = number

    def value(self, states: Array, values: Floats) -> None:
        scratch = np.empty(self.width, np.int64)
        for row in range(len(values)):
            values[row] = real(self.function(self.own_state(states, row, scratch)))

    # Their pieces.

    def own_state(self, states: Array, row: int, scratch: Array) -> Any:
        """The state of a row. Its arrays lie in `scratch`, where they may be changed."""
        if not self.state.is_mutable:
            return self.state.load(states, row * self.width)
        for place in range(self.width):
            scratch[place] = states[row * self.width + place]
        return self.state.load(scratch, 0)

    def first_control(self, state: Any, firsts: Array, row: int, decoded: Array) -> Any:
        """Where the state lists its controls, it does so once for all its simulations."""
        if not self.memo_width:
            return self.controls.decode(state, firsts, row)
        at = row * self.memo_width
        if not decoded[at]:
            decoded[at] = True
            self.controls.part.store(self.controls.decode(state, firsts, row), decoded, at + 1)
        return self.controls.part.load(decoded, at + 1)

    def choose(self, state: Any, stream: np.uint64, stage: int, mask: Mask, rng: Any) -> Any:
        if self.function is None:
            return self.controls.at_random(state, stream, stage, mask)
        return self.controls.normalise(self.ask_policy(state, uniform(stream, stage), rng))

    def ask_policy(self, state: Any, number: float, rng: Any) -> Any:
        own = deep_copy(state) if self.policy_copies else state
        return self.function(own, reseeded(rng, number)) if self.is_random else self.function(own)

    def draw(self, state: Any, control: Any, number: float, rng: Any) -> Any:
        if self.is_deterministic:
            return None
        own = deep_copy(state) if self.chance_copies else state
        if self.only_samples:
            w = self.problem.disturbance(own, control, reseeded(rng, number))
        else:
            w = self.pick(own, control, number)
        return deep_copy(w) if self.w_copies else w

    def recall(self, shared: Array, stage: int) -> Any:
        w = self.drawn.load(shared, stage * self.drawn.width)
        return deep_copy(w) if self.w_copies else w

    def advance(self, state: Any, control: Any, w: Any) -> tuple[Any, float, bool]:
        after, cost, done = self.problem.step(state, control, w)
        return self.state.cast(after), real(cost), bool(done)

    def violation_of(self, state: Any) -> float:
        return real(self.problem.violation(deep_copy(state) if self.violation_copies else state))
