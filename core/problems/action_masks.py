"""The legal actions that an environment announces, by `action_masks()` or `info["action_mask"]`."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ..errors import InputError
from ..types import Mask
from .layers import Env, all_layers, name_of


def has_mask_method(env: Env) -> bool:
    return any(callable(getattr(layer, "action_masks", None)) for layer in all_layers(env))


def action_mask(env: Env, info: Mapping[str, Any], *, strict: bool = False) -> Mask | None:
    """One flat mask over the outermost layer's actions, or None if there is none.

    A mask that does not suit those actions counts as none, or with `strict` is refused.
    """
    try:
        return _mask_of(env, None if has_mask_method(env) else info.get("action_mask"))
    except _UnsuitableError as error:
        if strict:
            raise InputError(str(error)) from None
        return None


class _UnsuitableError(Exception):
    pass


def _mask_of(layer: Env, from_info: Any) -> Mask | None:
    if callable(method := getattr(layer, "action_masks", None)):
        return _flat(method(), layer) if _is_finite(layer.action_space) else None
    kind: type = type(layer)
    if not isinstance(layer, gym.Wrapper) or (from_info is not None and _writes_mask(kind)):
        return _flat(from_info, layer)
    mask = _mask_of(layer.env, from_info)
    renames = isinstance(layer, gym.wrappers.TransformAction) or layer._action_space is not None
    if mask is None or not renames or not isinstance(layer, gym.ActionWrapper):
        return _flat(mask, layer)
    outer = layer.action_space
    inner = layer.env.action_space
    if not isinstance(outer, spaces.Discrete):
        raise _UnsuitableError(
            f"{type(layer).__name__} changes the actions to {outer}, so the action mask inside it "
            "no longer applies. Give it an action_masks() of its own."
        )
    sizes = _sizes(inner)
    first = sizes.cumsum() - sizes - np.ravel(vars(inner)["start"])
    actions = range(outer.start, outer.start + outer.n)
    return np.array([mask[first + np.ravel(layer.action(each))].all() for each in actions])


def _flat(mask: Any, layer: Env) -> Mask | None:
    space = layer.action_space
    if mask is None or not _is_finite(space):
        return None
    sizes = _sizes(space)
    if len(mask) == len(sizes) and np.ndim(mask[0]):  # a row for each component, perhaps padded
        mask = np.concatenate([row[:size] for row, size in zip(mask, sizes, strict=True)])
    if np.shape(mask) != (sizes.sum(),):
        raise _UnsuitableError(
            f"The action mask of {name_of(layer)} has the shape {np.shape(mask)}, which does not "
            f"suit the actions of {type(layer).__name__}, {space}."
        )
    return np.array(mask, bool)


def _is_finite(space: spaces.Space[Any]) -> bool:
    return isinstance(space, spaces.Discrete | spaces.MultiDiscrete)


def _sizes(space: Any) -> Any:
    return np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)


@cache
def _writes_mask(kind: type) -> bool:
    """Whether a wrapper's code names the key, so that the mask in `info` is in its own terms."""
    members = (member for base in kind.__mro__ for member in vars(base).values())
    codes = (getattr(member, "__code__", None) for member in members)
    return any("action_mask" in repr(code.co_consts[1:]) for code in codes if code)
