"""The model of the most likely continuation."""

import reprlib
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium import spaces

from ...core import checks
from ...core.discrete import DiscreteProblem, Plans
from ...core.errors import InputError, TooLargeError
from ...core.io.files import FilePath
from ...core.model import row_keys
from ...core.policy import Policy
from ...core.problems.parameters import read_only
from ...core.types import Array, Controls, Disturbances, Floats, Keys, Mask, States
from .chain import given_chain, random_chain
from .language_model import LanguageModel
from .ngram import NGrams
from .source import Source

LEFT = 0
TEXT = 1
MAX_LENGTH = 2000
MAX_START_WORDS = 50_000_000
CHAIN_LENGTH = 100
TEXT_LENGTH = 20
ORDER = 3
IMPOSSIBLE = 1000.0  # more than -log of any probability that a float can hold


@read_only
class NextWord(DiscreteProblem):
    """Continue a prompt by `length` words. Each costs -log of its probability.

    A state is the number of words left, and then the text so far, padded with -1 on the left.

    Args:
        prompt: The text to continue, or a chain's state. By default each episode draws a first
            word.
        length: How many words to add.
        text, order: A file in which to count n-grams, and their n, which is 3 by default.
        language_model: A model's name on Hugging Face, or its folder.
        chain: A matrix of transition probabilities.
        states, successors, chain_seed: Those of the random chain, which is used if there is no
            other source. By default 100, 5 and 0.
    """

    def __init__(
        self,
        prompt: str | int | None = None,
        length: int | None = None,
        text: FilePath | None = None,
        order: int | None = None,
        language_model: str | None = None,
        chain: Any = None,
        states: int | None = None,
        successors: int | None = None,
        chain_seed: int | None = None,
    ) -> None:
        sources = sum(each is not None for each in (text, language_model, chain))
        if sources > 1:
            raise InputError("Give only one of text, language_model and chain.")
        if order is not None and text is None:
            raise InputError("order is the n of a text's n-grams, so give text too.")
        random = {"states": states, "successors": successors, "chain_seed": chain_seed}
        random_options = {name: value for name, value in random.items() if value is not None}
        if sources and random_options:
            raise InputError(
                f"{min(random_options)} describes the random chain, so it does not go with text, "
                "language_model or chain."
            )
        if length is None:
            length = CHAIN_LENGTH if text is None and language_model is None else TEXT_LENGTH
        self.length = self.max_stages = checks.integer("length", length, 1, MAX_LENGTH)
        self.prompt = _as_text(prompt)
        self.source: Source
        if language_model is not None:
            self.source = LanguageModel(language_model)
        elif text is not None:
            self.source = NGrams(text, ORDER if order is None else order)
        elif chain is not None:
            self.source = given_chain(chain)
        else:
            self.source = random_chain(**random_options)
        self._prompts = self._encode_prompts()

        width = self._prompts.shape[1] + self.length
        low, high = np.full((2, TEXT + width), [[-1], [self.source.size - 1]], np.int32)
        low[LEFT] = 0
        high[LEFT] = self.length
        self.control_space = spaces.Discrete(self.source.size)
        self.observation_space = spaces.Box(low, high, dtype=np.int32)
        self.policies = {"greedy": Greedy(self.source)}

    def initial(self, rng: np.random.Generator, count: int) -> States:
        return self._begin(self._prompts[rng.integers(len(self._prompts), size=count)])

    def starts(self) -> tuple[States, Floats]:
        count = len(self._prompts)
        if count * self.length > MAX_START_WORDS:
            raise TooLargeError(f"The {count:,} starts are too many to list. Give a prompt.")
        return self._begin(self._prompts), np.full(count, 1 / count)

    def legal(self, states: States) -> Mask:
        return self.source.possible(states[:, TEXT:])

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        after = np.empty_like(states)
        after[:, LEFT] = states[:, LEFT] - 1
        after[:, -1] = controls
        after[:, TEXT:-1] = states[:, TEXT + 1 :]
        costs = np.minimum(self.source.costs(states[:, TEXT:], controls), IMPOSSIBLE)
        return after, costs, after[:, LEFT] <= 0

    def play(self, states: States, plans: Plans) -> tuple[States, Floats, Mask]:
        states, total = states.copy(), np.zeros(len(states))
        for words in plans.T:
            rows = np.flatnonzero((words >= 0) & (states[:, LEFT] > 0))
            states[rows], costs, _ = self.step(states[rows], words[rows], np.empty(0))
            total[rows] += costs
        return states, total, states[:, LEFT] <= 0

    def key(self, states: States) -> Keys:
        recent = states[:, TEXT:][:, -self.source.memory :]
        return row_keys(np.column_stack([states[:, LEFT], recent]))

    def history(self, state: Array) -> tuple[Array, Controls]:
        cut = len(state) - (self.length - state[LEFT])
        return self._begin(state[None, cut - self._prompts.shape[1] : cut])[0], state[cut:]

    def solution(self, state: Array) -> str:
        """The prompt and its continuation so far."""
        words = state[TEXT:][state[TEXT:] >= 0].tolist()
        if not self.prompt:
            return self.source.decode(words)
        seen = self.source.decode(self._prompts[0].tolist())
        return self.prompt + self.source.decode(words).removeprefix(seen)

    def state_of(self, observations: Array) -> States:
        if (observations[:, -1] < 0).any():
            raise InputError("The observation's text is empty.")
        return observations

    def parse_control(self, control: object) -> Array:
        """Text is a word. Anything else is an action."""
        if isinstance(control, str):
            if len(words := self.source.encode(control)) != 1 or len(control.split()) > 1:
                raise InputError(f"{reprlib.repr(control)} is not one word.")
            control = words[0]
        return super().parse_control(control)

    def describe(self, control: Any) -> str:
        word = self.source.decode([int(control)])
        return word.strip() if word.strip() and word.isprintable() else repr(word)

    def _encode_prompts(self) -> Array:
        """One to a row. Without a prompt, a chain or an n-gram model starts from any word."""
        source = self.source
        if not isinstance(source, LanguageModel):
            words = source.encode(self.prompt)
            return np.array([words]) if words else np.arange(source.size)[:, None]
        if not (words := source.begin(self.prompt)):
            raise InputError(f"{source.name} needs a prompt.")
        if len(words) + self.length > source.memory:
            raise TooLargeError(
                f"The prompt's {len(words):,} tokens and length={self.length} are more than the "
                f"{source.memory:,} that {source.name} can take."
            )
        return np.array([words])

    def _begin(self, prompts: Array) -> States:
        states = np.full((len(prompts), TEXT + self.length + prompts.shape[1]), -1, np.int32)
        states[:, LEFT] = self.length
        states[:, TEXT + self.length :] = prompts
        return states


class Greedy(Policy):
    """Takes the likeliest next word."""

    ranks = True

    def __init__(self, source: Source) -> None:
        self.source = source
        self.shortlist = source.shortlist

    def controls(self, states: States, noise: Floats) -> Controls:
        return self.best(states, 1)[:, 0]

    def best(self, states: States, count: int) -> Controls:
        return self.source.best(states[:, TEXT:], count)


def _as_text(prompt: object) -> str:
    if isinstance(prompt, bool) or not isinstance(prompt, str | Integral | None):
        raise InputError(f"prompt must be text, not {reprlib.repr(prompt)}. Put it in quotes.")
    return "" if prompt is None else str(prompt)
