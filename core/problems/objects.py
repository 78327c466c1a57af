"""States that are users' own Python values: holding, copying and comparing them."""

import copy
from collections.abc import Hashable, Iterable
from typing import Any

import cloudpickle
import numpy as np

from ..types import Array


def objects(items: Iterable[Any]) -> Array:
    return np.fromiter(items, object)


def _is_value(state: Any) -> bool:
    """Whether a state hashes by its content, which by Python's convention makes it immutable."""
    if isinstance(state, tuple):
        return all(map(_is_value, state))
    hasher: object = type(state).__hash__
    if hasher is object.__hash__:
        return False
    try:
        hash(state)
    except TypeError:
        return False
    return True


def own_copy(state: Any) -> Any:
    """A state that users' code may change in place without harm."""
    return state if _is_value(state) else copy.deepcopy(state)


def key_of(state: Any) -> Hashable:
    """Equal containers get equal keys, which their pickles do not promise."""
    if _is_value(state):
        return state
    if type(state) in (tuple, list):
        return type(state), *map(key_of, state)
    if type(state) is set:
        return frozenset(state)
    if type(state) is dict:
        return dict, frozenset((name, key_of(each)) for name, each in state.items())
    return cloudpickle.dumps(state)
