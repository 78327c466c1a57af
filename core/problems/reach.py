"""What a user's code depends on: the functions that it calls, and the data that they read.

It is found from the names in the compiled functions, so nothing is run and no source is needed.
"""

import dis
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

ATOMS = frozenset({bool, bytes, complex, float, int, str, type(None)})
CONTAINERS = dict, frozenset, list, set, tuple
LINKS = (
    *("problem", "original", "model", "agent", "base_cost", "bases", "policy", "terminal"),
    *("function", "discount", "max_stages"),
)
"""The attributes by which this package's own objects lead to a user's."""
ANY_ATTRIBUTE = frozenset({"getattr", "vars", "__dict__"})
FEW_SETTINGS = 64
CONSTRUCTORS = "__init__", "__post_init__", "__new__"
WRITING_METHODS = frozenset(
    {"add", "append", "appendleft", "clear", "discard", "extend", "fill", "insert", "pop", "put"}
    | {"popitem", "popleft", "remove", "reverse", "rotate", "setdefault", "shuffle", "sort"}
    | {"update", "heapify", "heappop", "heappush", "setattr", "copyto", "at"}
)
WRITING_OPERATIONS = frozenset(
    {"STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE", "DELETE_ATTR", "DELETE_SUBSCR"}
)


class Variable(NamedTuple):
    """An attribute, a global or a variable of a closure."""

    owner: int
    name: str
    read: Callable[[], Any]


class Reach:
    """All that can be reached from some functions and objects.

    Args:
        names: The attributes that the package itself reads from a user's object.
    """

    def __init__(self, *roots: Any, names: Iterable[str] = ()) -> None:
        self.functions: list[FunctionType] = []
        self.objects: list[Any] = []
        """The instances of users' classes."""
        self.variables: list[Variable] = []
        self.names_read: set[str] = set()
        """By the user's code."""
        self._packages: set[str] = set()
        self._seen: dict[int, Any] = {}
        self._unread: list[tuple[Any, set[str]]] = []
        for root in roots:
            self._visit_all(root, is_root=True)
        self._read_attributes(set(names))

    def holds(self, value: Any) -> bool:
        """Whether this very object was reached."""
        return id(value) in self._seen

    @property
    def writes(self) -> bool:
        """Whether any of the code stores into an object, or calls a method known to."""
        codes = [
            code
            for function in self.functions
            if function.__name__ not in CONSTRUCTORS
            for code in code_objects(function.__code__)
        ]
        return any(map(_writes, codes))

    def _read_attributes(self, names: set[str]) -> None:
        """An attribute counts once some code names it. It may be a method that names more."""
        count = -1
        while count < len(self._seen):
            count = len(self._seen)
            for owner, unread in list(self._unread):
                everything = self.names_read & ANY_ATTRIBUTE and not isinstance(owner, ModuleType)
                for name in sorted(unread if everything else unread & (names | self.names_read)):
                    unread.remove(name)
                    self._read_attribute(owner, name)

    def _read_attribute(self, owner: Any, name: str) -> None:
        for kind in type(owner).__mro__:  # which `super()` may call
            if inspect.isfunction(inherited := vars(kind).get(name)):
                self._visit_all(inherited)
        member = inspect.getattr_static(owner, name, None)
        if isinstance(member, property | cached_property):
            self._visit_all(member.fget if isinstance(member, property) else member.func)
        elif inspect.isfunction(member) and member is getattr(type(owner), name, None):
            # A method is a new object each time, so watch the class's function and its shadow.
            self._visit_all(
                self._note(id(type(owner)), name, partial(getattr, type(owner), name, None))
            )
            self._note(id(owner), name, partial(getattr(owner, "__dict__", {}).get, name))
        else:
            self._visit_all(self._note(id(owner), name, partial(getattr, owner, name, None)))

    def _note(self, owner: int, name: str, read: Callable[[], Any]) -> Any:
        self.variables.append(Variable(owner, name, read))
        value = read()
        if isinstance(value, dict) and len(value) <= FEW_SETTINGS:  # a counter may be among them
            named = [key for key in value if isinstance(key, str)]
            self.variables += [Variable(id(value), x, partial(value.get, x)) for x in named]
        return value

    def _visit_all(self, first: Any, is_root: bool = False) -> None:
        """Without recursion, since a user's graph may be deep."""
        waiting = [(first, is_root)]
        while waiting:
            value, is_root = waiting.pop()
            if type(value) not in ATOMS and id(value) not in self._seen:
                self._seen[id(value)] = value
                waiting += self._visit(value, is_root)

    def _visit(self, value: Any, is_root: bool) -> list[tuple[Any, bool]]:
        """What a value leads to. The package of a root is the user's, even if it is installed."""
        if isinstance(value, MethodType):
            return [(value.__self__, is_root), (value.__func__, is_root)]
        if isinstance(value, partial):
            return [(each, is_root) for each in (value.func, value.args, value.keywords)]
        package = package_of(value)
        if is_root and package not in (__name__.partition(".")[0], *sys.stdlib_module_names):
            self._packages.add(package)
        found: list[tuple[Any, bool]] = []
        if isinstance(value, CONTAINERS):
            items = [*value, *value.values()] if isinstance(value, dict) else value
            if not ATOMS.issuperset(map(type, items)):
                found = [(each, is_root) for each in items]
        if package == __name__.partition(".")[0]:
            links = [name for name in LINKS if hasattr(value, name)]
            reads = [partial(getattr, value, name) for name in links]
            found += [(self._note(id(value), *x), True) for x in zip(links, reads, strict=True)]
        elif isinstance(value, SimpleNamespace) or type(value) is object or self._owns(package):
            found += [(each, False) for each in self._visit_users(value)]
        elif callable(value) and hasattr(value, "__wrapped__"):  # by a cache, or by Numba
            found.append((value.__wrapped__, is_root))
        elif not (callable(value) or isinstance(value, ModuleType)) and hasattr(value, "__dict__"):
            # Another library's object, such as parsed arguments, may hold the user's settings.
            self._unread.append((value, {name for name in vars(value) if not name.startswith("_")}))
        return found

    def _visit_users(self, value: Any) -> Iterator[Any]:
        if isinstance(value, FunctionType):
            self.functions.append(value)
            names = {name for code in code_objects(value.__code__) for name in code.co_names}
            self.names_read |= names
            scope = value.__globals__
            for name in sorted(names & scope.keys()):
                yield self._note(id(scope), name, partial(scope.get, name))
            for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
                yield self._note(id(cell), name, partial(_contents, cell))
            yield value.__defaults__, value.__kwdefaults__
            return
        self._unread.append((value, {name for name in dir(value) if not name.startswith("__")}))
        if not isinstance(value, type | ModuleType):
            self.objects.append(value)
        for kind in () if isinstance(value, ModuleType) else _class_of(value).__mro__:
            special = (y for x, y in vars(kind).items() if x.startswith("__") and x != "__repr__")
            for method in filter(inspect.isfunction, special):
                if isinstance(value, type) or method.__name__ not in CONSTRUCTORS:
                    yield method

    def _owns(self, package: str) -> bool:
        return package in self._packages or not is_installed(package)


