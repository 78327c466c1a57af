"""`rollahead solve`: play one episode, and print the answer itself."""

import re
import sys
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from rollahead.scripts.shell import EnvName, EnvOptions, Seed, run_alone

if TYPE_CHECKING:
    from rollahead import Agent

CONTROL_CODES = re.compile(r"[\0-\b\v-\x1f\x7f-\x9f]")  # they would steer a terminal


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
    from rollahead.core.evaluation.episodes import is_per_stage
    from rollahead.environments import line_up_of, make_env
    from rollahead.scripts.progress import announce_compiling
    from rollahead.specs import parse_agent, parse_options

    announce_compiling()
    env = make_env(env_name, parse_options(env_options or []))
    if is_per_stage(env):
        raise rollahead.InputError(
            "solve plays an episode to its end, and a problem with average_cost = True has none. "
            "Use evaluate or watch."
        )
    spec = agent_spec or line_up_of(env)[0][-1]
    seed = checks.integer("seed", seed, 0)
    agent = rollahead.make_agent(spec, env, seed)
    name, heuristics = _heuristics(env, agent, spec, seed)
    found = _play(env, agent, seed, spec)
    unaided = min(_play(env, each, seed, name) for each in heuristics)

    print(CONTROL_CODES.sub(lambda code: repr(code[0])[1:-1], found.answer), end="\n\n")
    print(f"cost {_describe(found)}: {spec}")
    print(f"cost {_describe(unaided)}: {name} alone")
    if parse_agent(spec)[1].get("expert") is not None:
        found.notes.append("the expert chose, and it need not agree with the cost")
    if found.notes:
        print(f"Notes: {'; '.join(found.notes)}.")
    env.close()
    if found.infeasible:
        print("No feasible solution was found. The one above breaks the limit.", file=sys.stderr)
        raise typer.Exit(1)


def _heuristics(env: Any, agent: "Agent", spec: str, seed: int) -> tuple[str, list["Agent"]]:
    """What the agent builds on, or else the environment's usual baseline, and its name."""
    from rollahead import make_agent
    from rollahead.environments import line_up_of
    from rollahead.scripts.baselines import own_bases

    if bases := own_bases(spec, agent, seed):
        return "+".join(base.name for base in bases), [base.agent for base in bases]
    usual = line_up_of(env)[0][0]
    default = next(iter(agent.model.policies), "random")
    return default if usual == "base" else usual, [make_agent(usual, env, seed)]


def _play(env: Any, agent: "Agent", seed: int, label: str) -> Outcome:
    import gymnasium as gym

    from rollahead.core.evaluation.episodes import play
    from rollahead.scripts.progress import progress_bar

    actions = []

    def record(action: Any) -> Any:
        actions.append(action)
        advance(1)
        return action

    with progress_bar(label, None) as advance:
        episode = play(gym.wrappers.TransformAction(env, record, None), agent, seed)
    inner = env.unwrapped
    if hasattr(inner, "answer"):
        answer = inner.answer()
        infeasible = inner.info().get("violation", 0) > 0
    else:
        answer = "\n".join(map(agent.model.describe, actions))
        infeasible = False
    notes = [note for note in episode.notes if not infeasible and "found yet" not in note]
    notes += ["the episode was cut off by the step limit"] * episode.cut_off
    return Outcome(infeasible, episode.cost, answer, notes)


def _describe(outcome: Outcome) -> str:
    return f"{outcome.cost:.10g}" + " (not feasible)" * outcome.infeasible


if __name__ == "__main__":
    run_alone(solve)
