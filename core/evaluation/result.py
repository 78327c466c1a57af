"""What an evaluation found."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..types import Floats


class Interval(NamedTuple):
    mean: float
    ci95: float
    """The half-width of the 95% confidence interval; NaN from one sample or an infinite one."""


def interval(samples: Floats) -> Interval:
    """The mean, with Student's interval."""
    from scipy.special import stdtrit

    count = len(samples)
    if count < 2 or not np.isfinite(samples).all():
        with np.errstate(invalid="ignore"):  # infinities of both signs have no mean
            return Interval(float(samples.mean()), math.nan)
    std_error = samples.std(ddof=1) / math.sqrt(count)
    return Interval(float(samples.mean()), float(stdtrit(count - 1, 0.975) * std_error))


@dataclass(frozen=True, eq=False)
class Result:
    """One agent's cost on one environment."""

    mean_cost: float
    ci95: float
    """The half-width of the mean's 95% confidence interval; 0 if the mean is exact."""
    ms_per_decision: float
    costs: Floats = field(default_factory=lambda: np.empty(0), repr=False)
    """Each episode's cost; empty if the mean is exact."""
    seeds: tuple[int, ...] = field(default=(), repr=False)
    """Each episode's seed, as given to `env.reset` and `agent.reset`."""
    cut_off: int = 0
    """How many episodes a step limit stopped. Their costs leave out what would have followed."""
    notes: Mapping[str, int] = field(default_factory=dict)
    """The agent's caveats, each with the number of decisions that carried it."""
    privileged: bool = False
    """Whether the agent saw hidden state, as one that plans on a copied simulator does."""
    per_stage: bool = False
    """Whether the costs are per stage, as they are for a problem with `average_cost`."""
    warm_up: int = 0
    """If so, each episode played at least this many stages that did not count."""
    stages: int = 0
    """And then this many that did."""
    settled: bool = True
    """False if the cost was clearly still moving after the warm-up. `ci95` is then NaN."""

    @property
    def episodes(self) -> int:
        return len(self.costs)

    def gain_over(self, other: "Result") -> Interval:
        """How much less this agent costs than another, compared episode by episode."""
        if self.seeds != other.seeds:
            raise InputError("Results can be paired only if they have the same seed and episodes.")
        if not self.episodes:
            return Interval(other.mean_cost - self.mean_cost, 0.0)
        with np.errstate(invalid="ignore"):  # two infinite costs have no difference
            gain = interval(other.costs - self.costs)
        return gain if self.settled and other.settled else gain._replace(ci95=math.nan)
