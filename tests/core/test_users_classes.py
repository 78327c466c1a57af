"""What users bring must give the right number or a refusal that names the cause."""

import argparse
import copy
import math
import pickle
from collections import ChainMap
from dataclasses import dataclass
from enum import IntEnum
from types import SimpleNamespace
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from helpers import SMALL_GRID, Loop, by_control, exact_cost, first_decision, make, plain_env

import rollahead
from rollahead import InputError, evaluate, make_agent


def problem(**members):
    defaults = {"start": 0, "controls": (-1, 1), "step": lambda x, u, w: (x, u, True)}
    return SimpleNamespace(**defaults | members)


class Buy(NamedTuple):
    units: int


class Sell(NamedTuple):
    units: int


class Bid(IntEnum):
    LOW = 1


class Ask(IntEnum):
    LOW = 1


@dataclass(frozen=True)
class Order:
    side: tuple


PAIRS = [(Buy(1), Sell(1)), (Bid.LOW, Ask.LOW), (Order(Buy(1)), Order(Sell(1)))]


def is_first(value):
    return type(getattr(value, "side", value)) in (Buy, Bid)


@pytest.mark.parametrize("pair", PAIRS)
def test_equal_controls_of_different_classes_stay_apart(pair):
    def step(stage, control, w):
        return stage + 1, 5 if is_first(control) else 7, stage == 2

    env = plain_env(problem(controls=pair, step=step, base_policy=lambda x: pair[0]))
    assert exact_cost(env, "base") == 15
    assert first_decision(env, "rollout:simulations=1").q_factors.tolist() == [15, 17]


@pytest.mark.parametrize("pair", PAIRS)
def test_equal_states_of_different_classes_stay_apart(pair):
    def step(state, control, w):
        return (pair[control], 0, False) if state is None else (None, 9 * is_first(state), True)

    env = plain_env(problem(start=None, controls=(0, 1), step=step, base_policy=lambda x: 0))
    assert first_decision(env, "optimal").q_factors.tolist() == [9, 0]
    assert first_decision(env, "rollout").q_factors.tolist() == [9, 0]


@pytest.mark.parametrize("controls", [(0, False), (1, 2, 1.0), ([1], [1])])
def test_controls_that_cannot_be_told_apart_are_refused(controls):
    with pytest.raises(InputError, match="cannot be told apart"):
        rollahead.lift(problem(controls=controls))


def test_a_bare_tuple_stands_for_a_named_one_unless_two_match():
    assert rollahead.lift(problem(controls=[Buy(2), Buy(1)])).encode((1,)) == 1
    with pytest.raises(InputError, match="could mean Buy"):
        rollahead.lift(problem(controls=[Buy(1), Sell(1)])).encode((1,))


class Place:
    def __init__(self, name):
        self.name = name
        self.next = None


HOME, ROAD, SHOP = Place("home"), Place("road"), Place("shop")
HOME.next, ROAD.next, SHOP.next = ROAD, SHOP, HOME


class Errand:
    """A round trip costs 1 a stage, and 10 for leaving home."""

    start, controls, max_stages = HOME, ("go",), 20

    def step(self, place, control, w):
        return place.next, 10 if place == HOME else 1, place.next is HOME


class ErrandWithBag(Errand):
    start = {"at": HOME, "bag": []}  # noqa: RUF012

    def step(self, state, control, w):
        state["bag"].append(state["at"].name)
        state["at"], cost, done = super().step(state["at"], control, w)
        return state, cost, done


@pytest.mark.parametrize("kind", [Errand, ErrandWithBag])
def test_a_state_is_still_the_object_that_the_code_names(kind):
    env = gym.wrappers.TimeLimit(plain_env(kind()), 20)
    assert evaluate(env, make_agent("base", env), 2).mean_cost == 12
    for agent in ("optimal", "rollout:expectation=sample"):
        assert first_decision(env.unwrapped, agent).q_factors.tolist() == [12]


def test_changing_such_an_object_in_place_is_refused():
    board = Place(0)

    def step(state, control, w):
        state.name += 1
        return state, 1, state is not board

    with pytest.raises(InputError, match=r"Place\.name was changed in place"):
        exact_cost(plain_env(problem(start=board, step=step)), "optimal")


def test_a_hashable_state_may_still_be_changed_in_place():
    @dataclass(unsafe_hash=True)
    class Count:
        stages: int

    def step(state, control, w):
        state.stages += 1
        return state, control, state.stages >= 3

    assert exact_cost(plain_env(problem(start=Count(0), step=step)), "optimal") == -3


FEE = 0


