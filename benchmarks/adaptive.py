"""Adaptive sampling against plain multiagent rollout, on the same episodes of spiders and flies."""

import rollahead

EPISODES = 1000


class Counting(rollahead.ModelWrapper):
    """Spiders and flies, counting the stages that are simulated. Each costs 1."""

    stages = 0

    def simulation_loop(self, policy):
        def counted(simulations):
            played = self.original.simulation_loop(policy)(simulations)
            self.stages += played.costs.sum()
            return played

        return counted


if __name__ == "__main__":
    env = rollahead.ModelEnv(rollahead.SpidersAndFlies())
    for simulations, episodes in ((128, EPISODES), (1024, EPISODES // 4)):
        models, results = [Counting(env.model) for _ in range(2)], []
        for model, adaptive in zip(models, (False, True), strict=True):
            options = {"simulations": simulations, "adaptive": adaptive, "threads": 1}
            agent = rollahead.make_agent("multiagent-rollout", model, **options)
            results.append(rollahead.evaluate(env, agent, episodes))
        plain, adaptive = results
        print(
            f"{simulations} simulations, {episodes} episodes: plain {plain.mean_cost:.2f}, "
            "adaptive gains {:.2f} ± {:.2f}".format(*adaptive.gain_over(plain)),
            f"with {models[1].stages / models[0].stages:.0%} of the stages, in "
            f"{adaptive.ms_per_decision / plain.ms_per_decision:.0%} of the time",
        )
