"""The syntax tree of a function that is running."""

import __future__

import ast
import copy
import dis
import functools
import linecache
from types import CodeType, FunctionType
from typing import Any

from ..errors import InputError
from ..problems.reach import code_objects

OPERATORS = "BINARY_OP", "COMPARE_OP", "CONTAINS_OP", "IS_OP", "LOAD_FAST", "STORE_FAST"
POSTPONES = __future__.annotations.compiler_flag


class SourceError(InputError):
    """The text of a function is not to be had."""


def definition_of(function: FunctionType) -> ast.FunctionDef:
    """A tree of the caller's own. A lambda comes as a definition too."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if not text:
        raise SourceError(
            f"The source of {function.__qualname__} is not to be had. Put the class in a file or "
            "a notebook, or leave out compiled = True."
        )
    definitions, fingerprints = _parsed(text, code.co_flags & POSTPONES)
    # pytest rewrites asserts, so their functions differ from their text.
    is_rewritten = any(name.startswith("@") for name in code.co_names + code.co_varnames)
    found = [each for each in definitions.get(code.co_firstlineno, ()) if _spans(each, code)]
    if not found or not (is_rewritten or _fingerprint(code) in fingerprints):
        raise SourceError(
            f"{code.co_filename} has changed since {function.__qualname__} was loaded from it. "
            "Import it again, or restart Python."
        )
    node = copy.deepcopy(found[-1])
    if isinstance(node, ast.FunctionDef):
        return node
    body = ast.copy_location(ast.Return(node.body), node.body)
    return ast.copy_location(ast.FunctionDef("function", node.args, [body], []), node)


@functools.lru_cache(32)
def _parsed(
    text: str, flags: int
) -> tuple[dict[int, list[ast.FunctionDef | ast.Lambda]], set[Any]]:
    """The functions by their first line, outer ones first, and the fingerprints of all."""
    try:
        tree = ast.parse(text)
        code = compile(tree, "", "exec", flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError:
        return {}, set()
    definitions: dict[int, list[ast.FunctionDef | ast.Lambda]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
            definitions.setdefault(first, []).append(node)
    return definitions, {_fingerprint(each) for each in code_objects(code)}


def _spans(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    """Several lambdas may share a line. The code's instructions lie within its own."""
    if isinstance(node, ast.FunctionDef):
        return node.name == code.co_name
    first = node.lineno, node.col_offset
    last = node.end_lineno or 0, node.end_col_offset or 0
    places = [(x[0] or 0, x[2] or 0) for x in code.co_positions() if x[2] != x[3]]
    return code.co_name == "<lambda>" and all(first <= each <= last for each in places)


def _fingerprint(code: CodeType) -> Any:
    """What does not depend on how the text was compiled, which differs in a notebook."""
    return tuple(
        (
            each.co_firstlineno,
            each.co_names,
            tuple(x for x in each.co_consts if isinstance(x, int | float | str | tuple)),
            tuple(x.arg for x in dis.get_instructions(each) if x.opname in OPERATORS),
        )
        for each in code_objects(code)
    )
