"""From a user's options to the parts of a rollout agent, and to the class that suits the problem.

An option that is given takes effect or is refused.
"""

import copy
import reprlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ...core import checks
from ...core.agent import Agent, AgentPolicy
from ...core.controls import Candidates
from ...core.discrete import DiscreteProblem, Expert, Heuristic
from ...core.errors import InputError
from ...core.model import Model
from ...core.numerics.threads import default_threads
from ...core.policy import Policy
from ...core.types import Value
from ..base import WithOpener
from ..lookahead import MAX_SIMULATIONS, BaseCost, base_policies, candidates_for
from .adaptive import Adaptive
from .closed_form import ClosedFormRollout, has_closed_form
from .continuous import CoordinateSearchRollout
from .deterministic import DeterministicMultiagentRollout, DeterministicRollout
from .multiagent import MultiagentRolloutAgent, OptimizedOrderRollout
from .q_factors import Estimator, Sampled
from .rollout import RolloutAgent
from .simplified import SimplifiedRollout
from .trajectory import Completer, Selection

EXPECTATIONS = ("auto", "exact", "sample", "nominal")
SIMULATIONS = 128
NOMINAL_OUTCOMES = 256  # `nominal` lists the first stage's outcomes up to this many
MAX_LOOKAHEAD = 50
MAX_THREADS = 1024


