"""The environments' Gymnasium ids."""

import gymnasium as gym

# name: (folder under envs/, step limit of a problem that has no clock of its own)
ENVIRONMENTS = {
    "SpidersAndFlies": ("spiders", 100_000),
    "Parking": ("parking", None),
    "Wordle": ("wordle", None),
    "LinearQuadratic": ("linear", None),
    "CruiseControl": ("cruise", None),
    "TravelingSalesman": ("salesman", None),
    "RnaFolding": ("rna", None),
    "NextWord": ("text", None),
}


def env_id(name: str) -> str:
    return f"rollahead/{name}-v0"


def register_all() -> None:
    """Without Gymnasium's checking wrappers: the environments check their own use."""
    for name, (folder, limit) in ENVIRONMENTS.items():
        gym.register(
            env_id(name),
            f"rollahead.envs.{folder}.env:{name}Env",
            vector_entry_point=f"rollahead.vectors:{name}",
            max_episode_steps=limit,
            order_enforce=False,
            disable_env_checker=True,
        )