class Ticket:
    """After a wait, buy a ticket or walk, which costs 50."""

    start, controls = 0, ("walk", "buy")

    def __init__(self):
        self.price = 5
        self.extras = np.zeros(2)
        self.rules = SimpleNamespace(tax={"rate": 0})
        self.calls = 0
        self.arguments = argparse.Namespace(fee=0)
        self.layers = ChainMap({"fee": 0})
        self.book = {"fee": 0, "calls": 0}

    def step(self, stage, control, w):
        self.calls += 1
        self.book["calls"] += 1
        price = self.price + self.extras[1] + self.rules.tax["rate"] + FEE
        price += self.arguments.fee + self.layers["fee"] + self.book["fee"]
        return stage + 1, (price if control == "buy" else 50) * (stage == 2), stage == 2

    def base_policy(self, stage):
        return "buy"


CHANGES = {
    "attribute": lambda ticket, patch: setattr(ticket, "price", 30),
    "array": lambda ticket, patch: ticket.extras.fill(25),
    "nested": lambda ticket, patch: ticket.rules.tax.update(rate=25),
    "arguments": lambda ticket, patch: setattr(ticket.arguments, "fee", 25),
    "mapping": lambda ticket, patch: ticket.layers.update(fee=25),
    "beside a counter": lambda ticket, patch: ticket.book.update(fee=25),
    "global": lambda ticket, patch: patch.setitem(globals(), "FEE", 25),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    "spec", ["optimal", "rollout", "rollout:lookahead=2", "rollout:fortified=true", "mcts"]
)
def test_a_change_to_the_problem_reaches_an_agent_that_has_played(spec, change, monkeypatch):
    ticket = Ticket()
    agent = make_agent(spec, plain_env(ticket))
    assert agent.decide(0).q_factors.min() == 5
    CHANGES[change](ticket, monkeypatch)
    assert agent.decide(1).q_factors.min() == 30
    assert agent.decide(0).q_factors.min() == 30


def test_a_counter_in_the_class_does_not_make_an_agent_solve_again():
    ticket = Ticket()
    env = plain_env(ticket)
    agent = make_agent("optimal", env)
    agent.act(0)
    ticket.calls = 0
    evaluate(env, agent, 10)
    assert ticket.calls == 30


def test_a_change_to_the_base_policy_reaches_an_agent_that_has_played():
    habit = ["buy"]
    agent = make_agent("rollout", plain_env(Ticket()), base=lambda stage: habit[0])
    assert agent.decide(0).q_factors.min() == 5
    habit[0] = "walk"
    assert agent.decide(0).q_factors.min() == 50


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_an_agent_has_no_stale_costs(duplicate):
    ticket = Ticket()
    agent = make_agent("optimal", plain_env(ticket))
    agent.act(0)
    ticket.price = 30
    assert duplicate(agent).decide(0).q_factors.min() == 30


def test_a_discount_set_after_lifting_takes_effect():
    loop = Loop(0.1)
    env = plain_env(loop)
    agent = make_agent("optimal", env)
    assert agent.decide(0).q_factors[0] == pytest.approx(10)
    loop.discount = 0.5
    assert exact_cost(env, "base") == pytest.approx(1 / (1 - 0.45))
    assert agent.decide(0).q_factors[0] == pytest.approx(1 / (1 - 0.45))


def test_changed_controls_are_refused():
    shop = problem(controls=[1, 2])
    env = plain_env(shop)
    shop.controls.append(0)
    with pytest.raises(InputError, match=r"controls .* have changed"):
        env.reset()


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("Parking", "penalty"),
        ("Parking", "deadline"),
        ("SpidersAndFlies", "size"),
        ("CruiseControl", "p_change"),
        ("LinearQuadratic", "horizon"),
        ("Wordle", "hard"),
        ("TravelingSalesman", "budget"),
        ("RnaFolding", "sequence"),
        ("NextWord", "states"),
    ],
)
def test_a_built_in_model_refuses_a_new_parameter(name, option):
    with pytest.raises(InputError, match=f"Make a new one with {option}="):
        setattr(make(name).unwrapped.model, option, 400)


def test_a_built_in_model_keeps_its_arrays_and_takes_a_discount():
    env = make("Parking", spots=3, deadline=4)
    agent = make_agent("optimal", env)
    observation, _ = env.reset(seed=0)
    before = agent.decide(observation).q_factors.min()
    with pytest.raises(ValueError, match="read-only"):
        env.unwrapped.model.costs[0] = 0
    env.unwrapped.model.discount = 0.5
    after = agent.decide(observation).q_factors.min()
    assert after == make_agent("optimal", env).decide(observation).q_factors.min() < before


