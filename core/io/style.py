"""The one look of every picture and plot: a palette, and a Matplotlib style."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from . import files

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Colour = tuple[int, int, int]

# The accents stay apart under the common kinds of colour blindness.
PAPER: Colour = (250, 249, 246)
FAINT: Colour = (228, 227, 222)
SILVER: Colour = (190, 192, 196)
GREY: Colour = (112, 116, 124)
INK: Colour = (36, 40, 48)
BLUE: Colour = (0, 114, 178)
SKY: Colour = (166, 206, 232)
ORANGE: Colour = (230, 159, 0)
RED: Colour = (200, 70, 10)
GREEN: Colour = (0, 158, 115)
PINK: Colour = (204, 121, 167)
SERIES = BLUE, ORANGE, GREEN, PINK, INK, SKY


def html(colour: Colour) -> str:
    """`#rrggbb`, which Matplotlib and rich understand."""
    return f"#{bytes(colour).hex()}"


STYLE: dict[Any, Any] = {
    "figure.facecolor": html(PAPER),
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.h_pad": 0.1,
    "figure.constrained_layout.w_pad": 0.1,
    "figure.titlesize": 13,
    "figure.titleweight": "bold",
    "savefig.dpi": 130,
    "font.size": 10,
    "text.color": html(INK),
    "text.parse_math": False,  # users' names stay text
    "axes.facecolor": html(PAPER),
    "axes.edgecolor": html(SILVER),
    "axes.labelcolor": html(INK),
    "axes.prop_cycle": f"cycler(color={[html(colour) for colour in SERIES]})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": html(FAINT),
    "legend.frameon": False,
    "lines.linewidth": 2,
    "xtick.color": html(GREY),
    "ytick.color": html(GREY),
}
PLOT_SUFFIXES = ".png", ".svg", ".pdf"


def check_plot_path(path: Path) -> None:
    """Fail now rather than after a long run."""
    if path.suffix.lower() not in PLOT_SUFFIXES:
        raise InputError(f"Cannot write {path}: a plot's name ends in {', '.join(PLOT_SUFFIXES)}.")
    files.check_writable(path)


@contextmanager
def figure(
    path: Path, width: float = 7.0, height: float = 4.4, metadata: dict[str, str] | None = None
) -> Iterator["Figure"]:
    """A figure in this look, sized in inches, which is saved when the block ends.

    It needs no display, and leaves Matplotlib's settings as they were. `metadata` is written
    into the file, as by `savefig`.
    """
    import matplotlib
    from matplotlib.figure import Figure

    check_plot_path(path)
    with matplotlib.rc_context(STYLE):
        drawing = Figure((width, height))
        content = io.BytesIO()
        yield drawing
        _label_log_axes(drawing)
        drawing.savefig(content, format=path.suffix[1:].lower(), metadata=metadata)
    files.write_atomically(path, content.getvalue())


def _label_log_axes(drawing: "Figure") -> None:
    """Their usual labels are mathtext, which the style turns off."""
    from matplotlib.ticker import LogLocator, NullFormatter

    for axis in (axis for axes in drawing.axes for axis in (axes.xaxis, axes.yaxis)):
        if axis.get_scale() == "log":
            low, high = sorted(axis.get_view_interval())
            marked = (1, 2, 5) if high < 200 * low else (1,)
            axis.set_major_locator(LogLocator(subs=marked, numticks=7))
            axis.set_major_formatter("{x:,.10g}")
            axis.set_minor_formatter(NullFormatter())
