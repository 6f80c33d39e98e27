"""Find the file that a list names, whichever system the list was written on."""

import os
import unicodedata
from collections.abc import Hashable
from pathlib import Path

from voxprint.corpus.ids import canonical
from voxprint.corpus.problems import BadEntry, quoted


def find_file(name: str, *folders: Path) -> Path | None:
    """Under each of `folders` in turn; also with slashes for backslashes, and accents stored apart."""
    has_one_spelling = name.isascii() and "\\" not in name
    for folder in folders:
        path = folder / name
        if is_file(path):
            return path
        if not has_one_spelling and is_file(path := _as_stored(name, folder)):
            return path
    return None


def _as_stored(name: str, folder: Path) -> Path:
    path = folder
    for step in Path(canonical(name)).parts:
        path /= step if os.path.lexists(path / step) else unicodedata.normalize("NFD", step)
    return path


def require_file(name: str, *folders: Path) -> Path:
    if path := find_file(name, *folders):
        return path
    raise BadEntry(f"no such file: {quoted(name)}. Paths count from {folders[0].absolute()}.")


def is_file(path: Path) -> bool:
    # Unlike Path.is_file, this is also false for a name that is too long or lies in a closed folder.
    return os.path.isfile(path)  # noqa: PTH113


def identity(path: Path) -> Hashable:
    """Equal for all the names and links of one file."""
    try:
        status = path.stat()
    except OSError:
        return path.absolute()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
