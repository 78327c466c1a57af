"""The Gymnasium environment of Wordle."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.agent import Decision
from ...core.errors import InputError
from ...core.types import Array, Controls, Floats, Ints, Mask, States
from ..adapters.single import Advance, ProblemEnv
from ..adapters.world import World
from . import kernels
from .guess_history import board, feedback_between
from .lexicon import COLOURS
from .model import Wordle

if TYPE_CHECKING:
    from ..drawing.canvas import Canvas
    from ..drawing.watching import KeyboardController

LONGEST_LISTED = 8  # letters, for which a table holds the colours of every feedback
LONGEST_FUSED = 39  # letters, whose feedback fits the fused step's int64


class Secret(World[Wordle]):
    """The truth is the secret word, as an index into the answers."""

    reset_options = ("answer",)

    def start(
        self, rng: np.random.Generator, count: int, options: Mapping[str, Any]
    ) -> tuple[States, Array]:
        answers = self.model.lexicon.answers
        secrets = kernels.pick(rng.random(count), len(answers))
        if (answer := options.get("answer")) is not None:
            if (word := self.model.lexicon.normalise(str(answer))) not in answers:
                raise InputError(f"The answer {answer!r} is not in the list of answers.")
            secrets[:] = answers.index(word)
        return self.model.initial(rng, count), secrets

    def step(
        self, rng: np.random.Generator, states: States, truth: Array, controls: Controls
    ) -> tuple[States, Array, Floats, Mask]:
        w = self.model.lexicon.table[truth, controls]
        states, costs, done = self.model.step(states, controls, w)
        return states, truth, costs, done

    def infos(self, states: States, ended: Mask) -> dict[str, Array]:
        return {"feedback": np.zeros(len(states), f"U{self.model.lexicon.length}")}

    def step_infos(self, before: States, truth: Array, controls: Controls) -> dict[str, Array]:
        lexicon = self.model.lexicon
        codes = lexicon.table[truth, controls]
        if lexicon.length <= LONGEST_LISTED:
            feedback = _all_colours(lexicon.length).take(codes)
        else:
            feedback = _colours(codes, lexicon.length)
        if self.model.hard:
            feedback[~self.model.allows(before, controls)] = ""
        return {"feedback": feedback}

    def masks(self, states: States) -> Array:
        """In easy mode all rows are alike, so one stands for them all, and is read-only."""
        masks = super().masks(states if self.model.hard else states[:1])
        return masks if self.model.hard else np.broadcast_to(masks, (len(states), masks.shape[1]))


@cache
def _all_colours(length: int) -> Array:
    return _colours(np.arange(3**length), length)


def _colours(codes: Array, length: int) -> Array:
    digits = codes[:, None] // 3 ** np.arange(length, dtype=codes.dtype) % 3
    return np.array(list(COLOURS))[digits].view(f"U{length}").ravel()


class WordleEnv(ProblemEnv[Wordle]):
    """Find a secret word in as few guesses as possible."""

    metadata = ProblemEnv.metadata | {"render_fps": 1}
    model_class = Wordle
    world_class = Secret
    line_up = ("base", "rollout")
    episodes = 400

    @property
    def words(self) -> tuple[str, ...]:
        """The allowed guesses, sorted. An action is an index into them."""
        return self.model.lexicon.words

    def info(self) -> dict[str, Any]:
        begun = self._states.item(self.model.layout.left) < self.model.max_guesses
        info = super().info()
        info["feedback"] = feedback_between(self.model, *self.history[-2:]) if begun else ""
        return info

    def status(self) -> str:
        if self.done:
            answer = self.model.lexicon.answers[self.history[0].truth]
            return f"{super().status()}: the word was {self.model.lexicon.capitals(answer)}"
        return f"{super().status()}, candidates: {len(self.candidates()):,}"

    def candidates(self) -> Ints:
        """The answers that still fit, as indices into `model.lexicon.answers`."""
        return np.flatnonzero(
            np.unpackbits(self.state[: self.model.layout.left], bitorder="little")
        )

    def as_text(self) -> str:
        guesses = board(self.model, self.history)
        capitals = self.model.lexicon.capitals
        rows = (f"{capitals(word)}  {feedback or 'illegal'}" for word, feedback in guesses)
        return "\n".join([self.status(), *rows, ""])

    def draw(self) -> "Canvas":
        from .view import draw

        return draw(self)

    def draw_reasoning(self, decision: Decision | None, estimates: Sequence[Array]) -> "Canvas":
        from .view import draw

        return draw(self, "" if decision is None else self.words[decision.action])

    def keyboard_controller(self) -> "KeyboardController":
        from .keyboard import WordleKeyboard

        return WordleKeyboard(self)

    def _advance(self, control: Any) -> Advance:
        model = self.model
        lexicon = self.model.lexicon
        if model.hard or lexicon.length > LONGEST_FUSED:
            return super()._advance(control)
        feedback = lexicon.table.item(self._truth.item(), control)
        states, cost, done, observation, mask = kernels.advance(
            self._states, control, feedback, model.layout[:], lexicon.letters, lexicon.placed,
            lexicon.at_least, model.penalty,
        )  # fmt: skip
        info = {"action_mask": mask, "feedback": lexicon.colours(feedback)}
        return states, self._truth, cost, done, observation, info
