"""Keeping the last `info["action_mask"]`, since an agent is given the observation alone."""

import copy
from functools import partial
from typing import Any

from ...core.errors import InputError
from ...core.problems.action_masks import action_mask, has_mask_method
from ...core.problems.layers import Env, active_layers, name_of
from ...core.types import Mask

LAST = "_last_action_mask"


def remember_masks(env: Env) -> None:
    """From now on, the environment's `step` and `reset` leave the mask in an attribute."""
    layer = active_layers(env)[0]
    for name in () if has_mask_method(env) else ("step", "reset"):
        own = vars(layer).get(name)
        if getattr(own, "func", None) is not _remembering:
            setattr(layer, name, partial(_remembering, layer, name, own))


def present_mask(env: Env) -> Mask | None:
    layer = active_layers(env)[0]
    if not (has_mask_method(env) or LAST in vars(layer)):
        raise InputError(
            f'{name_of(env)} gives its legal actions only in info["action_mask"], and the agent '
            "has missed the last one. Make the agent before env.reset(), or give the environment "
            "a method action_masks()."
        )
    return action_mask(layer, {"action_mask": vars(layer).get(LAST)})


def _remembering(layer: Env, name: str, own: Any, /, *args: Any, **keywords: Any) -> Any:
    result = (own or partial(getattr(type(layer), name), layer))(*args, **keywords)
    vars(layer)[LAST] = copy.deepcopy(result[-1].get("action_mask"))
    return result
