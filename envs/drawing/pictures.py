"""Pictures of problems that do not draw on a canvas themselves."""

import numpy as np
from rich.text import Text

from ...core.errors import InputError
from ...core.types import Array
from .canvas import HEADER, MARGIN, Canvas

TEXT = 52, 16  # columns and rows
CELL = 10, 20
LEAST_SIDE = 320  # a smaller image is enlarged, pixel by pixel


def typed(text: str) -> Canvas:
    """As on a terminal: a cell for each character, and long lines folded."""
    columns, rows = TEXT
    canvas = Canvas(columns * CELL[0] + 2 * MARGIN, rows * CELL[1] + 2 * MARGIN)
    lines = Text.from_ansi(text[:10_000]).plain.expandtabs().splitlines()
    folded = [line[i : i + columns] for line in lines for i in range(0, len(line) or 1, columns)]
    for row, line in enumerate([*folded[: rows - 1], "…"] if folded[rows:] else folded):
        for column, character in enumerate(line):
            at = MARGIN + (column + 0.5) * CELL[0], MARGIN + (row + 0.5) * CELL[1]
            canvas.text(character, at, size=21)
    return canvas


def framed(image: Array, title: str, status: str) -> Canvas:
    """An RGB array, of whole numbers up to 255 or of floats up to 1, under a heading."""
    image = np.asarray(image)
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype.kind not in "iuf" or not image.size:
        raise InputError(
            f"render must return text or an RGB array, (height, width, 3), not {image.dtype} of "
            f"shape {image.shape}."
        )
    if image.dtype.kind == "f" and image.max() <= 1:
        image = 255 * image
    zoom = max(1, LEAST_SIDE // max(image.shape[:2]))
    image = image.clip(0, 255).round().astype(np.uint8).repeat(zoom, axis=0).repeat(zoom, axis=1)
    height, width, _ = image.shape
    canvas = Canvas(max(width, LEAST_SIDE) + 2 * MARGIN, HEADER + height + MARGIN, title, status)
    canvas.paste(image, MARGIN, HEADER)
    return canvas
