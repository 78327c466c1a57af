"""Tree search: other ways to look ahead."""

from .deterministic import Deepening, Incremental
from .forward import forward_dp
from .graph import ShortestPath
from .mcts import Mcts

__all__ = ["Deepening", "Incremental", "Mcts", "ShortestPath", "forward_dp"]
