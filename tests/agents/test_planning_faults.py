"""Small problems on which a planner can give a plausible wrong answer, each with the right one."""

import itertools
import math
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import ROOT, by_control, exact_cost, first_decision, make, plain_env, sampled
from scipy.stats import poisson
from small_problems import LostSales, RandomLayers

import rollahead
from rollahead import InputError, make_agent
from rollahead.core.numerics import markov_chain

SEARCHES = ["mcts:simulations=512", "deepening", "incremental"]
ROLLOUTS = [
    "rollout",
    "rollout:lookahead=2",
    "rollout:expectation=sample",
    "rollout:fortified=true",
]


def played(problem, spec, limit=20):
    return sampled(gym.wrappers.TimeLimit(plain_env(problem), limit), spec, 1)


class Counted:
    steps = 0

    def step(self, state, control, w):
        self.steps += 1
        return self.move(state, control, w)


# Ties with a free cycle.


class Wait:
    start, controls = 0, ("wait", "go", "quit")

    def step(self, state, control, w):
        return 0, {"wait": 0, "go": -1, "quit": -0.5}[control], control != "wait"

    def base_policy(self, state):
        return "quit"


@pytest.mark.parametrize(
    "spec",
    [
        *SEARCHES,
        *("rollout:lookahead=2", "rollout:lookahead=5", "rollout:lookahead=2,expectation=sample"),
        *("rollout:lookahead=2,simplified=true", "rollout:lookahead=3,adaptive=true"),
        *("mcts:expectation=sample", "incremental:delta=0", "incremental:delta=9", "optimal"),
        "rollout:lookahead=2,fortified=true",
    ],
)
def test_going_now_beats_waiting_and_then_going(spec):
    result = played(Wait(), spec, limit=1)
    assert (result.mean_cost, result.cut_off) == (-1, 0)


# The unit of the costs.


@pytest.mark.parametrize("scale", [1e-12, 1e-10, 1e12])
def test_parking_in_any_unit(scale):
    prices = [scale * price for price in range(16, 0, -2)]
    env = make("Parking", move_cost=0.25 * scale, penalty=40 * scale, costs=prices)
    assert exact_cost(env, "rollout") / scale == pytest.approx(12.7726154)
    assert exact_cost(env, "rollout:lookahead=4") / scale == pytest.approx(11.5448134)


def test_minimize_a_product_of_probabilities():
    chances = np.random.default_rng(0).uniform(0.02, 0.3, (12, 3))
    best = rollahead.minimize(
        [range(3)] * 12,
        lambda fixed: (*fixed, *[0] * (12 - len(fixed))),
        lambda picks: chances[range(12), picks].prod(),
    )
    assert best.solution == tuple(chances.argmin(axis=1))


class Sell:
    """Holding is free, and the price never moves."""

    start, controls = 0, ("hold", "sell")

    def __init__(self, price):
        self.price = price

    def outcomes(self, state, control):
        return [(0, 0.1), (1, 0.2), (2, 0.3), (3, 0.4)]

    def step(self, state, control, mood):
        return mood, -self.price * (control == "sell"), control == "sell"

    def base_policy(self, state):
        return "sell"


@pytest.mark.parametrize("price", [1e-12, 1, 5.69e7, 3.5e8, 1e12, *np.geomspace(1e5, 1e11, 23)])
def test_it_sells_at_any_price(price):
    env = plain_env(Sell(price))
    for spec in ("rollout", "rollout:lookahead=3", "optimal", "optimal:method=policy-iteration"):
        assert exact_cost(env, spec) == pytest.approx(-price, rel=1e-12)
    assert first_decision(env, "mcts:simulations=64").action == 1


# The choice of `auto`.


class Queue(Counted):
    """The base policy keeps the shop shut. Once it is open, the queue has no bound."""

    controls, discount = ("shut", "open"), 0.9

    def __init__(self, opens_from=0):
        self.start = -opens_from

    def legal(self, state):
        return self.controls if state >= 0 else self.controls[:1]

    def outcomes(self, state, control):
        return [(0, 0.5), (1, 0.5)]

    def move(self, state, control, arrivals):
        if state > 0 or control == "open":
            return max(state, 1) + arrivals, 0.01 * state, False
        return min(state + 1, 0), 1, False

    def base_policy(self, state):
        return "shut"


