"""`rollahead watch`: see an episode, and see why each agent chose."""

import os
from pathlib import Path
from typing import Annotated

import typer

from rollahead.scripts.shell import AgentSpecs, EnvName, EnvOptions, Overwrite, Seed, run_alone

MAX_AGENTS = 6


def watch(
    env_name: EnvName,
    env_options: EnvOptions = None,
    agent_specs: AgentSpecs = None,
    seed: Seed = 0,
    save: Annotated[
        Path | None,
        typer.Option(help="Open no window: write a .gif, or a .png of the last frame."),
    ] = None,
    fps: Annotated[
        float | None, typer.Option(help="Stages a second. By default, what suits the environment.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Watch agents side by side, and see why they choose."""
    from rollahead import TooLargeError
    from rollahead.core import checks
    from rollahead.core.io import files
    from rollahead.environments import make_env
    from rollahead.scripts.experiment import describe, stamp_of
    from rollahead.scripts.outputs import check_picture
    from rollahead.scripts.progress import announce_compiling
    from rollahead.scripts.viewer import film, player, screen
    from rollahead.scripts.viewer.run import default_agents, new_run
    from rollahead.specs import parse_options

    options = parse_options(env_options or [])
    seed = checks.integer("seed", seed, 0)
    if fps is not None:
        fps = checks.number("fps", fps, player.SLOWEST, player.FASTEST)
    if len(agent_specs or ()) > MAX_AGENTS:
        raise TooLargeError(f"At most {MAX_AGENTS} agents fit side by side.")
    announce_compiling()
    with make_env(env_name, options) as env:
        specs = agent_specs or default_agents(env)
        rate = float(fps or env.metadata.get("render_fps") or 4)
        title = env.spec.id if env.spec else env_name
    if save is None:
        screen.require_display("Add --save episode.gif, or --save last-frame.png.")
    else:
        film.check_path(save)
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # others' environments start pygame
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")

    runs = [new_run(env_name, options, spec, seed) for spec in specs]
    if save is None:
        with screen.Screen(title) as window:
            player.Player(runs, seed, rate).loop(window)
    else:
        stamp = stamp_of(describe(title, options, specs, seed, [save]), runs[0].env, "watched")
        with files.locked(save):
            check_picture(save, stamp, overwrite)
            content = film.record(runs, seed, rate, save.suffix, stamp)
            check_picture(save, stamp, overwrite)
            files.write_atomically(save, content)
        for run in runs:
            ending = ", cut off by the step limit" * run.cut_off
            if run.per_stage:
                ending = f", or {run.cost / len(run.steps):g} per stage"
            print(f"{run.label}: cost {run.cost:g} in {len(run.steps):,} stages{ending}")
        print(f"Saved {save}")
    for run in runs:
        run.env.close()


if __name__ == "__main__":
    run_alone(watch)
