"""Users' plain classes on the command line: costs per stage, pictures, and named controls."""

import json

import numpy as np
import pytest
from helpers import ROOT, plain_env
from PIL import Image

import rollahead
from rollahead.core.evaluation.journal import Journal
from rollahead.envs.drawing.canvas import Canvas
from rollahead.scripts.evaluate import evaluate
from rollahead.scripts.solve import solve
from rollahead.scripts.viewer import scene
from rollahead.scripts.viewer.run import AgentRun, play_through
from rollahead.scripts.watch import watch

SHOP = f"{ROOT}/examples/lost_sales.py:LostSales"


def test_the_table_and_the_json_say_that_costs_are_per_stage(capsys, tmp_path):
    out = tmp_path / "run.json"
    evaluate(SHOP, ["lead=1"], ["optimal"], 8, stages=80, warm_up=20, out=out)
    table = capsys.readouterr().out
    assert "cost per stage" in table
    assert "80 stages of each episode count, after a warm-up of 20." in table
    [result] = json.loads(out.read_text())["results"]
    assert (result["per_stage"], result["stages"], result["warm_up"]) == (True, 80, 20)
    assert result["mean_cost"] == pytest.approx(4.04, abs=result["ci95"])
    with pytest.raises(rollahead.InputError, match="has stages 80"):
        evaluate(SHOP, ["lead=1"], ["optimal"], 8, stages=40, warm_up=20, out=out)
    evaluate(SHOP, ["lead=1"], ["optimal"], exact=True, as_json=True)
    [result] = json.loads(capsys.readouterr().out)["results"]
    assert (result["per_stage"], round(result["mean_cost"], 2)) == (True, 4.04)


def test_a_cost_per_stage_resumes_from_its_file(capsys, tmp_path, monkeypatch):
    def run(**options):
        evaluate(SHOP, [], ["base"], 5, stages=30, as_json=True, **options)
        return json.loads(capsys.readouterr().out)["results"][0]["costs"]

    def interrupted(journal, agent, index, episode, add=Journal.add):
        add(journal, agent, index, episode)
        if index == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "add", interrupted)
        with pytest.raises(KeyboardInterrupt):
            run(out=tmp_path / "run.json")
    assert run(out=tmp_path / "run.json", resume=True) == run()


def test_watch_ends_and_solve_refuses(capsys, tmp_path):
    watch(SHOP, [], ["base"], save=tmp_path / "shop.png")
    assert "in 200 stages, or " in capsys.readouterr().out
    with Image.open(tmp_path / "shop.png") as picture:
        assert picture.width > 500
    with pytest.raises(rollahead.InputError, match="Use evaluate or watch"):
        solve(SHOP)


class Trip:
    start = ("Oslo", "Rome", "Lima")

    def controls(self, left):
        return left

    def step(self, left, city, w):
        rest = tuple(each for each in left if each != city)
        return rest, len(left) * (ord(city[0]) - 70), not rest

    def base_policy(self, left):
        return left[0]

    def render(self, left):
        return np.full((2, 3, 3), (1, 2, 3 + len(left)), np.uint8)


@pytest.mark.parametrize(
    ("spec", "names"),
    [("rollout", {"Last chose: Rome, as base does"}), ("base", {"Oslo", "Rome", "Lima"})],
)
def test_a_frame_has_the_picture_and_names_the_controls_of_each_state(spec, names, monkeypatch):
    written = []

    def text(canvas, words, *args, write=Canvas.text, **options):
        written.append(words)
        return write(canvas, words, *args, **options)

    env = plain_env(Trip())
    run = AgentRun(spec, env, rollahead.make_agent(spec, env))
    list(play_through([run], 0))
    monkeypatch.setattr(Canvas, "text", text)
    assert (scene.frame([run]) == (1, 2, 3)).all(axis=2).sum() > 10_000
    assert names <= set(written)
    assert not any("#" in each for each in written)
