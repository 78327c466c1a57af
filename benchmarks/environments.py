"""Steps through `gym.make` against CartPole-v1, and native vectors against `SyncVectorEnv`.

python benchmarks/environments.py
"""

import itertools
from collections.abc import Callable

import gymnasium as gym
from timing import median_seconds

import rollahead  # noqa: F401

NAMES = ("Parking", "SpidersAndFlies", "Wordle", "LinearQuadratic", "CruiseControl")
COPIES, STEPS = 1024, 500


def single(env_id: str) -> Callable[[], None]:
    """Random actions, with a reset at each episode's end."""
    env = gym.make(env_id)
    env.reset(seed=0), env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(STEPS)]

    def run() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return run


def vector(env_id: str, mode: str) -> Callable[[], object]:
    envs = gym.make_vec(env_id, COPIES, vectorization_mode=mode)
    envs.reset(seed=0), envs.action_space.seed(0)
    actions = itertools.cycle([envs.action_space.sample() for _ in range(50)])
    return lambda: envs.step(next(actions))


def main() -> None:
    print(f"| Environment | µs a step | CartPole's speed | ns a step at {COPIES} | Sync's speed |")
    for name in NAMES:
        env_id = f"rollahead/{name}-v0"
        one = median_seconds({"ours": single(env_id), "cartpole": single("CartPole-v1")})
        many = median_seconds(
            {mode: vector(env_id, mode) for mode in ("vector_entry_point", "sync")}
        )
        native, sync = many.values()
        print(
            f"| {name} | {1e6 * one['ours'] / STEPS:.1f} | {one['cartpole'] / one['ours']:.2f}x "
            f"| {1e9 * native / COPIES:.0f} | {sync / native:.0f}x |"
        )


if __name__ == "__main__":
    main()
