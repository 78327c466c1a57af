import json

import gymnasium as gym
import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

import rollahead
from rollahead import InputError, LinearQuadratic, make_agent, newton

CART = {"A": [[1, 0.2], [0, 1]], "B": [0.02, 0.2]}


def make(**options):
    return gym.make("rollahead/LinearQuadratic-v0", **options)


def expected_q_factor(agent, row):
    """Averaged over the scalar preset's starts, at Gauss's points, which is exact for x²."""
    return agent.decide(np.array([3**-0.5, 1.0])).q_factors[row]


def test_the_scalar_presets_exact_costs():
    env = make()
    assert expected_q_factor(make_agent("rollout", env), 0) == pytest.approx(1.4390476, abs=1e-7)
    assert expected_q_factor(make_agent("optimal", env), 0) == pytest.approx(0.5921288, abs=1e-7)
    to_the_end = make_agent("rollout:lookahead=20", env)
    assert expected_q_factor(to_the_end, 1) == pytest.approx(0.5921288, abs=1e-7)


@pytest.mark.parametrize(("agent", "cost"), [("base", 1.4390476), ("optimal", 0.5921288)])
def test_played_episodes_agree(agent, cost):
    env = make()
    result = rollahead.evaluate(env, make_agent(agent, env), episodes=2000)
    assert result.mean_cost == pytest.approx(cost, abs=1.5 * result.ci95)


def test_closed_form_rollout_has_the_newton_gain():
    env = make(A=1, B=0.5, R=0.5, base_gain=-0.449490, horizon=300)
    gain = newton.rollout(newton.problem(1, 0.5, 1, 0.5), -0.449490).gain
    assert make_agent("rollout", env).act(np.array([0.7, 1])) == pytest.approx([0.7 * gain])


@pytest.mark.parametrize("options", [{}, {"horizon": 3}, {"horizon": 2, "terminal": "riccati"}])
def test_the_search_finds_the_closed_form(options):
    B = [[0.3, 0.1], [0.2, -0.5]]
    env = make(A=[[0.9, 0.3], [0, 0.8]], B=B, target=[1, 0.5], horizon=12, discount=0.95)
    observation = np.array([2.0, -1.0, 1.0])
    closed = make_agent("rollout", env, base="zero", **options).decide(observation)
    searched = make_agent("rollout", env, base="zero", expectation="sample", **options)
    decision = searched.decide(observation)
    np.testing.assert_allclose(decision.action, closed.action, atol=2e-3)
    assert decision.q_factors[0] == pytest.approx(closed.q_factors[0])


def test_rollout_searches_where_a_bound_is_reached():
    action = make_agent("rollout", make(problem="unstable")).act(np.array([0.9, 1.0]))
    assert action == pytest.approx([-1])


def test_optimal_with_a_target_is_the_least_squares_solution():
    horizon, x0, target = 6, np.array([1.0, 0.0]), np.array([2.0, 1.0])
    A, B = np.array(CART["A"]), np.array(CART["B"])
    powers = [np.linalg.matrix_power(A, k) for k in range(horizon + 1)]
    effect = np.block(
        [
            [(powers[k - 1 - j] @ B * (j < k))[:, None] for j in range(horizon)]
            for k in range(horizon + 1)
        ]
    )
    wanted = np.concatenate([target - power @ x0 for power in powers])
    _, residual, *_ = np.linalg.lstsq(
        np.vstack([effect, np.eye(horizon)]), np.r_[wanted, np.zeros(horizon)]
    )
    env = make(**CART, x0=x0, target=target, horizon=horizon)
    result = rollahead.evaluate(env, make_agent("optimal", env), episodes=1)
    assert result.mean_cost == pytest.approx(residual[0])


def test_optimal_refuses_at_a_bound_and_points_to_mpc():
    with pytest.raises(InputError, match="mpc"):
        make_agent("optimal", make(problem="unstable")).act(np.array([0.9, 1.0]))


def test_optimal_refuses_what_cannot_be_stabilised():
    with pytest.raises(InputError, match="not stabilisable"):
        make_agent("optimal", make(A=2 * np.eye(2), B=[1, 1]))


def test_lqg_costs_what_the_separation_principle_says():
    A, B, C = np.array(CART["A"]), np.array(CART["B"])[:, None], np.array([[1.0, 0]])
    W, V = 0.02 * np.eye(2), np.array([[0.1]])
    K, prior = solve_discrete_are(A, B, np.eye(2), [[1]]), solve_discrete_are(A.T, C.T, W, V)
    error = prior - prior @ C.T @ C @ prior / (C @ prior @ C.T + V)
    per_stage = np.trace(K @ W) + np.trace((A.T @ K @ A + np.eye(2) - K) @ error)

    env = make(**CART, C=C, noise_cov=W, measurement_cov=V, x0=[0, 0], horizon=2000)
    agent = make_agent("optimal", env)
    result = rollahead.evaluate(env, agent, episodes=10)
    np.testing.assert_allclose(agent.observer.covariance, error, rtol=1e-9)
    assert result.mean_cost == pytest.approx(2000 * per_stage, abs=1.5 * result.ci95)


