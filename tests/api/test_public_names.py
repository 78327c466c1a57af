import inspect
import re
import sys

import pytest
from helpers import make

import rollahead


@pytest.mark.parametrize("name", rollahead.__all__)
def test_help_names_every_parameter(name):
    public = getattr(rollahead, name)
    text = inspect.getdoc(public)
    assert text
    is_record = hasattr(public, "_fields") or hasattr(public, "__dataclass_fields__")
    is_error = isinstance(public, type) and issubclass(public, Exception)
    if callable(public) and not (is_record or is_error or getattr(public, "_is_protocol", False)):
        parameters = inspect.signature(public).parameters
        assert not [each for each in parameters if not re.search(rf"\b{each}\b", text)]


def test_the_import_paths_of_the_first_manual():
    from rollahead.core import look
    from rollahead.core.discrete import Heuristic
    from rollahead.core.io import style
    from rollahead.envs.parallel import spiders_and_flies

    assert (Heuristic, look.figure) == (rollahead.Heuristic, style.figure)
    assert spiders_and_flies(spiders=2).max_num_agents == 2
    assert rollahead.newton.stability_threshold(rollahead.newton.problem(2, 1)) == 1


@pytest.mark.parametrize(
    ("name", "spec"),
    [("Parking", "rollout:expectation=sample"), ("SpidersAndFlies", "multiagent-rollout")],
)
def test_a_sampled_decision_can_be_followed_through_nine_files(name, spec):
    env, modules = make(name), set()
    agent, (observation, _) = rollahead.make_agent(spec, env), env.reset(seed=0)
    agent.decide(observation)
    sys.setprofile(lambda frame, *_: modules.add(frame.f_globals.get("__name__", "")))
    try:
        agent.decide(observation)
    finally:
        sys.setprofile(None)
    assert 0 < len({each for each in modules if re.match(r"rollahead\.(?!envs)", each)}) <= 9
