"""`rollahead evaluate`: compare agents on the same episodes."""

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
    out: Annotated[Path | None, typer.Option(help="Also write the JSON to this file.")] = None,
) -> None:
    """Compare agents on the same episodes. Without -a, the environment's own line-up."""
    import rollahead
    from rollahead.core import checks, evaluation, files
    from rollahead.environments import make_env, model_of
    from rollahead.scripts import report
    from rollahead.scripts.progress import announce_compiling, progress_bar
    from rollahead.specs import parse_options

    if out is not None:
        files.check_writable(out)
    announce_compiling()
    options, seed = parse_options(env_options or []), checks.integer("seed", seed, 0)
    env = make_env(env_name, options)
    model_of(env)
    line_up = env.get_wrapper_attr("line_up")
    specs = agent_specs or line_up
    count = env.get_wrapper_attr("episodes") if episodes is None else episodes
    agents = [rollahead.make_agent(spec, env, seed) for spec in specs]
    if exact:  # refuse now, not after the earlier agents' runs
        agents = [evaluation.exact_form(env, agent) for agent in agents]

    def measure(spec: str, agent: rollahead.Agent) -> report.Row:
        with progress_bar(spec, None if exact else count) as advance:
            result = rollahead.evaluate(
                env, agent, count, seed, jobs=jobs, exact=exact, progress=advance
            )
        return report.Row(spec, result, agent.privileged)

    rows = [measure(spec, agent) for spec, agent in zip(specs, agents, strict=True)]
    title = env.spec.id if env.spec else env_name
    document = report.as_json(title, options, seed, rows)
    if as_json:
        print(document)
    if out is not None:
        files.write_atomically(out, f"{document}\n".encode())
    if not as_json:
        if (baseline := report.find_baseline(specs, agents, line_up[0])) is None:
            reference = rollahead.make_agent(line_up[0], env, seed)
            rows, baseline = [measure(line_up[0], reference), *rows], 0
        report.print_table(title, seed, rows, rows[baseline])
    env.close()


if __name__ == "__main__":
    run_alone(evaluate)