def test_the_filter_keeps_each_row_of_a_batch_apart():
    envs = [make(**CART, C=[1, 0], measurement_cov=0.1, horizon=5) for _ in range(2)]
    together, alone = make_agent("optimal", envs[0]), [make_agent("optimal", env) for env in envs]
    observations = np.array([env.reset(seed=seed)[0] for seed, env in enumerate(envs)])
    for stage in range(4):
        actions, _ = together.predict(observations, episode_start=np.full(2, stage == 0))
        expected = [agent.act(seen) for agent, seen in zip(alone, observations, strict=True)]
        np.testing.assert_array_equal(actions, expected)
        observations = np.array([env.step(u)[0] for env, u in zip(envs, actions, strict=True)])


def test_a_run_can_be_replayed():
    env = make(A=2, B=1, horizon=3)
    env.reset(options={"x0": 1, "disturbances": [0.5, -1]})
    steps = [env.step(np.array([-1.0])) for _ in range(3)]
    assert [step[0][0] for step in steps] == [1.5, 1, 1]
    assert [step[1] for step in steps] == [-2, -3.25, -3]  # the last pays the terminal cost too
    assert [step[2] for step in steps] == [False, False, True]


def test_a_diverging_state_stays_in_the_observation_space():
    env = make(A=10, B=1, x0=1)
    env.reset()
    assert all(env.step(np.zeros(1))[0] in env.observation_space for _ in range(100))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_json_file_gives_the_same_problem(tmp_path, encoding):
    path = tmp_path / "cart.json"
    path.write_text(json.dumps(CART | {"State_Max": [None, 2], "r": 0.1}), encoding)
    linear = LinearQuadratic(path, horizon=7).linear
    assert (linear.horizon, linear.riccati.R.item()) == (7, 0.1)
    assert linear.state_max.tolist() == [np.inf, 2]
    assert not linear.noise_cov.any()


@pytest.mark.parametrize("name", ["masses", "double-integrator"])
def test_the_presets_match_the_public_problems(data, name):
    ours, theirs = LinearQuadratic(name).linear, LinearQuadratic(data / f"mpc/{name}.json").linear
    for key in "ABQR":
        np.testing.assert_allclose(
            getattr(ours.riccati, key), getattr(theirs.riccati, key), atol=1e-8
        )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (CART | {"B": [1, 2, 3]}, "B must have 2 rows"),
        ({"A": [[1, 2]], "B": 1}, "A must be 1x1"),
        ({"A": [[1, 2], [3]], "B": 1}, "rows of A"),
        (CART | {"Q": [[1, 0], [0, -1]]}, "Q must be positive semidefinite"),
        (CART | {"Q": [[1, 1], [0, 1]]}, "Q must be symmetric"),
        ({"R": 0}, "R must be positive definite"),
        ({"A": float("nan")}, "A holds NaN"),
        ({"state_max": float("nan")}, "state_max holds NaN"),
        ({"Q": "one"}, "Q must hold numbers"),
        ({"control_min": 2}, "control_min must lie below control_max"),
        (CART | {"x0": [1, 2, 3]}, "x0 must have 2 entries"),
        (CART | {"C": [[1, 0, 0]]}, "C must have 2 columns"),
        ({"problem": "mases"}, "masses"),
        ({"problem": "missing.json"}, "missing.json"),
    ],
)
def test_bad_input_names_the_matrix(options, cause):
    with pytest.raises(ValueError, match=cause):
        make(**options)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"A": 1, "B": 1, "horizen": 3}', "'horizen'.*'horizon'"),
        ('{"A": 1,\n "B": }', "line 2"),
        ('{"A": 1, "B": NaN}', "B holds NaN"),
        ('{"A": 1, "a": 2}', "A twice"),
        ('{"A": 1}', "does not give B"),
        ("[1]", "JSON object"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, text, cause):
    (path := tmp_path / "problem.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        LinearQuadratic(path)


@pytest.mark.parametrize("action", [[1.5], [np.nan], [0, 0], "left"])
def test_an_action_outside_the_space_is_refused(action):
    env = make().unwrapped
    env.reset()
    with pytest.raises(InputError, match="outside the action space"):
        env.step(action)


def test_a_number_or_a_list_is_the_diagonal_of_a_cost_or_a_covariance():
    problem = LinearQuadratic(A=np.eye(2) / 2, B=[1, 1], Q=[10, 1], noise_cov=0.01).linear
    assert problem.riccati.Q.tolist() == [[10, 0], [0, 1]]
    assert problem.noise_cov.tolist() == [[0.01, 0], [0, 0.01]]
