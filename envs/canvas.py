"""The palette and drawing helpers that every picture shares. Nothing here needs a display."""

import functools
import os
from collections.abc import Sequence

import numpy as np

from ..core.types import Array

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

Colour = tuple[int, int, int]
Point = tuple[float, float]

# The accents stay apart under the common kinds of colour blindness.
PAPER: Colour = (250, 249, 246)
FAINT: Colour = (228, 227, 222)
GREY: Colour = (128, 131, 138)
INK: Colour = (36, 40, 48)
BLUE: Colour = (0, 114, 178)
SKY: Colour = (166, 206, 232)
ORANGE: Colour = (230, 159, 0)
RED: Colour = (200, 70, 10)
GREEN: Colour = (0, 158, 115)
PINK: Colour = (204, 121, 167)
SERIES = BLUE, ORANGE, GREEN, PINK, INK, SKY

MARGIN = 20
HEADER = 64
FOOTER = 44


class Canvas:
    """A picture with a title and a status line on top, and room for a legend at the foot."""

    def __init__(self, width: int, height: int, title: str, status: str) -> None:
        self.surface = pygame.Surface((width, height))
        self.surface.fill(PAPER)
        self.width, self.height = width, height
        self.text(title, (MARGIN, 22), size=28, anchor="midleft")
        self.text(status, (MARGIN, 46), colour=GREY, anchor="midleft")

    def text(
        self, text: str, at: Point, *, size: int = 20, colour: Colour = INK, anchor: str = "center"
    ) -> pygame.Rect:
        image = _lettering(text, size, colour)
        return self.surface.blit(image, image.get_rect(**{anchor: at}))

    def box(
        self, corner: Point, size: Point, colour: Colour, *, radius: int = 0, outline: int = 0
    ) -> None:
        pygame.draw.rect(self.surface, colour, (corner, size), outline, border_radius=radius)

    def disc(self, centre: Point, radius: float, colour: Colour) -> None:
        pygame.draw.aacircle(self.surface, colour, centre, radius)

    def line(self, points: Sequence[Point], colour: Colour, width: int = 1) -> None:
        if width > 1:
            pygame.draw.lines(self.surface, colour, False, points, width)
        else:
            pygame.draw.aalines(self.surface, colour, False, points)

    def legend(self, entries: dict[str, Colour]) -> None:
        left, middle = MARGIN, self.height - FOOTER // 2
        for label, colour in entries.items():
            self.box((left, middle - 7), (14, 14), colour, radius=4)
            left = self.text(label, (left + 20, middle), anchor="midleft").right + 18

    def pixels(self) -> Array:
        """(height, width, 3) bytes."""
        data = bytearray(pygame.image.tobytes(self.surface, "RGB"))
        return np.frombuffer(data, np.uint8).reshape(self.height, self.width, 3)


@functools.lru_cache(maxsize=1024)
def _lettering(text: str, size: int, colour: Colour) -> pygame.Surface:
    pygame.font.init()  # a font is not kept, because anyone's pygame.quit() would invalidate it
    return pygame.font.Font(None, size).render(text, True, colour)
