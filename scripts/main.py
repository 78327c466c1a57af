"""The `rollahead` command."""

from rollahead.scripts.evaluate import evaluate
from rollahead.scripts.list import list_all
from rollahead.scripts.play import play
from rollahead.scripts.shell import new_app, run
from rollahead.scripts.solve import solve
from rollahead.scripts.train import train
from rollahead.scripts.watch import watch

app = new_app()
app.command("evaluate")(evaluate)
app.command("solve")(solve)
app.command("train")(train)
app.command("watch")(watch)
app.command("play")(play)
app.command("list")(list_all)


@app.callback()
def introduce() -> None:
    """Rollout and its relatives, on Gymnasium environments."""


def main() -> None:
    run(app)


if __name__ == "__main__":
    main()