@pytest.mark.parametrize(
    ("members", "advice"),
    [
        ({"observe": lambda state: 0}, "would see the whole state"),
        ({"player": lambda state: 0}, "both sides"),
        ({"gamma": 0.9}, "Did you mean discount"),
        ({"discout": 0.9}, "Did you mean discount"),
        ({"legal_actions": lambda state: [1]}, r"Did you mean legal\(self, state\)"),
        ({"base_polcy": lambda state: 1}, r"Did you mean base_policy\(self, state\)"),
        ({"is_terminal": lambda state: True}, "comes from step"),
        ({"terminal_cost": lambda state: 5}, "comes from step"),
        ({"render": lambda: "x"}, r"must be render\(self, state\)"),
        ({"step": lambda state, control: 0}, r"must be step\(self, state, control, w\)"),
        ({"disturbance": lambda rng: 0}, r"disturbance\(self, state, control, rng\)"),
    ],
)
def test_a_member_that_looks_meant_for_us_is_refused(members, advice):
    with pytest.raises(InputError, match=advice):
        rollahead.lift(problem(**members))


def test_the_same_names_are_free_for_the_classes_own_use():
    class Pendulum:
        start, controls, gamma, rank = 0, (0, 1), 3, 2

        def reward(self, control):
            return -self.gamma * control - self.rank

        def step(self, state, control, w):
            return state, -self.reward(control), True

    assert exact_cost(plain_env(Pendulum()), "optimal") == 2


def test_a_constructor_or_a_report_counts_as_such_a_use():
    class Epidemic:
        start, controls = 0, (0, 1)

        def __init__(self):
            self.gamma = 0.25
            self.days = [1 / self.gamma, 5]

        def cost(self, plan):
            return sum(self.days[control] for control in plan)

        def report(self, plan):
            print(self.cost(plan))

        def step(self, state, control, w):
            return state, self.days[control], True

    assert exact_cost(plain_env(Epidemic()), "optimal") == 4


class Walk:
    """Five stages that each cost the position. Only control 1 leads to a position above 0."""

    controls = (0, 1)

    def start(self, rng):
        return np.zeros(2, int)

    def base_policy(self, state):
        return 0

    def step(self, state, control, w):
        state += [1, control]
        return state, state[1], state[0] >= 5


class Peeking(Walk):
    def base_policy(self, state):
        if state[1]:
            state *= [1, 2]
        return 0


class Jumping(Walk):
    def __init__(self):
        self.ledge = np.array([1, 1])

    def step(self, state, control, w):
        return (self.ledge, 1, False) if control else super().step(state, control, w)


@pytest.mark.parametrize("kind", [Peeking, Jumping])
def test_a_change_in_place_on_a_rare_branch_does_no_harm(kind):
    walk = kind()
    decision = first_decision(plain_env(walk), "rollout:expectation=sample")
    assert decision.q_factors[np.argsort(decision.controls)].tolist() == [0, 5]
    assert kind is Peeking or walk.ledge.tolist() == [1, 1]


def test_a_batch_model_is_held_to_the_same():
    class Street(rollahead.Parking):
        gamma = 0.9

    with pytest.raises(InputError, match="Did you mean discount"):
        make_agent("base", Street())


class Tasks:
    start, controls = 0, (0, 1)

    def __init__(self, wrong_at=None):
        self.allowed = [[0, 1]] * 40
        self.wrong_at = wrong_at

    def legal(self, stage):
        return [0] if stage == self.wrong_at else self.allowed[stage]

    def step(self, stage, control, w):
        return stage + 1, control, stage == 39

    def base_policy(self, stage):
        return 1


def test_legal_is_not_asked_once_the_episode_has_ended():
    env = plain_env(Tasks())
    assert evaluate(env, make_agent("rollout", env), 1).mean_cost == 0
    assert env.action_masks().all()


def test_nor_in_a_vector_environment():
    class Strict(rollahead.ModelWrapper):
        def legal(self, states):
            assert (states[:, 1] > 0).all()
            return self.original.legal(states)

    copies = rollahead.ModelEnv(Strict(rollahead.Parking(deadline=2))).vector(3)
    copies.reset(seed=0)
    assert [copies.step([1, 1, 1])[2].all() for _ in range(3)] == [False, True, False]


@pytest.mark.parametrize("stage", [0, 37])
def test_check_model_catches_an_illegal_base_control(stage):
    with pytest.raises(InputError, match=f"plays 1 in the state {stage}, where legal"):
        rollahead.check_model(Tasks(wrong_at=stage))


@pytest.mark.parametrize("spec", ["optimal", "rollout:expectation=exact"])
@pytest.mark.parametrize("p_end", [0.0, 0.5])
def test_a_problem_that_may_never_end_is_refused_with_the_ways_out(spec, p_end):
    """It may end at the first stage, and otherwise pays for ever."""
    endless = problem(
        controls=(2, 1),
        outcomes=lambda x, u: [(not x, p_end), (False, 1 - p_end)],
        step=lambda x, u, ends: (1, u, ends),
        base_policy=lambda x: 2,
    )
    env = gym.wrappers.TimeLimit(plain_env(endless), 10)
    with pytest.raises(InputError, match=r"paying for ever.*discount below 1"):
        evaluate(env, make_agent(spec, env), 1)


