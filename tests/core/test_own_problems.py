"""check_model, register, continuous controls, and `module:name`."""

import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import SMALL_GRID, Bet, Line, Loop, exact_cost, first_decision, make, plain_env

import rollahead
from rollahead import InputError, check_model


class Die(rollahead.FiniteModel):
    """A counter that rises by the control and by a biased coin."""

    control_space, noise_size = spaces.Discrete(2), 1
    observation_space = spaces.Box(0, 9, (2,), np.int64)

    def initial(self, rng, count):
        return np.zeros((count, 2), np.int64)

    def starts(self):
        return np.zeros((1, 2), np.int64), np.ones(1)

    def outcomes(self, states, controls):
        count = len(states)
        rows = np.arange(count).repeat(2)
        return rollahead.Outcomes(rows, np.tile([0, 1], count), np.tile([0.3, 0.7], count))

    def disturbance(self, states, controls, noise):
        return (noise[:, 0] > 0.3).astype(int)

    def step(self, states, controls, w):
        after = states + np.column_stack([controls, w])
        return after, 1.0 * w, after.sum(axis=1) > 5


def stepping(change):
    """A `step` whose result is changed."""
    return {"step": lambda self, states, u, w: change(states, *Die.step(self, states, u, w))}


def in_place(states, after, costs, done):
    states[:] = after
    return after, costs, done


def short_outcomes(self, states, controls):
    listed = Die.outcomes(self, states, controls)
    return listed._replace(probabilities=0.9 * listed.probabilities)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"outcomes": short_outcomes}, "sum to 0.9"),
        ({"starts": lambda self: (np.zeros((1, 2), int), np.array([0.5]))}, "sum to 0.5"),
        ({"starts": lambda self: (np.ones((1, 2), int), np.ones(1))}, "initial disagrees"),
        ({"disturbance": lambda s, x, u, noise: 1 * (noise[:, 0] > 0.4)}, "Sampling disagrees"),
        ({"disturbance": lambda s, x, u, noise: 2 * (noise[:, 0] > 0.3)}, "Sampling disagrees"),
        (
            {
                "disturbance": lambda s, x, u, noise: np.random.default_rng().integers(
                    2, size=len(x)
                )
            },
            "disturbance has hidden randomness",
        ),
        (stepping(lambda x, y, c, d: (y, c + random.random(), d)), "step has hidden randomness"),
        (stepping(in_place), "step changes its arguments"),
        (stepping(lambda x, y, c, d: (y.T, c, d)), r"next states must have the shape \(7, 2\)"),
        (stepping(lambda x, y, c, d: (y, c[:, None], d)), r"costs must have the shape \(7,\)"),
        (stepping(lambda x, y, c, d: (y, 1.0, d)), "costs must be a NumPy array"),
        (stepping(lambda x, y, c, d: (y, c, 1 * d)), "done must be Boolean"),
        (stepping(lambda x, y, c, d: (y, c)), "step must return"),
        (stepping(lambda x, y, c, d: (1.0 * y, c, d)), "int64 into float64"),
        (stepping(lambda x, y, c, d: (y, c * np.nan, d)), "NaN"),
        (stepping(lambda x, y, c, d: (y, c + y.sum(), d)), "mixes the rows"),
        ({"observation_space": spaces.Box(0, 2, (2,), np.int64)}, "outside observation_space"),
        ({"observe": lambda self, states: states[:, ::-1].copy()}, "not the inverse"),
        ({"legal": lambda self, states: np.zeros((len(states), 2), bool)}, "allows no control"),
        ({"policies": {"greedy": lambda states: np.full(len(states), 2)}}, "policy greedy"),
        ({"values": {"guess": lambda states: states}}, "value guess must have the shape"),
        ({"control_space": None}, "needs control_space"),
        ({"discount": 1.5}, "discount"),
    ],
)
def test_a_mistake_in_a_batch_model_is_named(members, cause):
    with pytest.raises(InputError, match=cause):
        check_model(type("Faulty", (Die,), members)())


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"outcomes": lambda self, x, u: [(True, 0.5), (False, 0.4)]}, "sum to 1"),
        ({"disturbance": lambda self, x, u, rng: rng.random() < 0.3}, "Sampling disagrees"),
        ({"step": lambda self, x, u, w: (0, random.random(), w)}, "hidden randomness"),
        ({"base_policy": lambda self, x: "wiat"}, "not among the controls"),
    ],
)
def test_a_mistake_in_a_plain_class_is_named(members, cause):
    with pytest.raises(InputError, match=cause):
        check_model(type("Faulty", (Loop,), members)(0.5))


