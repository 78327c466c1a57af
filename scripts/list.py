"""`rollahead list`: the environments and agents, their options, and which fits which."""

import inspect
from typing import Any

from rollahead.scripts.shell import run_alone


def list_all() -> None:
    """Show the environments and agents, their options, and which fits which."""
    from rich.console import Console
    from rich.table import Table

    from rollahead.catalogue import AGENTS, agent_class
    from rollahead.core import checks
    from rollahead.environments import make_env, model_of
    from rollahead.registration import ENVIRONMENTS
    from rollahead.scripts.progress import announce_compiling

    announce_compiling()
    console = Console(markup=False, highlight=False)

    def entry(name: str, maker: object, facts: dict[str, str]) -> None:
        grid = Table.grid(padding=(0, 2))
        for label, fact in facts.items():
            grid.add_row(f"  {label}", fact or "none")
        console.print(f"\n{name}", style="bold", end="")
        console.print(f": {(inspect.getdoc(maker) or '').splitlines()[0]}")
        console.print(grid)

    console.print("ENVIRONMENTS (set options with -e KEY=VALUE)")
    for name in ENVIRONMENTS:
        env = make_env(name, {})
        facts = {
            "options": _signature(env.get_wrapper_attr("options")()),
            "base policies": ", ".join(model_of(env).policies),
            "terminal values": ", ".join(model_of(env).values),
            "agents that fit": ", ".join(agent for agent in AGENTS if _fits(agent, env)),
        }
        entry(name, type(env.unwrapped), facts)
    console.print("\nAGENTS (set options with -a NAME:KEY=VALUE,KEY=VALUE)")
    for name in AGENTS:
        entry(
            name,
            agent_class(name),
            {"options": _signature(checks.keywords(agent_class(name)) | {"opener": None})},
        )


def _signature(options: dict[str, Any]) -> str:
    return ", ".join(
        name if value in (None, ...) else f"{name}={value}" for name, value in options.items()
    )


def _fits(agent: str, env: Any) -> bool:
    from rollahead import InputError, make_agent

    try:
        make_agent(agent, env)
    except InputError:
        return False
    return True


if __name__ == "__main__":
    run_alone(list_all)
