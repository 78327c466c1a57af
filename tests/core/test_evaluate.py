import math

import gymnasium as gym
import numpy as np
import pytest
from helpers import SMALL_GRID, Bet, Loop, exact_cost, make, plain_env, sampled

import rollahead


@pytest.mark.parametrize(
    ("p_end", "discount"), [(1, 1), (0.25, 1), (0.001, 1), (0, 0.99), (0.5, 0.9)]
)
def test_exact_cost_of_a_cycle(p_end, discount):
    cost = exact_cost(plain_env(Loop(p_end, discount)), "base")
    assert cost == pytest.approx(1 / (1 - discount * (1 - p_end)), rel=1e-9)


def test_a_policy_that_never_ends_costs_infinity():
    assert exact_cost(plain_env(Loop(0)), "base") == math.inf


def test_a_policy_that_takes_very_long_to_end_has_its_exact_cost():
    assert exact_cost(plain_env(Loop(1e-9)), "base") == pytest.approx(1e9)


def test_a_huge_problem_is_refused_with_its_limit():
    with pytest.raises(rollahead.TooLargeError, match=r"limit of [\d,]+ starts"):
        exact_cost(make("SpidersAndFlies"), "base")


@pytest.mark.parametrize(
    "agent", ["random", "rollout:base=random", "rollout:expectation=sample", "rollout:time_limit=1"]
)
def test_exact_evaluation_refuses_an_agent_that_is_not_exact(agent):
    with pytest.raises(ValueError, match="cannot be evaluated exactly"):
        exact_cost(make("Parking"), agent)


def test_intervals_are_students_and_gains_are_paired():
    env = make("Parking")
    base, rollout = sampled(env, "base", 10), sampled(env, "rollout", 10)
    gains = base.costs - rollout.costs
    assert base.mean_cost == pytest.approx(base.costs.mean())
    assert base.ci95 == pytest.approx(2.262157 * base.costs.std(ddof=1) / 10**0.5)
    expected = gains.mean(), 2.262157 * gains.std(ddof=1) / 10**0.5
    assert rollout.gain_over(base) == pytest.approx(expected)
    with pytest.raises(ValueError, match="same seed and episodes"):
        base.gain_over(sampled(env, "base", 9))


def test_intervals_cover_the_true_cost():
    env = plain_env(Bet())
    agent = rollahead.make_agent("base:opener=bet", env)
    results = [rollahead.evaluate(env, agent, 40, seed) for seed in range(200)]
    assert 180 <= sum(abs(result.mean_cost - 0.5) <= result.ci95 for result in results) <= 199


def test_an_episode_can_be_replayed_from_its_seed():
    env = make("SpidersAndFlies", **SMALL_GRID)
    agent = rollahead.make_agent("random", env)
    result = rollahead.evaluate(env, agent, 5)
    for seed, cost in reversed(list(zip(result.seeds, result.costs, strict=True))):
        (observation, _), stages = env.reset(seed=seed), 1
        agent.reset(seed)
        while not (step := env.step(agent.act(observation)))[2]:
            observation, stages = step[0], stages + 1
        assert stages == cost


def test_costs_depend_on_the_seed_and_not_on_jobs():
    env = make("SpidersAndFlies", size=8, spiders=3)
    agent = rollahead.make_agent("multiagent-rollout:expectation=sample,simulations=4", env)
    costs = rollahead.evaluate(env, agent, 40, seed=1).costs
    assert np.array_equal(costs, rollahead.evaluate(env, agent, 40, seed=1, jobs=2).costs)
    assert not np.array_equal(costs, rollahead.evaluate(env, agent, 40, seed=2).costs)


def test_episodes_that_are_cut_off_are_counted():
    result = sampled(make("SpidersAndFlies", flies=9, max_episode_steps=5), "base", 4)
    assert (result.cut_off, result.mean_cost) == (4, 5)
    assert sampled(make("Parking", deadline=1), "base", 4).cut_off == 0


def test_sampled_costs_are_discounted():
    env = gym.wrappers.TimeLimit(plain_env(Loop(0, 0.5)), 3)
    assert sampled(env, "base", 1).costs.tolist() == [1.75]


def test_progress_counts_episodes():
    env, counts = make("Parking"), []
    rollahead.evaluate(env, rollahead.make_agent("base", env), 7, progress=counts.append)
    assert sum(counts) == 7


def test_a_wrapped_observation_is_refused():
    env = make("Parking")
    halved = gym.wrappers.TransformObservation(env, lambda x: x / 2, env.observation_space)
    with pytest.raises(ValueError, match="TransformObservation"):
        rollahead.evaluate(halved, rollahead.make_agent("base", env))


@pytest.mark.parametrize(
    ("wrap", "cause"),
    [
        (lambda env: gym.wrappers.TransformAction(env, lambda a: 2 - a, None), "the action"),
        (lambda env: gym.wrappers.TransformReward(env, lambda reward: -reward), "the reward"),
    ],
)
def test_a_wrapper_that_the_model_knows_nothing_of_is_refused(wrap, cause):
    with pytest.raises(rollahead.InputError, match=cause):
        rollahead.make_agent("rollout", wrap(make("Parking")))


def test_a_discounted_problem_that_never_ends_is_played_until_nothing_is_left_to_pay():
    class Rent:
        start, controls, discount = 0, ["pay"], 0.9

        def step(self, state, control, w):
            return state, 1, False

    env = rollahead.ModelEnv(rollahead.lift(Rent()))
    result = rollahead.evaluate(env, rollahead.make_agent("base", env), 2, log=(log := {}))
    assert (result.mean_cost, result.cut_off, log[0].steps) == (pytest.approx(10), 0, 198)


def test_costs_that_outgrow_the_discount_are_counted_to_the_end():
    env = make("LinearQuadratic", A=1.5, B=1, x0=1, discount=0.5, horizon=50)
    result = rollahead.evaluate(env, rollahead.make_agent("base:policy=zero", env), 1)
    assert result.mean_cost == pytest.approx(sum(1.125**stage for stage in range(51)))
