import itertools
import json

import numpy as np
import pytest
from helpers import exact_cost, make, sampled
from hypothesis import given
from hypothesis import strategies as st

import rollahead
from rollahead.core.discrete import Heuristic

SEEDS = st.integers(0, 10**6)


def matrix(seed, n, symmetric=False):
    legs = np.random.default_rng(seed).integers(0, 30, (n, n)).astype(float)
    return legs + legs.T if symmetric else legs


def length(legs, tour):
    return legs[tour, np.roll(tour, -1)].sum()


def tours(n):
    return [[0, *rest] for rest in itertools.permutations(range(1, n))]


def solve(env, agent, **options):
    """The cost, the tour and the notes of one episode."""
    result = sampled(env, agent, 1, **options)
    return result.mean_cost, env.unwrapped.model.solution(env.unwrapped.state), result.notes


class Erratic(Heuristic):
    """Shuffles the rest of the cities, in a way that depends on the whole state."""

    def complete(self, states):
        plans = np.full((len(states), self.model.cities), -1)
        for plan, state, legal in zip(plans, states, self.model.legal(states), strict=True):
            rng = np.random.default_rng(self.model.solution(state))
            plan[: legal.sum()] = rng.permutation(np.flatnonzero(legal))
        return plans


@given(SEEDS, st.integers(2, 9), st.sampled_from(["random", "base", "rollout:base=or-opt"]))
def test_the_cost_is_the_length_of_a_tour_through_every_city(seed, n, agent):
    legs = matrix(seed, n)
    cost, tour, _ = solve(make("TravelingSalesman", distances=legs), agent)
    assert sorted(tour) == list(range(n)) and tour[0] == 0
    assert cost == length(legs, tour)


def test_random_cities_are_in_the_observation():
    env = make("TravelingSalesman", cities=12)
    cost, tour, _ = solve(env, "rollout:base=two-opt")
    points = env.unwrapped.state[13:].reshape(12, 2)
    assert cost == pytest.approx(length(np.linalg.norm(points - points[:, None], axis=2), tour))
    assert not np.array_equal(env.reset(seed=1)[0], env.reset(seed=2)[0])


def test_a_visited_city_stands_for_the_first_that_is_not():
    env = make("TravelingSalesman", distances=matrix(0, 4)).unwrapped
    env.reset(seed=0)
    assert [env.step(city)[2] for city in (2, 2, 0)] == [False, False, True]
    assert env.answer() == "0 2 1 3 0"


@given(SEEDS, st.integers(4, 12), st.integers(0, 2), st.booleans())
def test_local_search_leaves_no_move_that_gains(seed, n, fixed, symmetric):
    legs = matrix(seed, n, symmetric)
    model = rollahead.TravelingSalesman(distances=legs)
    state = model.play(model.starts()[0], np.arange(1, fixed + 1)[None])[0]
    found = {}
    for name in ("nearest-neighbor", "two-opt", "or-opt"):
        found[name] = model.solution(model.play(state, model.policies[name].complete(state))[0][0])
        assert length(legs, found[name]) <= length(legs, found["nearest-neighbor"])
    cuts, tour = range(fixed + 1, n + 1), found["two-opt"]
    for i, j in itertools.combinations(cuts, 2) if symmetric else ():
        assert length(legs, tour[:i] + tour[i:j][::-1] + tour[j:]) >= length(legs, tour)
    tour = found["or-opt"]
    for i, j, k in itertools.combinations(cuts, 3):
        assert length(legs, tour[:i] + tour[j:k] + tour[i:j] + tour[k:]) >= length(legs, tour)


def test_as_a_policy_a_heuristic_keeps_to_its_first_tour():
    env = make("TravelingSalesman", distances=matrix(3, 12))
    model = env.unwrapped.model
    plan = Erratic(model).complete(model.starts()[0])[0]
    assert solve(env, "base", policy=Erratic(model))[1] == [0, *plan[:11]]


