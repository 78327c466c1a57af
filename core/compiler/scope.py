"""What is known about a function before it runs: `self`, globals, and their attributes."""

import ast
import builtins
import copy
import dataclasses
import inspect
import math
from collections import Counter
from collections.abc import Mapping
from enum import Enum
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..problems.reach import package_of
from . import idioms, runtime
from .idioms import expression, statements
from .layout import LayoutError, is_record, is_symbol
from .messages import at_line

OURS = package_of(runtime)
LIBRARIES = "builtins", "math", "cmath", "numpy", "operator", "_operator", "_heapq", "numba"
DATA = int, float, str, Enum, np.generic, np.ndarray, tuple, list, range, set, frozenset, Mapping
IDIOMS_CALL = {
    "_present": runtime.present,
    "_pairs": runtime.pairs,
    "_of_length": runtime.of_length,
    "_copy": runtime.shallow_copy,
    "_append": runtime.append,
}
DTYPES = {int: np.int64, float: np.float64, bool: np.bool_}
NO_STRINGS = "Compiled code builds no strings. Use a number or a tuple"
NO_TYPES = "Compiled values have other types than in Python. Keep a flag that tells them apart"
NO_PATTERNS = "A compiled case matches only single values. Use if and elif"
UNSUPPORTED_CALLS: dict[Any, str] = {
    **dict.fromkeys([str, repr, chr, format], NO_STRINGS),
    **dict.fromkeys([isinstance, type], NO_TYPES),
    **dict.fromkeys([hash, id], "Compiled, this is another number than in Python. Use the value"),
}
UNSUPPORTED: dict[type, str] = {
    **dict.fromkeys([ast.MatchSequence, ast.MatchMapping, ast.MatchClass], NO_PATTERNS),
    ast.JoinedStr: NO_STRINGS,
    ast.NamedExpr: "Numba cannot compile :=. Assign on a line of its own",
    ast.With: "Compiled code has no with",
    ast.Try: "Compiled code has no try. Test with if",
    ast.Global: "Compiled code changes no global. Keep what changes in the state",
    ast.Nonlocal: "Compiled code changes no outer variable. Keep what changes in the state",
    ast.Import: "Import at the top of the file",
    ast.ImportFrom: "Import at the top of the file",
    ast.ClassDef: "Define the class at the top of the file",
}
CHANGES_ITSELF = "This changes the problem itself. Keep what changes in the state"
HIDDEN_CHANCE = "This draws random numbers of its own. Draw from the rng that disturbance is given"


class Known(NamedTuple):
    """A value that is known before the function runs."""

    value: Any
    path: Any = None
    """Where it was found. None if it is to be written into the source, and not into `_data`."""


class Picker:
    """In compiled code, `picker(state, control, number)` is the outcome that the number picks."""

    def __init__(self, outcomes: Any, as_w: Any) -> None:
        self.outcomes = outcomes
        self.as_w = as_w


