"""Train PPO on each environment with three seeds, and compare it with the planners.

    python benchmarks/learning.py RUNS [--only NAME ...] [--jobs 2]

Runs are kept in the folder RUNS, so a second call goes on where the first stopped.
"""

import argparse
import math
import statistics
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
from timing import median_seconds

import rollahead
from rollahead.environments import make_env
from rollahead.envs.wordle.wordlists import SHIPPED
from rollahead.learners import make_learner

SEEDS = 0, 1, 2
WORDS = (SHIPPED / "answers.txt").read_text().split()[::35][:100]
SMALL = {"size": 5, "spiders": 2, "flies": 2, "start": "random"}


class Case(NamedTuple):
    env: str
    options: dict
    episodes: int | None
    """None for exact evaluation."""
    planner: str
    over_learned: str
    """`{0}` stands for the run's folder."""
    base: str = "base"
    optimum: str | None = "optimal"


TRUNCATED = "base={0},terminal={0},horizon"
CASES = {
    "parking": Case("Parking", {}, None, "rollout:lookahead=4", "rollout:base={0}"),
    "linear": Case(
        "LinearQuadratic", {}, 500, "rollout", "rollout:base={0},horizon=3,simulations=64"
    ),
    "cruise": Case(
        "CruiseControl", {}, 200, "adaptive-rollout", "rollout:base={0},horizon=3,simulations=8",
        "pid", "oracle",
    ),
    "spiders-5x5": Case(
        "SpidersAndFlies", SMALL, None, "multiagent-rollout", "multiagent-rollout:base={0}"
    ),
    "wordle-100": Case(
        "Wordle", {"answers": WORDS}, None, "rollout", "rollout:base={0}"
    ),
    "spiders": Case(
        "SpidersAndFlies", {}, 100, "multiagent-rollout",
        f"multiagent-rollout:{TRUNCATED}=5,simulations=16", optimum=None,
    ),
    "wordle": Case(
        "Wordle", {}, 200, "rollout", "rollout:base={0},simulations=16,expectation=sample",
        optimum=None,
    ),
}  # fmt: skip
MEDIUM = Case(
    "SpidersAndFlies", {"size": 10, "spiders": 4, "flies": 2}, 4000, "multiagent-rollout", ""
)


def train(case: Case, algo: str, seed: int, folder: Path) -> None:
    """Also keeps the run as it stood halfway."""
    half, env = folder.with_name(f"{folder.name}-half"), make_env(case.env, case.options)
    agent = make_learner(algo, env, seed, folder if (folder / "agent.json").exists() else None)

    def keep_half(run) -> None:
        if 2 * run.steps >= run.description["steps"] and not half.exists():
            agent.save(half)

    agent.learn(out=folder, progress=keep_half)


def measure(case: Case, spec: str) -> rollahead.Result:
    env = make_env(case.env, case.options)
    agent = rollahead.make_agent(spec, env)
    return rollahead.evaluate(env, agent, case.episodes or 1, exact=not case.episodes)


def show(label: str, result: rollahead.Result, against: rollahead.Result | None = None) -> None:
    gain = "  gain {:.4f} ± {:.4f}".format(*result.gain_over(against)) if against else ""
    cut_off = f"  {result.cut_off} cut off" if result.cut_off else ""
    print(f"  {label:28} {result.mean_cost:9.4f} ± {result.ci95:.4f}{gain}{cut_off}", flush=True)


def compare(name: str, runs: Path) -> None:
    case, folders = CASES[name], [runs / f"{name}-{seed}" for seed in SEEDS]
    env = make_env(case.env, case.options)
    done = [rollahead.make_agent("trained", env, path=folder).run for folder in folders]
    seconds = statistics.median(run.seconds for run in done)
    print(f"{name}: {done[0].steps:,} steps, {seconds:.0f} s a run")
    show(case.base, base := measure(case, case.base))
    learned = [measure(case, f"trained:path={folder}") for folder in folders]
    for seed, result in zip(SEEDS, learned, strict=True):
        show(f"ppo, seed {seed}", result, base)
    middle = int(np.argsort([result.mean_cost for result in learned])[1])
    if case.env == "Wordle":
        costs = measure(case._replace(episodes=2000), f"trained:path={folders[middle]}").costs
        print(f"  the median seed wins {np.mean(costs <= 6):.1%}")
    show(case.planner, measure(case, case.planner), base)
    show(
        "over the median ppo",
        measure(case, case.over_learned.format(folders[middle])),
        learned[middle],
    )
    if name in ("parking", "spiders-5x5", "cruise"):
        folder = f"{folders[middle]}-half"
        show("half-trained ppo", half := measure(case, f"trained:path={folder}"), base)
        show("over the half-trained ppo", measure(case, case.over_learned.format(folder)), half)
    if case.optimum:
        show(case.optimum, measure(case, case.optimum), base)


def offline_online(runs: Path) -> None:
    print("policy-iteration on parking")
    for seed in SEEDS:
        folder = runs / f"policy-iteration-{seed}"
        for label, spec in {
            "alone": "trained:path={0}",
            "rollout": "rollout:base={0}",
            "truncated": f"rollout:{TRUNCATED}=5",
        }.items():
            show(f"seed {seed}, {label}", measure(CASES["parking"], spec.format(folder)))

    print("imitation on 10x10 with 4 spiders and 2 flies")
    specs = ["base", MEDIUM.planner, *(f"trained:path={runs}/imitation-{seed}" for seed in SEEDS)]
    results = [measure(MEDIUM, spec) for spec in specs]
    for label, result in zip(
        ["base", "teacher", *map("seed {}".format, SEEDS)], results, strict=True
    ):
        show(label, result, results[0])
    env, seen = make_env(MEDIUM.env, MEDIUM.options), []
    teacher, student = (rollahead.make_agent(spec, env) for spec in specs[1:3])
    for seed in range(10):
        observation, done = env.reset(seed=seed)[0], False
        while not done:
            seen.append(observation)
            observation, _, done, *_ = env.step(teacher.act(observation))
    seconds = median_seconds(
        {
            "teacher": lambda: list(map(teacher.act, seen)),
            "student": lambda: list(map(student.act, seen)),
        }
    )
    slow, fast = (1e6 * each / len(seen) for each in seconds.values())
    print(f"  a decision takes {slow:.0f} µs and {fast:.1f} µs: {math.floor(slow / fast)}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument(
        "--only", nargs="+", choices=[*CASES, "offline"], default=[*CASES, "offline"]
    )
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time, each on one core")
    arguments = parser.parse_args()
    names = [name for name in arguments.only if name in CASES]
    plans = [(CASES[name], "ppo", name) for name in names]
    if "offline" in arguments.only:
        plans += [
            (CASES["parking"], "policy-iteration", "policy-iteration"),
            (MEDIUM, "imitation", "imitation"),
        ]
    joblib.Parallel(arguments.jobs, batch_size=1)(
        joblib.delayed(train)(case, algo, seed, arguments.runs / f"{name}-{seed}")
        for case, algo, name in plans
        for seed in SEEDS
    )
    for name in names:
        compare(name, arguments.runs)
    if "offline" in arguments.only:
        offline_online(arguments.runs)


if __name__ == "__main__":
    main()
