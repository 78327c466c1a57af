"""Small operations on batches."""

from collections.abc import Iterator

import numpy as np

from .types import Array, Keys

CHUNK_ROWS = 2**16
CHUNK_BYTES = 2**24


def row_keys(rows: Array) -> Keys:
    """The bytes of each row."""
    flat = np.ascontiguousarray(rows).reshape(len(rows), rows[:1].size)
    return flat.view(f"V{flat.shape[1] * flat.itemsize}").ravel().tolist() if len(rows) else []


def chunk_rows(batch: Array) -> int:
    """How many rows like this batch's to work on at a time, so that memory stays bounded."""
    return max(1, min(CHUNK_ROWS, CHUNK_BYTES * len(batch) // max(1, batch.nbytes)))


def chunks(batch: Array, growth: int = 1) -> Iterator[slice]:
    """Cut up a batch of which each row will grow into `growth` rows."""
    size = max(1, chunk_rows(batch) // growth)
    return (slice(first, first + size) for first in range(0, len(batch), size))
