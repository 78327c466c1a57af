"""Gymnasium's wrappers and worker processes, with a planner that plays all the copies at once."""

import gymnasium as gym
import numpy as np

import rollahead

ENV = "rollahead:rollahead/Parking-v0"  # the prefix makes a fresh process import the package


def main(episodes=200):
    envs = gym.make_vec(
        ENV,
        num_envs=2,
        vectorization_mode="async",
        vector_kwargs={"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP},
        wrappers=[gym.wrappers.RecordEpisodeStatistics],
    )
    agent = rollahead.make_agent("rollout:base=first-free", gym.make(ENV))
    observations, _ = envs.reset(seed=0)
    starts = np.ones(2, bool)
    costs = []
    while len(costs) < episodes:
        actions, _ = agent.predict(observations, episode_start=starts)
        observations, _, terminated, truncated, infos = envs.step(actions)
        if (starts := terminated | truncated).any():
            costs += list(-infos["final_info"]["episode"]["r"][starts])
    envs.close()
    print(f"rollout: mean cost {np.mean(costs):.2f}")


if __name__ == "__main__":
    main()
