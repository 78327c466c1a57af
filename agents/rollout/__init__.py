"""Rollout: minimise over the first controls, and let a base policy play out the rest.

Start with `rollout.py`.
"""

from .options import MultiagentRollout, Rollout

__all__ = ["MultiagentRollout", "Rollout"]
