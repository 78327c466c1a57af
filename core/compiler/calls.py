"""Translating calls: of the user's functions, of libraries, and of record classes."""

import ast
import copy
import dataclasses
import inspect
import itertools
import math
from enum import IntEnum
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher

from ..problems.reach import WRITING_METHODS, is_installed, package_of
from . import arena, idioms, runtime
from .differences import ANY_ORDER
from .idioms import Comprehension, expression
from .layout import Layout, LayoutError, Record, field_names, is_record
from .scope import CHANGES_ITSELF, UNSUPPORTED_CALLS, Known, Picker, Scope, is_object
from .source import SourceError, definition_of

CONSUMERS = {x: x.__name__ for x in (sum, math.prod, any, all, next, min, max, list, set)}
REPLACEMENTS: dict[Any, Any] = {
    pow: runtime.power,
    math.comb: runtime.comb,
    math.dist: runtime.dist,
    math.factorial: runtime.factorial,
    np.clip: runtime.clip,
    copy.copy: runtime.shallow_copy,
    copy.deepcopy: runtime.deep_copy,
}
METHODS = {"count": runtime.count_of, "index": runtime.index_of, "bit_count": runtime.bit_count}
ALONG_AXIS = {"any": runtime.any_along, "all": runtime.all_along}
OF_ARRAYS = {
    *(np.asarray, np.copy, np.zeros_like, np.ones_like, np.sort, np.argsort, np.roll, np.flip),
    *(np.sum, np.prod, np.cumsum, np.diff, np.mean, np.median, np.std, np.var, np.any, np.all),
    *(np.min, np.max, np.argmin, np.argmax, np.abs, np.exp, np.log, np.sqrt, np.linalg.norm),
}
"""Their first argument may be any sequence."""


