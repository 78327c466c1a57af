"""Forward DP, iterative deepening, incremental rollout and Monte Carlo tree search."""

import copy
import itertools
import pickle

import numpy as np
import pytest
from helpers import Bet, Loop, exact_cost, first_decision, make, plain_env, sampled
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra
from small_problems import Layers, RandomLayers

import rollahead
from rollahead import InputError, forward_dp, lift, make_agent
from rollahead.core.numerics.expectations import PolicyCost

seeds, discounts = st.integers(0, 10**6), st.sampled_from([0.6, 1.0])
AGENTS = ["deepening", "incremental", "mcts"]


@settings(max_examples=25)
@given(seeds, discounts)
def test_searching_to_the_end_is_optimal(seed, discount):
    env = plain_env(problem := Layers(seed, discount))
    best = pytest.approx(problem.optimum())
    q_factors = np.array([problem.q_factor(problem.start, u) for u in problem.controls])
    assert forward_dp(env.model).cost == best
    for agent in ("deepening", "incremental:delta=1e6", "mcts", "mcts:expectation=sample"):
        assert exact_cost(env, agent) == best
        decision = first_decision(env, agent)
        assert decision.q_factors == pytest.approx(q_factors[decision.controls])


@settings(max_examples=25)
@given(seeds, discounts, st.integers(1, 4))
def test_incremental_runs_from_rollout_to_forward_dp(seed, discount, lookahead):
    model = lift(Layers(seed, discount))
    states, base = rollahead.tabulate(model).states, rollahead.evaluate_policy(model, "base")

    def controls(agent, **options):
        return make_agent(agent, model, **options)(states).tolist()

    assert controls("incremental", delta=0, lookahead=lookahead) == controls("rollout")
    paths = [forward_dp(model, [x], lookahead=lookahead, terminal=base.cost_to_go) for x in states]
    firsts = [path.controls[0] for path in paths]
    assert controls("incremental", delta=1e9, lookahead=lookahead) == firsts
    assert controls("deepening", lookahead=lookahead) == firsts
    assert controls("mcts", lookahead=lookahead) == firsts
    assert controls("rollout", lookahead=lookahead) == firsts
    for pruning in ({"width": 1}, {"margin": 0}):
        assert controls("deepening", lookahead=lookahead, **pruning) == controls("rollout")


@given(seeds)
def test_forward_dp_finds_shortest_paths_among_cycles(seed):
    lengths = np.random.default_rng(seed).uniform(0.1, 1, (8, 8)) ** 3
    moves = np.broadcast_to(np.eye(8), (8, 8, 8))
    path = forward_dp(rollahead.ArrayModel(moves, lengths, terminal_states=[7], start=0))
    assert path.cost == pytest.approx(dijkstra(lengths)[0, 7])
    assert path.cost == pytest.approx(lengths[[0, *path.controls[:-1]], path.controls].sum())


class Flat:
    """Nothing matters, and the base policy prefers the last control."""

    start, controls = 0, (0, 1, 2)

    def __init__(self, cost=1.0):
        self.cost = cost

    def step(self, state, control, w):
        return 3 * state + control + 1, self.cost, False

    def base_policy(self, state):
        return 2


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("cost", [0.1, np.inf])
def test_a_search_that_sees_no_difference_keeps_the_base_control(agent, cost):
    assert first_decision(plain_env(Flat(cost)), agent, lookahead=3, horizon=0).action == 2


@pytest.mark.parametrize("agent", AGENTS)
def test_a_search_can_be_stopped_at_any_time(agent, monkeypatch):
    env, answers = plain_env(Layers(0)), set()
    rollout = first_decision(env, "rollout")
    for ticks in range(1, 30):
        monkeypatch.setattr("time.perf_counter", itertools.count().__next__)
        decision = first_decision(env, agent, time_limit=ticks)
        if len(decision.controls):
            assert decision.q_factors.min() <= rollout.q_factors.min() + 1e-9
        else:
            assert decision.action == rollout.base_action
            assert decision.notes == ("the time limit cut the search short",)
        answers.add(len(decision.controls))
    assert answers == {0, 3}


def test_searches_stop_at_their_limits_of_size_and_say_so(monkeypatch):
    env = plain_env(Flat())
    assert (
        "limit of 20 states" in first_decision(env, "incremental:horizon=0,max_states=20").notes[0]
    )
    monkeypatch.setattr("rollahead.agents.search.mcts.MAX_BYTES", 1000)
    assert "its tree reached" in first_decision(env, "mcts:horizon=0").notes[0]
    monkeypatch.setattr("rollahead.core.numerics.state_index.MAX_BYTES", 100_000)
    with pytest.raises(rollahead.TooLargeError, match="limit of 316 states"):
        forward_dp(env.model)


