import itertools

import numpy as np
import pytest
from helpers import (
    SMALL_GRID,
    Bet,
    Loop,
    by_control,
    exact_cost,
    first_decision,
    make,
    plain_env,
    sampled,
)
from hypothesis import given
from hypothesis import strategies as st

import rollahead


class Table:
    """A random problem with 3 states, 3 controls, 2 disturbances and 4 stages."""

    start, controls = (0, 0), range(3)

    def __init__(self, seed, discount=1.0):
        rng, self.discount = np.random.default_rng(seed), discount
        self.after, self.costs = rng.integers(3, size=(3, 3, 2)), rng.normal(size=(3, 3, 2))

    def outcomes(self, state, control):
        return [(0, 0.7), (1, 0.3)]

    def nominal(self, state, control):
        return 0

    def step(self, state, control, w):
        stage, x = state
        return (stage + 1, int(self.after[x, control, w])), self.costs[x, control, w], stage == 3

    def base_policy(self, state):
        return state[1]


def terminal(state):
    return 1.5 * state[1] - state[0]


def naive_q(problem, state, control, lookahead, horizon, nominal=False, first=True):
    total = 0
    for w, chance in [(0, 1)] if nominal and not first else problem.outcomes(state, control):
        after, cost, done = problem.step(state, control, w)
        if done:
            rest = 0
        elif lookahead > 1:
            rest = min(
                naive_q(problem, after, u, lookahead - 1, horizon, nominal, False)
                for u in problem.controls
            )
        elif horizon == 0:
            rest = terminal(after)
        else:
            left = horizon and horizon - 1
            rest = naive_q(problem, after, problem.base_policy(after), 1, left, nominal, False)
        total += chance * (cost + problem.discount * rest)
    return total


def q_factors(problem, lookahead, horizon, expectation, **options):
    """The agent's decision and Q-factors, and the naive Q-factors."""
    env = plain_env(problem)
    options |= {} if horizon is None else {"horizon": horizon, "terminal": terminal}
    decision = first_decision(
        env, "rollout", lookahead=lookahead, expectation=expectation, **options
    )
    expected = [
        naive_q(problem, problem.start, u, lookahead, horizon, expectation == "nominal")
        for u in decision.controls
    ]
    return decision, np.array(expected)


@given(
    problem=st.builds(Table, st.integers(0, 1000), st.sampled_from([1.0, 0.8])),
    lookahead=st.integers(1, 3),
    horizon=st.sampled_from([None, 0, 1, 2]),
    expectation=st.sampled_from(["exact", "nominal"]),
)
def test_q_factors_match_naive_recursion(problem, lookahead, horizon, expectation):
    decision, expected = q_factors(problem, lookahead, horizon, expectation)
    assert sorted(decision.controls) == [0, 1, 2]
    assert decision.q_factors == pytest.approx(expected)
    assert decision.action == decision.controls[expected.argmin()]
    assert not decision.std_errors.any()


@pytest.mark.parametrize("lookahead", [1, 2, 3])
@pytest.mark.parametrize("horizon", [None, 0, 1])
def test_sampled_q_factors_match_naive_recursion(lookahead, horizon):
    decision, expected = q_factors(Table(1, 0.8), lookahead, horizon, "sample", simulations=1000)
    assert (abs(decision.q_factors - expected) <= 4 * decision.std_errors).all()


@given(st.integers(0, 1000))
def test_each_layer_of_exact_rollout_costs_no_more_than_its_base(seed):
    problem = Table(seed)
    env, agents = (
        plain_env(problem),
        ["base", "rollout", "rollout:base=rollout", "rollout:lookahead=4"],
    )
    costs = [exact_cost(env, agent) for agent in agents]
    assert (np.diff(costs) <= 1e-9).all()
    assert costs[-1] == pytest.approx(min(naive_q(problem, (0, 0), u, 4, None) for u in range(3)))


