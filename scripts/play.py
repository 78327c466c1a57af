"""`rollahead play`: play a problem yourself, with rollout as adviser and rival."""

import secrets
from typing import Annotated

import typer

from rollahead.scripts.shell import EnvName, EnvOptions, run_alone


def play(
    env_name: EnvName,
    env_options: EnvOptions = None,
    agent_spec: Annotated[
        str | None,
        typer.Option(
            "-a", "--agent", metavar="NAME[:KEY=VALUE,...]", help="The adviser; by default rollout."
        ),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Settles the episode. By default, a new one.")
    ] = None,
    assist: Annotated[
        bool,
        typer.Option("--assist", help="In the terminal, suggest guesses for a Wordle elsewhere."),
    ] = False,
) -> None:
    """Play Parking, SpidersAndFlies or Wordle against rollout."""
    from rollahead import InputError, Wordle
    from rollahead.core import checks
    from rollahead.environments import make_env
    from rollahead.scripts.progress import announce_compiling
    from rollahead.specs import parse_options

    options = parse_options(env_options or [])
    seed = secrets.randbelow(100_000) if seed is None else checks.integer("seed", seed, 0)
    announce_compiling()
    env = make_env(env_name, options).unwrapped
    if assist:
        from rollahead.scripts.viewer.assistant import converse

        if not isinstance(model := getattr(env, "model", None), Wordle):
            raise InputError("--assist is for Wordle.")
        converse(model, agent_spec or "rollout")
        return
    if not hasattr(env, "keyboard_controller"):
        raise InputError(
            f"{env_name} has no keys to play it with. Play Parking, SpidersAndFlies or Wordle, "
            "or use `rollahead watch`."
        )

    from rollahead.scripts.viewer.game import Game
    from rollahead.scripts.viewer.run import default_agents, new_run
    from rollahead.scripts.viewer.screen import Screen, require_display

    require_display("Only `rollahead play Wordle --assist` runs in a terminal.")
    options = options or getattr(env, "play_options", {})
    spec = agent_spec or default_agents(env)[-1]
    you, rival = (new_run(env_name, options, spec, seed) for _ in range(2))
    you.label = "you"
    game = Game(you, rival, seed)
    with Screen(env.spec.id if env.spec else env_name) as window:
        game.loop(window)
    for verdict in game.verdicts:
        print(verdict)


if __name__ == "__main__":
    run_alone(play)
