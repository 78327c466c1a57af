import functools

import numpy as np
import pytest
from helpers import agrees, exact_cost, make, sampled
from hypothesis import given
from hypothesis import strategies as st

import rollahead

BACK, FORWARD, PARK = range(3)
COSTS = {
    "base:policy=first-free": 14.3982954,
    "rollout:base=first-free": 12.7726154,
    "rollout:base=first-free,lookahead=4": 11.5448134,
}
OPTIMUM = 11.1304808
ONE_WAY = {
    "one_way": True,
    "spots": 200,
    "p_take": 0.95,
    "p_free": 0.05,
    "costs": range(200, 0, -1),
    "move_cost": 0,
    "penalty": 100,
}


def naive_optimum(spots, deadline, p_take, p_free):
    @functools.cache
    def cost_to_go(spot, left, belief):
        later = [free * (1 - p_take) + (1 - free) * p_free for free in belief]
        choices = [2 * (spots - spot)] if belief[spot] else []
        for to in {max(spot - 1, 0), min(spot + 1, spots - 1), *([] if belief[spot] else [spot])}:
            choices.append(0.25 + (look(to, left - 1, later) if left > 1 else 40))
        return min(choices)

    def look(spot, left, belief):
        seen = [cost_to_go(spot, left, (*belief[:spot], x, *belief[spot + 1 :])) for x in (0, 1)]
        return (1 - belief[spot]) * seen[0] + belief[spot] * seen[1]

    return look(0, deadline, [p_free / (p_free + p_take)] * spots)


@pytest.mark.parametrize(("agent", "cost"), COSTS.items())
def test_exact_costs(agent, cost):
    assert exact_cost(make("Parking"), agent) == pytest.approx(cost, abs=1e-6)


@pytest.mark.parametrize(("agent", "cost"), COSTS.items())
def test_play_with_hidden_spots_agrees(agent, cost):
    assert agrees(sampled(make("Parking"), agent, 3000), cost)


def test_sampled_multistep_lookahead_agrees():
    agent = "rollout:base=first-free,lookahead=4"
    result = sampled(make("Parking"), agent, 150, expectation="sample", simulations=256)
    assert agrees(result, COSTS[agent])
    assert result.gain_over(sampled(make("Parking"), "base", 150)).mean > 1


@given(
    spots=st.integers(1, 4),
    deadline=st.integers(1, 5),
    p_take=st.floats(0, 1),
    p_free=st.floats(0.01, 1),
)
def test_lookahead_to_the_deadline_matches_naive_dynamic_programming(**options):
    cost = exact_cost(make("Parking", **options), "rollout", lookahead=options["deadline"])
    assert cost == pytest.approx(naive_optimum(**options))


def test_threshold_lies_between_first_free_and_the_optimum():
    cost = exact_cost(make("Parking"), "base:policy=threshold")
    assert OPTIMUM < cost < COSTS["base:policy=first-free"] - 0.5


def test_one_way_optimum():
    env = make("Parking", **ONE_WAY)
    assert exact_cost(env, "base:policy=threshold") == pytest.approx(35.7639227, abs=1e-6)
    assert agrees(sampled(env, "base:policy=threshold", 200), 35.7639227)


def test_one_way_threshold_is_spot_165():
    model = make("Parking", **ONE_WAY).unwrapped.model
    spots = np.arange(200)
    states = np.column_stack([spots, 200 - spots, np.where(np.eye(200), 1, 0.05)])
    assert model.policies["threshold"](states).tolist() == [FORWARD] * 165 + [PARK] * 35


def test_one_way_car_goes_forward_whatever_it_is_told():
    env = make("Parking", one_way=True, spots=3, p_take=1, p_free=0)
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [0, 1, 0]
    steps = [env.step(action)[1:3] for action in (BACK, PARK, FORWARD)]
    assert steps == [(-0.25, False), (-0.25, False), (-40.25, True)]


def test_the_deadline_terminates_and_the_observation_holds_the_time():
    env = make("Parking", deadline=2)
    assert env.reset(seed=0)[0][1] == 1
    observation, *rest, _ = env.step(BACK)
    assert (observation[0], observation[1], *rest) == (0, 0.5, -0.25, False, False)
    observation, *rest, _ = env.step(BACK)
    assert (observation[1], *rest) == (0, -40.25, True, False)


def test_parking_with_the_last_action_pays_no_penalty():
    env = make("Parking", spots=2, deadline=2, p_take=0, p_free=1, costs=[9, 5])
    env.reset(seed=0)
    assert [env.step(action)[1:3] for action in (FORWARD, PARK)] == [(-0.25, False), (-5, True)]


def test_the_belief_is_the_frequency_of_the_hidden_truth():
    env, believed, free = make("Parking", spots=3).unwrapped, [], []
    for seed in range(2000):
        env.reset(seed=seed)
        believed.append([env.step(FORWARD) for _ in range(3)][-1][0][2])
        free.append(env.history[-1].truth[0])
    assert sorted(set(np.round(believed, 9))) == [0.122, 0.634]
    for chance in set(believed):
        assert np.mean(free, where=np.equal(believed, chance)) == pytest.approx(chance, abs=0.06)


def test_raw_observation_shows_only_the_current_spot():
    raw, belief = make("Parking", observation="raw"), make("Parking")
    raw.reset(seed=3), belief.reset(seed=3)
    for spot in range(1, 8):
        seen, known = raw.step(FORWARD)[0], belief.step(FORWARD)[0]
        assert seen in raw.observation_space
        assert seen == pytest.approx(known[[0, 1, 2 + spot]])
    with pytest.raises(ValueError, match="raw"):
        rollahead.make_agent("base", raw)
