"""A private copy of an environment, which can be put in any state that it has been in.

A layer's state is its attributes. They are read from the real environment once for each decision,
by pickling, which also reaches into closures. After that a simulated step copies only those
attributes that can change in place.
"""

import copy
import io
import pickle
import random
from collections.abc import Callable, Sequence
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from .layers import Env, active_layers, all_layers, is_spectator, package_of

SCALARS = (*np.sctypeDict.values(), bool, int, float, complex, str, bytes, type(None))
UNCHANGING = frozenset({*SCALARS, FunctionType, type, np.random.Generator}) - {np.void}
DESCRIPTIONS = ("spec", "_cached_spec", "_saved_kwargs", "metadata", "_metadata", "env")
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
SPREAD = 0x9E3779B97F4A7C15F39CC0605CEDC835  # an odd multiplier, which fills all 128 bits


class Hooks(NamedTuple):
    """The user's way to save and load the unwrapped environment's state."""

    snapshot: Callable[[Any], Any]
    restore: Callable[[Any, Any], None]


class Snapshot:
    """The attributes of each layer, outermost first, and what the agent sees there."""

    __slots__ = ("layers", "observation")

    def __init__(self, layers: list[Any], observation: Any) -> None:
        self.layers, self.observation = layers, observation


class Simulator:
    """It draws nothing, records nothing, and has none of the real environment's random numbers."""

    def __init__(self, env: Env, hooks: Hooks | None = None) -> None:
        self.hooks = hooks
        self.layers: list[Env] = [object.__new__(type(each)) for each in active_layers(env)]
        self.constants: list[set[str]] = [set(DESCRIPTIONS) for _ in self.layers]
        """For each layer, attributes that simulations share instead of copying."""
        self.presumed: list[tuple[int, str]] = []
        """Those of them that are constant only as far as a replay could tell."""
        self.rng = np.random.Generator(np.random.PCG64(0))
        self._rng_state: Any = self.rng.bit_generator.state
        self._other_rngs: dict[type, Any] = {}
        self._by_attributes = len(self.layers) - (hooks is not None)
        if hooks is not None:
            self.layers[-1] = self._copy(env.unwrapped, {})
            self.layers[-1].render_mode = None
            self.layers[-1].reset(seed=0)
        self._load(self._read_attributes(env))

    def read(self, env: Env, observation: Any) -> Snapshot:
        """The present state of an environment like the one that was copied."""
        layers = self._read_attributes(env)
        if self.hooks is not None:
            layers.append(self._copy(self.hooks.snapshot(env.unwrapped), {}))
        return Snapshot(layers, observation)

    def restore(self, snapshot: Snapshot) -> None:
        self._load(snapshot.layers)
        if self.hooks is not None:
            self.hooks.restore(self.layers[-1], copy.deepcopy(snapshot.layers[-1]))
            self.layers[-1]._np_random = self.rng

    def seed(self, seed: int) -> None:
        self._rng_state["state"]["state"] = (seed + 1) * SPREAD % 2**128
        self.rng.bit_generator.state = self._rng_state
        for each in self._other_rngs.values():
            each.seed(seed % 2**32)

    def draws(self) -> object:
        """A value that changes whenever a random number is drawn."""
        return pickle.dumps([self.rng, *self._other_rngs.values()])

    def reset(self, seed: int) -> Snapshot:
        self.seed(seed)
        return self._snapshot(self.layers[0].reset()[0])

    def step(self, action: Any) -> tuple[Snapshot, float, bool]:
        """The snapshot holds the layers' own attributes, so restore one before the next step."""
        observation, reward, terminated, truncated, _ = self.layers[0].step(action)
        return self._snapshot(observation), -float(reward), bool(terminated or truncated)

    def fingerprint(self, value: Any) -> bytes:
        """Bytes that differ for values that do."""
        return self._dump(value, {id(each): each for each in self.layers})[0]

    def key(self, snapshot: Snapshot) -> bytes:
        layers = zip(snapshot.layers[: self._by_attributes], self.constants, strict=False)
        changing = [
            {name: each for name, each in attributes.items() if name not in constants}
            for attributes, constants in layers
        ]
        return self.fingerprint([changing, snapshot.layers[self._by_attributes :]])

    def _snapshot(self, observation: Any) -> Snapshot:
        layers = [vars(each) for each in self.layers]
        if self.hooks is not None:
            layers[-1] = copy.deepcopy(self.hooks.snapshot(self.layers[-1]))
        return Snapshot(layers, observation)

    def _load(self, saved: Sequence[dict[str, Any]]) -> None:
        """Attributes that were one object stay one object."""
        copies: dict[int, Any] = {}
        for index in range(self._by_attributes):
            attributes, constants = saved[index].copy(), self.constants[index]
            for name, value in saved[index].items():
                if type(value) not in UNCHANGING and name not in constants:
                    attributes[name] = self._duplicate(value, copies)
            self.layers[index].__dict__ = attributes

    def _duplicate(self, value: Any, copies: dict[int, Any]) -> Any:
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return copies.setdefault(id(value), value.copy())
        for each in (*self.layers, self.rng, *self._other_rngs.values()):
            copies[id(each)] = each
        return copy.deepcopy(value, copies)

    def _read_attributes(self, env: Env) -> list[Any]:
        own = iter(reversed(self.layers))
        stand_ins: dict[int, Any] = {}
        for layer in reversed(list(all_layers(env))):
            inner = next(own) if not is_spectator(layer) else stand_ins[id(vars(layer)["env"])]
            stand_ins[id(layer)] = inner
        real = [vars(each) for each in active_layers(env)][: self._by_attributes]
        layers: list[Any] = self._copy(real, stand_ins)
        if self.hooks is None:
            layers[-1] |= {"render_mode": None, "_np_random": self.rng}
        return layers

    def _copy(self, value: Any, stand_ins: dict[int, Any]) -> Any:
        return _Unpickler(*self._dump(value, stand_ins)).load()

    def _dump(self, value: Any, stand_ins: dict[int, Any]) -> tuple[bytes, list[Any]]:
        """A pickle, and the objects that it refers to by number instead of holding them."""
        kept: list[Any] = []

        def persistent_id(item: Any) -> int | None:
            if type(item) in (str, int, float, tuple, list, dict):
                return None
            if id(item) in stand_ins or isinstance(item, type | ModuleType):
                kept.append(stand_ins.get(id(item), item))
            elif isinstance(item, GENERATORS):
                kept.append(self._generator_for(item))
            elif package_of(type(item)) == "pygame":
                kept.append(None)
            else:
                return None
            return len(kept) - 1

        pickler = _Pickler(file := io.BytesIO(), persistent_id)
        pickler.dump(value)
        return file.getvalue(), kept

    def _generator_for(self, real: Any) -> Any:
        if isinstance(real, np.random.Generator):
            return self.rng
        kind = random.Random if isinstance(real, random.Random) else np.random.RandomState
        if kind not in self._other_rngs:
            self._other_rngs[kind] = kind(0)
        return self._other_rngs[kind]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, persistent_id: Callable[[Any], int | None]) -> None:
        self.persistent_id = persistent_id
        super().__init__(file)


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, kept: list[Any]) -> None:
        self.kept = kept
        super().__init__(io.BytesIO(content))

    def persistent_load(self, number: int) -> Any:
        return self.kept[number]
