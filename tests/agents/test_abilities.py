"""Every ability of a model, through every wrapper, under every planner.

Each combination decides as the plain model does, or is refused when the agent is made.
"""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rollahead
from rollahead import InputError, ModelWrapper, make_agent
from rollahead.catalogue import AGENTS
from rollahead.core.problems import wrappers


class Pair(rollahead.Model):
    """Two agents choose 0 or 1, twice. A state is (stage, their last choices).

    Choosing 1 first costs a little and saves more later. Each subclass adds one ability.
    """

    control_space = spaces.MultiDiscrete([2, 2])
    observation_space = spaces.Box(0, 2, (3,), np.int64)
    first = 0
    best, optimum = [1, 1], 3.0

    def __init__(self):
        self.policies = {"idle": lambda states: np.full((len(states), 2), self.first)}
        self.values = {"none": lambda states: 0.0}

    def initial(self, rng, count):
        return np.zeros((count, 3), np.int64)

    def step(self, states, controls, w):
        choices = controls - self.first
        costs = choices @ [1.0, 2.0] + states[:, 0] * ((1 - states[:, 1:]) @ [4.0, 8.0])
        after = np.column_stack([states[:, 0] + 1, choices])
        return after, costs + w.sum(axis=1), states[:, 0] == 1


class Sampled(Pair):
    noise_size, optimum = 1, 3.004

    def disturbance(self, states, controls, noise):
        return 0.004 * (noise > 0.5)


class Listed(Sampled, rollahead.FiniteModel):
    def starts(self):
        return self.initial(None, 1), np.ones(1)

    def outcomes(self, states, controls):
        rows = np.arange(len(states)).repeat(2)
        w = np.tile([[0.0], [0.004]], (len(states), 1))
        return rollahead.Outcomes(rows, w, np.full(len(rows), 0.5))


class Certain(Pair, rollahead.FiniteModel):
    starts = Listed.starts

    def outcomes(self, states, controls):
        count = len(states)
        return rollahead.Outcomes(np.arange(count), self.nominal(states, controls), np.ones(count))

    def nominal(self, states, controls):
        return np.zeros((len(states), 0))


class Nominal(Listed):
    def nominal(self, states, controls):
        return np.full((len(states), 1), 0.002)


class Illegal(Certain):
    best, optimum = [0, 1], 6.0

    def legal(self, states):
        return np.tile([[True, False], [True, True]], (len(states), 1, 1))


class Constrained(Certain):
    best, optimum = [1, 0], 9.0

    def violation(self, states):
        return 1e-6 * states[:, 2]


class RandomConstrained(Nominal):
    best, optimum, violation = [1, 0], 9.004, Constrained.violation


class Impossible(Certain):
    def violation(self, states):
        return 1.0 + states[:, 2]

    best, optimum = [1, 0], 9.0


class Discounted(Certain):
    discount, best, optimum = 0.1, [0, 0], 1.2


class Offset(Certain):
    control_space, first, best = spaces.MultiDiscrete([2, 2], start=[-1, -1]), -1, [0, 0]


class Whole(Certain):
    def step(self, states, controls, w):
        after, costs, done = super().step(states, controls, w)
        return after, costs.astype(np.uint8), done


class Keyed(Certain):
    def key(self, states):
        return list(map(str, states.tolist()))

    sufficient_statistic = key


class Shifted(Certain):
    observation_space = spaces.Box(5, 7, (3,), np.int64)

    def observe(self, states):
        return states + 5

    def state_of(self, observations):
        return observations - 5


class Estimated(Shifted):
    privileged = True

    def state_of(self, observations):
        raise InputError("Use the observer.")

    def observer(self):
        return self

    def see(self, observation):
        return observation[None] - 5


ABILITIES = [
    *(Pair, Sampled, Listed, Certain, Nominal, Illegal, Constrained, RandomConstrained),
    *(Impossible, Discounted, Offset, Whole, Keyed, Shifted, Estimated),
]


