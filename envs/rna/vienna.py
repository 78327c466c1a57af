"""All that is asked of ViennaRNA."""

import functools
from typing import Any

from ...core.errors import InputError
from .notation import Fold, brackets

IMPOSSIBLE = 1e4  # for a constraint that no fold meets, it gives no pairs and an energy of 100,000


def library() -> Any:
    try:
        import RNA
    except ImportError as error:
        raise InputError(
            'vienna needs ViennaRNA. In a clone of the project, run: pip install ".[rna]"'
        ) from error
    return RNA


def energy(fold: Fold) -> float:
    """The free energy in kcal/mol. ViennaRNA counts in hundredths, and returns single precision."""
    return round(_evaluator(fold.sequence).eval_structure(str(fold)), 2)


def least_energy(start: Fold) -> str | None:
    """The best fold that begins with these marks, if there is one with loops that it allows."""
    RNA = library()
    problem = RNA.fold_compound(start.sequence)
    unclosed = brackets(start)[1]
    marks = list(start.replace(".", "x").ljust(len(start.sequence), "."))
    for place in unclosed:
        marks[place] = "."
    problem.hc_add_from_db("".join(marks), RNA.CONSTRAINT_DB_DEFAULT | RNA.CONSTRAINT_DB_ENFORCE_BP)
    must_pair = RNA.CONSTRAINT_CONTEXT_ALL_LOOPS | RNA.CONSTRAINT_CONTEXT_ENFORCE
    for place in unclosed:  # the notation's "<" would allow a later partner, and not demand one
        problem.hc_add_bp_nonspecific(place + 1, 1, must_pair)
    fold, least = problem.mfe()
    return fold if least < IMPOSSIBLE and fold.startswith(start) else None


@functools.lru_cache(maxsize=16)
def _evaluator(sequence: str) -> Any:
    RNA = library()
    return RNA.fold_compound(sequence, RNA.md(), RNA.OPTION_EVAL_ONLY)
