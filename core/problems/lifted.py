"""The batch model of a plain class, which is written one state at a time."""

import itertools
import math
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from .. import checks
from ..errors import InputError
from ..model import Anything, Model, Outcomes, SimulationLoop
from ..numerics.generator import Reseedable, Seed, seeds
from ..policy import ForEach, Policy
from ..types import Array, Controls, Disturbances, Floats, Keys, Mask, States
from .members import CONTRACT, methods_of, takes
from .objects import Values, equals_only_itself, is_immutable, objects
from .plain_controls import PlainContinuousControls, PlainControlSet, StateControls, controls_of
from .plain_loop import PythonLoop, pick
from .plain_policy import PlainPolicy
from .reach import Reach

FIRST_STAGES = 1000  # of random play, which shows how many controls a state may have
LEAST_ROOM = 16
MAX_CONTROLS = 1_000_000


class _Setting:
    """Read from the problem each time. Unlike a property, it lets the model be given its own."""

    def __init__(self, read: Callable[[Any], Any]) -> None:
        self.read = read

    def __get__(self, model: Any, owner: type) -> Any:
        return self if model is None else self.read(model)


class Lifted(Model):
    """States sit in object arrays, and a listed control is its index in the problem's sequence.

    Its settings are read from the problem each time, so a change to them takes effect.
    """

    def __init__(self, problem: Any) -> None:
        self.problem = problem
        self.methods = set(methods_of(problem))
        self.observation_space = Anything()
        self.noise_size = int(bool({"outcomes", "disturbance"} & self.methods))
        self.only_samples = "disturbance" in self.methods and "outcomes" not in self.methods
        self.generator = Reseedable()
        self.discount, self.average_cost, self.max_stages  # noqa: B018  (reading them checks them)
        self.control_space = self.control_set.space
        self.check_controls()

    def has(self, ability: str) -> bool:
        """A deterministic class lists its one outcome, for which w is None."""
        if ability in ("outcomes", "starts"):
            return not self.only_samples
        if ability in ("nominal", "violation", "features", "render"):
            return ability in self.methods
        return super().has(ability)

    # The rules.

    def initial(self, rng: np.random.Generator, count: int) -> States:
        self.check_controls()
        return objects(self._start(rng) for _ in range(count))

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        after = np.empty(len(states), object)
        costs = np.empty(len(states))
        done = np.empty(len(states), bool)
        for row, (state, control) in enumerate(self._pairs(states, controls)):
            own_w = w[row]
            if type(own_w) is Seed:
                own_w = self._draw(self.objects.copy(state), control, own_w)
            else:
                own_w = self.objects.copy(own_w)
            after[row], costs[row], done[row] = _stage(self.problem.step(state, control, own_w))
        self.objects.check_constants()
        return after, costs, done

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        if self.only_samples:
            return self.draw(states, controls, noise)
        if not self.noise_size:
            return np.full(len(states), None)
        rows = zip(self._pairs(states, controls), noise[:, 0].tolist(), strict=True)
        return objects(self._pick(*pair, number) for pair, number in rows)

    def draw(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        """w from the class's own `disturbance`."""
        drawn = np.empty(len(states), object)
        rows = zip(self._pairs(states, controls), seeds(noise[:, 0]), strict=True)
        for row, (pair, seed) in enumerate(rows):
            w = self._draw(*pair, seed)
            drawn[row] = w if isinstance(w, np.ndarray) or is_immutable(w) else Seed(seed)
        return drawn

    def legal(self, states: States) -> Mask:
        mask = super().legal(states)
        controls = self.control_set
        if isinstance(controls, StateControls):
            for row, state in zip(mask, states, strict=True):
                row[len(self.controls_in(state)) :] = False
        elif "legal" in self.methods:
            assert not isinstance(controls, PlainContinuousControls)
            mask[:] = False
            for row, state in zip(mask, self.copies(states), strict=True):
                controls.mark(self.problem.legal(state), row)
        return mask

    def violation(self, states: States) -> Floats:
        if not self.has("violation"):
            return super().violation(states)
        return np.array([self.problem.violation(state) for state in self.copies(states)], float)

    def outcomes(self, states: States, controls: Controls) -> Outcomes:
        listed = [self._outcomes(*pair) for pair in self._pairs(states, controls)]
        return Outcomes(
            np.repeat(np.arange(len(states)), [len(each) for each in listed]),
            objects(w for each in listed for w, _ in each),
            np.array([p for each in listed for _, p in each], float),
        )

    def starts(self) -> tuple[States, Floats]:
        self.check_controls()
        if "starts" in self.methods:
            starts = _distribution("starts", self.problem.starts())
        elif callable(self.problem.start):
            raise InputError("Exact evaluation needs the starts listed: add starts() to the class.")
        else:
            starts = [(self.problem.start, 1.0)]
        return objects(state for state, _ in starts), np.array([p for _, p in starts], float)

    def nominal(self, states: States, controls: Controls) -> Disturbances:
        return objects(self.problem.nominal(*pair) for pair in self._pairs(states, controls))

    def key(self, states: States) -> Keys:
        return list(map(self.objects.key, states))

    def simulation_loop(self, policy: Policy) -> SimulationLoop | None:
        return PythonLoop.of(self, policy)

    # What agents and people see.

    def observe(self, states: States) -> Array:
        return objects(self.copies(states))

    def state_of(self, observations: Array) -> States:
        self.check_controls()
        return observations

    def features(self, states: States) -> Floats:
        rows = [self.problem.features(state) for state in self.copies(states)]
        try:
            return np.array(rows, float).reshape(len(rows), -1)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"features must return equally many numbers for each state, not "
                f"{reprlib.repr(rows)}."
            ) from error

    def render(self, state: Any) -> str | Array:
        return self.problem.render(self.objects.copy(state)) if self.has("render") else str(state)

    def on_batches(
        self, function: Callable[..., Any], convert: Callable[[Any], Any]
    ) -> Callable[[States], Any]:
        """A function takes one state, unless it says by `batched = True` that it takes a batch."""
        if getattr(function, "batched", False):
            return function
        return ForEach(function, self.copies, convert)

    def function_policy(self, function: Callable[..., Any]) -> Policy:
        if getattr(function, "batched", False) or hasattr(function, "best"):
            return super().function_policy(function)
        return PlainPolicy(self, function, random=takes(function, 2) and not takes(function, 1))

    def decode(self, action: Any, state: Any = None) -> Any:
        """The problem's own control for an action. With `controls(state)`, give the state too."""
        if isinstance(self.control_set, StateControls) and state is not None:
            return self.control_set.decode_among(action, self.controls_in(state))
        return self.control_set.decode(action)

    def encode(self, control: Any, state: Any = None) -> Any:
        """The action for one of the problem's own controls."""
        if isinstance(self.control_set, StateControls) and state is not None:
            return self.control_set.encode_among(control, self.controls_in(state))
        return self.control_set.encode(control)

    def controls_in(self, state: Any) -> Sequence[Any]:
        assert isinstance(self.control_set, StateControls)
        return self.control_set.as_list(self.problem.controls(self.objects.copy(state)))

    def copies(self, states: States) -> Iterator[Any]:
        """Each state, for users' code to do with as it likes."""
        return map(self.objects.copy, states)

    # The settings.

    @_Setting
    def discount(self) -> float:
        discount = getattr(self.problem, "discount", 1.0)
        is_usual = type(discount) is float and 1e-9 <= discount <= 1
        return discount if is_usual else checks.number("discount", discount, 1e-9, 1)

    @_Setting
    def average_cost(self) -> bool:
        return checks.flag("average_cost", getattr(self.problem, "average_cost", False))

    @_Setting
    def max_stages(self) -> int:
        stages = getattr(self.problem, "max_stages", 1000)
        is_usual = type(stages) is int and stages >= 1
        return stages if is_usual else checks.integer("max_stages", stages, 1)

    @_Setting
    def policies(self) -> dict[str, Any]:
        own = {"base": self.problem.base_policy} if "base_policy" in self.methods else {}
        own |= _functions(self.problem, "policies")
        return own | ({"rank": self.first_ranked} if "rank" in self.methods else {})

    @_Setting
    def values(self) -> dict[str, Any]:
        return _functions(self.problem, "values")

    @cached_property
    def first_ranked(self) -> Callable[[Any], Any]:
        problem = self.problem

        def first_ranked(state: Any) -> Any:
            return problem.rank(state)[0]

        return first_ranked

    @cached_property
    def objects(self) -> Values:
        """The problem's constants are what its rules name. What only makes a start is none."""
        rules = Reach(self.problem, names=CONTRACT - {"start", "starts"})
        return Values(x for x in rules.objects if equals_only_itself(x))

    @cached_property
    def control_set(self) -> PlainControlSet:
        if "controls" not in self.methods:
            return controls_of(self.problem, self.objects)
        if "legal" in self.methods:
            raise InputError("controls(state) lists the legal controls, so leave out legal.")
        if not hasattr(self.problem, "max_controls"):
            room = 2 ** math.ceil(math.log2(max(LEAST_ROOM, 2 * self._most_controls_seen())))
            return StateControls(room, self.objects)
        most = checks.integer("max_controls", self.problem.max_controls, 1, MAX_CONTROLS)
        return StateControls(most, self.objects)

    def check_controls(self) -> None:
        """Actions are places in a list, so that list cannot change."""
        if self._controls_mark() != self._first_mark:
            raise InputError(
                f"The controls of {type(self.problem).__name__} have changed since it was lifted. "
                "Make its model and environment again."
            )

    def __getstate__(self) -> dict[str, Any]:
        """Constants are known by their identity, which a copy does not keep."""
        self.check_controls()
        made_again = "objects", "control_set", "_first_mark"
        return {name: each for name, each in vars(self).items() if name not in made_again}

    @cached_property
    def _first_mark(self) -> Any:
        return self._controls_mark()

    def _controls_mark(self) -> Any:
        listed = getattr(self.problem, "components", None)
        listed = self.problem.controls if listed is None else listed
        if isinstance(listed, spaces.Box):
            return listed.low.tobytes(), listed.high.tobytes()
        if isinstance(listed, range | str):
            return listed
        return None if callable(listed) else self.objects.key(tuple(listed))

    def _most_controls_seen(self) -> int:
        rng = np.random.default_rng(0)
        copy = self.objects.copy
        state = self._start(rng)
        roomy = StateControls(MAX_CONTROLS, self.objects)
        most = 0
        for _ in range(FIRST_STAGES):
            listed = roomy.as_list(self.problem.controls(copy(state)))
            most = max(most, len(listed))
            done = not listed
            if listed:
                control = listed[int(rng.integers(len(listed)))]
                if self.only_samples:
                    w = self.problem.disturbance(copy(state), control, rng)
                else:
                    w = copy(pick(self._outcomes(copy(state), control), rng.random()))
                state, _, done = _stage(self.problem.step(copy(state), control, w))
            state = self._start(rng) if done else state
        return most

    def _start(self, rng: np.random.Generator) -> Any:
        if "starts" in self.methods:
            return pick(_distribution("starts", self.problem.starts()), rng.random())
        return self.problem.start(rng) if callable(self.problem.start) else self.problem.start

    def _pairs(self, states: States, controls: Controls) -> Iterable[tuple[Any, Any]]:
        depends = isinstance(self.control_set, StateControls)
        own = map(self.decode, controls.tolist(), states if depends else itertools.repeat(None))
        return zip(self.copies(states), own, strict=True)

    def _draw(self, state: Any, control: Any, seed: bytes) -> Any:
        generator = self.generator
        generator.memory[:] = seed
        return self.problem.disturbance(state, control, generator.rng)

    def _pick(self, state: Any, control: Any, number: float) -> Any:
        try:
            return pick(self.problem.outcomes(state, control), number)
        except (TypeError, ValueError):
            self._outcomes(state, control)  # which checks more slowly, and names the mistake
            raise

    def _outcomes(self, state: Any, control: Any) -> Sequence[tuple[Any, float]]:
        if not self.noise_size:
            return [(None, 1.0)]
        return _distribution("outcomes", self.problem.outcomes(state, control))


