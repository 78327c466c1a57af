import pytest
from test_command_line import run  # noqa: F401

from rollahead.registration import ENVIRONMENTS

CITIES = """DIMENSION: 4
EDGE_WEIGHT_TYPE: MAN_2D
NODE_COORD_SECTION
10 0 0
20 1 0
30 -2 0
40 5 0
"""


@pytest.fixture
def solve(request):
    return lambda line, *more: request.getfixturevalue("run")(f"solve {line}", *more)


def test_a_tour_is_printed_with_the_files_numbers(solve, tmp_path):
    (tmp_path / "line.tsp").write_text(CITIES)
    done = solve("travelingsalesman -a rollout -e", f"instance={tmp_path}/line.tsp")
    assert done.status == 0
    assert done.out == "10 30 20 40 10\n\ncost 14: rollout\ncost 16: nearest-neighbor alone\n"
    done = solve("travelingsalesman -a rollout:opener=40 -e", f"instance={tmp_path}/line.tsp")
    assert done.out.startswith("10 40 ")


def test_a_fold_and_a_text(solve):
    assert solve("rnafolding -e sequence=ggggaaaacccc").out.startswith(
        "GGGGAAAACCCC\n((((....))))\n"
    )
    done = solve("nextword -e chain=[[0.6,0.4],[0,1]] -e prompt=0 -e length=3")
    assert done.out.startswith("0 1 1 1\n") and "greedy alone" in done.out


def test_an_infeasible_answer_ends_with_status_1(solve):
    done = solve("travelingsalesman -e cities=6 -e risks=random -e budget=0.01")
    assert done.status == 1 and "No feasible solution" in done.err
    assert done.out.count("(not feasible)") == 2


def test_a_malformed_file_ends_with_status_2(solve, tmp_path):
    (tmp_path / "bad.tsp").write_text(CITIES.replace("-2", "two"))
    done = solve("travelingsalesman -e", f"instance={tmp_path}/bad.tsp")
    assert (done.status, done.out) == (2, "") and "line 6" in done.err


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_every_environment(solve, name):
    done = solve(name)
    assert done.status == 0 and done.out.count("\ncost ") == 2


def test_control_codes_in_a_text_are_printed_as_text(run, tmp_path):  # noqa: F811
    (text := tmp_path / "text.txt").write_text("red \x1b[31m alert")
    out = run("solve NextWord -e order=2 -e prompt=red -e length=2 -e", f"text={text}").out
    assert "\x1b" not in out
    assert r"\x1b" in out
