"""The model of spiders and flies."""

import itertools
import math
import re
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from gymnasium import spaces

from ...core import checks
from ...core.errors import InputError, TooLargeError
from ...core.model import FiniteModel, Outcomes, SimulationLoop
from ...core.numerics.threads import VectorLoop
from ...core.policy import Policy
from ...core.problems.parameters import read_only
from ...core.problems.tuning import Tuning
from ...core.types import Array, Controls, Disturbances, Floats, Mask, States, Streams
from . import kernels
from .policies import NearestFly, farthest_fly
from .tuning import SETTINGS

MOVES = ("stay", "up", "down", "left", "right")
MAX_SIZE = MAX_SPIDERS = MAX_FLIES = 1000
MAX_LISTED_FLIES = 8
MAX_LISTED_STARTS = 2_000_000


@read_only
class SpidersAndFlies(FiniteModel):
    """Spiders on a square grid catch flies that move at random. Each stage costs 1.

    A state is (row, column) for each spider and then each fly; a caught fly's lie off the grid.
    A control is each spider's move, and w is each fly's, as an index into `MOVES`.

    Args:
        size: The cells along each side.
        spiders, flies: How many there are.
        start: With `corner` the spiders start on (0, 0), and with `random` on distinct cells.
    """

    def __init__(
        self, size: int = 20, spiders: int = 15, flies: int = 3, start: str = "corner"
    ) -> None:
        self.size = checks.integer("size", size, 2, MAX_SIZE)
        self.spiders = checks.integer("spiders", spiders, 1, MAX_SPIDERS)
        self.flies = checks.integer("flies", flies, 1, MAX_FLIES)
        self.start = checks.choice("start", start, ("corner", "random"))
        taken = 1 if self.start == "corner" else self.spiders
        if taken + self.flies > self.size**2:
            raise InputError(
                f"Too many flies or spiders: a {self.size}x{self.size} grid has {self.size**2} "
                f"cells, and with start={self.start} the spiders take {taken} and the flies "
                f"{self.flies}."
            )
        self.edge = self.size - 1
        self.dtype = np.uint8 if self.size <= 128 else np.uint16  # it must hold any distance
        self.control_space = spaces.MultiDiscrete([len(MOVES)] * self.spiders)
        self.observation_space = spaces.Box(0, 1, (2 * self.spiders + 3 * self.flies,))
        self.noise_size = self.flies
        self.branching = len(MOVES) ** self.flies
        self.max_stages = max(1000, 4 * self.size * (self.flies + 1))
        self.policies = {"nearest-fly": NearestFly(self.spiders, self.edge, self.dtype)}
        self.values = {"farthest-fly": partial(farthest_fly, spiders=self.spiders, edge=self.edge)}

    def initial(self, rng: np.random.Generator, count: int) -> States:
        cells, pieces = self._open_cells()
        return self._place(kernels.scatter(rng.random((count, pieces)), len(cells)) + cells.start)

    def starts(self) -> tuple[States, Floats]:
        cells, pieces = self._open_cells()
        if math.perm(len(cells), pieces) > MAX_LISTED_STARTS:
            raise TooLargeError(
                f"This grid has more than the limit of {MAX_LISTED_STARTS:,} starts for exact "
                "evaluation. Leave out --exact, or use a smaller grid or fewer spiders and flies."
            )
        states = self._place(np.array(list(itertools.permutations(cells, pieces))))
        return states, np.full(len(states), 1 / len(states))

    def legal(self, states: States) -> Mask:
        """A move into a wall is masked, because it is the same as staying."""
        return kernels.open_moves(self.narrow(states), self.spiders, self.edge)

    def disturbance(self, states: States, controls: Controls, noise: Floats) -> Disturbances:
        return kernels.fly_moves(noise)

    def nominal(self, states: States, controls: Controls) -> Disturbances:
        """The flies stay."""
        return np.zeros((len(states), self.flies), np.uint8)

    def outcomes(self, states: States, controls: Controls) -> Outcomes:
        """Every combination of moves, except that a caught fly only stays."""
        moves = self._all_fly_moves
        free = self.free(states)
        rows, which = np.nonzero((free[:, None] | (moves == kernels.STAY)).all(axis=2))
        return Outcomes(rows, moves[which], (1 / len(MOVES) ** free.sum(axis=1))[rows])

    def step(
        self, states: States, controls: Controls, w: Disturbances
    ) -> tuple[States, Floats, Mask]:
        after, done = kernels.step(self.narrow(states), controls, w, self.edge)
        return after, np.ones(len(states)), done

    def simulation_loop(self, policy: Policy) -> SimulationLoop | None:
        """The kernel has these rules built in, and a subclass may change them."""
        chases = policy == NearestFly(self.spiders, self.edge, self.dtype)
        if type(self) is SpidersAndFlies and chases:
            return VectorLoop(self, self._chase_to_the_end)
        return None

    def on_batches(
        self, function: Callable[..., Any], convert: Callable[[Any], Any]
    ) -> Callable[[States], Any]:
        """Users' functions get signed integers, in which the difference of two cells is right."""
        return partial(_on_wide_states, function)

    def observe(self, states: States) -> Array:
        """All coordinates scaled to [0, 1], a caught fly's as 0, then a 1 for each free fly."""
        return kernels.observe(self.narrow(states), self.spiders, self.edge)

    def state_of(self, observations: Array) -> States:
        states = np.empty((len(observations), 2 * (self.spiders + self.flies)), self.dtype)
        kernels.read_back(observations, self.spiders, self.edge, states)
        return states

    def parse_control(self, control: object) -> Array:
        """Each spider's move, by name or number."""
        if isinstance(control, str):
            control = [
                int(move) if move.isdecimal() else MOVES.index(checks.choice("move", move, MOVES))
                for move in re.findall(r"[^\s,()\[\]]+", control)
            ]
        return super().parse_control(control)

    def tuning(self) -> Tuning:
        size = 2 * self.spiders + 3 * self.flies
        return Tuning(SETTINGS, typical=(np.full(size, 0.5), np.full(size, 0.3)))

    def describe(self, control: Any) -> str:
        return ", ".join(MOVES[move] for move in control)

    def free(self, states: States) -> Mask:
        """Which flies are still free: (batch, flies)."""
        return states[:, 2 * self.spiders :: 2] <= self.edge

    def narrow(self, states: States) -> States:
        """In the kernels' type, for states that come back from a user's function."""
        return states.astype(self.dtype, copy=False)

    def _chase_to_the_end(
        self, states: States, controls: Controls, streams: Streams, stages: int
    ) -> tuple[Floats, int]:
        return kernels.simulate(states, controls, streams, stages, self.edge)

    def _open_cells(self) -> tuple[range, int]:
        """The cells on which pieces start at random, and how many pieces do."""
        if self.start == "corner":
            return range(1, self.size**2), self.flies
        return range(self.size**2), self.spiders + self.flies

    def _place(self, cells: Array) -> States:
        """States with the last pieces on these cells, and any others in the corner."""
        places = np.zeros((len(cells), self.spiders + self.flies, 2), self.dtype)
        places[:, -cells.shape[1] :, 0], places[:, -cells.shape[1] :, 1] = divmod(cells, self.size)
        return places.reshape(len(cells), -1)

    @cached_property
    def _all_fly_moves(self) -> Disturbances:
        if self.flies > MAX_LISTED_FLIES:
            raise TooLargeError(
                f"The moves of at most {MAX_LISTED_FLIES} flies can be listed for exact "
                f"expectations, and there are {self.flies}. Sample instead."
            )
        return np.array(list(np.ndindex((len(MOVES),) * self.flies)), np.uint8)


def _on_wide_states(function: Callable[[States], Any], states: States) -> Any:
    return function(np.asarray(states, np.int64))
