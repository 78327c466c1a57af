"""Spiders and flies through PettingZoo's parallel interface, played by multiagent rollout."""

import rollahead
from rollahead.envs.parallel import spiders_and_flies


def main():
    env = spiders_and_flies(size=8, spiders=3, flies=2, render_mode="ansi")
    planner = rollahead.make_agent("multiagent-rollout:expectation=sample", env.model)
    env.reset(seed=0)
    while env.agents:
        moves = planner.act(env.state())
        env.step(dict(zip(env.agents, moves, strict=True)))
    print(env.render())


if __name__ == "__main__":
    main()
