import math

import gymnasium as gym
import numpy as np
import pytest
from helpers import SMALL_GRID, Bet, Loop, exact_cost, make, plain_env, sampled

import rollahead
from rollahead.core.problems.wrappers import ModelWrapper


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


@pytest.mark.parametrize("spec", ["base", "base:opener=wait"])
@pytest.mark.parametrize(("p_end", "limit", "cost"), [(0, 7, 7), (0.5, 3, 1.75), (0.5, 1, 1)])
def test_exact_evaluation_stops_at_the_step_limit(spec, p_end, limit, cost):
    assert exact_cost(gym.wrappers.TimeLimit(plain_env(Loop(p_end)), limit), spec) == cost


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


class Debt:
    """Pay 3 now, or 1 at each of the next ten stages."""

    start, controls = 0, ("wait", "pay")

    def __init__(self, discount):
        self.discount = discount

    def legal(self, stage):
        return self.controls[:1] if stage else self.controls

    def step(self, stage, control, w):
        return (stage, 3, True) if control == "pay" else (stage + 1, min(stage, 1), stage == 10)

    def base_policy(self, stage):
        return "wait"


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("planned", "true", "cost"), [(0.5, 1, 10), (1, 0.5, 3), (0.5, 0.25, 1 / 3)]
)
def test_the_environments_discount_scores_an_agent_that_planned_with_another(
    planned, true, cost, exact
):
    agent = rollahead.make_agent("rollout", rollahead.lift(Debt(planned)))
    result = rollahead.evaluate(plain_env(Debt(true)), agent, 1, exact=exact)
    assert result.mean_cost == pytest.approx(cost, rel=1e-5)


@pytest.mark.parametrize("exact", [False, True])
def test_an_agent_whose_model_has_other_states_acts_on_what_it_observes(exact):
    class Counter(rollahead.FiniteModel):
        """Three stages, each costing 1 unless the control is the stage's number."""

        observation_space = gym.spaces.Box(0, 3, (1,), np.int64)
        control_space = gym.spaces.Discrete(3)

        def __init__(self, first):
            self.first = first

        def starts(self):
            return np.array([[self.first]]), np.ones(1)

        def initial(self, rng, count):
            return np.full((count, 1), self.first)

        def outcomes(self, states, controls):
            count = len(states)
            return rollahead.Outcomes(np.arange(count), np.empty((count, 0)), np.ones(count))

        def step(self, states, controls, w):
            stage = states[:, 0] - self.first
            return states + 1, (controls != stage).astype(float), stage == 2

        def observe(self, states):
            return states - self.first

        def state_of(self, observations):
            return observations + self.first

    agent = rollahead.make_agent("base", Counter(10), policy=lambda states: (states[:, 0] - 10) % 3)
    assert rollahead.evaluate(rollahead.ModelEnv(Counter(0)), agent, 1, exact=exact).mean_cost == 0


def test_a_foreign_environment_is_scored_without_the_planners_discount():
    class Impatient(ModelWrapper):
        discount = 0.5

    env = gym.make("CliffWalking-v1", max_episode_steps=4)
    agent = rollahead.make_agent("base", Impatient(rollahead.model_of(env)), policy=lambda _: 0)
    assert agent.model.discount == 0.5
    assert rollahead.evaluate(env, agent, 1).mean_cost == 4


class Tiger(gym.Env):
    """Open the door without the tiger. Nothing shows which it is."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.door = self.np_random.integers(2)
        return 0, {}

    def step(self, action):
        return 0, -100.0 if action == self.door else 10.0, True, False, {}


def test_a_result_says_whether_the_agent_saw_hidden_state():
    seeing, blind = sampled(Tiger(), "rollout:simulations=1", 20), sampled(Tiger(), "random", 20)
    assert (seeing.mean_cost, seeing.privileged, blind.privileged) == (-10, True, False)
    assert "privileged=True" in repr(seeing)
    cruise = make("CruiseControl", horizon=2)
    assert [sampled(cruise, name, 1).privileged for name in ("oracle", "pid")] == [True, False]


def test_a_log_of_another_experiment_is_refused_and_left_as_it_is():
    env, log = make("Parking"), {}
    agent = rollahead.make_agent("base", env)
    rollahead.evaluate(env, agent, 5, seed=0, log=log)
    with pytest.raises(rollahead.InputError, match="a stored episode cost"):
        rollahead.evaluate(env, agent, 9, seed=1, log=log)
    assert len(log) == 5
    resumed = rollahead.evaluate(env, agent, 9, seed=0, log=log)
    assert resumed.costs.tolist() == sampled(env, "base", 9).costs.tolist()


@pytest.mark.parametrize("spec", ["rollout:time_limit=1", "base:policy=(rollout:time_limit=1)"])
def test_the_log_of_an_agent_with_a_time_limit_need_not_repeat(spec):
    env, log = plain_env(Debt(1)), {}
    agent = rollahead.make_agent(spec, env)
    rollahead.evaluate(env, agent, 1, log=log)
    log[0] = log[0]._replace(cost=10.0)  # as if the clock had stopped the search
    assert rollahead.evaluate(env, agent, 1, log=log).mean_cost == 10
