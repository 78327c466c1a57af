"""Monte Carlo tree search."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Self

import numpy as np

from ...core import checks
from ...core.agent import Decision
from ...core.batches import chunk_rows
from ...core.deliberation import note
from ...core.discrete import Heuristic
from ...core.errors import InputError
from ...core.model import FiniteModel, Model
from ...core.numerics.policy_cost import PolicyCost
from ...core.numerics.state_index import MAX_BYTES
from ...core.policy import RandomPolicy, key_for
from ...core.types import Array, Policy, States, Value
from ..rollout.exact import is_small
from .agent import SearchAgent
from .tree import ExactTree, Rules, SampledTree, Tree

SIMULATIONS = 8192
MAX_SIMULATIONS = 10**9
EXPECTATIONS = ("auto", "exact", "sample")
AUTO_CHILDREN = 256  # `auto` samples if a node can have more
MAX_WAVE_ARCS = 2**22


class Mcts(SearchAgent):
    """Monte Carlo tree search: spends its simulations on the controls that look best so far.

    Args:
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
        opener: A fixed first control.
        time_limit: Seconds for a decision.
    """

    def __init__(
        self,
        model: Model,
        base: str | Policy | None = None,
        *,
        simulations: int | None = None,
        lookahead: int = 50,
        horizon: int | None = None,
        terminal: str | Value | None = None,
        expectation: str = "auto",
        exploration: float = 4.0,
        wave: int = 512,
        shortlist: int | str | None = None,
        opener: object = None,
        time_limit: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(
            model, base, lookahead, horizon, terminal, shortlist, opener, time_limit, seed
        )
        if simulations is None:
            simulations = SIMULATIONS if time_limit is None else MAX_SIMULATIONS
        self.simulations = checks.integer("simulations", simulations, 1, MAX_SIMULATIONS)
        self.wave = checks.integer("wave", wave, 1)
        exploration = checks.number("exploration", exploration, 1e-6, 1e6)
        value = self._exact_value(checks.choice("expectation", expectation, EXPECTATIONS))
        self.expectation = "sample" if value is None else "exact"
        self._noisy = value is None and (model.noise_size > 0 or self._plays_at_random)
        rules = Rules(self._candidates, self.lookahead, exploration, self._noisy)
        self._plant: Callable[[States, int], Tree] = (
            partial(SampledTree, self._simulator, rules)
            if value is None
            else partial(ExactTree, value, rules)
        )

    def exact(self) -> Self:
        if self.model.noise_size:
            raise InputError("mcts samples a random problem, so it cannot be evaluated exactly.")
        return super().exact()

    def _search(self, states: States, seed: int) -> Iterator[Callable[[], Decision]]:
        tree = self._plant(states, seed)
        growth = self._candidates.width * tree.arcs_per_edge
        largest = min(chunk_rows(states), max(1, MAX_WAVE_ARCS // growth))
        for count in _waves(self.simulations, self.wave, largest):
            tree.simulate(count)
            yield partial(self._decision, *tree.root())
            if tree.size > MAX_BYTES // 2:
                note(f"the search was stopped when its tree reached {MAX_BYTES >> 21} MiB")
                return

    def _exact_value(self, expectation: str) -> Value | None:
        """The base policy's exact cost, unless the search is to sample."""
        model = self._simulator.model
        base = self.base
        horizon = self._simulator.horizon
        if not isinstance(model, FiniteModel) or isinstance(base, RandomPolicy):
            if expectation == "exact":
                raise InputError(
                    "expectation=exact needs a model that lists its outcomes, and a base policy "
                    "that is not random. Use expectation=auto."
                )
            return None
        if isinstance(base, Heuristic) and horizon is None and expectation == "auto":
            return None  # one completion is exact already
        terminal = self._simulator.terminal
        key = key_for(model, base) if terminal is None else model.key
        narrow = self._candidates.width * model.branching <= AUTO_CHILDREN
        if expectation == "sample" or (
            expectation == "auto" and not (narrow and is_small(model, base, key, horizon))
        ):
            return None
        return PolicyCost(model, base, key, horizon=horizon, terminal=terminal)

    def _decision(self, edges: Array, best: int) -> Decision:
        controls = self._candidates.controls[edges["choice"]]
        visits = edges["visits"]
        std_errors = np.zeros(len(edges))
        if self._noisy:
            std_errors = np.sqrt(edges["variance"] / np.where(visits > 1, visits - 1, np.nan))
        return Decision(self._action(controls[best]), None, controls, edges["q"].copy(), std_errors)


def _waves(simulations: int, first: int, largest: int) -> Iterator[int]:
    """Each wave is as large as all before it, since a tree changes ever more slowly."""
    done = 0
    while done < simulations:
        count = min(max(first, done), largest, simulations - done)
        yield count
        done += count
