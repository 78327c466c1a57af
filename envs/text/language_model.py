"""A Hugging Face causal language model."""

import inspect
import os
import reprlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import InputError
from ...core.model import row_keys
from ...core.types import Array, Controls, Floats, Ints, Mask
from .pretrained import Pretrained, load, refusal, saved_at

BATCH = 64  # texts in one pass through the network
ROUNDING = 1e-4  # as a share of the difference that another last token makes
CONTEXT_SETTINGS = ("max_position_embeddings", "max_seq_len", "max_target_positions")


class Pass(NamedTuple):
    """The last batch that went through the network."""

    rows: dict[Any, int]
    """By text."""
    log_probabilities: Any
    caches: dict[str, Any]
    """Under the network's own keyword, which differs between versions of transformers."""


class LanguageModel:
    """Texts that are each one token longer than one of the last batch reuse its attention cache.

    So the rollouts of all the candidates take one small pass through the network for each stage.
    """

    shortlist = 10

    def __init__(self, name: str) -> None:
        if not isinstance(name, str | os.PathLike):
            raise InputError(f"language_model must be a name or folder, not {reprlib.repr(name)}.")
        # A path is made absolute, so that it is never taken for a name to ask the Hub about.
        self.name = name if isinstance(name, str) else _absolute(name)
        self._saved = saved_at(self.name)
        self._last: Pass | None = None
        self.memory = _context_length(self.pretrained.network)
        try:
            self.size = self._check_causal()
        except Exception as error:
            raise refusal(self.name, error) from error
        self._reuses = self._cache_is_faithful()

    @property
    def pretrained(self) -> Pretrained:
        return load(self.name, self._saved)

    def costs(self, texts: Ints, words: Controls) -> Floats:
        costs = np.empty(len(texts))
        for rows, places, table in self._tables(texts):
            costs[rows] = -table.numpy()[places, words[rows]]
        return costs

    def best(self, texts: Ints, count: int) -> Controls:
        words = np.full((len(texts), count), -1)
        count = min(count, self.size)
        for rows, places, table in self._tables(texts):
            words[rows, :count] = table.topk(count).indices.numpy()[places]
        return words

    def possible(self, texts: Ints) -> Mask:
        return np.ones((len(texts), self.size), bool)

    def encode(self, text: str) -> list[int]:
        return self.pretrained.tokenizer.encode(text, add_special_tokens=False)

    def begin(self, prompt: str) -> list[int]:
        """The prompt, after the start token if the model takes one or the prompt is empty."""
        tokenizer = self.pretrained.tokenizer
        start = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token_id]
        if prompt.strip() and not self.encode(prompt):
            raise InputError(f"The tokenizer of {self.name} has no tokens for the prompt.")
        words = tokenizer.encode(prompt) or start
        if max(words, default=0) >= self.size:
            raise InputError(
                f"The tokenizer of {self.name} gives the token {max(words):,}, and its network has "
                f"only {self.size:,}. They do not belong together."
            )
        return words

    def decode(self, words: Sequence[int]) -> str:
        return self.pretrained.tokenizer.decode(list(words))

    def __getstate__(self) -> dict[str, Any]:
        """A copy shares the weights, and another process loads them by name."""
        return self.__dict__ | {"_last": None}

    def _tables(self, texts: Ints) -> Iterator[tuple[Ints, Ints, Any]]:
        """Yield some rows of the batch, and their places in a table of log-probabilities."""
        lengths = (texts >= 0).sum(axis=1)
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            distinct, places = np.unique(texts[rows, -length:], axis=0, return_inverse=True)
            for first in range(0, len(distinct), BATCH):
                part = distinct[first : first + BATCH]
                inside = places // BATCH == first // BATCH
                known = self._places(part)
                if known is None:
                    self._last = self._run(part)
                    known = np.arange(len(part))
                assert self._last is not None
                yield rows[inside], known[places[inside] - first], self._last.log_probabilities

    def _places(self, texts: Ints) -> Array | None:
        """Where these texts stand in the last batch, if they all do."""
        rows = {} if self._last is None or not texts.size else self._last.rows
        places = [rows.get(key) for key in row_keys(texts)] if rows else [None]
        return None if None in places else np.array(places)

    def _run(self, texts: Ints) -> Pass:
        parents = self._places(texts[:, :-1])
        last = self._last
        self._last = None
        if self._reuses and last is not None and parents is not None:
            return self._extend(last, parents, texts)
        return self._forward(texts, texts)

    def _extend(self, last: Pass, parents: Array, texts: Ints) -> Pass:
        """Feed only the last tokens. This uses up the cache of `last`."""
        import torch

        with torch.inference_mode():
            for cache in last.caches.values():
                cache.reorder_cache(torch.as_tensor(parents))
        return self._forward(texts, texts[:, -1:], **last.caches)

    def _forward(self, texts: Ints, new: Ints, **given: Any) -> Pass:
        """There is no padding, so a mask is only given where a network would else guess one."""
        import torch

        network = self.pretrained.network
        tokens = torch.as_tensor(new.astype(np.int64))
        if not given:
            given["attention_mask"] = torch.ones_like(tokens)
        if "logits_to_keep" in inspect.signature(network.forward).parameters:
            given["logits_to_keep"] = 1
        with torch.inference_mode():
            output = network(tokens, use_cache=True, return_dict=True, **given)
            table = output.logits[:, -1].log_softmax(dim=-1)
        caches = {name: each for name, each in output.items() if hasattr(each, "reorder_cache")}
        return Pass({key: row for row, key in enumerate(row_keys(texts))}, table, caches)

    def _check_causal(self) -> int:
        """Changing a text's last token must change no earlier prediction. Returns the vocabulary's
        size, which may be more than the tokenizer's."""
        import torch

        tokens = torch.as_tensor(self._probe())
        with torch.inference_mode():
            output = self.pretrained.network(tokens, use_cache=False, return_dict=True)
        table = output.logits.log_softmax(dim=-1)
        if table.isnan().any():
            raise InputError("Its probabilities are NaN.")
        changes = (table[0] - table[1]).abs().amax(dim=-1)
        if changes[:-1].max() > ROUNDING * changes[-1]:
            raise InputError("It reads ahead, as an encoder does, so it is not causal.")
        return table.shape[-1]

    def _cache_is_faithful(self) -> bool:
        """Whether a token fed after the cache gets what the whole text does.

        Some networks have no cache that can be reordered, or need more inputs to go with it.
        """
        texts = self._probe()
        whole = self._forward(texts, texts).log_probabilities
        start = self._forward(texts[:1, :-1], texts[:1, :-1])
        if not start.caches:
            return False
        try:
            stepped = self._extend(start, np.zeros(2, int), texts).log_probabilities
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            return False
        return bool((stepped - whole).abs().max() <= ROUNDING * (whole[0] - whole[1]).abs().max())

    def _probe(self) -> Ints:
        """Two texts that differ in their last token. Special tokens tend to come first or last."""
        middle = self.pretrained.network.get_input_embeddings().num_embeddings // 2
        return middle + np.array([[0, -1, 0, 0], [0, -1, 0, -1]])[:, -self.memory :]


def _absolute(path: os.PathLike[str]) -> str:
    return str(Path(os.path.expanduser(path)).absolute())  # noqa: PTH111


def _context_length(network: Any) -> int:
    """The most tokens that the network takes. A recurrent one has no limit."""
    config = network.config.get_text_config()
    limits = [getattr(config, name, None) or 0 for name in CONTEXT_SETTINGS]
    limit = min((each for each in limits if each > 0), default=10**9)
    # RoBERTa and its kin number their positions from after the padding token.
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return limit if padding is None else limit - padding - 1
