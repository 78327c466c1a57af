import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.optimize import linprog

from rollahead import InputError, LinearQuadratic, TooLargeError, invariant_set

CART = np.array([[1, 1], [0, 1]]), np.array([[0.5], [1]])


def boxed(A, B, limit):
    return LinearQuadratic(
        A=A, B=B, state_min=-limit, state_max=limit, control_min=-1, control_max=1
    )


def assert_invariant(model, region):
    """A linear program finds, for each vertex, a control that leads back inside."""
    p, r = model.linear, model.linear.riccati
    rows = np.column_stack([region.normals @ r.B, -np.ones(len(region.normals))])
    bounds = [*zip(p.control_min, p.control_max, strict=True), (None, None)]
    for vertex in region.vertices[:: 1 + len(region.vertices) // 60]:
        room = region.offsets - region.normals @ r.A @ vertex
        assert linprog([0] * model.inputs + [1], rows, room, bounds=bounds).fun <= 1e-9
        assert model.violation(np.append(vertex, 1)[None]) <= 1e-9


@pytest.mark.parametrize("limit", [0.5, 1, 1.001, 2, 50])
def test_the_unstable_scalar_system(limit):
    region = invariant_set(boxed(2, 1, limit))
    assert abs(region.vertices).max() <= min(limit, 1)
    assert region.volume == pytest.approx(2 * min(limit, 1), rel=1e-4)


def test_the_double_integrator():
    region = invariant_set(boxed(*CART, 5))
    assert (len(region.normals), region.volume) == (10, pytest.approx(60))
    assert region.contains([5, 0])
    assert not region.contains([5, 1])


def test_two_independent_carts_give_the_product():
    model = boxed(block_diag(CART[0], CART[0]), block_diag(CART[1], CART[1]), 5)
    region = invariant_set(model)
    assert (len(region.normals), region.volume) == (20, pytest.approx(3600))
    assert_invariant(model, region)


def test_bounds_that_are_off_centre():
    model = LinearQuadratic(A=2, B=1, state_min=-9, state_max=-1.5, control_min=1, control_max=3)
    assert np.sort(invariant_set(model).vertices.ravel()) == pytest.approx([-3, -1.5], abs=1e-4)


@pytest.mark.parametrize("size", [2, 3, 4])
def test_random_systems(size):
    rng = np.random.default_rng(size)
    for inputs in (1, 2):
        model = boxed(0.7 * rng.normal(size=(size, size)), rng.normal(size=(size, inputs)), 3)
        assert_invariant(model, invariant_set(model))


def test_refusals():
    with pytest.raises(TooLargeError, match="at most 4"):
        invariant_set(LinearQuadratic("masses"))
    with pytest.raises(InputError, match="state_min"):
        invariant_set(LinearQuadratic("scalar"))
    with pytest.raises(InputError, match="stabilisable"):
        invariant_set(boxed(2 * np.eye(2), [1, 1], 2))
