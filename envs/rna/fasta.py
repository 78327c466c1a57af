"""Reading sequences as people keep them."""

import re
import reprlib
from typing import NamedTuple

from ...core.errors import InputError, TooLargeError
from ...core.io.files import FilePath, numbered_lines

MAX_LENGTH = 2000
MAX_CHARACTERS = 50_000_000
LAYOUT = re.compile(r"[\s\d]+")  # as in blocks of ten with their positions
GAPS = re.compile(r"[-.~]")  # as in an alignment
# Dot-bracket notation, and after it perhaps an energy in brackets, as RNAfold writes them.
FOLD = re.compile(r"[.,|()\[\]{}<>]+(\s+[(\[{][-+=.\s\w]+[)\]}])?")
REMARKS = (";", "#", "frequency of mfe structure")
UNKNOWN = "NRYSWKMBDHV"  # IUPAC's codes for a base that is not certain
TO_RNA = str.maketrans("T" + UNKNOWN, "U" + "N" * len(UNKNOWN))


class Record(NamedTuple):
    name: str
    sequence: str


def as_rna(where: str, text: object) -> str:
    """Upper case, with U for T, and N for any base that is not certain."""
    if not isinstance(text, str):
        raise InputError(f"{where} must be letters such as GGGAAACCC, not {reprlib.repr(text)}.")
    bases = LAYOUT.sub("", text).upper().translate(TO_RNA)
    if wrong := re.search("[^ACGUN]", bases):
        raise InputError(f"{where}: {wrong[0]!r} in {reprlib.repr(text)} is not a nucleotide.")
    return bases


def read_fasta(path: FilePath) -> list[Record]:
    """A file with no `>` line is one sequence. Gaps and folds are left out."""
    found: list[tuple[int, str, list[str]]] = []
    folded = False
    for number, line in numbered_lines("fasta", path, MAX_CHARACTERS, errors="replace"):
        if line.startswith(">"):
            if len(found) == 1 and not found[0][1]:
                raise InputError(f"{path}, line {found[0][0]}: text stands before the first >.")
            found.append((number, line[1:].strip() or "unnamed", []))
            folded = False
        elif FOLD.fullmatch(line):
            folded = folded or bool(line.strip("."))  # dots alone may be a line of gaps
        elif not line.startswith(REMARKS):
            if folded:
                raise InputError(
                    f"{path}, line {number}: a sequence follows a fold. Put a >name line before it."
                )
            found = found or [(number, "", [])]
            found[-1][2].append(as_rna(f"{path}, line {number}", GAPS.sub("", line).rstrip("*")))
    for number, _, parts in found:
        if not any(parts):
            raise InputError(f"{path}, line {number}: the record has no sequence.")
    if not found:
        raise InputError(f"{path} has no sequence.")
    return [Record(name, "".join(parts)) for _, name, parts in found]


def check_length(record: Record) -> None:
    if not record.sequence:
        raise InputError("The sequence is empty.")
    if len(record.sequence) > MAX_LENGTH:
        raise TooLargeError(
            f"{record.name[:60] or 'The sequence'} has {len(record.sequence):,} nucleotides, and "
            f"the limit is {MAX_LENGTH:,}."
        )