@given(SEEDS, st.sampled_from(["", "simplified=true", "lookahead=2", "shortlist=1"]))
def test_fortified_rollout_never_loses_to_an_erratic_heuristic(seed, option):
    env = make("TravelingSalesman", distances=matrix(seed, 6))
    erratic = Erratic(env.unwrapped.model)
    cost = solve(env, f"rollout:{option}", base=erratic)[0]
    assert cost <= solve(env, "base", policy=erratic)[0]


def test_unfortified_rollout_can_lose():
    def gains(seed):
        env = make("TravelingSalesman", distances=matrix(seed, 6))
        erratic = Erratic(env.unwrapped.model)
        plain = solve(env, "rollout:fortified=false", base=erratic)[0]
        return solve(env, "base", policy=erratic)[0] - plain

    assert min(map(gains, range(100))) < 0


@given(SEEDS, st.sampled_from(["two-opt", "nearest-neighbor+or-opt"]), st.booleans())
def test_an_expert_made_from_the_cost_gives_the_same_tour(seed, base, fortified):
    legs = matrix(seed, 8)
    env, agent = make("TravelingSalesman", distances=legs), f"rollout:base={base}"
    judged = solve(
        env, agent, fortified=fortified, expert=lambda a, b: length(legs, a) < length(legs, b)
    )
    assert judged == solve(env, agent, fortified=fortified)


def test_an_expert_overrules_the_cost():
    env = make("TravelingSalesman", distances=matrix(0, 6))
    assert solve(env, "rollout", expert=lambda a, b: a > b)[1] == [0, 5, 4, 3, 2, 1]


@given(SEEDS, st.sampled_from(["blends", "safest-neighbor", "nearest-neighbor+safest-neighbor"]))
def test_constrained_rollout_keeps_a_budget_that_its_heuristic_keeps(seed, base):
    legs, risks = matrix(seed, 7), matrix(seed + 1, 7)
    loose = make("TravelingSalesman", distances=legs, risks=risks, budget=1000)
    safe = solve(loose, "base:policy=safest-neighbor")[1]
    env = make("TravelingSalesman", distances=legs, risks=risks, budget=length(risks, safe))
    cost, tour, notes = solve(env, f"rollout:base={base}")
    assert length(risks, tour) <= length(risks, safe) and not notes
    assert base == "blends" or cost <= length(legs, safe)


def test_it_says_so_when_nothing_is_feasible():
    env = make("TravelingSalesman", distances=matrix(0, 5), risks=np.ones((5, 5)), budget=4)
    cost, tour, notes = solve(env, "rollout")
    assert notes["no feasible solution was found"] == 1
    assert cost - length(matrix(0, 5), tour) > max(length(matrix(0, 5), each) for each in tours(5))
    assert env.unwrapped.info()["violation"] == 1


def test_a_constraint_of_the_users_own():
    env = make("TravelingSalesman", distances=matrix(0, 7))
    assert solve(env, "rollout")[1][1] != 3
    assert solve(env, "rollout", feasible=lambda tour: tour[1] == 3)[1][1] == 3


@pytest.mark.parametrize(
    "agent", ["rollout:lookahead=5", "rollout:lookahead=5,time_limit=1e6", "optimal", "deepening"]
)
def test_lookahead_to_the_end_is_optimal(agent):
    legs = matrix(1, 6)
    best = min(length(legs, tour) for tour in tours(6))
    assert solve(make("TravelingSalesman", distances=legs), agent)[0] == best


@pytest.mark.parametrize("agent", ["rollout:base=nearest-neighbor,lookahead=5", "optimal"])
def test_lookahead_to_the_end_is_optimal_under_a_budget(agent):
    legs, risks = matrix(1, 6), matrix(2, 6)
    best = min(length(legs, tour) for tour in tours(6) if length(risks, tour) <= 60)
    assert best > min(length(legs, tour) for tour in tours(6))
    env = make("TravelingSalesman", distances=legs, risks=risks, budget=60)
    assert solve(env, agent)[0] == best


@given(SEEDS)
def test_over_a_consistent_heuristic_it_is_the_rollout_of_expectations(seed):
    env = make("TravelingSalesman", distances=np.random.default_rng(seed).random((8, 8)))
    tour = solve(env, "rollout:horizon=8")[1]
    assert solve(env, "rollout")[1] == solve(env, "rollout:fortified=false")[1] == tour


