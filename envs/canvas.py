"""The palette and drawing helpers that every picture shares. Nothing here needs a display."""

import functools
import os
from collections.abc import Sequence

import numpy as np

from ..core.look import BLUE as BLUE
from ..core.look import FAINT as FAINT
from ..core.look import GREEN as GREEN
from ..core.look import GREY as GREY
from ..core.look import INK as INK
from ..core.look import ORANGE as ORANGE
from ..core.look import PAPER as PAPER
from ..core.look import PINK as PINK
from ..core.look import RED as RED
from ..core.look import SERIES as SERIES
from ..core.look import SILVER as SILVER
from ..core.look import SKY as SKY
from ..core.look import Colour as Colour
from ..core.types import Array

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

Point = tuple[float, float]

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
