"""Checks of users' options. Each returns the value in its plain Python type, or names the fault."""

import inspect
import math
import reprlib
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from .errors import InputError, TooLargeError, unknown

T = TypeVar("T")


def integer(name: str, value: object, least: int, most: float = math.inf) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, not {reprlib.repr(value)}.")
    if int(value) < least:
        raise InputError(f"{name} must be at least {least}, not {value}.")
    if int(value) > most:
        raise TooLargeError(f"{name} must be at most {most:,}, not {reprlib.repr(value)}.")
    return int(value)


def number(name: str, value: Any, least: float = -1e100, most: float = 1e100) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{name} must be a number, not {reprlib.repr(value)}.")
    given: Any = value
    if not least <= given <= most:
        raise InputError(f"{name} must be from {least:g} to {most:g}, not {reprlib.repr(value)}.")
    return float(value)


def probability(name: str, value: object) -> float:
    return number(f"The probability {name}", value, 0, 1)


def time_limit(value: object) -> float | None:
    return None if value is None else number("time_limit", value, 1e-6, 1e9)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise InputError(f"{name} must be true or false, not {reprlib.repr(value)}.")
    return bool(value)


def choice(name: str, value: object, valid: Iterable[str]) -> str:
    """One of the valid names, in any letter case and with `_` or `-`."""
    valid = list(valid)
    for each in valid:
        if isinstance(value, str) and _folded(value) == _folded(each):
            return each
    raise unknown(name, value, valid)


def _folded(name: str) -> str:
    return name.strip().lower().replace("_", "-")


def keywords(maker: Callable[..., object]) -> dict[str, Any]:
    """The options that a class or function takes, with their defaults."""
    parameters = inspect.signature(maker).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def known_options(owner: str, options: Mapping[str, object], valid: Iterable[str]) -> None:
    valid = list(valid)
    for name in options:
        if name not in valid:
            raise unknown(f"{owner} option", name, valid)
