"""Choosing the fastest faithful model of someone else's environment."""

from collections.abc import Callable
from typing import Any

from ...core.errors import InputError
from ...core.evaluation.copies import cause_of
from ...core.problems.layers import Env, full_name_of, name_of
from .copied import Copied
from .equations import equations
from .model import GymModel, control_space
from .private_copy import Hooks, PrivateCopy
from .table import tabular

ADVICE = """\
Take random numbers from self.np_random only. If the state lies outside the attributes, as in a
physics engine, supply functions that save and load it:

    def snapshot(env):          # of the unwrapped environment; these suit most of MuJoCo's
        return env.data.qpos.copy(), env.data.qvel.copy()

    def restore(env, saved):
        env.set_state(*saved)

    model = rollahead.model_of(env, snapshot=snapshot, restore=restore)
    agent = rollahead.make_agent("cem", model)

For the command line, make them a subclass's methods snapshot(self) and restore(self, saved)."""


def derive_model(
    env: Env, snapshot: Callable[[Any], Any] | None, restore: Callable[[Any, Any], None] | None
) -> GymModel:
    if any(each.__name__ == "BlackjackEnv" for each in type(env.unwrapped).__mro__):
        raise InputError(
            f"A copy of {name_of(env)} would know the dealer's hidden card. Write the game as a "
            "plain class whose state is what the player sees, and pass it to rollahead.lift."
        )
    control_space(env)
    hooks = _hooks(type(env.unwrapped), snapshot, restore)
    try:
        if hooks:
            return Copied(env, hooks)
        PrivateCopy(env)  # what cannot be copied could not be put back after a replay either
        return tabular(env) or equations(env) or Copied(env)
    except InputError:
        raise
    except Exception as error:  # other people's code fails in its own ways
        way = "restored by its snapshot and restore functions" if hooks else "copied"
        cause = cause_of(error)
        raise InputError(f"{full_name_of(env)} cannot be {way} ({cause}).\n{ADVICE}") from error


def _hooks(kind: type, snapshot: Any, restore: Any) -> Hooks | None:
    """The functions given, or else the class's methods of the same names."""
    if snapshot is None and restore is None:
        methods: Any = getattr(kind, "snapshot", None), getattr(kind, "restore", None)
        return Hooks(*methods) if all(methods) else None
    if not (callable(snapshot) and callable(restore)):
        raise InputError("Give two functions: snapshot(env), and restore(env, saved).")
    return Hooks(snapshot, restore)
