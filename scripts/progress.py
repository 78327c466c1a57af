"""Telling the user, on standard error, that work is going on."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event
from rich import progress
from rich.console import Console


@contextmanager
def progress_bar(label: str, episodes: int | None) -> Iterator[Callable[[int], None]]:
    """Yields the function that advances the bar. Without a total, it counts decisions."""
    console = Console(stderr=True)
    counter = "{task.completed:,} " + ("decisions" if episodes is None else f"of {episodes:,}")
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn(counter),
        progress.TimeElapsedColumn() if episodes is None else progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(label, total=episodes)
        yield lambda count: bar.advance(task, count)


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: object) -> None:
        if not self.said:
            self.said = True
            print("Compiling kernels. Later runs load them from a cache.", file=sys.stderr)

    def on_end(self, _: object) -> None:
        pass


def announce_compiling() -> None:
    event.register("numba:compile", _FirstCompilation())