@pytest.mark.parametrize("spec", ["rollout", "mcts:simulations=64"])
def test_auto_looks_at_every_candidate(spec):
    agent = make_agent(spec, plain_env(problem := Queue()))
    assert agent.expectation == "sample"
    assert agent.act(0) == 1
    assert problem.steps < 100_000


@pytest.mark.parametrize("spec", ["rollout", "mcts:simulations=64"])
def test_auto_keeps_its_budget_where_trouble_starts_late(spec):
    agent = make_agent(spec, plain_env(problem := Queue(opens_from=3)))
    assert agent.expectation == "exact"
    decision = agent.decide(0)
    assert (decision.action, agent.expectation) == (1, "sample")
    assert "over their budget" in decision.notes[0]
    assert problem.steps < 100_000
    agent.reset()
    assert agent.expectation == "exact"


# Agents as base policies.


def test_a_random_agent_is_a_random_base():
    env = make("Parking")
    by_agent, by_name = (
        first_decision(env, "rollout", base=base) for base in (make_agent("random", env), "random")
    )
    assert np.array_equal(by_agent.q_factors, by_name.q_factors)
    assert by_agent.std_errors.max() > 0


def test_a_planner_that_samples_is_a_random_base_too():
    env = make("Parking", spots=3, deadline=4)
    noisy = make_agent("rollout:simulations=1", env)
    assert make_agent("rollout", env, base=noisy).expectation == "sample"
    with pytest.raises(InputError, match="not random"):
        make_agent("rollout:expectation=exact", env, base=noisy)
    with pytest.raises(InputError, match="memory"):
        make_agent("rollout:base=cem", make("LinearQuadratic"))


@pytest.fixture
def slow_clock(monkeypatch):
    """Each reading takes a millisecond, and a search that ignores it soon runs out of them."""

    class Clock:
        perf_counter = (tick / 1000 for tick in range(200_000)).__next__

    monkeypatch.setattr("rollahead.core.agent.time", Clock)
    monkeypatch.setattr("rollahead.agents.search.mcts.MAX_SIMULATIONS", 10**5)
    return Clock


@pytest.mark.parametrize("timed", ["mcts", "rollout:lookahead=4,simulations=64"])
def test_a_base_keeps_its_time_limit(timed, slow_clock):
    env = make("Parking", spots=3, deadline=4)
    base = make_agent(timed, env, time_limit=0.01)
    decision = first_decision(env, "rollout:simulations=2", base=base)
    assert len(decision.q_factors) == 3
    assert 0.01 < slow_clock.perf_counter() < 3 * 2 * 3 * 0.02  # controls, simulations, stages


def test_a_planner_keeps_its_time_limit_over_a_slow_base(slow_clock):
    decision = first_decision(
        make("Parking"), "rollout:time_limit=0.05,base=(mcts:time_limit=0.02)"
    )
    assert decision.notes == ("the time limit cut the search short",)
    assert slow_clock.perf_counter() < 0.05 + 0.02 + 0.01  # the base policy then decides


def test_a_teacher_keeps_its_time_limit(slow_clock):
    env = make("Parking", spots=3, deadline=4)
    teacher = make_agent("mcts:time_limit=0.01", env)
    rollahead.ImitationAgent(env, teacher, n_envs=4, rounds=1).learn(8)
    assert 0.01 < slow_clock.perf_counter() < 8 * 0.02


# Constraints.


@pytest.mark.parametrize("spec", ["rollout", "rollout:lookahead=2", "optimal"])
def test_a_constraint_that_never_binds_changes_nothing(spec):
    free, bound = (rollahead.lift(RandomLayers(3)) for _ in range(2))
    bound.problem.violation = lambda state: 0
    plain, *others = (
        rollahead.evaluate(rollahead.ModelEnv(model), make_agent(spec, model, seed), exact=True)
        for model, seed in ((free, 0), (bound, 0), (bound, 1))
    )
    assert [each.mean_cost for each in others] == [plain.mean_cost] * 2


class Dare(rollahead.FiniteModel):
    """One stage. The base policy takes a free control that violates, and the safe one is dear."""

    control_space, observation_space = spaces.Discrete(2), spaces.Discrete(3)

    def __init__(self, price=5e4, least=0.0):
        self.price, self.least = price, least
        self.policies = {"free": lambda states: np.zeros(len(states), int)}

    def initial(self, rng, count):
        return np.zeros(count, int)

    def starts(self):
        return np.zeros(1, int), np.ones(1)

    def outcomes(self, states, controls):
        return rollahead.Outcomes(np.arange(len(states)), states, np.ones(len(states)))

    def step(self, states, controls, w):
        return 1 + controls, self.price * controls, np.ones(len(states), bool)

    def violation(self, states):
        return self.least + (states == 1)


