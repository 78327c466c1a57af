"""Action spaces that take the environments' own masks."""

import copy
from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.types import Array


class MaskableMultiDiscrete(spaces.MultiDiscrete):
    """`sample` also takes a mask with a row for each component, as `info["action_mask"]` is."""

    def sample(self, mask: Any = None, probability: Any = None) -> Array:
        if isinstance(mask, np.ndarray) and mask.ndim == 2:
            mask = tuple(row[:count] for row, count in zip(mask, self.nvec, strict=True))
        return super().sample(mask, probability)


def maskable(space: spaces.Space[Any]) -> spaces.Space[Any]:
    """A copy of a space, for an environment to call its own."""
    if type(space) is spaces.MultiDiscrete:
        return MaskableMultiDiscrete(space.nvec, space.dtype, start=space.start)
    return copy.deepcopy(space)
