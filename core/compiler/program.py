"""From `Loops` to kernels that Python can call, by way of a module in the cache folder.

The module's name is a digest of its text and of the types of its data. So Numba's own cache finds
the machine code again, and after any change to the user's code it finds none.
"""

import functools
import hashlib
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba.misc.appdirs import user_cache_dir

from ..errors import InputError
from ..io.files import write_atomically
from ..numerics import costs, generator, noise, state_index
from ..problems.members import CONTRACT
from ..problems.parameters import Watch
from ..problems.reach import package_of
from . import arena, differences, messages, rng, runtime
from .layout import LayoutError, Layouts
from .loops import Loops
from .module import Module
from .source import SourceError
from .translate import Translator

IN_PYTHON = {"start", "starts", "render"}
COMPILED_IN = arena, differences, runtime, rng, generator, noise, costs, state_index


class Program:
    """Some kernels of `Loops`, with the problem's data as they are now."""

    def __init__(self, loops: Loops, layouts: Layouts, kernels: Iterable[Any]) -> None:
        self._own = loops.problem, loops.function
        module = Module(layouts)
        packages = {package_of(getattr(each, "__func__", each)) for each in self._own}
        translator = Translator(
            module, packages - sys.stdlib_module_names, loops.problem.step, loops.state
        )
        try:
            for method in kernels:
                translator.kernel(method)
        except (LayoutError, SourceError) as error:
            raise messages.at_line(None, str(error).rstrip(".")) from None
        text, self._origins = module.text()
        self._module = _load(text, module)
        self.checked_in: object = None
        """The decision in which `watch` was last asked."""
        self.is_replayed = False
        self.loop_is_replayed = False
        self._entries: dict[str, Callable[..., Any]] = {}
        self._slots = module.slots  # the prepared containers only borrow from these
        self.data = tuple(
            self._entry(f"prepare_{place}", each)(each) if place in module.prepared else each
            for place, each in enumerate(module.slots)
        )
        self.watch = Watch(*self._own, names=CONTRACT - IN_PYTHON, shared=module.shared_arrays)

    def kernel(self, name: str, *arguments: Any) -> Callable[..., Any]:
        """A function of arguments like these. It skips Numba's checks, so they must stay alike."""
        if name not in self._entries:
            entry = self._entry(name, self.data, *arguments)
            self._entries[name] = functools.partial(entry, self.data)
        return self._entries[name]

    def _entry(self, name: str, *arguments: Any) -> Callable[..., Any]:
        try:
            return getattr(self._module, name).compile(tuple(map(numba.typeof, arguments)))
        except Exception as error:  # Numba fails with errors of any class
            file = str(self._module.__file__)
            raise messages.from_numba(error, file, self._origins) from None


def cache_folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir(), "rollahead-compiled")


def _load(text: str, source: Module) -> ModuleType:
    """The code that runs is `text` itself. The file only tells Numba where to keep its cache."""
    imports = {name: _identity(each) for name, each in source.imports.items()}
    types = [str(numba.typeof(each)) for each in source.slots]
    versions = np.__version__, *map(_digest_of, COMPILED_IN)
    digest = hashlib.blake2b(repr((text, imports, types, versions)).encode(), digest_size=16)
    name = f"{package_of(runtime)}.compiled_{digest.hexdigest()}"
    if name in sys.modules:
        return sys.modules[name]
    path = cache_folder() / f"compiled_{digest.hexdigest()}.py"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            write_atomically(path, text.encode())
    except (OSError, InputError):
        pass  # each process then compiles for itself
    module = ModuleType(name)
    can_cache = path.exists() and os.access(path.parent, os.W_OK)
    vars(module).update(source.imports, __file__=str(path), CAN_CACHE=can_cache)
    exec(compile(text, path, "exec"), vars(module))
    sys.modules[name] = module
    return module


def _identity(value: Any) -> str:
    """A kernel of this package is compiled in, so its text counts too."""
    if not hasattr(value, "__name__"):
        return repr(value)
    home = str(getattr(value, "__module__", ""))
    is_ours = home.partition(".")[0] == package_of(runtime)
    return f"{home}.{value.__name__} {_digest_of(sys.modules[home]) if is_ours else ''}"


@functools.cache
def _digest_of(module: ModuleType) -> str:
    return hashlib.blake2b(Path(str(module.__file__)).read_bytes()).hexdigest()
