"""Neural networks as they run after training: in NumPy, on a batch."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count, takewhile
from typing import NamedTuple, Self

import numpy as np

from ...core.types import Array

ACTIVATIONS = ("tanh", "relu")
ZERO = np.zeros((), np.float32)
CHUNK_ROWS = 1024  # so that the hidden layers stay in the cache


class Layer(NamedTuple):
    weight: Array
    """(inputs, outputs)."""
    bias: Array


@dataclass(frozen=True, eq=False)
class Network:
    """An optional LSTM, hidden layers, and a linear output."""

    layers: tuple[Layer, ...]
    activation: str
    lstm: Layer | None = None
    """From the input and the last output to the input, forget, cell and output gates."""

    def __call__(self, x: Array, memory: Array | None = None) -> Array:
        """An LSTM updates `memory` in place."""
        if len(x) > CHUNK_ROWS and self.lstm is None:
            return np.concatenate(
                [self(x[i : i + CHUNK_ROWS]) for i in range(0, len(x), CHUNK_ROWS)]
            )
        if self.lstm is not None:
            assert memory is not None
            x = _remember(self.lstm, x, memory)
        for place, (weight, bias) in enumerate(self._layers):
            if place:
                x = np.tanh(x, x) if self.activation == "tanh" else np.maximum(x, ZERO, out=x)
            x = x.dot(weight)
            x += bias
        return x

    @cached_property
    def _layers(self) -> list[tuple[Array, Array]]:
        """With each bias as a row: equal shapes add quickest, and a batch of one is common."""
        return [(weight, bias[None]) for weight, bias in self.layers]

    def blank_memory(self, rows: int) -> Array:
        """The LSTM's output and cell, before an episode: (rows, 2, size)."""
        return np.zeros((rows, 2, 0 if self.lstm is None else len(self.lstm.bias) // 4), np.float32)

    def arrays(self, name: str) -> dict[str, Array]:
        layers = {str(place): layer for place, layer in enumerate(self.layers)}
        layers |= {"lstm": self.lstm} if self.lstm else {}
        return {
            f"{name}.{place}.{part}": array
            for place, layer in layers.items()
            for part, array in layer._asdict().items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], name: str, activation: str) -> Self | None:
        def layer(place: int | str) -> Layer | None:
            if f"{name}.{place}.weight" not in arrays:
                return None
            parts = (arrays[f"{name}.{place}.{part}"] for part in Layer._fields)
            return Layer(*(np.ascontiguousarray(part, np.float32) for part in parts))

        layers = tuple(filter(None, takewhile(bool, map(layer, count()))))
        return cls(layers, activation, layer("lstm")) if layers else None


def _remember(lstm: Layer, x: Array, memory: Array) -> Array:
    output = memory[:, 0]
    cell = memory[:, 1]
    admit, keep, news, show = np.hsplit(np.hstack([x, output]) @ lstm.weight + lstm.bias, 4)
    cell[:] = _sigmoid(keep) * cell + _sigmoid(admit) * np.tanh(news)
    output[:] = _sigmoid(show) * np.tanh(cell)
    return output


def _sigmoid(x: Array) -> Array:
    return (1 + np.tanh(x / 2)) / 2
