"""Where the iterations start: a policy that does not pay for ever, and a bound on its cost.

Without a discount, Bellman's equation can have many solutions, and a policy may never end. From
such a start, values that only fall and controls that change only for a gain reach the right one.
"""

import numpy as np

from ...core.numerics.markov_chain import can_end, endless_gain, steps_to
from ...core.types import Floats, Ints
from . import kernels
from .table import Table


def start_from_above(table: Table) -> tuple[Floats, Ints]:
    """J and μ with J ≥ T_μ J, so that J ≥ J_μ ≥ J*."""
    if table.discount < 1 and (worst := table.costs.max()) < np.inf:
        ceiling = max(worst, 0.0) / (1 - table.discount)
        return np.full(len(table), ceiling), table.best_rows(table.costs)
    policy = proper_policy(table)
    return table.evaluate(policy), policy


def proper_policy(table: Table) -> Ints:
    """A policy that surely ends or stops paying, from every state where some policy does."""
    firsts = table.firsts
    owners = table.owners
    bounds, targets, _ = table.transitions
    free = table.costs == 0
    can_rest = kernels.keep_closed(firsts, bounds, targets, free)
    exits = can_end(table.transitions) | free
    usable = table.costs < np.inf
    while True:
        hopeful = kernels.keep_closed(firsts, bounds, targets, usable)
        goals = np.bincount(owners[exits & usable], minlength=len(table)) > 0
        steps = steps_to(goals, owners, usable, bounds, targets).astype(np.float64) + 1
        if steps[hopeful].all():
            break
        usable &= steps[owners] > 0
    if (~hopeful[owners] & ~exits & (table.costs < 0)).any():
        raise endless_gain()

    # Of the rows that may come nearer to an end, take the one that is nearest on average.
    nearer = usable & (exits | (kernels.least_next(bounds, targets, steps) < steps[owners]))
    distance = kernels.q_factors(np.zeros(len(owners)), *table.transitions, steps)
    return table.best_rows(np.where(np.where(can_rest[owners], free, nearer), distance, np.inf))
