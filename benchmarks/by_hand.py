"""One rollout decision for each of the three examples, as a careful user would write it in Numba.

States are local variables, changed in place, with no check of any index. Each function takes the
problem, its controls and the number of simulations, and returns the Q-factors at the start.
"""

import numpy as np
from numba import njit

RNG = np.random.Generator(np.random.SFC64(0))  # quicker in Numba than its np.random functions


def lost_sales(problem, controls, simulations):
    lead = len(problem.start)
    return _lost_sales(
        RNG, lead, problem.level, problem.penalty, 5.0, len(controls), simulations, 101
    )


@njit(cache=True)
def _lost_sales(rng, lead, level, penalty, mean, orders, simulations, stages):
    q = np.zeros(orders)
    state = np.zeros(lead + 1, np.int64)
    for first in range(orders):
        for _ in range(simulations):
            state[:] = 0
            position = total = 0
            for stage in range(stages):
                state[lead] = max(level - position, 0) if stage else first
                demand = rng.poisson(mean)
                left = max(state[0] - demand, 0)
                total += left + penalty * max(demand - state[0], 0)
                position += state[lead] + left - state[0]
                for place in range(lead):
                    state[place] = state[place + 1]
                state[0] += left
            q[first] += total
    return q / simulations


def job_shop(problem, controls, simulations):
    data = problem.machines, problem.times, problem.urgency
    return _job_shop(RNG, *data, np.array(controls), simulations)


@njit(cache=True)
def _job_shop(rng, machines, times, urgency, firsts, simulations):
    jobs, operations = times.shape
    q = np.zeros(len(firsts))
    done = np.zeros(jobs, np.int64)
    job_free = np.zeros(jobs, np.int64)
    machine_free = np.zeros(operations, np.int64)
    for place, first in enumerate(firsts):
        for _ in range(simulations):
            done[:] = job_free[:] = machine_free[:] = 0
            for stage in range(jobs * operations):
                chosen, least = first, np.inf
                for job in range(jobs if stage else 0):
                    k = done[job]
                    if k < operations:
                        begins = max(job_free[job], machine_free[machines[job, k]])
                        score = begins - urgency[job, k] + 25 * rng.random()
                        if score < least:
                            chosen, least = job, score
                k = done[chosen]
                end = max(job_free[chosen], machine_free[machines[chosen, k]]) + times[chosen, k]
                job_free[chosen] = machine_free[machines[chosen, k]] = end
                done[chosen] += 1
            q[place] += job_free.max()
    return q / simulations


def routing(problem, controls, simulations):
    data = problem.distance, problem.means, problem.capacity
    return _routing(RNG, *data, np.array(controls), simulations)


@njit(cache=True)
def _routing(rng, distance, means, capacity, firsts, simulations):
    q = np.zeros(len(firsts))
    waiting = np.empty(len(means), np.bool_)
    for row in range(len(firsts)):
        for _ in range(simulations):
            waiting[:] = True
            place, load, total = 0, capacity, 0.0
            customer, refills = firsts[row, 0], firsts[row, 1] == 1
            for stage in range(len(means) - 1):
                if stage:
                    least = np.inf
                    for each in range(1, len(means)):
                        if waiting[each] and distance[place, each] < least:
                            customer, least = each, distance[place, each]
                    refills = load < means[customer]
                if refills:
                    total += distance[place, 0] + distance[0, customer]
                    load = capacity
                else:
                    total += distance[place, customer]
                load -= rng.poisson(means[customer])
                while load < 0:
                    total += 2 * distance[0, customer]
                    load += capacity
                place = customer
                waiting[customer] = False
            q[row] += total + distance[0, place]
    return q / simulations
