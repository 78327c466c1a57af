import math

import numpy as np
import pytest
from helpers import make

import rollahead
from rollahead.environments import make_env


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("Parking", {"spot": 3}, "Did you mean 'spots'"),
        ("Parking", {"p_take": 1.5}, "p_take must be from 0 to 1"),
        ("Parking", {"p_free": math.nan}, "p_free must be from 0 to 1"),
        ("Parking", {"p_take": 0, "p_free": 0}, "cannot both be 0"),
        ("Parking", {"spots": 2.5}, "spots must be a whole number"),
        ("Parking", {"deadline": 0}, "deadline must be at least 1"),
        ("Parking", {"costs": [1, 2]}, "each of the 8 spots"),
        ("Parking", {"one_way": "no"}, "true or false"),
        ("SpidersAndFlies", {"size": 2, "flies": 4}, "Too many flies"),
        ("SpidersAndFlies", {"size": 4, "start": "random"}, "Too many flies or spiders"),
        ("SpidersAndFlies", {"size": 10**9}, "size must be at most"),
        ("SpidersAndFlies", {"start": "randm"}, "Did you mean 'random'"),
        ("Wordle", {"answers": [1, 2]}, "path or a sequence of words"),
        ("Wordle", {"answers": ["cat"], "guesses": ["mouse"]}, "answers have 3 letters"),
    ],
)
def test_environment_options(name, options, cause):
    with pytest.raises(ValueError, match=cause):
        make(name, **options)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("SpidersAndFlies", {"flies": [[1, 1]]}, "3 pairs"),
        ("SpidersAndFlies", {"flies": [[1, 1], [2, 2], [3, 20]]}, "from 0 to 19"),
        ("SpidersAndFlies", {"flies": [[1, 1], [2, 2], [3]]}, "3 pairs"),
        ("SpidersAndFlies", {"flies": [[1, 1], [2, 2], [0, 0]]}, "spider's cell"),
        ("SpidersAndFlies", {"spiders": [[1, 1]] * 15}, "both"),
        ("Wordle", {"answer": "zzzzz"}, "not in the list of answers"),
        ("Wordle", {"anwser": "apple"}, "Did you mean 'answer'"),
    ],
)
def test_reset_options(name, options, cause):
    with pytest.raises(ValueError, match=cause):
        make(name).reset(options=options)


@pytest.mark.parametrize(
    ("name", "action"),
    [
        ("Parking", 3),
        ("Parking", -1),
        ("Parking", 1.5),
        ("Wordle", 10**6),
        ("SpidersAndFlies", [5] * 15),
        ("SpidersAndFlies", [0] * 14),
    ],
)
def test_actions(name, action):
    env = make(name).unwrapped
    env.reset(seed=0)
    with pytest.raises(ValueError, match="outside the action space"):
        env.step(action)


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ("rolout", "Did you mean 'rollout'"),
        ("rollout:lookahed=2", "Did you mean 'lookahead'"),
        ("rollout:lookahead=0", "lookahead must be at least 1"),
        ("rollout:lookahead", "KEY=VALUE"),
        ("rollout,lookahead=2", "NAME:KEY=VALUE"),
        ("rollout:horizon=1,horizon=2", "given twice"),
        ("rollout:base=(rollout:lookahead=2", "brackets"),
        ("rollout:base=first-fre", "Did you mean 'first-free'"),
        ("rollout:expectation=exat", "Did you mean 'exact'"),
        ("rollout:shortlist=2", "ranks the controls"),
        ("rollout:base=random,expectation=exact", "not random"),
        ("rollout:time_limit=-1", "time_limit"),
        ("base:opener=sideways", "Unknown action"),
        ("multiagent-rollout", "single agent"),
    ],
)
def test_agents(agent, cause):
    with pytest.raises(ValueError, match=cause):
        rollahead.make_agent(agent, make("Parking"))


@pytest.mark.parametrize("observation", [np.zeros(3), np.full(10, np.nan), np.full(10, 2), None])
def test_observations(observation):
    with pytest.raises(ValueError, match="observation"):
        rollahead.make_agent("rollout", make("Parking")).act(observation)


@pytest.mark.parametrize("name", ["towns.csv", "TOWNS.CSV", "towns.tsp"])
def test_a_file_of_cities_in_place_of_an_environment_is_shown_its_option(name):
    with pytest.raises(rollahead.InputError, match=f"TravelingSalesman -e instance={name}"):
        make_env(name, {})
