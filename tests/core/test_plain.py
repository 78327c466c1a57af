from types import SimpleNamespace

import pytest
from helpers import Bet, Line, agrees, by_control, exact_cost, first_decision, plain_env, sampled

import rollahead


class Schedule:
    """Order four operations, A before B and C before D. Its step changes the state in place."""

    controls = "ABCD"

    def __init__(self):
        self.start = []
        changes = ["A", "C", "AB", "AC", "AD", "BC", "BD", "CA", "CB", "CD", "DA", "DB"]
        self.costs = dict(zip(changes, [5, 3, 2, 3, 4, 3, 1, 4, 4, 6, 3, 3], strict=True))

    def legal(self, done):
        ready = {"A", "C", *({"A": "B", "C": "D"}.get(each) for each in done)}
        return [each for each in self.controls if each in ready and each not in done]

    def step(self, done, control, w):
        done.append(control)
        return done, self.costs["".join(done[-2:])], len(done) == 4

    def base_policy(self, done):
        return self.legal(done)[-1]


def problem(**members):
    defaults = {"start": 0, "controls": (-1, 1), "step": lambda x, u, w: (x, u, True)}
    return SimpleNamespace(**defaults | {"base_policy": lambda x: 1} | members)


def test_scheduling_with_a_state_that_is_changed_in_place():
    schedule = Schedule()
    env = plain_env(schedule)
    assert by_control(env, first_decision(env, "rollout:lookahead=4")) == {"A": 5 + 8, "C": 3 + 7}
    assert sampled(env, "rollout:lookahead=4", 2).costs.tolist() == [10, 10]
    assert env.state == list("CABD")
    assert schedule.start == []


def test_a_problem_that_only_samples():
    noisy = problem(disturbance=lambda x, u, rng: rng.normal(u), step=lambda x, u, w: (x, w, True))
    env = plain_env(noisy)
    assert agrees(sampled(env, "base", 200), 1)
    q = by_control(env, first_decision(env, "rollout"))
    assert q[1] - q[-1] == pytest.approx(2)
    with pytest.raises(ValueError, match="lists its outcomes"):
        exact_cost(env, "base")


def test_listed_starts_are_weighted():
    env = plain_env(problem(starts=lambda: {4: 0.25, 8: 0.75}, step=lambda x, u, w: (x, x, True)))
    assert exact_cost(env, "base") == 7
    assert agrees(sampled(env, "base", 500), 7)


def test_without_a_base_policy_the_base_is_random():
    bare = problem()
    del bare.base_policy
    assert set(sampled(plain_env(bare), "base", 20).costs) == {-1, 1}
    assert set(sampled(plain_env(bare), "rollout", 20).costs) == {-1}


@pytest.mark.parametrize("values", [[3, 4], {"gold": 3}])
def test_a_member_called_values_may_be_the_problems_own_data(values):
    assert exact_cost(plain_env(problem(values=values)), "rollout") == -1


def test_states_of_a_local_class():
    class Counter:
        count = 0

    def step(state, control, w):
        state.count += 1
        return state, control, state.count == 3

    assert exact_cost(plain_env(problem(start=Counter(), step=step)), "rollout") == -3


def test_equal_containers_are_the_same_control():
    word = "stay"
    controls = [{"a": word, "b": word}, {"a": "go", "b": "go"}]
    model = rollahead.lift(problem(controls=controls))
    assert model.encode({"b": "".join(word), "a": word}) == 0


@pytest.mark.parametrize(
    ("plain", "opener", "control"),
    [(problem(), "-1", -1), (Bet(), "bet", "bet"), (Line((5, 5)), "(-1, 1)", (-1, 1))],
)
def test_an_opener_is_typed_as_it_prints(plain, opener, control):
    env = plain_env(plain)
    assert env.model.decode(first_decision(env, f"base:opener={opener}").action) == control


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"controls": 3}, "sequence of all the controls"),
        ({"controls": []}, "sequence of all the controls"),
        ({"controls": iter([1])}, "sequence of all the controls"),
        ({"controls": lambda x: 1}, "must list controls"),
        ({"components": 2}, "sequence of all the controls"),
        ({"starts": [(0, 1.0)]}, "starts must be a method"),
        ({"step": lambda x, u, w: (x, 1)}, "step must return"),
        ({"step": lambda x, u, w: (x, None, True)}, "step must return"),
        ({"step": lambda x, u, w: (x, "1", True)}, "step must return"),
        ({"outcomes": lambda x, u: [0.5, 0.5]}, r"\(value, probability\) pairs"),
        ({"outcomes": lambda x, u: None}, r"\(value, probability\) pairs"),
        ({"outcomes": lambda x, u: [(0, 0.5), (1, 0.6)]}, "sum to 1"),
        ({"legal": lambda x: True}, "legal must list"),
        ({"base_policy": lambda x: 0}, "not among the controls"),
        ({"discount": 1.5}, "discount"),
    ],
)
def test_mistakes_in_a_class_are_named(members, cause):
    with pytest.raises(rollahead.InputError, match=cause):
        sampled(plain_env(problem(**members)), "rollout", 1)


def test_lift_needs_an_instance_with_the_required_members():
    with pytest.raises(ValueError, match="instance"):
        rollahead.lift(Bet)
    with pytest.raises(ValueError, match="needs step"):
        rollahead.lift(object())
