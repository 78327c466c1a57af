"""Everyday Python that Numba lacks, or is slow at, rewritten as plain loops."""

import ast
import copy
from collections import Counter
from collections.abc import Callable, Container, Sequence, Set
from typing import Any

APPEND = "if not _append(_items, _item): _items.append(_item)"  # the second tells Numba the type
BEST = """
if _best is None or _key {better} _present(_best_key):
    _best = _item
    _best_key = _key
"""
NOT_PICKED = "_picked = None; _so_far = 0.0"
PICK = """
_outcome, _probability = _item
if _probability > 0 and _so_far <= _number:
    _picked = _as_w(_outcome)
_so_far += _probability if _probability >= 0 else 2.0
"""
PICKED = "if not -1e-9 <= _so_far - 1 <= 1e-9: raise ValueError\nreturn _present(_picked)"
NO_BEST = "_best = None; _best_key = None"
THE_BEST = "if _best is None: {missing}\nreturn _present(_best)"
# What consumes a comprehension: the statements before its loop, for each `_item`, and after it.
CONSUMERS = {
    "list": ("_items = []", APPEND, "return _items"),
    "set": ("_items = set()", "_items.add(_item)", "return _items"),
    "sum": ("_total = _other", "_total = _total + _item", "return _total"),
    "prod": ("_total = _other", "_total = _total * _item", "return _total"),
    "any": ("pass", "if _item: return True", "return False"),
    "all": ("pass", "if not _item: return False", "return True"),
    "next": ("pass", "return _item", "{missing}"),
    "min": (NO_BEST, BEST.format(better="<"), THE_BEST),
    "max": (NO_BEST, BEST.format(better=">"), THE_BEST),
}
NEUTRAL = {"sum": 0, "prod": 1}
Comprehension = ast.GeneratorExp | ast.ListComp | ast.SetComp


def statements(source: str, place: Any, **parts: ast.expr) -> list[ast.stmt]:
    """Source as a tree that stands at `place`, with these expressions in the place of names."""

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> Any:
            return copy.deepcopy(parts[node.id]) if node.id in parts else node

    tree = ast.parse(source)
    for node in ast.walk(tree):
        ast.copy_location(node, place)
    return Filler().visit(tree).body


def expression(source: str, place: Any, **parts: ast.expr) -> ast.expr:
    return statements(source, place, **parts)[0].value  # type: ignore[attr-defined]


def as_loop(
    consumer: str,
    items: ast.expr,
    other: ast.expr | None = None,
    key: ast.expr | None = None,
    taken: Set[str] = frozenset(),
) -> list[ast.stmt]:
    """The body of a function that does what `consumer(items, other, key=key)` does, with no list.

    `other` is the start of a sum, or the default. `taken` are the names that come from outside.
    """
    items = _with_own_names(_as_comprehension(items), taken)
    missing = "raise ValueError" if other is None else "return _other"
    other = other or ast.copy_location(ast.Constant(NEUTRAL.get(consumer)), items)
    before, each, after = (
        statements(part.format(missing=missing), items, _other=other)
        for part in CONSUMERS[consumer]
    )
    if consumer in ("min", "max"):
        name, measure = _key_of_item(key, items)
        each = statements(f"{name} = _item; _key = _measure", items, _measure=measure) + each
    return [*before, *_for_each(items, each), *after]


def _as_comprehension(items: ast.expr) -> Comprehension:
    if not isinstance(items, Comprehension):
        items = expression("(_each for _each in _all)", items, _all=items)
    assert isinstance(items, Comprehension)
    return items


def _for_each(items: Comprehension, each: list[ast.stmt]) -> list[ast.stmt]:
    """A comprehension's loops and conditions, round the statements for each `_item`."""
    body = statements("_item = _element", items.elt, _element=items.elt) + each
    for clause in reversed(items.generators):
        for condition in reversed(clause.ifs):
            body = [ast.copy_location(ast.If(condition, body, []), condition)]
        body = [ast.copy_location(ast.For(clause.target, clause.iter, body, []), clause.iter)]
    return body


def as_list_builder(body: list[ast.stmt]) -> list[ast.stmt]:
    """The body of a generator function, made to return a list."""

    class Appender(ast.NodeTransformer):
        def visit_Yield(self, node: ast.Yield) -> Any:
            return expression("_items.append(_item)", node, _item=node.value or ast.Constant(None))

        def visit_YieldFrom(self, node: ast.YieldFrom) -> Any:
            return expression("_items.extend(_more)", node, _more=node.value)

        def visit_Return(self, node: ast.Return) -> Any:
            return statements("return _items", node)

    inside = Appender().visit(ast.Module(body, [])).body
    return [*statements("_items = []", body[0]), *inside, *statements("return _items", body[-1])]


