"""Multiagent rollout: minimise the Q-factor over one agent's move at a time.

    ũ¹ = argmin over u¹ of Q(x, u¹, μ²(x), …, μᵐ(x))
    ũ² = argmin over u² of Q(x, ũ¹, u², μ³(x), …, μᵐ(x))        and so on

Earlier agents keep their choices, and later ones their base moves. That is ordinary rollout on the
unfolded problem, whose states (x, u¹, …) never have to be built. With m agents and n moves it takes
about n·m Q-factors in place of nᵐ, and keeps rollout's guarantee.

In this file an agent is one of those m, who chooses one component of the control.
"""

import numpy as np

from ...core.numerics.costs import Costs
from ...core.types import Controls, Ints, Mask, States
from .q_factors import Choice, Comparison, QFactors
from .rollout import RolloutAgent

NOBODY = -1
NOT_KNOWN = Costs(np.empty(0), np.empty(0))


class MultiagentRolloutAgent(RolloutAgent):
    """The agents choose in the order of their index. `options.MultiagentRollout` makes one."""

    def minimise(self, states: States, q_factors: QFactors) -> Choice:
        choice = self.starting_choice(states, q_factors)
        untried = self.other_moves(states, choice.controls)
        for agent in range(untried.shape[1]):
            choice = self.improve(states, q_factors, choice, untried, range(agent, agent + 1))
        return choice

    def improve(
        self, states: States, q_factors: QFactors, choice: Choice, untried: Mask, agents: range
    ) -> Choice:
        """The best of the control so far, and of those that differ from it in one agent's move."""
        controls, components = self.variations(choice.controls, agents)
        # The control so far comes first, so it wins ties. Its Q-factor is needed only once.
        known = None if choice.value is NOT_KNOWN else choice.value
        tried = np.empty(controls.shape[:2], bool)
        tried[:, 0] = known is None
        tried[:, 1:] = untried[:, agents.start : agents.stop].reshape(len(states), -1)
        comparison = q_factors.compare(states, controls, tried, known)
        best = comparison.choose(comparison.least().argmax(axis=1))
        labelled = Comparison(*comparison[:-1], components)
        return Choice(best.controls, best.value, [*choice.comparisons, labelled])

    def variations(self, so_far: Controls, agents: range) -> tuple[Controls, Ints]:
        """Each row's control, then the same with each move of each agent; and whose it is."""
        control_set = self.model.control_set.listed()
        moves = control_set.choices.shape[1]
        controls = so_far[:, None].repeat(1 + len(agents) * moves, axis=1)
        components = np.full(controls.shape[1], NOBODY)
        for place, agent in enumerate(agents):
            columns = slice(1 + place * moves, 1 + (place + 1) * moves)
            first = control_set.start[agent]
            controls[:, columns, agent] = np.arange(first, first + moves)
            components[columns] = agent
        return controls, components

    def starting_choice(self, states: States, q_factors: QFactors) -> Choice:
        """The base policy's control, whose Q-factor is not known yet.

        A longer lookahead starts from the choice of the next shorter one instead. This search can
        miss the least Q-factor, and only so is it sure to do no worse than the base policy.
        """
        controls = q_factors.base_controls(states)
        if q_factors.shallower is None:
            return Choice(controls, NOT_KNOWN, comparisons=[])
        shorter = self.minimise(states, q_factors.shallower).controls
        tried = np.ones((len(states), 2), bool)
        tried[:, 1] = (shorter != controls).any(axis=1)
        both = q_factors.compare(states, np.stack([controls, shorter], axis=1), tried)
        both = both._replace(components=np.full(2, NOBODY))
        shorter_holds = both.least()[:, 1]  # it wins a tie
        return both.choose(np.where(shorter_holds, 1, 0))

    def other_moves(self, states: States, controls: Controls) -> Mask:
        """Each agent's legal moves, except the one in `controls`: (batch, agents, moves)."""
        others = self.model.legal(states).copy()
        places = controls - self.model.control_set.listed().start
        others[np.arange(len(states))[:, None], np.arange(others.shape[1]), places] = False
        return others

    @property
    def width(self) -> int:
        return self.model.control_set.listed().choices.size


class OptimizedOrderRollout(MultiagentRolloutAgent):
    """Every agent that has not chosen yet tries its moves, and the one that gains most chooses."""

    def minimise(self, states: States, q_factors: QFactors) -> Choice:
        choice = self.starting_choice(states, q_factors)
        untried = self.other_moves(states, choice.controls)
        agents = range(untried.shape[1])
        for _ in agents:
            before = choice.controls
            choice = self.improve(states, q_factors, choice, untried, agents)
            has_chosen = choice.controls != before
            untried[has_chosen] = False
            untried[~has_chosen.any(axis=1)] = False  # nobody gains, so nobody would later
            if not untried.any():
                break
        return choice
