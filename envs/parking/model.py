"""The model of parking, on the driver's belief."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from ...core import checks
from ...core.errors import InputError
from ...core.model import FiniteModel, Outcomes
from ...core.problems.parameters import read_only
from ...core.problems.tuning import Tuning
from ...core.types import Array, Controls, Disturbances, Floats, Mask, States
from . import kernels
from .kernels import BELIEF, LEFT, SPOT
from .policies import FirstFree, Threshold
from .tuning import RAW, SETTINGS

ACTIONS = ("back", "forward", "park")
DEFAULT_DEADLINE = 14
MAX_SPOTS = 2000
MAX_DEADLINE = 5000


@read_only
class Parking(FiniteModel):
    """A car looks for a cheap spot along a row, and sees only the spot that it is at.

    A state is that spot, the actions left, and each spot's chance of being free.
    w is whether the next spot that the car is at turns out to be free.

    Args:
        spots: How many the row has.
        deadline: The actions available: 14, or on a one-way street just enough to pass every spot.
        p_take, p_free: The probabilities that in one step a free spot is taken, and a taken one
            freed.
        move_cost: The cost of each action that does not park.
        penalty: The cost of failing to park.
        costs: The price of each spot; by default 2 × (spots - i) for spot i.
        one_way: Whether the car can only go forward.
    """

    noise_size = 1
    branching = 2

    def __init__(
        self,
        spots: int = 8,
        deadline: int | None = None,
        p_take: float = 0.15,
        p_free: float = 0.05,
        move_cost: float = 0.25,
        penalty: float = 40,
        costs: Sequence[float] | None = None,
        one_way: bool = False,
    ) -> None:
        self.spots = checks.integer("spots", spots, 1, MAX_SPOTS)
        self.one_way = checks.flag("one_way", one_way)
        if deadline is None:
            deadline = self.spots if self.one_way else DEFAULT_DEADLINE
        self.deadline = self.max_stages = checks.integer("deadline", deadline, 1, MAX_DEADLINE)
        p_take = checks.probability("p_take", p_take)
        p_free = checks.probability("p_free", p_free)
        if p_take + p_free == 0:
            raise InputError(
                "p_take and p_free cannot both be 0: they set the share of free spots."
            )
        self.stationary = p_free / (p_take + p_free)
        move_cost = checks.number("move_cost", move_cost)
        penalty = checks.number("penalty", penalty)
        self.rules = np.array([p_take, p_free, move_cost, penalty, self.one_way, self.stationary])
        self.costs = _prices(costs, self.spots)

        self.control_space = spaces.Discrete(len(ACTIONS))
        self.observation_space = spaces.Box(0, 1, (BELIEF + self.spots,), np.float64)
        self.scale = np.array([max(1, self.spots - 1), self.deadline, *[1.0] * self.spots])
        threshold = Threshold(self.deadline, self.rules, self.costs)
        self.policies = {"first-free": FirstFree(), "threshold": threshold}
        self.values = {"threshold": threshold.cost_to_go}

    def initial(self, rng: np.random.Generator, count: int) -> States:
        return self.arrive(rng.random(count) < self.stationary)

    def starts(self) -> tuple[States, Floats]:
        return self.arrive(np.array([False, True])), np.array(
            [1 - self.stationary, self.stationary]
        )

    def arrive(self, first_is_free: Mask) -> States:
        """The states of cars that have just seen the first spot."""
        return kernels.arrive(first_is_free, self.spots, self.deadline, self.rules)

    def legal(self, states: States) -> Mask:
        return kernels.legal(states, self.rules)

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        return noise[:, 0] < kernels.chance_free(states, controls, self.rules)

    def nominal(self, states: States, controls: Controls) -> Disturbances:
        """The likelier status."""
        return kernels.chance_free(states, controls, self.rules) >= 0.5

    def outcomes(self, states: States, controls: Controls) -> Outcomes:
        free = kernels.chance_free(states, controls, self.rules)
        chances = np.column_stack([1 - free, free])
        rows, found_free = np.nonzero(chances)
        return Outcomes(rows, found_free == 1, chances[rows, found_free])

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        return kernels.step(states, controls, w, self.rules, self.costs)

    def observe(self, states: States) -> Array:
        """The state, with the spot and the actions left scaled to [0, 1]."""
        return states / self.scale

    def state_of(self, observations: Array) -> States:
        states = observations * self.scale
        states[:, :BELIEF] = states[:, :BELIEF].round()
        if states[:, SPOT].max() >= self.spots:
            raise InputError("The observation puts the car past the last spot.")
        return states

    def is_start(self, observation: Any) -> bool:
        return bool(observation[LEFT] == 1)

    def parse_control(self, control: object) -> Array:
        if isinstance(control, str) and not control.isdigit():
            control = ACTIONS.index(checks.choice("action", control, ACTIONS))
        return super().parse_control(control)

    def tuning(self) -> Tuning:
        return Tuning(SETTINGS, raw_space=RAW)

    def describe(self, control: Any) -> str:
        return ACTIONS[control]


def _prices(costs: Sequence[float] | None, spots: int) -> Floats:
    if costs is None:
        return np.arange(2 * spots, 0, -2, dtype=np.float64)
    listed = np.array(list(costs) if isinstance(costs, range) else costs, object, ndmin=1)
    if listed.shape != (spots,):
        raise InputError(f"costs must list one number for each of the {spots} spots.")
    return np.array([checks.number("Each of costs", cost) for cost in listed])
