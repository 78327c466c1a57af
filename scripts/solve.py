"""`rollahead solve`: play one episode, and print the answer itself."""

import copy
import sys
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from rollahead.scripts.shell import EnvName, EnvOptions, Seed, run_alone

if TYPE_CHECKING:
    from rollahead import Agent


class Outcome(NamedTuple):
    """The less, the better."""

    infeasible: bool
    cost: float
    answer: str
    notes: list[str]


def solve(
    env_name: EnvName,
    env_options: EnvOptions = None,
    agent_spec: Annotated[
        str | None,
        typer.Option(
            "-a",
            "--agent",
            metavar="NAME[:KEY=VALUE,...]",
            help="By default, the last of the environment's line-up.",
        ),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Play one episode, and print the answer with its cost beside the heuristic's."""
    import rollahead
    from rollahead.core import checks
    from rollahead.environments import make_env, model_of
    from rollahead.scripts.progress import announce_compiling
    from rollahead.specs import parse_agent, parse_options

    announce_compiling()
    seed, env = (
        checks.integer("seed", seed, 0),
        make_env(env_name, parse_options(env_options or [])),
    )
    model, line_up = model_of(env), env.get_wrapper_attr("line_up")
    spec = agent_spec or line_up[-1]
    agent = rollahead.make_agent(spec, env, seed)
    heuristics = [
        copy.copy(base) if isinstance(base, rollahead.Agent) else rollahead.BaseAgent(model, base)
        for base in getattr(agent, "bases", [agent.base] if hasattr(agent, "base") else [])
    ] or [rollahead.make_agent(line_up[0], env, seed)]

    found = _play(env, agent, seed, spec)
    unaided = min(_play(env, each, seed, "heuristic") for each in heuristics)
    name = parse_agent(spec)[1].get("base") or next(iter(model.policies), line_up[0])
    print(f"{found.answer}\n")
    print(f"cost {_describe(found)}: {spec}")
    print(f"cost {_describe(unaided)}: {name} alone")
    if found.notes:
        print("Notes:", "; ".join(found.notes))
    env.close()
    if found.infeasible:
        print("No feasible solution was found. The one above breaks the limit.", file=sys.stderr)
        raise typer.Exit(1)


def _play(env: Any, agent: "Agent", seed: int, label: str) -> Outcome:
    import gymnasium as gym

    from rollahead.core.episodes import play
    from rollahead.scripts.progress import progress_bar

    with progress_bar(label, None) as advance:
        episode = play(gym.wrappers.TransformReward(env, lambda r: advance(1) or r), agent, seed)
    inner = env.unwrapped
    if hasattr(inner, "answer"):
        answer = inner.answer()
    else:
        answer = "\n".join(inner.model.describe(moment.control) for moment in inner.history[1:])
    infeasible = hasattr(inner, "answer") and inner.info().get("violation", 0) > 0
    notes = [note for note in episode.notes if not infeasible and "found yet" not in note]
    notes += ["the episode was cut off by the step limit"] * episode.cut_off
    return Outcome(infeasible, episode.cost, answer, notes)


def _describe(outcome: Outcome) -> str:
    return f"{outcome.cost:.10g}" + " (not feasible)" * outcome.infeasible


if __name__ == "__main__":
    run_alone(solve)
