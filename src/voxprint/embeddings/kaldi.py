"""Kaldi's archives of vectors (ark, binary or text) and their indexes (scp). No command in them is run."""

import itertools
import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from voxprint.arrays import Floats

_KEY = re.compile(rb"(?:\s|\xef\xbb\xbf)*(\S+)[ \t]")  # an editor may have added a byte-order mark
# A vector, or a matrix of one row, of floats or doubles; and then its length.
_BINARY = re.compile(rb"\0B([FD])(?:V |M \x04\x01\0\0\0)\x04(.{4})", re.DOTALL)
_TEXT = re.compile(rb"\s*\[\s*([^\]\n]*)\s*\]")
_INDEX_LINE = re.compile(r"(\S+)\s+(.+):(\d+)")


def write_ark(file: BinaryIO, ids: Sequence[str], vectors: Floats) -> None:
    """Write (ids, size) as binary float vectors. An id must hold no white space."""
    header = b" \0BFV \x04" + struct.pack("<i", vectors.shape[1])
    for name, vector in zip(ids, vectors, strict=True):
        file.write(name.encode() + header + vector.astype("<f4").tobytes())


def read_ark(path: Path) -> Iterator[tuple[str, Floats]]:
    """Each id and vector. Anything else in the file is a ValueError."""
    data, position = path.read_bytes(), 0
    while key := _KEY.match(data, position):
        vector, position = _read_vector(data, key.end())
        yield key[1].decode(), vector
    if data[position:].strip():
        raise ValueError(f"no id and vector at byte {position:,}")


def read_scp(path: Path) -> Iterator[tuple[str, Floats]]:
    """Follow lines of `id archive:offset`. An archive that has moved is sought beside the index."""
    entries = []
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        if entry := _INDEX_LINE.fullmatch(line.strip()):
            entries.append((entry[2], int(entry[3]), entry[1]))
        elif line.strip():
            raise ValueError(f"line {number} is not `id archive:offset`")
    for archive, own in itertools.groupby(sorted(entries), key=lambda entry: entry[0]):
        places = Path(archive), path.parent / archive, path.parent / Path(archive).name
        if (found := next(filter(Path.is_file, places), None)) is None:
            raise ValueError(f"its archive {archive[:200]} is missing")
        data = found.read_bytes()
        yield from ((name, _read_vector(data, offset)[0]) for _, offset, name in own)


def _read_vector(data: bytes, position: int) -> tuple[Floats, int]:
    """The vector at `position`, and where it ends."""
    if text := _TEXT.match(data, position):
        return np.array(text[1].split(), float), text.end()
    if not (header := _BINARY.match(data, position)):
        if data[position : position + 4] in (b"\0BFM", b"\0BDM", b"\0BCM"):
            raise ValueError("it holds matrices of frames")
        raise ValueError(f"no vector at byte {position:,}")
    kind = np.dtype("<f4" if header[1] == b"F" else "<f8")
    size = int.from_bytes(header[2], "little")
    if (end := header.end() + size * kind.itemsize) > len(data):
        raise ValueError("it is cut short")
    return np.frombuffer(data, kind, size, header.end()), end
