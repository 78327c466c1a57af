"""Pointing joblib at a Dask cluster whose workers have only the package installed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, distributions, version
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from ..errors import InputError

PATIENCE = 10.0
"""Seconds to wait for the scheduler."""
WORKER_PATIENCE = 300.0
"""And for its first worker, which may stand in a queue."""


@contextmanager
def connect(address: str, shared: object) -> Iterator[int]:
    """Within the block, joblib runs on the cluster. Yields the number of its threads.

    `shared` is sent to each worker once, instead of with each task that takes it.
    """
    import joblib

    with _client(address) as client:
        _check_workers(client, address)
        threads = sum(client.nthreads().values())
        with joblib.parallel_config("dask", client=client, scatter=[shared]) as config:
            # On a count of 1, joblib would run everything in this process.
            config["backend"].effective_n_jobs = lambda n_jobs: max(2, threads)
            yield threads


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            'A scheduler needs Dask. Run pip install ".[cluster]" in a clone of rollahead.'
        ) from error
    # Without an address, Dask would start a cluster of its own.
    if not (isinstance(address, str) and address.rpartition(":")[2].isdecimal() and ":" in address):
        raise InputError(f"A scheduler's address is HOST:PORT or tcp://HOST:PORT, not {address!r}.")
    try:
        return Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_PATIENCE)
        theirs = set(client.run(version, "rollahead").values())
    except TimeoutError as error:
        raise InputError(f"No worker joined {address} in {WORKER_PATIENCE:g} seconds.") from error
    except PackageNotFoundError as error:
        raise InputError(f"A worker of {address} does not have rollahead installed.") from error
    if others := theirs - {version("rollahead")}:
        raise InputError(
            f"A worker of {address} has rollahead {others.pop()}, and this is "
            f"{version('rollahead')}. Install the same version on all."
        )


@contextmanager
def own_modules_by_value(*, editable: bool = True) -> Iterator[None]:
    """Within the block, a pickle holds the code of the user's own modules, not only their names.

    `editable` says whether packages that were installed with `pip install -e` count as such.
    """
    already = cloudpickle.list_registry_pickle_by_value()
    own = [module for module in own_modules() if module.__name__ not in already]
    if not editable:
        packages = {module.__name__.partition(".")[0] for module in own}
        installed = {name for name in packages if any(distributions(name=name))}
        own = [module for module in own if module.__name__.partition(".")[0] not in installed]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def own_modules() -> list[ModuleType]:
    """The user's own modules that have been imported."""
    return [module for name, module in list(sys.modules.items()) if _is_own(name, module)]


def _is_own(name: str, module: ModuleType) -> bool:
    """A module in Python that is neither ours, nor the standard library's, nor installed."""
    package = name.partition(".")[0]
    facts = getattr(module, "__dict__", {})
    path = Path(str(facts.get("__file__")))
    return (
        facts.get("__name__") == name
        and path.suffix == ".py"
        and package not in ("rollahead", *sys.stdlib_module_names)
        and not {"site-packages", "dist-packages"} & set(path.parts)
    )
