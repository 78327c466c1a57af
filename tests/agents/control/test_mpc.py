import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from scipy.linalg import block_diag, solve_discrete_are
from scipy.optimize import nnls

import rollahead
from rollahead import InfeasibleError, InputError, LinearQuadratic, Mpc, make_agent

CART = {"A": [[1, 0.2], [0, 1]], "B": [0.02, 0.2]}
ONLY_CONTROL_BOUNDS = {"A": 2, "B": 1, "control_min": -1, "control_max": 1}


def make(**options):
    return gym.make("rollahead/LinearQuadratic-v0", **options)


def textbook_plan(model, x, lookahead, terminal, targets=None):
    """Plain condensing, solved by Lawson and Hanson's least-distance method."""
    p, r = model.linear, model.linear.riccati
    m, powers = model.inputs, [np.linalg.matrix_power(r.A, k) for k in range(lookahead + 1)]
    stages = range(1, lookahead + 1)
    effect = np.block(
        [[powers[k - 1 - j] @ r.B * (j < k) for j in range(lookahead)] for k in stages]
    )
    free = np.concatenate([powers[k] @ x for k in stages])
    wanted = np.tile(p.target, lookahead) if targets is None else np.ravel(targets)
    decay = r.discount ** np.arange(lookahead + 1)
    Q = block_diag(*[w * r.Q for w in decay[1:-1]], decay[-1] * terminal)
    H = effect.T @ Q @ effect + np.kron(np.diag(decay[:-1]), r.R)
    best = np.linalg.solve(H, effect.T @ Q @ (wanted - free))

    rows = np.vstack([effect, np.eye(lookahead * m)])
    at = rows @ best + np.r_[free, np.zeros(lookahead * m)]
    low = np.r_[np.tile(p.state_min, lookahead), np.tile(p.control_min, lookahead)]
    high = np.r_[np.tile(p.state_max, lookahead), np.tile(p.control_max, lookahead)]
    scaling = np.linalg.inv(np.linalg.cholesky(H)).T
    system = np.column_stack([np.vstack([rows, -rows]) @ scaling, np.r_[low - at, at - high]])
    system = system[np.isfinite(system[:, -1])].T
    unit = np.eye(len(system))[-1]
    residual = system @ nnls(system, unit)[0] - unit
    return (best - scaling @ residual[:-1] / residual[-1]).reshape(lookahead, m)


def riccati(model):
    r = model.linear.riccati
    return solve_discrete_are(np.sqrt(r.discount) * r.A, np.sqrt(r.discount) * r.B, r.Q, r.R)


@pytest.mark.parametrize("problem", ["scalar", "double-integrator", "unstable", "masses"])
@pytest.mark.parametrize("lookahead", [1, 25])
def test_with_no_active_bound_it_is_lqr(problem, lookahead):
    model = LinearQuadratic(problem)
    r, K, x = model.linear.riccati, riccati(model), 0.05 * np.cos(np.arange(model.size))
    lqr = -np.linalg.solve(r.R + r.B.T @ K @ r.B, r.B.T @ K @ r.A @ x)
    decision = Mpc(model, lookahead=lookahead).decide(np.r_[x, 1])
    np.testing.assert_allclose(decision.control, lqr, rtol=0, atol=1e-9)
    assert decision.trajectory.shape == (lookahead + 1, model.size)


@pytest.mark.parametrize("name", ["double-integrator", "masses", "quadcopter"])
def test_closed_loop_runs_match_an_independent_solver(data, name):
    runs = json.loads((data / f"mpc/{name}.runs.json").read_text())
    env = make(problem=data / f"mpc/{name}.json")
    agent, model = make_agent("mpc", env, lookahead=runs["lookahead"]), env.unwrapped.model
    for x0, disturbances in zip(runs["starts"][:2], runs["disturbances"], strict=False):
        observation, _ = env.reset(options={"x0": x0, "disturbances": disturbances})
        for _ in disturbances[:20]:
            expected = textbook_plan(model, observation[:-1], runs["lookahead"], riccati(model))
            action = agent.act(observation)
            np.testing.assert_allclose(action, expected[0], rtol=0, atol=1e-5)
            assert action in env.action_space
            observation = env.step(action)[0]


@pytest.mark.parametrize("terminal", ["riccati", "cost", "none"])
@pytest.mark.parametrize("discount", [1, 0.9])
def test_each_terminal_cost_on_random_problems(terminal, discount):
    rng = np.random.default_rng(0)
    for _ in range(10):
        A, B, x = rng.normal(size=(3, 3)) / 2, rng.normal(size=(3, 2)), rng.normal(size=3)
        model = LinearQuadratic(
            A=A, B=B, Q_terminal=5 * np.eye(3), control_min=-0.2, control_max=0.3, discount=discount
        )
        K = {"riccati": riccati(model), "cost": 5 * np.eye(3), "none": np.zeros((3, 3))}[terminal]
        plan = Mpc(model, lookahead=5, terminal=terminal).plan(x)
        np.testing.assert_allclose(plan.planned_controls, textbook_plan(model, x, 5, K), atol=1e-7)
        after = plan.trajectory[:-1] @ A.T + plan.planned_controls @ B.T
        np.testing.assert_allclose(plan.trajectory[1:], after, atol=1e-7)


def test_the_origin_ending_over_two_stages_is_deadbeat():
    plan = Mpc(LinearQuadratic(**CART), lookahead=2, terminal="origin").plan([1, 0])
    np.testing.assert_allclose(plan.planned_controls.ravel(), [-25, 25], atol=1e-7)
    assert plan.feasible
    assert not Mpc(LinearQuadratic(**CART), lookahead=1, terminal="origin").plan([1, 0]).feasible


