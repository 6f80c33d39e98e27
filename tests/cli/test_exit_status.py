"""Only a rejection exits 1, whatever goes wrong and wherever the output goes."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import pytest

import voxprint.cli
import voxprint.model
from voxprint.cli import main


@pytest.fixture
def run(capsys):
    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line and line.split())
        return stop.value.code, *capsys.readouterr()

    return run


def fail_with(error, monkeypatch):
    def load(_):
        raise error

    monkeypatch.setattr(voxprint.model, "load", load)


class Panic(BaseException):
    """As Rust libraries raise."""


@pytest.mark.parametrize(
    "error",
    [
        TypeError("two\nlines" * 1000),
        MemoryError(),
        EOFError(),
        Panic("in a library"),
        SystemExit(1),
        SystemExit(3),
        SystemExit("gave up"),
        ModuleNotFoundError("No module named 'soxr'", name="soxr"),
        OSError("cannot load library 'libsndfile.so'"),
    ],
    ids=lambda error: type(error).__name__,
)
def test_an_unexpected_exception_is_status_4_and_one_line(error, run, monkeypatch):
    fail_with(error, monkeypatch)
    status, out, err = run("compare a.wav b.wav --json")
    assert (status, json.loads(out)["error"]["code"], err.count("\n")) == (4, "internal_error", 1)
    assert type(error).__name__ in err
    assert len(err) < 500


@pytest.mark.parametrize(
    ("line", "variable"),
    [("--traceback compare a b", ""), ("compare a b --traceback", ""), ("compare a b", "1")],
)
def test_a_switch_shows_the_traceback(line, variable, run, monkeypatch):
    fail_with(TypeError("a fault"), monkeypatch)
    monkeypatch.setenv("VOXPRINT_TRACEBACK", variable)
    status, _, err = run(line)
    assert (status, "Traceback" in err, "in load" in err) == (4, True, True)


def test_ctrl_c(run, monkeypatch):
    fail_with(KeyboardInterrupt(), monkeypatch)
    assert run("compare a.wav b.wav") == (130, "", "")


def test_exit_handlers_run_and_their_output_arrives():
    program = (
        "import atexit; from voxprint import process; process.start_and_stop_quickly()\n"
        "atexit.register(print, 'tidied'); process.end_with(3)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (3, "tidied\n")


def test_an_installation_without_click():
    program = "import sys; sys.modules['click'] = None; from voxprint.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (4, 1)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("line", ["inspect", "inspect absent.wav --json", "no-such-command"])
def test_output_to_a_full_disk(line):
    with Path("/dev/full").open("wb") as full:
        command = [sys.executable, "-m", "voxprint", *line.split()]
        assert subprocess.run(command, stdout=full, stderr=full, check=False).returncode == 2


def test_names_that_the_outputs_encoding_lacks(run, monkeypatch, tmp_path, examples):
    monkeypatch.setenv("VOXPRINT_STORE", str(tmp_path / "store.db"))
    monkeypatch.chdir(examples)
    for line in ("enroll Łukész john-enroll.ogg", "identify john-test.ogg", "speakers list"):
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output := io.BytesIO(), "cp1252"))
        assert run(line)[0] == 0
        assert "\\u0141ukész" in output.getvalue().decode("cp1252")


def test_wildcards_are_expanded_on_windows(run, monkeypatch, tmp_path, examples):
    monkeypatch.chdir(tmp_path)
    for name in ("john-enroll.ogg", "john-test.ogg"):
        shutil.copy(examples / name, tmp_path)
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(voxprint.cli, "start_and_stop_quickly", lambda: None)
    monkeypatch.setattr(sys, "argv", ["voxprint", "enroll", "john", "*.ogg", "--store", "store.db"])
    assert run(None)[0] == 0


def test_a_command_holds_each_blas_to_one_thread_before_numpy_loads():
    program = (
        "import sys, voxprint.cli; from os import getenv\n"
        "try: voxprint.cli.main()\n"
        "finally: print(*map(getenv, ['VECLIB_MAXIMUM_THREADS', 'MKL_NUM_THREADS']), 'numpy' in sys.modules)"
    )
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
    command = [sys.executable, "-c", program, "--version"]
    done = subprocess.run(
        command, env=environment | {"MKL_NUM_THREADS": "3"}, capture_output=True, check=True
    )
    assert done.stdout.split()[-3:] == [b"1", b"3", b"False"]
