"""Making rollout an anytime method: cheap searches come first, to fall back on."""

from dataclasses import replace
from typing import NamedTuple

from .contract import Search
from .search import Listing


class Effort(NamedTuple):
    search: Search
    lookahead: int
    simulations: int


def build_up_to(full: Effort) -> list[Effort]:
    """Widen the shortlist, then add simulations, then look further ahead, ending with `full`."""
    search = full.search
    counts = _quarters(full.simulations, least=8)
    efforts = []
    if isinstance(search, Listing) and search.ranking is not None:
        widths = _quarters(search.width, least=2)[:-1]
        efforts += [Effort(replace(search, width=width), 1, counts[0]) for width in widths]
    efforts += [Effort(search, 1, count) for count in counts]
    return efforts + [full._replace(lookahead=depth) for depth in range(2, full.lookahead + 1)]


def _quarters(whole: int, least: int) -> list[int]:
    """..., whole / 16, whole / 4, whole. Together, the smaller ones add a third to the work."""
    return [*_quarters(whole // 4, least), whole] if whole // 4 >= least else [whole]
