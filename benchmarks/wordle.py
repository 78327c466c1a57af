"""Total guesses over all of the answers, opening with salet, and the CPU time that it takes."""

import argparse
import time
from pathlib import Path

import gymnasium as gym

import rollahead

AGENTS = ("base:opener=salet", "rollout:opener=salet,shortlist=50")


def total(agent: str, **options) -> float:
    """From reading the lists to the last game."""
    env = gym.make("rollahead/Wordle-v0", **options)
    result = rollahead.evaluate(env, rollahead.make_agent(agent, env), exact=True)
    return result.mean_cost * len(env.unwrapped.model.lexicon.answers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path)
    parser.add_argument("guesses", type=Path)
    lists = vars(parser.parse_args())
    for hard in (False, True):
        total(AGENTS[1], answers=["salet", "crane", "crate", "grate"], hard=hard)  # loads kernels
        for agent in AGENTS[::-1]:
            start = time.process_time()
            guesses = total(agent, hard=hard, max_guesses=10, **lists)
            print(f"hard={hard}, {agent}: {guesses:.0f} in {time.process_time() - start:.2f} s")
