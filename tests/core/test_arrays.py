import numpy as np
import pytest
from helpers import sampled
from scipy import sparse

import rollahead
from rollahead import ArrayModel, InputError

SOLVERS = [rollahead.policy_iteration, rollahead.value_iteration]


def per_control(array):
    return [sparse.csr_matrix(array[:, control]) for control in range(array.shape[1])]


def as_objects(array):
    return np.fromiter(per_control(array), object)


@pytest.mark.parametrize("controls", [2, 4])
@pytest.mark.parametrize("transitions_as", [np.array, per_control, as_objects])
@pytest.mark.parametrize("costs_as", [np.array, per_control])
def test_every_form_gives_the_solution_of_bellmans_equation(controls, transitions_as, costs_as):
    rng = np.random.default_rng(0)
    p = rng.dirichlet(np.ones(4), (4, controls))
    g = rng.integers(-2, 3, p.shape)
    values = np.zeros(4)
    for _ in range(200):
        values = (p * (g + 0.8 * values)).sum(axis=2).min(axis=1)
    model = ArrayModel(transitions_as(p), costs_as(g), discount=0.8)
    assert rollahead.policy_iteration(model).values == pytest.approx(values)


def test_an_episode_pays_for_the_transition_that_happens():
    p = [[[0, 0.5, 0.5]]] * 3
    g = [[[np.inf, 2, 10]]] * 3  # staying cannot happen
    model = ArrayModel(p, g, terminal_states=[1, 2])
    assert rollahead.policy_iteration(model).values.tolist() == [6, 0, 0]
    assert set(sampled(rollahead.ModelEnv(model), "optimal", 20).costs) == {2, 10}


def test_a_control_whose_transitions_all_cost_infinity_needs_no_probabilities():
    model = ArrayModel([[[1], [0]]], [[[3], [np.inf]]], discount=0.5)
    assert model.legal(np.array([0])).tolist() == [[True, False]]


@pytest.mark.parametrize("solve", SOLVERS)
@pytest.mark.parametrize("discount", [0.9, 1])
def test_a_dead_end_is_avoided_however_unlikely(solve, discount):
    """From 0, a free control risks state 1, which can only go on to the dead end 2."""
    p = np.zeros((4, 2, 4))
    p[0] = [[0, 0.01, 0, 0.99], [0, 0, 0, 1]]
    p[1, :, 2] = 1
    costs = [[0, 7], [1, 1], [np.inf, np.inf], [0, 0]]
    model = ArrayModel(p, costs, discount=discount, terminal_states=[3])
    solution = solve(model)
    assert solution.values.tolist() == [7, np.inf, np.inf, 0]
    assert solution.controls[0] == 1
    assert model.starts()[1].tolist() == [0.5, 0.5, 0, 0]


@pytest.mark.parametrize(
    ("transitions", "costs", "cause"),
    [
        ([sparse.eye(2), sparse.eye(3)], np.ones((2, 2)), "square and of one size"),
        ([sparse.eye(2)] * 3, np.ones((2, 2)), "2 controls in costs"),
        ([np.eye(3)] * 2, np.ones((3, 2)), r"np.stack\(transitions, axis=1\)"),
        ([sparse.eye(3)] * 2, np.ones((2, 3, 3)), "states, controls, states"),
        ([[[1]]], [[[np.nan]]], "costs must be numbers"),
        ([[[0]]], [[[1]]], "sum to 0"),
    ],
)
def test_arrays_that_do_not_fit(transitions, costs, cause):
    with pytest.raises(InputError, match=cause):
        ArrayModel(transitions, costs)
