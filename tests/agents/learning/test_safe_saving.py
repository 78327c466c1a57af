"""Whatever stops a run, no checkpoint is lost or mixed, and nobody else's file is changed."""

import errno
import itertools
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import make

import rollahead
from rollahead import InputError
from rollahead.agents.learning import learner, saving

pytest.importorskip("sb3_contrib")

TINY = {"n_envs": 8, "n_steps": 16, "net_arch": [8]}
MADE = ("curve.csv", "curve.png", "stable_baselines3.zip")


@pytest.fixture(autouse=True)
def quick_pictures(monkeypatch):
    monkeypatch.setattr(saving, "_picture", lambda run: b"%d steps" % run.steps)


@pytest.fixture
def folder(tmp_path):
    new_agent().learn(128, out=tmp_path / "run")
    return tmp_path / "run"


def new_agent(seed=0):
    return rollahead.PolicyGradientAgent(make("Parking"), seed=seed, **TINY)


def load(folder, **settings):
    return rollahead.PolicyGradientAgent.load(folder, make("Parking"), **settings)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def weights(run):
    return run.policy.arrays("policy")


def test_a_kill_at_any_write_leaves_a_run_that_goes_on(tmp_path, monkeypatch):
    """Each copy is the folder as a kill would leave it: with the lock's file and a draft."""
    home = tmp_path / "run"
    copies = []
    runs = {}
    sync = os.fsync
    with monkeypatch.context() as patch:
        patch.setattr(learner, "CHECKPOINT_SECONDS", 0)
        patch.setattr(
            os,
            "fsync",
            lambda file: (
                copies.append(shutil.copytree(home, tmp_path / str(len(copies)))),
                sync(file),
            ),
        )
        new_agent().learn(384, out=home, progress=lambda run: runs.update({run.steps: run}))
    kept = []
    for copy in copies:
        if (copy / "weights.npz").exists():
            agent = load(copy)
            np.testing.assert_equal(weights(agent.run), weights(runs[agent.run.steps]))
            kept.append(agent.run.steps)
            agent.save(copy)
        else:
            assert not kept
            agent = new_agent().learn(128, out=copy)
        assert (copy / "curve.png").read_bytes() == b"%d steps" % agent.run.steps
    assert kept == sorted(kept)
    assert set(kept) == {128, 256, 384}
    np.testing.assert_equal(weights(runs[384]), weights(new_agent().learn(384).run))


@pytest.mark.parametrize("writes", range(8))
def test_a_full_disk_loses_no_checkpoint(folder, monkeypatch, writes):
    agent = load(folder)
    before = agent.run
    count = itertools.count()

    def sync(file):
        if next(count) >= writes:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        with pytest.raises(InputError, match="No space left"):
            agent.learn(128, out=folder)
    np.testing.assert_equal(weights(load(folder).run), weights(before if writes < 2 else agent.run))
    assert contents(folder).keys() == {"agent.json", "weights.npz", *MADE}
    agent.save(folder)
    assert (load(folder).run.steps, (folder / "curve.png").read_bytes()) == (256, b"256 steps")


def test_a_second_run_is_kept_out_until_the_first_is_killed(tmp_path):
    script = f"""
import sys, gymnasium, rollahead
agent = rollahead.PolicyGradientAgent(gymnasium.make("rollahead/Parking-v0"), **{TINY})
agent.learn(256, out=sys.argv[1], progress=lambda run: (print(flush=True), input()))"""
    command = [sys.executable, "-P", "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        assert first.stdout.readline()
        for second in (new_agent(seed=1), load(tmp_path)):
            with pytest.raises(InputError, match="Another run"):
                second.learn(128, out=tmp_path)
        first.kill()
    assert load(tmp_path).learn(128, out=tmp_path).run.curve[:, 0].tolist() == [128, 256]


def test_a_folder_is_claimed_before_anything_is_in_it(tmp_path, monkeypatch):
    measure = learner.measure_preprocessor

    def meanwhile(*arguments):
        with pytest.raises(InputError, match="Another run"):
            new_agent(seed=1).learn(128, out=tmp_path)
        return measure(*arguments)

    monkeypatch.setattr(learner, "measure_preprocessor", meanwhile)
    new_agent().learn(128, out=tmp_path)
    assert load(tmp_path).seed == 0


def test_an_agent_does_not_overwrite_what_another_has_learned_since(folder):
    stale = load(folder)
    load(folder).learn(256, out=folder)
    before = contents(folder)
    for write in (lambda: stale.save(folder), lambda: stale.learn(128, out=folder)):
        with pytest.raises(InputError, match="has changed since"):
            write()
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["notes.txt", "agent.json", "curve.csv", ".hidden"])
def test_a_folder_of_the_users_is_left_as_it_is(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="not empty"):
        new_agent().learn(128, out=tmp_path)
    assert contents(tmp_path) == {name: b"{}"}


@pytest.mark.parametrize("name", MADE)
def test_a_file_that_the_user_has_replaced_is_not_overwritten(folder, name):
    (folder / name).write_text("mine")
    before = contents(folder)
    with pytest.raises(InputError, match=name):
        load(folder).learn(128, out=folder)
    assert contents(folder) == before
    (folder / name).rename(folder / "mine")
    load(folder).learn(128, out=folder)
    assert (folder / "mine").read_text() == "mine"


def test_a_file_that_appears_during_the_run_costs_no_checkpoint(tmp_path):
    mine = tmp_path / "curve.png"
    with pytest.raises(InputError, match="not as this run wrote it"):
        new_agent().learn(256, out=tmp_path, progress=lambda run: mine.write_text("mine"))
    assert (mine.read_text(), load(tmp_path).run.steps) == ("mine", 256)


def test_saving_again_changes_nothing(folder):
    before = contents(folder)
    load(folder).save(folder)
    assert contents(folder) == before


def test_trained_weights_cannot_be_given_another_activation(folder):
    with pytest.raises(InputError, match="activation"):
        load(folder, activation="relu")
