"""Cities that a user gives as points: an array, or a table such as a CSV file."""

import csv
import re
import reprlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...core import checks
from ...core.errors import InputError, TooLargeError
from ...core.types import Array, Floats
from .metrics import distance_matrix, euclidean, great_circle
from .tsplib import LARGEST, MAX_CITIES, Instance

HEADINGS = {
    "x": "x",
    "y": "y",
    "z": "z",
    "latitude": "lat|latitude",
    "longitude": "lon|lng|long|longitude",
    "name": "name|city|stop|place|label",
    "id": "id|node|number",
}
AXES = (("latitude", "longitude"), ("x", "y", "z"), ("x", "y"))
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 may be 1234 or 1.234
COMMENT = re.compile(r"#+(\s|$)")  # but "#1" may be a name


class Row(NamedTuple):
    line: int
    cells: list[str]


def from_array(given: Any) -> Instance:
    try:
        points = np.array(given, np.float64)
    except (TypeError, ValueError, OverflowError):
        points = np.empty(0)
    if points.ndim != 2 or points.shape[1] not in (2, 3) or not (abs(points) <= LARGEST).all():
        raise InputError(
            "cities must be a whole number, or a row of 2 or 3 finite coordinates for each city, "
            f"not {reprlib.repr(given)}. A file goes to instance, and a matrix to distances."
        )
    count = checks.integer("The number of cities", len(points), 2, MAX_CITIES)
    return Instance(distance_matrix(euclidean, points), np.arange(count), points[:, :2])


def from_table(lines: Iterable[tuple[int, str]]) -> Instance:
    """One city to a line. An error's message starts with its line."""
    rows, columns, delimiter = _read(list(_limited(lines)))
    axes = next(each for each in AXES if columns.keys() >= set(each))
    cells = [(row, row.cells[columns[axis]]) for row in rows for axis in axes]
    points = _coordinates(cells).reshape(len(rows), -1)
    if "latitude" not in axes:
        _check_thousands(cells, ",." if delimiter == ";" else ",")
    labels = _labels(rows, [columns[each] for each in ("name", "id") if each in columns])
    if "latitude" not in axes:
        return Instance(distance_matrix(euclidean, points), labels, points[:, :2])
    for row, (latitude, longitude) in zip(rows, points, strict=True):
        if abs(latitude) > 90 or abs(longitude) > 360:
            raise _fault(row, f"{latitude:g}, {longitude:g} is no latitude and longitude.")
    latitudes, longitudes = points.T
    east = ((longitudes - longitudes[0] + 180) % 360) * np.cos(np.radians(latitudes.mean()))
    return Instance(distance_matrix(great_circle, points), labels, np.c_[east, latitudes])


def _limited(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    for count, (number, line) in enumerate(lines):
        if count > 2 * MAX_CITIES:  # titles, comments and empty rows are still among them
            raise TooLargeError(f"line {number}: The limit is {MAX_CITIES:,} cities.")
        if not COMMENT.match(line) or _headings(re.split(r"[,;\t]", line)):
            yield number, line


def _read(lines: list[tuple[int, str]]) -> tuple[list[Row], dict[str, int], str]:
    """The cities' rows, the place of each column that is used, and the delimiter."""
    for start, (number, line) in enumerate(lines):
        delimiter = _delimiter(line)
        heading = _row(number, line, delimiter)
        if found := _headings(heading.cells):
            if any(len(found.get(axis, ())) > 1 for axes in AXES for axis in axes):
                raise _fault(heading, "A coordinate has two columns. Rename one.")
            columns = {name: places[0] for name, places in found.items()}
            rows = _rows(lines[start + 1 :], delimiter)
            rows = _aligned(rows, len(heading.cells), max(columns.values()), delimiter)
            return rows, columns, delimiter
    delimiter = _delimiter(lines[-1][1] if lines else "")
    rows = _rows(lines, delimiter)
    if not any(row.cells[-1] for row in rows):
        rows = [Row(row.line, row.cells[:-1]) for row in rows]
    return rows, _unnamed_columns(rows), delimiter


def _delimiter(line: str) -> str:
    return next((each for each in "\t;|," if each in re.sub(r'"[^"]*"', "", line)), " ")


def _row(number: int, line: str, delimiter: str) -> Row:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"line {number}: {error}.") from None
    return Row(number, [cell.strip() for cell in cells])


def _rows(lines: list[tuple[int, str]], delimiter: str) -> list[Row]:
    rows = [row for line in lines if any((row := _row(*line, delimiter)).cells)]
    if len(rows) < 2:
        raise InputError(f"line {lines[-1][0] if lines else 1}: A tour needs two cities or more.")
    if {"total", "sum"} & {cell.lower().rstrip("s:") for cell in rows[-1].cells}:
        raise _fault(rows[-1], "A row of totals is no city. Delete it.")
    if len(rows) > MAX_CITIES:
        raise TooLargeError(f"line {rows[MAX_CITIES].line}: The limit is {MAX_CITIES:,} cities.")
    return rows


