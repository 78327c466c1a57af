import io

import numpy as np
import pytest
from helpers import make
from hypothesis import given, settings
from hypothesis import strategies as st

import rollahead
from rollahead.envs.wordle.guess_history import GuessHistory, ScoredGuess
from rollahead.scripts.play import play
from rollahead.scripts.viewer.assistant import Assistant
from rollahead.scripts.viewer.game import Game
from rollahead.scripts.viewer.run import new_run

ANSWERS = ["crane", "crate", "elder", "geese", "grate", "irate", "plate", "slate", "those"]
WORDS = {"answers": ANSWERS, "guesses": ["error", "prate", "salet"]}


def game(name, spec, seed=0, **options):
    return Game(*(new_run(name, options, spec, seed) for _ in range(2)), seed)


def press(game, *keys):
    for key in keys:
        game.press(key)
        game.thinking.result()
        game.tick()
        game.picture()


def feedback(guess, answer):
    """The rules, written apart from the model's."""
    spare = [a for g, a in zip(guess, answer, strict=True) if g != a]
    colours = ""
    for g, a in zip(guess, answer, strict=True):
        colours += "G" if g == a else "Y" if g in spare else "B"
        if colours[-1] == "Y":
            spare.remove(g)
    return colours


def talk(monkeypatch, capsys, *lines, spec=None):
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
    play("wordle", [f"{key}={words}" for key, words in WORDS.items()], spec, assist=True)
    return capsys.readouterr().out.split("> ")


@pytest.mark.parametrize(
    ("name", "spec", "options"),
    [
        ("Parking", "rollout", {}),
        ("Wordle", "rollout", WORDS),
        ("SpidersAndFlies", "multiagent-rollout:simulations=4", {"size": 7, "spiders": 3}),
    ],
)
def test_following_every_advice_replays_the_rival_s_episode(name, spec, options):
    match = game(name, spec, 5, **options)
    while not match.you.done:
        press(match, "tab", "tab")
    yours, theirs = ([step.action for step in run.steps] for run in (match.you, match.rival))
    assert np.array_equal(yours, theirs)
    assert match.message().endswith("A tie.")
    press(match, "n")
    assert (match.seed, match.you.steps, match.scored) == (6, [], False)


@pytest.mark.parametrize("name", ["Parking", "Wordle"])
def test_a_person_sees_nothing_hidden(name):
    pictures, truths = {}, set()
    for seed in range(8):
        match = game(name, "base", seed, **WORDS if name == "Wordle" else {})
        press(match, "tab")
        pictures.setdefault(match.you.observation.tobytes(), set()).add(match.picture().tobytes())
        truths.add(match.you.env.unwrapped.history[0].truth.tobytes())
    assert len(truths) > len(pictures)
    assert all(len(alike) == 1 for alike in pictures.values())


def test_an_illegal_move_is_refused_and_costs_nothing():
    street = game("Parking", "base", one_way=True)
    press(street, "left")
    assert ("one-way" in street.complaint, street.you.steps) == (True, [])
    hard = game("Wordle", "base", answers=["crate"], guesses=["crane", "those"], hard=True)
    press(hard, *"crane", "return", *"tho", "return")
    assert "5 letters" in hard.complaint
    press(hard, *"se", "return")
    assert ("every hint" in hard.complaint, hard.you.cost) == (True, 1)


@pytest.mark.parametrize(
    ("name", "assist", "cause"),
    [
        ("cruisecontrol", False, "no keys"),
        ("parking", True, "is for Wordle"),
        ("parking", False, "no display"),
    ],
)
def test_bad_input(name, assist, cause):
    with pytest.raises(rollahead.InputError, match=cause):
        play(name, assist=assist)


@settings(max_examples=25)
@given(st.sampled_from(ANSWERS), st.lists(st.text("acerst", min_size=5, max_size=5), max_size=3))
def test_the_guess_history_keeps_the_answers_that_fit_unlisted_guesses(answer, guesses):
    rows = [ScoredGuess(guess, feedback(guess, answer)) for guess in guesses]
    fitting = [word for word in ANSWERS if all(feedback(g, word) == seen for g, seen in rows)]
    assert GuessHistory(rollahead.Wordle(**WORDS), rows).candidates() == fitting


@pytest.mark.parametrize("answer", ANSWERS)
def test_the_assistant_guesses_as_the_agent_does(answer):
    spec, env = "rollout:opener=salet", make("Wordle", **WORDS)
    assistant, agent = Assistant(env.unwrapped.model, spec), rollahead.make_agent(spec, env)
    observation, _ = env.reset(options={"answer": answer})
    while not assistant.advise().startswith("Solved"):
        action = agent.act(observation)
        assert assistant.suggestion == env.unwrapped.words[action]
        observation = env.step(action)[0]
        assistant.hear(feedback(assistant.suggestion, answer))
    assert env.unwrapped.done


def test_feedback_that_no_word_fits_can_be_typed_again(monkeypatch, capsys):
    said = talk(monkeypatch, capsys, "error GGGGY", "error GBBBG", "GGGGG")
    assert "No word in the list of answers fits" in said[1]
    assert "Guess 2: try ELDER" in said[2]
    assert "Solved in 2" in said[3]


def test_an_earlier_slip_can_be_corrected_or_undone(monkeypatch, capsys):
    lines = "irate GGGGB", "irate BBGGG", "grate GGGGG", "undo", "1 irate BGGGG", "crate BGGGG"
    said = talk(monkeypatch, capsys, *lines, "3 crate BBBBB", "undo", "undo", "undo")
    assert "No word" in said[1]
    assert "2 answers fit: plate, slate" in said[2]
    assert "2 answers fit: crate, grate" in said[5]
    assert "1 answer fits: grate" in said[6]
    assert "no guess 3" in said[7]
    assert "9 answers fit" in said[10]


def test_an_answer_outside_the_list_is_found_among_the_guesses(monkeypatch, capsys):
    said = talk(monkeypatch, capsys, "plate GBGGG", "rare", "plate GBGGG")
    assert "1 rarer word fits: prate" in said[1]
    assert "try PRATE" in said[3]


@pytest.mark.parametrize(
    "line", ["ERROR gbbbg", " error, 20002 ", "error 🟩⬛⬜⬛️🟩", "error:g...g", "error\tG-x_G"]
)
def test_feedback_as_people_type_it(line, monkeypatch, capsys):
    assert "1 answer fits: elder" in talk(monkeypatch, capsys, line)[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("crane", "no feedback"),
        ("GBB", "no feedback"),
        ("cranes GBBBB", "5 letters"),
        ("cr4ne GBBBB", "5 letters"),
        ("a b c d", "Type the feedback"),
        ("0 crane GBBBB", "no guess 0"),
    ],
)
def test_a_bad_line_changes_nothing(line, cause, monkeypatch, capsys):
    said = talk(monkeypatch, capsys, line, "error GBBBG")
    assert cause in said[1]
    assert "Guess 2: try ELDER" in said[2]


def test_a_turkish_capital_i_has_no_dot():
    words = ["ışık", "işik", "ılık"]
    assistant = Assistant(rollahead.Wordle(words), "base:opener=işik")
    assert "try İŞİK" in assistant.advise()
    assistant.hear("IŞIK GGGG")
    assert assistant.guess_history.rows[0].guess == words[0]
    assistant.hear("UNDO")
    assert not assistant.guess_history.rows
    match = game("Wordle", "base", answers=words)
    press(match, *"ILIK", "return")
    assert match.you.agent.model.describe(match.you.steps[0].action) == words[2]