class Calls(Scope):
    def visit_Call(self, node: ast.Call) -> Any:
        known = self.resolve(node.func)
        if known is None:
            return self._call_method(node)
        callee = known.value
        if isinstance(callee, MethodType) and isinstance(callee.__self__, Layout):
            return self.call(
                self.module.conversion(callee.__self__, callee.__name__), node.args, node
            )
        if is_record(callee):
            return self._construct(callee, node)
        if callee is itertools.product:
            return self._product(node)
        if isinstance(callee, type) and issubclass(callee, IntEnum) and len(node.args) == 1:
            members = expression(repr(tuple(map(int, callee))), node)
            return self.call(self.module.imported(runtime.member), [*node.args, members], node)
        if callee is dataclasses.replace:
            return self._replace(node.args[0], node)
        if getattr(callee, "__name__", "") == "_replace":
            return self._call_method(node)
        if (
            callee is not print
            and not self.is_library(callee, node.func)
            and callee not in REPLACEMENTS
        ):
            return self.call_function(callee, node)
        return self._call_library(callee, node)

    def call(self, name: str, arguments: Any, at: Any) -> ast.expr:
        call = ast.Call(ast.Name(name, ast.Load()), [self.visit(x) for x in arguments], [])
        return ast.copy_location(call, at)

    def _call_library(self, callee: Any, node: ast.Call) -> ast.expr:
        if callee in UNSUPPORTED_CALLS:
            raise self.refusal(node, UNSUPPORTED_CALLS[callee])
        first = node.args[0] if node.args else None
        keywords = {each.arg: each.value for each in node.keywords}
        consumer = "list" if callee is tuple else CONSUMERS.get(callee)
        if consumer in ("min", "max") and len(node.args) > 1 and "key" in keywords:
            node.args = [first := ast.copy_location(ast.Tuple(node.args, ast.Load()), node)]
        is_numbas = consumer in ("min", "max") and not (
            keywords or isinstance(first, Comprehension)
        )
        if consumer == "next" and isinstance(first, ast.Name):
            raise self.refusal(node, "Compiled code keeps no iterators. Use a list and an index")
        if (
            consumer in ("any", "all")
            and isinstance(first, ast.ListComp)
            and idioms.has_call(first)
        ):
            first = expression("_items[:]", first, _items=first)  # so that every draw is made
        if first and consumer and not is_numbas:
            other = [*node.args[1:], keywords.get("default", keywords.get("start"))][0]
            in_any_order = consumer not in ("list", "next") and "key" not in keywords
            return self.loop(consumer, first, other, keywords.get("key"), in_any_order=in_any_order)
        if first and callee in (int, float) and not self.is_ours:
            if (text := self.constant(first)) and isinstance(text.value, str):
                return self.value_of(Known(callee(text.value)), node)
            callee = runtime.to_int if callee is int else runtime.to_float
        if first and callee is len:
            return expression("len(_items)", node, _items=self.as_items(first))
        if callee is enumerate and "start" in keywords:
            node.args.append(node.keywords.pop().value)
        if callee in (np.any, np.all) and list(keywords) == ["axis"]:
            function = self.module.imported(ALONG_AXIS[callee.__name__])
            return self.call(function, [first, keywords["axis"]], node)
        if callee is arena.clear:
            return expression(f"{self.module.imported(callee)}(_data[-1])", node)
        if first and callee is reversed:
            return expression("_items[::-1]", node, _items=self.loop("list", first))
        if first and callee is sorted:
            keyed = idioms.with_keys(first, keywords.get("key"))
            items = self.loop("list", keyed, in_any_order="key" not in keywords)
            reverse = self.visit(keywords.get("reverse", expression("False", node)))
            source = f"{self.module.imported(runtime.in_order)}(_items, _reverse)"
            return expression(source, node, _items=items, _reverse=reverse)
        if callee is np.array and isinstance(first, ast.List) and first.elts:
            node.args[0] = ast.copy_location(ast.Tuple(first.elts, ast.Load()), first)
        elif callee is np.array:
            callee = runtime.new_array
        node.func = ast.Name(self.module.imported(REPLACEMENTS.get(callee, callee)), ast.Load())
        self._with_arguments(node, keeps_strings=callee is print)
        if first and callee in OF_ARRAYS:
            node.args[0] = expression(
                f"{self.module.imported(runtime.as_array)}(_items)", node, _items=node.args[0]
            )
        return node

    def _product(self, node: ast.Call) -> ast.expr:
        repeat = self.constant(node.keywords[0].value) if node.keywords else Known(1)
        if repeat is None or any(isinstance(each, ast.Starred) for each in node.args):
            raise self.refusal(node, "The number of factors must be fixed. Write out each one")
        return self.visit(idioms.product(node.args * repeat.value, node))

    def _with_arguments(self, node: ast.Call, keeps_strings: bool = False) -> ast.Call:
        """A string that is a keyword's value, as in `side="right"`, stays one."""

        def visit(each: ast.expr, keeps: bool) -> ast.expr:
            return each if keeps and isinstance(each, ast.Constant) else self.visit(each)

        node.args = [visit(each, keeps_strings) for each in node.args]
        for each in node.keywords:
            each.value = visit(each.value, True)
        return node

    def call_function(self, callee: Any, node: ast.Call) -> ast.expr:
        """Arguments that are objects or functions are settled now, and the others are passed."""
        known = {}
        last = []
        if isinstance(callee, Picker):
            known["_as_w"] = Known(callee.as_w)
            last.append(self.visit(node.args.pop()))
            callee = callee.outcomes
        function, first, keywords = _unwrapped(callee)
        if not self.translator.can_read(function):
            name = ast.unparse(node.func)
            advice = "Write it out, or call it in __init__"
            if isinstance(callee, type) and not is_installed(package_of(callee)):
                advice = "Make it a NamedTuple or a dataclass"
            raise self.refusal(node, f"{name} cannot be compiled. {advice}")
        passed = []
        for name, each in self._bind(function, first, keywords, node).items():
            found = each if isinstance(each, Known) else self.resolve(each)
            if found and is_object(found.value) and not _assigns(function, name):
                known[name] = found
            else:
                passed.append(self._argument(each, node))
        passed += last
        try:
            name = self.translator.function(function, known)
        except SourceError as error:
            raise self.refusal(node, str(error).rstrip(".")) from None
        call = ast.Call(ast.Name(name, ast.Load()), [ast.Name("_data", ast.Load()), *passed], [])
        return ast.copy_location(call, node)

    def _bind(
        self, function: Any, first: list[Any], keywords: dict[str, Any], node: ast.Call
    ) -> dict[str, Any]:
        """Each parameter's argument: a syntax tree, or a `Known`."""
        signature = inspect.signature(function)
        keywords = keywords | {str(each.arg): each.value for each in node.keywords}
        left = [x for name, x in signature.parameters.items() if name not in keywords][len(first) :]
        arguments = node.args
        if all(each.default is each.empty for each in left):
            arguments = idioms.unpacked(arguments, len(left))
        is_starred = any(isinstance(each, ast.Starred) for each in arguments)
        if is_starred or not all(each.arg for each in node.keywords):
            raise self.refusal(node, "Write out each argument, in place of * and **")
        try:
            bound = signature.bind(*first, *arguments, **keywords)
        except TypeError as error:
            raise self.refusal(node, f"{ast.unparse(node.func)}: {error}") from None
        bound.apply_defaults()
        return {
            name: each if isinstance(each, Known | ast.expr) else Known(each, (id(function), name))
            for name, each in bound.arguments.items()
        }

    def _argument(self, argument: Any, at: Any) -> ast.expr:
        return self.value_of(argument, at) if isinstance(argument, Known) else self.visit(argument)

    def _call_method(self, node: ast.Call) -> ast.expr:
        """Of a value that is known only when the function runs, or of an array or a container."""
        method = node.func
        if not isinstance(method, ast.Attribute):
            if node.keywords:
                raise self.refusal(node, "Give an inner function its arguments without names")
            node.func = self.visit(method)
            return self._with_arguments(node)
        if method.attr == "_replace":
            return self._replace(method.value, node)
        if method.attr in WRITING_METHODS and self.is_problems_own(method):
            raise self.refusal(node, CHANGES_ITSELF)
        if self.translator.members(method.attr):
            return self.call_member(node, is_property=False)
        match method.attr, node.args, node.keywords:
            case "any" | "all", [], [ast.keyword("axis", axis)]:
                return self.call(
                    self.module.imported(ALONG_AXIS[method.attr]), [method.value, axis], node
                )
            case "get", [key, ast.List([]) | ast.Tuple([])], []:
                return self.call(
                    self.module.imported(runtime.get_or_empty), [method.value, key], node
                )
        if method.attr in METHODS and len(node.args) < 2:
            function = ast.Name(self.module.imported(METHODS[method.attr]), ast.Load())
            passed = [self.as_items(method.value), *map(self.visit, node.args)]
            return ast.copy_location(ast.Call(function, passed, []), node)
        method.value = self.visit(method.value)
        if method.attr == "copy" and not (node.args or node.keywords):
            copier = self.module.imported(arena.copy_in)
            original = f"{self.module.imported(runtime.as_in_python)}(_value)"
            return expression(f"{copier}(_data[-1], {original})", node, _value=method.value)
        return self._with_arguments(node, keeps_strings=method.attr == "astype")

    def call_member(self, node: Any, is_property: bool) -> ast.expr:
        """A method or a property of a record. Which class's, Numba tells from the type."""
        name = node.func.attr
        methods = []
        arguments = [node.func.value, *node.args]
        for kind, member in self.translator.members(name).items():
            function = getattr(member, "fget", member)
            record = self._record(kind, node)
            key = record.type_source() if record.is_assigned else record.name
            methods.append(f"{key}: {self.translator.function(function, {})}")
            if not any(hasattr(each, name) for each in (np.ndarray, list, np.random.Generator)):
                arguments = list(self._bind(function, [node.func.value], {}, node).values())
        chooser = self.module.new_name(name)
        otherwise = (
            f"(data, value, *rest):\n    return value.{name}{'' if is_property else '(*rest)'}"
        )
        self.module.define(
            f"@inner\ndef {chooser}_of_other{otherwise}\n"
            f"{chooser} = by_class({{{', '.join(methods)}}}, {chooser}_of_other)\n"
        )
        passed = [ast.Name("_data", ast.Load()), *(self._argument(x, node) for x in arguments)]
        return ast.copy_location(ast.Call(ast.Name(chooser, ast.Load()), passed, []), node)

    def _construct(self, kind: Any, node: ast.Call) -> ast.expr:
        fields = field_names(kind)
        is_starred = len(node.args) == 1 and isinstance(node.args[0], ast.Starred)
        arguments = node.args if is_starred else self._bind(kind, [], {}, node).values()
        passed = [self._argument(each, node) for each in arguments]
        if hasattr(kind, "__post_init__") or not (is_starred or len(passed) == len(fields)):
            raise self.refusal(node, f"Give {kind.__name__} all its fields, and no __post_init__")
        if kind in self.module.layouts.instances:
            name = f"make_{self._record(kind, node).name}"
        else:  # it is no part of a state, so its fields may have any types
            name = self.module.named_tuple(kind)
        return ast.copy_location(ast.Call(ast.Name(name, ast.Load()), passed, []), node)

    def _replace(self, original: ast.expr, node: ast.Call) -> ast.expr:
        changes = {str(each.arg): each.value for each in node.keywords}
        record = self.record_with(list(changes), node)
        kept = {x: expression(f"_original.{x}", node, _original=original) for x in record.names}
        return self.call(f"make_{record.name}", (kept | changes).values(), node)

    def record_with(self, names: list[str], at: Any) -> Record:
        kinds = [x for x in self.module.layouts.instances if set(names) <= set(field_names(x))]
        if len(kinds) != 1:
            which = "Several classes have" if kinds else "No class in the state has"
            raise self.refusal(at, f"{which} the field {names[0]}. Make a new object by its class")
        return self._record(kinds[0], at)

    def _record(self, kind: type, at: Any) -> Record:
        try:
            return self.module.layouts.record(kind)
        except LayoutError as error:
            raise self.refusal(at, f"In a {kind.__name__}, {error}") from None

    def loop(
        self,
        consumer: str,
        items: ast.expr,
        other: ast.expr | None = None,
        key: ast.expr | None = None,
        in_any_order: bool = False,
    ) -> ast.expr:
        """A call of a new function, which takes the variables that the loop needs."""
        free = set[str]().union(*(idioms.names_free(each) for each in (items, other, key) if each))
        inner: dict[str, ast.stmt] = {}
        for name, definition in reversed(self.inner_functions.items()):
            if name in free:
                inner = {name: copy.deepcopy(definition)} | inner
                free |= idioms.names_free(definition)
        parameters = sorted(free & self.locals - self.known.keys() - inner.keys())
        known = {name: each for name, each in self.known.items() if name in free}
        name = self.module.new_name(f"{consumer}_{ANY_ORDER}" if in_any_order else consumer)
        body = [*inner.values(), *idioms.as_loop(consumer, items, other, key, taken=free)]
        type(self)(self.translator, self.function, known).write(
            name, parameters, body, items, False
        )
        return expression(f"{name}({', '.join(['_data', *parameters])})", items)


def _assigns(function: FunctionType, name: str) -> bool:
    return name in idioms.names_assigned(definition_of(function).body)


def _unwrapped(callee: Any) -> tuple[Any, list[Known], dict[str, Any]]:
    """The plain function behind something callable, and the arguments that are bound to it."""
    if isinstance(callee, partial):
        function, first, keywords = _unwrapped(callee.func)
        more = [Known(each, (id(callee), place)) for place, each in enumerate(callee.args)]
        named = {name: Known(each, (id(callee), name)) for name, each in callee.keywords.items()}
        return function, first + more, keywords | named
    if isinstance(callee, MethodType):
        function, first, keywords = _unwrapped(callee.__func__)
        return function, [*first, Known(callee.__self__, id(callee.__self__))], keywords
    if isinstance(callee, Dispatcher):
        return callee.py_func, [], {}
    if hasattr(callee, "cache_info"):
        return _unwrapped(callee.__wrapped__)
    if isinstance(getattr(type(callee), "__call__", None), FunctionType):  # noqa: B004
        return _unwrapped(callee.__call__)
    return callee, [], {}
