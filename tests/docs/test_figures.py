import math
import runpy
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from helpers import ROOT
from PIL import Image

from rollahead import InputError, Result
from rollahead.scripts.plot import save_plot
from rollahead.scripts.report import Row

ROWS = [
    Row("base", Result(14.4, 0.3, 0.01, np.ones(5))),
    Row(r"trained:path=$\nothing$", Result(11.25, math.nan, 0.0, np.ones(5), cut_off=1)),
    Row("oracle", Result(math.inf, math.nan, 250.0, np.ones(5), privileged=True)),
]


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ("newton_step", f"base {1.36 / 0.19:.4f}"),
        ("stability_region", "1-step lookahead is stable for K > 1.0000"),
        ("parameter_drift", "3.030931 1.030723 1.03033"),
        ("invariant_set", "10 facets, area 60.0000"),
    ],
)
def test_course_figures(script, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [script, str(tmp_path / "figure.png")])
    runpy.run_path(str(ROOT / "examples" / f"{script}.py"))
    assert printed in capsys.readouterr().out
    with Image.open(tmp_path / "figure.png") as figure:
        assert figure.width > 800


def test_a_plot_has_names_as_typed_with_their_costs_and_caveats(tmp_path):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        save_plot(tmp_path / "plot.svg", "$5 or $6", ROWS)
    texts = {text.strip() for text in ElementTree.parse(tmp_path / "plot.svg").getroot().itertext()}
    assert {"$5 or $6: 5 episodes, 95% intervals", "oracle (privileged)", "11.25"} <= texts
    assert any(text.startswith(r"trained:path=$\nothing$") for text in texts)
    assert not any("mathdefault" in text for text in texts)
    assert matplotlib.rcParams["text.parse_math"]


@pytest.mark.parametrize(("name", "cause"), [("plot.txt", ".png"), ("no/plot.png", "not exist")])
def test_a_plot_needs_a_good_path(name, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        save_plot(tmp_path / name, "title", ROWS)


def test_the_media_are_those_that_the_script_makes_and_stay_small():
    folder = ROOT / "docs" / "media"
    script = runpy.run_path(str(folder / "make.py"))
    files = [*folder.glob("*.gif"), *folder.glob("*.png")]
    assert {file.name for file in files} == script["COMMANDS"].keys()
    assert sum(file.stat().st_size for file in files) < 5_000_000