def test_right_models_pass():
    envs = [
        make("Parking"),
        make("SpidersAndFlies", **SMALL_GRID),
        make("Wordle", answers=["cat", "cow", "dog"], guesses=["cod"]),
        make("LinearQuadratic"),
        make("CruiseControl"),
    ]
    derived = [rollahead.model_of(gym.make(name)) for name in ("FrozenLake-v1", "Pendulum-v1")]
    for model in (Die(), Bet(), Line((5, 5)), *envs, *derived):
        assert check_model(model, stages=8) is None


@pytest.fixture
def registry():
    before = dict(gym.registry)
    yield
    gym.registry.clear()
    gym.registry.update(before)


def test_a_registered_class_takes_keywords(registry):
    name = rollahead.register("Loop-v0", Loop, max_episode_steps=3, p_end=0.5)
    assert exact_cost(gym.make(name), "base") == pytest.approx(1 + 0.5 + 0.25)
    env = gym.make(name, p_end=0, render_mode="ansi")
    assert rollahead.evaluate(env, rollahead.make_agent("base", env), 1).mean_cost == 3
    assert "stage 3" in env.render()
    with pytest.raises(InputError, match="Did you mean 'p_end'"):
        gym.make(name, pend=1)


def test_a_registered_model_passes_the_checker_and_can_be_replaced(registry):
    from gymnasium.utils.env_checker import check_env

    rollahead.register("Die-v0", Bet())
    check_env(gym.make(rollahead.register("Die-v0", Die())).unwrapped)
    assert gym.make_vec("Die-v0", 2).reset(seed=0)[0].shape == (2, 2)


@pytest.mark.parametrize(
    ("name", "problem", "cause"),
    [
        ("CartPole-v1", Die, "belongs to another"),
        ("my problem", Die, "an id such as"),
        (Die, "Die-v0", "an id such as"),
        ("Die-v0", 3, "needs step"),
    ],
)
def test_register_refuses(registry, name, problem, cause):
    with pytest.raises(InputError, match=cause):
        rollahead.register(name, problem)


class Steer:
    """One stage of x' = x + u, at the cost x'² + u². The best control is -x / 2."""

    start = 1.0

    def __init__(self, shape):
        self.controls = spaces.Box(-2, 2, shape)

    def step(self, x, u, w):
        assert np.shape(u) == self.controls.shape
        return x, float(np.sum((x + u) ** 2 + u**2)), True

    def base_policy(self, x):
        return np.full(self.controls.shape, -9.0)


@pytest.mark.parametrize("shape", [(), (1,), (2,)])
@pytest.mark.parametrize("agent", ["rollout", "cem:lookahead=1", "mppi:lookahead=1"])
def test_a_plain_class_with_continuous_controls(shape, agent):
    check_model(Steer(shape), stages=2)
    assert first_decision(plain_env(Steer(shape)), agent).action == pytest.approx(-0.5, abs=0.03)


def test_a_continuous_policy_is_clipped_and_a_box_must_be_bounded():
    assert first_decision(plain_env(Steer(())), "base").action == -2
    problem = Steer(())
    problem.controls = spaces.Box(-np.inf, np.inf, (1,))
    with pytest.raises(InputError, match="finite bounds"):
        rollahead.lift(problem)


def test_an_object_with_predict_is_a_base_policy():
    class Left:
        def predict(self, observations, deterministic):
            return np.zeros(len(observations), int), None

    env = gym.make("CartPole-v1")
    ours, plain = (first_decision(env, "rollout", base=x) for x in (Left(), lambda seen: 0))
    assert np.array_equal(ours.q_factors, plain.q_factors)


def test_a_folder_is_read_as_a_training_run_unless_a_policy_has_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("first-free", "rollouts"):
        (tmp_path / name).mkdir()
    assert exact_cost(make("Parking", spots=2, deadline=2), "rollout:base=first-free") > 0
    for spec in ("rollout:base=rollouts", "rollout:horizon=0,terminal=rollouts"):
        with pytest.raises(InputError, match="trained agent"):
            rollahead.make_agent(spec, make("Parking"))
