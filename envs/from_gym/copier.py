"""Deep copies in which some objects are replaced. They go by pickling, which reaches closures."""

import io
import pickle
import random
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from ...core.problems.layers import is_for_drawing

SPREAD = 0x9E3779B97F4A7C15F39CC0605CEDC835  # an odd multiplier, which fills all 128 bits


class Dice:
    """The planner's generators, which stand in for all of an environment's own."""

    def __init__(self) -> None:
        self.rng = np.random.Generator(np.random.PCG64(0))
        self.others: dict[type, Any] = {}
        self._state: Any = self.rng.bit_generator.state

    def seed(self, seed: int) -> None:
        self._state["state"]["state"] = _spread(seed)
        self.rng.bit_generator.state = self._state
        for each in self.others.values():
            each.seed(seed % 2**32)

    def is_at(self, seed: int) -> bool:
        """Whether NumPy's generator has given nothing since it got this seed."""
        return self.rng.bit_generator.state["state"]["state"] == _spread(seed)

    def position(self) -> bytes:
        """It changes whenever a number is drawn."""
        return pickle.dumps([self.rng, self.others])

    def stand_in(self, real: Any) -> Any:
        if isinstance(real, np.random.Generator):
            return self.rng
        kind = random.Random if isinstance(real, random.Random) else np.random.RandomState
        if kind not in self.others:
            self.others[kind] = kind(0)
        return self.others[kind]


class Frozen(NamedTuple):
    """A pickle, and the objects that it refers to by number instead of holding them."""

    content: bytes
    kept: list[Any]

    def thaw(self) -> Any:
        return _Unpickler(self).load()


def freeze(value: Any, stand_ins: dict[int, Any], dice: Dice) -> Frozen:
    """`stand_ins` go by id. Generators become the dice, and what only draws becomes None."""
    pickler = _Pickler(file := io.BytesIO(), stand_ins, dice)
    pickler.dump(value)
    return Frozen(file.getvalue(), pickler.kept)


def _spread(seed: int) -> int:
    return (seed + 1) * SPREAD % 2**128


def _kept(number: int) -> Any:
    raise NotImplementedError("_Unpickler puts its own function in place of this one")


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, stand_ins: dict[int, Any], dice: Dice) -> None:
        super().__init__(file)
        self.stand_ins = stand_ins
        self.dice = dice
        self.kept: list[Any] = []

    def reducer_override(self, item: Any) -> Any:
        if id(item) in self.stand_ins or isinstance(item, type | ModuleType):
            self.kept.append(self.stand_ins.get(id(item), item))
        elif isinstance(item, np.random.Generator | np.random.RandomState | random.Random):
            self.kept.append(self.dice.stand_in(item))
        elif is_for_drawing(type(item)):
            self.kept.append(None)
        else:
            return super().reducer_override(item)
        return _kept, (len(self.kept) - 1,)


class _Unpickler(pickle.Unpickler):
    def __init__(self, frozen: Frozen) -> None:
        super().__init__(io.BytesIO(frozen.content))
        self.kept = frozen.kept

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _kept.__name__):
            return self.kept.__getitem__
        return super().find_class(module, name)