@pytest.mark.parametrize("spec", ["rollout:expectation=sample", "rollout:simulations=2"])
def test_an_episode_that_always_outlasts_the_cap_is_played_out(spec):
    """Pay 1 now, or 100 at the end of 150 stages."""

    def step(state, control, w):
        stage, paid = state
        paid = paid or control
        return (stage + 1, paid), control + 100 * (stage == 149 and not paid), stage == 149

    members = {"controls": (0, 1), "max_stages": 100, "base_policy": lambda x: 0}
    if "simulations" in spec:
        members["disturbance"] = lambda x, u, rng: rng.random()
    decision = first_decision(plain_env(problem(start=(0, 0), step=step, **members)), spec)
    assert (decision.q_factors.tolist(), decision.notes) == ([100, 1], ())


def test_a_certain_crash_is_not_taken_for_that():
    env = plain_env(problem(step=lambda x, u, w: (x, math.inf, True), base_policy=lambda x: 1))
    assert first_decision(env, "optimal").notes == ("every policy has an infinite cost from here",)
    assert set(by_control(env, first_decision(env, "rollout:expectation=exact")).values()) == {
        math.inf
    }


def actions(env, agent, resets):
    taken = []
    for seed in range(3):
        observation, done = env.reset(seed=seed)[0], False
        if resets:
            agent.reset()
        while not done:
            taken.append(np.ravel(action := agent.act(observation)).tolist())
            observation, _, done, *_ = env.step(action)
    return taken


@pytest.mark.parametrize("from_model", [False, True])
@pytest.mark.parametrize(
    ("name", "options", "spec"),
    [
        ("Parking", {}, "base:opener=back"),
        ("CruiseControl", {"horizon": 10}, "pid"),
        ("CruiseControl", {"horizon": 7}, "adaptive-rollout:refresh=3"),
        ("Wordle", {}, "base:opener=fuzzy"),
        ("TravelingSalesman", {"cities": 6}, "base:opener=5"),
    ],
)
def test_a_forgotten_reset_changes_nothing(name, options, spec, from_model):
    env = make(name, **options)
    source = env.unwrapped.model if from_model else env
    forgetful, careful = (actions(env, make_agent(spec, source), x) for x in (False, True))
    assert forgetful == careful


def test_nor_where_the_start_can_recur():
    """The opener stays at the start once. To play it again there would never end."""
    walk = problem(controls=(0, 1), step=lambda x, u, w: (x + u, 1, x + u == 2))
    env = plain_env(walk)
    agent = make_agent("base", env, policy=lambda x: 1, opener=0)
    assert actions(env, agent, resets=False) == [[0], [1], [1]] * 3


def test_predict_takes_masks():
    env = make("SpidersAndFlies", **SMALL_GRID)
    agent = make_agent("base", env)
    observation, _ = env.reset(seed=0)
    masks = env.unwrapped.action_masks()
    action, _ = agent.predict(observation, action_masks=masks)
    assert agent.predict([observation] * 2, action_masks=[masks] * 2)[0].tolist() == [[*action]] * 2
    masks[5 + action[1]] = False
    with pytest.raises(InputError, match="rules out"):
        agent.predict(observation, action_masks=masks)


def test_actions_have_the_type_of_their_space():
    class Narrow(rollahead.ModelWrapper):
        control_space = gym.spaces.MultiDiscrete([5, 5], np.int32)

    env = rollahead.ModelEnv(Narrow(rollahead.SpidersAndFlies(**SMALL_GRID)))
    for spec in ("random", "multiagent-rollout"):
        action = first_decision(env, spec).action
        assert env.action_space.contains(action)
        env.step(action)


def test_a_space_samples_under_the_environments_mask():
    env = make("SpidersAndFlies")
    mask = env.reset(seed=0)[1]["action_mask"]
    assert {move for _ in range(9) for move in env.action_space.sample(mask=mask)} == {0, 2, 4}
    copies = gym.make_vec("rollahead/Parking-v0", 50, one_way=True)
    masks = copies.reset(seed=0)[1]["action_mask"]
    assert masks[np.arange(50), copies.action_space.sample(mask=masks)].all()


def test_make_vec_takes_minus_one_for_no_limit():
    assert gym.make_vec("rollahead/SpidersAndFlies-v0", 2, max_episode_steps=-1).limit is None


def test_an_unknown_option_is_also_pythons_type_error():
    with pytest.raises(TypeError, match=r"unexpected keyword argument 'frameskip'\)$") as raised:
        make("Parking", frameskip=1)
    assert isinstance(raised.value, InputError)
