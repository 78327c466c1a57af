"""The cost per stage: solvers and rollout, against enumeration, a linear program, closed forms."""

import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from scipy import optimize, sparse

import rollahead
from rollahead import ArrayModel, InputError, ModelEnv, evaluate, lift, make_agent

ROOT = Path(__file__).parents[2]
LOST_SALES = runpy.run_path(str(ROOT / "benchmarks/zipkin.py"))
LostSales = LOST_SALES["LostSales"]
SOLVERS = rollahead.relative_value_iteration, rollahead.policy_iteration


def limit(matrix):
    """The mean of the powers of P, which is the limit of those of (I + P) / 2."""
    matrix = (np.eye(len(matrix)) + matrix) / 2
    for _ in range(40):
        matrix = matrix @ matrix
        matrix /= matrix.sum(axis=1, keepdims=True)
    return matrix


def gains_of(P, g, controls):
    rows = np.arange(len(g))
    return limit(P[rows, controls]) @ g[rows, controls]


def random_problem(seed, states=5, controls=2):
    """So sparse that many are periodic or have several closed classes."""
    rng = np.random.default_rng(seed)
    P = np.zeros((states, controls, states))
    for x, u in np.ndindex(states, controls):
        for _ in range(rng.integers(1, 3)):
            P[x, u, x if rng.random() < 0.3 else rng.integers(states)] += rng.integers(1, 4)
    return P / P.sum(axis=2, keepdims=True), rng.integers(-4, 9, (states, controls)) * 1.0


def following(controls):
    return lambda states: np.asarray(controls)[states]


def queue(size, arrival, services, prices):
    """A customer costs 1 a stage. At most one arrives or leaves in a stage."""
    up = np.full(size - 1, arrival)
    matrices = []
    for service in services:
        moves = sparse.diags_array([up, np.full(size - 1, service)], offsets=[1, -1])
        matrices.append(sparse.csr_array(moves + sparse.diags_array(1 - moves.sum(axis=1))))
    return ArrayModel(matrices, np.arange(size)[:, None] + prices, start=0, average_cost=True)


def queue_gain(arrival, services, prices):
    """By detailed balance, from each state's own service and price."""
    weights = np.cumprod(np.r_[1, arrival / services[1:]])
    return weights @ (np.arange(len(weights)) + prices) / weights.sum()


def test_the_solvers_find_the_least_gain_of_every_state_of_random_problems():
    depends_on_the_state = 0
    for seed in range(120):
        P, g = random_problem(seed)
        every = [gains_of(P, g, each) for each in itertools.product(range(2), repeat=5)]
        best = np.min(every, axis=0)
        depends_on_the_state += np.ptp(best) > 1e-6
        for solve in SOLVERS:
            solution = solve(ArrayModel(P, g, average_cost=True))
            assert solution.gains == pytest.approx(best, abs=1e-8)
            assert gains_of(P, g, solution.controls) == pytest.approx(best, abs=1e-8)
            assert solution.gain == pytest.approx(best.mean(), abs=1e-8)
            low, high = solution.gain_bounds
            assert low - 1e-12 <= best.min() <= best.max() <= high + 1e-12
    assert depends_on_the_state > 10


def test_a_policy_has_its_gain_and_differential_costs_and_repeated_rollout_reaches_the_optimum():
    for seed in range(40):
        P, g = random_problem(seed)
        model = ArrayModel(P, g, average_cost=True)
        env = ModelEnv(model)
        agent = rollahead.BaseAgent(model, following([0] * 5))
        gains = gains_of(P, g, [0] * 5)
        stationary = limit(P[:, 0])
        h = np.linalg.solve(np.eye(5) - P[:, 0] + stationary, g[:, 0] - gains)
        own = rollahead.evaluate_policy(model, agent)
        assert own.gains == pytest.approx(gains, abs=1e-9)
        assert own.values == pytest.approx(h - h[0], abs=1e-8)
        assert evaluate(env, agent, exact=True).mean_cost == pytest.approx(gains.mean(), abs=1e-9)
        for lookahead in (2, 1, 1, 1):
            agent = rollahead.Rollout(model, agent, expectation="exact", lookahead=lookahead)
            one_by_one = [agent.act(state) for state in range(5)]  # so that costs are added to
            assert (gains_of(P, g, one_by_one) <= gains + 1e-9).all()
            gains = gains_of(P, g, one_by_one)
        assert gains == pytest.approx(SOLVERS[0](model).gains, abs=1e-8)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_gain_is_that_of_the_linear_program(unit):
    rng = np.random.default_rng(0)
    P = rng.dirichlet(np.full(40, 0.05), (40, 3))
    g = rng.normal(size=(40, 3))
    balance = np.repeat(np.eye(40), 3, axis=1) - P.reshape(120, 40).T
    program = optimize.linprog(g.ravel(), A_eq=[*balance, np.ones(120)], b_eq=[0] * 40 + [1])
    for solve in SOLVERS:
        gain = solve(ArrayModel(P, unit * g, average_cost=True)).gain
        assert gain / unit == pytest.approx(program.fun, abs=1e-6)


