"""A private copy of an environment, which can be put in any state that it has been in.

A layer's state is its attributes. They are read from the real environment once for each decision.
After that a simulated step copies only those that can change in place and are not constants.
"""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

import numpy as np
from gymnasium import spaces

from ...core.evaluation.generators import KINDS
from ...core.evaluation.pickling import Way, is_ezpickled, picklable
from ...core.problems.action_masks import action_mask
from ...core.problems.layers import Env, active_layers, all_layers
from ...core.types import Mask
from .copier import Dice, Frozen, freeze

T = TypeVar("T")

SCALARS = {*np.sctypeDict.values(), bool, int, float, complex, str, bytes, type(None)} - {np.void}
UNCHANGING = frozenset({*SCALARS, FunctionType, ModuleType, type, np.random.Generator})
PARAMETERS = (float, *KINDS)
DESCRIPTIONS = (
    *("spec", "_cached_spec", "_saved_kwargs", "_ezpickle_args", "_ezpickle_kwargs"),
    *("metadata", "_metadata", "env", "step", "reset"),
)


class Hooks(NamedTuple):
    """The user's way to save and load the unwrapped environment's state."""

    snapshot: Callable[[Any], Any]
    restore: Callable[[Any, Any], None]


@dataclass(eq=False, slots=True)
class Snapshot:
    """The attributes of each layer, outermost first, and what the agent sees there."""

    layers: list[Any]
    observation: Any
    action_mask: Mask | None = None

    def copy(self) -> "Snapshot":
        """As a row of any other model's states has. A snapshot never changes."""
        return self


