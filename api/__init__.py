"""Rollout and its relatives, on Gymnasium environments with clone-able models.

Importing this package only registers the environments. Everything else loads on first use.
"""

from importlib.util import find_spec

import lazy_loader

from . import registration

__version__ = "0.1.0"
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __dir__() -> list[str]:
    return list(__all__)


if find_spec("stable_baselines3") is None:  # `help` and `import *` load every name that is listed
    __all__.remove("BatchVecEnv")

registration.register_all()
