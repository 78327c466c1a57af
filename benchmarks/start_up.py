"""The time to import the package and to print the command's help, beside `import gymnasium`."""

import subprocess
import sys
from functools import partial

from timing import median_seconds

COMMANDS = {
    "import gymnasium": ("-c", "import gymnasium"),
    "import rollahead": ("-c", "import rollahead"),
    "rollahead --help": ("-m", "rollahead.scripts.main", "--help"),
}

if __name__ == "__main__":
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    seconds = median_seconds(
        {name: partial(run, [sys.executable, *each]) for name, each in COMMANDS.items()}, turn=0
    )
    for name, each in seconds.items():
        print(f"{name}: {1e3 * each:.0f} ms, {each / seconds['import gymnasium']:.2f}x")
