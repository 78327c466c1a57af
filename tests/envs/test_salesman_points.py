import math

import numpy as np
import pytest
from helpers import make, sampled
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rollahead

POINTS = [(0, 0), (0.3, 0.4), (0.3, 0), (0, 0.4)]
DISTANCES = np.array([[math.dist(a, b) for a in POINTS] for b in POINTS])
TABLE = "name,x,y\nA,0,0\nB,0.3,0.4\nC,0.3,0\nD,0,0.4\n"
BARE = "0 0\n0.3  0.4\n0.3 0\n0 0.4\n"
NUMBERED = "1 0 0\n2 0.3 0.4\n3 0.3 0\n4 0 0.4\n"


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        path = tmp_path / "stops.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return make("TravelingSalesman", instance=path, **options).unwrapped

    return load


def test_an_array_of_points_is_not_rounded():
    env = make("TravelingSalesman", cities=POINTS)
    assert sampled(env, "optimal", 1).mean_cost == pytest.approx(1.4)
    assert rollahead.TravelingSalesman([(0, 0, 0), (2, 3, 6)]).distances[0, 1] == 7


@pytest.mark.parametrize("cities", [[1, 2], [[0, 0]], [[0, 0], [1, np.nan]], np.eye(4), "my.csv"])
def test_bad_arrays(cities):
    with pytest.raises(rollahead.InputError, match="cities must be"):
        rollahead.TravelingSalesman(cities)


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.upper().replace(",", "\t"),
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", ", ").replace("A", '"A, a"').replace("\n", ",\n"),
        "My stops,,\n\n" + TABLE.replace("x,y", "X (km),y_coord") + ",,\n# the end\n",
        "Y,note,X\n0,,0\n0.4,far,0.3\n0,,0.3\n0.4,,0\n",
        "\tx\ty\n" + NUMBERED.replace(" ", "\t"),
        "# x y\n" + BARE,
        TABLE.partition("\n")[2],
        BARE,
        "0,0,\n0.3,0.4,\n0.3,0,\n0,0.4,",
        TABLE.replace("B", "#2"),
        NUMBERED,
        f"NAME: four\nNODE_COORD_SECTION\n{NUMBERED}EOF\n",
    ],
)
def test_tables_as_people_keep_them(load, content):
    assert load(content).model.distances == pytest.approx(DISTANCES)


def test_names_are_used_where_they_tell_the_cities_apart(load):
    env = load(TABLE, render_mode="rgb_array")
    sampled(env, "rollout:opener=D", 1)
    assert env.answer() == "A, D, B, C, A"
    assert env.render().ndim == 3
    assert load(TABLE.replace("D", "A")).model.labels.tolist() == [1, 2, 3, 4]


def test_latitudes_and_longitudes_give_kilometres_on_the_globe(load):
    """Two degrees across the date line, and up to the pole."""
    distances = load("lng,Latitude\n179,0\n-179,0\n12,90").model.distances
    assert distances[0, 1:] == pytest.approx(np.array([2, 90]) * 40_030 / 360, rel=1e-4)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TABLE.replace("C,0.3", "C,"), "line 4: '' is not a plain number"),
        (TABLE.replace("0.3,0.4", "0,3,0,4"), "line 3: There are 5 cells under 3 headings"),
        (TABLE.replace("x,y", "a,b"), "line 1: .* headings"),
        (TABLE.replace("name", "x"), "line 1: A coordinate has two columns"),
        (TABLE.replace("A", "Å").encode("latin-1"), "line 2: .* UTF-8"),
        ('x,y\n"1,200",5\n7,8', "line 2: 1,200 may have decimals or thousands"),
        ("x;y\n1.200;5\n7;8", "line 2: 1.200 may have decimals or thousands"),
        (TABLE + "Total,0.6,0.8", "line 6: A row of totals"),
        ("#DIV/0!,1\n2,3\n4,5", "line 1: '#DIV/0!' is not"),
        ("x;y\n1.200;5,5\n7;8", "line 2: 1.200 has a point"),
        ("lat,lon\n10,20\n120,30", "line 3: 120, 30 is no latitude"),
        ("5 0 0\n2 1 1\n9 3 3\n4 4 4", "line 1: Three numbers may be"),
        ("0,1,2\n1,0,5\n2,5,0", "matrix of distances"),
        ("x,y\n1,2", "two cities or more"),
        ("1,2\n" * 5001, "line 5001: The limit is 5,000"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named_with_its_line(load, content, cause):
    with pytest.raises(rollahead.InputError, match=cause):
        load(content)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([TABLE, BARE, NUMBERED]), st.integers(0, 40), st.text('01,;\t" \n#xé.-e'))
def test_a_damaged_table_gives_an_instance_or_a_clear_error(load, table, place, text):
    try:
        model = load(table[:place] + text + table[place + 2 :]).model
    except rollahead.InputError as error:
        assert "stops.csv" in str(error)
    else:
        assert np.isfinite(model.distances).all() and len(set(model.labels)) == model.cities
