"""A class gives the same numbers compiled or not, for every planner and kind of state."""

import ast
import copy
import functools
import pickle

import compiled_problems as problems
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rollahead
from rollahead import evaluate, make_agent
from rollahead.core.compiler.aliasing import assigns_without_aliases

FINITE = ["Shop", "Gambler", "Maze", "Queues", "Network", "Reservoir", "SlowLine"]
ALL = [*FINITE, "Pendulum", "Boat"]


@functools.cache
def pair(name):
    """The environment in Python, and compiled."""
    kind = getattr(problems, name)
    return [rollahead.ModelEnv(rollahead.lift(kind(compiled=each))) for each in (False, True)]


def decisions(name, spec, seed=0, stages=0, **options):
    """Each form's decision, after the same random stages."""
    for env in pair(name):
        observation, _ = env.reset(seed=seed)
        player = make_agent("random", env, seed=seed)
        for _ in range(stages):
            after, _, done, *_ = env.step(player.act(observation))
            if done:
                break
            observation = after
        yield make_agent(spec, env, seed=seed, **options).decide(observation)


def assert_same(one, other):
    np.testing.assert_allclose(other.controls, one.controls, atol=1e-5)
    np.testing.assert_allclose(other.q_factors, one.q_factors, rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(other.violations, one.violations, rtol=1e-9)
    assert other.notes == one.notes


@pytest.mark.parametrize("name", ALL)
@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32),
    stages=st.integers(0, 4),
    simulations=st.integers(1, 12),
    horizon=st.none() | st.integers(0, 3),
    threads=st.integers(1, 3),
)
def test_sampled_q_factors(name, seed, stages, simulations, horizon, threads):
    options = {"simulations": simulations, "horizon": horizon, "threads": threads}
    in_python, compiled = decisions(name, "rollout", seed, stages, **options)
    if name in FINITE:
        assert_same(in_python, compiled)
    else:  # later rounds of the search follow ties that rounding breaks
        np.testing.assert_allclose(compiled.q_factors[:11], in_python.q_factors[:11], rtol=1e-9)
        np.testing.assert_allclose(compiled.q_factors.min(), in_python.q_factors.min(), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "spec"),
    [
        ("Shop", "optimal"),
        ("Shop", "rollout:lookahead=2"),
        ("Shop", "rollout:lookahead=2,simulations=6,horizon=2,terminal=stock"),
        ("Shop", "rollout:base=base+top-up,shortlist=3,simulations=9"),
        ("Shop", "rollout:expectation=nominal"),
        ("Shop", "rollout:adaptive=true,simulations=32"),
        ("Shop", "rollout:base=random"),
        ("Shop", "mcts:simulations=100,wave=16"),
        ("Shop", "mcts:simulations=300,wave=32,expectation=sample,horizon=1,terminal=stock"),
        ("Gambler", "mcts:simulations=600,wave=64,lookahead=3"),
        ("Gambler", "optimal"),
        ("Gambler", "rollout:base=random,simulations=8"),
        ("Maze", "mcts:simulations=64,wave=16"),
        ("Network", "multiagent-rollout:simulations=8"),
        ("Network", "multiagent-rollout:simulations=8,base=random"),
        ("SlowLine", "rollout:fortified=true"),
        ("SlowLine", "rollout:fortified=true,base=random,simulations=5"),
        ("SlowLine", "deepening"),
        ("SlowLine", "incremental"),
    ],
)
def test_every_planner(name, spec):
    assert_same(*decisions(name, spec, seed=3))


@pytest.mark.parametrize("spec", ["cem", "mppi"])
def test_shooting(spec):
    in_python, compiled = decisions("Pendulum", spec, lookahead=3, samples=16, iterations=2)
    np.testing.assert_allclose(compiled.planned_controls, in_python.planned_controls, atol=1e-6)


@pytest.mark.parametrize("name", ALL)
def test_episodes_and_their_observations(name):
    results = [evaluate(env, make_agent("base", env), 5) for env in pair(name)]
    np.testing.assert_allclose(results[1].costs, results[0].costs, rtol=1e-9)
    in_python, compiled = (env.state for env in pair(name))
    assert type(compiled) is type(in_python)
    model = pair(name)[1].model
    assert model.pack([compiled]).tobytes() == model.pack([in_python]).tobytes() or name == "Boat"


@pytest.mark.parametrize("name", ["Shop", "Maze", "Queues", "Network"])
def test_the_python_loop_equals_stepping_a_batch(name):
    class Stepped(rollahead.ModelWrapper):
        def simulation_loop(self, policy):
            return None

    env = pair(name)[0]
    observation, _ = env.reset(seed=0)
    models = env.model, Stepped(env.model)
    assert_same(*(make_agent("rollout:simulations=9", x).decide(observation) for x in models))


