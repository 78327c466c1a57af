"""Agents from outside the package."""

import json
import subprocess
import sys

import pytest
from helpers import exact_cost, make

import rollahead
from rollahead import InputError, make_agent
from rollahead.catalogue import AGENTS

MODULE = """
import numpy as np
import rollahead


class Always(rollahead.PolicyAgent):
    def __init__(self, model, control=1):
        super().__init__(model)
        self.control = control

    def choose(self, states, seed):
        return np.full(len(states), self.control)


class Unfinished(rollahead.Agent):
    pass


number = 3
rollahead.register_agent("always", Always)
"""
NEVER_PARKS = 14 * 0.25 + 40


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    (tmp_path / "my_agents.py").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("my_agents", None)
    AGENTS.pop("always", None)


@pytest.mark.parametrize(
    "spec", ["my_agents:Always", "my_agents.py:Always:control=0", "my_agents:always:opener=back"]
)
def test_an_agent_by_module_and_name(spec):
    assert exact_cost(make("Parking"), spec) == pytest.approx(NEVER_PARKS)


@pytest.mark.parametrize("base", ["always", "my_agents:Always", "(my_agents:Always:control=1)"])
def test_it_serves_as_a_base(base):
    __import__("my_agents")
    assert exact_cost(make("Parking"), f"rollout:base={base}") < NEVER_PARKS - 10


def test_on_the_command_line_in_several_processes():
    arguments = "evaluate Parking -a my_agents:Always:control=0 --episodes 4 --jobs 2 --json"
    command = [sys.executable, "-m", "rollahead.scripts.main", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["results"][0]["costs"] == [NEVER_PARKS] * 4


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("my_agents:Alway", "Did you mean 'Always'"),
        ("my_agents:number", "subclass of rollahead.Agent"),
        ("my_agents:Unfinished", "must have the method decide"),
        ("my_agents:Always:contrl=1", "Did you mean 'control'"),
        ("absent:Always", "Cannot load"),
        ("rollout:adaptive", "KEY=VALUE"),
        ("rolout:adaptive", "Cannot load"),
    ],
)
def test_bad_names(spec, cause):
    with pytest.raises(InputError, match=cause):
        make_agent(spec, make("Parking"))


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(InputError, match="built-in"):
        rollahead.register_agent("Rollout", rollahead.BaseAgent)
