import pytest
from helpers import make

import rollahead

WORDS = ("apple", "berry", "crane")


def read(tmp_path, content):
    path = tmp_path / "words.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return rollahead.Wordle(answers=path).lexicon.answers


@pytest.mark.parametrize(
    "text",
    [
        "apple\nberry\ncrane\n",
        "CRANE\nApple\nberry",
        "\ufeffapple\r\nberry\r\ncrane\r\n",
        "apple\rberry\rcrane",
        "\n\napple \n\n\tberry\ncrane\napple\n",
        "apple,berry, crane,",
        "apple berry;crane",
        '["apple", "berry", "crane"]',
        "['apple', 'berry', 'crane']",
        "# three words\napple # a fruit\nberry\ncrane",
        "word\napple\nberry\ncrane",
        "My list of words\n\napple\nberry\ncrane",
        "ａｐｐｌｅ\nberry\ncrane",
    ],
)
def test_lists_as_people_keep_them(tmp_path, text):
    assert read(tmp_path, text) == WORDS


def test_accents_match_however_they_are_encoded(tmp_path):
    assert read(tmp_path, "cafe\u0301\nCAF\u00c9") == ("caf\u00e9",)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no words"),
        ("apple\nberry\nfig", "line 3: 'fig' has 3 letters"),
        ("apple\nb3rry\ncrane", "line 2: 'b3rry' is not all letters"),
        ("words\napple\nberry", "could be a heading or a word"),
        ("apple\nberry".encode("utf-16"), "not UTF-8"),
        ("a" * 41, "40 letters"),
    ],
)
def test_malformed_lists_name_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize("path", ["missing.txt", ".", "~no-such-user/words.txt"])
def test_unreadable_paths(path):
    with pytest.raises(ValueError, match="Cannot read the answers"):
        rollahead.Wordle(answers=path)


def test_answers_are_always_allowed_as_guesses():
    env = make("Wordle", answers=["dog", "cat"], guesses=iter(["cow"]))
    assert env.unwrapped.words == ("cat", "cow", "dog")


def test_shipped_lists():
    lexicon = rollahead.Wordle().lexicon
    assert 2000 < len(lexicon.answers) < len(lexicon.words)
    assert all(word.isascii() and len(word) == 5 for word in lexicon.words)
