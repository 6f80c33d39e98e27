"""Audio as callers hand it in, and as the front end takes it."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, BinaryIO, TypeAlias

from numpy.typing import ArrayLike

from voxprint.arrays import Floats


@dataclass(frozen=True, eq=False)
class Audio:
    """An array of samples with its rate in Hz.

    The array is (samples,), (samples, channels) or (channels, samples), of integers or floats at any scale.
    """

    samples: ArrayLike
    rate: int


@dataclass(frozen=True, eq=False)
class Sound:
    """A decoded mono recording. Its samples may be the caller's own array, so they are never written to."""

    samples: Floats  # (samples,) float32, full scale 1.0
    rate: int
    name: str = "audio"
    clipped: float = 0.0  # the share of source samples stuck at the extremes
    source_rate: int = 0
    channels: int = 1  # of the source
    coding: str = "float32"

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


AudioSource: TypeAlias = str | os.PathLike[str] | bytes | BinaryIO | Audio | Sound
BYTES = (bytes, bytearray, memoryview)

# So many pieces, each so short, are a stream's packets and not an enrolment's takes.
_MANY_PACKETS = 16
_PACKET_SIZE = 4096  # bytes or samples


def each_source(audio: Any) -> Iterable[AudioSource]:
    """One recording or a collection of them, as a collection. Names, bytes, files and arrays iterate too."""
    return audio if isinstance(audio, Iterable) and not _is_one_recording(audio) else [audio]


def _is_one_recording(audio: object) -> bool:
    if isinstance(audio, list | tuple):
        return len(audio) >= _MANY_PACKETS and all(map(_is_packet, audio))
    return isinstance(audio, (str, *BYTES)) or hasattr(audio, "read") or hasattr(audio, "shape")


def _is_packet(piece: object) -> bool:
    if isinstance(piece, Audio):
        return getattr(piece.samples, "size", math.inf) <= _PACKET_SIZE
    return isinstance(piece, BYTES) and len(piece) <= _PACKET_SIZE