@pytest.mark.parametrize(
    ("lines", "is_safe"),
    [
        ("x.a = 1; x.b += x.a; return x, cost(x), x.done()", True),
        ("y = copy.copy(x); y.a = x.a + 1; return y, 0, False", True),
        ("y = x; x.a = 1; return x, y.a, False", False),
        ("y = best(x, x); x.a = 1; return x, y.a, False", False),
        ("y = x.itself(); x.a = 1; return x, y.a, False", False),
        ("both = [x] + [x]; x.a = 1; return x, both[0].a, False", False),
        ("part = x.inner; part.a = 1; return x, 0, False", False),
        ("x.inner.a = 1; return x, 0, False", False),
        ("w.a = 1; return x, 0, False", False),
    ],
)
def test_an_assignment_becomes_a_new_object_only_where_nothing_can_tell(lines, is_safe):
    step = ast.parse(f"def step(self, x, u, w): {lines}").body[0]
    assert assigns_without_aliases(step) == is_safe


def test_exact_dp_has_the_gamblers_known_value():
    """With the odds against, bold play is optimal: from half the goal, stake it all."""
    solution = rollahead.policy_iteration(pair("Gambler")[1].model)
    assert solution.cost_to_go([6, 3, 9]) == pytest.approx([0.6, 1 - 0.4**2, 0.6**2])


def test_the_best_of_many_completions_is_found_and_kept():
    env = pair("SlowLine")[1]
    optimum = evaluate(env, make_agent("optimal", env), 1).mean_cost
    agent = make_agent("rollout:base=random,fortified=true,simulations=200", env)
    assert agent.decide(env.reset()[0]).q_factors.min() == optimum
    assert evaluate(env, agent, 3).costs.tolist() == [optimum] * 3


def test_feasible_gets_the_classes_own_last_state():
    env = pair("SlowLine")[1]
    seen = []
    make_agent("rollout", env, feasible=lambda end: seen.append(end) or True).act(env.reset()[0])
    assert {end[1:] for end in seen} == {(1, 1, 1, 1, 1)}


def test_an_outside_function_is_compiled_or_says_why_not():
    level = 3
    calls = []

    def compilable(state):
        return max(level - state[1], 0)

    def counting(state):
        calls.append(state)
        return compilable(state)

    in_python, compiled = decisions("Shop", "rollout:simulations=4", base=compilable)
    assert_same(in_python, compiled)
    _, slow = decisions("Shop", "rollout:simulations=4", base=counting)
    assert slow.q_factors == pytest.approx(compiled.q_factors)
    assert "counting runs in Python" in slow.notes[0]
    assert "calls.append(state)" in slow.notes[0]


def test_a_batched_function_gets_the_classes_own_states():
    def guess(states):
        return np.array([2.0 * stock for _, stock in states])

    guess.batched = True
    assert_same(*decisions("Shop", "rollout:simulations=4,horizon=1", terminal=guess))


def test_an_agent_and_a_solution_serve_as_base_and_terminal():
    found = []
    for env in pair("Shop"):
        solution = rollahead.backward_dp(rollahead.tabulate(env.model))
        agent = make_agent("rollout", env, base="rollout", horizon=1, terminal=solution.cost_to_go)
        found.append(agent.decide((0, 0)))
    assert_same(*found)


def test_unfolding():
    models = [rollahead.unfold(env.model) for env in pair("Network")]
    envs = map(rollahead.ModelEnv, models)
    costs = [evaluate(env, make_agent("rollout:simulations=2", env), 1).costs for env in envs]
    np.testing.assert_allclose(*costs)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies(duplicate):
    env = pair("Network")[1]
    agent = make_agent("multiagent-rollout:simulations=4", env)
    costs = evaluate(env, agent, 2).costs
    assert evaluate(*duplicate((env, agent)), 2).costs.tolist() == costs.tolist()


def test_workers():
    env = pair("Gambler")[1]
    agent = make_agent("rollout:simulations=8", env)
    assert evaluate(env, agent, 8, jobs=2).costs.tolist() == evaluate(env, agent, 8).costs.tolist()


@pytest.mark.parametrize("name", ["Shop", "Gambler", "Boat"])
def test_check_model_passes_them(name):
    rollahead.check_model(pair(name)[1])


@pytest.mark.parametrize("name", ["Shop", "Gambler", "Boat"])
def test_check_model_checks_a_wrapper_and_not_what_it_wraps(name):
    class Scaled(rollahead.ModelWrapper):
        factor = 2.0

        def step(self, states, controls, w):
            after, costs, done = self.original.step(states, controls, w)
            return after, self.factor * costs, done

    for env in pair(name):
        wrapper = Scaled(env.model)
        rollahead.check_model(wrapper)
        wrapper.factor = np.nan
        with pytest.raises(rollahead.InputError, match="NaN"):
            rollahead.check_model(wrapper)
