import copy

import numpy as np
import pytest
from helpers import SMALL_GRID, Bet, Loop, by_control, first_decision, make, plain_env

import rollahead
from rollahead.core.numerics import noise


@pytest.mark.parametrize(("name", "options"), [("Parking", {}), ("SpidersAndFlies", SMALL_GRID)])
def test_standard_errors_are_calibrated(name, options):
    env = make(name, **options)
    exact = first_decision(env, "rollout:expectation=exact").q_factors
    agent = rollahead.make_agent("rollout:expectation=sample,simulations=1000", env)
    observation, _ = env.reset(seed=0)
    decisions = [agent.decide(observation) for _ in range(300)]
    errors = np.array([each.q_factors - exact for each in decisions])
    std_errors = np.array([each.std_errors for each in decisions])
    assert errors[std_errors == 0] == pytest.approx(0)
    scores = errors[std_errors > 0] / std_errors[std_errors > 0]
    assert abs(scores.mean()) < 0.25
    assert scores.std() == pytest.approx(1, abs=0.15)


def test_mean_and_error_over_several_chunks_of_simulations():
    env, count = plain_env(Bet()), 20_000
    agent = rollahead.make_agent("rollout", env, expectation="sample", simulations=count)
    decision = agent.decide("hidden")
    wrong = decision.q_factors
    assert wrong.sum() == pytest.approx(1)  # both calls met the same coins
    assert wrong[0] == pytest.approx(0.5, abs=0.015)
    assert decision.std_errors == pytest.approx(np.sqrt(wrong * (1 - wrong) / (count - 1)))


def test_sampled_discounting():
    decision = first_decision(plain_env(Loop(0, 0.9)), "rollout:expectation=sample,simulations=2")
    assert decision.q_factors == pytest.approx([10])


def test_noise_is_uniform_and_uncorrelated():
    streams = noise.streams(0, 0, 20_000)
    numbers = np.hstack([noise.draw(streams, stage, 3) for stage in range(3)])
    assert 0 < numbers.min() < numbers.max() < 1
    assert np.histogram(numbers, 10, (0, 1))[0] == pytest.approx(18_000, rel=0.03)
    assert np.corrcoef(numbers.T) == pytest.approx(np.eye(9), abs=0.03)


@pytest.mark.parametrize("simulations", [200, 1000])
@pytest.mark.parametrize("threads", [2, 3])
def test_decisions_do_not_depend_on_threads(simulations, threads):
    env = make("SpidersAndFlies", spiders=40, start="random")
    spec = f"multiagent-rollout:expectation=sample,simulations={simulations}"
    alone, shared = (first_decision(env, spec, threads=count) for count in (1, threads))
    assert np.array_equal(alone.action, shared.action)
    assert np.array_equal(alone.q_factors, shared.q_factors)
    assert not np.array_equal(alone.q_factors, first_decision(env, spec, seed=1).q_factors)


def test_an_agent_with_the_environments_seed_cannot_predict_it():
    problem, wrong = Bet(), 0
    problem.start = "hidden"
    env = plain_env(problem)
    for seed in range(400):
        agent = rollahead.make_agent("rollout:expectation=sample,simulations=1", env, seed)
        observation, _ = env.reset(seed=seed)
        agent.reset(seed)
        decision = agent.decide(observation)
        assert min(by_control(env, decision).values()) == 0
        wrong -= env.step(decision.action)[1]
    assert wrong == pytest.approx(200, abs=40)


def test_planning_leaves_the_real_episode_and_its_time_limit_untouched():
    env = make("SpidersAndFlies", max_episode_steps=3)
    observation, _ = env.reset(seed=0)
    twin, agent = copy.deepcopy(env), rollahead.make_agent("multiagent-rollout", env)
    for stage in range(3):
        action = agent.act(observation)
        observation, _, _, truncated, _ = env.step(action)
        assert np.array_equal(observation, twin.step(action)[0])
        assert truncated == (stage == 2)
