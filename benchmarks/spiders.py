"""Multiagent rollout on spiders and flies, through `agent.act`: speed, threads and memory."""

import argparse
import re
import runpy
import statistics
import subprocess
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
from timing import median_seconds

import rollahead

LARGE = 20, 15, [[17, 12], [14, 9], [9, 5]]
SMALL = 10, 4, [[8, 6], [3, 9]]


def prepare(setting, *, stages=0, **options):
    """An environment `stages` into an episode, an agent, and the observation."""
    size, spiders, flies = setting
    env = gym.make("rollahead/SpidersAndFlies-v0", size=size, spiders=spiders, flies=len(flies))
    agent = rollahead.make_agent("multiagent-rollout", env, **{"threads": 1} | options)
    observation, _ = env.reset(seed=0, options={"flies": flies})
    for _ in range(stages):
        observation = env.step(np.arange(spiders) % 2 * 2 + 2)[0]  # half go down, half right
        observation = env.step(np.arange(spiders)[::-1] % 3 % 2 * 2 + 2)[0]
    return env, agent, observation


def decision(setting, **options):
    _, agent, observation = prepare(setting, **options)
    return partial(agent.act, observation)


def against_prototype(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:  # so that it can write its kernel cache
        copy = Path(folder, path.name)
        copy.write_text(path.read_text().replace("cache=True", "cache=False"))
        trial = runpy.run_path(str(copy))
    for setting in (LARGE, SMALL):
        size, spiders, flies = setting
        model = trial["Spiders"](size, spiders, len(flies))
        noise = np.random.default_rng(0).integers(0, 5, (200, len(flies), 128), np.int16)
        for place, stages in (("in the corner", 0), ("off the walls", 1)):
            env, agent, observation = prepare(setting, stages=stages, simulations=128)
            state = env.unwrapped.state.astype(np.int16)
            theirs = partial(trial["one_at_a_time"], model, model.nearest_fly, state, noise)
            times = median_seconds({"ours": partial(agent.act, observation), "theirs": theirs})
            print(
                f"{size}x{size}, {spiders} spiders {place}: {1e3 * times['ours']:.3f} ms, "
                f"prototype {1e3 * times['theirs']:.3f} ms, {times['theirs'] / times['ours']:.1f}x"
            )


def against_ceiling(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "ceiling")
        subprocess.run(["cc", "-O3", "-march=native", path, "-o", program], check=True)
        for simulations in (128, 1024):
            _, agent, observation = prepare(LARGE, simulations=simulations)
            steps = agent.decide(observation).q_factors.sum() * simulations  # a stage costs 1
            ours, theirs = [], []
            for _ in range(5):
                seconds = median_seconds({"": partial(agent.act, observation)}, rounds=5)[""]
                output = subprocess.run([program], capture_output=True, text=True, check=True)
                ours.append(steps / seconds / 1e6)
                theirs.append(float(re.findall(r"([\d.]+)M steps/s", output.stdout)[0]))
            ours, theirs = statistics.median(ours), statistics.median(theirs)
            print(
                f"{simulations} simulations: {ours:.0f}M steps/s, C {theirs:.0f}M, "
                f"{ours / theirs:.0%}"
            )


def second_core() -> None:
    for simulations in (1024, 8192):
        times = median_seconds(
            {f"{n}": decision(LARGE, simulations=simulations, threads=n) for n in (1, 2)}
        )
        print(f"{simulations} simulations: two threads are {times['1'] / times['2']:.2f}x one")


def memory() -> None:
    for simulations in (8192, 65_536, 1_048_576):
        decide = decision(SMALL, simulations=simulations)
        tracemalloc.start()
        decide()
        print(f"{simulations} simulations: peak {tracemalloc.get_traced_memory()[1] / 1e6:.2f} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prototype", type=Path, help="a NumPy planner over Numba kernels")
    parser.add_argument("--ceiling", type=Path, help="C source that prints its 'M steps/s'")
    arguments = parser.parse_args()
    if arguments.prototype:
        against_prototype(arguments.prototype)
    if arguments.ceiling:
        against_ceiling(arguments.ceiling)
    second_core()
    memory()
