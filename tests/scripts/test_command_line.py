import json
import re
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from helpers import ROOT, make

import rollahead
from rollahead.catalogue import AGENTS
from rollahead.registration import ENVIRONMENTS
from rollahead.scripts.main import main


@pytest.fixture
def run(monkeypatch, capsys):
    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["rollahead", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        err = re.sub("Compiling kernels.*\n", "", err)  # said by whichever test compiles first
        return SimpleNamespace(status=ending.value.code, out=out, err=err)

    return run


def test_multiagent_rollout_at_the_defaults(run):
    base, rollout = json.loads(run("evaluate SpidersAndFlies --json").out)["results"]
    assert (base["agent"], rollout["agent"]) == ("base", "multiagent-rollout")
    assert rollout["mean_cost"] <= 0.78 * base["mean_cost"]


def test_exact_table(run):
    done = run(
        "evaluate Parking --exact -a base:policy=first-free -a rollout:base=first-free "
        "-a rollout:base=first-free,lookahead=4"
    )
    rows = [line.split()[1:3] for line in done.out.splitlines()[-3:]]
    assert rows == [
        ["14.3982954", "(base)"],
        ["12.7726154", "1.6256799"],
        ["11.5448134", "2.8534820"],
    ]


def test_wordle_from_files(run, data):
    done = run(
        "evaluate Wordle --exact --json -a rollout:opener=salet,shortlist=50",
        f"--env-option=answers={data}/wordle/answers_2315.txt",
        f"--env-option=guesses={data}/wordle/allowed_12972.txt",
    )
    (result,) = json.loads(done.out)["results"]
    assert result["mean_cost"] * 2315 == pytest.approx(7920)
    assert (result["costs"], result["ci95"], result["episodes"]) == ([], 0, 0)


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_every_line_up_runs(run, name):
    results = json.loads(run(f"evaluate {name.lower()} --episodes 2 --json").out)["results"]
    assert [each["agent"] for each in results] == list(make(name).unwrapped.line_up)
    assert all(len(each["costs"]) == 2 for each in results)


def test_json_holds_what_python_gives(run, tmp_path):
    line = "evaluate parking -e spots=5 -a random -a base --episodes 9 --seed 4 --json --out"
    done = run(line, tmp_path / "out.json")
    assert (tmp_path / "out.json").read_text() == done.out
    document, env = json.loads(done.out), make("Parking", spots=5)
    assert document.pop("versions")["rollahead"] == rollahead.__version__
    for agent, row in zip(["random", "base"], document.pop("results"), strict=True):
        result = rollahead.evaluate(env, rollahead.make_agent(agent, env, 4), 9, 4)
        assert (row["agent"], row["episodes"], row["costs"]) == (agent, 9, result.costs.tolist())
        assert (row["mean_cost"], row["ci95"]) == (result.mean_cost, result.ci95)
        assert row["ms_per_decision"] > 0
    del document["files"]  # the modules of these tests
    assert document == {
        "format": 1,
        "env": "rollahead/Parking-v0",
        "env_options": {"spots": 5},
        "seed": 4,
    }


def test_one_episode_has_no_interval(run):
    done = run("evaluate parking -a base --episodes 1 --json")
    assert json.loads(done.out)["results"][0]["ci95"] is None


def test_the_table_adds_the_base_policy_and_reports_cut_off_episodes(run):
    out = run("evaluate SpidersAndFlies -e max_episode_steps=2 -a random --episodes 3").out
    assert "(base)" in out
    assert "random: 3 episodes were cut off" in out


def test_list_names_everything(run):
    done = run("list")
    assert done.status == 0
    assert all(f"\n{name}: " in done.out for name in [*ENVIRONMENTS, *AGENTS])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Parkin", "Did you mean 'Parking'"),
        ("parking -e spot=3", "Did you mean 'spots'"),
        ("parking -e spots", "KEY=VALUE"),
        ("parking -e p_take=1.5", "from 0 to 1"),
        ("parking -a rolout", "Did you mean 'rollout'"),
        ("parking --episodes 0", "episodes"),
        ("parking --jobs 0", "jobs"),
        ("parking --seed -1", "seed"),
        ("parking --exact -a random", "cannot be evaluated exactly"),
        ("parking --out missing/out.json", "does not exist"),
        ("SpidersAndFlies -e flies=400", "Too many flies"),
        ("SpidersAndFlies -a rollout", "multiagent-rollout"),
        ("wordle -e answers=missing.txt", "missing.txt"),
        ("parking -e max_episode_steps=0", "max_episode_steps"),
        ("parking -e max_episode_steps=x", "max_episode_steps"),
        ("parking -e id=1", "id"),
        ("a:b:c", "a:b:c"),
        ("plant.json", "LinearQuadratic -e problem=plant.json"),
        ("parking -a rollout:base=mine.policy", "base=mine:policy"),
        ("parking -a rollout:base=rolout", "Did you mean 'rollout'"),
    ],
)
def test_bad_input_ends_with_one_line_and_status_2(run, line, cause):
    done = run(f"evaluate {line}")
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert cause in done.err


def test_a_command_runs_as_a_script_and_prints_only_json():
    script = ROOT / "scripts" / "evaluate.py"
    command = [sys.executable, script, "parking", "-a", "base", "--exact", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["results"][0]["mean_cost"] == pytest.approx(14.3982954)


ENDLESS = """
import numba

@numba.njit("f8(f8)", nogil=True)
def spin(x):
    while x >= 0:
        x = abs(x - 1)
    return x

def policy(states):
    print("spinning", flush=True)
    return spin(1.0)
"""


def test_ctrl_c_ends_a_command_that_is_inside_a_kernel(tmp_path):
    (tmp_path / "endless.py").write_text(ENDLESS)
    line = "-P -m rollahead.scripts.main evaluate Parking -a base:policy=endless.py:policy"
    with subprocess.Popen(
        [sys.executable, *line.split()], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert "spinning\n" in process.stderr
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            assert (process.wait(60), process.stderr.read()) == (130, "")
        finally:
            process.kill()
