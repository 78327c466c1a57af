import gymnasium as gym
import numpy as np
import pytest
from helpers import SMALL_GRID, Line, first_decision, make, plain_env
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence

import rollahead
from rollahead.core.evaluation.episodes import play
from rollahead.core.io import style
from rollahead.envs.drawing.canvas import Canvas
from rollahead.registration import ENVIRONMENTS
from rollahead.scripts.viewer import film, q_factors, reasoning, scene, staircase
from rollahead.scripts.viewer.run import AgentRun, new_run, play_through
from rollahead.scripts.watch import watch

WORDS = {"answers": ["crane", "crate", "grate", "irate", "slate", "plate"]}
CASES = [
    ("SpidersAndFlies", {"size": 2, "spiders": 1, "flies": 1}, "rollout"),
    (
        "SpidersAndFlies",
        {"size": 6, "spiders": 3, "flies": 2},
        "multiagent-rollout:order=optimized",
    ),
    ("SpidersAndFlies", {"size": 60, "spiders": 200, "start": "random"}, "base"),
    ("Parking", {"spots": 1, "deadline": 1}, "rollout"),
    ("Parking", {"spots": 40, "one_way": True}, "rollout:expectation=sample,simulations=8"),
    ("Wordle", WORDS | {"hard": True}, "rollout"),
    ("Wordle", WORDS | {"max_guesses": 1}, "random"),
    ("LinearQuadratic", {"problem": "masses", "horizon": 4}, "mpc"),
    ("LinearQuadratic", {"problem": "unstable", "x0": 1.5, "horizon": 6}, "mpc"),
    ("LinearQuadratic", {"C": 1, "measurement_cov": 0.1, "horizon": 4, "discount": 0.9}, "rollout"),
    ("CruiseControl", {"horizon": 6}, "adaptive-rollout"),
    ("CruiseControl", {"horizon": 6}, "belief-lookahead"),
    ("CruiseControl", {"horizon": 1}, "oracle"),
    ("TravelingSalesman", {"cities": 5}, "rollout"),
    ("RnaFolding", {"sequence": "GGGAAACCC"}, "rollout"),
    ("NextWord", {"length": 4}, "optimal"),
    ("CartPole-v1", {"max_episode_steps": 4}, "rollout:simulations=2,horizon=3"),
]


def count(pixels, colour):
    return int((pixels == colour).all(axis=2).sum())


def frames_of(path):
    with Image.open(path) as image:
        return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(image)]


@pytest.mark.parametrize(("name", "options", "spec"), CASES)
def test_watching_leaves_the_episode_as_it_is(name, options, spec):
    watched, unwatched = (new_run(name, options, spec, 3) for _ in range(2))
    frames = [scene.frame([watched]) for _ in play_through([watched], 3)]
    episode = play(unwatched.env, unwatched.agent, 3)
    assert (watched.cost, len(watched.steps)) == (episode.cost, episode.steps)
    assert watched.cut_off == episode.cut_off
    assert len(frames) == episode.steps + 1
    assert len({frame.shape for frame in frames}) == 1
    if name != "CartPole-v1":  # nothing runs off the sides or the foot
        for frame in frames:
            body = frame[scene.BANNER :]
            assert (body[:, [0, -1]] == style.PAPER).all()
            assert count(body[-1:], style.PAPER) == body.shape[1] - 1


@pytest.mark.parametrize("name", ENVIRONMENTS)
@pytest.mark.filterwarnings("ignore::ResourceWarning")  # moviepy's pipes
def test_record_video(name, tmp_path):
    moviepy = pytest.importorskip("moviepy")
    env = make(name, render_mode="rgb_array", max_episode_steps=3)
    with gym.wrappers.RecordVideo(env, str(tmp_path / "videos")) as recorded:
        play(recorded, rollahead.make_agent("random", env), 0)
        last = env.render()
    with moviepy.VideoFileClip(next(tmp_path.glob("videos/*.mp4"))) as clip:
        *_, shown = clip.iter_frames()
    assert shown.shape == last.shape
    assert abs(shown.astype(int) - last).mean() < 5


