"""The agents that search deterministic problems."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...core import checks
from ...core.agent import Decision, DeferredDecision
from ...core.model import Model
from ...core.numerics import noise
from ...core.numerics.costs import Costs
from ...core.types import States, Value
from .agent import TreeSearchAgent
from .forward import incremental_rollout, iterative_deepening
from .graph import Graph, require_deterministic


class ShortestPathAgent(TreeSearchAgent):
    """Takes the first control of the best path found, where J̃ is the base policy's cost."""

    def search(self, state: States, seed: int) -> Iterator[Decision]:
        estimate = partial(self._estimate, seed)
        graph = Graph(self.model, self.choices, self.candidates.width, state, estimate)
        base_action = self.as_action(self.base(state, seed)[0])
        for node in self.best_nodes(graph):
            if self.time_limit is not None:
                action = self.as_action(graph.plan(node).controls[0])
                yield DeferredDecision.of(action, partial(self._decision, graph, node, base_action))
        yield self._decision(graph, node, base_action)

    @abstractmethod
    def best_nodes(self, graph: Graph) -> Iterator[int]:
        """Grow the graph, and after each piece of work, yield the end of the best path so far."""

    def _estimate(self, seed: int, states: States) -> Costs:
        return self.base_cost.sample(states, noise.streams(seed, 0, 1).repeat(len(states)))

    def _decision(self, graph: Graph, node: int, base_action: Any) -> Decision:
        choices, q = graph.q_factors()
        action = self.as_action(graph.controls[graph.first_choice(node, choices, q)])
        controls = graph.controls[choices]
        zeros = np.zeros(len(choices))
        return Decision(action, base_action, controls, q.cost, zeros, violations=q.violation)


class Deepening(ShortestPathAgent):
    """Iterative deepening with pruning: looks one stage ahead, then two, until told to stop.

    Args:
        model: A deterministic problem with finitely many controls.
        base: The policy whose cost scores a state: a name, a function, or another agent.
        lookahead: The deepest layer.
        horizon: How many stages the base policy plays. By default all, or none with `terminal`.
        terminal: The cost-to-go after the horizon: a name from `model.values`, or a function.
        width: How many states of a layer are expanded, best first, or `all`.
        margin: Prune the states whose score is more than this above the layer's best.
        shortlist: Try only this many of the best-ranked controls, or `all`.
        time_limit: Seconds for a decision. The deepest layer that finished in time decides.
        seed: Seeds a random base policy.
    """

    def __init__(
        self,
        model: Model,
        base: Any = None,
        *,
        lookahead: int = 8,
        horizon: int | None = None,
        terminal: str | Value | None = None,
        width: int | str = 64,
        margin: float | None = None,
        shortlist: int | str | None = None,
        time_limit: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(model, base, lookahead, horizon, terminal, shortlist, time_limit, seed)
        require_deterministic(model, "deepening")
        self.width = None if width == "all" else checks.integer("width", width, 1)
        self.margin = math.inf if margin is None else checks.number("margin", margin, 0)

    def best_nodes(self, graph: Graph) -> Iterator[int]:
        return iterative_deepening(graph, self.lookahead, self.margin, self.width)


class Incremental(ShortestPathAgent):
    """Incremental multistep rollout: grows the lookahead tree at its most promising leaf.

    Args:
        model: A deterministic problem with finitely many controls.
        delta: δ, a charge for each stage of depth that makes the search go back to shallow leaves.
            0 is rollout, and a large one is forward DP. By default it is 2% of the least Q-factor
            of one-step lookahead, so that it does not depend on the unit of the costs.
        max_states: The search stops at this size, and the decision says so.
        base, lookahead, horizon, terminal, shortlist, time_limit, seed: As for `Deepening`.
    """

    def __init__(
        self,
        model: Model,
        base: Any = None,
        *,
        delta: float | None = None,
        lookahead: int = 8,
        horizon: int | None = None,
        terminal: str | Value | None = None,
        max_states: int = 10_000,
        shortlist: int | str | None = None,
        time_limit: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(model, base, lookahead, horizon, terminal, shortlist, time_limit, seed)
        require_deterministic(model, "incremental")
        self.delta = None if delta is None else checks.number("delta", delta, 0)
        self.max_states = checks.integer("max_states", max_states, 1, 5_000_000)

    def best_nodes(self, graph: Graph) -> Iterator[int]:
        return incremental_rollout(graph, self.lookahead, self.delta, self.max_states)
