"""The name under which programs written for release 0.1 import `core.io.style`."""

from .io.style import *  # noqa: F403
