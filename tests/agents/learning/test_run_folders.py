import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import exact_cost, make
from hypothesis import given
from hypothesis import strategies as st

import rollahead
from rollahead.agents.learning import learner
from rollahead.learners import make_learner

TINY = {"n_envs": 8, "n_steps": 16, "net_arch": [8]}
COMMAND = [sys.executable, "-P", "-m", "rollahead.scripts.main"]
FILES = {"agent.json", "weights.npz", "curve.csv", "curve.png", "stable_baselines3.zip"}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    rollahead.PolicyGradientAgent(make("Parking"), **TINY).learn(512, out=folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def trained(folder, name="Parking", **options):
    return rollahead.make_agent("trained", make(name, **options), path=folder)


def test_the_folder_holds_what_the_manual_says(folder):
    assert {path.name for path in folder.iterdir()} == FILES
    assert json.loads((folder / "agent.json").read_text())["format"] == 1
    curve = np.genfromtxt(folder / "curve.csv", delimiter=",", names=True)
    assert curve["steps"].tolist() == [128, 256, 384]  # episodes of the last update still run


def test_playing_imports_no_torch_and_needs_no_zip(folder):
    (folder / "stable_baselines3.zip").unlink()
    script = f"""
import sys, gymnasium, rollahead
env = gymnasium.make("rollahead/Parking-v0")
for spec in ("trained:path={folder}", "rollout:base={folder}"):
    rollahead.evaluate(env, rollahead.make_agent(spec, env), 2)
assert "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-P", "-c", script], check=True)


def test_loading_goes_on_from_the_same_weights_and_moments(folder):
    agent = rollahead.PolicyGradientAgent.load(folder, make("Parking"), learning_rate=1e-9)
    before = agent.run
    after = agent.learn(128, out=folder).run
    assert (before.steps, after.steps, trained(folder).run.steps) == (512, 640, 640)
    assert after.policy.layers[0].weight == pytest.approx(before.policy.layers[0].weight, abs=1e-6)
    assert after.training["optimizer.0.step"] == before.training["optimizer.0.step"] * 5 / 4


def test_an_existing_run_is_not_overwritten(folder):
    weights, agent = (folder / "weights.npz").read_bytes(), make_learner("ppo", make("Parking"))
    with pytest.raises(rollahead.InputError, match="not empty"):
        agent.learn(1, out=folder)
    assert (folder / "weights.npz").read_bytes() == weights


@pytest.mark.parametrize(
    ("spec", "options", "cause"),
    [
        ("ppo", {"max_episode_steps": 9}, "max_episode_steps"),
        ("a2c", {}, "algo"),
        ("ppo:gamma=0.5", {}, "gamma"),
        ("ppo", {"penalty": 9}, "env_options"),
    ],
)
def test_resuming_something_else_is_refused(folder, spec, options, cause):
    with pytest.raises(rollahead.InputError, match=cause):
        make_learner(spec, make("Parking", **options), resume=folder)


def test_other_spaces_and_other_words_are_refused(folder, tmp_path):
    with pytest.raises(rollahead.InputError, match="trained for other spaces"):
        trained(folder, spots=9)
    env = make("Wordle", answers=["crane", "slate"])
    rollahead.PolicyGradientAgent(env, **TINY).learn(1, out=tmp_path / "words")
    with pytest.raises(rollahead.InputError, match="another word list"):
        trained(tmp_path / "words", "Wordle", answers=["crane", "trace"])


@pytest.mark.parametrize("name", ["agent.json", "weights.npz"])
def test_a_missing_or_cut_file_is_named(folder, name):
    path = folder / name
    for content in (path.read_bytes()[:100], b"", b"[]", None):
        path.unlink() if content is None else path.write_bytes(content)
        with pytest.raises(rollahead.InputError, match=name):
            trained(folder)


@given(place=st.floats(0, 1, exclude_max=True), flip=st.integers(1, 255))
def test_a_flipped_byte_is_noticed_or_harmless(original, tmp_path_factory, place, flip):
    folder = shutil.copytree(original, tmp_path_factory.mktemp("flipped") / "run")
    content = bytearray((folder / "weights.npz").read_bytes())
    content[int(place * len(content))] ^= flip
    (folder / "weights.npz").write_bytes(content)
    try:
        policy = trained(folder).run.policy
    except rollahead.InputError:
        return
    np.testing.assert_equal(policy.arrays(""), trained(original).run.policy.arrays(""))


@pytest.mark.parametrize(
    "array", [np.array([print], object), np.zeros((3, 3)), np.full((10, 8), np.nan)]
)
def test_pickles_and_unfit_weights_are_refused(folder, array):
    with np.load(folder / "weights.npz") as saved:
        arrays = dict(saved) | {"policy.0.weight": array}
    np.savez(folder / "weights.npz", **arrays)
    with pytest.raises(rollahead.InputError, match="damaged"):
        trained(folder)


def test_a_later_format_is_refused(folder):
    (folder / "agent.json").write_text('{"format": 2}')
    with pytest.raises(rollahead.InputError, match="Upgrade"):
        trained(folder)


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setattr(learner, "find_spec", lambda name: None)
    with pytest.raises(rollahead.InputError, match=r"pip install \"\.\[learn\]\""):
        rollahead.PolicyGradientAgent(make("Parking")).learn()


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_keeps_the_run_and_resume_continues_it(tmp_path):
    train = [*COMMAND, "train", "parking", "--out", str(tmp_path), "--steps"]
    with subprocess.Popen(
        [*train, "1000000"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        while not (tmp_path / "agent.json").exists() and process.poll() is None:
            time.sleep(0.05)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert "--resume continues" in process.communicate()[1]
    assert {path.name for path in tmp_path.iterdir()} == FILES
    steps = trained(tmp_path).run.steps
    subprocess.run([*train, str(steps + 1), "--resume"], check=True, capture_output=True)
    assert trained(tmp_path).run.steps == steps + 256 * 32


def test_saving_a_copy_during_a_run_does_not_lose_the_run(tmp_path):
    agent = rollahead.PolicyGradientAgent(make("Parking"), **TINY)
    agent.learn(256, out=tmp_path / "run", progress=lambda run: agent.save(tmp_path / "copy"))
    assert trained(tmp_path / "run").run.steps == trained(tmp_path / "copy").run.steps == 256


@pytest.mark.skipif(sys.platform == "win32", reason="makes folders with a colon in their names")
@pytest.mark.parametrize("name", ["C:/runs/x", "runs:best", "12:30", "~/x"])
def test_a_base_that_looks_like_a_function_may_be_a_folder(original, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copytree(original, Path(name).expanduser())
    spec = "rollout:base={0},terminal={0},horizon=1"
    costs = [exact_cost(make("Parking"), spec.format(each)) for each in (name, original)]
    assert costs[0] == costs[1]


@pytest.mark.parametrize("name", ["C:/runs/x", r"C:\runs\x", "runs/rollout"])
def test_a_path_that_does_not_exist_is_called_one(name):
    with pytest.raises(rollahead.InputError, match="not a trained agent's folder"):
        rollahead.make_agent(f"rollout:base={name}", make("Parking"))
