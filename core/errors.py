"""What goes wrong because of the input, as opposed to a bug."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The input cannot be used. The message names the cause."""


class TooLargeError(InputError):
    """The job is past a stated limit of size."""


class InfeasibleError(InputError):
    """No plan or solution that keeps every constraint was found."""


class UnknownOptionError(InputError, TypeError):
    """Also Python's own error for a keyword, in its words, since libraries probe for that."""

    def __init__(self, message: str) -> None:
        super().__init__(message.partition(" was raised from the environment creator")[0])


class OverBudgetError(TooLargeError):
    """Exact expectations that `auto` chose have turned out to be out of reach."""


def nearest(name: str, valid: Iterable[str]) -> str | None:
    """The valid name that `name` is most likely a misspelling of."""
    by_lower_case = {each.lower(): each for each in valid}
    matches = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that is not among the valid ones."""
    valid = list(valid)
    message = f"Unknown {kind} {name!r}."
    if match := nearest(str(name), valid):
        message += f" Did you mean {match!r}?"
    if len(valid) <= 25:
        message += f" Choose from: {', '.join(valid)}." if valid else " There are none."
    return InputError(message)
