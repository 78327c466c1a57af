import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which the project may not ship."""
    if "ROLLAHEAD_DATA" not in os.environ:
        pytest.skip("ROLLAHEAD_DATA does not name the folder of public data")
    return Path(os.environ["ROLLAHEAD_DATA"])
