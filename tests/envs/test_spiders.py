import numpy as np
import pytest
from helpers import SMALL_GRID, agrees, exact_cost, make, sampled
from hypothesis import given
from hypothesis import strategies as st

import rollahead
from rollahead.core.numerics import noise

STEPS = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]


def moved(cell, move, size):
    return tuple(min(max(x + dx, 0), size - 1) for x, dx in zip(cell, STEPS[move], strict=True))


def naive_step(spiders, flies, control, w, size):
    """A caught fly is None."""
    spiders = [moved(cell, move, size) for cell, move in zip(spiders, control, strict=True)]
    flies = [
        None if cell is None or cell in spiders else moved(cell, move, size)
        for cell, move in zip(flies, w, strict=True)
    ]
    return spiders, [None if cell in spiders else cell for cell in flies]


def naive_chase(spider, flies):
    gaps = [(fly[0] - spider[0], fly[1] - spider[1]) for fly in flies if fly]
    rows, cols = min(gaps, key=lambda gap: abs(gap[0]) + abs(gap[1]))
    return STEPS.index((np.sign(rows), 0) if abs(rows) >= abs(cols) else (0, np.sign(cols)))


def pieces(model, states):
    cells = [tuple(cell) for cell in states[0].reshape(-1, 2).tolist()]
    flies = [cell if cell[0] < model.size else None for cell in cells[model.spiders :]]
    return cells[: model.spiders], flies


@given(
    size=st.sampled_from([3, 4, 7, 128, 129, 300]),
    spiders=st.integers(1, 4),
    flies=st.integers(1, 4),
    seed=st.integers(0, 1000),
)
def test_rules_policy_and_observation_match_a_naive_reference(size, spiders, flies, seed):
    model, rng = (
        rollahead.SpidersAndFlies(size, spiders, flies, "random"),
        np.random.default_rng(seed),
    )
    states = model.initial(rng, 1)
    for _ in range(20):
        hunters, prey = pieces(model, states)
        chase = model.policies["nearest-fly"](states)[0]
        assert chase.tolist() == [naive_chase(spider, prey) for spider in hunters]
        assert np.array_equal(model.state_of(model.observe(states)), states)
        control, w = rng.integers(5, size=spiders), rng.integers(5, size=flies, dtype=np.uint8)
        states, costs, done = model.step(states, control[None], w[None])
        expected = naive_step(hunters, prey, control, w, size)
        assert pieces(model, states) == expected
        assert (costs[0], done[0]) == (1, not any(expected[1]))
        if done[0]:
            break


@pytest.mark.parametrize("size", [128, 129, 1000])
def test_a_fly_in_the_opposite_corner_is_chased(size):
    env = make("SpidersAndFlies", size=size, spiders=1, flies=1)
    observation, _ = env.reset(options={"flies": [[size - 1, size - 1]]})
    assert rollahead.make_agent("base", env).act(observation).tolist() == [2]


@pytest.mark.parametrize(
    ("options", "stages", "longest"),
    [
        ({}, 1000, 30),
        ({}, 20, 20),
        ({"size": 100, "spiders": 1, "flies": 6}, 1000, 257),
        ({"size": 200, "spiders": 2, "flies": 3}, 300, 300),
    ],
)
def test_compiled_simulation_equals_stepping_the_model(options, stages, longest):
    model, rng = rollahead.SpidersAndFlies(**options), np.random.default_rng(0)
    policy, streams = model.policies["nearest-fly"], noise.streams(7, 0, 150)
    starts, firsts = model.initial(rng, 3), rng.integers(5, size=(3, model.spiders))
    costs, unfinished = model.simulation_loop(policy).kernel(starts, firsts, streams, stages)

    states, controls, shared = starts.repeat(150, 0), firsts.repeat(150, 0), np.tile(streams, 3)
    expected, going = np.zeros(450), np.ones(450, bool)
    for stage in range(stages):
        w = model.disturbance(states, controls, noise.draw(shared, stage, model.noise_size))
        states, paid, done = model.step(states, controls, w)
        expected += paid * going
        going, controls = going & ~done, policy(states)
    assert expected.max() >= longest
    assert np.array_equal(costs.ravel(), expected)
    assert unfinished == going.sum()