def _headings(cells: list[str]) -> dict[str, list[int]]:
    """Empty unless these name the coordinates. A unit in brackets may follow a name."""
    columns: dict[str, list[int]] = {}
    for place, cell in enumerate(cells):
        for column, names in HEADINGS.items():
            if re.fullmatch(rf"(?i)({names})([ _]?coord(inate)?)?\s*([(\[].*)?", cell.strip()):
                columns.setdefault(column, []).append(place)
    return columns if any(columns.keys() >= set(each) for each in AXES) else {}


def _aligned(rows: list[Row], width: int, last_used: int, delimiter: str) -> list[Row]:
    """Refuses rows whose cells may stand under the wrong one of `width` headings.

    Between tabs or spaces, an empty first cell is lost. pandas and R leave one above row numbers.
    """
    blank = delimiter.isspace()
    if blank and all(len(row.cells) == width + 1 for row in rows) and _are_numbered(rows):
        return [Row(row.line, row.cells[1:]) for row in rows]
    for row in rows:
        if any(row.cells[width:]) or len(row.cells) < (width if blank else last_used + 1):
            raise _fault(
                row,
                f"There are {len(row.cells)} cells under {width} headings. Give each column a "
                "heading and a value, and quote a cell that has a separator in it.",
            )
    return rows


def _unnamed_columns(rows: list[Row]) -> dict[str, int]:
    """Without headings, x and y come last. A name or a count of the rows may come first."""
    width = len(rows[0].cells)
    for row in rows:
        if len(row.cells) != width or width not in (2, 3):
            raise _fault(
                row,
                f"Expected a TSPLIB keyword, the headings x and y or lat and lon, or a city's two "
                f"coordinates, not {reprlib.repr(' '.join(row.cells))}.",
            )
    cells = [[_number(cell) for cell in row.cells] for row in rows]
    if len(rows) == width and not np.diagonal(cells).any():
        raise _fault(rows[0], "This may be a matrix of distances. If not, add headings x and y.")
    if np.isnan(cells[0]).all():
        raise _fault(rows[0], "The headings must include x and y, or lat and lon.")
    if width == 2:
        return {"x": 0, "y": 1}
    if not _are_numbered(rows) and not np.isnan(cells)[:, 0].any():
        raise _fault(rows[0], "Three numbers may be id, x, y or x, y, z. Add those headings.")
    return {"name": 0, "x": 1, "y": 2}


def _are_numbered(rows: list[Row]) -> bool:
    firsts = np.sort([_number(row.cells[0]) for row in rows])
    return firsts[0] in (0, 1) and bool((np.diff(firsts) == 1).all())


def _coordinates(cells: list[tuple[Row, str]]) -> Floats:
    """The decimal mark is a point or a comma, and the same throughout."""
    comma = next((cell for _, cell in cells if "," in cell), None)
    for row, cell in cells:
        if not abs(_number(cell)) <= LARGEST:
            raise _fault(row, f"{reprlib.repr(cell)} is not a plain number within ±{LARGEST:g}.")
        if comma and "." in cell:
            raise _fault(row, f"{cell} has a point and {comma} a comma. Use only points.")
    return np.array([_number(cell) for _, cell in cells])


def _check_thousands(cells: list[tuple[Row, str]], marks: str) -> None:
    """Refuses a table in which each of these marks could also stand between thousands."""
    marked = [(row, cell) for row, cell in cells if set(marks) & set(cell)]
    if marked and all(GROUPED.fullmatch(cell) for _, cell in marked):
        row, cell = marked[0]
        raise _fault(
            row,
            f"{cell} may have decimals or thousands. Leave out the marks of thousands, or add a 0 "
            "to these decimals.",
        )


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.nan


def _labels(rows: list[Row], places: list[int]) -> Array:
    """The first of these columns that tells the cities apart, or else their numbers from 1."""
    for place in places:
        names = [row.cells[place].removesuffix(".0") for row in rows]
        for row, name in zip(rows, names, strict=True):
            if "\ufffd" in name:
                raise _fault(row, "This is not UTF-8 text. Save the file as UTF-8.")
        if all(names) and len(set(names)) == len(names):
            whole = all(re.fullmatch("0|[1-9][0-9]{0,14}", name) for name in names)
            return np.array(names, int if whole else str)
    return np.arange(1, len(rows) + 1)


def _fault(row: Row, message: str) -> InputError:
    return InputError(f"line {row.line}: {message}")
