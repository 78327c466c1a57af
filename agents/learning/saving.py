"""Saving in a run's folder, with no harm to another run or to the user's files."""

import hashlib
import io
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...core.io import files, style
from . import folder
from .run import Run
from .settings import ACTOR_CRITICS

CURVE = "curve.csv"
PICTURE = "curve.png"
EXPORT = "stable_baselines3.zip"
EXPORTED = (*ACTOR_CRITICS, "ars")


class Home:
    """A folder that an agent saves in.

    The checkpoint is `agent.json` and `weights.npz`. The other files are made from it, and
    `agent.json` lists their digests, so that one which the user has changed is left alone.

    Args:
        path: The folder.
        checkpoint: The digest of the weights that the agent came from, if it came from there.
    """

    def __init__(self, path: Path, checkpoint: str | None = None) -> None:
        self.path = path
        self._checkpoint = checkpoint
        self._held = False

    @property
    def has_checkpoint(self) -> bool:
        return (self.path / folder.WEIGHTS).exists()

    @contextmanager
    def claimed(self, algo: str) -> Iterator[None]:
        """Keep other runs out. Refuses a folder in which saving would destroy something."""
        if self._held:
            yield
            return
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {self.path}: {error.strerror}.") from error
        weights = self.path / folder.WEIGHTS
        files.check_writable(weights)
        with files.locked(weights):
            self._check_contents(algo)
            self._held = True
            try:
                yield
            finally:
                self._held = False
                self._checkpoint = digest_of(weights)

    def write_checkpoint(self, run: Run) -> None:
        """The description goes first. It suits the old weights too, if the new never arrive."""
        folder.write_description(run, self.path, self._written())
        folder.write_weights(run, self.path)

    def write(self, run: Run) -> None:
        self.write_checkpoint(run)
        for name, make in _makers(run.description["algo"]).items():
            written = self._written()
            present = self._check_unchanged(name, written)
            kept = {key: steps for key, steps in written.get(name, {}).items() if key == present}
            if run.steps not in kept.values():
                content = make(run)
                written[name] = kept | {hashlib.sha256(content).hexdigest(): run.steps}
                folder.write_description(run, self.path, written)
                files.write_atomically(self.path / name, content)

    def _check_contents(self, algo: str) -> None:
        names = {path.name for path in self.path.iterdir() if not _is_scratch(path.name)}
        if not names or (names == {folder.DESCRIPTION} and self._is_unstarted()):
            return
        if self._checkpoint is None:
            raise InputError(
                f"{self.path} is not empty, and nothing is overwritten. Name another folder, or "
                "continue the run in it with --resume (in Python, load)."
            )
        if digest_of(self.path / folder.WEIGHTS) != self._checkpoint:
            raise InputError(
                f"The run in {self.path} has changed since this agent read or wrote it, and is not "
                "overwritten. Load it again, or name another folder."
            )
        for name in _makers(algo):
            self._check_unchanged(name, self._written())

    def _is_unstarted(self) -> bool:
        """Whether the description is that of a run which was killed before its first weights."""
        with suppress(InputError):
            return folder.read_description(self.path).get("written") == {}
        return False

    def _check_unchanged(self, name: str, written: folder.Written) -> str | None:
        present = digest_of(self.path / name)
        if present is not None and present not in written.get(name, {}):
            raise InputError(
                f"{self.path / name} is not as this run wrote it, and is not overwritten. Move it "
                "elsewhere, and then resume."
            )
        return present

    def _written(self) -> folder.Written:
        """A folder from before the digests were listed is taken as it is."""
        if not self.has_checkpoint:
            return {}
        if (written := folder.read_description(self.path).get("written")) is not None:
            return written
        digests = {name: digest_of(self.path / name) for name in (CURVE, PICTURE, EXPORT)}
        return {name: {digest: 0} for name, digest in digests.items() if digest}


def digest_of(path: Path) -> str | None:
    """None if there is no such file."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _is_scratch(name: str) -> bool:
    """A lock, or a draft that a killed run has left."""
    return name.endswith(files.LOCK_SUFFIX) or fnmatch(name, ".rollahead-*.tmp")


def _makers(algo: str) -> dict[str, Callable[[Run], bytes]]:
    return {CURVE: _table, PICTURE: _picture} | ({EXPORT: _export} if algo in EXPORTED else {})


def _table(run: Run) -> bytes:
    text = io.BytesIO()
    np.savetxt(text, run.points, "%d,%.2f,%.8g", header="steps,seconds,mean_cost", comments="")
    return text.getvalue()


def _picture(run: Run) -> bytes:
    steps, _, costs = run.points.T
    about = run.description
    title = f"{about['algo']} on {about['env'] or 'the problem'}, seed {about['seed']}"
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, PICTURE)
        with style.figure(path) as figure:
            axes = figure.subplots()
            axes.plot(steps, costs, marker="o" if len(steps) < 30 else "")
            axes.set_title(title)
            axes.set(xlabel="steps", ylabel="mean episode cost in training", xlim=(0, None))
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.locator_params(axis="x", nbins=6)
            if len(costs) and 0 < 10 * costs.min() < costs.max():
                axes.set_yscale("log")
        return path.read_bytes()


def _export(run: Run) -> bytes:
    from .export import as_zip

    return as_zip(run)
