"""What a fresh process loads and compiles."""

import os
import subprocess
import sys

import pytest
from helpers import copy_package

HEAVY = {"numba", "scipy", "pygame", "matplotlib", "torch", "joblib", "daqp"}
COMMAND = ("-m", "rollahead.scripts.main")


def python(*arguments, **environment):
    command = [sys.executable, "-P", *arguments]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    )


@pytest.mark.parametrize(
    "arguments", [("-c", "import rollahead"), (*COMMAND, "--help"), (*COMMAND, "train", "--help")]
)
def test_nothing_heavy_is_loaded(arguments):
    lines = python("-X", "importtime", *arguments).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "gymnasium" in loaded
    assert not loaded & HEAVY


def test_a_read_only_install_compiles_once_and_says_so(tmp_path):
    """A file in the place of each cache folder makes it unwritable, even for root."""
    home = copy_package(tmp_path / "site")
    for file in list(home.rglob("__init__.py")):
        file.with_name("__pycache__").touch()
    places = {"PYTHONPATH": home.parent, "HOME": tmp_path, "XDG_CACHE_HOME": tmp_path / "cache"}
    arguments = *COMMAND, "evaluate", "Parking", "-a", "base", "--episodes", "2"
    first, second = (python(*arguments, **places, NUMBA_CACHE_DIR="") for _ in range(2))
    assert "Compiling" in first.stderr
    assert "Compiling" not in second.stderr


def test_it_runs_where_no_folder_can_hold_a_cache(tmp_path):
    home = copy_package(tmp_path / "site")
    for file in list(home.rglob("__init__.py")):
        file.with_name("__pycache__").touch()
    (blocked := tmp_path / "blocked").touch()
    places = {"PYTHONPATH": home.parent, "HOME": blocked, "XDG_CACHE_HOME": blocked}
    code = "import gymnasium, rollahead; print(gymnasium.make('rollahead/Parking-v0').reset()[1])"
    assert "action_mask" in python("-c", code, **places, NUMBA_CACHE_DIR="").stdout
