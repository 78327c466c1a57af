"""The course's Newton view of lookahead. The code is in `agents/control/newton.py`."""

from .agents.control.newton import *  # noqa: F403
from .agents.control.newton import __all__ as __all__
