"""Rollout as adaptive control: base, rollout and optimal cost as a parameter drifts.

The base policy is optimal for the first plant, and never changes. Rollout over it, on the plant
as it now is, stays close to solving the problem anew.

    python examples/parameter_drift.py [FIGURE.png]
"""

import sys
from pathlib import Path

import numpy as np

from rollahead import newton
from rollahead.core.io import style

NOMINAL = {"A": 1, "B": 2, "Q": 1, "R": 0.5}
DRIFTS = {
    "B": ("b, the control's effect", np.linspace(0.5, 4, 100)),
    "R": ("r, the control's price", np.linspace(0.1, 20, 100)),
}
LINES = {
    "base: the old gain": {"color": style.html(style.ORANGE)},
    "rollout over it": {"color": style.html(style.BLUE)},
    "optimal": {"color": style.html(style.INK), "ls": "--", "lw": 1.2},
}
base_gain = newton.optimum(newton.problem(**NOMINAL)).gain


def costs(**changes):
    problem = newton.problem(**NOMINAL | changes)
    rollout, optimal = newton.rollout(problem, base_gain), newton.optimum(problem)
    return newton.policy_cost(problem, base_gain), rollout.cost, optimal.cost


with style.figure(Path(sys.argv[1] if sys.argv[1:] else "parameter_drift.png"), 10, 4.2) as figure:
    title = "x' = x + bu, at the cost x² + ru², with a base policy made for b = 2 and r = 0.5"
    figure.suptitle(title, x=0.01, ha="left")
    for axes, (name, (meaning, values)) in zip(figure.subplots(1, 2), DRIFTS.items(), strict=True):
        curves = np.array([costs(**{name: value}) for value in values]).T
        for curve, (label, line) in zip(curves, LINES.items(), strict=True):
            axes.plot(values, curve, label=label, **line)
        axes.plot(NOMINAL[name], costs()[0], "o", color=style.html(style.INK), label="as designed")
        axes.set(xlabel=meaning, ylabel="cost coefficient")
        axes.legend(loc="upper center" if name == "B" else "upper left")
        print(f"{name} = {values[-1]:g}: base, rollout, optimal", *curves[:, -1].round(6))
