"""The salesman with a budget of risk: gaps to the optimum, which OR-Tools' CP-SAT proves."""

import itertools
import statistics

import gymnasium as gym
import numpy as np
from ortools.sat.python import cp_model

import rollahead

CITIES, INSTANCES = 20, 10
AGENTS = (
    "base:policy=safest-neighbor",
    "rollout:base=safest-neighbor",
    "rollout:base=nearest-neighbor+safest-neighbor",
    "base:policy=blends",
    "rollout:base=blends",
)


def instance(seed: int) -> dict:
    """The budget is half as much again as the risk of the safest neighbour's tour."""
    rng = np.random.default_rng(seed)
    points = rng.integers(1000, size=(CITIES, 2))
    risks = np.triu(rng.integers(1000, size=(CITIES, CITIES)), 1)
    distances, risks = np.linalg.norm(points - points[:, None], axis=2).round(), risks + risks.T
    budget = int(1.5 * cost("base", distances=risks))
    return {"distances": distances.astype(int), "risks": risks, "budget": budget}


def cost(agent: str, **options) -> float:
    env = gym.make("rollahead/TravelingSalesman-v0", **options)
    result = rollahead.evaluate(env, rollahead.make_agent(agent, env), episodes=1)
    assert not env.unwrapped.info().get("violation")
    return result.mean_cost


def optimum(distances, risks, budget) -> float:
    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    legs = {leg: model.new_bool_var("") for leg in itertools.permutations(range(CITIES), 2)}
    model.add_circuit([(*leg, taken) for leg, taken in legs.items()])
    model.add(sum(risks[leg] * taken for leg, taken in legs.items()) <= budget)
    model.minimize(sum(distances[leg] * taken for leg, taken in legs.items()))
    solver.parameters.num_workers, solver.parameters.linearization_level = 1, 2
    assert solver.solve(model) == cp_model.OPTIMAL
    return solver.objective_value


if __name__ == "__main__":
    problems = [instance(seed) for seed in range(INSTANCES)]
    optima = [optimum(**each) for each in problems]
    for agent in AGENTS:
        gaps = (cost(agent, **each) / best - 1 for each, best in zip(problems, optima, strict=True))
        print(f"{agent:48} {statistics.mean(gaps):6.1%} above the optimum")