def code_objects(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the lambdas and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_objects(constant)


def ignores(function: Any, count: int) -> bool:
    """Whether a function or method never looks at its first `count` arguments."""
    code = getattr(function, "__code__", None)
    first = int(isinstance(function, MethodType))
    if code is None or code.co_argcount < first + count or "locals" in code.co_names:
        return False
    used = set(code.co_cellvars)
    for each in dis.get_instructions(code):
        if each.opcode in dis.haslocal:
            used.update(each.argval if isinstance(each.argval, tuple) else [each.argval])
    return used.isdisjoint(code.co_varnames[first : first + count])


def package_of(value: Any) -> str:
    """The top-level package in which a module, a function, a class or an object's class is."""
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0]
    home = value if isinstance(value, FunctionType) else _class_of(value)
    return str(home.__module__).partition(".")[0]


def _class_of(value: Any) -> type:
    return value if isinstance(value, type) else type(value)


@cache
def is_installed(package: str) -> bool:
    file = str(getattr(sys.modules.get(package), "__file__", ""))
    is_library = "site-packages" in file or "dist-packages" in file
    return package != "__main__" and (is_library or package in sys.stdlib_module_names)


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return None


def _writes(code: CodeType) -> bool:
    operations = {each.opname for each in dis.get_instructions(code)}
    has_out = any(isinstance(each, tuple) and "out" in each for each in code.co_consts)
    return bool(operations & WRITING_OPERATIONS or WRITING_METHODS & {*code.co_names} or has_out)
