"""Value iteration and optimistic policy iteration against QuantEcon's DiscreteDP.

The problem is a slippery grid with discount 0.99, solved to an error of 1e-6. Each time includes
making the solver's own form of the problem from the same sparse arrays.
"""

import argparse
import resource
import subprocess
import sys
import time
from functools import partial

import numpy as np
from scipy import sparse
from timing import median_seconds

import rollahead

DISCOUNT, ERROR = 0.99, 1e-6
MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)], np.int32)


def slippery_grid(rows, columns, terrain=False):
    """A move slips to either side with probability 0.1, and stays put at a wall.

    A stage costs 1, or on rough terrain from 0.5 to 1.5 by cell. The last cell is a free trap.
    """
    count = rows * columns
    row, column = np.divmod(np.arange(count, dtype=np.int32)[:, None], columns)
    ahead = (row + MOVES[:, 0]).clip(0, rows - 1) * columns
    ahead += (column + MOVES[:, 1]).clip(0, columns - 1)
    ahead[-1] = count - 1
    targets = ahead[:, (np.arange(4)[:, None] + [-1, 0, 1]) % 4].ravel()
    bounds = np.arange(0, len(targets) + 1, 3, dtype=np.int32)
    transitions = sparse.csr_array((np.tile([0.1, 0.8, 0.1], 4 * count), targets, bounds))
    transitions.sum_duplicates()
    costs = np.ones((count, 4))
    if terrain:
        costs += np.random.default_rng(0).uniform(-0.5, 0.5, (count, 1))
    costs[-1] = 0
    return transitions, costs


def ours(method, transitions, costs):
    table = rollahead.tabulate(rollahead.ArrayModel(transitions, costs, discount=DISCOUNT))
    return method(table, tolerance=ERROR).values


def quantecon(method, transitions, costs):
    from quantecon.markov import DiscreteDP

    states, controls = np.indices(costs.shape).reshape(2, -1)
    problem = DiscreteDP(-costs.ravel(), transitions, DISCOUNT, states, controls)
    # Its values are within epsilon / 2, and its default cap of 250 iterations stops it too early.
    return -problem.solve(method, epsilon=2 * ERROR, max_iter=100_000).v


def compare(name, problem, rounds):
    for mine, theirs in (
        (rollahead.value_iteration, "value_iteration"),
        (rollahead.optimistic_policy_iteration, "modified_policy_iteration"),
    ):
        solvers = {
            "ours": partial(ours, mine, *problem),
            "theirs": partial(quantecon, theirs, *problem),
        }
        times = median_seconds(solvers, rounds, turn=0)
        print(
            f"{name}, {mine.__name__}: {times['ours']:.3f} s, QuantEcon's {theirs} "
            f"{times['theirs']:.3f} s, {times['theirs'] / times['ours']:.1f}x; the values differ "
            f"by {abs(solvers['ours']() - solvers['theirs']()).max():.1e}"
        )


def million():
    start = time.perf_counter()
    ours(rollahead.optimistic_policy_iteration, *slippery_grid(1000, 1000))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    print(f"1,000,000 states: {time.perf_counter() - start:.1f} s, peak {gigabytes:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--million", action="store_true", help="only solve a million states")
    arguments = parser.parse_args()
    if arguments.million:
        million()
    else:
        subprocess.run([sys.executable, __file__, "--million"], check=True)  # for its own peak
        compare("Flat 316x317", slippery_grid(316, 317), arguments.rounds)
        compare("Rough 316x317", slippery_grid(316, 317, terrain=True), arguments.rounds)
