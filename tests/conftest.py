import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")

# A window of any other driver may load OpenGL, after which importing Triton crashes the process.
# Triton comes with torch's CUDA build. Tests that need a real display run in a subprocess.
os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["SDL_AUDIODRIVER"] = "dummy"


@pytest.fixture(autouse=True)
def no_real_display():
    """Fails a test that leaves a real display open, and closes it for the tests that follow."""
    yield
    display = sys.modules.get("pygame.display")
    if display and display.get_init() and (driver := display.get_driver()) != "dummy":
        display.quit()
        pytest.fail(f"The test opened SDL's {driver} display. Do that in a subprocess.")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which the project may not ship."""
    if "ROLLAHEAD_DATA" not in os.environ:
        pytest.skip("ROLLAHEAD_DATA does not name the folder of public data")
    return Path(os.environ["ROLLAHEAD_DATA"])
