"""The exact solvers against brute force, closed forms and each other."""

import numpy as np
import pytest
from helpers import Line, exact_cost, make, plain_env
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from small_problems import RandomLayers, brute_force, policy_costs, random_arrays

import rollahead
from rollahead import ArrayModel, InputError, lift, tabulate
from rollahead.core.numerics.state_index import StateIndex

ITERATIONS = [
    rollahead.value_iteration,
    rollahead.policy_iteration,
    rollahead.optimistic_policy_iteration,
]
seeds, discounts = st.integers(0, 10**6), st.sampled_from([0.5, 0.99, 1.0])
STAY = np.ones((1, 1, 1))


@settings(max_examples=200)
@given(seeds, discounts)
def test_values_and_policies_agree_with_brute_force(seed, discount):
    model, weights, costs = random_arrays(seed, discount)
    best = pytest.approx(brute_force(weights, costs), abs=2e-8)
    for method in ITERATIONS:
        solution = method(model)
        assert solution.values == best
        assert policy_costs(weights, costs, solution.controls) == best


@given(seeds, discounts)
def test_any_policy_is_evaluated_and_rollout_over_it_is_no_worse(seed, discount):
    model, weights, costs = random_arrays(seed, discount)
    controls = np.random.default_rng(seed).integers(2, size=len(costs))
    base = rollahead.evaluate_policy(model, controls.take).values
    assert base == pytest.approx(policy_costs(weights, costs, controls))
    rollout = rollahead.Rollout(model, controls.take, expectation="exact")
    assert (rollahead.evaluate_policy(model, rollout).values <= base + 1e-8).all()


@settings(max_examples=20)
@given(seeds, discounts)
def test_finite_horizons_agree_with_brute_force(seed, discount):
    problem = RandomLayers(seed, discount)
    table, best = tabulate(lift(problem)), pytest.approx(problem.optimum())
    for method in (rollahead.backward_dp, *ITERATIONS):
        assert method(table).values[0] == best
    q_factors = [problem.q_factor(problem.start, control) for control in problem.controls]
    assert rollahead.backward_dp(table).q_factors([problem.start])[0] == pytest.approx(q_factors)
    assert rollahead.finite_horizon_dp(table, problem.stages)[0].values[0] == best
    assert exact_cost(plain_env(problem), "rollout", lookahead=problem.stages) == best


@pytest.mark.parametrize("method", ITERATIONS)
@pytest.mark.parametrize("tolerance", [1.0, 1e-3, 1e-9])
def test_the_error_is_within_the_bound_and_the_bound_within_the_tolerance(method, tolerance):
    rng, states = np.random.default_rng(0), np.arange(40)
    transitions, costs = rng.dirichlet(np.full(40, 0.03), (40, 3)), rng.normal(size=(40, 3))
    best = np.zeros(40)
    for _ in range(4000):
        best = (costs + 0.99 * transitions @ best).min(axis=1)
    solution = method(ArrayModel(transitions, costs, discount=0.99), tolerance=tolerance)
    rows = states, solution.controls
    played = np.linalg.solve(np.eye(40) - 0.99 * transitions[rows], costs[rows])
    assert solution.error_bound <= tolerance
    assert abs(np.array([solution.values, played]) - best).max() <= solution.error_bound + 1e-11