def Rollout(
    model: Model,
    base: Any = None,
    *,
    lookahead: int = 1,
    horizon: int | None = None,
    terminal: str | Value | None = None,
    simulations: int | None = None,
    expectation: str = "auto",
    adaptive: bool = False,
    shortlist: int | str | None = None,
    fortified: bool | None = None,
    simplified: bool = False,
    expert: str | Expert | None = None,
    feasible: Callable[[Any], bool] | None = None,
    opener: object = None,
    time_limit: float | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> Any:
    """Tries each control, lets a base policy play on, and takes the control that costs least.

    Args:
        model: The problem.
        base: A name from `model.policies`, `random`, a function, or another agent. Several,
            as `a+b` or in a list, are a superheuristic.
        lookahead: How many stages are minimised over before the base policy takes over.
        horizon: How many stages the base policy then plays: all, or none with `terminal`. With
            `average_cost`, simulations play 100 by default.
        terminal: The cost-to-go after the horizon: a name from `model.values`, or a function.
        simulations: How many are averaged in a sampled Q-factor, by default 128. Giving it makes
            `auto` sample. With `fortified`, the best of so many random completions counts instead.
        expectation: `exact`, `sample`, `nominal` (certainty equivalence after the first stage), or
            `auto`, which is exact on small problems and samples on large ones.
        adaptive: Sample, and stop simulating the controls that are clearly worse.
        shortlist: Compare only this many of the base policy's best-ranked controls, or `all`.
            By default, as many as the ranking advises.
        fortified: Keep the best complete trajectory, and follow it until a better one is found.
            By default on where the base is a heuristic that completes whole solutions.
        simplified: Take the first control that beats the base, and try no more.
        expert: Compares complete solutions in place of the cost: a name from `model.experts`, or
            a function that tells whether the first of two is better.
        feasible: A function that tells whether a complete solution is allowed.
        opener: A fixed first control.
        time_limit: Seconds for a decision. The largest search that finished in time decides.
        threads: How many share large compiled simulations. Decisions do not depend on it.
        seed: Seeds the agent's random numbers, which are independent of the environment's.
    """
    base_cost = BaseCost(model, base_policies(model, base), horizon, terminal, _threads(threads))
    estimator = _estimator(base_cost, expectation, simulations, adaptive)
    simplified = checks.flag("simplified", simplified)
    shared = _shared(lookahead, time_limit, seed)
    _require_an_end(model, fortified, expert, feasible)
    complete = _complete_trajectories(base_cost, estimator, fortified, simplified, expert, feasible)

    if not model.control_set.finite:
        if shortlist not in (None, "all") or simplified:
            raise InputError("shortlist and simplified need a finite set of controls.")
        closed = estimator.method == "auto" and has_closed_form(base_cost)
        kind = ClosedFormRollout if closed else CoordinateSearchRollout
        return _opening(_settled(kind(base_cost, estimator, **shared), None), opener)

    candidates = candidates_for(model, base_cost.bases, shortlist)
    if complete is not None:
        return _opening(DeterministicRollout(*complete, candidates, **shared), opener)
    if simplified and adaptive:
        raise InputError("adaptive races several controls, and simplified tries one at a time.")
    listing = SimplifiedRollout if simplified else RolloutAgent
    return _opening(
        _settled(listing(base_cost, estimator, candidates, **shared), candidates), opener
    )


def MultiagentRollout(
    model: Model,
    base: Any = None,
    *,
    order: str = "fixed",
    lookahead: int = 1,
    horizon: int | None = None,
    terminal: str | Value | None = None,
    simulations: int | None = None,
    expectation: str = "auto",
    adaptive: bool = False,
    fortified: bool | None = None,
    expert: str | Expert | None = None,
    feasible: Callable[[Any], bool] | None = None,
    opener: object = None,
    time_limit: float | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> Any:
    """Rollout for one agent at a time, so that the work grows with the agents, not exponentially.

    Args:
        model: A problem whose control has one component for each agent.
        order: `fixed` lets the agents choose by index. With `optimized`, whoever gains most
            chooses next.
        base, lookahead, horizon, terminal, simulations, expectation, adaptive, fortified, expert,
            feasible, opener, time_limit, threads, seed: As for `Rollout`.
    """
    optimized = checks.choice("order", order, ("fixed", "optimized")) == "optimized"
    base_cost = BaseCost(model, base_policies(model, base), horizon, terminal, _threads(threads))
    if not (model.control_set.finite and model.control_set.listed().joint):
        raise InputError(
            "multiagent-rollout needs a control with one component for each agent, and this "
            "problem has a single agent. Use rollout."
        )
    estimator = _estimator(base_cost, expectation, simulations, adaptive)
    shared = _shared(lookahead, time_limit, seed)
    _require_an_end(model, fortified, expert, feasible)
    complete = _complete_trajectories(base_cost, estimator, fortified, False, expert, feasible)
    if complete is not None:
        agent = DeterministicMultiagentRollout(*complete, **shared)
        agent.optimize_order = optimized
        return _opening(agent, opener)
    kind = OptimizedOrderRollout if optimized else MultiagentRolloutAgent
    return _opening(_settled(kind(base_cost, estimator, **shared), None), opener)


def _require_an_end(model: Model, *options: object) -> None:
    if model.average_cost and any(options):
        raise InputError(
            "fortified, expert and feasible compare complete trajectories, and a problem with "
            "average_cost = True never ends."
        )


def _threads(threads: int | None) -> int:
    return checks.integer(
        "threads", default_threads() if threads is None else threads, 1, MAX_THREADS
    )


def _shared(lookahead: int, time_limit: float | None, seed: int) -> dict[str, Any]:
    lookahead = checks.integer("lookahead", lookahead, 1, MAX_LOOKAHEAD)
    return {"lookahead": lookahead, "time_limit": time_limit, "seed": seed}


def _opening(agent: Agent, opener: object) -> Agent:
    return agent if opener is None else WithOpener(agent, opener)


def _estimator(
    base_cost: BaseCost, expectation: str, simulations: int | None, adaptive: bool
) -> Estimator:
    """`simulations` and `adaptive` ask for sampling."""
    model = base_cost.model
    method = checks.choice("expectation", expectation, EXPECTATIONS)
    count = SIMULATIONS if simulations is None else simulations
    count = checks.integer("simulations", count, 1, MAX_SIMULATIONS)
    if adaptive := checks.flag("adaptive", adaptive):
        if not model.control_set.finite:
            raise InputError("adaptive needs a finite set of controls.")
        if method in ("exact", "nominal"):
            raise InputError(f"adaptive is a way to sample, so leave out expectation={method}.")
    if simulations is not None and method == "exact":
        raise InputError("expectation=exact runs no simulations. Leave out one of the two options.")
    if method == "nominal" and not model.has("nominal"):
        raise InputError("expectation=nominal needs a model with a nominal disturbance.")
    if method == "auto" and (adaptive or simulations is not None):
        method = "sample"
    few = model.has("outcomes") and model.branching <= NOMINAL_OUTCOMES
    return Estimator(method, count, Adaptive if adaptive else Sampled, few and simulations is None)


def _settled(agent: RolloutAgent, candidates: Candidates | None) -> RolloutAgent:
    """The agent with `auto` settled, and with warm-ups if it has a time limit."""
    agent.base_cost.settle(agent.estimator.method, agent.width, candidates)
    if agent.time_limit is None:
        return agent

    def cheaper(simulations: int, lookahead: int = 1, width: int | None = None) -> RolloutAgent:
        twin = copy.copy(agent)
        twin.estimator = replace(agent.estimator, simulations=simulations)
        twin.lookahead = lookahead
        if candidates is not None and width is not None:
            twin.candidates = replace(candidates, width=width)
        return twin

    # Widen the shortlist, then add simulations, then look further ahead.
    counts = _quarters(agent.estimator.simulations, least=8)
    widths = _quarters(agent.width, least=2)[:-1] if candidates and candidates.ranking else []
    agent.warm_ups = [
        *(cheaper(counts[0], width=width) for width in widths),
        *(cheaper(count) for count in counts),
        *(cheaper(counts[-1], depth) for depth in range(2, agent.lookahead + 1)),
    ][:-1]
    return agent


def _quarters(whole: int, least: int) -> list[int]:
    """..., whole / 16, whole / 4, whole. Together, the smaller ones add a third to the work."""
    return [*_quarters(whole // 4, least), whole] if whole // 4 >= least else [whole]


def _complete_trajectories(
    base_cost: BaseCost,
    estimator: Estimator,
    fortified: bool | None,
    simplified: bool,
    expert: str | Expert | None,
    feasible: Callable[[Any], bool] | None,
) -> tuple[Completer, Sequence[Policy], Selection] | None:
    """The parts of deterministic rollout, if the options ask for it or the problem suits it."""
    model = base_cost.model
    fortified = None if fortified is None else checks.flag("fortified", fortified)
    if not (feasible is None or callable(feasible)):
        raise InputError(f"feasible must be a function, not {reprlib.repr(feasible)}.")
    given = {"fortified": fortified, "expert": expert is not None, "feasible": feasible is not None}
    is_repeated = base_cost.random and estimator.method != "auto"
    takes_means = estimator.method != "sample" or estimator.sampling is not Sampled
    obstacles = {
        "a deterministic problem": model.noise_size,
        "a finite set of controls": not model.control_set.finite,
        "complete trajectories, so leave out horizon and terminal": base_cost.horizon is not None,
        "single trajectories, not the means of a random policy's, so leave out adaptive and "
        "expectation": is_repeated and takes_means,
        "to judge every completion, so leave out simulations": is_repeated
        and (given["expert"] or given["feasible"]),
    }
    asked = [name for name in given if given[name]]
    lacking = [need for need in obstacles if obstacles[need]]
    if asked and lacking:
        raise InputError(f"The option {asked[0]} needs {lacking[0]}.")
    problem = model.unwrapped if isinstance(model.unwrapped, DiscreteProblem) else None
    suits = (problem and model.has("violation")) or any(map(_completes, base_cost.bases))
    if not asked and (lacking or is_repeated or not suits):
        return None

    if not (expert is None or callable(expert)):
        experts = problem.experts if problem else {}
        expert = experts[checks.choice("expert", expert, experts)]
    simulations = estimator.simulations if is_repeated else 1
    completer = Completer(model, feasible, simulations, base_cost.simulators[0].threads)
    select = Selection(fortified is not False, simplified, expert, completer.solution)
    return completer, base_cost.bases, select


def _completes(base: Policy) -> bool:
    """Whether it makes whole solutions, and so need not be sequentially consistent."""
    agent = base.agent if isinstance(base, AgentPolicy) else None
    return isinstance(base, Heuristic) or (
        isinstance(agent, DeterministicRollout) and agent.fortified
    )
