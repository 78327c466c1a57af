"""The optimal agent against values from programs written apart from this project."""

import itertools
import runpy

import gymnasium as gym
import numpy as np
import pytest
from helpers import ROOT, SMALL_GRID, exact_cost, first_decision, make, plain_env
from small_problems import Scheduling

import rollahead
from rollahead import ArrayModel, InputError, TooLargeError, finite_horizon_dp, tabulate

STREET = {"one_way": True, "spots": 200, "p_free": 0.05, "p_take": 0.95, "move_cost": 0}
STREET |= {"costs": range(200, 0, -1), "penalty": 100}


def toy_text(name):
    """One of Gymnasium's tabular problems, with state n as its end."""
    env = gym.make(name).unwrapped
    n, m = env.observation_space.n, env.action_space.n
    transitions, costs = np.zeros((n + 1, m, n + 1)), np.zeros((n + 1, m))
    for x, u in np.ndindex(n, m):
        for probability, y, reward, done in env.P[x][u]:
            transitions[x, u, n if done else y] += probability
            costs[x, u] -= probability * reward
    start = np.append(env.initial_state_distrib, 0)
    return ArrayModel(transitions, costs, terminal_states=[n], start=start)


@pytest.mark.parametrize(
    ("name", "options", "cost"),
    [
        ("Parking", {}, 11.1304808),
        ("Parking", STREET, 35.7639227),
        ("SpidersAndFlies", SMALL_GRID, 2.5504161),
    ],
)
def test_optimal_costs(name, options, cost):
    assert exact_cost(make(name, **options), "optimal") == pytest.approx(cost, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "limit", "best"), [("FrozenLake-v1", 100, 0.7442), ("FrozenLake8x8-v1", 200, 0.9132)]
)
def test_best_success_rate_within_a_time_limit(name, limit, best):
    stages = finite_horizon_dp(tabulate(toy_text(name)), limit)
    assert -stages[0].values[0] == pytest.approx(best, abs=5e-5)


@pytest.mark.parametrize(
    "method", ["auto", "value-iteration", "policy-iteration", "optimistic-policy-iteration"]
)
def test_taxi_without_a_discount_although_most_policies_never_end(method):
    env = rollahead.ModelEnv(toy_text("Taxi-v4"))
    assert -exact_cost(env, "optimal", method=method) == pytest.approx(7.93, abs=1e-6)


def mean_at_starts(model, solution):
    states, probabilities = model.starts()
    return probabilities @ solution.cost_to_go(states)


class Interchangeable(rollahead.SpidersAndFlies):
    """Two spiders and two flies, each pair kept in order, which leaves a quarter of the states."""

    def step(self, states, controls, w):
        after, costs, done = super().step(states, controls, w)
        cells = after.view(np.uint16)
        first, second = cells[:, ::2].ravel(), cells[:, 1::2].ravel()
        ordered = np.column_stack([np.minimum(first, second), np.maximum(first, second)])
        return ordered.reshape(cells.shape).view(np.uint8), costs, done

    def starts(self):
        states = super().starts()[0]
        cells = states.view(np.uint16)
        states = states[(cells[:, ::2] < cells[:, 1::2]).all(axis=1)]
        return states, np.full(len(states), 1 / len(states))


def test_the_five_by_five_grid():
    model = Interchangeable(**SMALL_GRID | {"size": 5})
    solution = rollahead.optimistic_policy_iteration(model)
    assert mean_at_starts(model, solution) == pytest.approx(3.2729235, abs=1e-6)


def test_exact_base_and_rollout_costs_on_the_small_grid():
    model = make("SpidersAndFlies", **SMALL_GRID).unwrapped.model
    table, rollout = tabulate(model), rollahead.MultiagentRollout(model, expectation="exact")
    for policy, cost in (("nearest-fly", 2.9910450), (rollout, 2.6197459)):
        solution = rollahead.evaluate_policy(table, policy)
        assert mean_at_starts(model, solution) == pytest.approx(cost, abs=1e-6)


def test_the_one_way_optimum_parks_from_spot_165_on():
    solution = rollahead.backward_dp(make("Parking", **STREET).unwrapped.model)
    assert solution.table.states[solution.controls == 2, 0].min() == 165


