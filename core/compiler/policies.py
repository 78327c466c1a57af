"""The policies, terminal values and simulations of a compiled class."""

import contextlib
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..agent import note
from ..model import Played, Simulations
from ..numerics.costs import stages_that_count
from ..numerics.threads import pool
from ..policy import Policy
from ..problems.plain_policy import PlainPolicy, legal_ones_of
from ..types import Array, Controls, Floats, States
from . import replay
from .loops import FINISHED, SPINS
from .messages import CompileError

KERNEL_ERRORS = ArithmeticError, AssertionError, LookupError, TypeError, ValueError
THREAD_SECONDS = 40e-6  # a shorter job is done before another thread wakes
JOBS_PER_THREAD = 64
NO_WORDS = np.empty(0, np.int64)


class _CompiledFunction:
    """A function of one state. It is compiled on first use, and checked against itself in Python.

    One that is no member of the class may be anything, such as a network. If it cannot be compiled
    it runs in Python, and the decision says so.
    """

    def __init__(self, model: Any, in_python: PlainPolicy, use: str) -> None:
        self.model = model
        self.function = in_python.function
        self.in_python = in_python
        self.use = use
        self.obstacle: str | None = None

    def program(self) -> Any:
        """None if it runs in Python."""
        if self.obstacle is None:
            try:
                program = self.model.program(self.in_python, self.use)
                if not program.is_replayed:
                    self.replay(program)
                    program.is_replayed = True
                return program
            except CompileError as error:
                if self.function in [*self.model.policies.values(), *self.model.values.values()]:
                    raise
                self.obstacle = " ".join(str(error).split())
        note(f"{getattr(self.function, '__name__', 'a function')} runs in Python. {self.obstacle}")
        return None

    def replay(self, program: Any) -> None:
        raise NotImplementedError


class CompiledPolicy(_CompiledFunction, Policy):
    def __init__(self, model: Any, in_python: PlainPolicy) -> None:
        super().__init__(model, in_python, "policy")
        self.noise_size = in_python.noise_size
        self.ranks = in_python.ranks

    def controls(self, states: States, noise: Floats) -> Controls:
        if (program := self.program()) is None:
            return self.in_python.controls(self.model.observe(states), noise)
        return self._act(program, states, noise)

    def best(self, states: States, count: int) -> Controls:
        model = self.model
        control_set = model.control_set
        room = control_set.count
        ranked = np.empty((len(states), room, *control_set.shape), np.int64)
        lengths = np.zeros(len(states), np.int64)
        arguments = model.words(states), room, ranked.reshape(-1), lengths
        model.run("rank", arguments, lambda: self.in_python.best(model.observe(states), room))
        rankings = (row[:length] for row, length in zip(ranked, lengths, strict=True))
        return legal_ones_of(rankings, model, states, count)

    def replay(self, program: Any) -> None:
        states = self.model.sample.states
        noise = np.random.default_rng(0).random((len(states), self.noise_size))
        compiled = self._act(program, self.model.pack(states), noise)
        replay.compare(self.function, states, compiled, self.in_python.controls(states, noise))

    def _act(self, program: Any, states: States, noise: Floats) -> Controls:
        model = self.model
        control_set = model.control_set
        numbers = noise[:, 0].copy() if self.noise_size else np.zeros(len(states))
        kind = np.int64 if control_set.finite else np.float64
        controls = np.empty((len(numbers), *control_set.shape), kind)
        arguments = (
            model.words(states[: len(numbers)]),
            numbers,
            controls.reshape(-1),
            model.address,
        )
        model.call(
            program, "act", arguments, lambda: self.in_python.controls(model.observe(states), noise)
        )
        return controls


class CompiledValue(_CompiledFunction):
    def __init__(self, model: Any, function: Callable[[Any], Any]) -> None:
        super().__init__(model, PlainPolicy(model.python, function, False), "value")

    def __call__(self, states: States) -> Floats:
        program = self.program()
        return self._in_python(states) if program is None else self._value(program, states)

    def replay(self, program: Any) -> None:
        states = self.model.sample.states
        compiled = self._value(program, self.model.pack(states))
        replay.compare(self.function, states, compiled, self._in_python(states))

    def _value(self, program: Any, states: States) -> Floats:
        values = np.empty(len(states))
        arguments = self.model.words(states), values
        self.model.call(program, "value", arguments, partial(self._in_python, states))
        return values

    def _in_python(self, states: States) -> Floats:
        return self.model.python.on_batches(self.function, float)(self.model.observe(states))


