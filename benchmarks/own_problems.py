"""A rollout decision on a plain class, compiled and not, beside loops that are written by hand.

python benchmarks/own_problems.py [NAME ...]

Each ratio is our time over the hand-written loop's, which runs on one core. Before any timing, the
contenders' Q-factors must agree to within their sampling error.
"""

import copy
import os
import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import by_hand
import more_problems as more
import numpy as np
from timing import median_seconds

import rollahead

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from job_shop import JobShop
from lost_sales import LostSales
from vehicle_routing import Routing

SIMULATIONS = 128
PYTHON_SIMULATIONS = 16


def job_shop():
    rng = np.random.default_rng(0)
    return JobShop([rng.permutation(15) for _ in range(15)], rng.integers(1, 100, (15, 15)))


PROBLEMS = {
    "lost-sales": (partial(LostSales, lead=3, level=20), by_hand.lost_sales),
    "job-shop": (job_shop, by_hand.job_shop),
    "routing": (Routing, by_hand.routing),
    "maintenance": (more.Maintenance, more.maintenance),
    "polling": (more.Polling, more.polling),
    "battery": (more.Battery, more.battery),
    "epidemic": (more.Epidemic, more.epidemic),
    "airline": (more.Airline, more.airline),
    "wildfire": (more.Wildfire, more.wildfire),
}


def python_loop(problem, controls, simulations):
    """What a user would write round their class. One generator serves all the simulations."""
    rng = np.random.default_rng()
    step = problem.step
    policy = problem.base_policy
    if policy.__code__.co_argcount == 3:
        policy = partial(policy, rng=rng)
    draw = getattr(problem, "disturbance", None)
    if isinstance(problem, LostSales):
        draw = lambda state, control, rng: rng.poisson(5.0)  # noqa: E731
    elif hasattr(problem, "outcomes"):
        draw = lambda x, u, rng: random.choices(*zip(*problem.outcomes(x, u), strict=True))[0]  # noqa: E731
    stages = 101 if getattr(problem, "average_cost", False) else 1000
    discount = getattr(problem, "discount", 1)
    changes_in_place = isinstance(problem, JobShop | Routing | more.Airline)
    q = []
    for first in controls:
        total = 0.0
        for _ in range(simulations):
            state = copy.deepcopy(problem.start) if changes_in_place else problem.start
            weight = 1.0
            for stage in range(stages):
                control = policy(state) if stage else first
                state, cost, done = step(state, control, draw and draw(state, control, rng))
                total += weight * cost
                if done:
                    break
                weight *= discount
        q.append(total / simulations)
    return np.array(q)


def decider(make, compiled, simulations, threads=1):
    problem = make()
    problem.compiled = compiled
    agent = rollahead.Rollout(rollahead.lift(problem), simulations=simulations, threads=threads)
    return partial(agent.decide, problem.start), agent.model


def seconds_to_first_decision(name):
    """In a new process with an empty cache, and then in another. Importing is not counted."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, __file__, "--first-decision", name]
        environment = os.environ | {"XDG_CACHE_HOME": folder}
        return [float(subprocess.check_output(command, env=environment)) for _ in range(2)]


def measure(name):
    make, numba_loop = PROBLEMS[name]
    one, model = decider(make, True, SIMULATIONS)
    decision = one()
    controls = [model.decode(each, model.problem.start) for each in decision.controls]
    by_numba = partial(numba_loop, make(), sorted(controls), SIMULATIONS)
    by_python = partial(python_loop, make(), controls, PYTHON_SIMULATIONS)
    error = decision.std_errors.max()
    assert abs(by_numba().mean() - decision.q_factors.mean()) < 4 * error
    assert abs(by_python().mean() - decision.q_factors.mean()) < 8 * error

    two, _ = decider(make, True, SIMULATIONS, threads=2)
    fast = median_seconds({"hand": by_numba, "one": one, "two": two}, rounds=21, turn=0.05)
    plain, _ = decider(make, False, PYTHON_SIMULATIONS)
    slow = median_seconds({"hand": by_python, "ours": plain}, rounds=7)
    first, later = seconds_to_first_decision(name)
    print(
        f"{name:12} {1e3 * fast['one']:8.2f} {fast['one'] / fast['hand']:9.2f} "
        f"{fast['two'] / fast['hand']:9.2f} {slow['ours'] / slow['hand']:11.2f} "
        f"{first:8.1f} {later:8.2f}",
        flush=True,
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--first-decision"]:
        rollahead.make_agent("rollout", rollahead.Parking()).act  # noqa: B018  (loads Numba)
        began = time.perf_counter()
        decider(PROBLEMS[sys.argv[2]][0], True, SIMULATIONS)[0]()
        print(time.perf_counter() - began)
    else:
        print("problem            ms  one core two cores  uncompiled  first s  later s")
        for name in sys.argv[1:] or PROBLEMS:
            measure(name)
