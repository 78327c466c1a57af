"""Rollout: minimise over the first controls, and let a base policy play out the rest."""

from .forms import MultiagentRollout, Rollout

__all__ = ["MultiagentRollout", "Rollout"]
