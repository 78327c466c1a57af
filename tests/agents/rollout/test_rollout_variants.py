"""The variants on problems that are not made for them: plain classes, and random problems."""

import numpy as np
import pytest
from helpers import Line, exact_cost, first_decision, make, plain_env, sampled
from hypothesis import assume, given
from hypothesis import strategies as st

import rollahead


class Table:
    """Two stages of three agents. A state is the controls so far, and their cost has no pattern."""

    start, components = (), ((0, 1),) * 3

    def __init__(self, seed, discount=1.0):
        self.costs, self.discount = np.random.default_rng(seed).random((2,) * 6), discount

    def step(self, state, control, w):
        state += control
        return state, self.costs[(*state, 0, 0, 0)[:6]], len(state) == 6

    def base_policy(self, state):
        return 0, 0, 0


AGENTS = st.sampled_from(["rollout", "multiagent-rollout", "multiagent-rollout:order=optimized"])


@given(st.integers(0, 10**6), AGENTS, st.integers(1, 2), st.sampled_from([1, 0.5]))
def test_fortifying_a_policy_changes_nothing(seed, agent, lookahead, discount):
    assume(agent == "rollout" or lookahead == 1)  # or else the kept tail gets a second round
    env = plain_env(Table(seed, discount))
    plain = sampled(env, agent, 1, lookahead=lookahead).mean_cost
    assert sampled(env, agent, 1, lookahead=lookahead, fortified=True).mean_cost == plain


@given(st.integers(0, 10**6), AGENTS)
def test_a_limit_is_kept_one_component_at_a_time(seed, agent):
    env = plain_env(Table(seed))
    base = sampled(env, "base", 1).mean_cost
    result = sampled(env, agent, 1, feasible=lambda end: sum(end) <= 1)
    assert sum(env.state) <= 1 and result.mean_cost <= base and not result.notes


def test_one_component_at_a_time_tries_few_controls():
    env = plain_env(Table(0))
    decision = first_decision(env, "multiagent-rollout", expert=lambda a, b: sum(a) > sum(b))
    assert decision.controls.tolist() == [[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1]]
    assert decision.action.tolist() == [1, 1, 1]


def test_the_textbook_spiders():
    assert sampled(plain_env(Line((6, 7))), "multiagent-rollout:fortified=true", 1).mean_cost == 6


def test_a_fortified_random_policy_never_gives_up_what_it_found():
    env = plain_env(Table(1))
    for seed in range(10):
        agent = rollahead.make_agent("multiagent-rollout:base=random,fortified=true", env, seed)
        first = agent.decide(env.reset(seed=0)[0])
        observation, reward, *_ = env.step(first.action)
        assert -reward - env.step(agent.act(observation))[1] <= first.q_factors.min() + 1e-12


def test_a_policy_that_never_ends_loses_to_one_that_does():
    class Exit:
        start, controls, max_stages = 0, ("wait", "leave"), 5

        def step(self, state, control, w):
            return 0, 100 * (control == "leave"), control == "leave"

        def base_policy(self, state):
            return "wait"

    decision = first_decision(plain_env(Exit()), "rollout", fortified=True)
    assert decision.action == 1 and "cap of 5 stages" in decision.notes[0]


def test_a_superheuristic_takes_the_least_q_factor_of_its_members():
    env, names = make("Parking", spots=5, deadline=7), ("first-free", "threshold")
    both, *each = (first_decision(env, "rollout", base=x) for x in ("+".join(names), *names))
    q_factors = [x.q_factors[x.controls.argsort()] for x in (both, *each)]
    assert q_factors[0] == pytest.approx(np.minimum(*q_factors[1:]))
    cost = exact_cost(env, "rollout", base=names)
    assert all(cost <= exact_cost(env, "base", policy=name) + 1e-9 for name in names)


def test_simplified_rollout_gains_with_fewer_q_factors():
    env = make("Parking", spots=5, deadline=7)
    assert exact_cost(env, "rollout:simplified=true") < exact_cost(env, "base")
    env = plain_env(Table(0))
    full, simplified = (first_decision(env, "rollout", simplified=x) for x in (False, True))
    stop = np.argmax(full.q_factors < full.q_factors[0])
    assert 0 < stop < 7
    assert simplified.controls.tolist() == full.controls[: stop + 1].tolist()
    assert simplified.action.tolist() == full.controls[stop].tolist()


@pytest.mark.parametrize(
    ("name", "agent", "cause"),
    [
        ("Parking", "rollout:fortified=true", "fortified needs a deterministic problem"),
        ("Parking", "rollout:expert=x", "expert needs a deterministic problem"),
        ("Parking", "rollout:base=first-free+treshold", "Did you mean 'threshold'"),
        ("LinearQuadratic", "rollout:simplified=true", "finite set of controls"),
        ("TravelingSalesman", "rollout:fortified=true,horizon=3", "leave out horizon"),
        ("TravelingSalesman", "rollout:fortified=2", "true or false"),
        ("TravelingSalesman", "rollout:feasible=true", "must be a function"),
        ("TravelingSalesman", "rollout:expert=vienna", "There are none"),
        ("RnaFolding", "rollout:expert=viena", "Did you mean 'vienna'"),
    ],
)
def test_bad_options(name, agent, cause):
    with pytest.raises(rollahead.InputError, match=cause):
        rollahead.make_agent(agent, make(name))
