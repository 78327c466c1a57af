"""Ending a command promptly on Ctrl-C, even while a kernel runs, which Python cannot interrupt."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130
GRACE_SECONDS = 1.0


@contextmanager
def interruptible() -> Iterator[None]:
    """A command that has noticed Ctrl-C may take its time to save. Otherwise the process is ended.

    That leaves files whole, since each is replaced in one step.
    """
    saving = threading.Event()
    alarm, bell = socket.socketpair()

    def notice(*_: object) -> None:
        saving.set()
        raise KeyboardInterrupt

    def watch() -> None:
        with alarm:
            if signal.SIGINT not in map(ord, iter(lambda: alarm.recv(1), b"")):
                return
        time.sleep(GRACE_SECONDS)
        while saving.is_set():
            time.sleep(0.1)
        time.sleep(GRACE_SECONDS)
        os._exit(INTERRUPTED)

    bell.setblocking(False)
    handler = signal.signal(signal.SIGINT, notice)
    wakeup = signal.set_wakeup_fd(bell.fileno())
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except SystemError:  # what Numba makes of a KeyboardInterrupt as a kernel returns
        if not saving.is_set():
            raise
        sys.exit(INTERRUPTED)
    finally:
        signal.signal(signal.SIGINT, handler)
        signal.set_wakeup_fd(wakeup)
        bell.close()
        saving.clear()  # Python would now wait for any other thread that is in a kernel
