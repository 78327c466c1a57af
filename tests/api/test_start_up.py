"""What a fresh process loads and compiles."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rollahead
from rollahead import agents, core, envs, scripts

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
    home, skip = tmp_path / "site" / "rollahead", shutil.ignore_patterns("__pycache__")
    for package in (rollahead, agents, core, envs, scripts):
        target = home.joinpath(*package.__name__.split(".")[1:])
        shutil.copytree(Path(package.__file__).parent, target, ignore=skip, dirs_exist_ok=True)
    for file in list(home.rglob("__init__.py")):
        file.with_name("__pycache__").touch()
    places = {"PYTHONPATH": home.parent, "HOME": tmp_path, "XDG_CACHE_HOME": tmp_path / "cache"}
    arguments = *COMMAND, "evaluate", "Parking", "-a", "base", "--episodes", "2"
    first, second = (python(*arguments, **places, NUMBA_CACHE_DIR="") for _ in range(2))
    assert "Compiling" in first.stderr
    assert "Compiling" not in second.stderr