class PrivateCopy:
    """It draws nothing, records nothing, and has none of the real environment's random numbers."""

    def __init__(self, env: Env, hooks: Hooks | None = None) -> None:
        self.hooks = hooks
        self.dice = Dice()
        self.layers: list[Env] = [object.__new__(type(each)) for each in active_layers(env)]
        self.constants = [set(DESCRIPTIONS) for _ in self.layers[: -1 if hooks else None]]
        """For each layer that is saved by its attributes, those that simulations share."""
        self.presumed: list[tuple[int, str]] = []
        """The layers and names of those that are constant only as far as a replay could tell."""
        self.is_masked = False
        self._is_rebuilt = False
        if hooks is not None:
            self._copy_simulator(env.unwrapped)
            self._refresh_simulator(env)
        self._load(self._read_attributes(env))

    def read(self, env: Env, observation: Any, mask: Mask | None = None) -> Snapshot:
        """The present state of an environment like the one that was copied."""
        layers = self._read_attributes(env)
        if self.hooks is not None:
            self._refresh_simulator(env)
            layers.append(freeze(self.hooks.snapshot(env.unwrapped), {}, self.dice).thaw())
        return Snapshot(layers, observation, mask)

    def restore(self, snapshot: Snapshot) -> None:
        self._load(snapshot.layers)
        if self.hooks is not None:
            self.hooks.restore(self.layers[-1], self._duplicate(snapshot.layers[-1], {}))

    def reset(self, seed: int) -> Snapshot:
        """Begin an episode. Generators that the environment makes for it give way to the dice."""
        self.dice.seed(seed)
        observation, info = self.layers[0].reset()
        self._load(self._read_attributes(self.layers[0]))
        return self._snapshot(observation, info)

    def step(self, action: Any) -> tuple[Snapshot, float, bool, bool]:
        """The snapshot holds the layers' own attributes, so restore one before the next step."""
        observation, reward, terminated, truncated, info = self.layers[0].step(action)
        after = self._snapshot(observation, None if terminated or truncated else info)
        return after, float(reward), bool(terminated), bool(truncated)

    def watching(self, states: Iterable[Snapshot], work: Callable[[], T]) -> T:
        """Do the work. If it changes a presumed constant, stop sharing that and do it again."""
        watched = {
            id(value := state.layers[index].get(name)): (index, name, value)
            for index, name in self.presumed
            for state in states
        }
        before = [self.freeze(value) for _, _, value in watched.values()]
        result = work()
        repeat = False
        for (index, name, value), frozen in zip(watched.values(), before, strict=True):
            if self.freeze(value).content != frozen.content:
                _put_back(value, frozen.thaw())
                self.constants[index].discard(name)
                repeat = True
        self.presumed = [(i, name) for i, name in self.presumed if name in self.constants[i]]
        return self.watching(states, work) if repeat else result

    def freeze(self, value: Any) -> Frozen:
        return freeze(value, {id(each): each for each in self.layers}, self.dice)

    def key(self, snapshot: Snapshot) -> bytes:
        changing = [
            {name: each for name, each in attributes.items() if name not in constants}
            for attributes, constants in zip(snapshot.layers, self.constants, strict=False)
        ]
        return self.freeze([changing, snapshot.layers[len(changing) :]]).content

    def _snapshot(self, observation: Any, info: dict[str, Any] | None) -> Snapshot:
        mask = action_mask(self.layers[0], info) if self.is_masked and info is not None else None
        layers = list(map(vars, self.layers))
        if self.hooks is not None:
            layers[-1] = self._duplicate(self.hooks.snapshot(self.layers[-1]), {})
        return Snapshot(layers, observation, mask)

    def _copy_simulator(self, real: Env) -> None:
        """What cannot be pickled comes from its constructor, and from a reset."""
        try:
            freeze(vars(real), {id(real): None}, self.dice)
        except Exception:  # other people's objects refuse in their own ways
            self._is_rebuilt = True
        if self._is_rebuilt or _pickles_itself(real):
            self.layers[-1] = freeze(real, {}, self.dice, Way.BOTH).thaw()
            self.layers[-1].render_mode = None
            self.layers[-1].reset(seed=0)

    def _refresh_simulator(self, env: Env) -> None:
        """The hooks save the state alone, and the user may have changed a parameter."""
        real = env.unwrapped
        attributes = vars(real)
        if _pickles_itself(real):  # the rest may be handles of the real engine
            attributes = {k: v for k, v in attributes.items() if isinstance(v, PARAMETERS)}
        elif self._is_rebuilt:
            attributes = picklable(attributes)
        attributes = freeze(attributes, self._stand_ins(env), self.dice).thaw()
        vars(self.layers[-1]).update(self._made_private(attributes))

    def _load(self, saved: Sequence[dict[str, Any]]) -> None:
        """Attributes that were one object stay one object."""
        copies: dict[int, Any] = {}
        for index, constants in enumerate(self.constants):
            self.layers[index].__dict__ = attributes = saved[index].copy()
            for name, value in saved[index].items():
                if name not in constants and type(value) not in UNCHANGING:
                    attributes[name] = self._duplicate(value, copies)

    def _duplicate(self, value: Any, copies: dict[int, Any]) -> Any:
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return copies.setdefault(id(value), value.copy())
        if type(value) is tuple and SCALARS.issuperset(map(type, value)):
            return value
        for each in (*self.layers, *self.dice.generators):
            copies[id(each)] = each
        return copy.deepcopy(value, copies)

    def _read_attributes(self, env: Env) -> list[Any]:
        self.dice.real.clear()
        real = [vars(each) for each in active_layers(env)][: len(self.constants)]
        layers: list[Any] = freeze(real, self._stand_ins(env), self.dice).thaw()
        if self.hooks is None:
            layers[-1] = self._made_private(layers[-1])
        return layers

    def _stand_ins(self, env: Env) -> dict[int, Any]:
        """For each layer its copy, or if it is left out, that of the next one inside."""
        stand_ins = dict(zip(map(id, active_layers(env)), self.layers, strict=True))
        for layer in reversed(list(all_layers(env))):
            if id(layer) not in stand_ins:
                stand_ins[id(layer)] = stand_ins[id(vars(layer)["env"])]
        return stand_ins

    def _made_private(self, attributes: dict[str, Any]) -> dict[str, Any]:
        """No drawing, and the dice for generators that Gymnasium would make at their first use."""
        for each in attributes.values():
            if isinstance(each, spaces.Space) and each._np_random is None:
                each._np_random = self.dice.rng
        rng = attributes.get("_np_random") or self.dice.rng
        return attributes | {"render_mode": None, "_np_random": rng}


def _pickles_itself(item: object) -> bool:
    names = ("__reduce__", "__reduce_ex__", "__getstate__")
    is_custom = any(getattr(type(item), name) is not getattr(object, name) for name in names)
    return is_custom and not is_ezpickled(item)


def _put_back(changed: Any, original: Any) -> None:
    """In place, because many snapshots hold it."""
    if isinstance(changed, dict):
        changed.clear()
        changed.update(original)
    else:
        changed[:] = original