def test_rollout_over_rollout_by_name_or_by_object():
    env = make("Parking")
    nested = exact_cost(env, "rollout:base=(rollout:base=first-free)")
    assert 11.1304808 < nested < 12.7726154 - 0.5
    assert exact_cost(env, "rollout", base=rollahead.make_agent("rollout", env)) == nested


@pytest.mark.parametrize("expectation", ["exact", "sample"])
@pytest.mark.parametrize(("shown_first", "cost"), [(False, 0.5), (True, 0)])
def test_lookahead_uses_what_is_revealed_and_nothing_else(expectation, shown_first, cost):
    env = plain_env(Bet(shown_first))
    decision = first_decision(
        env, "rollout", lookahead=2, **({"simulations": 2000} if expectation == "sample" else {})
    )
    assert by_control(env, decision) == pytest.approx({"decline": 0.3, "bet": cost}, abs=0.05)


def test_lookahead_is_not_clairvoyant_even_on_one_simulation():
    env, spec = plain_env(Bet()), "rollout:lookahead=2,expectation=sample,simulations=1"
    costs = [by_control(env, first_decision(env, spec, seed=seed))["bet"] for seed in range(400)]
    assert np.mean(costs) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("expectation", ["exact", "sample", "nominal"])
def test_truncation_that_sees_no_difference_keeps_the_base_control(expectation):
    env = make("SpidersAndFlies", spiders=2, flies=1)
    observation, _ = env.reset(options={"flies": [[3, 19]]})
    for agent in ("rollout", "multiagent-rollout"):
        planner = rollahead.make_agent(agent, env, horizon=2, expectation=expectation)
        decision = planner.decide(observation)
        assert decision.q_factors == pytest.approx(3)
        assert decision.action.tolist() == [4, 4]


@pytest.mark.parametrize(
    ("costs", "action"), [((1, 1, 1 + 1e-14), 2), ((1, 1, 1 + 1e-10), 0), ((2, 1, 3), 1)]
)
def test_ties_go_to_the_base_control_and_then_to_the_lowest(costs, action):
    class Once:
        start, controls = 0, range(3)

        def step(self, state, control, w):
            return 0, costs[control], True

    assert first_decision(plain_env(Once()), "rollout", base=lambda state: 2).action == action


def test_a_terminal_value_by_name():
    env = make("Parking", one_way=True)
    cost = exact_cost(env, "rollout:horizon=0,terminal=threshold")
    assert cost == pytest.approx(exact_cost(env, "rollout:lookahead=8"))


def test_a_random_base_policy_is_averaged_over():
    env = plain_env(Bet(shown_first=True))
    agent = rollahead.make_agent("rollout:base=random,simulations=2000", env)
    assert agent.expectation == "sample"
    q = by_control(env, agent.decide("offer"))
    assert q == pytest.approx({"decline": 0.3, "bet": 0.5}, abs=0.05)


def test_rollout_over_random_beats_random():
    env = make("SpidersAndFlies", **SMALL_GRID)
    gain = sampled(env, "rollout:base=random,simulations=16", 20).gain_over(
        sampled(env, "random", 20)
    )
    assert gain.mean > gain.ci95


def test_the_shortlist_is_the_base_policys_ranking():
    env = make("Wordle", answers=["".join(word) for word in itertools.permutations("abcde", 3)])
    env.reset(seed=0)
    best = env.unwrapped.model.policies["most-parts"].best(env.unwrapped.state[None], 5)[0]
    assert np.array_equal(first_decision(env, "rollout:base=most-parts,shortlist=5").controls, best)
    assert len(first_decision(env, "rollout").controls) == 50
    assert len(first_decision(env, "rollout:shortlist=all").controls) == 60
    assert exact_cost(env, "rollout:shortlist=1") == pytest.approx(exact_cost(env, "base"))