@pytest.mark.parametrize("spec", [*ROLLOUTS, "rollout:horizon=3", *SEARCHES, "optimal"])
@pytest.mark.parametrize("price", [5e4, 1e15])
def test_no_cost_buys_a_violation(spec, price):
    result = sampled(rollahead.ModelEnv(Dare(price)), spec, 1)
    assert (result.mean_cost, result.notes) == (price, {})
    decision = first_decision(rollahead.ModelEnv(Dare(price, least=1)), spec)
    assert decision.action == 1 and decision.notes and decision.violations.min() == 1


def test_a_users_violation_is_reported():
    env = rollahead.ModelEnv(Dare())
    for exact in (False, True):
        result = rollahead.evaluate(env, make_agent("base", env), 3, exact=exact)
        assert list(result.notes) == ["the state left its bounds"]
    assert rollahead.forward_dp(env.model).controls.tolist() == [1]


class Ledge:
    """The further right, the better, but the ledge ends at 0.3."""

    start, controls = 0.0, spaces.Box(-1, 1, ())

    def __init__(self, gain=1e6, edge=0.3, fall=0.0):
        self.gain, self.edge, self.fall = gain, edge, fall

    def step(self, x, u, w):
        return x + u, -self.gain * u + (self.fall if x + u > self.edge else 0), True

    def base_policy(self, x):
        return 0.9

    def violation(self, x):
        return 0 if self.fall else max(0.0, x - self.edge)


@pytest.mark.parametrize("spec", ["cem:lookahead=1", "mppi:lookahead=1", "rollout"])
def test_a_continuous_control_stays_inside(spec):
    decision = first_decision(plain_env(Ledge()), spec)
    assert 0.29 < float(decision.action[0]) <= 0.3 and not decision.notes
    hopeless = first_decision(plain_env(Ledge(edge=-2)), spec)
    assert hopeless.action[0] < -0.99 and hopeless.notes
    assert not getattr(hopeless, "feasible", False)


class Cliff(Ledge):
    def step(self, x, u, w):
        crashes = x + u > self.edge
        return x + u, math.inf if crashes else -(x + u), crashes


@pytest.mark.parametrize("spec", ["cem", "mppi", "cem:simulations=2", "rollout:horizon=0"])
def test_a_crash_that_costs_infinity_is_avoided(spec):
    assert -1.5 <= played(Cliff(fall=math.inf), spec, limit=5).mean_cost < -0.5


def test_a_large_delta_finds_the_safe_way_that_the_base_policy_misses():
    class Detour:
        start, controls = "", "ab"

        def step(self, path, control, w):
            return path + control, 5 * (path + control == "a"), len(path) == 1

        def violation(self, path):
            return path == "ba"

        def base_policy(self, path):
            return "a"

    assert played(Detour(), "incremental:delta=1e9").mean_cost == 0
    assert (
        played(Detour(), "incremental:delta=0").mean_cost == played(Detour(), "rollout").mean_cost
    )


# Options.


def test_adaptive_estimates_beside_a_base_control_that_costs_infinity():
    class Three:
        start, controls = 0, (math.inf, 1, 1000)

        def disturbance(self, state, control, rng):
            return rng.random()

        def step(self, state, control, w):
            return 0, control, True

        def base_policy(self, state):
            return math.inf

    decision = first_decision(plain_env(Three()), "rollout:adaptive=true")
    assert decision.q_factors.tolist() == list(Three.controls)


def test_simulations_take_effect_on_a_small_problem():
    few, many = (first_decision(make("Parking"), "rollout", simulations=n) for n in (16, 1024))
    assert few.std_errors.max() > 4 * many.std_errors.max() > 0


def test_adaptive_takes_effect_with_several_bases():
    class Layers(Counted, RandomLayers):
        move, policies = RandomLayers.step, {"zero": lambda state: 0}

    steps = []
    for adaptive in (False, True):
        env = plain_env(problem := Layers(0))
        first_decision(env, "rollout:base=base+zero,simulations=128", adaptive=adaptive)
        steps.append(problem.steps)
    assert steps[1] < steps[0]


