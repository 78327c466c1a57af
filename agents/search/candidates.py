"""The controls that a search tries at a node."""

from dataclasses import dataclass

import numpy as np

from ...core.controls import legal_among
from ...core.model import Model
from ...core.policy import Ranks
from ...core.types import Controls, Ints, Policy, States


@dataclass(frozen=True, eq=False)
class Candidates:
    """All legal controls, or the `shortlist` best of a ranking. The `preferred` one comes first."""

    model: Model
    controls: Controls
    """All of the model's controls. A choice is an index into them."""
    preferred: Policy | None = None
    ranking: Ranks | None = None
    shortlist: int = 0

    @property
    def width(self) -> int:
        """The most candidates that a state has."""
        return len(self.controls) if self.ranking is None else self.shortlist + 1

    def __call__(self, states: States) -> tuple[Ints, Ints]:
        """The row of `states` and the choice of each candidate, row by row."""
        if self.ranking is None:
            tried = legal_among(self.model, states, self.controls)
            if self.preferred is None:
                rows, choices = tried.nonzero()
                return rows, choices
            listed = np.broadcast_to(np.arange(len(self.controls)), tried.shape)
        else:
            listed = self.ranking.best(states, self.shortlist)
            tried = listed >= 0
        if self.preferred is not None:
            first = self._choices(self.preferred(states))
            tried = np.column_stack(
                [np.ones(len(states), bool), tried & (listed != first[:, None])]
            )
            listed = np.column_stack([first, listed])
        return tried.nonzero()[0], listed[tried]

    def _choices(self, controls: Controls) -> Ints:
        if self.controls.ndim == 1:
            return controls
        return np.asarray(np.ravel_multi_index(tuple(controls.T), self.controls[-1] + 1))
