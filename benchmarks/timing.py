"""Timing side by side: contenders take turns, so a machine's changing speed hits them alike."""

import statistics
import time
from collections.abc import Callable, Mapping


def median_seconds(
    contenders: Mapping[str, Callable[[], object]], rounds: int = 15, turn: float = 0.1
) -> dict[str, float]:
    """The median time of one call. Each is called once beforehand, to compile."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for run in contenders.values():
        run()
    for _ in range(rounds):
        for name, run in contenders.items():
            start, calls = time.perf_counter(), 0
            while not calls or time.perf_counter() - start < turn:
                run()
                calls += 1
            times[name].append((time.perf_counter() - start) / calls)
    return {name: statistics.median(each) for name, each in times.items()}
