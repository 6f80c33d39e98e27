"""The command line. It parses and prints, and computes nothing.

This file imports no other package, so that a broken installation too ends with the right exit status.
"""

import io
import os
import sys
from contextlib import suppress

from voxprint.cli.output import print_error, print_message
from voxprint.errors import InstallationError, NoSpeechError, VoxprintError
from voxprint.process import end_with, start_and_stop_quickly

# Each module has these commands. Only the one asked for is imported, to start fast.
COMMANDS = {
    "verification": ("compare", "enroll", "verify", "identify"),
    "speakers": ("speakers",),
    "groups": ("groups",),
    "training": ("train", "calibrate"),
    "adaptation": ("adapt",),
    "inspection": ("inspect",),
    "trials": ("trials",),
    "scoring": ("score",),
    "embedding": ("embed",),
    "evaluation": ("evaluate",),
    "fusion": ("fuse",),
    "experiment": ("experiment",),
    "serve": ("serve",),
    "keys": ("keys",),
    "audit": ("audit",),
    "secret": ("secret",),
}
EXTRA_FOR = dict.fromkeys(
    ("train", "calibrate", "trials", "score", "embed", "evaluate", "fuse", "experiment"), "train"
)
REJECTED, BAD_INPUT, NO_SPEECH, FAULT = 1, 2, 3, 4
INTERRUPTED, CLOSED_PIPE = 130, 141  # as a shell reports SIGINT and SIGPIPE
TRACEBACK = "VOXPRINT_TRACEBACK"


class UnexpectedError(VoxprintError):
    """A fault in voxprint or its installation, in one line."""

    code = "internal_error"


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit. Without `arguments` it takes the process's own."""
    if arguments is None:
        start_and_stop_quickly()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a name need not fit the terminal's encoding
    try:
        from voxprint.cli.root import run

        status = run(arguments)
        if sys.stdout:
            sys.stdout.flush()
    except BaseException as error:  # left to Python, the status would be 1, which means a rejection
        status = _report(error, sys.argv[1:] if arguments is None else arguments)
    end_with(status)


def _report(error: BaseException, arguments: list[str]) -> int:
    """Say what went wrong, as far as the output still works, and return the exit status."""
    status, shown = _explain(error)
    with suppress(OSError):
        if shown and ("--traceback" in arguments or os.environ.get(TRACEBACK, "0") not in ("", "0")):
            import traceback

            print_message("".join(traceback.format_exception(error)).rstrip())
        if shown:
            print_error(shown, as_json="--json" in arguments)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # else Python's last flush would print an error, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return status


def _explain(error: BaseException) -> tuple[int, VoxprintError | None]:
    match error:
        case SystemExit(code=0 | None):
            return 0, None
        case KeyboardInterrupt():
            return INTERRUPTED, None
        case BrokenPipeError():
            return CLOSED_PIPE, None
        case NoSpeechError():
            return NO_SPEECH, error
        case InstallationError():
            return FAULT, error
        case VoxprintError():
            return BAD_INPUT, error
        case OSError(strerror=str(cause)):
            return BAD_INPUT, VoxprintError(f"{error.filename or 'the system'}: {cause}.")
    summary = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".:")[:300]
    return FAULT, UnexpectedError(
        f"a fault in voxprint or its installation ({summary}). Add --traceback to see where."
    )