@settings(max_examples=10)
@given(seeds, discounts)
def test_mcts_converges_on_random_problems(seed, discount):
    env = plain_env(problem := RandomLayers(seed, discount))
    best = np.array([problem.q_factor(problem.start, u) for u in problem.controls])
    exact = first_decision(env, "mcts:simulations=512")
    assert exact.q_factors == pytest.approx(best[exact.controls])
    noisy = first_decision(env, "mcts:base=random,simulations=2048")
    assert best[noisy.action] < best.min() + 0.1
    assert noisy.q_factors.min() == pytest.approx(best.min(), abs=0.15)


@pytest.mark.parametrize("expectation", ["exact", "sample"])
@pytest.mark.parametrize(("shown_first", "choice"), [(False, "decline"), (True, "bet")])
def test_mcts_is_not_clairvoyant(expectation, shown_first, choice):
    env = plain_env(Bet(shown_first))
    decision = first_decision(env, "mcts", expectation=expectation, simulations=1000)
    assert env.model.decode(decision.action) == choice


def test_mcts_discounts_and_uses_the_terminal_value():
    env = plain_env(Loop(p_end=0, discount=0.5))
    for expectation in ("exact", "sample"):
        options = {"expectation": expectation, "simulations": 64, "terminal": lambda state: 10}
        assert first_decision(env, "mcts:lookahead=1", **options).q_factors.tolist() == [6]
        assert first_decision(env, "mcts:lookahead=1,horizon=1", **options).q_factors == [4]


def test_mcts_is_within_two_percent_of_the_optimum_on_parking():
    model = make("Parking").unwrapped.model
    states, probabilities = model.starts()
    one_seed = model.policy(rollahead.Mcts(model).__call__)
    assert probabilities @ PolicyCost(model, one_seed)(states).cost < 1.02 * 11.1304808


def test_mcts_beats_its_base_policy_among_many_controls():
    env = make("SpidersAndFlies", size=8, spiders=3, flies=3)
    for played, agent in (
        (env, "mcts"),
        (rollahead.ModelEnv(rollahead.unfold(env.unwrapped.model)), "mcts:simulations=1024"),
    ):
        gain = sampled(played, agent, 12).gain_over(sampled(played, "base", 12))
        assert gain.mean > 0


def test_mcts_decides_by_its_seed_alone_and_survives_copying():
    env = make("Parking")
    observation, _ = env.reset(seed=0)
    agent, other = (make_agent("mcts:expectation=sample", env, seed) for seed in (0, 1))
    agents = copy.deepcopy(agent), pickle.loads(pickle.dumps(agent)), agent, other
    *same, different = (tuple(each.decide(observation).q_factors) for each in agents)
    assert len(set(same)) == 1
    assert different != same[0]
    with pytest.raises(InputError, match="cannot be evaluated exactly"):
        rollahead.evaluate(env, agent, exact=True)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_shortlist_is_the_one_that_rollout_compares(agent):
    env = make("TravelingSalesman", cities=7)
    ours, rollouts = (first_decision(env, each, shortlist=2) for each in (agent, "rollout"))
    assert ours.controls.tolist() == rollouts.controls.tolist()


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ("mcts:simulations=0", "simulations"),
        ("mcts:exploration=-1", "exploration"),
        ("mcts:wave=0.5", "wave"),
        ("mcts:expectation=sampel", "Did you mean 'sample'"),
        ("mcts:expectation=exact,base=random", "not random"),
        ("mcts:shortlist=1", "ranks the controls"),
        ("deepening:width=0", "width"),
        ("deepening:margin=-1", "margin"),
        ("deepening:lookahead=0", "lookahead"),
        ("incremental:delta=-1", "delta"),
        ("incremental:time_limit=0", "time_limit"),
    ],
)
def test_bad_options(agent, cause):
    with pytest.raises(InputError, match=cause):
        make_agent(agent, plain_env(Layers(0)))


def test_problems_that_do_not_fit():
    with pytest.raises(InputError, match="needs a deterministic problem"):
        make_agent("deepening", make("Parking"))
    with pytest.raises(InputError, match="finite set of controls"):
        make_agent("mcts", make("LinearQuadratic"))
    with pytest.raises(InputError, match="unfold"):
        make_agent("mcts", make("SpidersAndFlies"))
    for agent in AGENTS:
        with pytest.raises(InputError, match="NaN"):
            first_decision(plain_env(Layers(0)), agent, terminal=lambda state: np.nan)


@pytest.mark.parametrize("base", ["nearest-neighbor", "two-opt"])
@pytest.mark.parametrize("agent", ["deepening", "incremental", "mcts"])
def test_a_heuristic_scores_a_leaf_by_one_completion(agent, base):
    env = make("TravelingSalesman", cities=12)
    found, rollout = (
        first_decision(env, each, base=base, lookahead=1)
        for each in (agent, "rollout:fortified=false")
    )
    assert found.q_factors[found.controls.argsort()] == pytest.approx(
        rollout.q_factors[rollout.controls.argsort()]
    )
