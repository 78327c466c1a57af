"""A training loop written by hand: tabular Q-learning, using nothing but the Gymnasium API."""

from collections import defaultdict

import gymnasium as gym
import numpy as np

ENV = "rollahead:rollahead/SpidersAndFlies-v0"
OPTIONS = {"size": 3, "spiders": 1, "flies": 1, "start": "random", "max_episode_steps": 30}


def play(env, q, rng, explore, rate):
    """One episode. Returns its cost."""
    (observation, _), ended, cost = env.reset(), False, 0.0
    while not ended:
        row = q[observation.tobytes()]
        move = rng.integers(5) if rng.random() < explore else row.argmax()
        observation, reward, terminated, truncated, _ = env.step([move])
        later = 0 if terminated else q[observation.tobytes()].max()
        row[move] += rate * (reward + later - row[move])
        ended, cost = terminated or truncated, cost - reward
    return cost


def main(episodes=4000):
    env, rng = gym.make(ENV, **OPTIONS), np.random.default_rng(0)
    q = defaultdict(lambda: np.zeros(5))
    env.reset(seed=0)
    before = np.mean([play(env, q, rng, explore=1, rate=0) for _ in range(300)])
    for _ in range(episodes):
        play(env, q, rng, explore=0.2, rate=0.2)
    after = np.mean([play(env, q, rng, explore=0, rate=0) for _ in range(300)])
    print(f"Steps to catch the fly: {before:.1f} at random, {after:.1f} after training")
    return before, after


if __name__ == "__main__":
    main()
