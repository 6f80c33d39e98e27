"""Finished work on disk, named by everything that it depends on, so that no entry is ever stale."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import msgspec
import numpy as np
import safetensors.numpy
from filelock import FileLock, Timeout
from safetensors import SafetensorError

from voxprint.arrays import Arrays
from voxprint.corpus import Recording
from voxprint.errors import TrainingError, VoxprintError
from voxprint.files import PathLike, atomic_output
from voxprint.jobs.workers import JobInterruptedError

RELEASE = version("voxprint")
RESUME_SECONDS = 7 * 86_400  # how long an interrupted job's features wait for it
_RESUMABLE, _TEMPORARY = ".resumable", ".temporary"
_JOB_FOLDER = re.compile(r".+\.(?:resumable|temporary)|[0-9a-f]{32}")  # version 0.1.0 left the last kind


def digest(*inputs: object) -> str:
    """The cache key of a result that depends only on `inputs`, which are settings, numbers and texts."""
    return hashlib.sha256(msgspec.json.encode([RELEASE, inputs], enc_hook=str)).hexdigest()[:32]


def file_state(path: Path) -> tuple[object, ...]:
    """What changes when a file does. Its ctime moves even if its mtime is put back."""
    try:
        status = path.stat()
    except OSError:
        return (ascii(path),)
    return ascii(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def audio_state(recording: Recording) -> tuple[object, ...]:
    """What changes when a recording's samples may: its file, and which part of it is read."""
    return file_state(recording.path), *recording.part


@dataclass(frozen=True)
class Cache:
    folder: Path

    def path(self, key: str) -> Path:
        return self.folder / f"{key}.safetensors"

    def read(self, key: str) -> Arrays | None:
        try:
            return safetensors.numpy.load_file(self.path(key))
        except (OSError, SafetensorError):
            return None

    def fetch(self, key: str) -> Arrays:
        """Read an entry that must exist, as another worker has written it."""
        if (arrays := self.read(key)) is None:
            raise TrainingError(
                f"{self.folder}: a worker cannot read this cache. Put it on storage that all share."
            )
        return arrays

    def write(self, key: str, arrays: Arrays) -> None:
        self.write_bytes(
            key, safetensors.numpy.save({name: np.ascontiguousarray(a) for name, a in arrays.items()})
        )

    def write_bytes(self, key: str, data: bytes) -> Path:
        with atomic_output(self.path(key), private=True) as output:
            output.write(data)
        return self.path(key)

    def remember(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        """Read the entry, or else compute and write it."""
        arrays = self.read(key)
        if arrays is None:
            arrays = compute()
            self.write(key, arrays)
        return arrays


@contextmanager
def open_cache(folder: PathLike | None, job: str | None) -> Iterator[Cache]:
    """The user's `folder`, which is kept, or else one for this `job` alone.

    That one holds voice features, so it goes when the job is done or refused. Only the interruption of a
    named job leaves it behind, for the same command to resume from.
    """
    from platformdirs import user_cache_path

    home = user_cache_path("voxprint")
    with ExitStack() as stack:
        try:
            _clear_abandoned(home, but=job and f"{job}{_RESUMABLE}")
            path = Path(folder).absolute() if folder else _claim(home, job, stack)
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise VoxprintError(
                f"{folder or home}: cannot hold the cache ({error.strerror}). Name another folder."
            ) from error
        keep = path.suffix == _RESUMABLE
        try:
            yield Cache(path)
            keep = False
        except VoxprintError as error:
            # A full disk is an interruption too.
            keep &= isinstance(error, JobInterruptedError) or isinstance(error.__cause__, OSError)
            raise
        finally:
            if not keep and not folder:
                shutil.rmtree(path, ignore_errors=True)


def _claim(home: Path, job: str | None, stack: ExitStack) -> Path:
    """A job's folder, locked until `stack` closes. A second run of the same job gets a temporary one."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if job:
        with suppress(Timeout):
            return stack.enter_context(_locked(home / f"{job}{_RESUMABLE}"))
    return stack.enter_context(_locked(home / f"{os.urandom(16).hex()}{_TEMPORARY}"))


@contextmanager
def _locked(path: Path) -> Iterator[Path]:
    """The system releases the lock however its process ends. Raises Timeout if another holds it."""
    lock = path.with_name(f"{path.name}.lock")
    with FileLock(lock, timeout=0):
        try:
            yield path
        finally:
            with suppress(OSError):
                lock.unlink()


def _clear_abandoned(home: Path, but: str | None) -> None:
    """Delete what killed jobs left: temporary folders at once, and others when nobody has resumed them."""
    for path in home.glob("*"):
        if path.name != but and _JOB_FOLDER.fullmatch(path.name):
            with suppress(OSError), _locked(path):  # Timeout is an OSError
                if path.suffix == _TEMPORARY or time.time() - path.stat().st_mtime > RESUME_SECONDS:
                    shutil.rmtree(path)
