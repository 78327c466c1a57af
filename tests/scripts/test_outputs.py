"""No command loses or mixes finished episodes, or changes a file that is not its own."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from test_resume import results, run  # noqa: F401

from rollahead.core.evaluation import resuming

PROBLEM = """
import multiprocessing
import os
import time
from pathlib import Path

from tariff import TAX

class Shop:
    '''A process that HOLD names stands still in its fourth episode, while `hold` exists.'''

    controls, begun = (0,), 0

    def __init__(self):
        self.prices = [float(word) for word in Path("prices.txt").read_text().split()]

    def start(self, rng):
        is_held = multiprocessing.current_process().name.startswith(os.environ.get("HOLD", "-"))
        Shop.begun += is_held
        if Shop.begun == 4:
            with open("hold", "a") as file:
                file.write(".")
            while Path("hold").exists():
                time.sleep(0.02)
        return int(rng.integers(4))

    def disturbance(self, item, control, rng):
        return rng.random()

    def step(self, item, control, w):
        print("a sale")
        return item, self.prices[item] + TAX + w, True
"""
JOB = "evaluate shop:Shop -a random --episodes 20 --json"
KEPT = f"{JOB} --out out.json"
JOURNAL = Path("out.json.partial")
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX's signals and limits")


@pytest.fixture
def command(request, monkeypatch):
    """Runs a command, which imports the problem anew."""
    run_line = request.getfixturevalue("run")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(resuming, "SECONDS", 60)
    Path("shop.py").write_text(PROBLEM)
    Path("tariff.py").write_text("TAX = 1")
    Path("prices.txt").write_text("10 20 30 40")

    def command(line):
        done = run_line(line)
        for name in ("shop", "tariff"):
            sys.modules.pop(name, None)
        return done

    return command


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def assert_refused(command, line, cause):
    before = folder()
    done = command(line)
    assert (done.status, folder()) == (2, before)
    assert cause in done.err


def stored_costs():
    episodes = map(json.loads, JOURNAL.read_text().split("\n")[1:-1])
    return {episode["index"]: episode["cost"] for episode in episodes}


def assert_resumes_whole(command):
    """The stored episodes are kept, and the result is that of an unbroken run."""
    unbroken, stored = results(command(JOB).out), stored_costs()
    assert stored == {index: unbroken[0]["costs"][index] for index in stored}
    assert f"Resuming after {len(stored)} episodes" in command(f"{KEPT} --resume").err
    assert results(Path("out.json").read_text()) == unbroken


@contextmanager
def disk_with_room_for(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture
def interrupted(command):
    """Leaves the journal of a run whose disk had room for about twelve episodes."""
    command(KEPT)
    header = len(json.dumps(json.loads(Path("out.json").read_text())["files"])) + 130
    Path("out.json").unlink()
    with disk_with_room_for(header + 12 * 140):
        done = command(KEPT)
    assert (done.status, "Cannot write out.json.partial" in done.err) == (2, True)
    assert 8 < len(stored_costs()) < 16
    JOURNAL.write_bytes(JOURNAL.read_bytes() + b"{")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def held(line, processes=1):
    """A command in a process of its own, which stands still after some episodes."""
    Path("hold").touch()
    with subprocess.Popen(
        [sys.executable, "-B", "-m", "rollahead.scripts.main", *line.split()],
        env=os.environ | {"HOLD": "Main" if processes == 1 else "Loky"},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            wait_until(lambda: len(Path("hold").read_text()) == processes or process.poll())
            assert process.returncode is None
            yield process
        finally:
            Path("hold").unlink(missing_ok=True)
            process.kill()


@pytest.mark.parametrize("name", ["shop.py", "prices.txt", "notes.json", "list.json", "link"])
def test_out_replaces_no_file_of_the_users(command, name):
    Path("notes.json").write_text('{"results": [1, 2]}')
    Path("list.json").write_text("[1, 2]")
    Path("link").symlink_to("prices.txt")
    assert_refused(command, f"{JOB} --out {name}", "is not a result")


def test_out_does_not_replace_the_word_list(command):
    Path("words.txt").write_text("cat\ncot\ndog\n")
    line = "evaluate Wordle -e answers=words.txt -e guesses=words.txt -a base --out words.txt"
    assert_refused(command, line, "is not a result")


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("--seed 1", "has seed 0"),
        ("--seed 1 --resume", "has seed 0"),
        ("-a base", "has agents"),
        ("-e max_episode_steps=5", "has env_options"),
        ("--episodes 5 --resume", "holds 20 episodes"),
    ],
)
def test_another_experiment_replaces_a_result_only_when_asked(command, more, cause):
    command(KEPT)
    assert_refused(command, f"{KEPT} {more}", cause)
    assert command(f"{KEPT} {more} --overwrite").out == Path("out.json").read_text()


def test_exact_and_played_results_do_not_replace_each_other(command):
    line = "evaluate Parking -a base --episodes 2 --out"
    assert [command(f"{line} {x}").status for x in ("a --exact", "a --exact", "b")] == [0, 0, 0]
    assert_refused(command, f"{line} a", "holds an exact result")
    assert_refused(command, f"{line} b --exact", "holds 2 episodes")


def test_the_same_experiment_replaces_its_result_and_leaves_nothing_else(command):
    Path("out.json").touch(0o600)
    names = set(folder())
    for episodes in (20, 20, 30):
        assert command(f"{KEPT} --episodes {episodes}").out == Path("out.json").read_text()
    assert set(folder()) == names
    assert os.name != "posix" or Path("out.json").stat().st_mode & 0o777 == 0o600


def test_a_result_from_other_data_is_kept_and_so_are_the_new_episodes(command):
    old = command(KEPT).out
    Path("prices.txt").write_text("10 20 30 41")
    new = command(KEPT)
    assert (new.status, Path("out.json").read_text(), len(stored_costs())) == (2, old, 20)
    assert "add --resume --overwrite" in new.err
    command(f"{KEPT} --resume --overwrite")
    assert results(Path("out.json").read_text()) == results(new.out) != results(old)


@pytest.mark.parametrize(
    ("line", "suffix"),
    [
        *((f"{JOB} --plot", suffix) for suffix in ("png", "svg", "pdf")),
        *(("watch shop:Shop -a random --save", suffix) for suffix in ("png", "gif")),
    ],
)
def test_a_picture_replaces_only_one_of_the_same_experiment(command, line, suffix):
    (picture := Path(f"picture.{suffix}")).write_bytes(b"a holiday")
    line = f"{line} {picture}"
    assert_refused(command, line, "not a picture of this experiment")
    assert command(f"{line} --overwrite").status == command(line).status == 0
    assert picture.stat().st_size > 1000
    assert_refused(command, f"{line} --seed 1", "not a picture of this experiment")
    Path("prices.txt").write_text("10 20 30 41")
    assert_refused(command, line, "not a picture of this experiment")


def test_out_and_plot_need_a_file_each(command):
    assert_refused(command, f"{JOB} --out a.png --plot ./a.png", "both name")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("tariff.py", "TAX = 2", "files changed: module tariff"),
        *(
            ("prices.txt", "10 20 30 40".replace(price, "5"), "a stored episode cost")
            for price in ("10", "20", "30", "40")
        ),
    ],
)
def test_resuming_is_refused_after_an_edit(command, interrupted, name, text, cause):
    JOURNAL.write_bytes(JOURNAL.read_bytes().rpartition(b"\n")[0] + b"\n")
    Path(name).write_text(text)
    assert_refused(command, f"{KEPT} --resume", cause)


def test_an_agent_with_a_time_limit_does_not_resume_on_other_data(command):
    line = "evaluate shop:Shop -a rollout:time_limit=1 --json --out out.json --episodes"
    with disk_with_room_for(8000):
        assert command(f"{line} 100").status == 2
    assert command(f"{line} 2 --resume").status == 0
    Path("out.json").unlink()
    Path("prices.txt").write_text("10 20 30 41")
    assert_refused(command, f"{line} 100 --resume", "files changed: the problem's data")


def test_resuming_for_fewer_episodes_deletes_none(command, interrupted):
    stored = stored_costs()
    assert len(results(command(f"{KEPT} --resume --episodes 5").out)[0]["costs"]) == 5
    assert stored_costs() == stored
    assert_resumes_whole(command)
    assert not JOURNAL.exists()


def test_a_full_disk_loses_no_stored_episode(command, interrupted):
    stored = stored_costs()
    with disk_with_room_for(0):
        assert command(f"{KEPT} --resume").status == 2
    assert stored_costs() == stored
    assert_resumes_whole(command)


def test_a_disk_too_full_for_the_result_keeps_the_old_one_and_the_episodes(command):
    command(f"{KEPT} --seed 1")
    Path("prices.txt").write_text("1 2 3 4")
    command(f"{KEPT} --seed 1")  # refused at its end, with all episodes stored
    before = folder()
    with disk_with_room_for(100):
        done = command(f"{KEPT} --seed 1 --resume --overwrite")
    assert (done.status, folder(), len(stored_costs())) == (2, before, 20)
    assert "Cannot write out.json:" in done.err
    assert len(results(done.out)[0]["costs"]) == 20


def test_a_second_run_on_the_same_file_is_refused(command):
    with held(KEPT) as first:
        for more in ("--seed 1", "--resume", "--seed 1 --overwrite"):
            assert_refused(command, f"{KEPT} {more}", "Another run is writing out.json")
        Path("hold").unlink()
        assert first.wait(120) == 0
    assert results(Path("out.json").read_text()) == results(command(JOB).out)


def test_workers_import_a_module_that_cannot_be_sent(command):
    Path("tariff.py").write_text("import threading\nTAX, LOCK = 1, threading.Lock()")
    Path("shop.py").write_text(f"import tariff\n{PROBLEM}".replace("+ TAX", "+ tariff.TAX"))
    line = [sys.executable, "-m", "rollahead.scripts.main", *JOB.split(), "--jobs", "2"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert results(done.stdout) == results(command(JOB).out)


def test_a_file_that_appears_during_the_run_is_not_replaced(command):
    with held(KEPT) as process:
        Path("out.json").write_text("mine")
        Path("hold").unlink()
        assert process.wait(120) == 2
    assert (Path("out.json").read_text(), len(stored_costs())) == ("mine", 20)


@posix
def test_a_killed_run_leaves_its_episodes_and_no_worker_and_no_lock(command):
    psutil = pytest.importorskip("psutil")

    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    before = folder()
    with held(f"{KEPT} --jobs 2", processes=2) as process:
        wait_until(lambda: JOURNAL.exists() and len(stored_costs()) >= 2)
        children = psutil.Process(process.pid).children(recursive=True)
        assert len(children) >= 2
        process.kill()
        wait_until(lambda: not any(map(is_alive, children)))
        assert process.stdout.read() == b""  # what the workers printed is no part of the JSON
    assert_resumes_whole(command)
    assert folder() == before | {"out.json": Path("out.json").read_bytes()}