class Scope(ast.NodeTransformer):
    """One function that is being translated. `calls.py` and `translate.py` add the rest of it.

    Args:
        translator: The `Translator` of the module.
        known: The parameters whose values are settled now, such as `self`.
    """

    def __init__(self, translator: Any, function: FunctionType, known: dict[str, Known]) -> None:
        self.translator = translator
        self.module = translator.module
        self.function = function
        self.known = dict(known)
        self.is_ours = package_of(function) == OURS
        self.locals: set[str] = set()
        self.assigned: list[str] = []
        self.uses: Counter[str] = Counter()
        self.inner_functions: dict[str, ast.stmt] = {}
        """Their definitions as the user wrote them, for the loops that call them."""
        self.casts_state = False

    def define(self, name: str, node: ast.FunctionDef, is_kernel: bool = False) -> None:
        if node.args.vararg or node.args.kwarg:
            raise self.refusal(node, "Name each parameter, in place of * and **")
        given = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
        parameters = [each.arg for each in given if each.arg not in self.known]
        body = node.body
        if "_as_w" in self.known:
            parameters.append("_number")
            body = idioms.as_picker(body)
        elif any(isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(node)):
            body = idioms.as_list_builder(body)
        self.casts_state = self.function is self.translator.step
        self.write(name, parameters, body, node, is_kernel)

    def write(
        self, name: str, parameters: list[str], body: list[ast.stmt], at: Any, is_kernel: bool
    ) -> None:
        self.assigned = idioms.names_assigned(body)
        self.locals = {*parameters, *self.assigned}
        self.assigned += parameters
        names = (each for node in body for each in ast.walk(node) if isinstance(each, ast.Name))
        self.uses = Counter(each.id for each in names)
        decorator = "kernel" if is_kernel else "inner" if self.is_ours else "checked"
        first = "_data = borrowed(_own_data + (new_arena(),))" if is_kernel else "pass"
        signature = ", ".join(["_own_data" if is_kernel else "_data", *parameters])
        source = f"@{decorator}\ndef {name}({signature}): {first}"
        function: Any = statements(source, at)[0]
        function.body += self.block(body)
        idioms.drop_unused(function, self.inner_functions)
        file = None if self.is_ours else self.function.__code__.co_filename
        self.module.define_function(function, file)

    def refusal(self, node: Any, cause: str) -> Exception:
        line = self.function.__code__.co_filename, node.lineno
        return at_line(None if self.is_ours else line, cause)

    def resolve(self, node: ast.AST) -> Known | None:
        """The value of a name or a chain of attributes, unless it depends on the arguments."""
        if isinstance(node, ast.Name):
            return self._look_up(node)
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
            owner = self.resolve(node.value)
            if owner and isinstance(owner.value, dict) and node.slice.value in owner.value:
                return Known(owner.value[node.slice.value], (id(owner.value), node.slice.value))
        if not isinstance(node, ast.Attribute):
            return None
        owner = self._parent(node.value) or self.resolve(node.value)
        if owner is None or (is_data(owner.value) and not _has_fields(owner.value)):
            return None
        member = inspect.getattr_static(owner.value, node.attr, None)
        if isinstance(member, property) and self.translator.can_read(member.fget):
            return None  # it is a call
        if not hasattr(owner.value, node.attr):
            raise self.refusal(node, f"{type(owner.value).__name__} has no attribute {node.attr}")
        value = getattr(owner.value, node.attr)
        is_fixed = isinstance(owner.value, ModuleType) or package_of(owner.value) == OURS
        return _found(value, is_fixed, id(owner.value), node.attr)

    def _look_up(self, node: ast.Name) -> Known | None:
        name = node.id
        if name in self.known:
            return self.known[name]
        if name in self.locals:
            return None
        if name in IDIOMS_CALL:
            return Known(IDIOMS_CALL[name])
        function = self.function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if name in cells:
            return Known(cells[name].cell_contents, id(cells[name]))
        for scope in function.__globals__, vars(builtins):
            if name in scope:
                return _found(scope[name], True, id(scope), name)
        raise self.refusal(node, f"{name} is not defined")

    def _parent(self, node: ast.AST) -> Known | None:
        """What `super()` stands for."""
        if isinstance(node, ast.Call) and ast.unparse(node) == "super()":
            kind = self._look_up(ast.copy_location(ast.Name("__class__"), node))
            instance = self.known.get(self.function.__code__.co_varnames[0])
            return kind and instance and Known(super(kind.value, instance.value))
        return None

    def constant(self, node: ast.AST) -> Known | None:
        """The value of an expression of known numbers, strings and flags."""
        if isinstance(node, ast.Constant):
            return Known(node.value)
        if not isinstance(node, ast.Compare | ast.BoolOp | ast.UnaryOp | ast.BinOp):
            known = self.resolve(node)
            return known if known and _is_scalar(known.value) else None
        is_identity = isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is | ast.IsNot)
        values: dict[str, Any] = {}
        folded = copy.copy(node)
        for field, content in ast.iter_fields(node):
            names: list[Any] = []
            for each in content if isinstance(content, list) else [content]:
                if isinstance(each, ast.expr):
                    if not (known := (is_identity and self.resolve(each)) or self.constant(each)):
                        return None
                    values[name := f"_{len(values)}"] = known.value
                    each = ast.Name(name, ast.Load())
                names.append(each)
            setattr(folded, field, names if isinstance(content, list) else names[0])
        return Known(eval(ast.unparse(folded), values))

    def value_of(self, known: Known, at: Any) -> ast.expr:
        value = known.value
        try:
            if is_symbol(value):
                value = self.module.layouts.symbols.code(value)
            elif isinstance(value, Enum):
                value = value.value
            elif is_data(value) and known.path is not None and not isinstance(value, bool):
                return expression(self.module.datum(value, known.path), at)
        except LayoutError as error:
            raise self.refusal(at, f"In {ast.unparse(at)}, {error}") from None
        if value is None or (isinstance(value, int | float) and math.isfinite(value)):
            return expression(repr(value.item() if isinstance(value, np.generic) else value), at)
        if isinstance(value, float | np.number | np.dtype) or self.is_library(value, at):
            return expression(self.module.imported(DTYPES.get(value, value)), at)
        raise self.refusal(
            at,
            f"{ast.unparse(at)} is a {type(value).__name__}, and compiled code can only call it or "
            "read its attributes. Values must be numbers, strings, tuples, NumPy arrays, "
            "dataclasses, or lists and dictionaries of those",
        )

    def as_items(self, node: ast.expr) -> ast.expr:
        """Translates something that is indexed, measured or searched.

        A string of the problem's, or one row of a map drawn in strings, becomes its letters.
        """
        if (known := self.constant(node)) and isinstance(known.value, str):
            return self.value_of(Known(list(known.value), ("letters", known.value)), node)
        if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice):
            rows = (known := self.resolve(node.value)) and known.value
            if isinstance(rows, list | tuple) and {type(each) for each in rows} == {str}:
                letters = Known([list(each) for each in rows], ("letters", tuple(rows)))
                parts = {"_rows": self.value_of(letters, node), "_row": self.visit(node.slice)}
                return expression("_rows[_row]", node, **parts)
        return self.visit(node)

    def is_library(self, value: Any, at: Any) -> bool:
        source = getattr(value, "__self__", None)
        homes = str(getattr(value, "__module__", "")), type(source).__module__
        if any(each.startswith(("random", "numpy.random")) for each in homes):
            raise self.refusal(at, HIDDEN_CHANCE)
        home = homes[0].partition(".")[0]
        is_ufunc = isinstance(value, np.ufunc) and hasattr(np, value.__name__)
        is_runtime = home == OURS and not self.translator.can_read(
            getattr(value, "__func__", value)
        )
        return callable(value) and (is_ufunc or is_runtime or home in LIBRARIES)

    def visit(self, node: Any) -> Any:
        if type(node) in UNSUPPORTED:
            raise self.refusal(node, UNSUPPORTED[type(node)])
        if isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
            if not isinstance(node.ctx, ast.Load) and self.is_problems_own(node):
                raise self.refusal(node, CHANGES_ITSELF)
            if isinstance(node.ctx, ast.Load) and (known := self.resolve(node)):
                return self.value_of(known, node)
        return super().visit(node)

    def is_problems_own(self, node: ast.expr) -> bool:
        """Whether this is a part of something known."""
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
            if isinstance(node, ast.Name):
                return self.resolve(node) is not None
        return False

    def block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        translated: list[ast.stmt] = []
        for node in idioms.with_comprehensions_fused(body, self.uses):
            if (name := idioms.function_name(node)) and self.assigned.count(name) == 1:
                self.inner_functions[name] = copy.deepcopy(node)
            result = self.visit(node)
            translated += result if isinstance(result, list) else [result]
            if translated and isinstance(translated[-1], ast.Return | ast.Raise):
                break  # after a branch that is known to be taken, the rest may make no sense
        return translated or [ast.copy_location(ast.Pass(), each) for each in body[:1]]


def _found(value: Any, is_fixed: bool, *path: Any) -> Known:
    """A global number is written into the source, since it is often a place in a tuple."""
    return Known(value, None if is_fixed and isinstance(value, int | float) else path)


def _is_scalar(value: Any) -> bool:
    return value is None or isinstance(value, int | float | str | Enum | np.number | np.bool_)


def is_data(value: Any) -> bool:
    return isinstance(value, DATA) or is_record(type(value))


def _has_fields(value: Any) -> bool:
    return is_record(type(value)) or isinstance(value, Enum)


def is_object(value: Any) -> bool:
    """Whether a function is translated for this very value, in place of being passed it."""
    return value is not None and (not is_data(value) or dataclasses.is_dataclass(value))
