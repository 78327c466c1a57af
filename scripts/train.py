"""`rollahead train`: learn a policy, and save it in a folder."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from rollahead.scripts.shell import EnvName, EnvOptions, run_alone

ALGORITHMS = "ppo, a2c, maskable-ppo, recurrent-ppo, ars, imitation or policy-iteration"


def train(
    env_name: EnvName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the run.")],
    env_options: EnvOptions = None,
    algo: Annotated[
        str, typer.Option(metavar="NAME[:KEY=VALUE,...]", help=f"{ALGORITHMS}.")
    ] = "ppo",
    steps: Annotated[
        int | None, typer.Option(help="In all. By default, what suits the environment.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Settles the run. By default 0.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in DIR.")] = False,
) -> None:
    """Learn a policy, and save it with its learning curve. Ctrl-C keeps what was learned."""
    from rollahead.agents.learning.run import Run
    from rollahead.core import checks
    from rollahead.environments import make_env
    from rollahead.learners import make_learner
    from rollahead.scripts.progress import announce_compiling, progress_bar
    from rollahead.specs import parse_options

    announce_compiling()
    env = make_env(env_name, parse_options(env_options or []))
    agent = make_learner(algo, env, seed, out if resume else None)
    planned = agent.settings["steps"]
    shown = 0
    if resume:
        planned = agent.run.description["steps"]
        shown = agent.run.steps
    goal = planned if steps is None else checks.integer("steps", steps, 1)
    if shown >= goal:
        agent.save(out)  # the last run may have been killed before it wrote the curve or the export
        print(f"{out} already has {shown:,} steps. To go on, give a larger --steps.")
        return

    def show(run: Run) -> None:
        nonlocal shown
        advance(run.steps - shown)
        shown = run.steps

    try:
        with progress_bar(f"{agent.algo}, steps", goal) as advance:
            advance(shown)
            agent.learn(goal - shown, out=out, progress=show)
    except KeyboardInterrupt:
        if shown:
            print(f"Stopped. {out} holds {shown:,} steps; --resume continues.", file=sys.stderr)
        raise
    costs = agent.run.points[:, 2]
    print(f"{agent.algo}: {agent.run.steps:,} steps in {agent.run.seconds:.0f} s, saved in {out}")
    if len(costs):
        print(f"Mean episode cost in training: {costs[0]:.4g} at first, {costs[-1]:.4g} at last.")
    else:
        print("The run was too short for a learning curve: its first episodes had not all ended.")
    print(f"To play it, give evaluate or watch: -a trained:path={out}")


if __name__ == "__main__":
    run_alone(train)
