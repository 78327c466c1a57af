"""Regenerate the pictures in this folder: all of them, or those that are named.

python docs/media/make.py [FILE]...
"""

import shlex
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
WATCH = "-m rollahead.scripts.main watch --overwrite"
COMMANDS = {
    "spiders-and-flies.gif": f"{WATCH} SpidersAndFlies --seed 5 --fps 3 --save",
    "parking.gif": f"{WATCH} Parking -a base -a rollout:lookahead=4 --seed 4 --fps 1 --save",
    "wordle.gif": f"{WATCH} Wordle -a rollout --seed 0 --fps 0.5 --save",
    "linear-quadratic.gif": f"{WATCH} LinearQuadratic -e problem=double-integrator -e x0=[6,0] "
    "-e horizon=40 -a mpc --fps 6 --save",
    "cruise-control.gif": f"{WATCH} CruiseControl -e horizon=100 --seed 3 --fps 10 --save",
    "traveling-salesman.gif": f"{WATCH} TravelingSalesman --seed 1 --fps 3 --save",
    "rna-folding.gif": f"{WATCH} RnaFolding --fps 6 --save",
    "next-word.gif": f"{WATCH} NextWord -e text=LICENSE -e order=2 -e 'prompt=in no' "
    "-e length=20 --fps 1.5 --save",
    "newton-step.png": "examples/newton_step.py",
    "stability-region.png": "examples/stability_region.py",
    "parameter-drift.png": "examples/parameter_drift.py",
    "invariant-set.png": "examples/invariant_set.py",
}

if __name__ == "__main__":
    names = [Path(name).name for name in sys.argv[1:]] or list(COMMANDS)
    if unknown := [name for name in names if name not in COMMANDS]:
        sys.exit(f"Unknown picture {unknown[0]!r}. Choose from: {', '.join(COMMANDS)}.")
    for name in names:
        command = [sys.executable, *shlex.split(COMMANDS[name]), FOLDER / name]
        subprocess.run(command, cwd=FOLDER.parents[1], check=True)