@pytest.mark.parametrize("agent", ["rollout", "mcts:lookahead=1"])
def test_a_terminal_value_without_a_horizon_applies_at_once(agent):
    env = make("Parking")
    alone = first_decision(env, agent, terminal="threshold")
    explicit = first_decision(env, "rollout:terminal=threshold,horizon=0")
    assert alone.q_factors == pytest.approx(explicit.q_factors)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("rollout:expectation=exact,simulations=16", "runs no simulations"),
        ("rollout:expectation=exact,adaptive=true", "way to sample"),
        ("rollout:expectation=nominal,adaptive=true", "way to sample"),
        ("rollout:simplified=true,adaptive=true", "one at a time"),
        ("mcts:expectation=sample,base=first-free+threshold", "several base policies"),
    ],
)
def test_an_option_that_could_have_no_effect_is_refused(spec, cause):
    with pytest.raises(InputError, match=cause):
        make_agent(spec, make("Parking"))


def test_exact_evaluation_does_not_ignore_simulations():
    with pytest.raises(InputError, match="must sample"):
        exact_cost(make("Parking"), "rollout:simulations=16")


@pytest.mark.parametrize("agent", ["cem", "mpc", "optimal", "random"])
def test_any_agent_takes_an_opener(agent):
    env = make("LinearQuadratic")
    opening, (observation, _) = make_agent(agent, env, opener=0.25), env.reset(seed=0)
    assert opening.act(observation) == 0.25
    assert opening.act(env.step([0.25])[0]) != 0.25


# The cap on simulations.


class Bill:
    """Pay 1 now and end a stage later, or put it off and get a bill of 100."""

    start, controls = 0, ("later", "pay")

    def __init__(self, due, base="pay", interest=0.0, max_stages=1000):
        self.due, self.base, self.interest, self.max_stages = due, base, interest, max_stages

    def legal(self, stage):
        return self.controls[: 1 if stage else 2]

    def step(self, stage, control, w):
        if control == "pay" or stage < 0:
            return -1, int(stage == 0), stage < 0
        return stage + 1, 100 if stage == self.due else -self.interest, stage == self.due

    def base_policy(self, stage):
        return "later" if stage else self.base


SIMULATING = [
    *ROLLOUTS,
    *("rollout:simplified=true,expectation=sample", "mcts:expectation=sample,simulations=8"),
    *("deepening:lookahead=2", "incremental:lookahead=2"),
]


@pytest.mark.parametrize("spec", SIMULATING)
@pytest.mark.parametrize(
    "bill",
    [
        Bill(1500),
        Bill(30, base="later", max_stages=20),
        Bill(30, interest=0.01, max_stages=20),
        Bill(10**7, max_stages=20),
    ],
)
def test_a_bill_beyond_the_cap_is_not_taken_for_free(spec, bill):
    agent = make_agent(spec, plain_env(bill))
    assert agent.act(0) == agent(np.array([0], object))[0] == 1


@pytest.mark.parametrize("spec", SIMULATING)
def test_a_violation_beyond_the_cap_does_not_pass_for_safe(spec):
    bill = Bill(30, interest=-1, max_stages=20)
    bill.violation = lambda stage: {-1: 1, 30: 50}.get(stage, 0)
    assert make_agent(spec, plain_env(bill)).act(0) == 1


def test_a_simulation_that_goes_on_gaining_wins():
    endless = Bill(10**7, interest=1.0, max_stages=20)
    assert make_agent("rollout:expectation=sample", plain_env(endless)).act(0) == 0


@pytest.mark.parametrize("spec", ["rollout:expectation=sample", "deepening"])
@pytest.mark.parametrize("period", [1, 3])
def test_idling_for_ever_is_free(spec, period):
    class Idle(Counted, Bill):
        def move(self, stage, control, w):
            return stage % period + 1, 5 * (control == "pay"), control == "pay"

    env = plain_env(problem := Idle(None, max_stages=100))
    assert by_control(env, first_decision(env, spec)) == {"pay": 5, "later": 0}
    assert problem.steps < 2000


# One legal control.


class Corridor(Counted):
    start, controls = 0, ("on", "back")

    def legal(self, state):
        return ["on"]

    def move(self, state, control, w):
        return state + 1, 1, state == 99


