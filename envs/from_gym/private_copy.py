"""A private copy of an environment, which can be put in any state that it has been in.

A layer's state is its attributes. They are read from the real environment once for each decision.
After that a simulated step copies only those that can change in place and are not constants.
"""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...core.problems.layers import Env, active_layers, all_layers, is_spectator
from .copier import Dice, Frozen, freeze

T = TypeVar("T")

SCALARS = {*np.sctypeDict.values(), bool, int, float, complex, str, bytes, type(None)} - {np.void}
UNCHANGING = frozenset({*SCALARS, FunctionType, type, np.random.Generator})
DESCRIPTIONS = ("spec", "_cached_spec", "_saved_kwargs", "metadata", "_metadata", "env")


class Hooks(NamedTuple):
    """The user's way to save and load the unwrapped environment's state."""

    snapshot: Callable[[Any], Any]
    restore: Callable[[Any, Any], None]


@dataclass(eq=False, slots=True)
class Snapshot:
    """The attributes of each layer, outermost first, and what the agent sees there."""

    layers: list[Any]
    observation: Any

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
        if hooks is not None:
            self.layers[-1] = freeze(env.unwrapped, {}, self.dice).thaw()
            self.layers[-1].render_mode = None
            self.layers[-1].reset(seed=0)
        self._load(self._read_attributes(env))

    def read(self, env: Env, observation: Any) -> Snapshot:
        """The present state of an environment like the one that was copied."""
        layers = self._read_attributes(env)
        if self.hooks is not None:
            layers.append(freeze(self.hooks.snapshot(env.unwrapped), {}, self.dice).thaw())
        return Snapshot(layers, observation)

    def restore(self, snapshot: Snapshot) -> None:
        self._load(snapshot.layers)
        if self.hooks is not None:
            self.hooks.restore(self.layers[-1], copy.deepcopy(snapshot.layers[-1]))
            self.layers[-1]._np_random = self.dice.rng

    def reset(self, seed: int) -> Snapshot:
        """Begin an episode. Generators that the environment makes for it give way to the dice."""
        self.dice.seed(seed)
        observation, _ = self.layers[0].reset()
        self._load(self._read_attributes(self.layers[0]))
        self.layers[-1]._np_random = self.dice.rng
        return self._snapshot(observation)

    def step(self, action: Any) -> tuple[Snapshot, float, bool]:
        """The snapshot holds the layers' own attributes, so restore one before the next step."""
        observation, reward, terminated, truncated, _ = self.layers[0].step(action)
        return self._snapshot(observation), -float(reward), bool(terminated or truncated)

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

    def _snapshot(self, observation: Any) -> Snapshot:
        layers = list(map(vars, self.layers))
        if self.hooks is not None:
            layers[-1] = copy.deepcopy(self.hooks.snapshot(self.layers[-1]))
        return Snapshot(layers, observation)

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
        for each in (*self.layers, self.dice.rng, *self.dice.others.values()):
            copies[id(each)] = each
        return copy.deepcopy(value, copies)

    def _read_attributes(self, env: Env) -> list[Any]:
        own = iter(reversed(self.layers))
        stand_ins: dict[int, Any] = {}
        for layer in reversed(list(all_layers(env))):
            inner = next(own) if not is_spectator(layer) else stand_ins[id(vars(layer)["env"])]
            stand_ins[id(layer)] = inner
        real = [vars(each) for each in active_layers(env)][: len(self.constants)]
        layers: list[Any] = freeze(real, stand_ins, self.dice).thaw()
        if self.hooks is None:
            layers[-1] |= {"render_mode": None, "_np_random": self.dice.rng}
        return layers


def _put_back(changed: Any, original: Any) -> None:
    """In place, because many snapshots hold it."""
    if isinstance(changed, dict):
        changed.clear()
        changed.update(original)
    else:
        changed[:] = original
