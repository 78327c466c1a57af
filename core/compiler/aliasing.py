"""When `state.x = v` may be compiled as `state = replace(state, x=v)`.

A dataclass whose fields are assigned to must live on the heap, which makes each step slower. But if
only `step` assigns to them, and never under two names, nothing can tell the two forms apart.
"""

import ast

COPIERS = "copy", "deepcopy", "replace"


def assigns_without_aliases(step: ast.FunctionDef) -> bool:
    """Whether each object that it assigns to is its own state, or a copy, under just one name."""
    parents = {child: node for node in ast.walk(step) for child in ast.iter_child_nodes(node)}
    attributes = [node for node in parents if isinstance(node, ast.Attribute)]
    owners = [node.value for node in attributes if not isinstance(node.ctx, ast.Load)]
    if any(isinstance(node, ast.FunctionDef) for node in parents):
        return False
    if not all(isinstance(owner, ast.Name) for owner in owners):
        return False
    assigned = {ast.unparse(owner) for owner in owners}
    if assigned & {each.arg for each in step.args.args[-2:]}:  # the control, or w
        return False
    names = (node for node in parents if isinstance(node, ast.Name) and node.id in assigned)
    return all(_is_harmless(name, parents) for name in names)


def _is_harmless(name: ast.Name, parents: dict[ast.AST, ast.AST]) -> bool:
    parent = parents[name]
    if not isinstance(name.ctx, ast.Load):
        return isinstance(parent, ast.Assign) and len(parent.targets) == 1 and _copies(parent.value)
    if isinstance(parent, ast.Attribute):  # a field; a method might return the object itself
        call = parents[parent]
        return not (isinstance(call, ast.Call) and call.func is parent and _is_kept(call, parents))
    return _copies(parent) or not _is_kept(name, parents)


def _copies(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in COPIERS


def _is_kept(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
    """Whether a value may come to have a name. Arithmetic, a test and `return` use it up."""
    while not isinstance(node, ast.stmt):
        node = parents[node]
        if isinstance(node, ast.Compare | ast.UnaryOp) or (
            isinstance(node, ast.BinOp) and not isinstance(node.op, ast.Add | ast.Mult)
        ):
            return False
    return not isinstance(node, ast.Return | ast.If | ast.While | ast.Assert)
