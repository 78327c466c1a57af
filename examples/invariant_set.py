"""An invariant set: the states from which the bounds can be kept for ever.

MPC brings the system home from every corner of the set. From just outside it, no control can
brake in time.

    python examples/invariant_set.py [FIGURE.png]
"""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

import rollahead
from rollahead.core.io import style

BLUE, SKY, RED, INK = map(style.html, (style.BLUE, style.SKY, style.RED, style.INK))
BOUNDS = {"state_min": -5, "state_max": 5, "control_min": -1, "control_max": 1}
env = gym.make("rollahead/LinearQuadratic-v0", A=[[1, 1], [0, 1]], B=[0.5, 1], horizon=14, **BOUNDS)
region = rollahead.invariant_set(env.unwrapped.model)
agent = rollahead.make_agent("mpc", env)


def path_from(start):
    observation, _ = env.reset(seed=0, options={"x0": start})
    agent.reset()
    path, done = [start], False
    while not done:
        observation, _, done, _, _ = env.step(agent.act(observation))
        path.append(env.unwrapped.state[:2])
    return np.transpose(path)


with style.figure(Path(sys.argv[1] if sys.argv[1:] else "invariant_set.png"), 8.6, 6) as figure:
    figure.suptitle("A mass pushed by a force of at most 1", x=0.01, ha="left")
    axes = figure.subplots()
    corners = region.vertices[np.argsort(np.arctan2(*region.vertices.T))]
    axes.fill([-5, 5, 5, -5], [-5, -5, 5, 5], fill=False, ec=INK, ls="--", label="the bounds")
    axes.fill(*corners.T, color=SKY, alpha=0.6, label="the largest invariant set")
    for corner in corners:
        (inside,) = axes.plot(*path_from(corner), color=BLUE, lw=1, marker="o", markevery=[0], ms=5)
    for start in ([2, 3.6], [-2, -3.6]):
        (outside,) = axes.plot(
            *path_from(start), color=RED, lw=1.4, marker="X", markevery=[0], ms=8
        )
    inside.set_label("MPC from each corner of it")
    outside.set_label("MPC from outside it")
    axes.set(xlabel="position", ylabel="speed", aspect="equal", ylim=(-5.5, 5.5))
    figure.legend(loc="outside lower center", ncols=4)

print(f"{len(region.offsets)} facets, area {region.volume:.4f}")
