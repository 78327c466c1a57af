"""The Gymnasium environment of the most likely continuation."""

import math
from typing import TYPE_CHECKING, Any

from ..adapters.single import ProblemEnv
from ..adapters.world import World
from .language_model import LanguageModel
from .model import NextWord

if TYPE_CHECKING:
    from ..drawing.canvas import Canvas


class NextWordEnv(ProblemEnv[NextWord]):
    """Find the most likely continuation under a Markov chain, n-grams or a language model."""

    metadata = ProblemEnv.metadata | {"render_fps": 8}
    model_class = NextWord
    world_class = World[NextWord]

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(render_mode, **options)
        if self.model.prompt or isinstance(self.model.source, LanguageModel):
            self.episodes = 1

    def status(self) -> str:
        count = len(self.history) - 1
        cost = sum(moment.cost for moment in self.history)
        text = f"{count:,} of {self.model.length:,} words, cost {cost:.2f}"
        return text + (f", probability {math.exp(-cost / count):.1%} a word" if count else "")

    def answer(self) -> str:
        return self.model.solution(self.state)

    def as_text(self) -> str:
        return f"{self.status()}\n{self.answer()}\n"

    def draw(self) -> "Canvas":
        from .view import draw

        return draw(self)
