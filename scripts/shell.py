"""What every command shares: its common arguments, and how it ends on bad input."""

import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from rollahead.core.errors import InputError
from rollahead.scripts.interrupt import interruptible

EnvName = Annotated[
    str, typer.Argument(metavar="ENV", help="A name from `rollahead list`, or a Gymnasium id.")
]
EnvOptions = Annotated[
    list[str] | None,
    typer.Option("-e", "--env-option", metavar="KEY=VALUE", help="An environment option; repeats."),
]
AgentSpecs = Annotated[
    list[str] | None,
    typer.Option("-a", "--agent", metavar="NAME[:KEY=VALUE,...]", help="An agent; repeats."),
]
Seed = Annotated[int, typer.Option(help="Settles the episodes and the agents' random numbers.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace a file that is not from this same experiment.")
]


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run(app: typer.Typer) -> None:
    """Bad input ends with a message and status 2, and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # so that no letter is too odd for the terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with interruptible():
            app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


def run_alone(command: Callable[..., None]) -> None:
    """Run one command as a script of its own."""
    app = new_app()
    app.command()(command)
    run(app)
