"""Reading TSPLIB's .tsp and .atsp files."""

import re
import reprlib
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError, TooLargeError, unknown
from ...core.types import Array, Floats, Ints
from .metrics import METRICS, distance_matrix

MAX_CITIES = 5000
MAX_ROUNDING_ERROR = 0.1
LARGEST = 1e15
KEYWORD = re.compile(r"([A-Za-z_]+)\s*:?\s*(.*)")
REMARKS = ("NAME", "COMMENT", "CAPACITY", "NODE_COORD_TYPE", "DISPLAY_DATA_TYPE")
SECTIONS = ("NODE_COORD_SECTION", "DISPLAY_DATA_SECTION", "EDGE_WEIGHT_SECTION")
# Whether the numbers fill the upper triangle row by row, and whether they include the diagonal.
# The columns of one triangle are the rows of the other.
TRIANGLES = {
    "UPPER_ROW": (True, False),
    "LOWER_COL": (True, False),
    "LOWER_ROW": (False, False),
    "UPPER_COL": (False, False),
    "UPPER_DIAG_ROW": (True, True),
    "LOWER_DIAG_COL": (True, True),
    "LOWER_DIAG_ROW": (False, True),
    "UPPER_DIAG_COL": (False, True),
}
CHOICES = {
    "TYPE": ("TSP", "ATSP"),
    "EDGE_WEIGHT_TYPE": ("EXPLICIT", *METRICS),
    "EDGE_WEIGHT_FORMAT": ("FUNCTION", "FULL_MATRIX", *TRIANGLES),
}


class Instance(NamedTuple):
    distances: Floats
    labels: Array
    """Each city's number or name, as people see it."""
    points: Floats | None = None
    """Where to draw each city."""


def from_tsplib(lines: Iterable[tuple[int, str]]) -> Instance:
    """An error's message starts with its line."""
    reader = _Reader()
    number = 1
    try:
        for number, line in lines:  # noqa: B007  (the message has the number)
            reader.take(line)
        return reader.finish()
    except InputError as error:
        raise type(error)(f"line {number}: {error}") from None


