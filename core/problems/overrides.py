"""Telling from its source that a wrapper's or a subclass's method only watches.

No replay can show that, since a change may lie in a state that random play never reaches.
"""

import ast
import inspect
import textwrap
from functools import cache
from typing import Any

import gymnasium as gym

READS = {
    *("abs", "bool", "dict", "float", "int", "len", "list", "max", "min", "print", "round", "str"),
    *("sum", "tuple", "super", "copy", "format", "get", "item", "mean", "tolist"),
    *("monotonic", "perf_counter", "time"),
}
LOGS = {"add_scalar", "append", "debug", "flush", "info", "log", "warning", "write", "writerow"}


def deciding_method(layer: object, name: str) -> Any:
    """The method of this name, past all overrides that hand on what they get and only watch."""
    kind: type = type(layer)
    return vars(layer).get(name) or _deciding_method(kind, name)


@cache
def _deciding_method(kind: type, name: str) -> Any:
    for owner in kind.__mro__:
        if name in vars(owner) and (owner is gym.Wrapper or not _only_watches(kind, owner, name)):
            return vars(owner)[name]
    return None


def _only_watches(kind: type, owner: type, name: str) -> bool:
    """It makes the inner call once, returns its result, and writes only to records of its own."""
    try:
        source = textwrap.dedent(inspect.getsource(vars(owner)[name]))
        method = ast.parse(source).body[0]
    except (OSError, TypeError, SyntaxError):
        return False
    if not isinstance(method, ast.FunctionDef) or method.decorator_list or "action_mask" in source:
        return False
    inner = (f"super().{name}", f"self.env.{name}")
    calls = [
        (line, line.value)
        for line in method.body
        if isinstance(line, ast.Assign | ast.Return) and isinstance(line.value, ast.Call)
        if ast.unparse(line.value.func) in inner
    ]
    if len(calls) != 1 or not isinstance(method.body[-1], ast.Return):
        return False
    line, call = calls[0]
    result = line.targets[0] if isinstance(line, ast.Assign) else call
    held = _names(result) | _names(call)
    info = _names(result.elts[-1]) if isinstance(result, ast.Tuple) else set()
    inherited = _names_used_by([each for each in kind.__mro__ if each is not owner])
    others = (node for each in method.body if each is not line for node in ast.walk(each))
    return _hands_on(method.args, call) and all(
        _is_harmless(node, result, held, info, inherited) for node in others
    )


def _hands_on(taken: ast.arguments, call: ast.Call) -> bool:
    """Whether the call gets just the method's own arguments."""
    defaults = (ast.unparse(each) for each in (*taken.defaults, *taken.kw_defaults) if each)
    names = [each.arg for each in ast.walk(taken) if isinstance(each, ast.arg)]
    given = [ast.unparse(each).lstrip("*") for each in call.args]
    for keyword in call.keywords:
        given.append(value := ast.unparse(keyword.value))
        if keyword.arg not in (None, value):
            return False
    return set(defaults) <= {"None"} and sorted(names) == sorted(["self", *given])


def _is_harmless(
    node: ast.AST, result: ast.expr, held: set[str], info: set[str], inherited: set[str]
) -> bool:
    def is_record(target: ast.expr) -> bool:
        while isinstance(target, ast.Subscript):
            target = target.value
        root, _, name = ast.unparse(target).partition(".")
        return name.isidentifier() and name not in inherited if root == "self" else root in info

    match node:
        case ast.Return(value):
            return value is not None and ast.unparse(value) == ast.unparse(result)
        case ast.AugAssign(target):
            return is_record(target)
        case ast.Name(name, ast.Store() | ast.Del()):
            return name not in held
        case ast.Attribute() | ast.Subscript() if not isinstance(node.ctx, ast.Load):
            return is_record(node)
        case ast.Call(ast.Attribute(ast.Name("self"))):
            return False
        case ast.Call(ast.Attribute(target, name)) if name in LOGS:
            return is_record(target) or ast.unparse(target) in ("log", "logger", "logging")
        case ast.Call(ast.Attribute(attr=name) | ast.Name(name)):
            return name in READS
    return not isinstance(node, ast.Call)


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _names_used_by(kinds: list[type]) -> set[str]:
    members = [member for kind in kinds for member in vars(kind).items()]
    codes = (getattr(member, "__code__", None) for _, member in members)
    return {name for name, _ in members}.union(*(code.co_names for code in codes if code))
