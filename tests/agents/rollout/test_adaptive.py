import runpy

import numpy as np
import pytest
from helpers import ROOT, SMALL_GRID, agrees, first_decision, make, sampled

import rollahead

Counting = runpy.run_path(str(ROOT / "benchmarks/adaptive.py"))["Counting"]


def test_it_reaches_plain_rollouts_cost_with_half_the_simulated_stages():
    env, results, stages = make("SpidersAndFlies"), [], []
    for adaptive in (False, True):
        model = Counting(env.unwrapped.model)
        agent = rollahead.make_agent("multiagent-rollout", model, adaptive=adaptive, threads=1)
        results.append(rollahead.evaluate(env, agent, 80))
        stages.append(model.stages)
    gain = results[1].gain_over(results[0])
    assert gain.mean > -gain.ci95
    assert stages[1] < stages[0] / 2


def test_it_agrees_with_exact_rollout():
    env = make("SpidersAndFlies", **SMALL_GRID)
    options = {"expectation": "sample", "adaptive": True, "simulations": 512}
    assert agrees(sampled(env, "multiagent-rollout", 1500, **options), 2.6197459)


@pytest.mark.parametrize("simulations", [1, 8, 9, 100, 3000])
@pytest.mark.parametrize("agent", ["rollout", "multiagent-rollout"])
def test_the_winners_q_factor_is_from_all_the_simulations(agent, simulations):
    env = make("SpidersAndFlies", size=8, spiders=2)
    plain, adaptive = (
        first_decision(env, agent, simulations=simulations, expectation="sample", adaptive=each)
        for each in (False, True)
    )
    chosen = [(each.controls == adaptive.action).all(axis=1) for each in (plain, adaptive)]
    assert adaptive.q_factors[0] == pytest.approx(plain.q_factors[0])
    assert adaptive.q_factors[chosen[1]] == pytest.approx(plain.q_factors[chosen[0]])
    assert adaptive.q_factors[chosen[1]] == adaptive.q_factors.min()
    assert np.isfinite(adaptive.q_factors).all()


def test_continuous_controls_are_refused():
    with pytest.raises(rollahead.InputError, match="finite set"):
        rollahead.make_agent("rollout:adaptive=true", make("CruiseControl"))
