"""The batch model of a compiled class. A state is a row of a structured array."""

import contextlib
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..agent import current_budget
from ..errors import InputError
from ..model import Model, Outcomes, SimulationLoop
from ..policy import Policy, RandomPolicy
from ..problems.habits import habits_of
from ..problems.lifted import Lifted
from ..problems.objects import objects
from ..problems.plain_policy import PlainPolicy
from ..problems.reach import package_of
from ..types import Array, Controls, Disturbances, Floats, Mask, States
from . import replay, trial
from .layout import LayoutError, words_of
from .loops import Loops
from .messages import CompileError
from .policies import KERNEL_ERRORS, CompiledLoop, CompiledPolicy, CompiledValue
from .program import Program

NOISE = np.dtype([("noise", np.float64)])
"""A w that `step` draws itself, from this number."""
KEPT_PROGRAMS = 32
OPTIONAL_KERNELS = "outcomes", "nominal", "violation", "rank", "features"


class _OfPython:
    """A member that is the same compiled or not, unless the model is given its own."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, owner: type) -> Any:
        return self if model is None else getattr(model.python, self.name)


class Compiled(Model):
    """After an error in a kernel, the same call is made in Python, to raise it with its line.

    Args:
        python: The model of the same class, not compiled.
    """

    discount: Any = _OfPython()
    average_cost: Any = _OfPython()
    max_stages: Any = _OfPython()
    policies: Any = _OfPython()
    values: Any = _OfPython()
    decode: Any = _OfPython()
    encode: Any = _OfPython()

    def __init__(self, python: Lifted) -> None:
        self.python = python
        self.problem = python.problem
        self.control_space = python.control_space
        self.observation_space = python.observation_space
        self.noise_size = python.noise_size
        played = trial.play(python)
        self.shapes = trial.shapes_of(python, played)
        self.sample = played.sample()
        self._programs: dict[Any, Program] = {}
        base = python.policy()
        self._base = base if isinstance(base, PlainPolicy) else None
        self._room = 4
        replay.check(self, played)

    @cached_property
    def control_set(self) -> Any:
        return self.python.control_set

    def has(self, ability: str) -> bool:
        """A state's key is its bytes."""
        return ability != "key" and self.python.has(ability)

    # The rules.

    def initial(self, rng: np.random.Generator, count: int) -> States:
        if self.python.methods.isdisjoint(["start", "starts"]):
            return self.pack(self.python.initial(rng, 1)).repeat(count, axis=0)
        return self.pack(self.python.initial(rng, count))

    def starts(self) -> tuple[States, Floats]:
        states, probabilities = self.python.starts()
        return self.pack(states), probabilities

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        numbers = noise[:, 0].copy() if self.noise_size else np.zeros(len(states))
        return numbers.view(NOISE)

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        count = len(states)
        words = np.zeros(count * self.shapes.state.width, np.int64)
        results = words, np.empty(count), np.empty(count, bool)
        inputs = self.words(states), self.actions(controls, count)
        if len(w) != count:
            raise InputError(f"Expected a w for each of {count} states, not {len(w)}.")
        again = partial(self._step_in_python, states, controls, w)
        if w.dtype == NOISE:
            numbers = np.ascontiguousarray(w).view(np.float64)
            self.run("step_drawing", (*inputs, numbers, results, self.address), again)
        else:
            given = w if w.dtype.names == ("w",) else self._given(w)
            self.run("step_given", (*inputs, words_of(given), results), again)
        if np.isnan(results[1]).any():
            again()
        return self.rows(words), *results[1:]

    def legal(self, states: States) -> Mask:
        if self.python.methods.isdisjoint(["legal", "controls"]):
            return super().legal(states)
        mask = np.empty((len(states), *self.control_set.choices.shape), bool)
        again = partial(self.in_python, "legal", states)
        self.run("legal", (self.words(states), mask.reshape(-1)), again)
        return mask

    def violation(self, states: States) -> Floats:
        violations = np.zeros(len(states))
        if self.has("violation"):
            again = partial(self.in_python, "violation", states)
            self.run("violation", (self.words(states), violations), again)
        return violations

    def outcomes(self, states: States, controls: Controls) -> Outcomes:
        count = len(states)
        if not self.noise_size:
            return Outcomes(np.arange(count), np.zeros(count, NOISE), np.ones(count))
        if self.python.only_samples:
            return super().outcomes(states, controls)
        inputs = self.words(states), self.actions(controls, count)
        again = partial(self.in_python, "outcomes", states, controls)
        while True:
            room = count * self._room
            rows = np.empty(room, np.int64)
            w = np.zeros(room, self._w_type)
            probabilities = np.empty(room)
            found = self.run("outcomes", (*inputs, rows, words_of(w), probabilities), again)
            if found <= room:
                return Outcomes(rows[:found], w[:found], probabilities[:found])
            self._room = 1 + found // count

    def nominal(self, states: States, controls: Controls) -> Disturbances:
        w = np.zeros(len(states), self._w_type)
        arguments = self.words(states), self.actions(controls, len(states)), words_of(w)
        self.run("nominal", arguments, partial(self.in_python, "nominal", states, controls))
        return w

    def simulation_loop(self, policy: Policy) -> SimulationLoop | None:
        if type(policy) is RandomPolicy and policy.legal == self.legal:
            return CompiledLoop(self, None)
        is_own = isinstance(policy, CompiledPolicy) and policy.model is self
        return CompiledLoop(self, policy) if is_own else None  # type: ignore[arg-type]

    def planner_kernel(self, policy: Policy, planner: type) -> Callable[..., Any] | None:
        """`planner(loops).run`, compiled with the model. None if the policy is not compiled.

        It gets the generator's address after the caller's arguments, and gives None on an error.
        """
        loop = self.simulation_loop(policy)
        if not isinstance(loop, CompiledLoop) or (loop.policy and not loop.policy.program()):
            return None
        program = self.program(None if loop.policy is None else loop.policy.in_python, planner)
        return partial(self._run_planner, program)

    def _run_planner(self, program: Program, *arguments: Any) -> Any:
        kernel = program.kernel("run", *arguments, 0)
        with contextlib.suppress(*KERNEL_ERRORS):
            return kernel(*arguments, self.address)
        return None

    # What agents and people see.

    def observe(self, states: States) -> Array:
        return states if states.dtype.hasobject else objects(self.shapes.state.unpack(states))

    def state_of(self, observations: Array) -> States:
        return self.pack(observations)

    def features(self, states: States) -> Floats:
        features = np.empty((len(states), self._feature_count))
        again = partial(self.in_python, "features", states)
        self.run("features", (self.words(states), features), again)
        return features

    def own_state(self, state: Any) -> Any:
        return self.observe(np.array([state]))[0]

    def render(self, state: Any) -> str | Array:
        return self.python.render(self.own_state(state))

    def on_batches(
        self, function: Callable[..., Any], convert: Callable[[Any], Any]
    ) -> Callable[[States], Any]:
        """Only this package's own batch functions get the packed states."""
        if not getattr(function, "batched", False) and convert is float:
            return CompiledValue(self, function)
        if package_of(getattr(function, "__func__", function)) == package_of(self):
            return function
        return partial(_on_objects, self.observe, self.python.on_batches(function, convert))

    def function_policy(self, function: Callable[..., Any]) -> Policy:
        in_python = self.python.function_policy(function)
        if isinstance(in_python, PlainPolicy):
            return CompiledPolicy(self, in_python)
        return super().function_policy(function)

    # Calling the kernels.

    def pack(self, states: Any) -> States:
        try:
            return self.shapes.state.pack(states)
        except LayoutError as error:
            raise InputError(
                f"A state does not fit the compiled {type(self.problem).__name__}: {error}. If "
                "its states have changed in size, make its model and environment again."
            ) from None

    def words(self, states: States) -> Array:
        layout = self.shapes.state.dtype
        if states.dtype != layout.base or states.shape[1:] != layout.shape:
            states = self.pack(states)
        return words_of(states)

    def rows(self, words: Array) -> States:
        layout = self.shapes.state.dtype
        return words.view(layout.base).reshape(-1, *layout.shape)

    def actions(self, controls: Controls, count: int) -> Array:
        """Kernels index by them unchecked."""
        control_set = self.control_set
        if controls.shape != (count, *control_set.shape):
            raise InputError(f"Expected a control for each of {count} states, not {controls!r}.")
        if not control_set.finite:
            return np.ascontiguousarray(controls, np.float64).reshape(-1)
        return control_set.checked(controls).reshape(-1)

    @property
    def address(self) -> int:
        """Of this thread's generator."""
        return self.python.generator.address

    def program(self, policy: PlainPolicy | None, use: Any = "policy") -> Program:
        """The kernels for one `use` of a function: `policy`, `value`, or a planner's class.

        With no function, the policy is the random one. After any change the kernels are new.
        The base policy's are in one module with the model's own, so that `step` is compiled once.
        Nothing changes during a decision, so one look is enough for each.
        """
        key = policy and policy.function, use
        program = self._programs.get(key)
        budget = current_budget.get()
        if program is not None and budget is not None and program.checked_in is budget:
            return program
        if program is None or program.watch.changed():
            self._programs.pop(key, None)
            if len(self._programs) == KEPT_PROGRAMS:
                self._programs.clear()
            program = self._programs[key] = self._build(policy, use)
        program.checked_in = budget
        return program

    def run(self, name: str, arguments: tuple[Any, ...], again: Callable[[], Any]) -> Any:
        """One of the model's own kernels. `again` does the same in Python."""
        return self.call(self.program(self._base), name, arguments, again)

    def call(
        self, program: Program, name: str, arguments: tuple[Any, ...], again: Callable[[], Any]
    ) -> Any:
        kernel = program.kernel(name, *arguments)
        try:
            return kernel(*arguments)
        except KERNEL_ERRORS as error:
            cause = str(error) or type(error).__name__
        again()
        raise CompileError(
            f"{type(self.problem).__name__} fails when compiled, and not in Python: {cause}."
        )

    def in_python(self, method: str, states: States, *rest: Any) -> Any:
        return getattr(self.python, method)(self.observe(states), *rest)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_programs": {}}

    def _build(self, policy: PlainPolicy | None, use: Any) -> Program:
        python = self.python
        python.check_controls()
        function = policy and policy.function
        plays = policy if policy and use != "value" else python.policy("random")
        habits = habits_of(python, plays, self.sample.states[:1])
        try:
            loops = Loops(python, self.shapes, habits, function, bool(policy and policy.noise_size))
        except LayoutError as error:
            raise CompileError(f"Cannot compile the class. In its controls, {error}.") from None
        if isinstance(use, type):
            return Program(loops, self.shapes.layouts, [use(loops).run])
        names = ["value"] if use == "value" else ["simulate", "record", *["act"] * bool(policy)]
        if use == "policy" and function == (self._base and self._base.function):
            names += ["step_drawing", "legal"] if self.control_set.finite else ["step_drawing"]
            names += ["step_given"] if self.shapes.given else []
            names += [name for name in OPTIONAL_KERNELS if name in python.methods]
        return Program(loops, self.shapes.layouts, [getattr(loops, name) for name in names])

    @cached_property
    def _w_type(self) -> np.dtype[Any]:
        return np.dtype([("w", self.shapes.given.dtype)])

    @cached_property
    def _feature_count(self) -> int:
        return self.python.features(self.sample.states[:1]).shape[1]

    def _given(self, w: Disturbances) -> Disturbances:
        """Values that a wrapper has made."""
        if self.shapes.given is None:
            raise InputError("This compiled class takes no w but those of its own disturbance.")
        return self.shapes.given.pack(w)

    def _step_in_python(self, states: States, controls: Controls, w: Disturbances) -> Any:
        own = self.observe(states)
        if w.dtype == NOISE:
            w = self.python.disturbance(own, controls, w["noise"][:, None])
        elif w.dtype.names == ("w",):
            w = objects(self.shapes.given.unpack(w["w"]))
        return self.python.step(own, controls, w)


def _on_objects(
    observe: Callable[[States], Array], function: Callable[[States], Any], states: States
) -> Any:
    return function(observe(states))
