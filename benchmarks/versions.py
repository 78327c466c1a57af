"""This version beside another install of rollahead, on the jobs of the other benchmarks.

    python benchmarks/versions.py OTHER_PYTHON DATA [--only TEXT ...]

Each version runs in a process of its own, and they take turns. A ratio above 1 is a slowdown.
"""

import argparse
import json
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import dynamic_programming as dp
import everything
import games
import gymnasium as gym
import spiders

import rollahead
from rollahead.environments import make_env

SHOPS = runpy.run_path(str(Path(__file__).resolve().parents[1] / "examples" / "inventory.py"))
AGENTS = {
    "SpidersAndFlies": "base rollout multiagent-rollout mcts",
    "Parking": "base rollout rollout:lookahead=4 rollout:expectation=nominal mcts optimal",
    "Wordle": "base rollout mcts",
    "LinearQuadratic": "base rollout mpc cem mppi",
    "CruiseControl": "pid rollout cem adaptive-rollout",
    "TravelingSalesman": "base rollout mcts deepening incremental",
    "RnaFolding": "rollout mcts deepening",
    "NextWord": "rollout mcts deepening incremental",
}
LARGE = {
    "SpidersAndFlies": "multiagent-rollout",
    "Parking": "rollout",
    "LinearQuadratic": "rollout cem",
    "CruiseControl": "rollout adaptive-rollout",
    "TravelingSalesman": "rollout deepening",
    "RnaFolding": "rollout deepening",
    "NextWord": "rollout mcts",
}


def episode(env, spec, episodes=1):
    """With the making of the agent, which may do some of the work."""
    return lambda: rollahead.evaluate(env, rollahead.make_agent(spec, env), episodes)


def named_episode(name, options, spec, episodes=1):
    return episode(make_env(name, options), spec, episodes)


def decision(source, spec):
    env = source if isinstance(source, gym.Env) else rollahead.ModelEnv(source)
    agent, (observation, _) = rollahead.make_agent(spec, env), env.reset(seed=0)
    return lambda: (agent.reset(), agent.act(observation))


def steps(name, copies=None):
    env = gym.make(name) if copies is None else gym.make_vec(name, copies)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(200)]

    def run():
        for action in actions:
            if env.step(action)[2] is True:
                env.reset()

    return run


def wordle(data, hard):
    lists = {"answers": "answers_2315.txt", "guesses": "allowed_12972.txt"}
    options = {name: data / "wordle" / file for name, file in lists.items()}
    env = gym.make("rollahead/Wordle-v0", hard=hard, max_guesses=10, **options)
    spec = "rollout:opener=salet"
    return lambda: rollahead.evaluate(env, rollahead.make_agent(spec, env), exact=True)


def exactly(spec):
    env = gym.make("rollahead/Parking-v0")
    return lambda: rollahead.evaluate(env, rollahead.make_agent(spec, env), exact=True)


def grid(method, terrain):
    return partial(dp.ours, method, *dp.slippery_grid(316, 317, terrain))


def jobs(data, folder):
    """Functions that each prepare a job."""
    found = {}
    for name, sizes in everything.settings(folder).items():
        for size, options, agents in zip(("small", "large"), sizes, (AGENTS, LARGE), strict=True):
            for spec in agents.get(name, "").split():
                short = options | {"max_episode_steps": everything.STAGES}
                found[f"{name}, {size}: {spec}"] = partial(named_episode, name, short, spec)
        found[f"{name}: steps"] = partial(steps, f"rollahead/{name}-v0")
        found[f"{name}: vector steps"] = partial(steps, f"rollahead/{name}-v0", 1024)
    for size, setting in (("20x20", spiders.LARGE), ("10x10", spiders.SMALL)):
        found[f"spiders, {size}"] = partial(spiders.decision, setting, simulations=128)
    found["spiders, 1,024 simulations"] = partial(spiders.decision, spiders.LARGE, simulations=1024)
    found["spiders, adaptive"] = partial(spiders.decision, spiders.LARGE, adaptive=True)
    found["Parking, 100 episodes"] = partial(named_episode, "Parking", {}, "rollout", 100)
    found["Parking, exact evaluation"] = partial(exactly, "rollout:lookahead=4")
    found["Wordle, all games"] = partial(wordle, data, False)
    found["Wordle, all hard games"] = partial(wordle, data, True)
    sampling = "rollout:base=random,simulations=128"
    for name in ("CartPole-v1", "FrozenLake-v1"):
        found[name] = lambda name=name: decision(gym.make(name), sampling)
    found["Acrobot-v1"] = lambda: decision(
        gym.make("Acrobot-v1"), "rollout:simulations=4,horizon=20"
    )
    plain = "rollout:expectation=sample"
    found["plain shop"] = lambda: decision(rollahead.lift(SHOPS["Shop"]()), plain)
    found["batch shop"] = lambda: decision(SHOPS["BatchShop"](), plain)
    for count in (1024, 8192):
        spec = f"mcts:simulations={count}"
        found[f"Catch: {spec}"] = partial(decision, games.Catch(), spec)
        found[f"Tiger: {spec}"] = partial(decision, games.Tiger(10), spec)
    for name in ("burma14", "kroA100", "a280"):
        options, spec = (
            {"instance": data / "tsplib" / f"{name}.tsp"},
            "rollout:base=two-opt,shortlist=5",
        )
        found[name] = partial(named_episode, "TravelingSalesman", options, spec)
    for name in ("double-integrator", "masses"):
        env = gym.make("rollahead/LinearQuadratic-v0", problem=name)
        found[f"{name}: mpc"] = partial(decision, env, "mpc")
        found[f"{name}: rollout"] = partial(decision, env, "rollout")
    for method in (rollahead.value_iteration, rollahead.optimistic_policy_iteration):
        found[f"grid: {method.__name__}"] = partial(grid, method, True)
    return found


def serve(data):
    """For each name that is read, print the seconds that its job takes."""
    with tempfile.TemporaryDirectory() as folder:
        makers, ready = jobs(data, Path(folder)), {}
        print(json.dumps(list(makers)), flush=True)
        for name in map(str.strip, sys.stdin):
            if name not in ready:
                ready = {name: makers[name]()}
                ready[name]()
            start, calls = time.perf_counter(), 0
            while not calls or time.perf_counter() - start < 0.05:
                ready[name]()
                calls += 1
            print((time.perf_counter() - start) / calls, flush=True)


def ask(process, name):
    print(name, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the other install's interpreter")
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the jobs' names")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    if arguments.python == "serve":
        return serve(arguments.data)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, __file__, "serve", arguments.data], **pipes) as this,
        subprocess.Popen([arguments.python, __file__, "serve", arguments.data], **pipes) as other,
    ):
        names, _ = (json.loads(each.stdout.readline()) for each in (this, other))
        print(f"{'':50}{'this, ms':>12}{'other, ms':>12}{'ratio':>8}")
        for name in (name for name in names if any(part in name for part in arguments.only)):
            times = [(ask(this, name), ask(other, name)) for _ in range(arguments.rounds)]
            mine, theirs = (1e3 * statistics.median(each) for each in zip(*times, strict=True))
            ratio = statistics.median(one / another for one, another in times)
            print(f"{name:50}{mine:12.3f}{theirs:12.3f}{ratio:8.2f}", flush=True)
    return None


if __name__ == "__main__":
    main()
