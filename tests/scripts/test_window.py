"""The window, under a display of the tests' own, with real key presses."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from helpers import make

import rollahead
from rollahead.core.evaluation.episodes import play

pytestmark = pytest.mark.skipif(
    not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool"
)
PATIENCE = 180  # seconds, for a busy machine that has to compile


@pytest.fixture(scope="module")
def display():
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp"]
    command += ["-screen", "0", "1440x1080x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        number = server.stdout.readline().strip()
        assert number.isdigit()
        # SDL sets no title in a locale that X does not know.
        yield os.environ | {"DISPLAY": f":{number}", "SDL_VIDEODRIVER": "x11", "LC_ALL": "C"}
        server.terminate()


class Window:
    def __init__(self, process, display):
        self.process, self.display = process, display

    def xdotool(self, *arguments):
        command = ["xdotool", *arguments]
        return subprocess.run(command, env=self.display, capture_output=True, text=True).stdout

    def shows(self, text):
        """Wait for the title, which repeats the message line."""
        deadline, title = time.monotonic() + PATIENCE, ""
        while text not in title:
            assert self.process.poll() is None, self.process.stderr.read()
            assert time.monotonic() < deadline, f"{text!r} never came; the title is {title!r}"
            time.sleep(0.05)
            title = self.xdotool("search", "--onlyvisible", "--name", "v0", "getwindowname")
        return title

    def press(self, *keys):
        self.xdotool("search", "--onlyvisible", "--name", "v0", "windowfocus", "--sync")
        self.xdotool("key", *keys)

    def quit(self, key):
        self.press(key)
        output, errors = self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == 0, errors
        assert "Traceback" not in errors
        return output


@contextmanager
def opened(display, arguments):
    command = [sys.executable, "-m", "rollahead.scripts.main", *arguments.split()]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=display, text=True, **pipes) as process:
        try:
            yield Window(process, display)
        finally:
            process.kill()


def cost_of(spec, name, seed, **options):
    env = make(name, **options)
    return play(env, rollahead.make_agent(spec, env, seed), seed).cost


def test_every_key_of_watch(display):
    with opened(display, "watch parking -a base -a rollout --seed 0 --fps 0.1") as window:
        window.shows("seed 0, stage 0, 0.1 stages/s, playing")
        for keys, title in [
            ("space r", "stage 0, 0.1 stages/s, paused"),
            ("Right Right", "stage 2, 0.1 stages/s, paused"),
            ("Left", "stage 1, 0.1 stages/s, paused"),
            ("Up " * 8 + "Down", "stage 1, 12.8 stages/s, paused"),
            ("space", "stage 3, 12.8 stages/s, ended"),
            ("space r", "seed 0, stage 0, 12.8 stages/s, paused"),
            ("n", "seed 1, stage 0"),
        ]:
            window.press(*keys.split())
            window.shows(title)
        window.quit("q")


def test_the_window_answers_while_an_agent_thinks(display):
    endless = "rollout:expectation=sample,simulations=1000000000,threads=1"
    with opened(display, f"watch parking -a {endless}") as window:
        window.shows("2 stages/s, thinking")
        window.press("Up")
        window.shows("4 stages/s, thinking")
        window.quit("Escape")


WINDOWS = {
    "human": "gym.make('rollahead/Parking-v0', render_mode='human').reset()",
    "watch": "Screen('title').show(np.zeros((99, 99, 3), np.uint8), 'message', {})",
}


@pytest.mark.parametrize("driver", ["x11", "offscreen"])
@pytest.mark.parametrize("window", WINDOWS)
def test_torch_can_load_after_a_window_has_opened(display, window, driver):
    """The first optimiser imports Triton, if torch is a CUDA build."""
    code = f"""
import gymnasium as gym
import numpy as np
from rollahead.scripts.viewer.screen import Screen

{WINDOWS[window]}
assert "libLLVM" not in open("/proc/self/maps").read()

import torch

torch.optim.Adam([torch.zeros(1)])
"""
    environment = display | {"SDL_VIDEODRIVER": driver}
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_person_parks_and_is_compared_with_rollout(display):
    with opened(display, "play parking --seed 0") as window:
        window.shows("Stage 0")
        window.press("Right", "Left", "Right", "Right")
        window.shows("Stage 4")
        window.press(*["Left"] * 10)
        window.shows("You lose")
        rival = cost_of("rollout", "Parking", 0)
        assert f"you paid {14 * 0.25 + 40:g}, and rollout paid {rival:g}" in window.quit("q")


def test_a_person_types_wordle_guesses(display):
    with opened(display, 'play wordle -e answers=["quiet"] -e guesses=["crane"]') as window:
        window.shows("Type a guess")
        window.press(*"cranx", "Return")
        window.shows("Did you mean 'crane'?")
        window.press("BackSpace", "e", "Return", *"QUIET", "Return")
        window.shows("you paid 2, and rollout paid 1")
        window.quit("Escape")


def test_a_person_moves_the_spiders(display):
    with opened(display, "play spiders-and-flies --seed 0") as window:
        window.shows("turn 1 of 3")
        window.press("Down", "space", "BackSpace", "Right")
        window.shows("Stage 0. Move the marked spider: turn 3 of 3")
        window.press("Down")
        window.shows("Stage 1")
        window.press(*["Return"] * 40)
        window.shows("multiagent-rollout paid")
        assert "On seed 0 you paid" in window.quit("Escape")
