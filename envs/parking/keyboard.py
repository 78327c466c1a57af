"""Driving from the keyboard."""

from ...core.agent import Decision
from ...core.errors import InputError
from ..adapters.single import ModelEnv
from ..drawing.canvas import Canvas
from .kernels import BACK, FORWARD, PARK
from .model import Parking
from .view import draw

ACTIONS = {"left": BACK, "right": FORWARD, "up": PARK, "space": PARK}


class ParkingKeyboard:
    rules = (
        "You see only the spot that you are at, and spots are taken and freed as you drive. "
        "Parking costs the price above the spot, every other action costs a little, and running "
        "out of actions costs a penalty. The bars give each spot's chance of being free."
    )

    def __init__(self, env: ModelEnv[Parking]) -> None:
        self.env = env
        self.keys = {"←": "back", "→": "forward", "↑": "park, or wait"}

    def press(self, key: str) -> int | None:
        action = ACTIONS.get(key)
        if action is not None and not self.env.action_masks()[action]:
            raise InputError("On a one-way street you cannot go back or wait.")
        return action

    def clear(self) -> None:
        pass

    def prompt(self) -> str:
        return "Park here, or drive on?"

    def draw(self, advice: Decision | None) -> Canvas:
        return draw(self.env, None if advice is None else advice.action, blind=not self.env.done)
