"""Every option meets values that nobody means, and every agent meets every environment.

Each either works or raises `InputError`.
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


@pytest.mark.parametrize("name", SMALL)
def test_environment_options(name):
    for option in make(name, **SMALL[name]).unwrapped.options().keys() - {LOADS_FROM_THE_WEB}:
        for value in EXTREMES:
            works_or_says_why(name, {option: value}, "base")


@pytest.mark.parametrize("agent", [name for name in AGENTS if name != "trained"])
def test_agent_options(agent):
    fitting = [name for name in SMALL if works_or_says_why(name, {}, agent)]
    for name in dict.fromkeys([fitting[0], fitting[-1]]):
        model = rollahead.model_of(make(name, **SMALL[name]))
        for option in checks.keywords(agent_class(agent, model)):
            for value in EXTREMES:
                works_or_says_why(name, {}, agent, **{option: value})
