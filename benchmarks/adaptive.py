"""Adaptive sampling against plain multiagent rollout, on the same episodes of spiders and flies."""

import gymnasium as gym

import rollahead

EPISODES = 1000


class Counting:
    """The base policy, counting the stages that are simulated. Each costs 1."""

    def __init__(self, model):
        self.model, self.policy, self.stages = model, model.policy("nearest-fly"), 0

    def __call__(self, states):
        return self.policy(states)

    def simulate(self, *arguments):
        costs, unfinished = self.policy.simulate(*arguments)
        self.stages += costs.sum()
        return costs, unfinished


if __name__ == "__main__":
    env = gym.make("rollahead/SpidersAndFlies-v0")
    for simulations, episodes in ((128, EPISODES), (1024, EPISODES // 4)):
        bases, results = [Counting(env.unwrapped.model) for _ in range(2)], []
        for base, adaptive in zip(bases, (False, True), strict=True):
            options = {"base": base, "simulations": simulations, "adaptive": adaptive, "threads": 1}
            agent = rollahead.make_agent("multiagent-rollout", env, **options)
            results.append(rollahead.evaluate(env, agent, episodes))
        plain, adaptive = results
        print(
            f"{simulations} simulations, {episodes} episodes: plain {plain.mean_cost:.2f}, "
            "adaptive gains {:.2f} ± {:.2f}".format(*adaptive.gain_over(plain)),
            f"with {bases[1].stages / bases[0].stages:.0%} of the stages, in "
            f"{adaptive.ms_per_decision / plain.ms_per_decision:.0%} of the time",
        )
