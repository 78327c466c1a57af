"""The examples that plug into other libraries."""

import os
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT

EXAMPLES = ROOT / "examples"


def main_of(name):
    return runpy.run_path(str(EXAMPLES / name))["main"]


def costs_printed_by(name, *arguments):
    """In a process of its own, because the example starts others."""
    command = [sys.executable, EXAMPLES / name, *arguments]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    out = subprocess.run(command, capture_output=True, text=True, check=True, env=one_thread).stdout
    return {name: float(cost) for name, cost in re.findall(r"(.+): mean cost (.+)", out)}


def test_the_two_shops_are_one_problem():
    plain, batched = main_of("inventory.py")()
    assert np.array_equal(plain.costs, batched.costs)


def test_q_learning_learns():
    before, after = main_of("training_loop.py")(1500)
    assert after < before / 3


def test_a_planner_plays_worker_processes():
    assert costs_printed_by("with_gymnasium.py")["rollout"] == pytest.approx(12.77, abs=1.2)


def test_pettingzoo(capsys):
    pytest.importorskip("pettingzoo")
    main_of("with_pettingzoo.py")()
    out = capsys.readouterr().out
    assert "ended" in out
    assert "F" not in out


def test_stable_baselines():
    pytest.importorskip("stable_baselines3")
    costs = costs_printed_by("with_stable_baselines.py", "256", "20")
    assert max(costs["rollout"], costs["rollout over PPO"]) < costs["PPO"]


def test_sb3_contrib():
    pytest.importorskip("sb3_contrib")
    buffer = main_of("with_sb3_contrib.py")(256).rollout_buffer
    masks = buffer.action_masks.reshape(*buffer.actions.shape, -1)
    assert not masks.all()
    assert np.take_along_axis(masks, buffer.actions.astype(int)[..., None], axis=-1).all()
