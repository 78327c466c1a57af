import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollahead import InputError
from rollahead.specs import parse_agent, parse_value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3", 3),
        ("007", 7),
        ("-1e-2", -0.01),
        ("TRUE", True),
        ("none", None),
        ("1,2.5", [1, 2.5]),
        ("[[1, 2], [3, 4]]", [[1, 2], [3, 4]]),
        ('["cat", "dog"]', ["cat", "dog"]),
    ],
)
def test_values(text, value):
    assert repr(parse_value(text)) == repr(value)


@pytest.mark.parametrize(
    "text", ["first-free", "5in.txt", "5#7", "../a b,c.txt", r"C:\new\words.txt", "(rollout)"]
)
def test_other_text_is_kept_without_a_warning(text, recwarn):
    assert parse_value(text) == text
    assert not recwarn.list


def test_an_agent_with_a_nested_one():
    spec = "rollout: base=(rollout:lookahead=2,horizon=3), time-limit=0.5, opener=false"
    options = {"base": "(rollout:lookahead=2,horizon=3)", "time_limit": 0.5, "opener": "false"}
    assert parse_agent(spec) == ("rollout", options)


@given(st.text("a1-.,=:#'\\()[] \0é", max_size=12))
def test_any_text_is_parsed_or_refused(text):
    try:
        name, options = parse_agent(f"rollout:key={text}")
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert name == "rollout"
        assert "key" in options
