"""Tree search: other ways to look ahead."""

from .deterministic import Deepening, Incremental
from .forward import forward_dp
from .graph import ShortestPath

__all__ = ["Deepening", "Incremental", "ShortestPath", "forward_dp"]
