"""Evaluating a problem that never ends."""

import math

import gymnasium as gym
import numpy as np
import pytest

from rollahead import InputError, ModelEnv, Result, evaluate, lift, make_agent
from rollahead.core.evaluation import evaluate as evaluation
from rollahead.core.evaluation.result import interval


class Flip:
    """It starts in the state that costs 1, and spends half of the long run there."""

    average_cost = True
    start = 1
    controls = ("wait",)

    def __init__(self, chance=0.2):
        self.chance = chance

    def outcomes(self, state, control):
        return [(1 - state, self.chance), (state, 1 - self.chance)]

    def step(self, state, control, w):
        return w, state, False

    def base_policy(self, state):
        return "wait"


class Cycle(Flip):
    def outcomes(self, state, control):
        return [((state + 1) % 7, 1.0)]


class Growing(Flip):
    def outcomes(self, state, control):
        return [(state + 1, 0.5), (state, 0.5)]


@pytest.fixture
def short(monkeypatch):
    monkeypatch.setattr(evaluation, "STAGES", 8)
    monkeypatch.setattr(evaluation, "DOUBLINGS", 3)


def run(problem, *args, limit=None, **options):
    env = ModelEnv(lift(problem))
    env = gym.wrappers.TimeLimit(env, limit) if limit else env
    return evaluate(env, make_agent("base", env), *args, **options)


def test_the_interval_covers_the_gain_after_a_bad_start(short):
    results = [run(Flip(), 12, seed) for seed in range(40)]
    assert sum(abs(each.mean_cost - 0.5) <= each.ci95 for each in results) >= 35
    assert all(each.per_stage and not each.cut_off for each in results)


def test_the_warm_up_grows_on_a_chain_that_mixes_slowly(short):
    assert run(Flip(0.03), 100, stages=8).mean_cost > 0.65
    result = run(Flip(0.03), 100)
    assert result.warm_up >= 32
    assert result.mean_cost == pytest.approx(0.5, abs=result.ci95)


def test_the_interval_covers_the_mean_of_a_cycle_that_does_not_fit_the_window():
    result = run(Cycle(), 30, stages=52)
    assert 0 < result.ci95 < 0.05
    assert result.mean_cost == pytest.approx(3, abs=result.ci95)


def test_a_cost_that_never_settles_gets_no_interval(short):
    result = run(Growing(), 8)
    assert not result.settled
    assert math.isnan(result.ci95)
    assert math.isnan(result.gain_over(result).ci95)


def test_a_warm_up_that_is_just_long_enough_keeps_its_interval():
    class Draining(Flip):
        start = 20

        def outcomes(self, state, control):
            return [(state - 1, 1.0)] if state > 1 else super().outcomes(state, control)

    result = run(Draining(), 20, warm_up=25, stages=40)
    assert result.mean_cost == pytest.approx(0.5, abs=result.ci95)


def test_a_step_limit_shortens_the_episodes_and_does_not_change_the_exact_gain():
    result = run(Flip(), 3, limit=85)
    assert (result.warm_up, result.stages) == (40, 40)
    assert run(Flip(), limit=3, exact=True).mean_cost == pytest.approx(0.5)
    with pytest.raises(InputError, match="step limit is 85"):
        run(Flip(), limit=85, stages=80)


def test_jobs_give_the_same_costs(short):
    assert np.array_equal(run(Flip(0.02), 30, jobs=2).costs, run(Flip(0.02), 30).costs)


@pytest.mark.parametrize("stop", [10, 30, 45])
def test_an_interrupted_run_resumes_to_the_same_costs(short, stop):
    whole = run(Flip(0.02), 30)
    assert whole.stages > 8
    log = {}
    ticks = iter(range(stop - 1))
    with pytest.raises(StopIteration):
        run(Flip(0.02), 30, log=log, progress=lambda _: next(ticks))
    with pytest.raises(InputError, match="another number of stages"):
        run(Flip(0.02), 30, log=log, stages=9)
    assert np.array_equal(run(Flip(0.02), 30, log=log).costs, whole.costs)


def test_stages_need_a_cost_per_stage():
    problem = Flip()
    with pytest.raises(InputError, match="leave out stages"):
        run(problem, exact=True, stages=5)
    problem.average_cost = False
    with pytest.raises(InputError, match="average_cost"):
        run(problem, warm_up=5)


def test_an_infinite_cost_has_no_interval_and_gives_no_warning():
    costs = np.array([1, np.inf])
    assert interval(costs).mean == np.inf
    assert math.isnan(interval(costs).ci95)
    result = Result(*interval(costs), 0, costs)
    assert math.isnan(result.gain_over(result).mean)
    assert Result(1, 0, 0, np.ones(2)).gain_over(result).mean == np.inf
