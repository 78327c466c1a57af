import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rollahead

POINTS = """NAME : four
TYPE : TSP
DIMENSION : 4
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION
1 0 0
2 3 0
3 3 4
4 0.0 4e0
EOF
"""
RECTANGLE = [[0, 3, 5, 4], [3, 0, 4, 5], [5, 4, 0, 3], [4, 5, 3, 0]]
EXPLICIT = """TYPE: TSP
DIMENSION: 4
EDGE_WEIGHT_TYPE: EXPLICIT
EDGE_WEIGHT_FORMAT: {}
EDGE_WEIGHT_SECTION
{}
"""
# The leg between cities i and j is the number ij.
FORMATS = {
    "FULL_MATRIX": "0 12 13 14\n12 0 23 24 13 23\n0 34 14 24 34 0",
    "UPPER_ROW": "12 13 14\n23 24\n34",
    "LOWER_ROW": "12\n13 23\n14 24 34",
    "UPPER_DIAG_ROW": "0 12 13 14 0 23 24 0 34 0",
    "LOWER_DIAG_ROW": "0 12 0 13 23 0 14 24 34 0",
    "UPPER_COL": "12\n13 23\n14 24 34",
    "LOWER_COL": "12 13 14\n23 24\n34",
    "UPPER_DIAG_COL": "0 12 0 13 23 0 14 24 34 0",
    "LOWER_DIAG_COL": "0 12 13 14 0 23 24 0 34 0",
}


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "instance.tsp"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return rollahead.TravelingSalesman(instance=path)

    return load


@pytest.mark.parametrize(
    "content",
    [
        POINTS,
        POINTS.replace(" : ", ": "),
        POINTS.replace(" : ", ":"),
        POINTS.replace("EOF\n", "").rstrip(),
        POINTS.replace("\n", "\r\n"),
        POINTS.replace("\n", " \n\n\t").replace(" ", "\t"),
        POINTS.lower(),
        POINTS + "anything after the end",
        POINTS.replace("1 0 0\n2 3 0", "2 3 0\n1 0 0"),
        POINTS.replace("TSP", "TSP (a name)").replace("SECTION", "SECTION :"),
        POINTS.encode("utf-8-sig"),
        ("COMMENT : Städte\nCOMMENT : 2\n" + POINTS).encode("latin-1"),
    ],
)
def test_spellings_give_the_same_instance(load, content):
    assert load(content).distances.tolist() == RECTANGLE


@pytest.mark.parametrize("layout", FORMATS)
def test_every_matrix_format(load, layout):
    model = load(EXPLICIT.format(layout, FORMATS[layout]))
    cities = range(1, 5)
    legs = [[(i != j) * (10 * min(i, j) + max(i, j)) for j in cities] for i in cities]
    assert model.distances.tolist() == legs
    assert model.labels.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("kind", "a", "b", "distance"),
    [
        ("EUC_2D", "0 0", "0 2.5", 3),  # a half rounds up, not to the even number
        ("EUC_3D", "0 0 0", "2 3 6", 7),
        ("CEIL_2D", "0 0", "1 1", 2),
        ("CEIL_2D", "0 0", "3 4", 5),
        ("MAN_2D", "0 0", "1.3 -1.3", 3),
        ("MAN_3D", "0 0 0", "1 2 3", 6),
        ("MAX_2D", "0 0", "-4.6 2", 5),
        ("MAX_3D", "0 0 0", "1 2 3", 3),
        ("ATT", "0 0", "10 0", 4),  # √10, rounded up
        ("ATT", "0 0", "30 10", 10),
        ("GEO", "0 0", "1 0", 112),  # a degree is 111.3 km
        ("GEO", "-0.30 5", "0.30 5", 112),  # 30 minutes each way
        ("GEO", "60 0", "60 1", 56),
        ("XRAY1", "1 0 0", "359 1 1", 200),
        ("XRAY2", "0 0 0", "1 3 1", 200),
    ],
)
def test_distance_functions(load, kind, a, b, distance):
    model = load(f"DIMENSION: 2\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n1 {a}\n2 {b}")
    assert model.distances.tolist() == [[0, distance], [distance, 0]]


def as_tsplib(kind, points):
    rows = "".join(f"{number} {x} {y}\n" for number, (x, y) in enumerate(points, 1))
    return f"DIMENSION: {len(points)}\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n{rows}"


@pytest.mark.parametrize(
    ("kind", "side"),
    [("EUC_2D", 1), ("EUC_2D", 5), ("CEIL_2D", 1), ("MAN_2D", 1), ("ATT", 10), ("GEO", 0.02)],
)
def test_rounding_that_spoils_the_distances_is_refused(load, kind, side):
    points = np.random.default_rng(1).random((25, 2)) * side
    with pytest.raises(rollahead.InputError, match=f"{kind} rounds each distance"):
        load(as_tsplib(kind, points))
    assert load(as_tsplib(kind, points * 100)).cities == 25


