"""Options as they are typed: `KEY=VALUE`, and `NAME:key=value,key=value`."""

import ast
import re
import warnings
from collections.abc import Iterable
from typing import Any

from .core.errors import InputError

OWN_AGENT = re.compile(r"(?P<name>([^=,()]+\.py|\w+(\.\w+)*):[A-Za-z_][\w.-]*)(:(?P<options>.*))?")
WORDS = {"true": True, "false": False, "none": None, "null": None}
KEPT_AS_TEXT = ("opener",)  # the model parses it, and "false" is a word to guess


def parse_agent(spec: str) -> tuple[str, dict[str, Any]]:
    """The name, which may be `module:Class`, and the options."""
    own = OWN_AGENT.fullmatch(spec)
    name, _, options = (own["name"], "", own["options"] or "") if own else spec.partition(":")
    if "=" in name:
        raise InputError(f"An agent is written NAME or NAME:KEY=VALUE,KEY=VALUE, not {spec!r}.")
    return name.strip(), parse_options(_split(options))


def parse_options(pairs: Iterable[str]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals and text):
            raise InputError(f"An option is written KEY=VALUE, not {pair!r}.")
        key = key.replace("-", "_")
        if key in options:
            raise InputError(f"The option {key} is given twice.")
        options[key] = text if key in KEPT_AS_TEXT else parse_value(text)
    return options


def parse_value(text: str) -> Any:
    """A number, true, false, none, or a list of them, with or without brackets; else the text."""
    if "#" in text:  # Python would drop the rest as a comment
        return text
    try:
        with warnings.catch_warnings(action="ignore"):  # such as for the file name 5in.txt
            return _literal(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return int(text) if re.fullmatch(r"0\d{1,18}", text) else text


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.List | ast.Tuple):
        return [_literal(each) for each in node.elts]
    if isinstance(node, ast.Name) and node.id.lower() in WORDS:
        return WORDS[node.id.lower()]
    if isinstance(node, ast.Constant | ast.UnaryOp):
        value = ast.literal_eval(node)
        if isinstance(value, int | float | str | None):
            return value
    raise ValueError


def _split(options: str) -> list[str]:
    """Cut at the commas that stand outside brackets."""
    parts = [""]
    depth = 0
    for character in options:
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    if depth:
        raise InputError(f"The brackets in {options!r} do not match.")
    return [part for part in parts if part.strip()]
