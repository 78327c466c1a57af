"""RNA folding against known structures: mean free energy and F1 of the pairs, beside RNAfold."""

import argparse
import statistics
from pathlib import Path

import gymnasium as gym
import RNA

import rollahead

AGENTS = ("base", "rollout", "rollout:expert=vienna", "rollout:expert=vienna,lookahead=4")


def pairs(fold: str) -> set[tuple[int, int]]:
    return {(i, j) for i, j in enumerate(RNA.ptable(str(fold))) if 0 < i < j}


def f1(fold: str, known: str) -> float:
    found, wanted = pairs(fold), pairs(known)
    return 2 * len(found & wanted) / (len(found) + len(wanted))


def fold(sequence: str, agent: str, **options) -> str:
    env = gym.make("rollahead/RnaFolding-v0", sequence=sequence, disable_env_checker=True)
    rollahead.evaluate(env, rollahead.make_agent(agent, env, **options), episodes=1)
    return str(env.unwrapped.fold)


def with_the_answer(sequence: str, known: str) -> str:
    return fold(sequence, "rollout:base=vienna", expert=lambda a, b: f1(a, known) > f1(b, known))


def report(name: str, folds: list[str], sequences: list[str], known: list[str]) -> None:
    energy = statistics.mean(map(RNA.energy_of_struct, sequences, folds))
    print(f"{name:46} {energy:7.2f} kcal/mol  F1 {statistics.mean(map(f1, folds, known)):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="for each RNA a >name, its sequence and its fold")
    parser.add_argument("--ceiling", action="store_true", help="add an expert who knows the fold")
    arguments = parser.parse_args()
    lines = arguments.file.read_text().splitlines()
    sequences, known = lines[1::3], lines[2::3]
    for agent in AGENTS:
        report(agent, [fold(each, agent) for each in sequences], sequences, known)
    report("RNAfold", [RNA.fold(each)[0] for each in sequences], sequences, known)
    if arguments.ceiling:
        folds = list(map(with_the_answer, sequences, known))
        report("rollout over RNAfold, the expert knows the fold", folds, sequences, known)
