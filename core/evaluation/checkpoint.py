"""Borrowing the user's environment for a check, and handing it back as it was."""

import copy
import io
import logging
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from functools import partial
from types import (
    BuiltinMethodType,
    CellType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

import gymnasium as gym
import numpy as np

from ..model import Model
from ..problems.layers import Env, all_layers, is_for_drawing, is_recorder, package_of
from .generators import global_generators, is_generator, set_state, state_of
from .pickling import pickle_or_none

VALUES = (type(None), int, float, complex, str, bytes, range, np.generic, np.dtype, Enum)
LOCKS = (type(threading.Lock()), type(threading.RLock()))
NO_STATE = (*VALUES, *LOCKS, type, ModuleType, Model, logging.Logger, io.IOBase)


class Checkpoint:
    """The contents of all that some objects hold, to be put back into the very same objects.

    Whoever else refers to one of them, as a viewer does to MuJoCo's data, notices nothing.
    """

    def __init__(self, *roots: object, stop_at: Iterable[object] = ()) -> None:
        self.complete = True
        """False if something is held that can be neither looked into nor pickled."""
        self.generators: list[tuple[Any, Any]] = []
        self._undo: list[Callable[[], object]] = []
        self._native: list[tuple[object, bytes]] = []
        self._replacements: dict[int, object] = {}
        self._seen = {id(each): each for each in stop_at}
        waiting = list(roots)
        while waiting:
            item = waiting.pop()
            if not isinstance(item, NO_STATE) and id(item) not in self._seen:
                self._seen[id(item)] = item
                waiting += self._save(item)
        self._spares = {id(item): self._spare(item) for item, _ in self._native}

    def restore(self) -> None:
        """If it is not complete, only the generators: old attributes may not suit a new engine."""
        for generator, state in self.generators:
            set_state(generator, state)
        if self.complete:
            self._replacements = {
                id(item): self._spares[id(item)]
                for item, content in self._native
                if pickle_or_none(item) != content
            }
            for undo in self._undo:
                undo()

    def _save(self, item: Any) -> Iterable[Any]:
        """Returns what the item holds."""
        kind = type(item)
        if is_for_drawing(kind):
            return []
        if is_generator(item):
            self.generators.append((item, state_of(item)))
            return []
        if isinstance(item, np.ndarray):
            if item.flags.writeable:
                self._undo.append(partial(np.copyto, item, item.copy()))
            return item.flat if item.dtype == object else []
        if isinstance(item, dict):
            self._undo.append(partial(self._refill_dict, item, dict(item)))
            return [*item.values(), getattr(item, "__dict__", None)]
        if isinstance(item, list | set | deque):
            self._undo.append(partial(self._refill, item, list(item)))
            return item
        if isinstance(item, tuple | frozenset):
            return item
        if isinstance(item, FunctionType):
            return item.__closure__ or ()
        if isinstance(item, MethodType | BuiltinMethodType):
            return [item.__self__]
        if isinstance(item, partial):
            return [item.func, item.args, item.keywords]
        if isinstance(item, CellType):
            return self._save_fields(item, ["cell_contents"])
        if package_of(kind) == "mujoco":
            return self._save_mujoco(item)
        if _is_plain(kind) and not self._hides_an_engine(item):
            bases = (base for base in kind.__mro__ if "__slots__" in vars(base))
            members = (each for base in bases for each in vars(base).items())
            slots = [name for name, each in members if isinstance(each, MemberDescriptorType)]
            return [getattr(item, "__dict__", None), *self._save_fields(item, slots)]
        if (content := pickle_or_none(item)) is None:
            self.complete = False
        else:
            self._native.append((item, content))
        return []

    def _hides_an_engine(self, item: object) -> bool:
        """Whether only the item's own way of pickling reaches its state."""
        if isinstance(item, gym.Env) or not hasattr(type(item), "__setstate__"):
            return False
        attributes = getattr(item, "__dict__", None)
        return not Checkpoint(attributes, stop_at=self._seen.values()).complete

    def _spare(self, item: object) -> object:
        """What cannot be refilled, such as an iterator, gives way to this copy if it changes."""
        shared = {key: each for key, each in self._seen.items() if each is not item}
        try:
            return copy.deepcopy(item, shared)
        except Exception:  # other people's objects refuse in their own ways
            self.complete = False
            return None

    def _save_fields(self, item: object, names: Iterable[str]) -> list[Any]:
        values = []
        for name in names:
            with suppress(AttributeError, ValueError):  # an empty slot or cell
                values.append(getattr(item, name))
                self._undo.append(partial(self._set, item, name, values[-1]))
        return values

    def _save_mujoco(self, item: Any) -> list[Any]:
        """A model is saved too, since `reset` may draw new masses. All else is a view of these."""
        mujoco = sys.modules["mujoco"]
        if isinstance(item, mujoco.MjData):
            self._undo.append(partial(mujoco.mj_copyData, item, item.model, copy.copy(item)))
        if not isinstance(item, mujoco.MjModel | mujoco.MjOption):
            return []
        fields = {name: getattr(item, name) for name in dir(item) if not name.startswith("_")}
        if isinstance(item, mujoco.MjOption):
            self._save_fields(item, [name for name in fields if type(fields[name]) is float])
        return [each for each in fields.values() if isinstance(each, np.ndarray | mujoco.MjOption)]

    def _earlier(self, value: object) -> object:
        return self._replacements.get(id(value), value)

    def _set(self, item: object, name: str, value: object) -> None:
        if getattr(item, name, None) is not self._earlier(value):
            object.__setattr__(item, name, self._earlier(value))

    def _refill_dict(self, item: dict[Any, Any], content: dict[Any, Any]) -> None:
        content = {key: self._earlier(value) for key, value in content.items()}
        if _differ(item, content) or _differ(item.values(), content.values()):
            item.clear()
            for key, value in content.items():
                item[key] = value

    def _refill(self, item: list[Any] | set[Any] | deque[Any], content: list[Any]) -> None:
        content = list(map(self._earlier, content))
        if _differ(item, content):
            item.clear()
            item.update(content) if isinstance(item, set) else item.extend(content)


@contextmanager
def borrowed(env: Env, past: Iterable[Env] = ()) -> Iterator[Env]:
    """The environment itself, to be played with no window, video or log, nor the wrappers `past`.

    Afterwards its episode, its statistics and all generators are as they were. The exception is a
    simulator whose state Python cannot reach, such as Box2D, which needs a `reset`.
    """
    *wrappers, simulator = all_layers(env)
    skipped = [*filter(is_recorder, wrappers), *past]
    inner = Checkpoint(simulator, stop_at=wrappers)
    outer = Checkpoint(*wrappers, stop_at=[simulator, *skipped])
    shared = [(each, state_of(each)) for each in global_generators(env).values()]
    links = [(each, each.env) for each in wrappers if isinstance(each, gym.Wrapper)]
    is_shown = simulator.render_mode == "human"
    try:
        for wrapper, inside in links:
            wrapper.env = _past(inside, skipped)
        if is_shown:
            simulator.render_mode = None
        yield _past(env, skipped)
    finally:
        inner.restore()
        outer.restore()
        for generator, state in shared:
            set_state(generator, state)
        for wrapper, inside in links:
            wrapper.env = inside
        if is_shown:
            simulator.render_mode = "human"


def _past(env: Env, skipped: list[Env]) -> Env:
    return next(layer for layer in all_layers(env) if id(layer) not in map(id, skipped))


def _differ(items: Iterable[object], others: Iterable[object]) -> bool:
    return list(map(id, items)) != list(map(id, others))


def _is_plain(kind: type) -> bool:
    """Whether its attributes are all that an instance holds, as with a class written in Python."""
    makers = (vars(base).get("__new__") for base in kind.__mro__[:-1])
    is_native = any(isinstance(each, BuiltinMethodType) for each in makers)
    is_python = kind.__dictoffset__ != 0 or hasattr(kind, "__slots__")
    return (is_python and not is_native) or kind.__name__ in ("SimpleNamespace", "_local")
