"""The learning curve: the mean cost of the episodes that began during each update."""

import numpy as np

from ...core.types import Array, Floats, Mask

UNCOUNTED = -1


class Scorecard:
    """Scores the episodes that side-by-side copies play, with no favour to short ones.

    The first episodes to end are the shortest. So whether an episode counts is settled when it
    begins, by a quota for each copy, and a point has no value until all its episodes have ended.
    """

    def __init__(self, count: int) -> None:
        self._point = np.full(count, UNCOUNTED)  # that each copy's episode counts towards
        self._cost = np.zeros(count)
        self._starting = np.ones(count, bool)
        self._quota = np.ones(count, int)
        self._endings = 0
        self._totals = np.zeros(1)
        self._episodes = np.zeros(1, int)

    def restart(self) -> None:
        """All the copies are reset. Only the first episode of each is sure to be played out."""
        self._point[:] = UNCOUNTED
        self._cost[:] = 0
        self._starting[:] = True
        self._quota[:] = 1

    def add(self, rewards: Array, ended: Mask) -> None:
        counted = self._starting & (self._quota > 0)
        self._point[counted] = len(self._totals) - 1
        self._quota -= counted
        self._cost -= rewards
        self._starting = ended.copy()
        if ended.any():
            scored = ended & (self._point != UNCOUNTED)
            np.add.at(self._totals, self._point[scored], self._cost[scored])
            np.add.at(self._episodes, self._point[scored], 1)
            self._point[ended] = UNCOUNTED
            self._cost[ended] = 0
            self._endings += int(ended.sum())

    def close_point(self) -> Floats:
        """Begin the next point, and give all the earlier ones. NaN stands for no value yet."""
        means = self._totals / np.where(self._episodes, self._episodes, np.nan)
        means[self._point[self._point != UNCOUNTED].min(initial=len(means)) :] = np.nan
        # Half of what a copy played last time is likely to end before the next point closes.
        self._quota[:] = max(1, self._endings // (2 * len(self._quota)))
        self._endings = 0
        self._totals = np.append(self._totals, 0)
        self._episodes = np.append(self._episodes, 0)
        return means