def test_a_gif_has_a_frame_for_each_stage_and_a_png_has_the_last(tmp_path, capsys):
    options = [f"{key}={value}" for key, value in SMALL_GRID.items()]
    for name in ("a.gif", "a.PNG"):
        watch("spiders-and-flies", options, ["base", "random"], 1, tmp_path / name)
    env = make("SpidersAndFlies", **SMALL_GRID)
    stages = [play(env, rollahead.make_agent(spec, env, 1), 1).steps for spec in ("base", "random")]
    frames, (last,) = frames_of(tmp_path / "a.gif"), frames_of(tmp_path / "a.PNG")
    assert len(frames) == max(stages) + 1
    assert abs(frames[-1].astype(int) - last).mean() < 1.5
    assert f"random: cost {stages[1]} in {stages[1]} stages" in capsys.readouterr().out


def test_a_long_gif_skips_stages_and_keeps_the_end(tmp_path, monkeypatch):
    monkeypatch.setattr(film, "MAX_FRAMES", 4)
    run = new_run("LinearQuadratic", {"horizon": 11}, "base", 0)
    every = np.array([scene.frame([run])[::3, ::3] for _ in play_through([run], 0)], int)
    (tmp_path / "a.gif").write_bytes(film.record([run], 0, 10, ".gif", "a stamp"))
    frames = frames_of(tmp_path / "a.gif")
    stages = [abs(every - frame[::3, ::3]).sum(axis=(1, 2, 3)).argmin() for frame in frames]
    assert stages == [0, 4, 8, 11]


