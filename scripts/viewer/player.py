"""The window of `watch`: a player over frames, which are made just ahead of it."""

import time
from collections.abc import Sequence
from functools import partial

from . import scene
from .film import Still
from .run import AgentRun, think
from .screen import Background, Screen

KEYS = {
    "Space": "pause",
    "→": "step",
    "←": "back",
    "↑ ↓": "speed",
    "R": "restart",
    "N": "next seed",
    "Q": "quit",
}
AHEAD = 2
KEPT = 2000  # frames to go back through
SLOWEST = 0.1
FASTEST = 60.0


class Reel:
    """The frames of one episode. Agents think in the background, and all else runs here."""

    def __init__(self, runs: Sequence[AgentRun], seed: int, background: Background) -> None:
        self.runs = runs
        self.seed = seed
        self._background = background
        for run in runs:
            run.begin(seed)
        self.blank = scene.frame(runs)
        """The start, before anyone has decided."""
        self.stills: dict[int, Still] = {}
        self.length = 0
        self.complete = False
        self._think()

    def extend(self, wanted: int) -> None:
        """Add a frame, if one is wanted and the agents have decided."""
        if self.complete or self.length >= wanted or not self.thinking.done():
            return
        self.thinking.result()
        self.stills[self.length] = Still(scene.frame(self.runs))
        self.stills.pop(self.length - KEPT, None)
        self.length = self.length + 1
        self.complete = all(run.done for run in self.runs)
        for run in self.runs:
            run.act()
        self._think()

    def _think(self) -> None:
        self.since = time.monotonic()
        self.thinking = self._background.submit(partial(think, self.runs))


class Player:
    stage: int
    """The one on the screen; -1 until the agents have first decided."""
    _wanted: int
    _since: float
    next_seed: int | None

    def __init__(self, runs: Sequence[AgentRun], seed: int, fps: float) -> None:
        self.fps = fps
        self.paused = False
        self._background = Background()
        self._begin(runs, seed)

    def loop(self, screen: Screen) -> None:
        while True:
            for key in map(str.lower, screen.pressed()):
                if key in ("q", "escape"):
                    return
                self.press(key)
            self.tick()
            screen.show(self.picture, self.status(), KEYS)

    def press(self, key: str) -> None:
        reel = self.reel
        match key:
            case "space":
                self.paused = not self.paused
                self._wanted = max(0, self.stage)
            case "right":
                self.paused = True
                self._wanted = self._wanted + 1
            case "left":
                earliest = max(0, reel.length - KEPT)
                self.paused = True
                self._wanted = max(earliest, min(self._wanted, self.stage) - 1)
            case "up" | "+" | "=":
                self.fps = min(2 * self.fps, FASTEST)
            case "down" | "-":
                self.fps = max(self.fps / 2, SLOWEST)
            case "r" if reel.length <= KEPT:
                self._wanted = 0
            case "r":
                self.next_seed = reel.seed
            case "n":
                self.next_seed = reel.seed + 1

    def tick(self) -> None:
        if self.next_seed is not None and self.reel.thinking.done():
            self._begin(self.reel.runs, self.next_seed)
        reel = self.reel
        now = time.monotonic()
        if not self.paused and self._wanted == self.stage and now - self._since >= 1 / self.fps:
            self._wanted += 1
        if self.next_seed is None:
            reel.extend(min(self._wanted, self.stage + 1) + AHEAD)
        if reel.complete:
            self._wanted = min(self._wanted, reel.length - 1)
        if (stage := min(self._wanted, reel.length - 1)) != self.stage:
            self.stage = stage
            self.picture = reel.stills[stage].pixels()
            self._since = now

    def status(self) -> str:
        reel = self.reel
        waited = time.monotonic() - self.reel.since
        if (self._wanted > self.stage or self.next_seed is not None) and waited > 0.5:
            doing = f"thinking for {waited:.0f} s" + ", then paused" * self.paused
        elif reel.complete and self.stage == reel.length - 1:
            doing = "ended"
        else:
            doing = "paused" if self.paused else "playing"
        return f"seed {reel.seed}, stage {max(0, self.stage):,}, {self.fps:.3g} stages/s, {doing}"

    def _begin(self, runs: Sequence[AgentRun], seed: int) -> None:
        self.reel = Reel(runs, seed, self._background)
        self.picture = self.reel.blank
        self.stage = -1
        self._wanted = 0
        self._since = 0.0
        self.next_seed = None