def as_picker(body: list[ast.stmt]) -> list[ast.stmt]:
    """The body of `outcomes`, made to return the outcome that `_number` picks, with no list."""

    def offer(pair: ast.expr) -> list[ast.stmt]:
        return statements(f"_item = _pair\n{PICK}", pair, _pair=pair)

    def offer_all(pairs: ast.expr) -> list[ast.stmt]:
        if isinstance(pairs, ast.List | ast.Tuple) and not any(map(_is_starred, pairs.elts)):
            return [line for pair in pairs.elts for line in offer(pair)]
        if not (isinstance(pairs, Comprehension) or is_iterator(pairs)):
            pairs = expression("_pairs(_all)", pairs, _all=pairs)
        return _for_each(_as_comprehension(pairs), statements(PICK, pairs))

    class Picker(ast.NodeTransformer):
        def visit_Expr(self, node: ast.Expr) -> Any:
            if isinstance(node.value, ast.Yield) and node.value.value:
                return offer(node.value.value)
            return offer_all(node.value.value) if isinstance(node.value, ast.YieldFrom) else node

        def visit_Return(self, node: ast.Return) -> Any:
            return [*(offer_all(node.value) if node.value else ()), *statements(PICKED, node)]

        def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
            return node

    inside = Picker().visit(ast.Module(body, [])).body
    return [*statements(NOT_PICKED, body[0]), *inside, *statements(PICKED, body[-1])]


def is_iterator(node: ast.AST | None) -> bool:
    name = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
    return name in ("enumerate", "zip", "items", "keys", "values", "map", "filter")


def _is_starred(node: ast.expr) -> bool:
    return isinstance(node, ast.Starred)


def with_comprehensions_fused(body: list[ast.stmt], uses: Counter[str]) -> list[ast.stmt]:
    """One that is named only to be consumed on the next line moves there, and so builds no list."""
    fused: list[ast.stmt] = []
    for node in body:
        match fused[-1:], getattr(node, "value", None):
            case [ast.Assign([ast.Name(name)], items)], ast.Call(
                args=[ast.Name(first), *_]
            ) as call:
                if isinstance(items, Comprehension) and first == name and uses[name] == 2:
                    call.args[0] = items
                    fused.pop()
        fused.append(node)
    return fused


def without_star(node: ast.Assign) -> list[ast.stmt] | None:
    """`first, *rest = items`, by indexing and slicing."""
    targets: Sequence[ast.expr] = getattr(node.targets[0], "elts", ())
    stars = [place for place, each in enumerate(targets) if isinstance(each, ast.Starred)]
    if not stars or len(node.targets) > 1:
        return None
    whole = f"_starred_{node.lineno}"
    lines = statements(f"{whole} = _value", node, _value=node.value)
    for place, target in enumerate(targets):
        after = len(targets) - place - 1
        if isinstance(target, ast.Starred):
            part = f"list({whole}[{place}:{-after or ''}])"
            target = target.value
        else:
            part = f"{whole}[{place if place < stars[0] else -after - 1}]"
        lines.append(ast.copy_location(ast.Assign([target], expression(part, node)), node))
    return lines


def field_by_field(node: ast.Assign, new_name: Callable[[str], str]) -> list[ast.stmt] | None:
    """An assignment to several targets, of which one is a field, as one for each."""
    is_chain = len(node.targets) > 1
    targets: Sequence[ast.expr] = node.targets if is_chain else getattr(node.targets[0], "elts", ())
    if not any(map(_has_field, targets)):
        return None
    whole = new_name("assigned")
    lines = statements(f"{whole} = _value", node, _value=node.value)
    for place, target in enumerate(targets):
        item = expression(whole if is_chain else f"{whole}[{place}]", node)
        lines.append(ast.copy_location(ast.Assign([target], item), node))
    return lines


def _has_field(target: ast.expr) -> bool:
    return isinstance(target, ast.Attribute) or any(map(_has_field, getattr(target, "elts", ())))


def may_overlap(node: ast.AugAssign) -> bool:
    """As in `items[1:] += items[:-1]`, where NumPy reads all before it writes."""
    match node.value:
        case ast.Subscript(items) | ast.Attribute(items, "T"):
            is_view = any(isinstance(x, ast.Slice) for x in ast.walk(node.value))
            is_view |= isinstance(node.value, ast.Attribute)
            return is_view and ast.unparse(node.target).startswith(ast.unparse(items))
    return False


def replaced_item(node: ast.BinOp) -> tuple[ast.expr, ast.expr, ast.expr] | None:
    """The items, the place and the new item, of `items[:place] + (item,) + items[place + 1:]`."""
    match node:
        case ast.BinOp(
            ast.BinOp(ast.Subscript(items, ast.Slice(None, place)), ast.Add(), ast.Tuple([item])),
            ast.Add(),
            rest,
        ) if place is not None and not isinstance(place, ast.Constant):
            expected = expression("_items[_place + 1:]", node, _items=items, _place=place)
            return (items, place, item) if ast.dump(rest) == ast.dump(expected) else None
    return None