def test_one_far_city_does_not_hide_the_rounding(load):
    with pytest.raises(rollahead.InputError, match="rounds each distance"):
        load(as_tsplib("EUC_2D", [*np.random.default_rng(1).random((25, 2)), (1e4, 1e4)]))


def test_published_tours_have_the_published_lengths(data):
    optima = json.loads((data / "tsplib/optima.json").read_text())
    tours = sorted(data.glob("tsplib/*.opt.tour"))
    assert len(tours) == 11
    for path in tours:
        name = path.name.replace(".opt.tour", ".tsp")
        tour = np.array(path.read_text().split("TOUR_SECTION")[1].split("-1")[0].split(), int) - 1
        distances = rollahead.TravelingSalesman(instance=path.with_name(name)).distances
        assert distances[tour, np.roll(tour, -1)].sum() == optima[name], name


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (POINTS.replace("3 3 4", "3 3 four"), "line 8: 'four' is not a number"),
        (POINTS.replace("3 3 4", "3 3,5 4"), "line 8: '3,5' is not a number"),
        (POINTS.replace("3 3 4", "3 3 nan"), "line 8: 'nan' is not between"),
        (POINTS.replace("3 3 4", "3 3"), "line 8: Expected a city's number and 2"),
        (POINTS.replace("3 3 4", "2 3 4"), "line 8: City 2 is given twice"),
        (POINTS.replace("3 3 4\n", ""), "line 8: .* after 3 of 4 cities"),
        (POINTS.replace(": 4", ": 3"), "line 9: .* more cities"),
        (POINTS.replace(": 4", ": -4"), "line 3: DIMENSION must be"),
        (POINTS.replace("DIMENSION : 4\n", ""), "line 4: DIMENSION should have come"),
        (POINTS.replace("EUC_2D", "EUC2D"), "line 4: .* Did you mean 'EUC_2D'"),
        (POINTS.replace("TSP", "CVRP"), "line 2: Unknown TYPE"),
        (POINTS.replace("EOF", "FIXED_EDGES_SECTION"), "line 10: Fixed edges"),
        (POINTS.replace("EOF", "DIMENSION: 5"), "line 10: DIMENSION is given twice"),
        (EXPLICIT.format("UPPER_ROW", "1 2 3\n4 5"), "line 7: .* after 5 of 6 numbers"),
        (EXPLICIT.format("UPPER_ROW", "1 2 3\n4 5 6 7"), "line 7: .* has more"),
        (EXPLICIT.format("UPPER_ROW", "1 2 3\n4 5 -6"), "line 7: .* negative"),
        (EXPLICIT.format("FUNCTION", "1"), "line 5: .* format of a matrix"),
        ("", "line 1: The file is empty"),
        (POINTS.encode("utf-16"), "not plain UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_line(load, content, message):
    with pytest.raises(rollahead.InputError, match=message):
        load(content)


def test_a_huge_instance_is_refused_before_memory_is_taken(load):
    load(POINTS)
    tracemalloc.start()
    with pytest.raises(rollahead.InputError, match=r"line 3: 85,900 cities .* limit of 5,000"):
        load(POINTS.replace(": 4", ": 85900"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


SAMPLES = [
    POINTS,
    POINTS.replace("EUC_2D", "GEO"),
    *map(EXPLICIT.format, FORMATS, FORMATS.values()),
]
WORDS = sorted({word for sample in SAMPLES for word in sample.split()})
ODD = ["\n", "", "-1", "1e15", "1e999", "nan", "9" * 5000, "DISPLAY_DATA_SECTION\n", "XRAY1", "²"]
EDITS = st.tuples(st.integers(0, 99), st.sampled_from(WORDS + ODD) | st.text(max_size=4))


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(SAMPLES), st.lists(EDITS, max_size=3), st.integers(0, 30))
def test_a_damaged_file_gives_an_instance_or_a_clear_error(load, sample, edits, repeated):
    lines = sample.splitlines()
    words = " \n ".join(lines + lines[repeated : repeated + 2]).split(" ")
    for place, word in edits:
        words[place % len(words)] = word
    try:
        model = load(" ".join(words))
    except rollahead.InputError as error:
        assert "instance.tsp" in str(error) and len(str(error)) < 600
    else:
        assert model.distances.shape == (model.cities, model.cities)
        assert np.isfinite(model.distances).all() and model.distances.min() == 0