def test_a_problem_without_a_picture_is_shown_as_text():
    env = plain_env(Line((6, 7)))
    run = AgentRun("rollout", env, rollahead.make_agent("multiagent-rollout", env))
    pictures = [
        scene.world(run).tobytes() for _ in play_through([run], 0) if scene.frame([run]).size
    ]
    assert len(set(pictures)) == 7


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "no display.*--save"),
        ({"save": "a.mp4"}, r"\.gif or \.png"),
        ({"save": "nowhere/a.gif"}, "does not exist"),
        ({"save": "a.gif", "fps": 0}, "fps"),
        ({"save": "a.gif", "fps": float("nan")}, "fps"),
        ({"save": "a.gif", "seed": -1}, "seed"),
        ({"save": "a.gif", "env_options": ["render_mode=human"]}, "Leave out render_mode"),
        ({"save": "a.gif", "agent_specs": ["base"] * 7}, "At most 6"),
        ({"save": "a.gif", "agent_specs": ["rolout"]}, "Did you mean 'rollout'"),
    ],
)
def test_bad_input(arguments, cause, tmp_path):
    if "save" in arguments:
        arguments = arguments | {"save": tmp_path / arguments["save"]}
    with pytest.raises(rollahead.InputError, match=cause):
        watch("parking", **arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("order", ["fixed", "optimized"])
def test_the_staircase_descends_from_the_base_control_to_the_chosen_one(order):
    env = make("SpidersAndFlies", size=9, spiders=5, flies=3)
    decision = first_decision(env, "multiagent-rollout", order=order, simulations=16)
    turns = staircase.turns(decision, decision.components)
    changed = np.flatnonzero(decision.action != decision.base_action)
    assert len(changed)
    assert sorted(turn.agent for turn in turns if turn.pick is not None) == changed.tolist()
    assert turns[0].before == decision.q_factors[0]
    assert all(turn.after <= turn.before for turn in turns)
    assert turns[-1].after == pytest.approx(decision.q_factors.min())


@given(st.data(), st.lists(st.floats(-1e12, 1e12) | st.sampled_from([np.inf, np.nan]), min_size=1))
def test_any_q_factors_are_ranked_with_the_chosen_and_the_base_control(data, values):
    q, places = np.array(values), st.integers(0, len(values) - 1)
    chosen, base = data.draw(places), data.draw(places)
    decision = rollahead.Decision(chosen, base, np.arange(len(q)), q, abs(q) / 10)
    rows = q_factors.ranked(decision, 4)
    assert {chosen, base} <= set(rows)
    assert len(rows) == min(4, len(q))
    assert np.array_equal(q[rows], np.sort(q[rows]), equal_nan=True)
    others = np.delete(q, rows)
    assert not any((others < q[row]).any() for row in set(rows) - {chosen, base})

    run = new_run("Parking", {}, "base", 0)
    run.begin(0)
    run.decision, run.agent.model.describe = decision, str
    assert count(reasoning.panel(run, [run], (460, 216)), style.GREEN) or not np.isfinite(q[chosen])


def test_only_an_agent_that_estimates_has_its_estimates_drawn():
    runs = [new_run("CruiseControl", {"horizon": 30}, spec, 0) for spec in ("pid", "adaptive-lqr")]
    list(play_through(runs, 0))
    assert [len(run.estimates) for run in runs] == [0, 30]
    assert [count(scene.world(run), style.GREEN) > 0 for run in runs] == [False, True]


def test_a_plan_is_drawn_ahead_of_the_state():
    env = make("LinearQuadratic", problem="double-integrator")
    plan = first_decision(env, "mpc")
    ahead = np.s_[90:270, 120:250]
    assert count(env.unwrapped.draw().pixels()[ahead], style.BLUE) == 0
    assert count(env.unwrapped.draw_reasoning(plan, []).pixels()[ahead], style.BLUE) > 0


@given(st.lists(st.floats(10, 90), min_size=4, max_size=4), st.floats(2, 8))
def test_a_line_covers_the_area_of_its_shape(ends, width):
    canvas = Canvas(100, 100)
    canvas.line([ends[:2], ends[2:], ends[:2]], (0, 0, 0), width)  # there and back
    covered = (1 - canvas.pixels()[..., 0] / style.PAPER[0]).sum()
    area = np.hypot(ends[2] - ends[0], ends[3] - ends[1]) * width + np.pi * width**2 / 4
    assert covered == pytest.approx(area, rel=0.06, abs=1)


@given(st.floats(20, 40), st.floats(20, 40), st.floats(3, 15))
def test_a_disc_has_its_area_and_its_centre(x, y, radius):
    canvas = Canvas(60, 60)
    canvas.disc((x, y), radius, (0, 0, 0))
    cover = 1 - canvas.pixels()[..., 0] / style.PAPER[0]
    assert cover.sum() == pytest.approx(np.pi * radius**2, rel=0.04)
    centre = (np.indices(cover.shape) * cover).sum(axis=(1, 2)) / cover.sum()
    assert centre == pytest.approx([y, x], abs=0.05)


def test_lines_may_leave_the_canvas_and_text_stays_in_its_room():
    canvas = Canvas(60, 60)
    canvas.line([(-500, 30), (500, 30), (np.nan, 0), (1e300, -np.inf)], style.INK, 3)
    assert count(canvas.pixels(), style.INK) == 3 * 60
    assert canvas.text("wide\0" * 10_000, (30, 10), room=50).width <= 50
    assert canvas.text("\ufe0f", (30, 10)).width == 0
    assert canvas.text("\ud800", (30, 10)).width == canvas.text(" ", (30, 10)).width


@pytest.mark.parametrize(("fps", "most_frames"), [(26, 300), (7, 300), (60, 300), (26, 8)])
def test_a_gif_plays_at_the_speed_that_was_asked_for(fps, most_frames, tmp_path, monkeypatch):
    monkeypatch.setattr(film, "MAX_FRAMES", most_frames)
    watch("LinearQuadratic", ["horizon=12"], ["base"], 0, tmp_path / "a.gif", fps)
    with Image.open(tmp_path / "a.gif") as image:
        *durations, _ = (frame.info["duration"] for frame in ImageSequence.Iterator(image))
    assert sum(durations) == pytest.approx(12 * 1000 / fps, abs=5)
    assert min(durations) >= 20