def test_relative_value_iteration_alone_solves_a_periodic_chain():
    P = np.roll(np.eye(3), 1, axis=1)[:, None]
    model = ArrayModel(P, [[0], [3], [9]], average_cost=True)
    solution = rollahead.relative_value_iteration(model, max_iterations=100)
    assert solution.gain == pytest.approx(4)
    assert solution.values == pytest.approx([0, 4, 5])
    with pytest.raises(InputError, match="Relative value iteration did not come within"):
        rollahead.relative_value_iteration(model, max_iterations=3)


@pytest.mark.parametrize("size", [30, 2000])
def test_a_slow_queue_is_served_fast_above_the_best_threshold(size):
    services = np.array([0.25, 0.42])
    prices = np.array([0, 30])
    model = queue(size, 0.4, services, prices)
    thresholds = [1 * (np.arange(size) >= each) for each in range(30)]
    gains = [queue_gain(0.4, services[each], prices[each]) for each in thresholds]
    assert rollahead.evaluate_policy(model, following(thresholds[7])).gain == pytest.approx(
        gains[7]
    )
    solution = rollahead.relative_value_iteration(model)
    fast = solution.controls
    assert solution.gain == pytest.approx(queue_gain(0.4, services[fast], prices[fast]))
    assert solution.gain <= min(gains) + 1e-8
    assert np.ptp(solution.gain_bounds) < 1e-5


def test_a_large_chain_that_mixes_fast_has_the_gain_of_its_stationary_distribution():
    rng = np.random.default_rng(0)
    size = 20_000  # a mixture of permutations spends as long in each state
    targets = np.concatenate([rng.permutation(size) for _ in range(3)])
    P = sparse.csr_array((np.full(3 * size, 1 / 3), (np.tile(np.arange(size), 3), targets)))
    g = rng.random((size, 1))
    solution = rollahead.evaluate_policy(ArrayModel(P, g, average_cost=True), following([0] * size))
    assert solution.gain == pytest.approx(g.mean(), abs=1e-12)
    h = solution.values
    assert abs(g[:, 0] + P @ h - h - g.mean()).max() < 1e-11


def test_a_dead_end_is_avoided_however_cheap_the_way_to_it():
    P = np.eye(3)[[[1, 2], [0, 0], [2, 2]]]
    model = ArrayModel(P, [[1, -50], [3, 5], [np.inf, np.inf]], average_cost=True)
    for solve in SOLVERS:
        assert solve(model).gains == pytest.approx([2, 2, np.inf])
        assert solve(model).gain == pytest.approx(2)
    assert rollahead.Rollout(model, following([0, 1, 0]), expectation="exact").act(0) == 0


class Machine:
    """It wears by one each stage, and costs its wear. A new one costs 8."""

    average_cost = True
    start = 0
    controls = "run", "replace"

    def step(self, wear, control, w):
        return (min(wear + 1, 9), wear, False) if control == "run" else (0, 8, False)

    def base_policy(self, wear):
        return "replace" if wear == 8 else "run"


class Fragile(Machine):
    def violation(self, wear):
        return max(wear - 2, 0)


@pytest.mark.parametrize(
    ("problem", "spec", "gain"),
    [
        (Machine, "base", 36 / 9),
        (Machine, "base:opener=replace", 36 / 9),
        (Machine, "optimal", 11 / 4),
        (Machine, "optimal:method=policy-iteration", 11 / 4),
        (Machine, "rollout:base=rollout", 11 / 4),
        (Fragile, "optimal", 9 / 3),
        (Fragile, "rollout:base=rollout", 9 / 3),
    ],
)
def test_a_plain_class_has_the_cost_of_its_cycle(problem, spec, gain):
    env = ModelEnv(rollahead.ModelWrapper(lift(problem())))
    result = evaluate(env, make_agent(spec, env), exact=True)
    assert result.per_stage
    assert result.mean_cost == pytest.approx(gain)


def test_sampled_q_factors_differ_as_the_exact_ones_do():
    model = lift(LostSales(level=16))
    exact = make_agent("rollout", model)
    assert exact.expectation == "exact"
    assert make_agent("rollout", lift(LostSales(lead=4, penalty=39))).expectation == "sample"
    q = exact.decide((4, 6)).q_factors
    table = rollahead.tabulate(model)
    states = list(model.observe(table.states))
    base = following([max(16 - sum(state), 0) for state in states])
    agent = rollahead.Rollout(LOST_SALES["as_arrays"](table), base, simulations=8000)
    sampled = agent.decide(states.index((4, 6))).q_factors
    assert sampled - sampled[0] == pytest.approx(q - q[0], abs=0.3)
    assert np.ptp(q) > 4


