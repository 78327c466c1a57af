"""Saving an episode as a GIF, or its end as a PNG. No display is needed."""

import io
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from rollahead import InputError
from rollahead.core.io import files, style
from rollahead.core.types import Array
from rollahead.envs.drawing.canvas import tint
from rollahead.scripts.progress import progress_bar

from . import scene
from .run import AgentRun, play_through

MAX_FRAMES = 300
PAUSE = 2500  # milliseconds on the last frame
LONGEST = 655_350  # milliseconds that a GIF can give a frame


class Still:
    """A frame, compressed to about a fiftieth."""

    def __init__(self, pixels: Array) -> None:
        self._shape = pixels.shape
        self._data = zlib.compress(pixels.data, 1)

    def pixels(self) -> Array:
        return np.frombuffer(zlib.decompress(self._data), np.uint8).reshape(self._shape)


def check_path(path: Path) -> None:
    if path.suffix.lower() not in (".gif", ".png"):
        raise InputError(f"Cannot write {path}: the name must end in .gif or .png.")
    files.check_writable(path)


def record(runs: Sequence[AgentRun], seed: int, fps: float, suffix: str, stamp: str) -> bytes:
    """The content of a .gif or a .png, with `stamp` as its comment."""
    content = io.BytesIO()
    animated = suffix.lower() == ".gif"
    stills, stride = _shoot(runs, seed, animated)
    if animated:
        _write_gif(content, stills, fps / stride, stamp)
    else:
        metadata = PngInfo()
        metadata.add_text("Comment", stamp)
        Image.fromarray(stills[-1].pixels()).save(content, "PNG", pnginfo=metadata)
    return content.getvalue()


def _shoot(runs: Sequence[AgentRun], seed: int, animated: bool) -> tuple[list[Still], int]:
    """The frames, and the stages from one to the next.

    A long episode keeps every second stage, or every fourth, and so on, and always its last.
    """
    stills = []
    stride = 1
    with progress_bar("playing", None) as advance:
        for stage in play_through(runs, seed):
            playing = sum(not run.done for run in runs)
            advance(playing)
            if animated and playing and stage % stride == 0:
                stills.append(Still(scene.frame(runs)))
            if len(stills) == MAX_FRAMES:
                stills = stills[::2]
                stride = 2 * stride
    return [*stills, Still(scene.frame(runs))], stride


def _write_gif(file: io.BytesIO, stills: Sequence[Still], fps: float, comment: str) -> None:
    palette = _palette(stills[:: max(1, len(stills) // 3)])
    durations = _durations(len(stills), fps)
    images = (
        Image.fromarray(still.pixels()).quantize(palette=palette, dither=Image.Dither.NONE)
        for still, duration in zip(stills, durations, strict=True)
        if duration
    )
    shown = [duration for duration in durations if duration]
    next(images).save(
        file, "GIF", save_all=True, append_images=images, duration=shown, loop=0, comment=comment
    )


def _durations(frames: int, fps: float) -> list[int]:
    """Milliseconds for each frame, whose mean gives `fps`; 0 for one that there is no time for.

    A GIF counts in hundredths of a second, and browsers slow down a frame of less than two.
    """
    tick = 10 if fps <= 50 else 20
    starts = tick * np.round(np.arange(frames) * 1000 / fps / tick)
    durations = [*np.diff(starts), max(1000 / fps, PAUSE)]
    return [min(int(duration), LONGEST) for duration in durations]


def _palette(samples: Sequence[Still]) -> Image.Image:
    """One for all frames, so that nothing flickers: our own colours, and the frames' commonest."""
    ours = (*style.SERIES, style.RED, style.GREY, style.SILVER, style.FAINT)
    shades = [style.PAPER, *(tint(colour, step / 8) for colour in ours for step in range(1, 9))]
    pixels = np.concatenate([still.pixels()[::2, ::2].reshape(1, -1, 3) for still in samples], 1)
    common = Image.fromarray(pixels).quantize(46, Image.Quantize.FASTOCTREE).getpalette() or []
    palette = Image.new("P", (1, 1))
    palette.putpalette([*np.ravel(shades).tolist(), *common[: 3 * 46]])
    return palette
