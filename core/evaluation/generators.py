"""The random generators that an environment may draw from: its own, and global ones."""

import random
import sys
from typing import Any

import numpy as np
from gymnasium import Space

from ..problems.layers import Env, all_layers

KINDS = (np.random.Generator, np.random.RandomState, random.Random)


def is_generator(item: object) -> bool:
    """`SystemRandom` has no state, so it cannot count as one."""
    return isinstance(item, KINDS) and not isinstance(item, random.SystemRandom)


def state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    if isinstance(generator, random.Random):
        return generator.getstate()
    return generator.get_state().numpy()  # PyTorch's


def position_of(generator: Any) -> Any:
    """A value that can be compared, and changes whenever a number is drawn."""
    state = state_of(generator)
    return state if isinstance(state, tuple) else _flat(state)


def _flat(state: Any) -> Any:
    if isinstance(state, dict):
        return list(map(_flat, state.values()))
    return state.tobytes() if isinstance(state, np.ndarray) else state


def set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    elif isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        generator.set_state(sys.modules["torch"].from_numpy(state))


def global_generators(env: Env) -> dict[str, Any]:
    """By name: those of Python, NumPy and PyTorch, and of the layers' classes and modules."""
    found = {"random": vars(random)["_inst"], "np.random": vars(np.random.mtrand)["_rand"]}
    if "torch" in sys.modules:
        found["torch"] = sys.modules["torch"].default_generator
    for kind in {kind for layer in all_layers(env) for kind in type(layer).__mro__}:
        members = vars(kind)
        found |= {name: each for name, each in members.items() if is_generator(each)}
        found |= {k: each.np_random for k, each in members.items() if isinstance(each, Space)}
        for member in members.values():
            for name in getattr(getattr(member, "__code__", None), "co_names", ()):
                if is_generator(each := getattr(member, "__globals__", {}).get(name)):
                    found[name] = each
    return found
