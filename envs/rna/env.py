"""The Gymnasium environment of RNA folding."""

from typing import TYPE_CHECKING, Any

from ..adapters.single import ProblemEnv
from ..adapters.world import World
from .model import RnaFolding
from .notation import Fold

if TYPE_CHECKING:
    from ..drawing.canvas import Canvas


class RnaFoldingEnv(ProblemEnv[RnaFolding]):
    """Fold an RNA sequence, one nucleotide at a time."""

    metadata = ProblemEnv.metadata | {"render_fps": 10}
    model_class = RnaFolding
    world_class = World[RnaFolding]

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(render_mode, **options)
        self.episodes = 1 if len(self.model.records) == 1 else 100

    @property
    def fold(self) -> Fold:
        """In dot-bracket notation, as far as it has been decided."""
        return self.model.solution(self.state)

    def name(self) -> str:
        """The episode's record."""
        records = self.model.records
        sequence = self.fold.sequence
        number, name = next((i, x.name) for i, x in enumerate(records, 1) if x.sequence == sequence)
        return name + f" (record={number} of {len(records):,})" * (len(records) > 1)

    def status(self) -> str:
        fold = self.fold
        text = f"{len(fold):,} of {len(fold.sequence):,} nucleotides, {fold.count(')')} pairs"
        return text + f", {self.model.energy} energy {self.history[-1].cost:.2f}" * self.done

    def answer(self) -> str:
        name = self.name()
        fold = self.fold
        return f">{name}\n" * bool(name) + f"{fold.sequence}\n{fold}"

    def as_text(self) -> str:
        return f"{self.status()}\n{self.answer()}\n"

    def draw(self) -> "Canvas":
        from .view import draw

        return draw(self)
