"""`rollahead evaluate`: compare agents on the same episodes."""

import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from rollahead.scripts.shell import AgentSpecs, EnvName, EnvOptions, Overwrite, Seed, run_alone


def evaluate(
    env_name: EnvName,
    env_options: EnvOptions = None,
    agent_specs: AgentSpecs = None,
    episodes: Annotated[
        int | None, typer.Option(help="By default, what suits the environment.")
    ] = None,
    seed: Seed = 0,
    jobs: Annotated[int, typer.Option(help="Processes that play episodes.")] = 1,
    exact: Annotated[
        bool, typer.Option("--exact", help="Go through every outcome instead of sampling.")
    ] = False,
    stages: Annotated[
        int | None, typer.Option(help="For a cost per stage: how many of an episode count.")
    ] = None,
    warm_up: Annotated[
        int | None, typer.Option(help="For a cost per stage: how many are played before those.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    out: Annotated[
        Path | None, typer.Option(help="Write the JSON to this file; keep episodes as they end.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue an interrupted run that had --out.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the costs and times in this .png, .svg or .pdf.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Play on this Dask scheduler's workers.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare agents on the same episodes. Without -a, the environment's own line-up."""
    import rollahead
    from rollahead.core import checks
    from rollahead.core.evaluation.episodes import is_per_stage
    from rollahead.core.evaluation.evaluate import exact_form
    from rollahead.core.evaluation.resuming import is_repeatable
    from rollahead.core.io import files, style
    from rollahead.environments import line_up_of, make_env
    from rollahead.scripts import baselines, outputs, report
    from rollahead.scripts.experiment import describe, digest_of_play, stamp_of
    from rollahead.scripts.plot import save_plot
    from rollahead.scripts.progress import announce_compiling, progress_bar
    from rollahead.specs import parse_options

    if out is not None:
        files.check_writable(out)
    if plot is not None:
        style.check_plot_path(plot)
    if out is not None and plot is not None and out.resolve() == plot.resolve():
        raise rollahead.InputError(f"--out and --plot both name {out}. Give each its own file.")
    if resume and (out is None or exact):
        raise rollahead.InputError("--resume continues a run with --out and without --exact.")
    announce_compiling()
    options = parse_options(env_options or [])
    seed = checks.integer("seed", seed, 0)
    with redirect_stdout(sys.stderr):  # what users' own code prints must not spoil the JSON
        env = make_env(env_name, options)
        line_up, usual_count = line_up_of(env)
        specs = agent_specs or line_up
        count = checks.integer("episodes", usual_count if episodes is None else episodes, 1)
        agents = {spec: rollahead.make_agent(spec, env, seed) for spec in specs}
        bases, added = ({}, {}) if as_json else baselines.comparisons(env, agents, seed)
    if exact:  # refuse now, not after the earlier agents' runs
        agents = {spec: exact_form(env, agent) for spec, agent in agents.items()}
        added = {spec: agent for spec, agent in added.items() if report.is_exact(env, agent)}
    title = env.spec.id if env.spec else env_name
    paths = [path for path in (out, plot) if path is not None]
    experiment = describe(title, options, specs, seed, paths)
    if is_per_stage(env):
        experiment |= {"stages": stages, "warm_up": warm_up}
    with redirect_stdout(sys.stderr):
        stamp = stamp_of(experiment, env, "exact" if exact else "played") if plot else ""
        if out and not all(map(is_repeatable, agents.values())):  # whose costs show no change
            experiment["files"]["the problem's data"] = digest_of_play(env)

    def measure(spec: str, agent: rollahead.Agent) -> report.Row:
        with progress_bar(spec, None if exact else count) as advance, redirect_stdout(sys.stderr):
            result = rollahead.evaluate(
                env, agent, count, seed, jobs=jobs, exact=exact, progress=advance,
                scheduler=scheduler, log=file.journal.log(spec) if file and file.journal else None,
                stages=stages, warm_up=warm_up,
            )  # fmt: skip
        return report.Row(spec, result)

    with env, ExitStack() as locks:
        for path in paths:
            locks.enter_context(files.locked(path))
        if plot is not None:
            outputs.check_picture(plot, stamp, overwrite)
        file = out and outputs.ResultFile(out, experiment, 0 if exact else count, resume, overwrite)

        asked = [measure(spec, agents[spec]) for spec in specs]
        rows = [*(measure(spec, agent) for spec, agent in added.items()), *asked]
        document = report.as_json(experiment, asked)
        try:
            if file:
                file.write(document, (row for row in asked if is_repeatable(agents[row.agent])))
        finally:  # the figures are shown even if they cannot be saved
            if as_json:
                print(document)
            else:
                report.print_table(title, seed, rows, bases, agents[specs[0]].model)
        if plot is not None:
            outputs.check_picture(plot, stamp, overwrite)
            save_plot(plot, title, rows, stamp)


if __name__ == "__main__":
    run_alone(evaluate)
