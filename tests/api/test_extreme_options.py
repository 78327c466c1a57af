"""Every option meets values that nobody means, and every agent meets every environment.

Each either works or raises `InputError`, and each option works with its own default.
"""

import math
from contextlib import suppress

import numpy as np
import pytest
from helpers import make

import rollahead
from rollahead.catalogue import AGENTS, agent_class
from rollahead.core import checks

EXTREMES = (0, -1, 10**18, 1e300, math.nan, math.inf, True, None, "", "word", [], [1, "a"], {1: 2})
SMALL = {
    "SpidersAndFlies": {"size": 3, "spiders": 2, "flies": 1},
    "Parking": {"spots": 3, "deadline": 4},
    "Wordle": {"answers": ["bat", "cat", "hat", "hut"]},
    "LinearQuadratic": {"horizon": 4},
    "CruiseControl": {"horizon": 4},
    "TravelingSalesman": {"cities": 5},
    "RnaFolding": {"sequence": "GGGAAAACCC"},
    "NextWord": {"states": 6, "length": 4},
}
LOADS_FROM_THE_WEB = "language_model"


def works_or_says_why(env_name, env_options, agent, **options):
    try:
        with suppress(rollahead.InputError):
            env = make(env_name, max_episode_steps=4, **SMALL[env_name] | env_options)
            result = rollahead.evaluate(env, rollahead.make_agent(agent, env, **options), 1)
            assert np.isfinite(result.mean_cost)
            return True
    except Exception as error:
        error.add_note(f"{agent} with {options} on {env_name} with {env_options}")
        raise
    return False


DISCRETE = {"SpidersAndFlies", "Parking", "Wordle", "TravelingSalesman", "RnaFolding", "NextWord"}
DETERMINISTIC = {"TravelingSalesman", "RnaFolding", "NextWord"}
CONTINUOUS = {"LinearQuadratic", "CruiseControl"}
FITS = {
    **dict.fromkeys(("random", "base", "rollout"), DISCRETE | CONTINUOUS),
    "multiagent-rollout": {"SpidersAndFlies"},
    "optimal": DISCRETE | {"LinearQuadratic"},
    "mcts": DISCRETE,
    **dict.fromkeys(("deepening", "incremental"), DETERMINISTIC),
    "mpc": {"LinearQuadratic"},
    **dict.fromkeys(("cem", "mppi"), CONTINUOUS),
}


@pytest.mark.parametrize("name", SMALL)
def test_environment_options(name):
    defaults = make(name, **SMALL[name]).unwrapped.options() | SMALL[name]
    for option in defaults.keys() - {LOADS_FROM_THE_WEB}:
        assert works_or_says_why(name, {option: defaults[option]}, "base")
        worked = [works_or_says_why(name, {option: value}, "base") for value in EXTREMES]
        assert not all(worked), option


@pytest.mark.parametrize("agent", [name for name in AGENTS if name != "trained"])
def test_agent_options(agent):
    fitting = [name for name in SMALL if works_or_says_why(name, {}, agent)]
    assert set(fitting) == FITS.get(agent, {"CruiseControl"})
    for name in dict.fromkeys([fitting[0], fitting[-1]]):
        model = rollahead.model_of(make(name, **SMALL[name]))
        defaults = checks.keywords(agent_class(agent, model)) | {"opener": None}
        for option, default in defaults.items():
            assert works_or_says_why(name, {}, agent, **{option: default})
            for value in EXTREMES:
                worked = works_or_says_why(name, {}, agent, **{option: value})
                assert not (worked and value in ("word", math.nan)), (option, value)
