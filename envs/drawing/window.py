"""The window of `render_mode="human"`."""

from .canvas import Canvas  # isort: skip  (first, because it silences pygame's banner)

import os

import pygame


def start_display() -> None:
    """Start pygame's display, with windows that do not use OpenGL where SDL can do without.

    On Linux, OpenGL loads Mesa's LLVM. That clashes with the LLVM in Triton, which comes with
    torch's CUDA build, so that a later import of Triton crashes the process.
    """
    pygame.display.init()
    if pygame.display.get_driver() in ("x11", "offscreen"):
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")


class Window:
    """Shows frames at a steady rate. Once its user closes it, it stays closed."""

    def __init__(self, title: str, fps: int) -> None:
        self._title = title
        self._fps = fps
        self._clock = pygame.time.Clock()
        self._window: pygame.Window | None = None
        self._closed = False

    def show(self, canvas: Canvas) -> None:
        if self._closed:
            return
        if self._window is None or not pygame.display.get_init():
            start_display()
            self._window = pygame.Window(self._title, canvas.surface.get_size())
        self._window.get_surface().blit(canvas.surface, (0, 0))
        self._window.flip()
        for event in pygame.event.get(pygame.WINDOWCLOSE):
            if event.window is self._window:
                self.close()
            elif event.window is not None:  # another environment's
                pygame.event.post(event)
        self._clock.tick(self._fps)

    def close(self) -> None:
        if self._window is not None and pygame.display.get_init():
            self._window.destroy()
        self._window = None
        self._closed = True
