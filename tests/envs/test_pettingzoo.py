import warnings

import numpy as np
import pytest
from helpers import SMALL_GRID, make

from rollahead import InputError

pytest.importorskip("pettingzoo")

with warnings.catch_warnings(action="ignore"):  # it imports environments that it has deprecated
    from pettingzoo.test import parallel_api_test, parallel_seed_test

from rollahead.envs.adapters.parallel import spiders_and_flies


@pytest.mark.parametrize("options", [{}, SMALL_GRID, {"max_cycles": 3}])
def test_pettingzoos_own_tests(options):
    parallel_api_test(spiders_and_flies(**options), num_cycles=200)
    parallel_seed_test(lambda: spiders_and_flies(**options), num_cycles=50)


def test_it_plays_the_same_episode_as_the_gymnasium_environment():
    team, env = spiders_and_flies(**SMALL_GRID), make("SpidersAndFlies", **SMALL_GRID)
    assert np.array_equal(team.reset(seed=1)[0]["spider_1"], env.reset(seed=1)[0])
    rng = np.random.default_rng(0)
    while team.agents:
        moves = rng.integers(5, size=2)
        seen, rewards, ends, _, infos = team.step({"spider_1": moves[1], "spider_0": moves[0]})
        observation, reward, terminated, _, info = env.step(moves)
        assert np.array_equal(seen["spider_0"], observation)
        assert np.array_equal(infos["spider_1"]["action_mask"], info["action_mask"][1])
        assert (rewards["spider_0"], ends["spider_1"]) == (reward, terminated)
    assert terminated


def test_max_cycles_truncates_and_every_spider_must_move():
    team = spiders_and_flies(max_cycles=2, spiders=2)
    team.reset(seed=0)
    with pytest.raises(InputError, match="each of spider_0 to spider_1"):
        team.step({"spider_0": 0})
    stay = dict.fromkeys(team.agents, 0)
    assert [team.step(stay)[3]["spider_0"] for _ in range(2)] == [False, True]
    assert not team.agents
