"""Users' own code, named as `module:name`."""

import importlib
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from .core.errors import InputError, unknown

REFERENCE = re.compile(r"(?P<module>[^=,()]+\.py|\w+(\.\w+)*):(?P<name>\w[\w./-]*)")


def is_reference(text: object) -> bool:
    return isinstance(text, str) and REFERENCE.fullmatch(text) is not None


def module_of(reference: str) -> ModuleType:
    """A module in the working folder or an installed one, or a file such as `problems/shop.py`."""
    name = reference.rpartition(":")[0]
    folder = Path.cwd()
    path = Path(name).expanduser().resolve() if name.endswith(".py") else None
    if path is not None:
        if not path.is_file():
            raise InputError(f"Cannot load {reference}: there is no file {name}.")
        name = path.stem
        folder = path.parent
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        module = importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(f"Cannot load {reference}: {error}.") from error
    if path is not None and Path(module.__file__ or "").resolve() != path:
        raise InputError(f"Cannot load {reference}: another module is called {name}. Rename it.")
    return module


def load(reference: str) -> Any:
    found: Any = module_of(reference)
    for name in reference.rpartition(":")[2].split("."):
        if not hasattr(found, name):
            public = (each for each in dir(found) if not each.startswith("_"))
            raise unknown(f"name in {reference.rpartition(':')[0]}:", name, public)
        found = getattr(found, name)
    return found


def load_function(reference: str) -> Any:
    """A policy or a value: a function, or a trained model that has `predict`."""
    found = load(reference)
    if isinstance(found, type) or not (callable(found) or hasattr(found, "predict")):
        raise InputError(f"{reference} must be a function, and is {found!r}.")
    return found