def test_every_way_of_playing_keeps_the_tentative_tour():
    env = make("TravelingSalesman", distances=matrix(5, 25, symmetric=True))
    cost = solve(env, "rollout:base=two-opt,shortlist=3")[0]
    assert exact_cost(env, "rollout:base=two-opt,shortlist=3") == cost
    assert solve(env, "rollout:base=(rollout:base=two-opt,shortlist=3),shortlist=1")[0] <= cost
    unaided = solve(env, "base:policy=two-opt")[0]
    assert solve(env, "rollout:base=two-opt,time_limit=1e-6")[0] == unaided > cost

    envs = [make("TravelingSalesman", cities=25) for _ in range(3)]
    agent = rollahead.make_agent("rollout:base=two-opt,shortlist=3", envs[0])
    alone = rollahead.evaluate(envs[0], agent, 3)
    seen, costs = [x.reset(seed=s)[0] for x, s in zip(envs, alone.seeds, strict=True)], np.zeros(3)
    for stage in range(24):
        actions = agent.predict(np.stack(seen), episode_start=np.full(3, stage == 0))[0]
        seen, rewards, *_ = zip(
            *(x.step(u) for x, u in zip(envs, actions, strict=True)), strict=True
        )
        costs -= rewards
    assert costs == pytest.approx(alone.costs)


def test_the_decision_holds_the_q_factors():
    legs = np.array([[0, 1, 2, 9], [9, 0, 1, 2], [9, 1, 0, 9], [1, 9, 9, 0]])
    env = make("TravelingSalesman", distances=legs)
    decision = rollahead.make_agent("rollout", env).decide(env.reset(seed=0)[0])
    assert (decision.base_action, decision.action) == (1, 2)
    assert decision.controls.tolist() == [1, 2, 3]
    assert decision.q_factors.tolist() == [12, 6, 28]
    simplified = rollahead.make_agent("rollout:simplified=true", env).decide(env.reset(seed=0)[0])
    assert simplified.controls.tolist() == [1, 2]


def test_tsplib_gaps(data):
    gaps = {}
    for name, optimum in json.loads((data / "tsplib/optima.json").read_text()).items():
        if name.endswith(".tsp") and name != "dsj1000.tsp":
            env = make("TravelingSalesman", instance=data / "tsplib" / name)
            gaps[name] = solve(env, "rollout:base=two-opt,shortlist=5")[0] / optimum - 1
    assert gaps.pop("pr1002.tsp") < 0.06
    assert len(gaps) == 12 and min(gaps.values()) >= 0
    assert np.mean(list(gaps.values())) < 0.027 / 2  # half of OR-Tools' gap


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cities": 1}, "at least 2"),
        ({"cities": 10**6}, "at most 5,000"),
        ({"cities": 5, "distances": [[0, 1], [1, 0]]}, "only one"),
        ({"distances": [[0, 1], [1]]}, "square matrix"),
        ({"distances": "far"}, "square matrix"),
        ({"distances": [[0, np.nan], [1, 0]]}, "from city 0 to city 1 is nan"),
        ({"distances": [[0, 1], [-1, 0]]}, "from city 1 to city 0 is -1"),
        ({"instance": 5}, "path of a file"),
        ({"instance": "missing.tsp"}, "No such file"),
        ({"budget": 5}, "go together"),
        ({"risks": "random", "budget": -1}, "budget must be"),
        ({"risks": [[0, 1], [1, 0]], "budget": 1}, "2 rows"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(rollahead.InputError, match=cause):
        make("TravelingSalesman", **options)


@pytest.mark.parametrize(
    "options", [{"cities": 2}, {"cities": 2000}, {"distances": np.zeros((2, 2))}]
)
def test_any_size_is_drawn(options):
    env = make("TravelingSalesman", render_mode="rgb_array", **options)
    env.reset(seed=0)
    before = env.render()
    env.step(1)
    assert not np.array_equal(before[70:], env.render()[70:])
