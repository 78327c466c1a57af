"""A job shop, by fortified rollout over a randomised dispatching rule.

python examples/job_shop.py [FILE]
"""

import sys
from typing import NamedTuple

import numpy as np

import rollahead


class Schedule(NamedTuple):
    done: np.ndarray  # how many of each job's operations
    job_free: np.ndarray  # from when
    machine_free: np.ndarray
    left: int
    makespan: int


class JobShop:
    """A control is the job whose next operation is scheduled. The costs add up to the makespan."""

    compiled = True

    def __init__(self, machines, times, patience=20):
        self.machines, self.times, self.patience = np.array(machines), np.array(times), patience
        self.jobs, self.operations = self.times.shape
        work_left = self.times[:, ::-1].cumsum(axis=1)[:, ::-1]
        self.urgency = 0.07 * work_left - 0.35 * self.times  # much to come, and little now
        zeros = (np.zeros(size, int) for size in (self.jobs, self.jobs, self.machines.max() + 1))
        self.start = Schedule(*zeros, left=self.times.size, makespan=0)
        self.controls, self.max_stages = range(self.jobs), self.times.size

    def begins(self, state, job):
        return max(state.job_free[job], state.machine_free[self.machines[job, state.done[job]]])

    def legal(self, state):
        """The jobs that can begin soon."""
        jobs = [job for job in range(self.jobs) if state.done[job] < self.operations]
        soon = min(self.begins(state, job) for job in jobs) + self.patience
        return [job for job in jobs if self.begins(state, job) <= soon]

    def step(self, state, job, w):
        operation = state.done[job]
        end = self.begins(state, job) + self.times[job, operation]
        state.job_free[job] = state.machine_free[self.machines[job, operation]] = end
        state.done[job] += 1
        after = state._replace(left=state.left - 1, makespan=max(state.makespan, end))
        return after, after.makespan - state.makespan, after.left == 0

    def base_policy(self, state, rng):
        """An urgent job that can begin soon, with some chance in the choice."""
        jobs = (job for job in range(self.jobs) if state.done[job] < self.operations)
        return min(jobs, key=lambda job: self.priority(state, job) + 25 * rng.random())

    def priority(self, state, job):
        return self.begins(state, job) - self.urgency[job, state.done[job]]


def read(path):
    """A line with the size, and then a line of (machine, time) pairs for each job."""
    pairs = np.loadtxt(path, int, skiprows=1)
    return JobShop(pairs[:, 0::2], pairs[:, 1::2])


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    at_random = [rng.permutation(10) for _ in range(10)], rng.integers(1, 100, (10, 10))
    shop = read(sys.argv[1]) if sys.argv[1:] else JobShop(*at_random)
    env = rollahead.ModelEnv(rollahead.lift(shop))
    for name in ("base", "rollout:fortified=true,simulations=128"):
        print(name, rollahead.evaluate(env, rollahead.make_agent(name, env), 1).mean_cost)
