"""Monte Carlo tree search: grow the lookahead tree where the controls look best so far.

Each simulation goes down from the root, at each node by the control with the least

    Q(x, u) - c·σ·√(ln N(x) / N(x, u))

where N counts visits and σ is the spread of the costs. At a leaf the base policy plays on, and its
cost is backed up to the root. `Tree.run_wave`, in `tree.py`, does this for a whole wave at once.
The first wave has no costs to go by, so it shares its simulations out evenly.
"""

import contextlib
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, Self, cast

import numpy as np

from ...core import checks
from ...core.agent import Decision, DeferredDecision, note
from ...core.errors import InputError
from ...core.model import Model, chunk_rows
from ...core.numerics.state_index import MAX_BYTES
from ...core.types import Array, States, Value
from ..lookahead import MAX_SIMULATIONS
from .agent import TreeSearchAgent
from .compiled import CompiledTree, CompilesPlanners, DeclinedError, Descent
from .tree import ExactTree, SampledTree, Tree, TreeSettings

SIMULATIONS = 8192
EXPECTATIONS = ("auto", "exact", "sample")
AUTO_CHILDREN = 256  # `auto` samples if a node can have more
MAX_WAVE_ARCS = 2**22


class Mcts(TreeSearchAgent):
    """Monte Carlo tree search: spends its simulations on the controls that look best so far.

    Args:
        model: A problem with finitely many controls.
        base: The policy that plays on from a leaf: a name, `random`, a function, or another agent.
        simulations: How many a decision takes: 8,192, or with a `time_limit` as many as fit.
        lookahead: The greatest depth of the tree.
        horizon: How many stages the base policy plays. By default all, or none with `terminal`.
        terminal: The cost-to-go after the horizon: a name from `model.values`, or a function.
        expectation: `sample`; `exact`, which lists the outcomes of each control in the tree and
            gives leaves the base policy's exact cost; or `auto`, which is exact on small problems.
        exploration: The weight of the bonus for controls that were seldom tried. It has no unit.
        wave: How many simulations go down the tree together at first. Later waves double.
        shortlist: Try only this many of the best-ranked controls, or `all`.
        time_limit: Seconds for a decision.
        seed: Seeds the agent's random numbers.
    """

    def __init__(
        self,
        model: Model,
        base: Any = None,
        *,
        simulations: int | None = None,
        lookahead: int = 50,
        horizon: int | None = None,
        terminal: str | Value | None = None,
        expectation: str = "auto",
        exploration: float = 4.0,
        wave: int = 512,
        shortlist: int | str | None = None,
        time_limit: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(model, base, lookahead, horizon, terminal, shortlist, time_limit, seed)
        if simulations is None:
            simulations = SIMULATIONS if time_limit is None else MAX_SIMULATIONS
        self.simulations = checks.integer("simulations", simulations, 1, MAX_SIMULATIONS)
        self.wave = checks.integer("wave", wave, 1)
        self.exploration = checks.number("exploration", exploration, 1e-6, 1e6)
        expectation = checks.choice("expectation", expectation, EXPECTATIONS)
        if expectation == "auto" and self.candidates.width * model.branching > AUTO_CHILDREN:
            expectation = "sample"
        self.base_cost.settle(expectation, self.candidates.width, self.candidates)
        if len(self.bases) > 1 and self._noisy:
            raise InputError(
                "mcts cannot sample several base policies, since the best of single simulations "
                "would know the future. Give one, or use rollout."
            )

    def search(self, state: States, seed: int) -> Iterator[Decision]:
        settings = TreeSettings(
            self.base_cost,
            self.choices,
            self.candidates.width,
            self.lookahead,
            self.exploration,
            self._noisy,
        )
        if self.base_cost.exact_costs:
            yield from self._grow(ExactTree(settings, state, seed), state)
            return
        if (descent := self._compiled_descent()) is not None:
            with contextlib.suppress(DeclinedError):
                yield from self._grow(CompiledTree(settings, state, seed, descent), state)
                return
        yield from self._grow(SampledTree(settings, state, seed), state)

    def _grow(self, tree: Tree, state: States) -> Iterator[Decision]:
        growth = self.candidates.width * tree.arcs_per_edge
        largest = min(chunk_rows(state), max(1, MAX_WAVE_ARCS // growth))
        for count in _waves(self.simulations, self.wave, largest):
            tree.run_wave(count)
            if self.time_limit is not None:
                yield self._decision(tree, state)
            if tree.size > MAX_BYTES // 2:
                note(f"the search was stopped when its tree reached {MAX_BYTES >> 21} MiB")
                break
        yield self._decision(tree, state)

    def exact(self) -> Self:
        if self.model.noise_size:
            raise InputError("mcts samples a random problem, so it cannot be evaluated exactly.")
        return super().exact()

    def _compiled_descent(self) -> Callable[..., Any] | None:
        if not self._can_compile:
            return None
        return cast(CompilesPlanners, self.model).planner_kernel(self.base, Descent)

    @cached_property
    def _can_compile(self) -> bool:
        is_plain = self.candidates.ranking is None and not self.candidates.control_set.joint
        return is_plain and self.model.as_a(CompilesPlanners) is self.model

    @property
    def _noisy(self) -> bool:
        return self.base_cost.random and not self.base_cost.exact_costs

    def _decision(self, tree: Tree, state: States) -> Decision:
        edges, best = tree.root()
        action = self.as_action(tree.controls[edges[best]["choice"]])
        reason = partial(self._reasoning, action, edges, state, tree.seed, tree.settings.noisy)
        return DeferredDecision.of(action, reason, violations=edges["violation"].copy())

    def _reasoning(
        self, action: Any, edges: Array, state: States, seed: int, noisy: bool
    ) -> Decision:
        base_action = self.as_action(self.base(state, seed)[0])
        controls = self.candidates.control_set.all[edges["choice"]]
        std_errors = np.zeros(len(edges))
        if noisy:
            visits = edges["visits"]
            std_errors = np.sqrt(edges["variance"] / np.where(visits > 1, visits - 1, np.nan))
        q_factors = edges["q"].copy()
        violations = edges["violation"].copy()
        return Decision(action, base_action, controls, q_factors, std_errors, violations=violations)


def _waves(simulations: int, first: int, largest: int) -> Iterator[int]:
    """Each wave is as large as all before it, since a tree changes ever more slowly."""
    done = 0
    while done < simulations:
        count = min(max(first, done), largest, simulations - done)
        yield count
        done += count
