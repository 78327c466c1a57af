"""An evaluation as a table for people, and as JSON for programs."""

import json
import math
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table

from rollahead import Agent, InputError, Model, Result, __version__
from rollahead.core.evaluation.evaluate import exact_form
from rollahead.core.model import Derived

FORMAT = 1
PER_STAGE = "per_stage", "warm_up", "stages", "settled"


class Row(NamedTuple):
    agent: str
    result: Result


def as_json(experiment: dict[str, Any], rows: Sequence[Row]) -> str:
    libraries = {name: version(name) for name in ("gymnasium", "numba", "numpy")}
    results = [
        {
            "agent": agent,
            "episodes": result.episodes,
            "mean_cost": _finite(result.mean_cost),
            "ci95": _finite(result.ci95),
            "costs": [_finite(cost) for cost in result.costs.tolist()],
            "ms_per_decision": result.ms_per_decision,
            "privileged": result.privileged,
            "cut_off": result.cut_off,
            "notes": dict(result.notes),
        }
        | {name: getattr(result, name) for name in PER_STAGE if result.per_stage}
        for agent, result in rows
    ]
    versions = {"rollahead": __version__, "python": platform.python_version(), **libraries}
    header = {key: experiment[key] for key in ("env", "env_options", "seed", "files")}
    header |= {key: experiment[key] for key in ("stages", "warm_up") if key in experiment}
    return json.dumps({"format": FORMAT} | header | {"versions": versions, "results": results})


def cost_name(rows: Sequence[Row]) -> str:
    return "cost per stage" if rows[0].result.per_stage else "mean cost"


def is_exact(env: Any, agent: Agent) -> bool:
    """Whether the agent can be evaluated exactly, as a random baseline cannot."""
    try:
        exact_form(env, agent)
    except InputError:
        return False
    return True


def print_table(
    env: str, seed: int, rows: Sequence[Row], bases: Mapping[str, Sequence[str]], model: Model
) -> None:
    """`bases` names the rows that each agent is compared with. Of several, the best counts."""
    results = dict(rows)
    episodes = rows[0].result.episodes
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=False, show_edge=False)
    table.add_column("agent", overflow="fold")
    table.add_column(cost_name(rows), justify="right", no_wrap=True)
    table.add_column("gain", justify="right", no_wrap=True)
    table.add_column("over", overflow="fold")
    table.add_column("ms/decision", justify="right", no_wrap=True)
    for agent, result in rows:
        cost = _estimate(result.mean_cost, result.ci95, exact=not episodes)
        measured = (each for each in bases.get(agent, ()) if each in results)
        base = min(measured, key=lambda each: results[each].mean_cost, default="")
        gain = _gain(result, results[base]) if base else "(base)" * (agent not in bases)
        label = agent + " (privileged)" * result.privileged
        table.add_row(label, cost, gain, base, f"{result.ms_per_decision:,.3f}")

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    method = f"{episodes:,} paired episodes, seed {seed}, ± 95% intervals" if episodes else "exact"
    console.print(f"{env}: {method}\n")
    console.print(table)
    if derived := model.as_a(Derived) is not None:
        console.print("A cost is minus the return.")
    if model.privileged and any(row.result.privileged for row in rows):
        console.print("Privileged agents planned on a copied simulator, and saw its full state.")
    for agent, result in rows:
        if result.stages:
            unsettled = " The cost was still moving, so it has no interval." * (not result.settled)
            console.print(
                f"{agent}: {result.stages:,} stages of each episode count, after a warm-up of "
                f"{result.warm_up:,}.{unsettled}"
            )
        if result.cut_off and derived:  # whose time limit is a part of the problem
            console.print(f"{agent}: {result.cut_off:,} episodes ran to the time limit.")
        elif result.cut_off:
            console.print(
                f"{agent}: {result.cut_off:,} episodes were cut off by the step limit, so its "
                "cost leaves out what would have followed."
            )
        for note, count in result.notes.items():
            console.print(f"{agent}: {note}" + (f" ({count:,} decisions)." if episodes else "."))


def _gain(result: Result, base: Result) -> str:
    gain = result.gain_over(base)
    text = _estimate(gain.mean, gain.ci95, exact=not result.episodes)
    if 0 < abs(base.mean_cost) < math.inf:
        text += f" ({gain.mean / abs(base.mean_cost):.1%})"
    return text


def _estimate(mean: float, ci95: float, *, exact: bool) -> str:
    """A sampled mean is shown to the interval's second digit."""
    if exact:
        return f"{mean:.7f}"
    if not 1e-12 * abs(mean) < ci95 < math.inf:  # less is rounding
        return f"{mean:.6g}"
    digits = max(0, 1 - math.floor(math.log10(ci95)))
    return f"{mean:.{digits}f} ± {ci95:.{digits}f}"


def _finite(number: float) -> float | None:
    """JSON has no NaN or infinity."""
    return number if math.isfinite(number) else None