class WindyCorridor(Corridor):
    def disturbance(self, state, control, rng):
        return rng.random()


@pytest.mark.parametrize(
    ("problem", "spec"),
    [
        *itertools.product(
            [WindyCorridor], ["rollout", "rollout:lookahead=2", "mcts:simulations=8"]
        ),
        *itertools.product([Corridor], ["rollout:fortified=true", "deepening", "incremental"]),
    ],
)
def test_one_legal_control_takes_no_simulation(problem, spec):
    env = plain_env(corridor := problem())
    agent = make_agent(spec, env)
    assert agent.act(0) == agent(np.array([0], object))[0] == corridor.steps == 0
    assert rollahead.evaluate(env, agent, 1).mean_cost == corridor.steps == 100
    assert by_control(env, agent.decide(97)) == {"on": 3}


# Exact DP.


def test_the_work_of_exact_dp_barely_depends_on_the_discount(monkeypatch):
    sweeps = []
    for module in (markov_chain, sys.modules[rollahead.policy_iteration.__module__]):
        monkeypatch.setattr(module, "check_time", lambda: sweeps.append(1))
    for discount in (0.99, 0.9999, 0.999999):
        model = LostSales(lead_time=2, demand=poisson(5).pmf(range(30)), discount=discount)
        table = rollahead.tabulate(model)
        sweeps.clear()
        best = rollahead.optimistic_policy_iteration(table)
        solving = len(sweeps)
        base = rollahead.evaluate_policy(table, "base-stock")
        assert len(sweeps) - solving < solving < 2000
        assert best.values[0] < base.values[0]
    assert (1 - discount) * best.values[0] == pytest.approx(4.40, abs=0.005)  # Zipkin's optimum


def test_a_hopeless_size_is_refused_after_few_steps():
    class Counting(rollahead.ModelWrapper):
        steps = 0

        def step(self, states, controls, w):
            self.steps += len(states)
            return self.original.step(states, controls, w)

    model = Counting(rollahead.TravelingSalesman())
    with pytest.raises(rollahead.TooLargeError, match="states"):
        make_agent("optimal", model).act(
            model.observe(model.initial(np.random.default_rng(1), 1))[0]
        )
    assert model.steps < 400_000


# Controls that do not start at 0.


class Walk(rollahead.FiniteModel):
    """From 2, reach 0 in steps of -1, 0 or 1."""

    control_space, observation_space = spaces.Discrete(3, start=-1), spaces.Discrete(4)

    def __init__(self):
        def dawdle(states):
            return np.where(states == 2, 1, -1)

        dawdle.best = lambda states, count: np.tile([-1, 1, -1][:count], (len(states), 1))
        self.policies = {"dawdle": dawdle}

    def initial(self, rng, count):
        return np.full(count, 2)

    def starts(self):
        return np.array([2]), np.ones(1)

    outcomes = Dare.outcomes

    def legal(self, states):
        return np.column_stack([states > 0, states > 9, states < 3])

    def step(self, states, controls, w):
        return (
            np.where(states == 3, 1, states + controls),
            np.ones(len(states)),
            states + controls == 0,
        )


@pytest.mark.parametrize(
    "spec", [*ROLLOUTS, *SEARCHES, "optimal", "rollout:shortlist=2", "rollout:base=random"]
)
def test_controls_may_start_anywhere(spec):
    rollahead.check_model(Walk())
    env = rollahead.ModelEnv(Walk())
    assert first_decision(env, spec).action == -1
    assert sampled(env, spec, 1).mean_cost == 2
    vector = env.vector(2)
    vector.reset(seed=0)
    assert vector.step(np.array([-1, 1]))[0].tolist() == [1, 3]


# Public names.


def test_help_works_without_the_learning_extra():
    absent = ["stable_baselines3", "sb3_contrib", "torch", "pettingzoo", "transformers"]
    code = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
    code += "import rollahead; help(rollahead); from rollahead import *"
    done = subprocess.run(
        [sys.executable, "-P", "-c", code], capture_output=True, text=True, cwd=ROOT
    )
    assert "make_agent(" in done.stdout and not done.returncode, done.stderr


def test_there_is_one_infeasible_error():
    with pytest.raises(rollahead.InfeasibleError):
        rollahead.minimize([[0]], lambda _: (0,), lambda _: 0, feasible=lambda _: False)
    assert rollahead.discrete.InfeasibleError is rollahead.InfeasibleError
