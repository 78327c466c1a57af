"""Shortcuts, and tiny problems whose answers are plain."""

import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np

import rollahead
from rollahead import agents, core, envs, scripts

ROOT = Path(__file__).parents[1]
SMALL_GRID = {"size": 4, "spiders": 2, "flies": 2, "start": "random"}


def make(name, **options):
    return gym.make(f"rollahead/{name}-v0", **options)


def copy_package(site):
    """Lay the package out in one folder, as a wheel does and an editable install does not."""
    home = site / "rollahead"
    skip = shutil.ignore_patterns("__pycache__")
    for package in (rollahead, agents, core, envs, scripts):
        target = home.joinpath(*package.__name__.split(".")[1:])
        shutil.copytree(Path(package.__file__).parent, target, ignore=skip, dirs_exist_ok=True)
    return home


def plain_env(problem):
    return rollahead.ModelEnv(rollahead.lift(problem))


def exact_cost(env, agent, **options):
    return rollahead.evaluate(
        env, rollahead.make_agent(agent, env, **options), exact=True
    ).mean_cost


def sampled(env, agent, episodes, **options):
    return rollahead.evaluate(env, rollahead.make_agent(agent, env, **options), episodes)


def agrees(result, cost):
    """Within about four standard errors."""
    return abs(result.mean_cost - cost) <= 2 * result.ci95


def first_decision(env, agent, **options):
    return rollahead.make_agent(agent, env, **options).decide(env.reset(seed=0)[0])


def by_control(env, decision):
    """A plain problem's Q-factors, under its own names for the controls."""
    controls = map(env.model.decode, decision.controls)
    return dict(zip(controls, decision.q_factors.tolist(), strict=True))


class Line:
    """Two spiders on a line, which must each move, and flies at 0 and 10."""

    components = ((-1, 1), (-1, 1))

    def __init__(self, spiders):
        self.start = (spiders, frozenset({0, 10}))

    def step(self, state, control, w):
        spiders = tuple(at + move for at, move in zip(state[0], control, strict=True))
        flies = state[1] - set(spiders)
        return (spiders, flies), 1, not flies

    def base_policy(self, state):
        spiders, flies = state
        targets = [min(flies, key=lambda fly: (abs(fly - at), -fly)) for at in spiders]
        return tuple(np.sign(np.subtract(targets, spiders)).tolist())


class Bet:
    """Pay 0.3, or call a coin at the next stage and pay 1 for a wrong call."""

    start, controls = "offer", ("decline", "bet", "heads", "tails")

    def __init__(self, shown_first=False):
        self.shown_first = shown_first

    def legal(self, state):
        return self.controls[:2] if state == "offer" else self.controls[2:]

    def outcomes(self, state, control):
        return [("heads", 0.5), ("tails", 0.5)]

    def step(self, state, control, coin):
        if control == "decline":
            return "over", 0.3, True
        if control == "bet":
            return coin if self.shown_first else "hidden", 0, False
        return "over", float(control != (state if self.shown_first else coin)), True

    def base_policy(self, state):
        return "decline" if state == "offer" else "heads"


class Loop:
    """Each stage costs 1, and is the last with a fixed probability."""

    start, controls = 0, ("wait",)

    def __init__(self, p_end, discount=1.0, max_stages=1000):
        self.p_end, self.discount, self.max_stages = p_end, discount, max_stages

    def outcomes(self, state, control):
        return [(True, self.p_end), (False, 1 - self.p_end)]

    def step(self, state, control, ends):
        return 0, 1, ends

    def base_policy(self, state):
        return "wait"
