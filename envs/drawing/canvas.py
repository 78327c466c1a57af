"""The drawing helpers that every picture shares. Nothing here needs a display."""

import functools
import math
import os
from collections.abc import Callable, Hashable, Sequence
from importlib.metadata import distribution

import numpy as np

from ...core.io.style import BLUE as BLUE
from ...core.io.style import FAINT as FAINT
from ...core.io.style import GREEN as GREEN
from ...core.io.style import GREY as GREY
from ...core.io.style import INK as INK
from ...core.io.style import ORANGE as ORANGE
from ...core.io.style import PAPER as PAPER
from ...core.io.style import PINK as PINK
from ...core.io.style import RED as RED
from ...core.io.style import SERIES as SERIES
from ...core.io.style import SILVER as SILVER
from ...core.io.style import SKY as SKY
from ...core.io.style import Colour as Colour
from ...core.types import Array, Floats
from .lines import spot, stroke

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

Point = tuple[float, float]

MARGIN = 20
HEADER = 64
FOOTER = 44
FINE = 4  # a sprite is painted this many times too large, and then shrunk


class Canvas:
    """A picture with a title and a status line on top, and room for a legend at the foot."""

    def __init__(self, width: int, height: int, title: str = "", status: str = "") -> None:
        self.width = width
        self.height = height
        self._pixels = np.empty((height, width, 3), np.uint8)
        self.surface = pygame.image.frombuffer(self._pixels.data, (width, height), "RGB")
        self.surface.fill(PAPER)
        room = width - 2 * MARGIN
        self.text(title, (MARGIN, 22), size=27, anchor="midleft", bold=True, room=room)
        self.text(status, (MARGIN, 46), colour=GREY, anchor="midleft", room=room)

    def text(
        self,
        text: str,
        at: Point,
        *,
        size: int = 20,
        colour: Colour = INK,
        anchor: str = "center",
        bold: bool = False,
        room: float | None = None,
    ) -> pygame.Rect:
        """Text that is wider than `room` is cut short with an ellipsis."""
        image = _lettering(text[:400], size, colour, bold)
        while room is not None and image.width > room and len(text) > 1:
            text = text[: min(len(text) - 1, int(min(400, len(text)) * room / image.width))]
            image = _lettering(f"{text.rstrip()}…", size, colour, bold)
        place = image.get_rect(**{anchor: at})
        self.surface.blit(image, place)
        return place

    def box(
        self, corner: Point, size: Point, colour: Colour, *, radius: int = 0, outline: int = 0
    ) -> None:
        place = pygame.Rect(corner, size)
        radius = min(radius, place.width // 2, place.height // 2)
        if radius < 2:
            pygame.draw.rect(self.surface, colour, place, outline)
            return
        left = place.left
        top = place.top
        right = place.right
        bottom = place.bottom
        across = place.width - 2 * radius
        down = place.height - 2 * radius
        ring = _sprite(_ring, 2 * radius, 2 * radius, colour, outline)
        edge = outline or radius
        for x, column in ((left, 0), (right - radius, radius)):
            for y, row in ((top, 0), (bottom - radius, radius)):
                self.surface.blit(ring, (x, y), (column, row, radius, radius))
        for y in (top, bottom - edge):
            pygame.draw.rect(self.surface, colour, (left + radius, y, across, edge))
        for x in (left, right - outline) if outline else (left,):
            pygame.draw.rect(self.surface, colour, (x, top + radius, outline or place.width, down))

    def disc(self, centre: Point, radius: float, colour: Colour) -> None:
        spot(self._pixels, float(centre[0]), float(centre[1]), *colour, float(radius))

    def line(self, points: Sequence[Point] | Floats, colour: Colour, width: float = 1) -> None:
        path = np.ascontiguousarray(points, np.float64).reshape(-1, 2)
        stroke(self._pixels, path, *colour, float(max(1, width)))

    def arrow(self, start: Point, tip: Point, colour: Colour, width: float = 2) -> None:
        heading = math.atan2(tip[1] - start[1], tip[0] - start[0])
        barb = 2 + 1.6 * width
        left, right = (
            (tip[0] - barb * math.cos(angle), tip[1] - barb * math.sin(angle))
            for angle in (heading - 0.7, heading + 0.7)
        )
        self.line([start, tip, left, tip, right], colour, width)

    def stamp(
        self, paint: Callable[..., None], centre: Point, size: Point, *arguments: Hashable
    ) -> None:
        """A smooth figure, which `paint(surface, *arguments)` draws once to fill its surface."""
        image = _sprite(paint, round(size[0]), round(size[1]), *arguments)
        self.surface.blit(image, image.get_rect(center=(round(centre[0]), round(centre[1]))))

    def paste(self, pixels: Array, left: int, top: int) -> None:
        place = self._pixels[top : top + len(pixels), left : left + pixels.shape[1]]
        place[:] = pixels[: len(place), : place.shape[1]]

    def legend(self, entries: dict[str, Colour]) -> None:
        left = MARGIN
        middle = self.height - FOOTER // 2
        for label, colour in entries.items():
            self.box((left, middle - 6), (12, 12), colour, radius=4)
            left = self.text(label, (left + 17, middle), size=19, anchor="midleft").right + 15

    def pixels(self) -> Array:
        """(height, width, 3) bytes. They are the canvas's own, not a copy."""
        return self._pixels


def text_width(text: str, size: int = 20, *, bold: bool = False) -> int:
    return _lettering(text[:400], size, INK, bold).width


def tint(colour: Colour, strength: float) -> Colour:
    """The colour, faded towards the paper's."""
    red, green, blue = (round(p + strength * (c - p)) for c, p in zip(colour, PAPER, strict=True))
    return red, green, blue


def _ring(surface: pygame.Surface, colour: Colour, outline: int) -> None:
    pygame.draw.circle(
        surface, colour, surface.get_rect().center, surface.width / 2, FINE * outline
    )


@functools.lru_cache(maxsize=256)
def _sprite(
    paint: Callable[..., None], width: int, height: int, *arguments: Hashable
) -> pygame.Surface:
    large = pygame.Surface((FINE * width, FINE * height), pygame.SRCALPHA)
    paint(large, *arguments)
    fine = np.frombuffer(pygame.image.tobytes(large, "RGBA"), np.uint8)
    sums = fine.reshape(height, FINE, width, FINE, 4).sum(axis=(1, 3), dtype=float)
    cover = sums[..., 3:] / 255  # the clear pixels are black, and must not darken the edge
    small = np.concatenate([sums[..., :3] / cover.clip(1), sums[..., 3:] / FINE**2], axis=2)
    return pygame.image.frombytes(small.astype(np.uint8).tobytes(), (width, height), "RGBA")


@functools.lru_cache(maxsize=2048)
def _lettering(text: str, size: int, colour: Colour, bold: bool) -> pygame.Surface:
    text = "".join(character if character.isprintable() else " " for character in text)
    try:
        width, _ = _font(size, bold).size(text)
    except pygame.error:  # anyone's pygame.quit() ends every font
        _font.cache_clear()
        width, _ = _font(size, bold).size(text)
    return _font(size, bold).render(text if width else "", True, colour)


@functools.cache
def _font(size: int, bold: bool) -> pygame.font.Font:
    """The plots' typeface, which comes with Matplotlib."""
    pygame.font.init()
    file = f"matplotlib/mpl-data/fonts/ttf/DejaVuSans{'-Bold' * bold}.ttf"
    return pygame.font.Font(str(distribution("matplotlib").locate_file(file)), round(0.65 * size))
