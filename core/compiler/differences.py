"""Refusing what Numba would compile to other numbers than Python's, as only the types can show.

A list of the problem's is held as an array. Its type is marked as unaligned, a flag that its rows
and slices inherit and that changes nothing else.
"""

# mypy: disable-error-code="attr-defined, misc, name-defined, untyped-decorator"

import operator
from typing import Any

from numba.core import ir, types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import AnalysisPass, register_pass
from numba.core.errors import TypingError
from numba.core.typed_passes import NopythonTypeInference

from .messages import UNLIKE_PYTHON

ANY_ORDER = "any_order"
"""In the name of a loop whose result does not depend on the order of its items."""
OF_WHOLE_LISTS = {
    *(operator.add, operator.iadd, operator.mul, operator.imul, operator.eq, operator.ne),
    *(operator.lt, operator.le, operator.gt, operator.ge),
}

LIST_AS_ARRAY = (
    "Compiled, the problem's list is an array. Write list(...) or np.array(...) round it"
)
LIST_AS_TRUTH = "Compiled, the problem's list is an array. Test len(...) > 0"
FLOAT_AMONG_INTS = (
    "This is a float, among whole numbers. Begin with floats, as 0.0, or use int(...)"
)
INT_AMONG_BOOLS = "This is an int, among bools. Begin with ints, or use bool(...)"
NO_LINE = "Numba fails in this function. Often a list or an array of ints gets a float"
INVERTED_BOOL = "~ of a bool is -1 or -2 in Python. Write not"
POWER_IN_PLACE = "Compiled, **= of whole numbers is not checked. Write x = x ** y"
SET_ORDER = "A compiled set has another order than Python's. Go through sorted(...) of it"
UNCHECKED = "An index of .flat is not checked. Use .ravel()"


def is_listed(kind: Any) -> bool:
    """Whether this is the type of one of the problem's lists."""
    return isinstance(kind, types.Array) and not kind.aligned


def difference(node: Any, kinds: Any, has_order: bool) -> str | None:
    """What to tell the user, if a statement of Numba's would not do what Python does."""
    if isinstance(node, ir.SetItem | ir.StaticSetItem):
        return _in_assignment(kinds[node.target.name], kinds[node.value.name])
    if not (isinstance(node, ir.Assign) and isinstance(node.value, ir.Expr)):
        return None
    operation = node.value
    operands = [kinds[each.name] for each in operation.list_vars()]
    match operation.op:
        case "inplace_binop" if all(isinstance(each, types.List) for each in operands):
            return _loss(kinds[operation.lhs.name].dtype, kinds[operation.rhs.name].dtype)
        case "inplace_binop" if operation.fn is operator.ipow:
            is_whole = all(isinstance(each, types.Integer) for each in operands)
            return POWER_IN_PLACE if is_whole else None
        case "binop" if operation.fn is operator.contains:
            items = kinds[operation.lhs.name]
            is_set = isinstance(items, types.Set)
            return _loss(items.dtype, kinds[operation.rhs.name]) if is_set else None
        case "binop" | "inplace_binop" if operation.fn in OF_WHOLE_LISTS:
            arrays = [each for each in operands if isinstance(each, types.Array)]
            return LIST_AS_ARRAY if arrays and all(map(is_listed, arrays)) else None
        case "unary" if operation.fn is operator.invert:
            return INVERTED_BOOL if isinstance(operands[0], types.Boolean) else None
        case "unary" if operation.fn is operator.not_:
            return LIST_AS_TRUTH if is_listed(operands[0]) else None
        case "call" if getattr(kinds[operation.func.name], "typing_key", None) is bool:
            return LIST_AS_TRUTH if any(map(is_listed, operands)) else None
        case "getiter" if has_order:
            return SET_ORDER if isinstance(operands[0], types.Set) else None
        case "getitem" | "static_getitem":
            is_flat = isinstance(kinds[operation.value.name], types.NumpyFlatType)
            return UNCHECKED if is_flat else None
    return None


def _in_assignment(items: Any, item: Any) -> str | None:
    """Numba would cut the item down to the type of the others, as only NumPy does."""
    if isinstance(items, types.NumpyFlatType):
        return UNCHECKED
    is_list = isinstance(items, types.List) or is_listed(items)
    return _loss(items.dtype, item) if is_list else None


def _loss(place: Any, item: Any) -> str | None:
    """What to tell the user, if a value of the type `item` would not survive a cast to `place`."""
    if isinstance(place, types.BaseTuple) and isinstance(item, types.BaseTuple):
        return next(filter(None, map(_loss, place, item)), None)
    if isinstance(place, types.Integer | types.Boolean) and isinstance(item, types.Float):
        return FLOAT_AMONG_INTS
    is_cut = isinstance(place, types.Boolean) and isinstance(item, types.Integer)
    return INT_AMONG_BOOLS if is_cut else None


@register_pass(mutates_CFG=False, analysis_only=True)
class RefuseDifferences(AnalysisPass):
    _name = "rollahead_refuse_differences"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        has_order = ANY_ORDER not in state.func_id.func_name
        for block in state.func_ir.blocks.values():
            for node in block.body:
                if advice := difference(node, state.typemap, has_order):
                    raise TypingError(f"{UNLIKE_PYTHON}{advice}\n", node.loc)
        return False


class CheckingCompiler(CompilerBase):
    """Numba's own, with that check once the types are known."""

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(RefuseDifferences, NopythonTypeInference)
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        """An error of Numba's own making names no line, so it gets the function's first."""
        try:
            return super().compile_extra(function)
        except (AssertionError, AttributeError, TypeError):
            code = function.__code__
            place = ir.Loc(code.co_filename, code.co_firstlineno + 1)
            raise TypingError(f"{UNLIKE_PYTHON}{NO_LINE}\n", place) from None
