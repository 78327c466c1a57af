"""What learning agents are told about Wordle."""

from typing import TYPE_CHECKING

import numpy as np

from ...core.problems.tuning import Settings, Tuning

if TYPE_CHECKING:
    from .model import Wordle

SETTINGS: Settings = {
    "actor-critic": {
        "steps": 400_000,
        "n_envs": 256,
        "n_steps": 16,
        "gamma": 0.9,
        "gae_lambda": 0.8,
        "ent_coef": 0.01,
        "learning_rate": 2e-3,
        "n_epochs": 3,
        "net_arch": [128],
    },
    "policy-iteration": {"steps": 20_000, "rounds": 5},
    "imitation": {"steps": 20_000},
}


def of(model: "Wordle") -> Tuning:
    """A word's features are its letters in their places, and the letters that it has anywhere."""
    lexicon = model.lexicon
    letters = len(model.lexicon.alphabet)
    placed = lexicon.letters[:, None] == np.arange(letters)[:, None]
    features = np.vstack([placed.reshape(-1, len(lexicon.words)), lexicon.counts > 0])
    # Measured from the first observation, an input is 0 until a hint has changed it.
    centre = model.observe(model.starts()[0])[0].astype(float)
    spread = np.r_[
        np.ones(len(centre) - letters - 1), [lexicon.length] * letters, model.max_guesses
    ]
    return Tuning(SETTINGS, (centre, spread), features.astype(np.float32))
