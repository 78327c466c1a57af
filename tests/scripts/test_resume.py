"""`evaluate --out --resume`, and users' own code on the command line."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import pytest

from rollahead.core.evaluation import resuming
from rollahead.scripts.main import main

PROBLEM = """
import os
from pathlib import Path

import gymnasium as gym

class Walk:
    '''Counts its episodes in a file, and ends its own process in the one that `fatal` names.'''

    controls = (0, 1)

    def __init__(self, length=3):
        self.length = length

    def start(self, rng):
        with open("starts", "a") as file:
            file.write(".")
        fatal = Path("fatal")
        if fatal.exists() and Path("starts").stat().st_size == int(fatal.read_text()):
            fatal.unlink()
            if os.environ.get("KILL"):
                os.kill(os.getpid(), 9)
            raise KeyboardInterrupt
        return 0

    def disturbance(self, x, u, rng):
        return rng.random()

    def step(self, x, u, w):
        print("a step")
        return x + 1, w * (1 + u), x + 1 == self.length

def always(x):
    return 1

def lake(size=2):
    return gym.make("FrozenLake-v1", desc=["S" + "F" * (size - 2) + "G"], is_slippery=False)

gym.register("Pond-v0", lake)
NUMBER = 3
"""
JOB = "evaluate walk:Walk -a random -a rollout:simulations=2 --episodes 6 --json --out out.json"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds `walk.py`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(resuming, "SECONDS", 0)  # one stored episode of each agent is replayed
    Path("walk.py").write_text(PROBLEM)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["rollahead", *line.split()])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=ending.value.code, out=out, err=err)

    yield run
    sys.modules.pop("walk", None)
    gym.registry.pop("Pond-v0", None)


def results(text):
    return [row | {"ms_per_decision": None} for row in json.loads(text)["results"]]


def interrupt(run, episode):
    Path("fatal").write_text(str(episode))
    assert run(JOB).status != 0
    Path("starts").unlink()


def test_a_killed_run_resumes_to_the_result_of_an_unbroken_one(run):
    Path("fatal").write_text("9")
    command = [sys.executable, "-m", "rollahead.scripts.main", *JOB.split()]
    killed = subprocess.run(command, capture_output=True, env=os.environ | {"KILL": "1"})
    assert killed.returncode != 0
    assert not Path("out.json").exists()
    Path("starts").unlink()

    resumed = run(f"{JOB} --resume")
    assert "Resuming after 8 episodes" in resumed.err
    assert Path("starts").read_text() == "." * (2 + 4)
    assert Path("out.json").read_text() == resumed.out
    assert not Path("out.json.partial").exists()
    assert results(resumed.out) == results(run(JOB).out)


def test_a_torn_last_line_is_played_again_and_more_episodes_may_be_asked_for(run):
    interrupt(run, 5)
    journal = Path("out.json.partial")
    journal.write_bytes(journal.read_bytes()[:-9])
    Path("fatal").write_text("4")
    assert "after 3 episodes" in run(f"{JOB} --resume").err
    resumed = run(f"{JOB} --resume --episodes 8")
    assert "after 5 episodes" in resumed.err
    assert results(resumed.out) == results(run(f"{JOB} --episodes 8").out)


@pytest.mark.parametrize(
    ("more", "edit", "cause"),
    [
        ("", None, "Add --resume"),
        ("--resume --seed 1", None, "has seed 0"),
        ("--resume -e length=2", None, "env_options"),
        ("--resume -a base", None, "agents"),
        ("--resume", ("walk.py", "NUMBER = 3", "NUMBER = 4"), "files"),
        ("--resume", ("out.json.partial", '"format": 1', '"format": 2'), "format 2"),
        ("--resume", ("out.json.partial", '"steps": 3', '"steps": "3"'), "line 2"),
        ("--resume", ("out.json.partial", "{", "["), "line 1"),
    ],
)
def test_kept_episodes_are_neither_overwritten_nor_mixed_with_others(run, more, edit, cause):
    interrupt(run, 3)
    if edit:
        Path(edit[0]).write_text(Path(edit[0]).read_text().replace(*edit[1:]))
    kept = Path("out.json.partial").read_bytes()
    done = run(f"{JOB} {more}")
    assert (done.status, Path("out.json.partial").read_bytes()) == (2, kept)
    assert cause in done.err


def test_resuming_nothing_starts_afresh(run):
    assert "starting afresh" in run(f"{JOB} --resume").err
    assert len(results(Path("out.json").read_text())[1]["costs"]) == 6


@pytest.mark.parametrize("name", ["walk:lake", "walk.py:lake", "walk:Pond-v0"])
def test_an_own_gymnasium_environment(run, name):
    done = run(f"evaluate {name} -e size=4 -e max_episode_steps=3 -a optimal --exact --json")
    assert results(done.out)[0]["mean_cost"] == -1


def test_an_own_base_policy(run):
    line = "evaluate walk:Walk -a base:policy=walk:always -a rollout:base=walk:always,simulations=2"
    base, rollout = results(run(f"{line} --episodes 2 --json").out)
    assert base["costs"] == [2 * cost for cost in rollout["costs"]]


def test_the_table_labels_a_copied_simulator(run):
    out = run("evaluate mountaincar -e max_episode_steps=2 --episodes 1").out
    assert "MountainCar-v0" in out
    assert "horizon=25 (privileged)" in out
    assert "saw its full state" in out
    assert "cut off" not in out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("walk:Wlak", "Did you mean 'Walk'"),
        ("wlak:Walk", "No module named 'wlak'"),
        ("wlak.py:Walk", "no file wlak.py"),
        ("walk:NUMBER", "needs step"),
        ("walk:always", "missing a required argument"),
        ("walk:Walk -e lenght=2", "Did you mean 'length'"),
        ("walk:Walk -a rollout:base=walk:NUMBER", "must be a function"),
        ("walk:Walk --resume", "--out"),
        ("CartPol-v1", "Did you mean 'CartPole-v1'"),
        ("FrozenLake-v1 -e is_slipery=false", "Did you mean 'is_slippery'"),
        ("FrozenLake-v1 -e map_name=5x5", "5x5"),
        ("CartPole-v1 -a optimal", "lists its outcomes"),
        ("Blackjack-v1", "hidden card"),
    ],
)
def test_bad_input_is_named(run, line, cause):
    done = run(f"evaluate {line}")
    assert (done.status, done.out) == (2, "")
    assert cause in done.err
