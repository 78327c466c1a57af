"""Fortified rollout on Taillard's ten 15x15 job shops, beside OR-Tools' CP-SAT in the same time.

python benchmarks/taillard.py DATA [SIMULATIONS]

Both use two cores. Our time is that of a whole episode, from `lift` on, with the code cached.
"""

import json
import runpy
import sys
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
from ortools.sat.python import cp_model

import rollahead

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples/job_shop.py"))


def rollout(shop, simulations):
    env = rollahead.ModelEnv(rollahead.lift(shop))
    agent = rollahead.make_agent("rollout", env, fortified=True, simulations=simulations, threads=2)
    return rollahead.evaluate(env, agent, 1).mean_cost


def cp_sat(shop, seconds):
    model = cp_model.CpModel()
    latest = int(shop.times.sum())
    makespan = model.new_int_var(0, latest, "")
    on_machine = {machine: [] for machine in range(shop.machines.max() + 1)}
    for machines, times in zip(shop.machines.tolist(), shop.times.tolist(), strict=True):
        starts = [model.new_int_var(0, latest, "") for _ in times]
        for machine, start, length in zip(machines, starts, times, strict=True):
            on_machine[machine].append(model.new_fixed_size_interval_var(start, length, ""))
        for (start, following), length in zip(pairwise([*starts, makespan]), times, strict=True):
            model.add(start + length <= following)
    for intervals in on_machine.values():
        model.add_no_overlap(intervals)
    model.minimize(makespan)
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = seconds
    solver.parameters.num_workers = 2
    solver.solve(model)
    return solver.objective_value


if __name__ == "__main__":
    folder = Path(sys.argv[1], "job-shop")
    simulations = int(sys.argv[2]) if sys.argv[2:] else 128
    rollout(EXAMPLE["read"](folder / "ta01.txt"), 2)  # to compile
    rows = []
    print("instance  optimum  rollout  seconds  CP-SAT")
    for name, optimum in json.loads((folder / "optima.json").read_text()).items():
        shop = EXAMPLE["read"](folder / f"{name}.txt")
        began = time.perf_counter()
        ours = rollout(shop, simulations)
        seconds = time.perf_counter() - began
        theirs = cp_sat(shop, seconds)
        rows.append((ours / optimum - 1, seconds, theirs / optimum - 1))
        print(f"{name:8} {optimum:8} {ours:8.0f} {seconds:8.2f} {theirs:7.0f}", flush=True)
    print("mean above the optimum {:.1%} {:8.2f} {:7.1%}".format(*np.mean(rows, axis=0)))
