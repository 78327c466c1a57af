import itertools
import math
from collections import Counter

import numpy as np
import pytest
from helpers import exact_cost, make
from hypothesis import given
from hypothesis import strategies as st

import rollahead

SCORES = {
    "entropy": lambda sizes: math.prod(size**size for size in sizes),
    "expected-size": lambda sizes: sum(size**2 for size in sizes),
    "most-parts": lambda sizes: -len(sizes),
}


def naive_feedback(guess, answer):
    pairs = list(zip(guess, answer, strict=True))
    spare, colours = Counter(theirs for ours, theirs in pairs if ours != theirs), ""
    for ours, theirs in pairs:
        colours += "G" if ours == theirs else "Y" if spare[ours] > 0 else "B"
        spare[ours] -= colours[-1] == "Y"
    return colours


def obeys(word, board):
    for guess, colours in board:
        coloured = Counter(x for x, colour in zip(guess, colours, strict=True) if colour != "B")
        moved = any(c == "G" and x != y for x, y, c in zip(word, guess, colours, strict=True))
        if moved or coloured - Counter(word):
            return False
    return True


def naive_ranking(policy, words, candidates, last=False):
    def rank(word):
        sizes = Counter(naive_feedback(word, answer) for answer in candidates).values()
        return last and word not in candidates, SCORES[policy](sizes), word not in candidates, word

    return sorted(words, key=rank)


def play(answer, guesses, **options):
    env = make("Wordle", answers=[answer], guesses=guesses, **options)
    env.reset(options={"answer": answer})
    return [env.step(env.unwrapped.words.index(guess.lower())) for guess in guesses]


@st.composite
def word_lists(draw):
    length = draw(st.sampled_from([1, 3, 5, 6, 13]))
    word = st.text("abcé", min_size=length, max_size=length)
    return draw(st.lists(word, min_size=1, max_size=12)), draw(
        st.lists(word, min_size=1, max_size=6)
    )


@given(word_lists(), st.booleans(), st.sampled_from(list(SCORES)), st.integers(0, 1000))
def test_a_game_matches_a_naive_reference(lists, hard, policy, seed):
    env, rng = (
        make("Wordle", answers=lists[0], guesses=lists[1], hard=hard),
        np.random.default_rng(seed),
    )
    model, words, candidates = env.unwrapped.model, env.unwrapped.words, sorted(set(lists[0]))
    assert list(words) == sorted({*lists[0], *lists[1]})
    answer, board, done = candidates[seed % len(candidates)], [], False
    observation, info = env.reset(options={"answer": answer})
    while not done:
        legal = [word for word in words if not hard or obeys(word, board)]
        assert list(itertools.compress(words, info["action_mask"])) == legal
        states = model.state_of(observation[None])
        assert np.array_equal(states[0], env.unwrapped.state)
        assert model.candidates(states[0]) == candidates
        ranking = naive_ranking(policy, legal, candidates, last=observation[-1] == 1)
        assert words[model.policies[policy](states)[0]] == ranking[0]
        assert [words[i] for i in model.policies[policy].best(states, 4)[0] if i >= 0] == ranking[
            :4
        ]

        guess = words[action := rng.integers(len(words))]
        observation, _, done, _, info = env.step(action)
        colours = naive_feedback(guess, answer) if guess in legal else ""
        assert info["feedback"] == colours
        if colours:
            board.append((guess, colours))
            candidates = [word for word in candidates if naive_feedback(guess, word) == colours]


@pytest.mark.parametrize("policy", SCORES)
def test_ranking_of_many_candidates_in_a_mixed_batch(policy):
    words = ["".join(letters) for letters in itertools.product("abcde", repeat=3)][7:]
    env = make("Wordle", answers=words).unwrapped
    env.reset(options={"answer": "bcd"})
    start = env.state
    env.step("eee")
    states = np.stack([env.state, start, env.state])
    for state, best in zip(states, env.model.policies[policy].best(states, 9), strict=True):
        assert [words[i] for i in best] == naive_ranking(
            policy, words, env.model.candidates(state)
        )[:9]


@pytest.mark.parametrize(
    ("guess", "answer", "colours"), [("error", "elder", "GBBBG"), ("geese", "those", "BBBGG")]
)
def test_repeated_letters(guess, answer, colours):
    assert play(answer, [guess])[0][4]["feedback"] == colours


def test_hard_mode_counts_letters_and_an_illegal_guess_reveals_nothing():
    (before, *_, info), (after, reward, done, *_) = play("cynic", ["cecum", "candy"], hard=True)
    assert info["action_mask"].tolist() == [0, 1, 1]  # candy, cecum, cynic
    assert np.array_equal(before[:-1], after[:-1])
    assert (before[-1], after[-1], reward, done) == (5, 4, -1, False)