def ring(count, discount):
    """One control that goes round, and costs 1 in state 0."""
    transitions = sparse.csr_array(np.roll(np.eye(count), count // 2 + 1, axis=1))
    return ArrayModel(transitions, np.eye(count)[:, :1], discount=discount)


def test_an_iteration_cap_raises_instead_of_returning_a_wrong_value():
    with pytest.raises(InputError, match="did not come within 1e-10 of the optimum in 250"):
        rollahead.value_iteration(ring(7, 0.999), max_iterations=250)
    assert rollahead.value_iteration(ring(7, 0.999)).values[0] == pytest.approx(1 / (1 - 0.999**7))


@pytest.mark.parametrize("method", ITERATIONS[1:])
def test_a_discount_very_near_one(method):
    discount = 1 - 1e-7
    assert method(ring(7, discount)).values[0] == pytest.approx(1 / (1 - discount**7))


def test_a_long_random_walk_takes_as_long_as_the_gamblers_ruin():
    count, states = 2001, np.arange(2001)
    steps = sparse.diags_array([0.5, 0.5], offsets=[-1, 1], shape=(count, count))
    model = ArrayModel(steps, np.ones((count, 1)), terminal_states=[0, count - 1])
    assert rollahead.policy_iteration(model).values == pytest.approx(states * (count - 1 - states))


@pytest.mark.parametrize("method", ITERATIONS)
def test_without_a_discount(method):
    stay_or_leave = np.array([[[1, 0], [0, 1]], [[0, 1], [0, 1]]])

    def solve(stay, leave):
        solution = method(ArrayModel(stay_or_leave, [[stay, leave], [0, 0]], terminal_states=[1]))
        return solution.values[0], solution.controls[0]

    assert solve(1, 100) == (100, 1)
    assert solve(0, 1) == (0, 0)
    assert solve(0, -1) == (-1, 1)  # staying ties in Bellman's equation, and never collects
    assert solve(1, np.inf)[0] == np.inf
    with pytest.raises(InputError, match="for ever with negative costs"):
        solve(-1, 0)


def test_a_finite_horizon_with_a_terminal_value():
    model = ArrayModel(STAY, [[1]], discount=0.5)
    stages = rollahead.finite_horizon_dp(model, 2, terminal=lambda states: 8.0 + states)
    assert [each.values[0] for each in stages] == [3.5, 5]
    assert stages[1].q_factors([0]).tolist() == [[5]]


def test_an_array_model_draws_with_its_probabilities():
    model = ArrayModel([[[0.2, 0, 0.8]]] * 3, np.ones((3, 1)), discount=0.5)
    zeros, noise = np.zeros(1000, int), np.arange(0.5, 1000)[:, None] / 1000
    assert np.bincount(model.disturbance(zeros, zeros, noise)).tolist() == [200, 0, 800]


@pytest.mark.parametrize(
    ("transitions", "costs", "options", "cause"),
    [
        (STAY * 0.9, [[1]], {}, "sum to 0.9"),
        (STAY * np.nan, [[1]], {}, "sum to nan"),
        ([[[2, -1]], [[0, 1]]], [[1], [1]], {}, "state 0 and control 0"),
        (np.ones((2, 1, 1)), [[1, 1]], {}, r"must have shape \(1, 2, 1\)"),
        (STAY, [[np.nan]], {}, "costs must be numbers"),
        (STAY, [[np.inf]], {}, "no control with a finite cost"),
        (STAY, [1], {}, "states, controls"),
        ("text", [[1]], {}, "transitions must be a rectangular array"),
        (STAY, [[1]], {"discount": 1.5}, "discount"),
        (STAY, [[1]], {"terminal_states": [1]}, "terminal state"),
        (STAY, [[1]], {"start": [0.5]}, "start"),
    ],
)
def test_bad_arrays(transitions, costs, options, cause):
    with pytest.raises(InputError, match=cause):
        ArrayModel(transitions, costs, **options)


def test_bad_questions():
    env = make("SpidersAndFlies", size=2, spiders=1, flies=1)
    model = env.unwrapped.model
    solution = rollahead.value_iteration(model)
    assert solution.cost_to_go([[0, 0, 0, 1]]).tolist() == [1]
    for states in ([[0, 0, 0, 257]], [[0, 0, 0, 1.5]], [[9, 9, 0, 0]]):
        with pytest.raises(InputError, match="not in the table"):
            solution.policy(states)
    with pytest.raises(InputError, match="Expected a batch"):
        solution.policy([0, 0, 0, 1])
    with pytest.raises(InputError, match=r"env\.unwrapped\.model"):
        rollahead.value_iteration(env)
    with pytest.raises(InputError, match="lists its outcomes"):
        tabulate(make("CruiseControl").unwrapped.model)
    with pytest.raises(InputError, match="not legal"):
        rollahead.evaluate_policy(model, lambda states: np.ones((len(states), 1), int))


@given(st.lists(st.lists(st.integers(0, 300), max_size=60), max_size=6), st.sampled_from([1, 0.5]))
def test_states_are_numbered_in_the_order_of_first_sight(batches, scale):
    for state_index, known in ((StateIndex(), {}), (StateIndex(np.ndarray.tolist), {})):
        for index, batch in enumerate(batches):
            states = np.array(batch, int) * (scale if index else 1)  # whole numbers may come first
            expected = [known.setdefault(each, len(known)) for each in states.tolist()]
            assert state_index.add(states)[0].tolist() == expected
        assert state_index.states.tolist() == list(known)


@pytest.mark.parametrize("discount", [1.0, 0.7])
def test_unfolding_keeps_every_cost(discount):
    model = make("SpidersAndFlies", size=3, spiders=2, flies=1, start="random").unwrapped.model
    model.discount = discount
    envs = rollahead.ModelEnv(model), rollahead.ModelEnv(rollahead.unfold(model))
    assert envs[1].action_space.n == 5
    for agent in ("base", "optimal"):
        assert exact_cost(envs[1], agent) == pytest.approx(exact_cost(envs[0], agent))
    played = rollahead.evaluate(envs[1], rollahead.make_agent("optimal", envs[1]), 200)
    assert abs(played.mean_cost - exact_cost(envs[0], "optimal")) < 2 * played.ci95


def test_unfolding_a_plain_class_lets_lookahead_find_the_best_split():
    env = rollahead.ModelEnv(rollahead.unfold(lift(Line((5, 5)))))
    assert [exact_cost(env, each) for each in ("base", "deepening:lookahead=2")] == [15, 5]
    with pytest.raises(InputError, match="one component for each agent"):
        rollahead.unfold(env.model)


@given(seeds, st.sampled_from([0.9, 1.0]))
def test_aggregation_with_a_group_for_each_state_is_exact(seed, discount):
    model, weights, costs = random_arrays(seed, discount)
    value = rollahead.Aggregation(model, lambda states: states)
    assert value(np.arange(len(costs))) == pytest.approx(brute_force(weights, costs))


def test_aggregation_over_one_group_averages_the_best_stage_costs():
    model = ArrayModel(np.full((2, 2, 2), 0.5), [[1, 5], [7, 3]], discount=0.9)
    assert rollahead.Aggregation(model, np.zeros_like)([0, 1]) == pytest.approx([20, 20])
    assert rollahead.Aggregation(model, np.zeros_like, [0, 0, 0, 1])([1]) == pytest.approx([15])
    with pytest.raises(InputError, match="a label for each"):
        rollahead.Aggregation(model, lambda states: 0)


@pytest.mark.parametrize("kind", ["itself", "singletons"])
def test_lookahead_on_an_exact_terminal_value_is_optimal(kind):
    env = plain_env(problem := RandomLayers(0))
    value = (
        rollahead.ProblemApproximation(env.model)
        if kind == "itself"
        else rollahead.Aggregation(env.model, lambda states: states)
    )
    assert exact_cost(env, "rollout", horizon=0, terminal=value) == pytest.approx(problem.optimum())


def test_an_array_model_does_not_take_a_control_out_of_range_for_the_next_states():
    model = rollahead.ArrayModel(np.full((2, 2, 2), 0.5), [[1, 2], [3, 4]], discount=0.5)
    with pytest.raises(ValueError, match="invalid entry"):
        model.step(np.array([0]), np.array([2]), np.array([0]))
