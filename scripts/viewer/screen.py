"""The window: a picture, and under it a message and the keys."""

import os
import queue
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Self

from rollahead import InputError
from rollahead.core.types import Array
from rollahead.envs.drawing.canvas import FAINT, INK, MARGIN, PAPER, Canvas, Colour, text_width
from rollahead.envs.drawing.window import start_display

import pygame  # isort: skip  (after the canvas, which silences its banner)

BAR = 62
LEAST_WIDTH = 860
RATE = 60  # looks at the keyboard in a second


def require_display(advice: str) -> None:
    """SDL falls back on drawing to nowhere, which would leave the user waiting for a window."""
    named = {"DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"}
    if sys.platform != "linux" or any(map(os.environ.get, named)):
        try:
            pygame.display.init()
        except pygame.error as error:
            raise InputError(f"Cannot open a window: {error}. {advice}") from error
        if pygame.display.get_driver() not in ("dummy", "offscreen"):
            return
    raise InputError(f"There is no display to open a window on. {advice}")


class Screen:
    """It opens at the first picture, which it shrinks if the desktop or the user asks."""

    def __init__(self, title: str) -> None:
        start_display()  # again: closing another's environment may have ended it
        self._title = title
        self._clock = pygame.time.Clock()
        self._window: pygame.Window | None = None
        self._shown: tuple[object, ...] = ()
        self._picture: Array | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._window is not None:
            self._window.destroy()

    def pressed(self) -> list[str]:
        """The keys since the last call: a letter or sign as typed, or a name such as `left`."""
        self._clock.tick(RATE)
        pressed = []
        for event in pygame.event.get():
            if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
                pressed.append("escape")
            elif event.type == pygame.KEYDOWN:
                typed = event.unicode.strip()
                key = typed if typed and typed.isprintable() else pygame.key.name(event.key)
                pressed.append("return" if key == "enter" else key)
            elif event.type in (pygame.WINDOWEXPOSED, pygame.WINDOWSIZECHANGED):
                self._shown = ()
        return pressed

    def show(
        self, picture: Array, message: str, keys: Mapping[str, str], colour: Colour = INK
    ) -> None:
        if picture is self._picture and (message, keys) == self._shown:
            return
        self._picture = picture
        self._shown = (message, keys)
        image = pygame.image.frombuffer(picture.data, picture.shape[1::-1], "RGB")
        if self._window is None:
            self._window = _open(self._title, image)
        self._window.title = f"{self._title}: {message}"
        surface = self._window.get_surface()
        room = pygame.Rect(0, 0, surface.width, max(1, surface.height - BAR))
        if image.width > room.width or image.height > room.height:
            image = pygame.transform.smoothscale(image, image.get_rect().fit(room).size)
        surface.fill(PAPER)
        surface.blit(image, image.get_rect(center=room.center))
        surface.blit(_bar(surface.width, message, colour, keys).surface, room.bottomleft)
        self._window.flip()


class Background:
    """Runs jobs in order on one thread, which does not keep the program from ending."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[tuple[Callable[[], object], Future[None]]]
        self._jobs = queue.SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, job: Callable[[], object]) -> Future[None]:
        future: Future[None] = Future()
        self._jobs.put((job, future))
        return future

    def _work(self) -> None:
        while True:
            job, future = self._jobs.get()
            try:
                job()
            except Exception as error:
                future.set_exception(error)
            else:
                future.set_result(None)


def _open(title: str, image: pygame.Surface) -> pygame.Window:
    across, down = pygame.display.get_desktop_sizes()[0]
    scale = min(1, 0.96 * across / image.width, (0.88 * down - BAR) / image.height)
    width = max(min(LEAST_WIDTH, across), round(scale * image.width))
    pygame.key.set_repeat(400, 60)
    return pygame.Window(title, (width, round(scale * image.height) + BAR), resizable=True)


def _bar(width: int, message: str, colour: Colour, keys: Mapping[str, str]) -> Canvas:
    bar = Canvas(width, BAR)
    left = MARGIN
    bar.surface.fill(FAINT)
    bar.text(message, (MARGIN, 16), colour=colour, anchor="midleft", room=width - 2 * MARGIN)
    for key, meaning in keys.items():
        cap = text_width(key, 18, bold=True) + 14
        bar.box((left, 32), (cap, 22), PAPER, radius=5)
        bar.text(key, (left + cap / 2, 43), size=18, bold=True)
        left = bar.text(meaning, (left + cap + 6, 43), size=18, anchor="midleft").right + 14
    return bar
