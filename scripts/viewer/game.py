"""The window of `play`: a person's episode, an agent's advice, and then the agent's own episode."""

import textwrap
from concurrent.futures import Future
from functools import partial
from typing import Any

from rollahead import Decision, InputError, Wordle
from rollahead.core.types import Array
from rollahead.envs.drawing.canvas import INK, MARGIN, RED, SERIES, Canvas
from rollahead.envs.drawing.watching import KeyboardController

from . import reasoning, scene
from .run import AgentRun, play_through
from .screen import Background, Screen

AFTERWARDS = {"R": "play it again", "N": "next seed", "Esc": "quit"}


class Game:
    """The adviser decides at every stage, asked or not, so it advises just as it would play."""

    scored: bool
    thinking: Future[None]
    _picture: Array | None

    def __init__(self, you: AgentRun, rival: AgentRun, seed: int) -> None:
        self.you = you
        self.rival = rival
        self._background = Background()
        self.keyboard: KeyboardController = you.env.get_wrapper_attr("keyboard_controller")()
        self.verdicts: list[str] = []
        self._begin(seed)

    def loop(self, screen: Screen) -> None:
        while True:
            for key in screen.pressed():
                if key == "escape" or (key.lower() == "q" and self.scored):
                    return
                self.press(key)
            self.tick()
            keys = {
                **self.keyboard.keys,
                "Tab": "follow" if self.asked else "advice",
                "Esc": "quit",
            }
            message, colour = (self.complaint, RED) if self.complaint else (self.message(), INK)
            screen.show(self.picture(), message, AFTERWARDS if self.you.done else keys, colour)

    def press(self, key: str) -> None:
        self.complaint = ""
        self._picture = None
        # Only the word list knows whether the small form of I is i, or the Turkish ı.
        if self.you.done or not isinstance(self.you.agent.model, Wordle):
            key = key.lower()
        if self.you.done:
            if self.scored and key in ("r", "n"):
                self._begin(self.seed + (key == "n"))
        elif key != "tab":
            try:
                if (control := self.keyboard.press(key)) is not None:
                    self._move(control)
            except InputError as error:
                self.complaint = str(error)
        elif self.you.decision is not None:
            self._move(self.you.decision.action)
        else:
            self.asked = True
            self.tick()

    def tick(self) -> None:
        """Take in what the agent has finished."""
        if not self.thinking.done():
            return
        self.thinking.result()
        if self.you.done and not self.scored:
            self.scored = True
            self._picture = None
            self.verdicts.append(self.message())
        elif self.asked and self.you.decision is None:
            self.you.decision = self._advice[-1]
            self._picture = None

    def message(self) -> str:
        you = self.you
        rival = self.rival
        if self.scored:
            gap = round(you.cost - rival.cost, 9)
            outcome = "You win." if gap < 0 else "You lose." if gap > 0 else "A tie."
            costs = f"you paid {you.cost:g}, and {rival.label} paid {rival.cost:g}"
            return f"On seed {self.seed} {costs}. {outcome}"
        if you.done or (self.asked and you.decision is None):
            return f"Waiting for {rival.label}…"
        return f"Stage {len(you.steps)}. {self.keyboard.prompt()}"

    def picture(self) -> Array:
        if self._picture is None:
            world = self.keyboard.draw(self.you.decision).pixels()
            if self.scored:
                theirs = scene.card(self.rival, SERIES[1], scene.world(self.rival))
                self._picture = scene.side_by_side([scene.card(self.you, SERIES[0], world), theirs])
            else:
                self._picture = scene.alone(self.you, world, self._panel)
        return self._picture

    def _panel(self, size: tuple[int, int]) -> Array:
        if self.you.decision is not None:
            return reasoning.panel(self.you, [self.you], size, "Advises")
        canvas = Canvas(*size, "How to play")
        advice = f"Tab asks {self.rival.label} for advice, and a second Tab follows that advice."
        lines = [
            line
            for text in (self.keyboard.rules, advice)
            for line in (*textwrap.wrap(text, 56), "")
        ]
        for row, line in enumerate(lines):
            canvas.text(line, (MARGIN, 60 + 21 * row), size=21, anchor="midleft")
        return canvas.pixels()

    def _begin(self, seed: int) -> None:
        self.seed = seed
        self.scored = False
        self.complaint = ""
        self._advice: list[Decision] = []
        self._picture = None
        self.you.begin(seed)
        self._next_turn()

    def _move(self, control: Any) -> None:
        self.you.act(control)
        self._next_turn()

    def _next_turn(self) -> None:
        self.keyboard.clear()
        self.asked = False
        self.you.decision = None
        job = self._play_rival if self.you.done else partial(self._advise, self.you.observation)
        self.thinking = self._background.submit(job)

    def _advise(self, observation: Any) -> None:
        self._advice[:] = [self.you.agent.decide(observation)]

    def _play_rival(self) -> None:
        for _ in play_through([self.rival], self.seed):
            pass
