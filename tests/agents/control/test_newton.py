import numpy as np
import pytest

from rollahead import InputError, newton

UNSTABLE = newton.problem(2, 1, 1, 1)
ROOT5 = np.sqrt(5)


def test_the_optimum_and_one_newton_step():
    assert newton.optimum(UNSTABLE).cost == pytest.approx(2 + ROOT5)
    assert newton.lookahead(UNSTABLE, 2).cost == pytest.approx(5)


@pytest.mark.parametrize("K", [1.5, 2, 7, 40])
def test_lookahead_is_newtons_step(K):
    value, slope = 4 * K / (1 + K) + 1, 4 / (1 + K) ** 2
    assert newton.riccati_operator(UNSTABLE, K) == pytest.approx(value)
    assert newton.lookahead(UNSTABLE, K).cost == pytest.approx(K - (value - K) / (slope - 1))


def test_value_iteration_converges_linearly_and_policy_iteration_quadratically():
    values = np.array(newton.value_iteration(UNSTABLE, 10, 6)) - (2 + ROOT5)
    policies = np.array([p.cost for p in newton.policy_iteration(UNSTABLE, -1.2, 4)]) - (2 + ROOT5)
    assert values[-1] / values[-2] == pytest.approx(4 / (3 + ROOT5) ** 2, rel=1e-3)
    assert (policies[1:4] < policies[:3] ** 2).all()
    assert policies[-1] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("b", "r", "base", "rollout", "optimal"),
    [
        (0.5, 0.5, 2.759592, 2.030931, 2.000000),
        (4, 0.5, 3.030931, 1.030723, 1.030330),
        (2, 20, 5.092793, 3.012408, 2.791288),
    ],
)
def test_rollout_as_adaptive_control(b, r, base, rollout, optimal):
    gain, moved = newton.optimum(newton.problem(1, 2, 1, 0.5)).gain, newton.problem(1, b, 1, r)
    assert gain == pytest.approx(-0.449490, abs=1e-6)
    costs = newton.policy_cost(moved, gain), newton.rollout(moved, gain).cost
    assert (*costs, newton.optimum(moved).cost) == pytest.approx((base, rollout, optimal), abs=1e-6)


def test_truncated_rollout_runs_from_lookahead_to_full_rollout():
    assert newton.rollout(UNSTABLE, -1.5, horizon=0, terminal=2).cost == pytest.approx(5)
    assert newton.rollout(UNSTABLE, -1.5, horizon=80) == pytest.approx(
        newton.rollout(UNSTABLE, -1.5)
    )
    with pytest.raises(InputError, match="not stable"):
        newton.rollout(UNSTABLE, -0.5)


@pytest.mark.parametrize("steps", [1, 2, 3])
def test_the_region_of_stability(steps):
    p = newton.problem(1.5, 0.5, 0.1, 2)
    threshold = newton.stability_threshold(p, steps)
    assert newton.stability_threshold(p) == pytest.approx(2 * 0.5 / 0.25)
    assert newton.is_stable(p, 1.001 * threshold, steps)
    assert not newton.is_stable(p, 0.999 * threshold, steps)
    assert newton.lookahead(p, 0.999 * threshold, steps).cost == np.inf


def test_darex_cases():
    Q = np.array([[9, 6], [6, 4]])
    first = newton.problem([[4, 3], [-4.5, -3.5]], [1, -1], Q, 1)
    second = newton.problem([[0, 1], [0, 0]], [0, 1], [[1, 2], [2, 4]], 1)
    np.testing.assert_allclose(newton.optimum(first).cost, Q * (1 + ROOT5) / 2, rtol=1e-9)
    np.testing.assert_allclose(newton.optimum(second).cost, [[1, 2], [2, 2 + ROOT5]], rtol=1e-9)


def test_the_discounted_solution_solves_its_own_equation():
    K = newton.optimum(newton.problem(2, 1, 1, 1, discount=0.8)).cost
    assert pytest.approx(1 + 0.8 * 4 * K / (1 + 0.8 * K)) == K


def test_an_unreachable_unstable_mode_is_refused():
    with pytest.raises(InputError, match="not stabilisable"):
        newton.optimum(newton.problem(2 * np.eye(2), [1, 1]))
