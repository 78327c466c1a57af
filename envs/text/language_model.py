"""A Hugging Face causal language model."""

import functools
import reprlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import InputError
from ...core.model import row_keys
from ...core.types import Array, Controls, Floats, Ints, Mask

BATCH = 64  # texts in one pass through the network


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
        if not isinstance(name, str) and not hasattr(name, "__fspath__"):
            raise InputError(f"language_model must be a name or folder, not {reprlib.repr(name)}.")
        self.name = str(name)
        config = load(self.name)[1].config.get_text_config()
        self.size: int = config.vocab_size
        self.memory: int = getattr(config, "max_position_embeddings", None) or 10**9
        self._last: Pass | None = None

    def costs(self, texts: Ints, words: Controls) -> Floats:
        costs = np.empty(len(texts))
        for rows, places, table in self._tables(texts):
            costs[rows] = -table.numpy()[places, words[rows]]
        return costs

    def best(self, texts: Ints, count: int) -> Controls:
        words = np.empty((len(texts), count), np.int64)
        for rows, places, table in self._tables(texts):
            words[rows] = table.topk(count).indices.numpy()[places]
        return words

    def possible(self, texts: Ints) -> Mask:
        return np.ones((len(texts), self.size), bool)

    def encode(self, text: str) -> list[int]:
        return load(self.name)[0].encode(text, add_special_tokens=False)

    def begin(self, prompt: str) -> list[int]:
        """The prompt, after the start token if the model takes one or the prompt is empty."""
        tokenizer = load(self.name)[0]
        start = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token_id]
        return tokenizer.encode(prompt) or start

    def decode(self, words: Sequence[int]) -> str:
        return load(self.name)[0].decode(list(words))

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
        import torch

        parents = self._places(texts[:, :-1])
        last = self._last
        self._last = None
        new = texts
        caches = {}
        with torch.inference_mode():
            if last is not None and last.caches and parents is not None:
                new = texts[:, -1:]
                caches = last.caches
                for cache in caches.values():
                    cache.reorder_cache(torch.as_tensor(parents))
            output = load(self.name)[1](
                torch.as_tensor(new.astype(np.int64)),
                attention_mask=torch.ones(texts.shape, dtype=torch.long),
                use_cache=True,
                logits_to_keep=1,
                **caches,
            )
            table = output.logits[:, -1].log_softmax(dim=-1)
        caches = {name: each for name, each in output.items() if hasattr(each, "reorder_cache")}
        return Pass({key: row for row, key in enumerate(row_keys(texts))}, table, caches)


@functools.lru_cache(maxsize=2)
def load(name: str) -> tuple[Any, Any]:
    """No code from the model's folder is run, and weights are never unpickled."""
    try:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer
    except ImportError as error:
        raise InputError(
            "language_model needs torch and transformers. In a clone of the project, run: "
            'pip install ".[text]"'
        ) from error
    try:
        network = AutoModelForCausalLM.from_pretrained(
            name, trust_remote_code=False, use_safetensors=True, dtype=torch.float32
        )
        return AutoTokenizer.from_pretrained(name, trust_remote_code=False), network.eval()
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot load the language model {name}: {cause}") from error
