"""The likeliest path of random Markov chains: how much of greedy's gap to the optimum is closed."""

import argparse
import itertools
from collections import defaultdict, deque
from functools import partial

import numpy as np

import rollahead
from rollahead.agents.search.forward import incremental_rollout, iterative_deepening
from rollahead.agents.search.graph import Graph
from rollahead.core.evaluation.result import interval
from rollahead.core.numerics.expectations import PolicyCost

LOOKAHEADS = range(1, 6)
HORIZON = 10


def steps(model) -> np.ndarray:
    """The cost of going from each state to each."""
    starts, n = model.starts()[0], model.source.size
    return model.step(starts.repeat(n, axis=0), np.tile(np.arange(n), n), None)[1].reshape(n, n)


def optimum(model) -> np.ndarray:
    """From each start, by backward DP."""
    costs, values = steps(model), np.zeros(model.source.size)
    for _ in range(model.length):
        values = (costs + values).min(axis=1)
    return values


def decisions(model, agent: str, stages: int = 100, **options) -> np.ndarray:
    """The word chosen, by words left and by state. With more than `stages` left it is the same."""
    starts = model.starts()[0]
    states = np.tile(starts, (stages, 1))
    states[:, 0] = np.arange(1, stages + 1).repeat(len(starts))
    words = rollahead.make_agent(agent, model, **options)(states).reshape(stages, -1)
    return words[np.arange(model.length).clip(max=stages - 1)]


def cost_of(model, words: np.ndarray) -> np.ndarray:
    """From each start."""
    costs, values = steps(model), np.zeros(model.source.size)
    for each in words:
        values = costs[np.arange(len(each)), each] + values[each]
    return values


def table(model) -> dict[str, np.ndarray]:
    rollout = partial(decisions, model, "rollout:expectation=exact")
    once = rollout()
    forms = {
        "rollout": lambda depth: rollout(lookahead=depth),
        "truncated": lambda depth: rollout(depth + HORIZON + 1, lookahead=depth, horizon=HORIZON),
        "rollout over rollout": lambda depth: rollout(
            lookahead=depth, base=lambda states: once[states[:, 0] - 1, states[:, -1]]
        ),
    }
    costs = {"optimal": optimum(model), "base": cost_of(model, decisions(model, "base", 1))}
    for (name, form), depth in itertools.product(forms.items(), LOOKAHEADS):
        costs[f"{name}, lookahead {depth}"] = cost_of(model, form(depth))
    return costs


def searches(model) -> dict[str, float]:
    """From state 0 alone. Each search runs once, to the last stage, and its path is followed."""
    greedy, start = model.policies["greedy"], model.starts()[0][:1]
    greedy_cost = PolicyCost(model, greedy)

    candidates = rollahead.candidates_for(model, shortlist="all")

    def choices(states):
        return candidates.flat(states, greedy(states))

    def path_cost(value, search, *arguments) -> float:
        graph = Graph(model, choices, candidates.width, start, value)
        return graph.plan(deque(search(graph, model.length, *arguments), 1)[0]).cost

    costs = {"optimal": optimum(model)[0], "base": greedy_cost(start).cost[0]}
    costs["rollout"] = cost_of(model, decisions(model, "rollout"))[0]
    for delta in (0, 0.1, 1):
        costs[f"incremental, δ={delta}"] = path_cost(greedy_cost, incremental_rollout, delta, 10**6)
    for width in (5, 50):
        nothing = lambda states: rollahead.Costs(*np.zeros((2, len(states))))  # noqa: E731
        costs[f"beam of {width}"] = path_cost(nothing, iterative_deepening, np.inf, width)
    return costs


def report(measure, chains: int) -> None:
    """The share of the gap in the mean probability per word, with its 95% interval."""
    means = defaultdict(list)
    for seed in range(chains):
        model = rollahead.NextWord(chain_seed=seed)
        for name, costs in measure(model).items():
            means[name].append(np.mean(np.exp(-costs / model.length)))
    greedy = np.array(means.pop("base"))
    gaps = means.pop("optimal") - greedy
    for name, each in means.items():
        share = np.sum(each - greedy) / gaps.sum()
        error = interval((each - greedy - share * gaps) / gaps.mean()).ci95
        print(f"{name:34} {100 * share:5.1f} ± {100 * error:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chains", type=int, default=30)
    parser.add_argument("--searches", action="store_true", help="incremental rollout, beam search")
    arguments = parser.parse_args()
    report(searches if arguments.searches else table, arguments.chains)
