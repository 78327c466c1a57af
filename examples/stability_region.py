"""The region of stability: the guesses K onto which lookahead gives a stable policy.

Each further step of lookahead widens the region, and brings the cost closer to the optimum.

    python examples/stability_region.py [FIGURE.png]
"""

import sys
from pathlib import Path

import numpy as np

from rollahead import newton
from rollahead.core.io import style

problem = newton.problem(A=2, B=1, Q=0.1, R=1)
best = newton.optimum(problem).cost
thresholds = {steps: newton.stability_threshold(problem, steps) for steps in (1, 2, 3)}
LARGEST = 4

path = Path(sys.argv[1] if sys.argv[1:] else "stability_region.png")
with style.figure(path, 8, 5.6) as figure:
    figure.suptitle("x' = 2x + u, at the cost 0.1x² + u²", x=0.01, ha="left")
    costs, regions = figure.subplots(2, sharex=True, height_ratios=(3.2, 1))
    for steps, threshold in thresholds.items():
        colour, edge = style.html(style.SERIES[steps - 1]), max(0, threshold)
        guesses = edge + np.geomspace(1e-4, LARGEST - edge, 300)
        cost = [newton.lookahead(problem, guess, steps).cost for guess in guesses]
        costs.plot(guesses, cost, color=colour, label=f"{steps}-step lookahead")
        costs.axvline(edge, color=colour, ls=":", lw=1)
        regions.barh(steps, LARGEST - edge, left=edge, height=0.7, color=colour, alpha=0.35)
        regions.text(edge + 0.04, steps, f"stable for K > {threshold:.3g}", va="center")
    costs.axhline(best, color=style.html(style.INK), ls="--", lw=1, label=f"optimal: {best:.2f}")
    costs.set(title="The cost of the lookahead policy", ylabel="cost coefficient", ylim=(2.5, 10))
    costs.legend()
    regions.set(title="The region of stability", xlabel="the guess K of the cost-to-go Kx²")
    regions.set(xlim=(0, LARGEST), ylim=(3.6, 0.4), yticks=[*thresholds], ylabel="steps")
    regions.grid(False)

for steps, threshold in thresholds.items():
    print(f"{steps}-step lookahead is stable for K > {threshold:.4f}")
