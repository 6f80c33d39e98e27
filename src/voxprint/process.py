"""Settings for a process that is voxprint's own: a command, or a worker."""

import atexit
import gc
import os


def start_and_stop_quickly() -> None:
    """Most of a short life is importing, and little of what that makes is garbage."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # parallel work is done by processes
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
