"""The path under which programs written for release 0.1 catch `rollahead.InfeasibleError`."""

from .core.errors import InfeasibleError as InfeasibleError