class CompiledLoop:
    """A `SimulationLoop`. After an error it declines, and stepping a batch finds the cause.

    Args:
        policy: None for the random policy.
    """

    def __init__(self, model: Any, policy: CompiledPolicy | None) -> None:
        self.model = model
        self.policy = policy
        self.seconds = 1.0
        """About how long one simulation takes."""

    def __call__(self, simulations: Simulations) -> Played | None:
        program = self.model.program(None) if self.policy is None else self.policy.program()
        if program is None:
            return None
        if not program.loop_is_replayed:
            program.loop_is_replayed = True
            replay.check_loop(self.model, self.policy, partial(self._simulate, program))
        play = self._record if simulations.keeps_controls else self._simulate
        played = play(program, simulations)
        return None if played is None or np.count_nonzero(np.isnan(played.costs)) else played

    def _simulate(self, program: Any, simulations: Simulations) -> Played | None:
        model = self.model
        states, controls, streams, stages, weight, keeps_ends, threads, _ = simulations
        discount = float(model.discount)
        length, fades = stages_that_count(weight, discount, len(stages))
        count = len(states) * streams.shape[1]
        width = model.shapes.state.width
        costs = np.empty(count)
        violations = np.zeros(count if model.has("violation") else 0)
        running = np.zeros(count, bool)
        ends = np.empty(count * width, np.int64) if keeps_ends and not fades else NO_WORDS
        firsts = self._no_controls() if controls is None else model.actions(controls, len(states))
        threads = threads if count * self.seconds > THREAD_SECONDS else 1
        grain = -(-count // (threads * JOBS_PER_THREAD)) if threads > 1 else count
        if streams.shape[1] >= 4 * threads:  # whole streams, whose draws the controls share
            grain = -(-grain // len(states)) * len(states)
        progress = np.zeros(2 * FINISHED, np.int64)
        arguments = (
            model.words(states),
            firsts,
            np.ascontiguousarray(streams, np.uint64).reshape(-1),
            (stages.start, stages.start + length),
            (float(weight), discount),
            (costs, violations, running, ends),
            progress,
            grain,
        )
        kernel = program.kernel("simulate", *arguments, 0, 0)
        others = [pool(threads).submit(self._help, kernel, arguments) for _ in range(threads - 1)]
        began = time.perf_counter()
        with contextlib.suppress(*KERNEL_ERRORS):
            kernel(*arguments, SPINS, model.address)
        self.seconds = (time.perf_counter() - began) * threads / count
        if progress[FINISHED] < count:
            for other in others:
                other.result()
        if progress[FINISHED] < count:
            return None

        shape = streams.shape[1], len(states)
        costs = np.ascontiguousarray(costs.reshape(shape).T)
        violated = violations.reshape(shape).T if len(violations) else None
        if not np.count_nonzero(running):
            return Played(costs, violated)
        rows = np.flatnonzero(running.reshape(shape).T)
        places = rows % shape[0] * shape[1] + rows // shape[0]
        return Played(costs, violated, rows, model.rows(ends).take(places, axis=0))

    def _help(self, kernel: Callable[..., None], arguments: tuple[Any, ...]) -> None:
        with contextlib.suppress(*KERNEL_ERRORS):
            kernel(*arguments, 0, self.model.address)

    def _record(self, program: Any, simulations: Simulations) -> Played | None:
        model = self.model
        count = len(simulations.states)
        stages = len(simulations.stages)
        costs, violations = np.zeros((2, count))
        lengths = np.zeros(count, np.int64)
        ends = np.zeros(count * model.shapes.state.width, np.int64)
        plans = np.empty((count, stages, *model.control_set.shape), np.int64)
        arguments = (
            model.words(simulations.states),
            np.ascontiguousarray(simulations.streams, np.uint64).reshape(-1),
            stages,
            float(model.discount),
            (costs, violations, lengths, ends),
            plans.reshape(-1),
            model.address,
        )
        kernel = program.kernel("record", *arguments)
        with contextlib.suppress(*KERNEL_ERRORS):
            kernel(*arguments)
        if not lengths.all():
            return None
        taken = [plan[:length].copy() for plan, length in zip(plans, lengths.tolist(), strict=True)]
        return Played(
            costs[:, None], violations[:, None], np.arange(count), model.rows(ends), taken
        )

    def _no_controls(self) -> Array:
        return NO_WORDS if self.model.control_set.finite else np.empty(0)
