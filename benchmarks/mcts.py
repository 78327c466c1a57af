"""`mcts` against OpenSpiel's C++ MCTSBot on Catch and pomdp-py's POUCT on Tiger.

All play on from a leaf at random, to the end of the episode. Quality is the regret of a decision,
Q*(x, u) - J*(x), averaged over states in which the choice matters. Catch is a compiled class. It is
deterministic, so our simulations that take the same control at a node share one step of the model,
and its steps are counted too. Tiger is a batch model, on which each simulation steps.
"""

import argparse
import random
from functools import partial

import numpy as np
import pomdp_py
import pyspiel
from games import PlainCatch, Tiger
from pomdp_py.problems.tiger.tiger_problem import TigerProblem
from timing import median_seconds

import rollahead

DECISIONS = 960
TIGER_ACTIONS = ("listen", "open-left", "open-right")


def ours(model, simulations, state):
    """The function that decides in a state. Every contender's is made beforehand."""
    agent = rollahead.Mcts(model, simulations=simulations, seed=random.randrange(2**30))
    return partial(agent.act, state)


def open_spiel(model, simulations, state):
    model = model.problem
    game = pyspiel.load_game("catch", {"rows": model.rows, "columns": model.columns})
    row, ball, paddle = state
    position, gap = game.new_initial_state(), paddle - model.columns // 2
    for action in [ball, *[1 + int(np.sign(gap))] * abs(gap), *[1] * (row - abs(gap))]:
        position.apply_action(action)
    seed = random.randrange(2**30)
    evaluator = pyspiel.RandomRolloutEvaluator(1, seed)
    # Its solver is off, since it would end a search before all the simulations were made.
    bot = pyspiel.MCTSBot(game, evaluator, 2.0, simulations, 1000, False, seed, False)
    return partial(bot.step, position)


def pouct(model, simulations, state):
    agent = TigerProblem.create(belief=float(model.belief(state[1]))).agent
    planner = pomdp_py.POUCT(
        max_depth=int(state[0]),
        planning_time=-1,
        num_sims=simulations,
        discount_factor=model.discount,
        exploration_const=110,  # the range of the rewards
        rollout_policy=agent.policy_model,
    )

    def decide():
        agent.tree = None
        return TIGER_ACTIONS.index(planner.plan(agent).name)

    return decide


def seconds(model, contenders, simulations, rounds):
    start = model.observe(model.starts()[0])[0]
    deciders = {
        each.__name__: each(model, count, start)
        for each, count in zip(contenders, simulations, strict=True)
    }
    return list(median_seconds(deciders, rounds, turn=0.05).values())


def regret(model, contender, simulations):
    """Over the states nearest to the start in which the controls differ."""
    table = rollahead.tabulate(model)
    q = rollahead.backward_dp(table).q_factors(table.states)
    regrets = q - q.min(axis=1, keepdims=True)
    slow = contender is pouct or simulations > 10_000
    rows = np.resize(np.flatnonzero(regrets.max(axis=1) > 0)[:24], DECISIONS // (1 + 9 * slow))
    states = model.observe(table.states)
    return np.mean([regrets[i, contender(model, simulations, states[i])()] for i in rows])


def steps_of(problem, simulations):
    """Ours, counted in the same search without compiling; and the peer's, which play to the end."""

    class Counting(PlainCatch):
        compiled, steps = False, 0

        def step(self, state, move, w):
            self.steps += 1
            return super().step(state, move, w)

    counting = Counting(problem.rows, problem.columns)
    decide = ours(rollahead.lift(counting), simulations, problem.starts()[0][0])
    decide()  # which also tries the class out
    counting.steps = 0
    decide()
    return counting.steps, simulations * (problem.rows - 1)


def compare(name, model, peer, budgets, rounds):
    for simulations in budgets:
        mine, theirs = seconds(model, (ours, peer), (simulations,) * 2, rounds)
        print(
            f"{name}, {simulations:,} simulations: {simulations / mine:,.0f} a second, "
            f"{peer.__name__} {simulations / theirs:,.0f}, {theirs / mine:.1f}x"
        )
        if peer is open_spiel:
            my_steps, their_steps = steps_of(model.problem, simulations)
            print(
                f"  {my_steps:,} model steps, {peer.__name__} {their_steps:,}: "
                f"{my_steps / mine / (their_steps / theirs):.1f}x as many a second"
            )
        equal = simulations
        for _ in range(2):  # the peer's time is not quite proportional to its simulations
            equal = max(1, round(equal * mine / theirs))
            mine, theirs = seconds(model, (ours, peer), (simulations, equal), 3)
        print(
            f"  regret in {1e3 * mine:.1f} ms: {regret(model, ours, simulations):.3f}; "
            f"{peer.__name__} with {equal:,} simulations in {1e3 * theirs:.1f} ms: "
            f"{regret(model, peer, equal):.3f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    random.seed(0)
    for rows, columns in ((10, 5), (20, 21)):
        catch = rollahead.lift(PlainCatch(rows, columns))
        compare(f"Catch {rows}x{columns}", catch, open_spiel, (1024, 8192, 65_536), rounds)
    compare("Tiger, 3 stages", Tiger(3), pouct, (1024, 8192), rounds)
    compare("Tiger, 10 stages", Tiger(10), pouct, (1024, 8192), rounds)