def test_the_opener_is_played_first_in_every_episode():
    env = make("Parking", p_take=0, p_free=1)
    agent = rollahead.make_agent("rollout:opener=back", env)
    for _ in range(2):
        agent.reset()
        assert [agent.act(env.reset(seed=0)[0]), agent.act(env.step(0)[0])] == [0, 1]


@pytest.mark.parametrize(
    ("name", "agent", "method"),
    [("Parking", "rollout", "exact"), ("SpidersAndFlies", "multiagent-rollout", "sample")],
)
def test_auto_is_exact_on_small_problems(name, agent, method):
    assert rollahead.make_agent(agent, make(name)).expectation == method


def test_a_simulation_stops_at_the_cap_and_says_so():
    decision = first_decision(plain_env(Loop(0, max_stages=30)), "rollout", simulations=2)
    assert decision.q_factors.tolist() == [30]
    assert decision.notes == ("simulations were stopped at the cap of 30 stages",)


@pytest.mark.parametrize("expectation", ["exact", "sample"])
def test_a_time_limit_falls_back_on_the_last_search_that_finished(monkeypatch, expectation):
    class Clock:
        """Each reading takes a second."""

        perf_counter = itertools.count().__next__

    monkeypatch.setattr("rollahead.core.agent.time", Clock)
    env, options = plain_env(Table(1)), {"simulations": 8} if expectation == "sample" else {}
    full = [first_decision(env, "rollout", lookahead=depth, **options) for depth in (1, 2)]
    depths = []
    for limit in [0.5, *range(1, 60)]:
        decision = first_decision(env, "rollout", lookahead=2, time_limit=limit, **options)
        finished = [np.array_equal(each.q_factors, decision.q_factors) for each in full]
        depths.append(finished.index(True) + 1 if len(decision.controls) else 0)
        assert decision.action == [decision.base_action, *(x.action for x in full)][depths[-1]]
        assert any("time limit" in note for note in decision.notes) == (depths[-1] < 2)
    assert depths == sorted(depths)
    assert set(depths) == {0, 1, 2}


@pytest.mark.parametrize("controls", [[7], [-1], [1.5], [np.nan], [[1, 1]], 1, ["park"], None])
@pytest.mark.parametrize(("agent", "option"), [("base", "policy"), ("mcts", "base")])
def test_a_batch_policy_that_returns_no_controls_is_refused(agent, option, controls):
    with pytest.raises(rollahead.InputError, match="A policy"):
        first_decision(make("Parking"), agent, **{option: lambda states: np.array(controls)})


@pytest.mark.parametrize("form", [list, lambda x: x[:, None], lambda x: x.astype(np.float32)])
def test_a_batch_policy_may_return_its_controls_in_any_plain_form(form):
    def first_free(states):
        return form(1 + states[np.arange(len(states)), 2 + states[:, 0].astype(int)].astype(int))

    assert exact_cost(make("Parking"), "rollout", base=first_free) == pytest.approx(12.7726154)


@pytest.mark.parametrize("terminal", [lambda x: x, lambda x: x[:, 0] * np.nan, lambda x: None])
def test_a_terminal_value_that_returns_no_costs_is_refused(terminal):
    with pytest.raises(rollahead.InputError, match="A terminal value"):
        first_decision(make("Parking"), "rollout", horizon=0, terminal=terminal)


def test_a_policy_for_one_state_is_told_that_it_gets_a_batch():
    with pytest.raises(TypeError, match="takes a batch of states"):
        first_decision(make("Parking"), "base", policy=lambda state: round(state[0]))


def test_a_policy_that_ranks_keeps_its_shortlist_and_is_still_checked():
    def policy(states):
        return np.full(len(states), control)

    policy.best, control = lambda states, count: np.full((len(states), count), 2), 1
    decision = first_decision(make("Parking"), "rollout", base=policy, shortlist=1)
    assert decision.controls.tolist() == [1, 2]
    control = 7
    with pytest.raises(rollahead.InputError, match="control 7"):
        first_decision(make("Parking"), "rollout", base=policy, shortlist=1)
