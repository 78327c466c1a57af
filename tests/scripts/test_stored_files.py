"""Files that the first release wrote, which every later one must open. Never write them again.

`results.json` is from `JOB`, and `interrupted.json.partial` is the same job, stopped after seven
episodes. The folders are from `rollahead train Parking`, without the picture and the export, which
rollahead never reads. The costs here are those that the first release gave them.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, exact_cost, make

from rollahead.scripts.main import main

JOB = "evaluate Parking -a base -a rollout -a random --episodes 5 --seed 3 --json"
FOLDERS = ("ppo", "policy-iteration")


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    """Work in a copy, because resuming changes the files."""
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/stored/format-1", tmp_path / "stored"))


@pytest.fixture
def run(monkeypatch, capsys):
    def run(line):
        monkeypatch.setattr(sys, "argv", ["rollahead", *line.split()])
        with pytest.raises(SystemExit) as ending:
            main()
        printed = capsys.readouterr()
        assert not ending.value.code, printed.err
        return printed

    return run


def untimed(results):
    return [result | {"ms_per_decision": None} for result in results]


def test_the_episode_log_resumes_to_the_result_of_an_unbroken_run(run):
    lines = Path("interrupted.json.partial").read_text().splitlines()
    episodes = [json.loads(line) for line in lines[1:]]
    printed = run(f"{JOB} --out interrupted.json --resume")
    assert "Resuming after 7 episodes" in printed.err
    resumed = json.loads(Path("interrupted.json").read_text())["results"]
    assert untimed(resumed) == untimed(json.loads(run(JOB).out)["results"])

    costs = [cost for result in resumed for cost in result["costs"]]
    assert costs[:7] == [episode["cost"] for episode in episodes]
    # Episodes that were played again would have other timings.
    seconds = sum(episode["seconds"] for episode in episodes[:5])
    steps = sum(episode["steps"] for episode in episodes[:5])
    assert resumed[0]["ms_per_decision"] == pytest.approx(1000 * seconds / steps)


def test_results_keep_their_keys_and_costs(run):
    old = json.loads(Path("results.json").read_text())
    new = json.loads(run(JOB).out)
    assert new.keys() >= old.keys()
    assert new["versions"].keys() >= old["versions"].keys()
    for key in ("env", "env_options", "seed"):
        assert new[key] == old[key]
    for now, then in zip(new["results"], old["results"], strict=True):
        assert now.keys() >= then.keys()
        for key in then.keys() - {"ms_per_decision"}:
            assert now[key] == pytest.approx(then[key]), key


@pytest.mark.parametrize(
    ("spec", "costs"),
    [
        ("trained:path={0}", (14.398295364204227, 16.59177968126748)),
        ("rollout:base={0}", (13.261796598535499, 13.842068724953592)),
        ("rollout:base={0},terminal={0},horizon=2", (13.763426119804901, 19.644872248051044)),
    ],
)
def test_the_folders_play_and_serve_rollout_at_the_same_cost(spec, costs):
    found = [exact_cost(make("Parking"), spec.format(folder)) for folder in FOLDERS]
    assert found == pytest.approx(costs, abs=1e-9)


@pytest.mark.parametrize("folder", FOLDERS)
def test_the_folders_resume_training(run, folder):
    pytest.importorskip("sb3_contrib")
    path = Path(folder, "weights.npz")
    with np.load(path) as file:
        before = dict(file)
    goal = int(before["curve"][-1, 0]) + 2048
    run(f"train Parking --algo {folder} --out {folder} --resume --steps {goal}")
    with np.load(path) as file:
        after = dict(file)
    assert after["curve"][-1, 0] >= goal
    assert np.array_equal(after["curve"][: len(before["curve"])], before["curve"], equal_nan=True)
    assert any(not np.array_equal(after[key], before[key]) for key in before if "policy" in key)
    assert np.isfinite(exact_cost(make("Parking"), f"trained:path={folder}"))
