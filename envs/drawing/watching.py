"""What an environment may add for `rollahead watch` and `rollahead play`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from ...core.agent import Decision
from ...core.types import Array

if TYPE_CHECKING:
    from .canvas import Canvas


@runtime_checkable
class DrawsReasoning(Protocol):
    def draw_reasoning(self, decision: Decision | None, estimates: Sequence[Array]) -> "Canvas":
        """The usual picture, with the decision about to be carried out, if there is one.

        `estimates` are the states that the agent believed in, one for each stage so far. There are
        none if it runs no estimator.
        """


class KeyboardController(Protocol):
    """Turns a person's keys into controls."""

    rules: str

    @property
    def keys(self) -> Mapping[str, str]:
        """What each key does, for the help line."""

    def press(self, key: str) -> Any:
        """The control that this key completes, or None. Raises `InputError` on a bad one."""

    def clear(self) -> None:
        """Forget a control that is half entered."""

    def prompt(self) -> str: ...

    def draw(self, advice: Decision | None) -> "Canvas":
        """The picture, without anything that an agent could not see."""
