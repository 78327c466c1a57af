"""Rollout and its relatives, on Gymnasium environments with clone-able models.

Importing this package only registers the environments. Everything else loads on first use.
"""

import lazy_loader

from . import registration

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

registration.register_all()
