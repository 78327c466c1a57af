"""Supervised fits of a policy network and a value network."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from ...core.types import Array, Controls, Floats
from .layers import ACTIVATIONS, Readout, as_network, restore, state_of
from .network import Network
from .run import Job, Update


class Fitter:
    """Each fit starts from the last one's weights, with a learning rate that falls to zero."""

    def __init__(self, job: Job, settings: Mapping[str, Any], *, with_value: bool) -> None:
        self.preprocessor = job.preprocessor
        self.settings = settings
        self.modules = nn.ModuleDict({"policy": self._perceptron(job.preprocessor.outputs)})
        if job.preprocessor.control_features is not None:
            self.modules["policy"].append(Readout(job.preprocessor.control_features))  # type: ignore[operator]
        if with_value:
            self.modules["value"] = self._perceptron(1)
        self.unit = 0.0
        """The size of a typical cost-to-go, which the value network's output is counted in."""
        if job.start:
            restore(self.modules, None, job.start.training)
            self.unit = float(job.start.training["unit"])

    @property
    def policy(self) -> Network:
        return as_network([self.modules["policy"]], self.settings["activation"])

    @property
    def value(self) -> Network:
        return as_network([self.modules["value"]], self.settings["activation"], scale=self.unit)

    def update(self, steps: int, mean_costs: Floats) -> Update:
        value = self.value if "value" in self.modules else None
        state = state_of(self.modules, None) | {"unit": np.array(self.unit)}
        return Update(steps, mean_costs, self.policy, value, state)

    def fit_policy(self, inputs: Array, controls: Controls) -> None:
        """Least squares for continuous controls; otherwise classification."""
        preprocessor = self.preprocessor
        if isinstance(preprocessor.control_space, spaces.Box):
            targets = (controls - preprocessor.control_centre) / preprocessor.control_spread
            self._fit("policy", inputs, targets.astype(np.float32), nn.functional.mse_loss)
        else:
            self._fit("policy", inputs, controls.astype(np.int64), self._cross_entropy)

    def fit_value(self, inputs: Array, costs: Floats) -> None:
        self.unit = self.unit or float(np.sqrt(np.mean(costs**2))) or 1.0
        targets = (costs[:, None] / self.unit).astype(np.float32)
        self._fit("value", inputs, targets, nn.functional.mse_loss)

    def _fit(
        self, name: str, inputs: Array, targets: Array, loss: Callable[[Tensor, Tensor], Tensor]
    ) -> None:
        module = self.modules[name]
        x = torch.from_numpy(inputs)
        y = torch.from_numpy(targets)
        size = self.settings["batch_size"]
        epochs = self.settings["n_epochs"]
        optimizer = torch.optim.Adam(
            module.parameters(), self.settings["learning_rate"], fused=True
        )
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, epochs * -(-len(x) // size))
        for _ in range(epochs):
            for rows in torch.randperm(len(x)).split(size):  # type: ignore[no-untyped-call]
                optimizer.zero_grad()
                loss(module(x[rows]), y[rows]).backward()  # type: ignore[no-untyped-call]
                optimizer.step()
                schedule.step()

    def _cross_entropy(self, logits: Tensor, controls: Tensor) -> Tensor:
        choices = torch.from_numpy(self.preprocessor.choices)
        if not choices.all():
            padded = logits.new_full((len(logits), *choices.shape), -torch.inf)
            logits = padded.masked_scatter(choices, logits)
        return nn.functional.cross_entropy(logits.view(-1, choices.shape[-1]), controls.view(-1))

    def _perceptron(self, outputs: int) -> nn.Sequential:
        widths = [len(self.preprocessor.input_centre), *self.settings["net_arch"]]
        activation = ACTIVATIONS[self.settings["activation"]]
        hidden = [part for pair in pairwise(widths) for part in (nn.Linear(*pair), activation())]
        return nn.Sequential(*hidden, nn.Linear(widths[-1], outputs))
