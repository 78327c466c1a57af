import itertools
import runpy

import numpy as np
import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from rollahead import InfeasibleError, InputError, minimize

N = 4
CHOICES = [range(3)] * N
SEEDS = st.integers(0, 10**6)


def arbitrary(seed):
    """A cost with no structure, and with ties."""
    table = np.random.default_rng(seed).integers(20, size=(3,) * N)
    return lambda u: table[u]


def erratic(seed):
    def complete(fixed):
        rng = np.random.default_rng([seed, len(fixed), *fixed])
        return [*fixed, *rng.integers(3, size=N - len(fixed)).tolist()]

    return complete


def zeros(fixed):
    return [*fixed, *[0] * (N - len(fixed))]


@given(SEEDS, st.booleans())
def test_fortified_is_never_worse_than_an_erratic_heuristic(seed, simplified):
    cost, heuristic = arbitrary(seed), erratic(seed)
    found = minimize(CHOICES, heuristic, cost, simplified=simplified)
    assert found.cost == cost(found.solution) <= cost(tuple(heuristic(()))) == found.heuristic_cost


@given(SEEDS, st.booleans())
def test_a_consistent_heuristic_needs_no_fortifying(seed, simplified):
    options = {"cost": arbitrary(seed), "simplified": simplified}
    assert minimize(CHOICES, zeros, fortified=False, **options) == minimize(
        CHOICES, zeros, **options
    )


def test_unfortified_rollout_loses_to_a_heuristic_that_forgets_its_plan():
    costs = {"aa": 1, "ab": 9, "ba": 7, "bb": 5}
    plans = {(): "aa", ("a",): "ab", ("b",): "bb"}
    problem = ["ab", "ab"], lambda u: plans.get(u, u), lambda u: costs["".join(u)]
    assert minimize(*problem, fortified=False) == (("b", "b"), 5, ("a", "a"), 1)
    assert minimize(*problem).solution == ("a", "a")


@given(SEEDS)
def test_a_superheuristic_is_no_worse_than_any_member(seed):
    cost, members = arbitrary(seed), [erratic(seed), erratic(seed + 1), zeros]
    found = minimize(CHOICES, members, cost)
    assert found.cost <= found.heuristic_cost == min(cost(tuple(each(()))) for each in members)


@given(SEEDS, st.booleans(), st.booleans())
def test_an_expert_made_from_a_cost_changes_nothing(seed, fortified, simplified):
    cost, options = arbitrary(seed), {"fortified": fortified, "simplified": simplified}
    judged = minimize(CHOICES, erratic(seed), expert=lambda a, b: cost(a) < cost(b), **options)
    assert judged.solution == minimize(CHOICES, erratic(seed), cost, **options).solution
    assert judged.cost is None


@given(SEEDS)
def test_it_is_feasible_if_the_first_solution_is(seed):
    risk, heuristic = arbitrary(seed + 1), erratic(seed)
    limit = risk(tuple(heuristic(())))

    def cost(u):
        assert risk(u) <= limit
        return arbitrary(seed)(u)

    found = minimize(CHOICES, heuristic, cost, feasible=lambda u: risk(u) <= limit)
    assert risk(found.solution) <= limit and found.cost <= found.heuristic_cost


def test_it_may_find_a_feasible_solution_where_the_heuristic_does_not():
    found = minimize(CHOICES, zeros, sum, feasible=lambda u: u[2] == 2)
    assert found == ((0, 0, 2, 0), 2, (0, 0, 0, 0), None)


def test_it_says_so_when_it_finds_nothing_feasible():
    with pytest.raises(InfeasibleError, match="no feasible solution"):
        minimize(CHOICES, zeros, sum, feasible=lambda u: False)


def test_simplified_stops_at_the_first_gain():
    problem = CHOICES, zeros, lambda u: -sum(u)
    assert minimize(*problem, simplified=True).solution == (1, 1, 1, 1)
    assert minimize(*problem).solution == (2, 2, 2, 2)


def test_an_assignment_whose_choices_depend_on_the_earlier_ones():
    costs = np.random.default_rng(0).integers(100, size=(8, 8))

    def free(jobs):
        return [job for job in range(8) if job not in jobs]

    def greedy(jobs):
        while len(jobs) < 8:
            jobs = (*jobs, min(free(jobs), key=costs[len(jobs)].__getitem__))
        return jobs

    found = minimize(free, greedy, lambda jobs: costs[range(8), jobs].sum())
    assert sorted(found.solution) == list(range(8))
    assert costs[linear_sum_assignment(costs)].sum() <= found.cost < found.heuristic_cost


def test_the_knapsack_example_reaches_the_optimum():
    example = runpy.run_path(str(ROOT / "examples/knapsack.py"))
    packings = np.array(list(itertools.product((0, 1), repeat=10)))
    optimum = (packings @ example["VALUES"])[
        packings @ example["WEIGHTS"] <= example["CAPACITY"]
    ].max()
    assert -example["best"].heuristic_cost < -example["best"].cost == optimum


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"cost": None}, "either a cost or an expert"),
        ({"expert": max}, "either a cost or an expert"),
        ({"cost": 3}, "cost must be a function"),
        ({"cost": lambda u: np.nan}, "The cost must be"),
        ({"cost": lambda u: None}, "The cost must be a number"),
        ({"cost": None, "expert": lambda a, b: -1}, "True or False, not -1"),
        ({"feasible": lambda u: 0}, "True or False, not 0"),
        ({"heuristic": []}, "heuristic must be a function"),
        ({"heuristic": lambda u: None}, "must be a sequence"),
        ({"heuristic": lambda u: [0] * N}, "starts with the components"),
        ({"heuristic": lambda u: [0] * (N - len(u))}, "whole solution"),
        ({"heuristic": lambda u: [*u, 7, 7, 7, 7][:N]}, "chose 7 for component 0"),
        ({"choices": 3}, "choices must be"),
        ({"choices": [3] * N}, "must be a sequence"),
        ({"fortified": "no"}, "true or false"),
    ],
)
def test_bad_input(change, cause):
    with pytest.raises(InputError, match=cause):
        minimize(**{"choices": CHOICES, "heuristic": zeros, "cost": sum} | change)
