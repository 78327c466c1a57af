"""Between torch's modules and plain arrays."""

import random
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn
from torch.distributions import Distribution

from ...core.errors import InputError
from ...core.types import Array
from .network import Layer, Network

ACTIVATIONS: dict[str, type[nn.Module]] = {"tanh": nn.Tanh, "relu": nn.ReLU}


class Readout(nn.Module):
    """Gives each control the sum of its features' scores."""

    features: torch.Tensor

    def __init__(self, features: Array) -> None:
        super().__init__()
        self.register_buffer("features", torch.tensor(features).float(), persistent=False)

    def forward(self, scores: torch.Tensor) -> torch.Tensor:
        return scores @ self.features


@contextmanager
def torch_session(seed: int) -> Iterator[None]:
    """Seeds torch, and afterwards restores the global generators that the libraries draw from.

    One thread is fastest for small networks, and makes a run depend on its seed alone.
    """
    threads, states = torch.get_num_threads(), (random.getstate(), np.random.get_state())  # noqa: NPY002
    validating = Distribution._validate_args
    torch.set_num_threads(1)
    Distribution.set_default_validate_args(False)  # slow, and `Learner` checks for NaN itself
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
        Distribution.set_default_validate_args(validating)
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002


def linears(modules: Iterable[nn.Module]) -> list[nn.Linear]:
    return [each for module in modules for each in module.modules() if isinstance(each, nn.Linear)]


def as_network(
    modules: Iterable[nn.Module], activation: str, lstm: nn.LSTM | None = None, scale: float = 1.0
) -> Network:
    """A copy in NumPy, with its output multiplied by `scale`."""
    layers = [Layer(_array(each.weight.T), _array(each.bias)) for each in linears(modules)]
    layers[-1] = Layer(*(part * np.float32(scale) for part in layers[-1]))
    if lstm is None:
        return Network(tuple(layers), activation)
    inner, recurrent, bias, more_bias = map(_array, lstm.parameters())
    return Network(
        tuple(layers), activation, Layer(np.vstack([inner.T, recurrent.T]), bias + more_bias)
    )


def state_of(module: nn.Module, optimizer: torch.optim.Optimizer | None) -> dict[str, Array]:
    state = {name: _array(tensor) for name, tensor in module.state_dict().items()}
    for index, moments in (optimizer.state_dict()["state"] if optimizer else {}).items():
        state |= {f"optimizer.{index}.{name}": _array(each) for name, each in moments.items()}
    return state


def restore(
    module: nn.Module, optimizer: torch.optim.Optimizer | None, state: Mapping[str, Array]
) -> None:
    try:
        module.load_state_dict({name: torch.tensor(state[name]) for name in module.state_dict()})
    except (KeyError, RuntimeError) as error:
        raise InputError("The saved weights do not fit the settings of this run.") from error
    if optimizer is not None:
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key in (key for key in state if key.startswith("optimizer.")):
            _, index, name = key.split(".")
            moments.setdefault(int(index), {})[name] = torch.tensor(state[key])
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})


def _array(tensor: torch.Tensor) -> Array:
    return tensor.detach().numpy().copy()
