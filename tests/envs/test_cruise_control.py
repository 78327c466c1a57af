import gymnasium as gym
import numpy as np
import pytest

import rollahead
from rollahead import InputError, make_agent, newton
from rollahead.core.numerics import noise
from rollahead.core.problems.plants import Plants, regulate

ADAPTIVE = ["adaptive-lqr", "adaptive-rollout", "adaptive-rollout:refresh=10", "belief-lookahead"]
REFERENCE_PI = "pid:kp=0.18,ki=0.04,kd=0"


def make(**options):
    return gym.make("rollahead/CruiseControl-v0", **options)


def run(spec, episodes=60, **options):
    env = make(**options)
    return rollahead.evaluate(env, make_agent(spec, env), episodes, seed=1)


def test_the_published_costs_of_the_yardsticks():
    oracle, pi = run("oracle", 800), run(REFERENCE_PI, 800)
    assert oracle.mean_cost == pytest.approx(19.12, abs=oracle.ci95 + 0.35)
    gap = oracle.gain_over(pi)
    assert gap.mean == pytest.approx(32.09 - 19.12, abs=gap.ci95 + 0.2)


@pytest.mark.parametrize("spec", ADAPTIVE)
def test_each_adaptive_agent_beats_pid_and_nears_the_oracle(spec):
    result = run(spec)
    gain = result.gain_over(run("pid"))
    assert gain.mean > gain.ci95
    assert 0 < run("oracle").gain_over(result).mean < 3.8


def test_exact_readings_close_most_of_the_gap():
    informed = run("adaptive-lqr", parameter_noise=0)
    assert run("oracle", parameter_noise=0).gain_over(informed).mean < 0.5


def test_the_closed_form_gain_solves_the_riccati_equation():
    plants = Plants(*np.array([[21.0], [20], [0.95], [3]]))
    control, gain, _ = regulate(plants, 2.0)
    assert gain == pytest.approx(newton.optimum(newton.problem(0.95, 3, 1, 2)).gain)
    assert control == pytest.approx(0.05 * 20 / 3 + gain)


def test_the_compiled_loop_equals_stepping():
    model = make(parameter_noise=0.1, p_change=0.2, horizon=30).unwrapped.model
    policy, streams = model.policies["robust"], noise.streams(0, 0, 50)
    start = model.initial(np.random.default_rng(0), 1)
    states, controls, total = start.repeat(50, axis=0), np.full((50, 1), 0.3), 0
    for stage in range(30):
        w = model.disturbance(states, controls, noise.draw(streams, stage, model.noise_size))
        states, costs, _ = model.step(states, controls, w)
        controls, total = policy(states), total + costs
    np.testing.assert_allclose(
        model.simulation_loop(policy).kernel(start, np.full((1, 1), 0.3), streams, 99)[0][0], total
    )


def test_the_estimator_stays_sound_at_constant_speed():
    env = make(horizon=10_000, p_change=0)
    agent = make_agent("adaptive-lqr", make(horizon=10_000).unwrapped.model)
    observation, _ = env.reset(seed=0)
    for stage in range(10_000):
        observation, *_ = env.step(agent.act(observation))
        if stage % 500 == 499:
            covariance = agent.observer.covariance
            np.testing.assert_allclose(covariance, covariance.T)
            assert 0 < np.linalg.eigvalsh(covariance)[0] < np.trace(covariance) < 9.1
            assert abs(observation[2]) < 0.5


def test_a_saturated_throttle_does_not_wind_up():
    env = make(target_range=500, p_change=0)
    agent, (observation, _) = make_agent("pid", env), env.reset(seed=0)
    agent.act(observation)
    start = agent.integral
    for _ in range(150):
        observation, *_ = env.step(np.zeros(1))
        assert agent.act(observation) == [1]
    assert agent.integral == start


def test_only_the_oracle_depends_on_the_truth():
    envs = [make(sensor_noise=0, target_range=20) for _ in range(2)]
    first, second = (env.reset(seed=seed)[0] for seed, env in enumerate(envs))
    np.testing.assert_array_equal(first, second)
    for spec in [*ADAPTIVE, "pid", "base", "oracle"]:
        agents = [make_agent(spec, env) for env in envs]
        differ = agents[0].act(first) != agents[1].act(second)
        assert differ == agents[0].privileged == (spec == "oracle")


def test_the_oracle_refuses_another_environments_observation():
    env = make()
    env.reset(seed=0)
    with pytest.raises(InputError, match="attach"):
        make_agent("oracle", env).act(make().reset(seed=1)[0])


@pytest.mark.parametrize(
    "options",
    [
        {"process_noise": 0, "sensor_noise": 0},
        {"a_range": 0.9, "b_range": 3},
        {"p_change": 1},
        {"p_change": 0},
    ],
)
def test_extreme_options_give_finite_costs(options):
    assert np.isfinite([run(spec, 2, **options).mean_cost for spec in ADAPTIVE]).all()