def has_call(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Call) for each in ast.walk(node))


def unpacked(arguments: list[ast.expr], count: int) -> list[ast.expr]:
    """These arguments as `count` plain ones, if just one has a star and may be computed again."""
    stars = [each for each in arguments if isinstance(each, ast.Starred)]
    if len(stars) != 1 or has_call(stars[0]):
        return arguments
    at = arguments.index(stars[0])
    length = count - len(arguments) + 1
    items = [
        expression(f"_of_length(_items, {length})[{place}]", stars[0], _items=stars[0].value)
        for place in range(length)
    ]
    return [*arguments[:at], *items, *arguments[at + 1 :]]


def product(factors: Sequence[ast.expr], place: ast.expr) -> ast.expr:
    """`itertools.product(*factors)`, as a comprehension."""
    names = [_unused(f"_part{number}", place) for number in range(len(factors))]
    parts = {f"_factor{number}": each for number, each in enumerate(factors)}
    loops = " ".join(f"for {name} in {part}" for name, part in zip(names, parts, strict=True))
    return expression(f"[({', '.join(names)},) {loops}]", place, **parts)


def with_keys(items: ast.expr, key: ast.expr | None) -> ast.expr:
    """A (key, item) pair for each item."""
    name, measure = _key_of_item(key, items)
    return expression(
        f"[(_measure, {name}) for {name} in _all]", items, _measure=measure, _all=items
    )


def function_name(node: ast.AST) -> str | None:
    """That of the function which a statement defines, by `def` or by naming a lambda."""
    match node:
        case ast.FunctionDef(name) | ast.Assign([ast.Name(name)], ast.Lambda()):
            return name
    return None


def drop_unused(function: ast.FunctionDef, inner: Container[str]) -> None:
    """Numba compiles an inner function only into a call of it."""
    for node in function.body[::-1]:
        if (name := function_name(node)) in inner:
            rest = [each for each in function.body if each is not node]
            if not any(name in names_free(each) for each in rest):
                function.body = rest


def names_assigned(nodes: Sequence[ast.AST]) -> list[str]:
    """The local variables of a body, once for each assignment. Inner scopes have their own."""
    names = []
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.append(node.id)
        elif isinstance(node, ast.FunctionDef | ast.MatchAs):
            names += [node.name] if node.name else []
        elif not isinstance(node, Comprehension | ast.DictComp | ast.Lambda):
            names += names_assigned(list(ast.iter_child_nodes(node)))
    return names


def names_free(node: ast.AST) -> set[str]:
    """The names that an expression takes from outside."""
    if isinstance(node, ast.Name):
        return {node.id}
    names = set[str]().union(*map(names_free, ast.iter_child_nodes(node)))
    if isinstance(node, ast.Lambda | ast.FunctionDef):
        own = names_assigned(node.body) if isinstance(node, ast.FunctionDef) else []
        defaults = set[str]().union(*map(names_free, node.args.defaults))
        return names - {*own, *(each.arg for each in node.args.args)} | defaults
    if isinstance(node, Comprehension | ast.DictComp):
        own = names_assigned([each.target for each in node.generators])
        return names - set(own) | names_free(node.generators[0].iter)
    return names


def _key_of_item(key: ast.expr | None, items: ast.expr) -> tuple[str, ast.expr]:
    """A name for an item that means nothing else here, and the item's key in terms of it."""
    name = _unused("_ranked", items, key)
    if isinstance(key, ast.Lambda):
        return name, _renamed(key.body, {key.args.args[0].arg: name})
    if isinstance(key, ast.Attribute) and key.attr in ("get", "__getitem__"):
        return name, expression(f"_table[{name}]", key, _table=key.value)
    if key is None:
        return name, expression(name, items)
    return name, expression(f"_function({name})", items, _function=key)


def _with_own_names(items: Comprehension, taken: Set[str]) -> Comprehension:
    """As a plain loop, a comprehension's variables must not hide those from outside."""
    own = taken & set(names_assigned([each.target for each in items.generators]))
    renamed = _renamed(items, {name: _unused(f"_own_{name}", items) for name in own})
    renamed.generators[0].iter = items.generators[0].iter
    return renamed


def _unused(name: str, *trees: ast.expr | None) -> str:
    text = " ".join(ast.unparse(each) for each in trees if each)
    while name in text:
        name += "_"
    return name


def _renamed(tree: Any, names: dict[str, str]) -> Any:
    tree = copy.deepcopy(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = names.get(node.arg, node.arg)
    return tree
