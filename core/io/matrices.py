"""Checks of users' matrices and vectors. Each error names the one at fault."""

import reprlib
from typing import Any

import numpy as np

from .. import checks
from ..errors import InputError
from ..types import Floats

LARGEST = 1e12


def numbers(name: str, value: Any, blank: float | None = None) -> Floats:
    """A new array of finite floats. With `blank`, None stands for it, and it may occur itself."""
    try:
        array = np.array(value)
        if array.dtype == object and blank is not None:
            array = np.array(np.where(np.equal(array, None), blank, array).tolist())  # type: ignore[call-overload]
    except ValueError:
        raise InputError(f"The rows of {name} differ in length.") from None
    if array.dtype.kind not in "iuf" or not array.size:
        raise InputError(f"{name} must hold numbers, not {reprlib.repr(value)}.")
    array = array.astype(np.float64)
    if not ((abs(array) <= LARGEST) | (array == blank)).all():
        raise InputError(f"{name} holds NaN, infinity or a number beyond ±{LARGEST:g}.")
    return array


def matrix(name: str, value: Any, rows: int | None = None, columns: int | None = None) -> Floats:
    """A scalar is 1x1, and a flat list is one column or one row, whichever fits."""
    array = numbers(name, value)
    if array.ndim < 2:
        is_column = rows not in (None, 1) or (rows is None and columns == 1)
        array = array.reshape((-1, 1) if is_column else (1, -1))
    if array.ndim > 2 or array.shape != (rows or len(array), columns or array.shape[1]):
        shape = "x".join(map(str, array.shape))
        raise InputError(f"{name} must {_wanted(rows, columns)}, not {shape}.")
    return array


def _wanted(rows: int | None, columns: int | None) -> str:
    if rows and columns:
        return f"be {rows}x{columns}"
    if rows or columns:
        return f"have {rows} rows" if rows else f"have {columns} columns"
    return "be a matrix"


def square(name: str, value: Any) -> Floats:
    array = matrix(name, value)
    return matrix(name, array, len(array), len(array))


def square_matrix(name: str, given: object, least: int, most: int) -> Floats:
    """A copy, with from `least` to `most` rows."""
    if isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim):
        checks.integer(f"The number of rows in {name}", len(given), least, most)
    try:
        matrix = np.array(given, np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        matrix = np.empty(0)
    if matrix.ndim != 2 or not least <= matrix.shape[0] == matrix.shape[1] <= most:
        raise InputError(f"{name} must be a square matrix of numbers, not {reprlib.repr(given)}.")
    return matrix


def symmetric(name: str, value: Any, size: int, *, definite: bool = False) -> Floats:
    """A positive semidefinite matrix, or a definite one. A number or a list is its diagonal."""
    array = numbers(name, value)
    if array.ndim < 2:
        array = np.diag(vector(name, array, size))
    array = matrix(name, array, size, size)
    if abs(array - array.T).max() > 1e-8 * abs(array).max():
        raise InputError(f"{name} must be symmetric.")
    array = (array + array.T) / 2
    least, most = np.linalg.eigvalsh(array)[[0, -1]]
    if least <= 1e-14 * most if definite else least < -1e-9 * abs(most):
        kind = "definite" if definite else "semidefinite"
        raise InputError(f"{name} must be positive {kind}, and has the eigenvalue {least:.3g}.")
    return array


def vector(name: str, value: Any, size: int, blank: float | None = None) -> Floats:
    """A scalar stands for that number in every entry."""
    array = numbers(name, value, blank)
    if array.ndim and array.shape not in ((size,), (size, 1), (1, size)):
        raise InputError(f"{name} must have {size} entries, not the shape {array.shape}.")
    return np.resize(array, size)


def bounds(name: str, low: Any, high: Any, size: int) -> tuple[Floats, Floats]:
    """`NAME_min` and `NAME_max`, in which None is no bound."""
    low = vector(f"{name}_min", low, size, -np.inf)
    high = vector(f"{name}_max", high, size, np.inf)
    if (low >= high).any():
        entry = int(np.argmax(low >= high))
        raise InputError(
            f"{name}_min must lie below {name}_max, but in entry {entry} they are "
            f"{low[entry]:g} and {high[entry]:g}."
        )
    return low, high


def root(array: Floats) -> Floats:
    """The symmetric square root of a positive semidefinite matrix."""
    values, vectors = np.linalg.eigh(array)
    return (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