def test_the_rollout_ending_is_truncated_rollout():
    model = LinearQuadratic(A=1, B=2, R=0.5, base_gain=-0.1)
    expected = rollahead.newton.rollout(model.linear.riccati, -0.1, 2, horizon=4, terminal=1).gain
    mpc = Mpc(model, lookahead=2, terminal="rollout", horizon=4)
    assert mpc.control(3.0) == pytest.approx([3 * expected], abs=1e-9)


def test_the_target_may_change_between_calls_and_is_reached_without_offset():
    mpc = Mpc(LinearQuadratic(A=0.9, B=0.5, control_min=-1, control_max=1))
    for target, reached in [(3, 3), (-2, -2), (9, 5), (None, 0)]:  # u <= 1 holds at most 5
        x = np.zeros(1)
        for _ in range(200):
            x = 0.9 * x + 0.5 * mpc.control(x, target)
        assert x == pytest.approx([reached], abs=1e-6)


def test_a_target_that_is_no_equilibrium_becomes_the_nearest_one():
    plan = Mpc(LinearQuadratic("double-integrator", target=[3, 1]), lookahead=150).plan([0, 0])
    np.testing.assert_allclose(plan.trajectory[-1], [3, 0], atol=1e-6)


def test_a_trajectory_is_followed():
    model = LinearQuadratic("double-integrator")
    path = np.column_stack([np.minimum(np.arange(13), 6) / 3, np.zeros(13)])
    expected = textbook_plan(model, np.zeros(2), 12, riccati(model), path[1:])
    for target in (path, path[:7]):  # the last row stays
        plan = Mpc(model, lookahead=12).plan([0, 0], target)
        np.testing.assert_allclose(plan.planned_controls, expected, atol=1e-7)


@pytest.mark.parametrize("lookahead", [20, 30, 40, 50, 60])
def test_a_long_lookahead_on_an_unstable_system(lookahead):
    plan = Mpc(LinearQuadratic("unstable"), lookahead=lookahead).plan(0.5)
    assert plan.feasible
    assert plan.control == pytest.approx([-0.809017], abs=1e-6)


def test_infeasibility_is_flagged_and_the_violation_minimised():
    env = make(problem="unstable", x0=1.5, horizon=60)
    decision = make_agent("mpc:lookahead=5", env).decide(env.reset()[0])
    assert not decision.feasible
    np.testing.assert_allclose(decision.planned_controls, -1, atol=1e-6)
    notes = rollahead.evaluate(env, make_agent("mpc:lookahead=5", env), episodes=1).notes
    assert notes["no plan kept every constraint, so the violation was minimised"] == 60
    with pytest.raises(InfeasibleError):
        make_agent("mpc:lookahead=5,on_infeasible=raise", env).act(env.reset()[0])


@pytest.mark.parametrize("lookahead", [5, 30, 60, 200])
@pytest.mark.parametrize("x", [1.5, -1.01, 1e6, 1e12])
def test_control_bounds_alone_are_always_feasible(lookahead, x):
    mpc = Mpc(LinearQuadratic(**ONLY_CONTROL_BOUNDS), lookahead=lookahead, on_infeasible="raise")
    assert mpc.control(x) == pytest.approx([-np.sign(x)], abs=1e-6)
    assert mpc.control(0.5) == pytest.approx([-0.809017], abs=1e-6)


@pytest.mark.parametrize("state", [[np.nan, 0.0], [np.inf, 0.0], [1.0], [1.0, 2.0, 3.0]])
def test_a_bad_state_is_an_error_and_the_next_one_works(state):
    mpc = Mpc(LinearQuadratic("double-integrator"))
    assert mpc.control([5, 0]) == pytest.approx([-1])
    with pytest.raises(InputError, match="state"):
        mpc.control(np.array(state))
    with pytest.raises(InputError):
        mpc.act(np.r_[state, 1])
    assert mpc.control([-5, 0]) == pytest.approx([1])


def test_a_warm_agent_can_be_copied_and_pickled():
    mpc = Mpc(LinearQuadratic("masses"))
    expected = mpc.control(np.cos(np.arange(12)))
    for twin in (copy.deepcopy(mpc), pickle.loads(pickle.dumps(mpc))):
        np.testing.assert_array_equal(twin.control(np.cos(np.arange(12))), expected)


def test_costs_do_not_depend_on_jobs():
    env = make(problem="masses", horizon=20)
    one, two = (rollahead.evaluate(env, make_agent("mpc", env), 4, jobs=j) for j in (1, 2))
    np.testing.assert_array_equal(one.costs, two.costs)


def test_what_cannot_be_stabilised_is_refused():
    with pytest.raises(InputError, match="not stabilisable"):
        Mpc(LinearQuadratic(A=2 * np.eye(2), B=[1, 1]))


@pytest.mark.parametrize("options", [{}, {"R": 100}, {"target": 2}])
def test_the_invariant_ending_stays_feasible(options):
    env = make(problem="unstable", horizon=1000, **options)
    agent = make_agent("mpc:lookahead=1,terminal=set,on_infeasible=raise", env)
    for x0 in np.linspace(*np.sort(rollahead.invariant_set(agent.model).vertices.ravel()), 11):
        observation, _ = env.reset(options={"x0": x0})
        for _ in range(1000):
            observation, *_ = env.step(agent.act(observation))
            assert abs(observation[0]) <= 1


def test_a_short_lookahead_without_it_fails():
    env = make(problem="unstable", x0=0.9)
    agent = make_agent("mpc:lookahead=1,terminal=none,on_infeasible=raise", env)
    with pytest.raises(InfeasibleError):
        rollahead.evaluate(env, agent, episodes=1)
