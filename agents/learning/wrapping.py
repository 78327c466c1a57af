"""The wrappers that stand between a policy and its problem, and so must be there when it plays."""

import copy
from collections import Counter
from collections.abc import Iterable
from typing import Any

import gymnasium as gym
from gymnasium.wrappers import ClipAction, NormalizeReward, RescaleAction, RescaleObservation

from ...core.errors import InputError
from ...core.evaluation.replay import replay, same
from ...core.model import Derived, Model
from ...core.problems.action_masks import action_mask
from ...core.problems.layers import Env, changing_wrappers
from .copies import copier

Wrapper = gym.Wrapper[Any, Any, Any, Any]


def translators(env: Env, *, masked: bool = False) -> list[Wrapper]:
    """The wrappers that change what a policy sees or what its action does, outermost first.

    `ClipAction` is none, since every policy's controls are clipped. With `masked`, the policy also
    sees which actions are legal.
    """
    return [
        each
        for each in changing_wrappers(env)
        if isinstance(each, gym.Wrapper)
        and type(each) not in (ClipAction, NormalizeReward)
        and not _passes_through(each, masked)
    ]


def wrappers_of(source: Env | Model) -> list[Env]:
    """Those of an environment, or of the one that a model was derived from."""
    env = getattr(source.as_a(Derived), "env", None) if isinstance(source, Model) else source
    return changing_wrappers(env) if isinstance(env, gym.Env) else []


def names_of(wrappers: Iterable[Env]) -> list[str]:
    return [type(each).__name__ for each in wrappers]


def labels_of(wrappers: Iterable[Env]) -> list[str]:
    """The names, with the new range of a wrapper that rescales."""

    def label(wrapper: Any) -> str:
        name = type(wrapper).__name__
        if not isinstance(wrapper, RescaleAction | RescaleObservation):
            return name
        acts = isinstance(wrapper, RescaleAction)
        box: Any = wrapper.action_space if acts else wrapper.observation_space
        return f"{name}({box.low.min():g}, {box.high.max():g})"

    return list(map(label, wrappers))


def check_wrappers(trained_under: list[str] | None, source: Env | Model, who: object) -> None:
    """Refuse to play without a wrapper of training, or under a new one that changes the spaces."""
    if trained_under is None:  # an old folder does not say
        return
    present = wrappers_of(source)
    if missing := Counter(trained_under) - Counter(labels_of(present)):
        raise InputError(
            f"{who} was trained under {', '.join(missing)}. Give it the environment with the same "
            "wrappers."
        )
    reshaping = (each for each in present if _changes_spaces(each) and type(each) is not ClipAction)
    if extra := Counter(labels_of(reshaping)) - Counter(trained_under):
        raise InputError(
            f"{who} was trained without {', '.join(extra)}. Give it the environment with the same "
            "wrappers."
        )


def _changes_spaces(wrapper: Any) -> bool:
    inner = wrapper.env
    outside = wrapper.observation_space, wrapper.action_space
    return outside != (inner.observation_space, inner.action_space)


def _passes_through(wrapper: Wrapper, masked: bool) -> bool:
    """Whether random play shows that it changes only rewards, endings and infos."""
    if isinstance(wrapper, gym.ObservationWrapper | gym.ActionWrapper) or _changes_spaces(wrapper):
        return False
    if type(wrapper).step is gym.RewardWrapper.step and type(wrapper).reset is gym.Wrapper.reset:
        return True
    try:
        twin: Any = copier(wrapper, monitored=False)()
    except InputError:
        return False
    twin.env = inside = _Witness(twin.env)
    for step in replay(twin):
        outcome = step.outcome
        if step.number and not same(inside.actions, [step.action]):
            return False
        if not same(inside.observation, outcome.observation):
            return False
        is_running = not (outcome.terminated or outcome.truncated)
        if (
            masked
            and is_running
            and not same(action_mask(inside, inside.info), outcome.action_mask)
        ):
            return False
        inside.actions.clear()
    return True


class _Witness(Wrapper):
    """Notes what goes into an environment and what comes out."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.actions: list[Any] = []

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, self.info = self.env.reset(**options)
        self.observation = copy.deepcopy(observation)
        return observation, self.info

    def step(self, action: Any) -> Any:
        self.actions.append(copy.deepcopy(action))
        observation, reward, terminated, truncated, self.info = self.env.step(action)
        self.observation = copy.deepcopy(observation)
        return observation, reward, terminated, truncated, self.info
