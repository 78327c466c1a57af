"""The examples of compiled classes. Lost sales is tested with the cost per stage."""

import itertools
import runpy

import numpy as np
import pytest
from helpers import ROOT

import rollahead


@pytest.mark.parametrize("name", ["lost_sales", "job_shop", "vehicle_routing"])
def test_they_are_short(name):
    assert len((ROOT / "examples" / f"{name}.py").read_text().splitlines()) < 80


def makespan(order, machines, times):
    """Of the schedule that takes the jobs' operations in this order, each as early as it can."""
    done, job_free, machine_free = ({} for _ in range(3))
    for job in order:
        operation = done.get(job, 0)
        machine = machines[job][operation]
        begins = max(job_free.get(job, 0), machine_free.get(machine, 0))
        job_free[job] = machine_free[machine] = begins + times[job][operation]
        done[job] = operation + 1
    return max(job_free.values())


@pytest.mark.parametrize("seed", range(3))
def test_a_small_job_shop_is_solved(seed):
    rng = np.random.default_rng(seed)
    machines, times = [rng.permutation(3) for _ in range(3)], rng.integers(1, 20, (3, 3))
    orders = set(itertools.permutations([0, 1, 2] * 3))
    shop = runpy.run_path(str(ROOT / "examples/job_shop.py"))["JobShop"](machines, times)
    env = rollahead.ModelEnv(rollahead.lift(shop))
    agent = rollahead.make_agent("rollout:fortified=true,simulations=128", env)
    found = rollahead.evaluate(env, agent, 1).mean_cost
    played = [int(moment.control) for moment in env.history[1:]]
    assert found == makespan(played, machines, times)
    assert found == min(makespan(order, machines, times) for order in orders)


def test_rollout_shortens_the_routes():
    base, rollout = runpy.run_path(str(ROOT / "examples/vehicle_routing.py"))["main"]()
    gain = rollout.gain_over(base)
    assert gain.mean > 2 * gain.ci95