class Restated(ModelWrapper):
    """It changes nothing, but no planner can know that."""

    def step(self, states, controls, w):
        return self.original.step(states, controls, w)


def certainty_equivalent(model):
    return rollahead.CertaintyEquivalent(model) if model.has("nominal") else ModelWrapper(model)


WRAPPERS = {
    "none": lambda model: model,
    "plain": ModelWrapper,
    "restated": Restated,
    "certainty-equivalent": certainty_equivalent,
    "unfolded": rollahead.unfold,
    "stacked": lambda model: Restated(rollahead.unfold(certainty_equivalent(ModelWrapper(model)))),
}

# Each planner, and what it needs of a model.
PLANNERS = {
    "rollout": "",
    "rollout:lookahead=2": "",
    "rollout:expectation=exact": "outcomes",
    "rollout:expectation=nominal": "nominal",
    "rollout:simulations=32": "",
    "rollout:adaptive=true": "",
    "rollout:horizon=3,terminal=none": "",
    "rollout:base=idle+idle": "",
    "rollout:base=(rollout:expectation=exact)": "outcomes",
    "rollout:time_limit=1000": "",
    "rollout:fortified=true": "certain",
    "multiagent-rollout": "joint",
    "multiagent-rollout:order=optimized,lookahead=2": "joint",
    "multiagent-rollout:fortified=true": "certain joint",
    "mcts:simulations=512": "",
    "mcts:simulations=512,expectation=sample": "",
    "deepening": "certain",
    "incremental": "certain",
    "optimal": "outcomes",
    "cem": "continuous",
    "mppi": "continuous",
    "mpc": "continuous",
}


def offers(ability, wrapper):
    """What the wrapped model must be able to do, from the class alone."""
    unfolded = wrapper in ("unfolded", "stacked")
    made_certain = wrapper in ("certainty-equivalent", "stacked") and issubclass(ability, Nominal)
    facts = {
        "outcomes": issubclass(ability, rollahead.FiniteModel),
        "nominal": issubclass(ability, Nominal | Certain),
        "certain": made_certain or not ability.noise_size,
        "joint": not unfolded,
    }
    return {name for name in facts if facts[name]}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("ability", ABILITIES)
def test_every_planner_finds_the_optimum_or_is_refused(ability, wrapper):
    env = rollahead.ModelEnv(WRAPPERS[wrapper](ability()))
    unfolded = isinstance(env.action_space, spaces.Discrete)
    for spec, needs in PLANNERS.items():
        if not set(needs.split()) <= offers(ability, wrapper):
            with pytest.raises(InputError):
                make_agent(spec, env)
            continue
        agent, decisions = make_agent(spec, env), []
        observation, _ = env.reset(seed=0)
        for _ in range(2 if unfolded else 1):
            decisions.append(agent.decide(observation))
            observation, *_ = env.step(decisions[-1].action)
        actions = np.ravel([each.action for each in decisions]) + unfolded * ability.first
        assert actions.tolist() == ability.best, spec
        assert agent.privileged == ability.privileged, spec
        cost = decisions[-1].q_factors.min() * env.model.discount**unfolded
        if ability is Impossible:
            assert decisions[-1].notes and decisions[-1].violations.min() > 0, spec
        else:
            assert cost == pytest.approx(ability.optimum, abs=0.005 * ability.noise_size + 1e-9), (
                spec
            )
            assert not decisions[-1].notes, spec


def copied():
    env = gym.make("MountainCar-v0", max_episode_steps=3)
    env.reset(seed=0)
    return env