def test_multiagent_rollout_improves_two_machines():
    class Two:
        average_cost = True
        start = 0, 0
        components = [Machine.controls] * 2

        def step(self, wears, controls, w):
            one, other = map(Machine().step, wears, controls, [w, w])
            return (one[0], other[0]), one[1] + other[1], False

        def base_policy(self, wears):
            return tuple(map(Machine().base_policy, wears))

    env = ModelEnv(lift(Two()))
    agent = make_agent("multiagent-rollout:base=multiagent-rollout", env)
    assert evaluate(env, agent, exact=True).mean_cost == pytest.approx(22 / 4)
    with pytest.raises(InputError, match=r"unfold.*cost per stage"):
        rollahead.unfold(env.model)


@pytest.mark.parametrize(
    ("spec", "gain"),
    [("cem:lookahead=3", 1), ("mppi:lookahead=3", 1), ("rollout:horizon=3", 1 + (2 / 3) ** 2)],
)
def test_continuous_controls_hold_a_level_against_a_drift(spec, gain):
    class Level(rollahead.Model):
        average_cost = True
        control_space = spaces.Box(-2, 2, (1,), np.float64)
        observation_space = spaces.Box(-np.inf, np.inf, (1,), np.float64)
        policies = {"gentle": lambda states: -states / 2}  # noqa: RUF012

        def initial(self, rng, count):
            return np.full((count, 1), 3.0)

        def step(self, states, controls, w):
            return states + controls + 1, 1 + states[:, 0] ** 2, np.zeros(len(states), bool)

    env = ModelEnv(Level())
    result = evaluate(env, make_agent(spec, env), 1, stages=8)
    assert result.mean_cost == pytest.approx(gain, abs=0.2)  # the base policy pays 5


@pytest.mark.parametrize(
    "name", ["value_iteration", "optimistic_policy_iteration", "backward_dp", "Aggregation"]
)
def test_solvers_of_total_costs_refuse_by_name(name):
    with pytest.raises(InputError, match=f"^{name} .*relative_value_iteration"):
        getattr(rollahead, name)(lift(Machine()), *[abs] * (name == "Aggregation"))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("mcts", "mcts .*average_cost"),
        ("deepening", "deepening .*average_cost"),
        ("incremental", "incremental .*average_cost"),
        ("rollout:fortified=true", "fortified.*never ends"),
        ("rollout:base=base+base,expectation=exact", "several base policies"),
        ("optimal:method=backward", "method=backward"),
    ],
)
def test_planners_that_need_an_end_refuse(spec, message):
    with pytest.raises(InputError, match=message):
        make_agent(spec, lift(Machine()))


class Discounted(Machine):
    discount = 0.9


class Ending(Machine):
    def step(self, wear, control, w):
        return *super().step(wear, control, w)[:2], wear == 2


@pytest.mark.parametrize(
    ("problem", "message"), [(Discounted, "discount of 0.9"), (Ending, "done")]
)
@pytest.mark.parametrize("spec", ["base", "rollout", "rollout:simulations=2", "optimal", None])
def test_a_discount_or_an_end_is_refused(problem, message, spec):
    def use():
        env = ModelEnv(lift(problem()))
        return evaluate(env, make_agent(spec, env), 1) if spec else rollahead.check_model(env)

    with pytest.raises(InputError, match=f"average_cost = True.*{message}"):
        use()


def test_arrays_refuse_the_same_and_a_total_cost_has_no_gain():
    for options in ({"discount": 0.5}, {"terminal_states": [0]}):
        with pytest.raises(InputError, match="average_cost"):
            ArrayModel([[[1.0]]], [[1.0]], average_cost=True, **options)
    endless = ArrayModel([[[1.0]]], [[1.0]])
    with pytest.raises(InputError, match="needs a problem with average_cost"):
        rollahead.relative_value_iteration(endless)
    with pytest.raises(InputError, match="or average_cost = True"):
        make_agent("optimal", endless).act(0)


@pytest.mark.parametrize(("lead", "penalty"), [(1, 4), (1, 39), (2, 4), (2, 19), (3, 4)])
def test_lost_sales_has_zipkins_costs(lead, penalty):
    ours = LOST_SALES["measure"](lead, penalty)
    assert round(ours.optimal, 2) == LOST_SALES["OPTIMAL"][penalty][lead - 1]
    assert ours.base_stock == pytest.approx(LOST_SALES["BASE_STOCK"][penalty][lead - 1], abs=0.006)
    assert ours.optimal - 1e-9 <= ours.rollouts[-1] <= 1.002 * ours.optimal


def test_the_lost_sales_example():
    rollahead.check_model(LostSales())
    costs = runpy.run_path(str(ROOT / "examples/lost_sales.py"))["main"]()
    assert costs == pytest.approx({"base": 4.64, "rollout": 4.397, "optimal": 4.40}, abs=0.005)
