import itertools
import math
from collections import Counter

import numpy as np
import pytest
from helpers import exact_cost, make, sampled
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rollahead

TRAP = [[0.4, 0.6, 0], [0.3, 0.3, 0.4], [0, 0, 1]]
STORY = "The cat sat. The cat ran. The cat hid. The dog barked. The dog barked."


def continuation(env, agent, **options):
    cost = sampled(env, agent, 1, **options).mean_cost
    return env.unwrapped.answer(), cost


def test_rollout_avoids_a_greedy_loop():
    env = make("NextWord", chain=[[0.6, 0.4], [0, 1]], prompt=0, length=4)
    assert continuation(env, "base") == ("0 0 0 0 0", pytest.approx(-math.log(0.6**4)))
    assert continuation(env, "rollout") == ("0 1 1 1 1", pytest.approx(-math.log(0.4)))


def test_an_impossible_word_is_masked_and_costs_1000():
    env = make("NextWord", chain=TRAP, prompt="0")
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [1, 1, 0]
    assert env.step(2)[1] == -1000


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_rollout_lies_between_greedy_and_the_optimum(seed):
    chain = np.random.default_rng(seed).dirichlet(np.ones(3), 3)
    env = make("NextWord", chain=chain, prompt=0, length=5)
    paths = np.array([(0, *rest) for rest in itertools.product(range(3), repeat=5)])
    best = -np.log(chain[paths[:, :-1], paths[:, 1:]].prod(axis=1).max())
    agents = "rollout:lookahead=5", "rollout:base=rollout", "rollout", "base"
    costs = [exact_cost(env, agent) for agent in agents]
    assert costs[0] == pytest.approx(best) and (np.diff(costs) > -1e-9).all()
    assert exact_cost(env, "rollout:fortified=true") == pytest.approx(costs[2])


def test_the_random_chain_is_the_published_one_in_kind():
    model = rollahead.NextWord()
    starts = model.starts()[0]
    rows, words = model.legal(starts).nonzero()
    assert Counter(rows.tolist()) == dict.fromkeys(range(100), 5) and model.length == 100
    assert np.bincount(rows, np.exp(-model.step(starts[rows], words, None)[1])) == pytest.approx(1)


@pytest.mark.parametrize(("lookahead", "horizon"), [(1, None), (3, None), (2, 4)])
def test_rollout_on_a_random_chain_is_the_textbooks_recursion(lookahead, horizon):
    env, n, length = make("NextWord", states=20, successors=3, length=15), 20, 15
    model = env.unwrapped.model
    legs = model.step(model.starts()[0].repeat(n, 0), np.tile(range(n), n), None)[1].reshape(n, n)
    greedy, rollout = [np.zeros(n)], np.zeros(n)
    for left in range(1, length + 1):
        greedy.append(legs.min(axis=1) + greedy[-1][legs.argmin(axis=1)])
        value = greedy[min(max(0, left - lookahead), horizon or length)]
        for _ in range(min(left, lookahead) - 1):
            value = (legs + value).min(axis=1)
        words = (legs + value).argmin(axis=1)
        rollout = legs[range(n), words] + rollout[words]
    cost = exact_cost(env, "rollout", lookahead=lookahead, horizon=horizon)
    assert cost == pytest.approx(rollout.mean())


@pytest.fixture
def from_text(tmp_path):
    def from_text(content, **options):
        (tmp_path / "text.txt").write_bytes(content.encode())
        return make("NextWord", text=tmp_path / "text.txt", **options)

    return from_text


@pytest.mark.parametrize(
    "content",
    [STORY, "\ufeff" + STORY.replace(" ", "\r\n\r\n"), STORY.upper().replace(" ", "\xa0")],
)
def test_n_grams_of_a_text(from_text, content):
    env = from_text(content, prompt="Unheard of, The", length=3)
    text = "Unheard of, The"
    assert continuation(env, "base") == (f"{text} cat sat.", pytest.approx(-math.log(1 / 5)))
    assert continuation(env, "rollout") == (f"{text} dog barked.", pytest.approx(-math.log(2 / 5)))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("abc", min_size=5, max_size=25), st.integers(2, 5), st.data())
def test_n_grams_count_what_follows_the_longest_known_context(from_text, text, order, data):
    prompt = data.draw(st.text(sorted(set(text)), min_size=1, max_size=5))
    contexts = [prompt[i:] for i in range(max(0, len(prompt) - order + 1), len(prompt) + 1)]
    following = ([x for i, x in enumerate(text) if text[:i].endswith(c)] for c in contexts)
    words = next(each for each in following if each)
    model = from_text(" ".join(text), order=order, prompt=" ".join(prompt)).unwrapped.model
    start = model.starts()[0]
    found = {
        model.describe(u): math.exp(-model.step(start, np.array([u]), None)[1][0])
        for u in np.flatnonzero(model.legal(start))
    }
    assert found == pytest.approx({word: words.count(word) / len(words) for word in words})


def test_an_expert_and_a_constraint_see_the_text(from_text):
    env = from_text(STORY, prompt="the", length=2)
    assert continuation(env, "rollout", feasible=lambda text: "hid" in text)[0] != "the cat sat"
    assert continuation(env, "rollout", expert=lambda a, b: a < b)[0] == "the cat hid"


def test_words_of_other_scripts_stay_whole(from_text):
    env = from_text("नमस्ते दुनिया। It’s well-known, café", prompt="नमस्ते", length=6)
    assert continuation(env, "base")[0] == "नमस्ते दुनिया । it's well-known, café"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"chain": [[0.5, 0.4], [0, 1]]}, "sum to 1"),
        ({"chain": [[2, -1], [0, 1]]}, "sum to 1"),
        ({"chain": [[np.nan]]}, "sum to 1"),
        ({"chain": [1]}, "square matrix"),
        ({"chain": TRAP, "text": "x"}, "only one"),
        ({"prompt": "hello"}, "states' numbers"),
        ({"prompt": 100}, "at most 99"),
        ({"prompt": 1.5}, "must be text"),
        ({"length": 0}, "at least 1"),
        ({"states": 3, "successors": 4}, "successors must be at most 3"),
        ({"text": "missing.txt"}, "No such file"),
        ({"order": 2}, "give text too"),
        ({"chain": TRAP, "order": 3}, "give text too"),
        ({"chain": TRAP, "states": 3}, "states describes the random chain"),
        ({"text": "x", "successors": 5}, "successors describes the random chain"),
        ({"language_model": "x", "chain_seed": 0}, "chain_seed describes the random chain"),
        ({"language_model": 5}, "name or folder"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(rollahead.InputError, match=cause):
        make("NextWord", **options)


def test_bad_texts(from_text):
    with pytest.raises(rollahead.InputError, match="Did you mean 'barked'"):
        from_text(STORY, prompt="the dog barks")
    with pytest.raises(rollahead.InputError, match="has 0 words"):
        from_text("\n")