@dataclass
class _Reader:
    header: dict[str, str] = field(default_factory=dict)
    size: int = 0
    section: str | None = None
    weights: "array[float]" = field(default_factory=lambda: array("d"))
    places: dict[str, dict[int, list[float]]] = field(default_factory=dict)
    """For each section of coordinates, each city's."""

    def take(self, line: str) -> None:
        if match := KEYWORD.fullmatch(line):
            self._keyword(match[1].upper(), match[2])
        elif self.section is None:
            raise InputError(f"Expected a keyword such as DIMENSION, not {reprlib.repr(line)}.")
        elif self.section == "EDGE_WEIGHT_SECTION":
            self._add_weights(line)
        else:
            self._add_place(self.places[self.section], line)

    def finish(self) -> Instance:
        if not self.header:
            raise InputError("The file is empty.")
        self._end_section()
        kind = self._setting("EDGE_WEIGHT_TYPE")
        self._setting("EDGE_WEIGHT_SECTION" if kind == "EXPLICIT" else "NODE_COORD_SECTION")
        nodes = self.places.get("NODE_COORD_SECTION", {})
        shown = self.places.get("DISPLAY_DATA_SECTION", nodes)
        labels = np.array(sorted(nodes or shown) or range(1, self.size + 1))
        points = _in_order(shown)[:, :2] if shown else None
        if kind == "EXPLICIT":
            return Instance(self._matrix(), labels, points)
        if kind == "GEO" and points is not None and shown is nodes:
            points = points[:, ::-1]  # latitude comes first
        _check_rounding(kind, _in_order(nodes))
        return Instance(distance_matrix(METRICS[kind], _in_order(nodes)), labels, points)

    def _keyword(self, keyword: str, value: str) -> None:
        valid = (*REMARKS, *SECTIONS, *CHOICES, "DIMENSION")
        if keyword == "FIXED_EDGES_SECTION":
            raise InputError(
                "Fixed edges are not supported. Delete the section to leave them free."
            )
        if keyword not in valid:
            raise unknown("keyword", keyword[:40], valid)
        self._end_section()
        if keyword in self.header and keyword not in REMARKS:
            raise InputError(f"{keyword} is given twice.")
        if keyword in CHOICES:
            value = value.upper().partition("(")[0].strip()  # si175 adds a name to its TYPE
            if value not in CHOICES[keyword]:
                raise unknown(keyword, value[:40], CHOICES[keyword])
        self.header[keyword] = value
        if keyword == "DIMENSION":
            self.size = _dimension(value)
        elif keyword in SECTIONS:
            self._begin_section(keyword)
            if value:
                raise InputError(f"The numbers must start on the line after {keyword}.")

    def _begin_section(self, section: str) -> None:
        self._setting("DIMENSION")
        kind = self._setting("EDGE_WEIGHT_TYPE")
        self.section = section
        if section != "EDGE_WEIGHT_SECTION":
            self.places[section] = {}
        elif kind != "EXPLICIT" or self._setting("EDGE_WEIGHT_FORMAT") == "FUNCTION":
            raise InputError(f"{section} needs the type EXPLICIT, and the format of a matrix.")

    def _end_section(self) -> None:
        section = self.section
        self.section = None
        if section == "EDGE_WEIGHT_SECTION" and len(self.weights) < self._count():
            raise InputError(
                f"{section} ends after {len(self.weights)} of {self._count()} numbers."
            )
        if section in self.places and (found := len(self.places[section])) < self.size:
            raise InputError(f"{section} ends after {found} of {self.size} cities.")

    def _add_weights(self, line: str) -> None:
        room = self._count() - len(self.weights)
        if len(words := line.split(maxsplit=room)) > room:
            raise InputError(f"The matrix should have {self._count()} numbers, and has more.")
        numbers = _numbers(words)
        if min(numbers) < 0 and not self._only_on_diagonal(np.flatnonzero(np.less(numbers, 0))):
            raise InputError("A distance is negative.")
        self.weights.extend(numbers)

    def _only_on_diagonal(self, offsets: Ints) -> bool:
        """Some programs fill a full matrix's diagonal with -1."""
        full = self.header["EDGE_WEIGHT_FORMAT"] == "FULL_MATRIX"
        return full and not ((len(self.weights) + offsets) % (self.size + 1)).any()

    def _add_place(self, places: dict[int, list[float]], line: str) -> None:
        kind = self.header["EDGE_WEIGHT_TYPE"]
        axes = METRICS[kind].axes if kind in METRICS and self.section == SECTIONS[0] else 2
        label, *point = _numbers(line.split())
        if len(point) != axes or not label.is_integer():
            raise InputError(f"Expected a city's number and {axes} coordinates.")
        if int(label) in places:
            raise InputError(f"City {label:.0f} is given twice.")
        if len(places) == self.size:
            raise InputError(f"There are more cities than the DIMENSION of {self.size}.")
        places[int(label)] = point

    def _setting(self, keyword: str) -> str:
        if keyword not in self.header:
            raise InputError(f"{keyword} should have come by now.")
        return self.header[keyword]

    def _count(self) -> int:
        """How many numbers the matrix has."""
        n = self.size
        layout = self.header["EDGE_WEIGHT_FORMAT"]
        return n * n if layout == "FULL_MATRIX" else n * (n - 1) // 2 + n * TRIANGLES[layout][1]

    def _matrix(self) -> Floats:
        n = self.size
        layout = self.header["EDGE_WEIGHT_FORMAT"]
        if layout == "FULL_MATRIX":
            return np.frombuffer(self.weights).reshape(n, n)
        upper, diagonal = TRIANGLES[layout]
        matrix = np.zeros((n, n))
        lower = np.tri(n, k=0 if diagonal else -1, dtype=bool)
        matrix[lower.T if upper else lower] = self.weights
        return matrix + matrix.T


def _check_rounding(kind: str, points: Floats) -> None:
    """Whole coordinates are what the format is for, and three cities have only one tour."""
    if len(points) <= 3 or (points == points.round()).all():
        return
    if (error := METRICS[kind].rounding_error(points)) > MAX_ROUNDING_ERROR:
        advice = "lat and lon" if kind == "GEO" else "x and y, or use a smaller unit"
        raise InputError(
            f"{kind} rounds each distance to a whole number, which here changes a typical leg "
            f"between neighbours by {error:.0%}. Give the points as a CSV file with the headings "
            f"{advice}."
        )


def _dimension(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,30}", text) or int(text) < 2:
        raise InputError(f"DIMENSION must be a whole number from 2 up, not {reprlib.repr(text)}.")
    if int(text) > MAX_CITIES:
        raise TooLargeError(f"{int(text):,} cities are more than the limit of {MAX_CITIES:,}.")
    return int(text)


def _numbers(words: list[str]) -> list[float]:
    numbers = []
    for word in words:
        try:
            numbers.append(float(word))
        except ValueError:
            raise InputError(f"{reprlib.repr(word)} is not a number.") from None
        if not abs(numbers[-1]) <= LARGEST:
            raise InputError(f"{reprlib.repr(word)} is not between -{LARGEST:g} and {LARGEST:g}.")
    return numbers


def _in_order(places: dict[int, list[float]]) -> Floats:
    return np.array([places[label] for label in sorted(places)])
