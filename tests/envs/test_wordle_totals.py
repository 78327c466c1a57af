"""Total guesses over the original game's answers. The optima were proved by Alex Selby."""

import pytest
from helpers import exact_cost, make

import rollahead

ANSWERS = 2315


@pytest.fixture
def game(data):
    lists = {
        "answers": data / "wordle/answers_2315.txt",
        "guesses": data / "wordle/allowed_12972.txt",
    }
    return lambda **options: make("Wordle", **lists, **options)


@pytest.mark.parametrize(
    ("options", "agent", "total"),
    [
        ({"max_guesses": 10}, "base:policy=entropy", 7946),
        ({"max_guesses": 10}, "base:policy=expected-size", 7979),
        ({"max_guesses": 10}, "base:policy=most-parts", 7937),
        ({"max_guesses": 10}, "rollout:shortlist=50", 7920),
        ({}, "rollout:shortlist=50", 7920),
        ({"hard": True, "max_guesses": 10}, "base:policy=entropy", 8154),
        ({"hard": True, "max_guesses": 10}, "base:policy=expected-size", 8203),
        ({"hard": True, "max_guesses": 10}, "base:policy=most-parts", 8150),
        ({"hard": True, "max_guesses": 10}, "rollout:shortlist=50", 8116),
        ({"hard": True}, "rollout:shortlist=50", 8123),
        ({"hard": True}, "rollout:shortlist=200", 8122),
    ],
)
def test_totals_after_salet(game, options, agent, total):
    cost = exact_cost(game(**options), agent, opener="salet")
    assert cost * ANSWERS == pytest.approx(total, abs=1e-6)


def test_every_hard_game_played_for_real_is_won(game):
    env, guesses = game(hard=True), 0
    agent = rollahead.make_agent("rollout:opener=salet", env)
    for answer in env.unwrapped.model.lexicon.answers:
        (observation, info), done = env.reset(options={"answer": answer}), False
        agent.reset()
        while not done:
            observation, _, done, _, info = env.step(agent.act(observation))
            guesses += 1
        assert info["feedback"] == "GGGGG"
    assert guesses == 8123


def test_without_an_opener_rollout_chooses_its_own(game):
    env = game()
    decision = rollahead.make_agent("rollout", env).decide(env.reset(seed=0)[0])
    assert env.unwrapped.words[decision.base_action] == "soare"
    assert decision.action != decision.base_action
    assert 7920 <= round(exact_cost(env, "rollout") * ANSWERS) <= 7946
