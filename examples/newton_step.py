"""Value iteration, lookahead and rollout on the Riccati equation K = F(K).

Value iteration creeps up to K*. Lookahead follows the tangent of F to the diagonal, which is one
step of Newton's method, and rollout takes that step from the base policy's cost.

    python examples/newton_step.py [FIGURE.png]
"""

import sys
from pathlib import Path

import numpy as np

from rollahead import newton
from rollahead.core.io import style

BLUE, ORANGE, GREEN, GREY, INK = map(
    style.html, (style.BLUE, style.ORANGE, style.GREEN, style.GREY, style.INK)
)
problem = newton.problem(A=1.2, B=0.5, Q=1, R=1)
best = newton.optimum(problem).cost
K = np.linspace(0, 12, 200)


def background(axes, title):
    axes.plot(K, K, color=GREY, lw=1, label="the diagonal")
    axes.plot(K, [newton.riccati_operator(problem, k) for k in K], color=BLUE, label="F(K)")
    axes.plot(best, best, "o", color=INK, zorder=4, label=f"the optimum K* = {best:.2f}")
    axes.set(title=title, xlabel="K", xlim=(0, 12), ylim=(0, 12), aspect="equal")


def mark(axes, cost, label, colour, offset=(8, -12)):
    axes.plot(cost, cost, "o", color=colour, zorder=5)
    axes.annotate(label, (cost, cost), offset, textcoords="offset points")


def policy_line(axes, gain, colour, label):
    """One stage of the policy and then K costs (a + bL)²K + q + rL², a line that touches F."""
    a, b, q, r = (each.item() for each in (problem.A, problem.B, problem.Q, problem.R))
    axes.plot(K, (a + b * gain) ** 2 * K + q + r * gain**2, color=colour, lw=1.4, label=label)


def newton_step(axes, start, label):
    policy, height = newton.lookahead(problem, start), newton.riccati_operator(problem, start)
    policy_line(axes, policy.gain, GREEN, f"the tangent: {label}")
    axes.plot([start, start], [start, height], ":", color=GREEN, marker="o", markevery=[1], ms=4)
    return policy.cost


with style.figure(Path(sys.argv[1] if sys.argv[1:] else "newton_step.png"), 12.5, 4.7) as figure:
    figure.suptitle("x' = 1.2x + 0.5u, at the cost x² + u²", x=0.01, ha="left")
    iteration, lookahead, rollout = figure.subplots(1, 3)

    background(iteration, "Value iteration: many small steps")
    steps = np.repeat(newton.value_iteration(problem, 0.4, 12), 2)
    iteration.plot(steps[:-1], steps[1:], color=ORANGE, lw=1.4, label="K, F(K), F(F(K)), …")
    mark(iteration, steps[0], "start", ORANGE, (10, -4))

    background(lookahead, "Lookahead: one Newton step")
    guess = 1.5
    cost = newton_step(lookahead, guess, "lookahead policy")
    mark(lookahead, guess, f"a guess: {guess}", ORANGE)
    mark(lookahead, cost, f"the policy's cost: {cost:.2f}", GREEN)

    background(rollout, "Rollout: a Newton step from the base")
    base_gain = -0.6
    base = newton.policy_cost(problem, base_gain)
    policy_line(rollout, base_gain, ORANGE, f"the base policy u = {base_gain}x")
    cost = newton_step(rollout, base, "rollout policy")
    mark(rollout, base, f"base: {base:.2f}", ORANGE)
    mark(rollout, cost, f"rollout: {cost:.2f}", GREEN, (4, -16))

    for axes in figure.axes:
        axes.legend(loc="upper left")

print(f"base {base:.4f}, rollout {cost:.4f}, optimal {best:.4f}")
