"""Settings for a process that is voxprint's own: a command, or a worker."""

import atexit
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

# Parallel work is done by processes. Each library reads its variable as it loads.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

_status: int | None = None


def start_and_stop_quickly() -> None:
    """Most of a short life is importing, and little of what that makes is garbage."""
    for name, value in ONE_THREAD.items():
        os.environ.setdefault(name, value)
    gc.set_threshold(200_000)
    atexit.register(_skip_teardown)  # handlers run in reverse, so this one follows all that come later


def end_with(status: int) -> NoReturn:
    """Exit. After `start_and_stop_quickly`, the process ends as soon as its exit handlers have run."""
    global _status
    _status = status
    sys.exit(status)


def _skip_teardown() -> None:
    """Python would go on to free every object, one by one."""
    gc.freeze()
    if _status is not None:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(_status)


def start_worker(parent: int) -> None:
    """Leave Ctrl-C to the `parent` process, which stops its workers, and end if that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    start_and_stop_quickly()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # on Windows a launcher may stand between the two
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Processes started in here have Ctrl-C blocked from the start, so it cannot interrupt their imports."""
    if os.name != "posix":
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # now, because starting it lets interrupts through again
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
