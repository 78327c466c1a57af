"""The files that commands write. Unasked, each replaces only a result of the same experiment.

A command checks its files before it plays, to fail early, and again just before it writes them.
"""

import json
import mmap
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from rollahead import InputError, __version__
from rollahead.core.evaluation.journal import Journal, difference
from rollahead.core.evaluation.resuming import TOLERANCE
from rollahead.core.io.files import write_atomically
from rollahead.scripts.report import FORMAT, Row


class ResultFile:
    """The JSON of `evaluate --out`, and beside it the journal of finished episodes.

    Args:
        episodes: How many each agent plays; 0 in an exact evaluation, which keeps no journal.
    """

    def __init__(
        self, path: Path, experiment: dict[str, Any], episodes: int, resume: bool, overwrite: bool
    ) -> None:
        self.path = path
        self.experiment = experiment
        self.episodes = episodes
        self.overwrite = overwrite
        self._earlier_results()
        self.journal = None
        if episodes:
            header = {"rollahead": __version__} | experiment
            self.journal = Journal(path.with_name(f"{path.name}.partial"), header, resume)
        if self.journal and resume:
            kept = sum(map(len, self.journal.episodes.values()))
            news = f"Resuming after {kept:,} episodes."
            print(news if kept else "Nothing to resume: starting afresh.", file=sys.stderr)

    def write(self, document: str, repeatable: Iterable[Row]) -> None:
        """The `repeatable` rows must have the costs that the file has for them, if it has any."""
        flags = "--resume --overwrite" if self.journal else "--overwrite"
        earlier = self._earlier_results(flags)
        for agent, result in repeatable:
            if agent in earlier:
                then = earlier[agent]
                now = result.costs[: len(then)] if self.episodes else np.array([result.mean_cost])
                now = np.where(np.isfinite(now), now, np.nan)
                if not np.allclose(then, now, rtol=TOLERANCE, atol=0, equal_nan=True):
                    cause = f"has other costs for {agent}, so the problem or the agent has changed"
                    raise _refusal(self.path, cause, flags)
        write_atomically(self.path, f"{document}\n".encode())
        if self.journal is None:
            return
        if self.journal.length > self.episodes:
            print(f"{self.journal.path} is kept, since it holds more episodes.", file=sys.stderr)
        else:
            self.journal.remove()

    def _earlier_results(self, flags: str = "--overwrite") -> dict[str, Any]:
        """Each agent's costs in the file that will be replaced. Refuses any other experiment's."""
        if self.overwrite or _is_vacant(self.path):
            return {}
        try:
            with self.path.open("rb") as file:  # a large file of another kind is not read
                stored = json.load(file) if file.peek(1).startswith(b"{") else {}
            results = stored["results"]
            stored = {"files": {}, "agents": [each["agent"] for each in results]} | stored
            change = difference(stored, {"format": FORMAT} | self.experiment)
            episodes = max(len(each["costs"]) for each in results)
            costs = {x["agent"]: np.array(x["costs"] or [x["mean_cost"]], float) for x in results}
        except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise _refusal(self.path, "is not a result of rollahead evaluate", flags) from error
        if change:
            raise _refusal(self.path, f"is from another experiment: it {change}", flags)
        if episodes > self.episodes or (self.episodes and not episodes):
            held = f"{episodes:,} episodes" if episodes else "an exact result"
            raise _refusal(self.path, f"holds {held}, which this run would not give", flags)
        return costs


def check_picture(path: Path, stamp: str, overwrite: bool) -> None:
    """Refuse to replace a file that does not carry this experiment's stamp."""
    if overwrite or _is_vacant(path):
        return
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            stamped = data.find(stamp.encode()) >= 0
    except OSError as error:
        raise _refusal(path, f"cannot be read ({error.strerror})") from error
    if not stamped:
        raise _refusal(path, "is not a picture of this experiment")


def _is_vacant(path: Path) -> bool:
    return not (path.exists() and path.stat().st_size)


def _refusal(path: Path, cause: str, flags: str = "--overwrite") -> InputError:
    return InputError(f"{path} {cause}. Choose another name, or add {flags} to replace it.")
