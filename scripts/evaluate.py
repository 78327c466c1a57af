"""`rollahead evaluate`: compare agents on the same episodes."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from rollahead.scripts.shell import AgentSpecs, EnvName, EnvOptions, Seed, run_alone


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
) -> None:
    """Compare agents on the same episodes. Without -a, the environment's own line-up."""
    import rollahead
    from rollahead.core import checks
    from rollahead.core.evaluation.evaluate import exact_form
    from rollahead.core.io import files, style
    from rollahead.environments import line_up_of, make_env
    from rollahead.scripts import report
    from rollahead.scripts.plot import save_plot
    from rollahead.scripts.progress import announce_compiling, progress_bar
    from rollahead.scripts.resume import open_journal
    from rollahead.specs import parse_options

    if out is not None:
        files.check_writable(out)
    if plot is not None:
        style.check_plot_path(plot)
    if resume and (out is None or exact):
        raise rollahead.InputError("--resume continues a run with --out and without --exact.")
    announce_compiling()
    options = parse_options(env_options or [])
    seed = checks.integer("seed", seed, 0)
    with redirect_stdout(sys.stderr):  # what users' own code prints must not spoil the JSON
        env = make_env(env_name, options)
        line_up, usual_count = line_up_of(env)
        specs = agent_specs or line_up
        count = usual_count if episodes is None else episodes
        agents = [rollahead.make_agent(spec, env, seed) for spec in specs]
    if exact:  # refuse now, not after the earlier agents' runs
        agents = [exact_form(env, agent) for agent in agents]
    title = env.spec.id if env.spec else env_name
    journal = open_journal(out, resume, title, options, specs, seed) if out and not exact else None

    def measure(spec: str, agent: rollahead.Agent) -> report.Row:
        with progress_bar(spec, None if exact else count) as advance, redirect_stdout(sys.stderr):
            result = rollahead.evaluate(
                env, agent, count, seed, jobs=jobs, exact=exact, progress=advance,
                scheduler=scheduler, log=journal.log(spec) if journal else None,
            )  # fmt: skip
        return report.Row(spec, result, agent.privileged)

    rows = [measure(spec, agent) for spec, agent in zip(specs, agents, strict=True)]
    document = report.as_json(title, options, seed, rows)
    baseline = report.find_baseline(specs, agents, line_up[0])
    if baseline is None and not as_json:
        reference = rollahead.make_agent(line_up[0], env, seed)
        if not exact or report.is_exact(env, reference):
            rows = [measure(line_up[0], reference), *rows]
            baseline = 0
    if out is not None:
        files.write_atomically(out, f"{document}\n".encode())
    if journal is not None:
        journal.remove()
    if as_json:
        print(document)
    else:
        report.print_table(title, seed, rows, rows[baseline or 0], agents[0].model)
    if plot is not None:
        save_plot(plot, title, rows)
    env.close()


if __name__ == "__main__":
    run_alone(evaluate)
