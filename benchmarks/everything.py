"""Every agent on every environment that it fits, at a small size and at ten times the default.

    python benchmarks/everything.py [--only NAME ...] [--size small|large] [--limit SECONDS]

Each row is the first stages of one episode, played by a new agent through `act`, through `evaluate`
and through the command line, whose process also gives the peak memory. It needs a Unix.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

import rollahead
from rollahead.catalogue import AGENTS
from rollahead.environments import make_env

STAGES, SEED = 5, 2027


def settings(folder: Path) -> dict[str, tuple[dict, dict]]:
    """Options that no default was tuned on. Wordle's large table has ten times the entries."""
    rng = np.random.default_rng(SEED)

    def words(count: int) -> str:
        letters = rng.choice(list("eeeaaarrooiittllssnnucydhpmgbfkwv"), (count, 5))
        (path := folder / f"{count}.txt").write_text("\n".join(map("".join, letters)))
        return str(path)

    def system(size: int) -> dict:
        A = np.linalg.qr(rng.normal(size=(size, size)))[0]
        B = rng.normal(size=(size, 1 + size // 4))
        return {"A": A.tolist(), "B": B.tolist(), "control_min": -1, "control_max": 1}

    def rna(length: int) -> dict:
        return {"sequence": "".join(rng.choice(list("ACGU"), length))}

    return {
        "SpidersAndFlies": ({"size": 4, "spiders": 3, "flies": 1}, {"size": 63, "spiders": 150}),
        "Parking": ({"spots": 5, "deadline": 7}, {"spots": 80, "deadline": 140, "p_free": 0.01}),
        "Wordle": ({"answers": words(30)}, {"answers": words(11_000), "guesses": words(22_000)}),
        "LinearQuadratic": (system(2), system(10) | {"horizon": 200}),
        "CruiseControl": ({"horizon": 20, "p_change": 0.05}, {"horizon": 2000}),
        "TravelingSalesman": ({"cities": 8}, {"cities": 300}),
        "RnaFolding": (rna(20), rna(760)),
        "NextWord": ({"states": 12, "length": 10}, {"states": 1000, "length": 1000}),
    }


def through_act(env, agent) -> int:
    observation, _ = env.reset(seed=SEED)
    agent.reset(SEED)
    for stages in range(1, STAGES + 1):  # noqa: B007
        observation, _, terminated, truncated, _ = env.step(agent.act(observation))
        if terminated or truncated:
            break
    return stages


def in_python(env_name: str, options: dict, name: str, results) -> None:
    """Sends milliseconds: to make the agent, then for a stage of `act` and of `evaluate`."""
    env = make_env(env_name, options)
    try:
        rollahead.make_agent(name, env)
    except rollahead.TooLargeError as error:
        return results.send(str(error))
    except rollahead.InputError:
        return results.send(None)
    try:
        rollahead.evaluate(env, rollahead.make_agent(name, env), 1, SEED)  # loads what it needs
    except rollahead.InputError as error:
        return results.send(str(error))
    start = time.perf_counter()
    agent, made = rollahead.make_agent(name, env), time.perf_counter()
    stages, acted = through_act(env, agent), time.perf_counter()
    agent, log, begun = rollahead.make_agent(name, env), {}, time.perf_counter()
    rollahead.evaluate(env, agent, 1, SEED, log=log)
    seconds = made - start, (acted - made) / stages, (time.perf_counter() - begun) / log[0].steps
    return results.send([1e3 * each for each in seconds])


def on_command_line(env_name: str, options: dict, name: str, limit: float) -> tuple[float, float]:
    """Seconds from start to exit, and the peak in megabytes."""
    command = [sys.executable, "-m", "rollahead.scripts.main", "evaluate", env_name, "-a", name]
    command += [f"--env-option={key}={json.dumps(value)}" for key, value in options.items()]
    start = time.perf_counter()
    process = subprocess.Popen(
        [*command, "--episodes=1", f"--seed={SEED}", "--json"], stdout=subprocess.DEVNULL
    )
    (timer := threading.Timer(limit, process.kill)).start()
    _, status, usage = os.wait4(process.pid, 0)
    timer.cancel()
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return np.nan if status else time.perf_counter() - start, megabytes


def row(env_name: str, options: dict, name: str, limit: float) -> str | None:
    options, fork = options | {"max_episode_steps": STAGES}, multiprocessing.get_context("fork")
    mine, theirs = fork.Pipe()
    child = fork.Process(target=in_python, args=(env_name, options, name, theirs))
    start = time.perf_counter()
    child.start()
    theirs.close()
    answer = mine.recv() if mine.poll(3 * limit) else f"Takes over {limit:g} s."
    child.kill()
    child.join()
    if isinstance(answer, str):
        return f"after {time.perf_counter() - start:.1f} s: {answer[:70]}"
    if answer is None:
        return None
    seconds, megabytes = on_command_line(env_name, options, name, 2 * limit)
    return "{:10.1f}{:10.3f}{:10.3f}{:10.2f}{:10.0f}".format(*answer, seconds, megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[], help="environments, agents, or both")
    parser.add_argument("--size", choices=("small", "large"))
    parser.add_argument("--limit", type=float, default=10, help=f"seconds for {STAGES} stages")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cases = settings(Path(folder))
        for env_name in [each for each in cases if each in arguments.only] or cases:
            for size, options in zip(("small", "large"), cases[env_name], strict=True):
                if arguments.size not in (None, size):
                    continue
                heads = ("make ms", "act ms", "eval ms", "command s", "peak MB")
                print(f"\n{f'{env_name}, {size}':26}", *(f"{x:>10}" for x in heads), sep="")
                for name in [each for each in AGENTS if each in arguments.only] or AGENTS:
                    if line := row(env_name, options, name, arguments.limit):
                        print(f"  {name:24}{line}", flush=True)


if __name__ == "__main__":
    main()
