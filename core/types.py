"""Names for the arrays and functions of the contracts. An array's first axis is the batch."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Streams: TypeAlias = NDArray[np.uint64]

States: TypeAlias = Array
Controls: TypeAlias = Array
Disturbances: TypeAlias = Array
Keys: TypeAlias = Sequence[Hashable]

Value: TypeAlias = Callable[[States], Floats]
"""An approximation of the cost-to-go."""
Key: TypeAlias = Callable[[States], Keys]
