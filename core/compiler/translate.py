"""Rewriting a function, and all that it calls, in the part of Python that Numba compiles.

Whatever does not depend on the arguments is looked up now: `self`, globals and their attributes.
A method or a function becomes a call of its translation, and a value becomes an item of `_data`.
So `self.price * self.excess(state)` turns into `_data[0] * _excess_1(_data, state)`.
"""

import ast
import copy
import inspect
import itertools
from collections.abc import Mapping
from enum import Enum
from types import FunctionType, MethodType
from typing import Any

from ..problems.reach import is_installed, package_of
from . import idioms, runtime
from .aliasing import assigns_without_aliases
from .calls import Calls
from .idioms import Comprehension, expression, statements
from .layout import Layout
from .messages import NO_ITEMS
from .module import Module
from .scope import NO_STRINGS, OURS, Known, is_data, is_object
from .source import definition_of

FEW_LETTERS = 8  # in a string that is searched
CHECKED = {ast.Pow: runtime.power, ast.LShift: runtime.shifted}


class Translator:
    """Adds functions to a module, each once for each set of known arguments.

    Args:
        packages: Installed packages whose functions are the user's own.
        step: The problem's `step`, whose first result is cast to the layout `state`.
    """

    def __init__(self, module: Module, packages: set[str], step: Any, state: Layout) -> None:
        self.module = module
        self.packages = packages | {OURS}
        self.step = getattr(step, "__func__", step)
        self.state = state
        self._names: dict[Any, tuple[str, Any]] = {}

    def kernel(self, method: Any) -> None:
        """A method of ours, as a function of the same name that Python can call."""
        body = Body(self, method.__func__, {"self": Known(method.__self__)})
        body.define(method.__name__, definition_of(method.__func__), is_kernel=True)

    def function(self, function: FunctionType, known: dict[str, Known]) -> str:
        key = id(function), *((name, id(each.value)) for name, each in known.items())
        if key not in self._names:
            name = self.module.new_name(function.__name__)
            self._names[key] = name, (function, known)
            Body(self, function, known).define(name, definition_of(function))
        return self._names[key][0]

    def can_read(self, function: Any) -> bool:
        package = package_of(function)
        is_own = package in self.packages or not is_installed(package)
        return isinstance(function, FunctionType) and is_own and not hasattr(function, "is_stub")

    def members(self, name: str) -> dict[type, Any]:
        """The record classes that have a method or a property of this name."""
        found = {x: inspect.getattr_static(x, name, None) for x in self.module.layouts.instances}
        functions = {kind: getattr(each, "fget", each) for kind, each in found.items()}
        return {kind: each for kind, each in found.items() if self.can_read(functions[kind])}


