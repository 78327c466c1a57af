import itertools

import numpy as np
import pytest
from helpers import SMALL_GRID, Line, exact_cost, first_decision, make, plain_env, sampled
from hypothesis import given
from hypothesis import strategies as st

import rollahead


class Team:
    """One stage, whose cost is a random table of three agents' moves."""

    start, components = 0, (range(3), range(2), range(4))

    def __init__(self, seed):
        self.costs = np.random.default_rng(seed).random((3, 2, 4))

    def step(self, state, control, w):
        return 0, self.costs[control], True

    def base_policy(self, state):
        return 1, 1, 1

    def best_reply(self, control, agent):
        trials = [(*control[:agent], u, *control[agent + 1 :]) for u in self.components[agent]]
        return min(trials, key=self.costs.__getitem__)


@given(st.builds(Team, st.integers(0, 1000)))
def test_fixed_order_lets_agents_choose_by_index(team):
    control = (1, 1, 1)
    for agent in range(3):
        control = team.best_reply(control, agent)
    decision = first_decision(plain_env(team), "multiagent-rollout")
    assert tuple(decision.action) == control
    assert decision.components.tolist() == [-1, 0, 0, 1, 2, 2, 2]
    assert decision.q_factors.tolist() == [team.costs[tuple(u)] for u in decision.controls]


@given(st.builds(Team, st.integers(0, 1000)))
def test_optimized_order_lets_the_agent_that_gains_most_choose_next(team):
    control, waiting = (1, 1, 1), {0, 1, 2}
    while waiting:
        replies = {agent: team.best_reply(control, agent) for agent in waiting}
        agent = min(replies, key=lambda agent: team.costs[replies[agent]])
        control, waiting = replies[agent], waiting - {agent}
    decision = first_decision(plain_env(team), "multiagent-rollout:order=optimized")
    assert tuple(decision.action) == control


def test_plain_rollout_searches_the_joint_control():
    team = Team(0)
    decision = first_decision(plain_env(team), "rollout")
    assert sorted(map(tuple, decision.controls)) == list(itertools.product(*team.components))
    assert team.costs[tuple(decision.action)] == team.costs.min()


def test_too_many_joint_controls_point_to_multiagent_rollout():
    with pytest.raises(ValueError, match="Use multiagent-rollout"):
        rollahead.make_agent("rollout", make("SpidersAndFlies"))


@pytest.mark.parametrize("agent", ["rollout", "multiagent-rollout"])
@pytest.mark.parametrize(("spiders", "base", "rollout"), [((6, 7), 12, 6), ((5, 5), 15, 5)])
def test_two_spiders_on_a_line(agent, spiders, base, rollout):
    env = plain_env(Line(spiders))
    assert (exact_cost(env, "base"), exact_cost(env, agent)) == (base, rollout)
    assert sampled(env, agent, 1, expectation="sample").mean_cost == rollout


@pytest.mark.parametrize(
    "agent", ["rollout", "multiagent-rollout:order=optimized", "multiagent-rollout:lookahead=2"]
)
def test_variants_lie_between_the_optimum_and_the_base_policy(agent):
    assert 2.5504161 <= exact_cost(make("SpidersAndFlies", **SMALL_GRID), agent) < 2.7


def test_ten_shared_samples_beat_the_base_policy():
    env = make("SpidersAndFlies", size=10, spiders=4, flies=3)
    result = sampled(env, "multiagent-rollout:expectation=sample,simulations=10", 200)
    gain = result.gain_over(sampled(env, "base", 200))
    assert gain.mean > gain.ci95
