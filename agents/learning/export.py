"""A run as Stable-Baselines3's own zip, for use where rollahead is not installed.

The preprocessor goes into the first and last layers. So the zip holds a stock policy, which takes
the environment's observations and gives its actions, with no wrapper.
"""

import io
import warnings
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import DummyVecEnv

from ...core.types import Array
from .baselines import build, parts
from .layers import linears, torch_session
from .network import Layer
from .preprocessor import Preprocessor
from .run import Run
from .vec_env import finite_box


class _Spaces(gym.Env[Any, Any]):
    def __init__(self, preprocessor: Preprocessor) -> None:
        self.observation_space = preprocessor.observation_space
        self.action_space = space = preprocessor.control_space
        if isinstance(space, spaces.Box) and not space.is_bounded():
            self.action_space = finite_box(space.low, space.high)


def as_zip(run: Run) -> bytes:
    preprocessor = run.preprocessor
    about = run.description
    with torch_session(0), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Treating image space as channels-last")
        env = DummyVecEnv([lambda: _Spaces(preprocessor)])
        model = build(about["algo"], env, about["settings"] | _one_copy(about["settings"]))
    for name, (modules, lstm) in parts(model.policy).items():
        network = getattr(run, name)
        layers = [network.lstm, *network.layers] if lstm else list(network.layers)
        layers[0] = _from_observations(layers[0], preprocessor)
        if is_image_space(preprocessor.observation_space):
            layers[0] = _from_image(
                layers[0], preprocessor.observation_space, model.observation_space
            )
        layers[-1] = (
            _to_controls(layers[-1], preprocessor) if name == "policy" else _negated(layers[-1])
        )
        if lstm:
            weight, bias = layers.pop(0)
            inner, recurrent = np.hsplit(weight.T, [lstm.input_size])
            _assign(lstm, inner, recurrent, bias, 0 * bias)
        for linear, (weight, bias) in zip(linears(modules), layers, strict=True):
            _assign(linear, weight.T, bias)
    if "log_std" in run.training:
        log_std = run.training["log_std"] + np.log(preprocessor.control_spread)
        model.policy.log_std.data[:] = torch.tensor(log_std)
    if about["algo"] == "ars":
        model.weights = torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()
    model.num_timesteps = run.steps
    model.save(content := io.BytesIO())
    return content.getvalue()


def _one_copy(settings: dict[str, Any]) -> dict[str, Any]:
    """Settings that collect as many steps for each update from one environment."""
    return {"n_steps": settings["n_steps"] * settings["n_envs"]} if "n_steps" in settings else {}


def _from_observations(layer: Layer, preprocessor: Preprocessor) -> Layer:
    weight = layer.weight.astype(np.float64)
    inputs = len(preprocessor.input_centre)
    weight[:inputs] /= preprocessor.input_spread[:, None]
    return Layer(weight, layer.bias - preprocessor.input_centre @ weight[:inputs])


def _from_image(layer: Layer, ours: spaces.Space[Any], theirs: spaces.Space[Any]) -> Layer:
    """Stable-Baselines3 divides an image by 255, and puts its channels first."""
    pixels = np.arange(spaces.flatdim(ours)).reshape(ours.shape or ())
    order = pixels if theirs.shape == ours.shape else pixels.transpose(2, 0, 1)
    weight = layer.weight.copy()
    weight[: pixels.size] = 255 * weight[order.ravel()]
    return Layer(weight, layer.bias)


def _to_controls(layer: Layer, preprocessor: Preprocessor) -> Layer:
    weight, bias = layer
    if (features := preprocessor.control_features) is not None:
        return Layer(weight @ features, bias @ features)
    if len(spread := preprocessor.control_spread):
        return Layer(weight * spread, bias * spread + preprocessor.control_centre)
    return layer


def _negated(layer: Layer) -> Layer:
    return Layer(-layer.weight, -layer.bias)


def _assign(module: torch.nn.Module, *arrays: Array) -> None:
    for parameter, array in zip(module.parameters(), arrays, strict=True):
        parameter.data[:] = torch.tensor(array)