def _functions(problem: Any, name: str) -> dict[str, Any]:
    """A member that holds no functions is the problem's own data, such as a knapsack's `values`."""
    member = getattr(problem, name, None)
    items = member.items() if isinstance(member, Mapping) else ()
    return {key: each for key, each in items if callable(each)}


def _stage(result: Any) -> tuple[Any, float, bool]:
    match result:
        case (state, cost, done) if _is_number(cost):
            return state, cost, bool(done)
    raise InputError(f"step must return (next state, cost, done), not {result!r}.")


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and not getattr(value, "ndim", 0) and not math.isnan(value)


def _distribution(name: str, pairs: Any) -> Sequence[tuple[Any, float]]:
    pairs = pairs.items() if isinstance(pairs, Mapping) else pairs
    pairs = list(pairs) if isinstance(pairs, Iterable) else [pairs]
    if not all(hasattr(x, "__len__") and len(x) == 2 and _is_number(x[1]) for x in pairs):
        raise InputError(f"{name} must list (value, probability) pairs, not {reprlib.repr(pairs)}.")
    chances = [p for _, p in pairs]
    if not abs(sum(chances) - 1) <= 1e-9 or min(chances) < 0:
        raise InputError(f"The probabilities of {name} must be >= 0 and sum to 1, not {chances}.")
    return pairs
