"""The table's gains: each is over the agent's own base policy, which it names."""

import re
import sys
from pathlib import Path

import pytest
from test_resume import run  # noqa: F401

PROBLEM = """
import rollahead

class Fork:
    start, controls = 0, ("free", "middle", "left", "right")

    def step(self, stage, control, w):
        return stage + 1, {"free": 0, "middle": 1, "left": 2, "right": 5}[control], stage == 1

    def base_policy(self, stage):
        return "middle"

class Mine(Fork):
    def step(self, stage, control, w):
        return stage + 1, -1, False

def left(stage):
    return "left"

def right(stage):
    return "right"

def leftist(model):
    return rollahead.make_agent("rollout", model, base=left)
"""


@pytest.fixture
def command(request):
    run_line = request.getfixturevalue("run")
    Path("fork.py").write_text(PROBLEM)
    yield run_line
    sys.modules.pop("fork", None)


def table(out):
    """Each agent's cost, its gain, and what that is over."""
    rows = (re.split(r"\s{2,}", line.strip()) for line in out.splitlines()[4:])
    return {
        agent: (float(cost), float(gain.split()[0]), *over) if over else (float(cost),)
        for agent, cost, gain, *over, _ in rows
    }


@pytest.mark.parametrize("how", ["--exact", "--episodes 2"])
@pytest.mark.parametrize(
    ("agent", "base", "cost"),
    [
        ("rollout", "base", 2),
        ("rollout:base=fork:left", "base:policy=fork:left", 4),
        ("mcts:base=fork:right", "base:policy=fork:right", 10),
        ("rollout:base=(rollout:lookahead=2)", "rollout:lookahead=2", 0),
        ("fork:leftist", "base of fork:leftist", 4),
    ],
)
def test_the_agents_own_base_is_added(command, agent, base, cost, how):
    out = command(f"evaluate fork:Fork -a {agent} {how}").out
    assert table(out) == {base: (cost,), agent: (0, cost, base)}


def test_each_agent_has_its_own_base_among_the_rows(command):
    line = "-a base:policy=fork:right -a base -a rollout -a rollout:base=fork:right -a optimal"
    assert table(command(f"evaluate fork:Fork --exact {line}").out) == {
        "base:policy=fork:right": (10,),
        "base": (2, 8, "base:policy=fork:right"),
        "rollout": (0, 2, "base"),
        "rollout:base=fork:right": (0, 10, "base:policy=fork:right"),
        "optimal": (0, 10, "base:policy=fork:right"),
    }


def test_a_superheuristic_is_compared_with_the_best_of_its_policies(command):
    agent = "rollout:base=first-free+threshold"
    rows = table(command(f"evaluate Parking --exact -a {agent}").out)
    cost, gain, over = rows.pop(agent)
    assert (len(rows), rows[over]) == (2, min(rows.values()))
    assert gain == pytest.approx(rows[over][0] - cost, abs=1e-6)


def test_solve_names_no_policy_that_the_agent_does_not_use(command):
    assert "cost 4: base of fork:leftist alone" in command("solve fork:Fork -a fork:leftist").out


def test_a_cut_off_episode_is_not_said_to_cost_more(command):
    out = command("evaluate fork:Mine -e max_episode_steps=3 -a base --episodes 2").out
    assert "2 episodes were cut off by the step limit, so its cost leaves out what" in out
    assert "higher" not in out