def test_a_subclass_is_simulated_by_its_own_rules():
    class Dear(rollahead.SpidersAndFlies):
        def step(self, states, controls, w):
            after, costs, done = super().step(states, controls, w)
            return after, 2 * costs, done

    models = [maker(spiders=2) for maker in (rollahead.SpidersAndFlies, Dear)]
    observation, _ = rollahead.ModelEnv(models[0]).reset(seed=0)
    cheap, dear = (rollahead.Rollout(model).decide(observation).q_factors for model in models)
    assert dear == pytest.approx(2 * cheap)


@pytest.mark.parametrize(
    ("size", "agent", "cost"),
    [
        (4, "base", 2.9910450),
        (4, "multiagent-rollout", 2.6197459),
        (5, "base", 3.8266839),
        (5, "multiagent-rollout", 3.3576989),
    ],
)
def test_exact_costs(size, agent, cost):
    env = make("SpidersAndFlies", **SMALL_GRID | {"size": size})
    assert exact_cost(env, agent) == pytest.approx(cost, abs=1e-6)


@pytest.mark.parametrize(
    ("agent", "cost"),
    [
        ("base", 2.9910450),
        ("multiagent-rollout:expectation=exact", 2.6197459),
        ("multiagent-rollout:expectation=sample,simulations=512", 2.6197459),
    ],
)
def test_sampled_costs_agree_with_the_exact_ones(agent, cost):
    assert agrees(sampled(make("SpidersAndFlies", **SMALL_GRID), agent, 2000), cost)


def test_base_cost_at_the_defaults():
    result = sampled(make("SpidersAndFlies"), "base", 1000)
    assert result.mean_cost == pytest.approx(35.6, abs=0.3 + result.ci95)


@pytest.mark.parametrize("start", ["corner", "random"])
def test_starts_fill_distinct_cells(start):
    flies = 8 if start == "corner" else 7
    states = rollahead.SpidersAndFlies(3, 2, flies, start).initial(np.random.default_rng(0), 20)
    for cells in states.reshape(20, -1, 2).tolist():
        assert len(set(map(tuple, cells))) == 9
        assert (cells[:2] == [[0, 0], [0, 0]]) == (start == "corner")


def test_reset_places_the_pieces():
    env = make("SpidersAndFlies", size=3, spiders=1, flies=1, render_mode="ansi")
    observation, info = env.reset(options={"spiders": [[0, 1]], "flies": [[2, 2]]})
    assert observation.tolist() == [0, 0.5, 1, 1, 1]
    assert info["action_mask"].tolist() == [[1, 0, 1, 1, 1]]
    assert env.render().splitlines()[1:] == [". S .", ". . .", ". . F"]


def test_terminal_value_is_the_distance_of_the_farthest_fly():
    env = make("SpidersAndFlies", size=9, spiders=2, flies=2).unwrapped
    env.reset(options={"spiders": [[0, 0], [8, 8]], "flies": [[1, 2], [8, 3]]})
    assert env.model.values["farthest-fly"](env.state[None]).tolist() == [5]


@pytest.mark.parametrize("text", ["up, left", "[Up,left]", "(1,3)", "[1, 3]", "up 3"])
def test_moves_can_be_typed_by_name_or_number(text):
    model = rollahead.SpidersAndFlies(spiders=2)
    assert model.describe(model.parse_control(text)) == "up, left"


def test_a_users_policy_can_subtract_coordinates_and_call_the_built_in_one():
    env = make("SpidersAndFlies", size=4, spiders=2, flies=2, start="random")
    model, gaps = env.unwrapped.model, []

    def policy(states):
        gaps.append((states[:, 0] - states[:, 2]).min())
        return model.policies["nearest-fly"](states)

    assert exact_cost(env, "base", policy=policy) == pytest.approx(2.9910450)
    assert min(gaps) == -3
