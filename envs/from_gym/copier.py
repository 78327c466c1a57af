"""Deep copies in which some objects are replaced. They go by pickling, which reaches closures."""

import copy
import io
import pickle
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ...core.evaluation.generators import is_generator, position_of
from ...core.evaluation.pickling import Pickler, Way
from ...core.problems.layers import is_for_drawing

SPREAD = 0x9E3779B97F4A7C15F39CC0605CEDC835  # an odd multiplier, which fills all 128 bits


class Dice:
    """The planner's generators: one to stand in for each of an environment's own."""

    def __init__(self) -> None:
        self.rng = np.random.Generator(np.random.PCG64(0))
        """For an environment that has made none yet."""
        self.generators: list[Any] = [self.rng]
        self.real: dict[int, Any] = {}
        """The generators of the environment last read, by the place of their stand-ins."""

    def seed(self, seed: int) -> None:
        for place, each in enumerate(self.generators):
            _seed(each, seed, place)

    def seed_real(self, seed: int) -> None:
        """For a check: make the environment draw what the dice would."""
        for place, each in self.real.items():
            _seed(each, seed, place)

    def position(self) -> list[Any]:
        """It changes whenever a number is drawn."""
        return list(map(position_of, self.generators))

    def stand_in(self, real: Any) -> Any:
        for place, each in enumerate(self.generators):
            if real is each or real is self.real.get(place):
                return each
        alike = (k for k, each in enumerate(self.generators) if _kind(each) == _kind(real))
        place = next((k for k in alike if k not in self.real), len(self.generators))
        if place == len(self.generators):
            self.generators.append(copy.deepcopy(real))
            _seed(self.generators[place], 0, place)
        self.real[place] = real
        return self.generators[place]


class Frozen(NamedTuple):
    """A pickle, and the objects that it refers to by number instead of holding them."""

    content: bytes
    kept: list[Any]

    def thaw(self) -> Any:
        return _Unpickler(self).load()


def freeze(value: Any, stand_ins: dict[int, Any], dice: Dice, way: Way = Way.ATTRIBUTES) -> Frozen:
    """`stand_ins` go by id. Generators become the dice, and what only draws becomes None."""
    pickler = _Pickler(file := io.BytesIO(), stand_ins, dice, way)
    pickler.dump(value)
    return Frozen(file.getvalue(), pickler.kept)


def _kind(generator: Any) -> tuple[type, type]:
    return type(generator), type(getattr(generator, "bit_generator", None))


def _seed(generator: Any, seed: int, place: int) -> None:
    number = (seed + 1 + (place << 64)) * SPREAD % 2**128
    bits = getattr(generator, "bit_generator", None)
    if type(bits) is np.random.PCG64:  # Gymnasium's, which is set far quicker than it is seeded
        state: Any = {"state": number, "inc": SPREAD}
        bits.state = {"bit_generator": "PCG64", "state": state, "has_uint32": 0, "uinteger": 0}
    elif bits is not None:
        bits.state = type(bits)(number).state
    else:
        generator.seed(number >> 96)


def _kept(number: int) -> Any:
    raise NotImplementedError("_Unpickler puts its own function in place of this one")


class _Pickler(Pickler):
    def __init__(self, file: io.BytesIO, stand_ins: dict[int, Any], dice: Dice, way: Way) -> None:
        super().__init__(file, way)
        self.stand_ins = stand_ins
        self.dice = dice
        self.kept: list[Any] = []

    def reducer_override(self, item: Any) -> Any:
        if id(item) in self.stand_ins or isinstance(item, type | ModuleType):
            self.kept.append(self.stand_ins.get(id(item), item))
        elif is_generator(item):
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