def test_scheduling():
    model = rollahead.lift(Scheduling())
    solution = rollahead.backward_dp(model)
    assert solution.cost_to_go(["", "A", "C"]).tolist() == [10, 8, 7]
    assert solution.q_factors([""]).tolist() == [[13, np.inf, 10, np.inf]]
    path = rollahead.forward_dp(model)
    assert ("".join(map(model.decode, path.controls)), path.cost) == ("CABD", 10)
    decision = first_decision(plain_env(Scheduling()), "optimal")
    assert (decision.action, decision.q_factors.tolist()) == (2, [13, 10])


def test_a_start_outside_the_table_is_solved_when_it_turns_up():
    env = make("SpidersAndFlies", size=3, spiders=1, flies=1)
    agent = rollahead.make_agent("optimal", env)
    agent.act(env.reset(seed=0)[0])
    observation, _ = env.reset(options={"spiders": [[2, 2]], "flies": [[2, 1]]})
    assert agent.decide(observation).q_factors.min() == 1


@pytest.mark.parametrize("agent", ["optimal", "deepening", "incremental:delta=1e6", "mcts"])
def test_a_budget_of_risk_is_kept(agent):
    distances, risks = np.random.default_rng(0).random((2, 6, 6))
    tours = np.array([(0, *rest, 0) for rest in itertools.permutations(range(1, 6))])
    lengths, dangers = (each[tours[:, :-1], tours[:, 1:]].sum(1) for each in (distances, risks))
    budget = np.quantile(dangers, 0.1)
    env = make("TravelingSalesman", distances=distances, risks=risks, budget=budget)
    assert lengths.min() < lengths[dangers <= budget].min()
    assert exact_cost(env, agent) == pytest.approx(lengths[dangers <= budget].min())


class Counter:
    start, controls = 0, (1,)

    def step(self, state, control, w):
        return state + control, 1, False


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SpidersAndFlies", {}),
        ("SpidersAndFlies", {"spiders": 4}),
        ("Parking", {"spots": 200, "deadline": 400}),
    ],
)
def test_billions_of_states_are_refused_with_the_limit_and_a_way_out(name, options):
    with pytest.raises(TooLargeError, match=r"limit .*\d,\d{3}.*rollout"):
        first_decision(make(name, **options), "optimal")


def test_an_endless_line_of_states_is_refused(monkeypatch):
    monkeypatch.setattr("rollahead.agents.exact.tabulation.MAX_DEPTH", 100)
    with pytest.raises(TooLargeError, match="100 stages"):
        tabulate(rollahead.lift(Counter()))
    with pytest.raises(TooLargeError, match="200 states"):
        tabulate(rollahead.lift(Counter()), max_states=200)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "value-iteraton"}, "Did you mean 'value-iteration'"),
        ({"tolerance": 0}, "tolerance"),
        ({"tolerance": float("nan")}, "tolerance"),
        ({"max_states": -1}, "max_states"),
        ({"max_transitions": "many"}, "max_transitions"),
        ({"method": "backward"}, "no state can recur"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(InputError, match=cause):
        first_decision(make("SpidersAndFlies", size=2, spiders=1, flies=1), "optimal", **options)


def run_example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["costs"]


@pytest.mark.parametrize("name", ["problem_approximation", "aggregation"])
def test_the_examples_of_terminal_values_beat_the_base_policy_and_rollout_over_it(name):
    costs = run_example(name)
    assert costs["base policy"] == pytest.approx(14.3982954)
    assert 11.1304807 < costs["lookahead 1"] < 12.7726154


def test_the_example_of_state_augmentation_gains_from_each_part_of_the_state():
    stock_alone, with_the_order, optimal = run_example("state_augmentation").values()
    assert stock_alone > with_the_order > optimal


@pytest.mark.parametrize("hard", [False, True])
def test_wordle_states_merge_where_the_hints_do_not_matter(hard):
    words = ["bat", "cat", "hat", "mat", "hut", "cut", "cub", "tub", "tab"]
    env = make("Wordle", answers=words, hard=hard, max_guesses=3)
    model, agent = env.unwrapped.model, rollahead.make_agent("optimal", env)
    full = rollahead.backward_dp(model)
    assert agent.cost_to_go(full.table.states) == pytest.approx(full.values)
    assert len(agent.solution().table) < len(full.table)
