"""Everything that a run's folder holds: the run itself, its learning curve, and an export."""

import io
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


def prepare(home: Path, *, ours: bool) -> None:
    """Make the folder. One that holds anything is refused, unless it is this run's own."""
    try:
        home.mkdir(parents=True, exist_ok=True)
        if not ours and any(home.iterdir()):
            raise InputError(
                f"{home} is not empty, and nothing is overwritten. Name another folder, or "
                "continue the run in it with --resume (in Python, load)."
            )
    except OSError as error:
        raise InputError(f"Cannot make the folder {home}: {error.strerror}.") from error
    files.check_writable(home / folder.WEIGHTS)


def save(run: Run, home: Path) -> None:
    folder.write(run, home)
    curve = run.curve[np.isfinite(run.curve[:, 2])]
    text = io.BytesIO()
    np.savetxt(text, curve, "%d,%.2f,%.8g", header="steps,seconds,mean_cost", comments="")
    files.write_atomically(home / CURVE, text.getvalue())
    _plot(run, curve[:, 0], curve[:, 2], home / PICTURE)


def save_export(run: Run, home: Path) -> None:
    """Write Stable-Baselines3's own zip, which takes torch."""
    from .export import as_zip

    files.write_atomically(home / EXPORT, as_zip(run))


def _plot(run: Run, steps: np.ndarray, costs: np.ndarray, path: Path) -> None:
    with style.figure(path) as figure:
        axes = figure.subplots()
        about = run.description
        axes.plot(steps, costs, marker="o" if len(steps) < 30 else "")
        axes.set_title(f"{about['algo']} on {about['env'] or 'the problem'}, seed {about['seed']}")
        axes.set(xlabel="steps", ylabel="mean episode cost in training", xlim=(0, None))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.locator_params(axis="x", nbins=6)
        if len(costs) and 0 < 10 * costs.min() < costs.max():
            axes.set_yscale("log")