class Body(Calls):
    """Translates one function. Each `visit_` method handles one kind of syntax."""

    def visit_If(self, node: ast.If) -> Any:
        if known := self.constant(node.test):
            return self.block(node.body if known.value else node.orelse)
        test = self.visit(node.test)
        return ast.copy_location(ast.If(test, self.block(node.body), self.block(node.orelse)), node)

    def visit_For(self, node: ast.For) -> Any:
        items = self.as_items(node.iter)
        loop = ast.For(
            self.visit(node.target), items, self.block(node.body), self.block(node.orelse)
        )
        return ast.copy_location(loop, node)

    def visit_Expr(self, node: ast.Expr) -> Any:
        is_docstring = isinstance(node.value, ast.Constant)
        return ast.copy_location(ast.Pass(), node) if is_docstring else self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> Any:
        """After any error the same call is made in Python, which raises the real one."""
        return node if self.is_ours else statements("raise ValueError('it raised an error')", node)

    def visit_Assert(self, node: ast.Assert) -> Any:
        return ast.copy_location(ast.Assert(self.visit(node.test), None), node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return self.visit(ast.copy_location(plain, node))

    def visit_Assign(self, node: ast.Assign) -> Any:
        if lines := idioms.without_star(node) or idioms.field_by_field(node, self.module.new_name):
            self.locals.update(idioms.names_assigned(lines))
            return self.block(lines)
        if self._is_alias(node):
            return ast.copy_location(ast.Pass(), node)
        target = node.targets[0]
        if not isinstance(target, ast.Attribute) or self.is_problems_own(target):
            return self.generic_visit(node)
        record = self.record_with([target.attr], node)
        if not record.is_assigned:
            return self._assign_anew(target, node)
        self.generic_visit(node)
        # Without the cast, Numba would drop a fraction to fit the field.
        cast = self.module.conversion(record.parts[record.names.index(target.attr)], "cast")
        node.value = expression(f"{cast}(_value)", node, _value=node.value)
        return node

    def _assign_anew(self, field: Any, node: ast.Assign) -> Any:
        """`state.x = v`, as `state = state._replace(x=v)`. See `aliasing.py`."""
        is_safe = self.casts_state and assigns_without_aliases(definition_of(self.function))
        if not is_safe or len(node.targets) > 1:
            raise self.refusal(
                node, "Assign to one field at a time, and only in the class's own code"
            )
        name = field.value.id
        source = f"{name} = {name}._replace({field.attr}=_value)"
        return self.block(statements(source, node, _value=node.value))

    def _is_alias(self, node: ast.Assign) -> bool:
        """`rules = self.rules` gives a known object a second name."""
        target = node.targets[0]
        known = self.resolve(node.value)
        if not (known and isinstance(target, ast.Name) and len(node.targets) == 1):
            return False
        is_table = isinstance(known.value, Mapping | set)  # so that a change to it is seen
        if self.assigned.count(target.id) > 1 or not (is_table or is_object(known.value)):
            return False
        self.known[target.id] = known
        return True

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        if idioms.may_overlap(node):
            node.value = expression("_copy(_value)", node, _value=node.value)
        if not isinstance(node.target, ast.Attribute) or self.is_problems_own(node.target):
            return self.generic_visit(node)
        self.locals.add(name := f"_field_{node.lineno}")
        field = ast.unparse(node.target)
        lines: list[Any] = statements(f"{name} = {field}; {name} += 0; {field} = {name}", node)
        lines[1].op = node.op
        lines[1].value = node.value
        return self.block(lines)

    def visit_Return(self, node: ast.Return) -> Any:
        """Each `return` of `step` gives the state's own type, so that Numba can unify them."""
        if node.value and idioms.is_iterator(node.value):  # which no function can return
            return ast.copy_location(ast.Return(self.loop("list", node.value)), node)
        self.generic_visit(node)
        if self.casts_state and isinstance(node.value, ast.Tuple) and len(node.value.elts) == 3:
            cast = self.module.conversion(self.translator.state, "cast")
            node.value.elts[0] = expression(f"{cast}(_state)", node, _state=node.value.elts[0])
        return node

    def visit_FunctionDef(self, node: Any) -> Any:
        """Numba compiles an inner function into the outer one."""
        inner = copy.copy(self)
        inner.casts_state = False
        body = node.body if isinstance(node.body, list) else [node.body]
        own = {*(each.arg for each in node.args.args), *idioms.names_assigned(body)}
        inner.locals = self.locals | own
        inner.inner_functions = {
            name: each
            for name, each in self.inner_functions.items()
            if name not in own and own.isdisjoint(idioms.names_free(each) - {name})
        }
        inner.known = {name: each for name, each in self.known.items() if name not in own}
        for each in node.args.args:
            each.annotation = None
        node.args.defaults = [self.visit(each) for each in node.args.defaults]
        node.returns = None
        node.body = inner.block(body) if isinstance(node.body, list) else inner.visit(node.body)
        return node

    visit_Lambda = visit_FunctionDef

    # Expressions.

    def visit_Constant(self, node: ast.Constant) -> Any:
        is_symbol = isinstance(node.value, str) and not self.is_ours
        return self.value_of(Known(node.value), node) if is_symbol else node

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        known = self.constant(node.test)
        return (
            self.visit(node.body if known.value else node.orelse)
            if known
            else self.generic_visit(node)
        )

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        """Numba must know the places in a tuple, so known ones are written into the source."""
        place = node.slice
        is_slice = isinstance(place, ast.Slice)
        if is_slice and self.constant(node.value):
            raise self.refusal(node, NO_ITEMS)
        known = None if is_slice else self.resolve(node.value)
        if known and (group := self.module.group(known.value, known.path)):
            return expression(group, node, _place=self.visit(place))
        node.value = self.visit(node.value) if is_slice else self.as_items(node.value)
        if isinstance(place, ast.Slice):
            place.lower, place.upper, place.step = (
                each and self._written(each) for each in (place.lower, place.upper, place.step)
            )
        else:
            node.slice = self._written(place)
        return node

    def _written(self, node: ast.expr) -> ast.expr:
        known = None if isinstance(node, ast.Constant) else self.constant(node)
        return self.value_of(Known(known.value), node) if known else self.visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        if parts := idioms.replaced_item(node):
            return self.call(self.module.imported(runtime.with_item), parts, node)
        is_repeated = isinstance(node.left, ast.Tuple) and isinstance(node.op, ast.Mult)
        if is_repeated and (count := self.constant(node.right)):
            items = [copy.deepcopy(each) for each in node.left.elts * count.value]  # type: ignore[attr-defined]
            return self.visit(ast.copy_location(ast.Tuple(items, ast.Load()), node))
        operands = [self.constant(each) for each in (node.left, node.right)]
        if any(each and isinstance(each.value, str) for each in operands):
            raise self.refusal(node, NO_STRINGS)
        if isinstance(node.op, ast.Pow) and operands[1] and operands[1].value < 0:
            node.left = expression("1.0 * _base", node, _base=node.left)
        if type(node.op) in CHECKED and not (self.is_ours or isinstance(node.right, ast.Constant)):
            function = self.module.imported(CHECKED[type(node.op)])
            return self.call(function, [node.left, node.right], node)
        return self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> Any:
        if known := self.constant(node):
            return expression(repr(bool(known.value)), node)
        operator = node.ops[0]
        other = node.comparators[0]
        known = self.resolve(other)
        if isinstance(operator, ast.In | ast.NotIn) and len(node.ops) == 1:
            if known and is_data(known.value) and not len(known.value):  # it has no type
                return expression(repr(isinstance(operator, ast.NotIn)), node)
            if (text := self.constant(other)) and isinstance(text.value, str):
                if not 0 < len(text.value) <= FEW_LETTERS:
                    raise self.refusal(node, NO_ITEMS)
                other = node.comparators[0] = expression(repr(_parts(text.value)), node)
            if known and self.is_ours:
                other = expression(repr(known.value), node, inf=expression("1e999", node))
            if isinstance(node.left, ast.Name) and getattr(other, "elts", None):
                tests = " | ".join(f"({node.left.id} == {ast.unparse(x)})" for x in other.elts)  # type: ignore[attr-defined]
                negation = "not " if isinstance(operator, ast.NotIn) else ""
                return self.visit(expression(f"{negation}({tests})", node))
            if isinstance(other, ast.List | ast.Set):
                node.comparators[0] = ast.copy_location(ast.Tuple(other.elts, ast.Load()), other)
        elif isinstance(operator, ast.Is | ast.IsNot) and known and isinstance(known.value, Enum):
            node.ops[0] = ast.Eq() if isinstance(operator, ast.Is) else ast.NotEq()
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        owner = self.resolve(node.value)
        member = owner and inspect.getattr_static(owner.value, node.attr, None)
        call = ast.copy_location(ast.Call(node, [], []), node)
        if owner and isinstance(member, property) and self.translator.can_read(member.fget):
            return self.call_function(MethodType(member.fget, owner.value), call)  # type: ignore[arg-type]
        if isinstance(node.ctx, ast.Load) and self.translator.members(node.attr):
            return self.call_member(call, is_property=True)
        return self.generic_visit(node)

    def visit_ListComp(self, node: Comprehension) -> Any:
        is_set = isinstance(node, ast.SetComp)
        return self.loop("set" if is_set else "list", node, in_any_order=is_set)

    visit_GeneratorExp = visit_SetComp = visit_ListComp

    def visit_DictComp(self, node: ast.DictComp) -> Any:
        pair = ast.copy_location(ast.Tuple([node.key, node.value], ast.Load()), node)
        items = ast.copy_location(ast.ListComp(pair, node.generators), node)
        return expression("dict(_items)", node, _items=self.visit(items))


def _parts(text: str) -> tuple[str, ...]:
    """The strings that are `in` a text."""
    spans = itertools.combinations(range(len(text) + 1), 2)
    return tuple(sorted({text[start:end] for start, end in spans}))
