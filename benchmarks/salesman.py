"""The salesman on TSPLIB: gaps to the optimum, and time beside OR-Tools' default search."""

import argparse
import json
import statistics
from functools import partial
from pathlib import Path

import gymnasium as gym
from timing import median_seconds

import rollahead

SMALL = 280  # cities
AGENTS = (
    "base",
    "rollout:shortlist=5",
    "base:policy=two-opt",
    "rollout:base=two-opt,shortlist=5,fortified=false",
    "rollout:base=two-opt,shortlist=5",
    "rollout:base=or-opt,shortlist=5",
)


def ours(path: Path, agent: str) -> float:
    """From reading the file to the last step."""
    env = gym.make("rollahead/TravelingSalesman-v0", instance=path, disable_env_checker=True)
    return rollahead.evaluate(env, rollahead.make_agent(agent, env), episodes=1).mean_cost


def or_tools(matrix: list[list[int]]) -> float:
    """It gets the matrix ready-made and keeps it in C++, which is its fastest form."""
    from ortools.constraint_solver import pywrapcp

    cities = pywrapcp.RoutingIndexManager(len(matrix), 1, 0)
    routing = pywrapcp.RoutingModel(cities)
    routing.SetArcCostEvaluatorOfAllVehicles(routing.RegisterTransitMatrix(matrix))
    return routing.SolveWithParameters(pywrapcp.DefaultRoutingSearchParameters()).ObjectiveValue()


def load(folder: Path) -> dict[str, list[tuple[Path, float, list[list[int]]]]]:
    groups = {"symmetric": [], "asymmetric": [], "large": []}
    for name, optimum in json.loads((folder / "optima.json").read_text()).items():
        matrix = rollahead.TravelingSalesman(instance=folder / name).distances.astype(int).tolist()
        kind = "asymmetric" if name.endswith(".atsp") else "symmetric"
        groups["large" if len(matrix) > SMALL else kind].append((folder / name, optimum, matrix))
    return groups


def gaps(group: str, instances) -> None:
    print(f"\n{group}: % above the optimum on {', '.join(path.stem for path, *_ in instances)}")
    for agent in (*AGENTS, *["OR-Tools"] * (group != "large")):
        each = [
            100 * ((or_tools(matrix) if agent == "OR-Tools" else ours(path, agent)) / optimum - 1)
            for path, optimum, matrix in instances
        ]
        print(f"{agent:50} mean {statistics.mean(each):5.2f} |", *(f"{x:.1f}" for x in each))


def times(group: str, instances, agent: str, rounds: int) -> None:
    print(f"\n{group}: seconds for {agent} and for OR-Tools")
    totals = [0.0, 0.0]
    for path, _, matrix in instances:
        contenders = {"ours": partial(ours, path, agent), "theirs": partial(or_tools, matrix)}
        mine, theirs = median_seconds(contenders, rounds).values()
        totals = [totals[0] + mine, totals[1] + theirs]
        print(f"{path.stem:10} {mine:7.3f} {theirs:7.3f} {theirs / mine:5.1f}x")
    print(f"{'total':10} {totals[0]:7.3f} {totals[1]:7.3f} {totals[1] / totals[0]:5.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="TSPLIB files, and optima.json with their optima")
    parser.add_argument("--gaps", action="store_true", help="report the gaps, not the times")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    groups = load(arguments.folder)
    if arguments.gaps:
        for group, instances in groups.items():
            gaps(group, instances)
    else:
        times("symmetric", groups["symmetric"], AGENTS[-2], arguments.rounds)
        times("asymmetric", groups["asymmetric"], AGENTS[-1], arguments.rounds)
