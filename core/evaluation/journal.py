"""The file in which an evaluation keeps its finished episodes, so that it can be resumed.

JSON lines: a header that describes the job, and then a line for each episode.
"""

import json
import os
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..io.files import check_writable, write_atomically
from .episodes import Episode

FORMAT = 1
FIELDS = {
    "agent": str,
    "index": int,
    "cost": float,
    "steps": int,
    "seconds": float,
    "cut_off": bool,
}


class Journal:
    """Lines are only ever added, so a crash can spoil only the last, which is then dropped.

    Its user must see to it that no other run has the same file open.
    """

    def __init__(self, path: Path, job: dict[str, Any], resume: bool) -> None:
        check_writable(path)
        self.path = path
        self._header = {"format": FORMAT} | job
        self.episodes: defaultdict[str, dict[int, Episode]] = defaultdict(dict)
        self._started = path.exists()
        if self._started and not resume:
            raise InputError(
                f"{path} holds the episodes of an interrupted run. Add --resume to continue it, or "
                "delete that file to start afresh."
            )
        if self._started:
            self._read()

    @property
    def length(self) -> int:
        """How many episodes a run must have, to hold all that are here."""
        return max((index + 1 for each in self.episodes.values() for index in each), default=0)

    def log(self, agent: str) -> "AgentLog":
        return AgentLog(self, agent)

    def add(self, agent: str, index: int, episode: Episode) -> None:
        self.episodes[agent][index] = episode
        unused = () if episode.stages else Episode._field_defaults  # those of a cost per stage
        fields = {name: each for name, each in episode._asdict().items() if name not in unused}
        line = _line({"agent": agent, "index": index} | fields)
        if not self._started:
            write_atomically(self.path, _line(self._header))
            self._started = True
        try:
            with self.path.open("ab") as file:
                file.write(line)
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror}.") from error

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

    def _read(self) -> None:
        content = self.path.read_bytes()
        whole = content[: content.rfind(b"\n") + 1]
        for number, line in enumerate(whole.splitlines() or [b""], 1):
            try:
                if number == 1:
                    self._check_job(json.loads(line))
                elif line.strip():
                    self._take(json.loads(line))
            except InputError:
                raise
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
                raise InputError(
                    f"Cannot resume: line {number} of {self.path} is damaged. Delete the file to "
                    "start afresh."
                ) from error
        if whole != content:
            os.truncate(self.path, len(whole))

    def _check_job(self, header: dict[str, Any]) -> None:
        """A later release continues the log of an earlier one."""
        if change := difference(header, self._header):
            raise InputError(
                f"Cannot resume: {self.path} {change}. Repeat the interrupted command, or delete "
                "that file to start afresh."
            )

    def _take(self, record: dict[str, Any]) -> None:
        counts = [record["steps"], *record["notes"].values()]
        typed = all(type(record[name]) is kind for name, kind in FIELDS.items())
        if not (typed and all(type(each) is int and each > 0 for each in counts)):
            raise ValueError
        record = Episode._field_defaults | record
        if any(type(record[x]) is not type(usual) for x, usual in Episode._field_defaults.items()):
            raise ValueError
        fields = {name: record[name] for name in Episode._fields}
        episode = Episode(**fields)._replace(notes=Counter(record["notes"]))
        self.episodes[record["agent"]][record["index"]] = episode


class AgentLog:
    """One agent's part of a journal, as `evaluate` takes it."""

    def __init__(self, journal: Journal, agent: str) -> None:
        self.journal = journal
        self.agent = agent

    def get(self, index: int) -> Episode | None:
        return self.journal.episodes[self.agent].get(index)

    def __setitem__(self, index: int, episode: Episode) -> None:
        self.journal.add(self.agent, index, episode)


def difference(stored: dict[str, Any], job: dict[str, Any]) -> str | None:
    """How a stored job differs from this one, as the rest of a sentence about the stored one."""
    for name, now in job.items():
        same = json.dumps(stored[name], sort_keys=True) == json.dumps(now, sort_keys=True)
        if not (same or name in ("rollahead", "files")):
            return f"has {name} {stored[name]}, and this run has {now}"
    digests = stored["files"] | job["files"]
    edited = [name for name, then in stored["files"].items() if digests[name] != then]
    return f"was made before these files changed: {', '.join(edited)}" if edited else None


def _line(record: dict[str, Any]) -> bytes:
    return f"{json.dumps(record)}\n".encode()