# Shortlists, heuristics, compiled loops, estimators, matrices, and states that are objects.
BUILT_IN = {
    "spiders": lambda: rollahead.SpidersAndFlies(size=3, spiders=2, flies=1),
    "parking": lambda: rollahead.Parking(spots=3, deadline=4),
    "wordle": lambda: rollahead.Wordle(answers=["bat", "cat", "hat", "hut"]),
    "linear": lambda: rollahead.LinearQuadratic(A=1, B=1, x0=1, horizon=3),
    "cruise": lambda: rollahead.CruiseControl(horizon=3),
    "salesman": lambda: rollahead.TravelingSalesman(cities=6, risks="random", budget=2.4),
    "rna": lambda: rollahead.RnaFolding(sequence="GGGAAAACCC"),
    "text": lambda: rollahead.NextWord(states=6, length=3),
}
NEED_THE_RULES = {"mpc", "pid", "adaptive-lqr", "adaptive-rollout", "belief-lookahead", "oracle"}
EFFORT = {"mcts": {"simulations": 256}}


@pytest.mark.parametrize("wrapper", [ModelWrapper, Restated])
@pytest.mark.parametrize("name", BUILT_IN)
def test_every_agent_plays_a_built_in_problem_alike_or_is_refused(name, wrapper):
    model, played = BUILT_IN[name](), 0
    for agent in AGENTS.keys() - {"trained"}:
        try:
            plain = make_agent(agent, model, **EFFORT.get(agent, {}))
        except InputError:
            plain = None
        dropped = agent in NEED_THE_RULES or (agent, name) == ("optimal", "linear")
        if plain is None or (wrapper is Restated and dropped):
            with pytest.raises(InputError):
                make_agent(agent, wrapper(model))
            continue
        wrapped = copy.deepcopy(make_agent(agent, wrapper(model), **EFFORT.get(agent, {})))
        costs = [
            rollahead.evaluate(rollahead.ModelEnv(each.model), each, 2).costs
            for each in (plain, wrapped)
        ]
        assert costs[1] == pytest.approx(costs[0], rel=1e-5), agent
        played += 1
    assert played >= 5


class Dearer(ModelWrapper):
    def step(self, states, controls, w):
        after, costs, done = self.original.step(states, controls, w)
        return after, 3 * costs, done


@pytest.mark.parametrize(
    ("name", "spec"),
    [
        ("spiders", "multiagent-rollout:expectation=sample"),
        ("linear", "rollout"),
        ("cruise", "rollout"),
        ("salesman", "rollout"),
        ("rna", "deepening"),
    ],
)
def test_no_shortcut_outlives_the_rules_that_it_was_made_for(name, spec):
    model = BUILT_IN[name]()
    observation, _ = rollahead.ModelEnv(model).reset(seed=0)
    plain, dearer = (make_agent(spec, each).decide(observation) for each in (model, Dearer(model)))
    assert np.isfinite(plain.q_factors.min()) and plain.q_factors.min() != 0
    assert dearer.q_factors.min() == pytest.approx(3 * plain.q_factors.min(), rel=1e-5)


def test_a_wrapper_of_a_copied_simulator_stays_privileged():
    env = copied()
    agent = make_agent("rollout:simulations=2", ModelWrapper(rollahead.model_of(env)))
    assert agent.privileged
    assert rollahead.evaluate(env, agent, 1).mean_cost == 3


@pytest.mark.parametrize("spec", ["base", "rollout", "multiagent-rollout", "mcts", "deepening"])
def test_a_wrapper_may_forbid_what_the_base_policy_plays(spec):
    class Busy(ModelWrapper):
        def legal(self, states):
            return np.tile([[False, True], [True, True]], (len(states), 1, 1))

    env = rollahead.ModelEnv(Busy(Discounted()))
    assert make_agent(spec, env).act(env.reset(seed=0)[0]).tolist() == [1, 0]


def test_other_draws_end_the_list_of_outcomes():
    class Lucky(ModelWrapper):
        def disturbance(self, states, controls, noise):
            return 0 * noise

    assert make_agent("rollout", Lucky(Listed())).expectation == "sample"


def test_a_wrapper_that_changes_states_must_write_every_method():
    with pytest.raises(TypeError, match=r"needs .*nominal"):

        class Partial(ModelWrapper):
            changes_states = True

    public = {name for name in dir(rollahead.Model) if not name.startswith("_")}
    assert public - set(wrappers.MEMBERS) == {"policy", "value", "key_for"}
