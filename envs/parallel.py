"""The PettingZoo environments. The code is in `adapters/parallel.py`."""

from .adapters.parallel import spiders_and_flies as spiders_and_flies