def test_the_last_guess_is_one_that_can_win():
    env = make("Wordle", answers=["bat", "cat", "hat", "mat"], guesses=["chm"], max_guesses=1)
    assert rollahead.evaluate(env, rollahead.make_agent("base", env), exact=True).mean_cost == 5.5


@pytest.mark.parametrize(
    ("guess", "answer", "colours"),
    [
        ("ΣΤΑΣΗ", "ΚΗΠΟΣ", "YBBBY"),
        ("σοφός", "ΣΚΕΨΗ", "GBBBB"),
        ("ΘΕΟΣ", "σωμα", "BBBY"),
        ("KİRAZ", "KIRIK", "GBGBB"),
        ("İzmir", "ilgin", "GBBGB"),
        ("IRMAK", "kırık", "YYBBG"),
        ("GRÖẞE", "süßes", "BBBYY"),
        ("नेपाल", "कपास", "BGB"),
        ("क्षमा", "माक्ष", "YY"),
        ("மரம்", "கரம்", "BGG"),
        ("e\u0301te\u0301", "\u00c9TA", "GGB"),
    ],
)
def test_letters_of_other_scripts(guess, answer, colours):
    env = make("Wordle", answers=[answer], guesses=[guess], render_mode="rgb_array")
    env.reset(options={"answer": answer})
    assert env.step(guess)[4]["feedback"] == colours
    assert env.render().ndim == 3
    assert env.step(answer)[4]["feedback"] == "G" * len(colours)


def test_words_keep_their_spelling_in_either_case():
    assert make("Wordle", answers=["ΛΟΓΟΣ", "Größe"]).unwrapped.words == ("größe", "λογος")
    lexicon = rollahead.Wordle(["kitap", "kalın"]).lexicon
    assert [lexicon.capitals(word) for word in lexicon.words] == ["KALIN", "KİTAP"]
    assert [lexicon.index(word) for word in ("KALIN", "KİTAP")] == [0, 1]


def test_a_letter_may_take_several_keys():
    env = make("Wordle", answers=["नेपाली", "कपास"]).unwrapped
    env.reset(seed=0)
    keyboard = env.keyboard_controller()
    for key in [*"नेपालीक", "space"]:
        keyboard.press(key)
    assert env.words[keyboard.press("return")] == "नेपाली"


def test_an_alphabet_of_more_letters_than_a_byte_can_number():
    words = [chr(0x4E00 + i) + chr(0x4E00 + j) for i in range(300) for j in (i, (i + 256) % 300)]
    env = make("Wordle", answers=words, hard=True).unwrapped
    answer, guess = words[580:582]
    env.reset(options={"answer": answer})
    observation, *_, info = env.step(guess)
    assert info["feedback"] == "GB"
    assert set(itertools.compress(env.words, info["action_mask"])) == {answer, guess}
    assert env.model.candidates(env.model.state_of(observation[None])[0]) == [answer]


def test_capitals_win():
    env = make("Wordle", answers=["lupus", "elder"])
    env.reset(options={"answer": "Lupus"})
    _, reward, terminated, _, info = env.step("LUPUS")
    assert (reward, terminated, info["feedback"]) == (-1, True, "GGGGG")


@pytest.mark.parametrize(("last", "reward"), [("cat", -1), ("dog", -11)])
def test_only_running_out_pays_the_penalty(last, reward):
    assert play("cat", ["cow", last], max_guesses=2, penalty=10)[1][1:4] == (reward, True, False)


@pytest.mark.parametrize("agent", ["rollout", "rollout:expectation=sample"])
def test_games_that_look_the_same_get_the_same_decision(agent):
    env, decisions = (
        make("Wordle", answers=["bat", "cat", "hat", "mat"], guesses=["chm", "zat"]),
        [],
    )
    for answer in ("bat", "mat"):
        env.reset(options={"answer": answer})
        decisions.append(rollahead.make_agent(agent, env).decide(env.step("zat")[0]))
    assert [env.unwrapped.words[each.action] for each in decisions] == ["chm", "chm"]
    assert np.array_equal(decisions[0].q_factors, decisions[1].q_factors)


def test_hints_that_no_word_fits_are_reported_and_the_agent_goes_on():
    env = make("Wordle", answers=["cat"], guesses=["cow", "dog"])
    agent = rollahead.make_agent("rollout", env)
    with pytest.raises(ValueError, match="No word"):
        agent.act(play("dog", ["cow"])[0][0])
    assert agent.act(env.reset()[0]) == 0


def test_rollout_finds_the_one_guess_that_separates_all():
    env = make("Wordle", answers=["bat", "cat", "hat", "mat"], guesses=["chm"])
    assert exact_cost(env, "base", opener="bat") == pytest.approx((1 + 3 + 3 + 3) / 4)
    assert exact_cost(env, "rollout") == pytest.approx(2)
