"""The agents that search deterministic problems."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ...core import checks
from ...core.agent import Decision
from ...core.model import Model
from ...core.numerics import noise
from ...core.types import Floats, Policy, States, Value
from .agent import SearchAgent
from .forward import incremental_rollout, iterative_deepening
from .graph import Graph, require_deterministic


class ShortestPathAgent(SearchAgent):
    """Takes the first control of the best path found, where J̃ is the base policy's cost."""

    def _search(self, states: States, seed: int) -> Iterator[Callable[[], Decision]]:
        graph = Graph(self._candidates, states, partial(self._value, seed))
        return (partial(self._decision, graph, node) for node in self._best_nodes(graph))

    def _value(self, seed: int, states: States) -> Floats:
        return self._simulator.play(states, None, noise.streams(seed, 0, 1).repeat(len(states)))

    def _decision(self, graph: Graph, node: int) -> Decision:
        controls, q_factors = graph.q_factors()
        action = self._action(graph.plan(node).controls[0])
        return Decision(action, None, controls, q_factors, np.zeros(len(controls)))

    @abstractmethod
    def _best_nodes(self, graph: Graph) -> Iterator[int]: ...


class Deepening(ShortestPathAgent):
    """Iterative deepening with pruning: looks one stage ahead, then two, until told to stop.

    Args:
        base: The policy whose cost scores a state: a name, a function, or another agent.
        lookahead: The deepest layer.
        horizon: How many stages the base policy plays. By default all, or none with `terminal`.
        terminal: The cost-to-go after the horizon: a name from `model.values`, or a function.
        width: How many states of a layer are expanded, best first, or `all`.
        margin: Prune the states whose score is more than this above the layer's best.
        shortlist: Try only this many of the best-ranked controls, or `all`.
        opener: A fixed first control.
        time_limit: Seconds for a decision. The deepest layer that finished in time decides.
    """

    def __init__(
        self,
        model: Model,
        base: str | Policy | None = None,
        *,
        lookahead: int = 8,
        horizon: int | None = None,
        terminal: str | Value | None = None,
        width: int | str = 64,
        margin: float | None = None,
        shortlist: int | str | None = None,
        opener: object = None,
        time_limit: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(
            model, base, lookahead, horizon, terminal, shortlist, opener, time_limit, seed
        )
        require_deterministic(model, "deepening")
        self.width = None if width == "all" else checks.integer("width", width, 1)
        self.margin = math.inf if margin is None else checks.number("margin", margin, 0)

    def _best_nodes(self, graph: Graph) -> Iterator[int]:
        return iterative_deepening(graph, self.lookahead, self.margin, self.width)


class Incremental(ShortestPathAgent):
    """Incremental multistep rollout: grows the lookahead tree at its most promising leaf.

    Args:
        delta: δ, a charge for each stage of depth that makes the search go back to shallow leaves.
            0 is rollout, and a large one is forward DP.
        max_states: The search stops at this size, and the decision says so. The other options are
            `Deepening`'s.
    """

    def __init__(
        self,
        model: Model,
        base: str | Policy | None = None,
        *,
        delta: float = 0.1,
        lookahead: int = 8,
        horizon: int | None = None,
        terminal: str | Value | None = None,
        max_states: int = 10_000,
        shortlist: int | str | None = None,
        opener: object = None,
        time_limit: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(
            model, base, lookahead, horizon, terminal, shortlist, opener, time_limit, seed
        )
        require_deterministic(model, "incremental")
        self.delta = checks.number("delta", delta, 0)
        self.max_states = checks.integer("max_states", max_states, 1, 5_000_000)

    def _best_nodes(self, graph: Graph) -> Iterator[int]:
        return incremental_rollout(graph, self.lookahead, self.delta, self.max_states)
