"""A recording's bytes, the same to a decoder whether they come from a path, memory or a stream."""

import io
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import IO, Any

from voxprint.audio.limits import MAX_PIPED_BYTES
from voxprint.audio.sound import BYTES
from voxprint.errors import AudioError, LimitError
from voxprint.files import could_be_path

_PIPED_IN_MEMORY = 16 << 20


@dataclass
class Content:
    """Random access to the bytes. It shows decoders no file name, so only the content can sway them."""

    name: str
    size: int
    fetch: Callable[[int, int], bytes]  # (offset, length)
    descriptor: int | None = None  # of a file with exactly these bytes, for C code to read by itself
    _failures: list[Exception] = field(default_factory=list)  # shared with its parts and patched copies

    def read(self, offset: int, length: int) -> bytes:
        """Never raises, since C code calls it and would print the exception: see `check`."""
        length = min(length, self.size - offset)
        try:
            return self.fetch(offset, length) if offset >= 0 and length > 0 else b""
        except Exception as error:
            self._failures.append(error)
            return b""

    def check(self) -> None:
        """Tell a failed read from the end of the file."""
        if self._failures:
            raise _unreadable(self.name, self._failures[0]) from self._failures[0]

    def part(self, start: int, end: int) -> "Content":
        return self._derived(max(0, end - start), lambda offset, length: self.fetch(start + offset, length))

    def patched(self, at: int, patch: bytes) -> "Content":
        def fetch(offset: int, length: int) -> bytes:
            data = self.fetch(offset, length)
            low, high = max(at, offset), min(at + len(patch), offset + len(data))
            if low >= high:
                return data
            return data[: low - offset] + patch[low - at : high - at] + data[high - offset :]

        return self._derived(self.size, fetch)

    def _derived(self, size: int, fetch: Callable[[int, int], bytes]) -> "Content":
        return Content(self.name, size, fetch, None, self._failures)


class Cursor:
    """A file object over Content, with a position of its own."""

    def __init__(self, content: Content) -> None:
        self._content, self._at = content, 0

    def read(self, length: int) -> bytes:
        data = self._content.read(self._at, length)
        self._at += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = (0, self._at, self._content.size)[whence & 3]  # FFmpeg keeps flags in the higher bits
        self._at = min(max(0, offset + origin), 1 << 62)
        return self._at

    def tell(self) -> int:
        return self._at


def open_content(source: Any, name: str, resources: ExitStack, enough: Callable[[Content], bool]) -> Content:
    """A stream that cannot seek is copied, until it ends or the copy so far is `enough`."""
    if isinstance(source, BYTES):
        return _in_memory(bytes(source), name)
    is_path = isinstance(source, str | os.PathLike)
    if isinstance(source, io.TextIOBase):
        raise AudioError(f'{name}: was opened as text. Open it with "rb", or use sys.stdin.buffer.')
    if not is_path and not hasattr(source, "read"):
        raise AudioError(
            f"{name}: cannot be read from a {type(source).__name__}. Give a path, encoded bytes, "
            "a binary file object, or an array with its sample rate: voxprint.Audio(samples, rate). "
            'Join the pieces of one recording first, with b"".join or numpy.concatenate.'
        )
    if is_path and not could_be_path(source):
        raise AudioError(
            f"{name}: is not a file's path. To pass the audio itself give bytes, decoding any base64 first."
        )
    try:
        file = resources.enter_context(io.FileIO(source)) if is_path else source
        if not (hasattr(file, "seekable") and file.seekable()):
            return _copy(file, name, resources, enough)
        return _on_disk(file, name) if is_path else _in_file(file, name)
    except FileNotFoundError as error:
        raise AudioError(f"{name}: no such file. Check the path.") from error
    except IsADirectoryError as error:
        raise AudioError(f"{name}: is a folder. Name a recording in it.") from error
    except (OSError, ValueError, EOFError) as error:
        raise _unreadable(name, error) from error


def _unreadable(name: str, error: Exception) -> AudioError:
    return AudioError(f"{name}: cannot be read ({getattr(error, 'strerror', None) or error}).")


def _in_memory(data: bytes, name: str) -> Content:
    return Content(name, len(data), lambda offset, length: data[offset : offset + length])


def _in_file(file: IO[bytes], name: str) -> Content:
    """From the file's position to its end."""
    origin = file.tell()
    file.seek(0, os.SEEK_END)
    size = file.tell() - origin
    if origin and size <= 0:
        raise AudioError(f"{name}: the file object is at its end. Rewind it with seek(0).")

    def fetch(offset: int, length: int) -> bytes:
        file.seek(origin + offset)
        return _read_fully(file, length)

    return Content(name, size, fetch)


def _on_disk(file: IO[bytes], name: str) -> Content:
    if not hasattr(os, "pread"):  # Windows, where libraries cannot share descriptors either
        file.seek(0)
        return _in_file(file, name)
    descriptor = file.fileno()
    size = os.fstat(descriptor).st_size
    return Content(name, size, lambda offset, length: os.pread(descriptor, length, offset), descriptor)


def _read_fully(stream: IO[bytes], length: int) -> bytes:
    """Raw streams return what they have; decoders take a short read for the end."""
    parts = []
    while length and (part := stream.read(length)):
        parts.append(part)
        length -= len(part)
    return b"".join(parts)


def _copy(stream: IO[bytes], name: str, resources: ExitStack, enough: Callable[[Content], bool]) -> Content:
    data = _read_fully(stream, _PIPED_IN_MEMORY)
    if len(data) < _PIPED_IN_MEMORY:
        return _in_memory(data, name)
    import tempfile

    copy = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    size, next_look = 0, _PIPED_IN_MEMORY
    while data:
        size += copy.write(data)
        if size > MAX_PIPED_BYTES:
            raise LimitError(
                f"{name}: more than {MAX_PIPED_BYTES >> 30} GB were piped in. Give a file instead."
            )
        if size >= next_look:
            next_look *= 2
            copy.flush()
            if enough(_on_disk(copy, name)):
                break
            copy.seek(0, os.SEEK_END)
        data = _read_fully(stream, 1 << 20)
    copy.flush()
    return _on_disk(copy, name)
