"""The model of RNA folding."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...core import checks
from ...core.discrete import DiscreteProblem, Plans
from ...core.errors import InputError, TooLargeError, unknown
from ...core.io.files import FilePath
from ...core.problems.parameters import read_only
from ...core.types import Array, Controls, Floats, Mask, States
from . import kernels, vienna
from .fasta import Record, as_rna, check_length, read_fasta
from .kernels import BASES, MARKS
from .notation import Fold, as_state
from .policies import ENERGIES, GreedyStems, LowerEnergy, Vienna

ACTIONS = ("unpaired", "open", "close")
MAX_RECORDS = 10_000
EXAMPLE = Record(
    "yeast phenylalanine tRNA",
    "GCGGAUUUAGCUCAGUUGGGAGAGCGCCAGACUGAAGAUCUGGAGGUCCUGUGUUCGAUCCACAGAAUUCGCACCA",
)


@read_only
class RnaFolding(DiscreteProblem):
    """At each nucleotide in turn, leave it unpaired, open a pair, or close the last one opened.

    The last stage costs the energy of the fold. Each episode draws one of the records.

    Args:
        sequence: The nucleotides; by default a yeast tRNA.
        fasta: A FASTA file, in place of `sequence`.
        record: Picks one record from the file, by its name or by its number from 1.
        energy: The cost of a fold: `simple` or `vienna`.
    """

    def __init__(
        self,
        sequence: str | None = None,
        fasta: FilePath | None = None,
        record: str | int | None = None,
        energy: str = "simple",
    ) -> None:
        self.records = _records(sequence, fasta, record)
        self.energy = checks.choice("energy", energy, ENERGIES)
        if self.energy == "vienna":
            vienna.library()
        self.width = self.max_stages = max(len(each.sequence) for each in self.records)
        self._starts = np.array([as_state(each.sequence, "", self.width) for each in self.records])
        high = np.array([len(BASES) - 1, len(MARKS)], np.int8).repeat(self.width)
        self.control_space = spaces.Discrete(len(ACTIONS))
        self.observation_space = spaces.Box(np.zeros_like(high), high, dtype=np.int8)
        self.policies = {"stems": GreedyStems(self), "vienna": Vienna(self)}
        self.experts = {name: LowerEnergy(each) for name, each in ENERGIES.items()}

    def initial(self, rng: np.random.Generator, count: int) -> States:
        return self._starts[rng.integers(len(self._starts), size=count)]

    def starts(self) -> tuple[States, Floats]:
        return self._starts.copy(), np.full(len(self._starts), 1 / len(self._starts))

    def legal(self, states: States) -> Mask:
        """The marks after which every open pair can still be closed."""
        return kernels.play(states.copy(), np.empty((len(states), 0), np.int64))[2]

    def play(self, states: States, plans: Plans) -> tuple[States, Floats, Mask]:
        after = states.copy()
        energies, done, _ = kernels.play(after, np.ascontiguousarray(plans, np.int64))
        if self.energy == "vienna":
            energies[done] = [vienna.energy(Fold.of(state)) for state in after[done]]
        return after, energies, done

    def history(self, state: Array) -> tuple[Array, Controls]:
        start = state.copy()
        marks = state[self.width :]
        start[self.width :] = 0
        return start, marks[marks > 0] - 1

    def solution(self, state: Array) -> Fold:
        return Fold.of(state)

    def parse_control(self, control: object) -> Array:
        if isinstance(control, str) and control in tuple(MARKS):
            control = MARKS.index(control)
        elif isinstance(control, str) and not control.isdigit():
            control = ACTIONS.index(checks.choice("action", control, ACTIONS))
        return super().parse_control(control)

    def describe(self, control: Any) -> str:
        return ACTIONS[control]


def _records(sequence: str | None, fasta: FilePath | None, record: object) -> list[Record]:
    if fasta is not None and sequence is not None:
        raise InputError("Give either sequence or fasta.")
    if fasta is not None:
        records = read_fasta(fasta)
    elif record is not None:
        raise InputError("record picks a sequence from a file, so give fasta too.")
    elif isinstance(sequence, str) and ("/" in sequence or ".f" in sequence.lower()):
        raise InputError(f"sequence takes the nucleotides. For a file, give fasta={sequence[:200]}")
    else:
        records = [EXAMPLE if sequence is None else Record("", as_rna("sequence", sequence))]
    if record is not None:
        records = [_pick(records, record)]
    if len(records) > MAX_RECORDS:
        raise TooLargeError(f"{fasta} has more than {MAX_RECORDS:,} records. Pick one with record.")
    for each in records:
        check_length(each)
    return records


def _pick(records: list[Record], wanted: object) -> Record:
    if not isinstance(wanted, str):
        return records[checks.integer("record", wanted, 1, len(records)) - 1]
    whole = [n for n, record in enumerate(records) if record.name == wanted]
    named = whole or [n for n, record in enumerate(records) if record.name.split()[:1] == [wanted]]
    if not named:
        raise unknown("record", wanted, (record.name for record in records))
    if others := [n for n in named if records[n].sequence != records[named[0]].sequence]:
        raise InputError(
            f"Records {named[0] + 1} and {others[0] + 1} are both named {wanted!r}. Give a number."
        )
    return records[named[0]]
