"""What every decoder offers, and what is done alike to the blocks of each."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from voxprint.arrays import Floats
from voxprint.audio.limits import check_layout
from voxprint.errors import AudioError

BLOCK_SAMPLES = 1 << 19
# (frames, channels) in the decoder's own type, so that only the channel in use need be converted.
Block: TypeAlias = NDArray[Any]


class Track(ABC):
    """An open recording, which can be decoded any number of times."""

    resources: ExitStack | None = None  # closed with the track
    # What decoding counts against `max_samples`.
    effort = 1  # for each sample
    overhead = 0  # once, whatever the length

    def __init__(self, name: str, rate: int, channels: int, coding: str) -> None:
        check_layout(name, rate, channels)
        self.name, self.rate, self.channels, self.coding = name, rate, channels, coding
        self.block_frames = BLOCK_SAMPLES // channels

    @abstractmethod
    def blocks(self, first: int, count: int) -> Iterator[Block]:
        """Up to `count` frames from frame `first` on. No block is empty."""

    def reaches(self, frame: int) -> bool:
        """Whether that frame is there, found without decoding up to it. False if there is no telling."""
        return False

    def close(self) -> None:
        if self.resources:
            self.resources.close()


def to_float(samples: NDArray[Any]) -> Floats:
    """float32, with an integer type's range as -1 to 1. A float32 array is not copied."""
    if samples.dtype == np.float32:
        return samples
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore"):  # what overflows is refused as infinite
            return samples.astype(np.float32)
    half = 1 << (8 * samples.itemsize - 1)
    if samples.dtype.kind == "u":
        samples = (samples ^ half).view(f"i{samples.itemsize}")
    floats = samples.astype(np.float32)
    floats *= np.float32(1 / half)
    return floats


def trimmed(blocks: Iterable[Block], skip: int, count: int) -> Iterator[Block]:
    """Up to `count` frames of `blocks`, after the first `skip`."""
    for block in blocks:
        part = block[skip : skip + count]
        skip = max(0, skip - len(block))
        count -= len(part)
        if len(part):
            yield part
        if count <= 0:
            return


def rebatched(blocks: Iterable[Block], frames: int) -> Iterator[Block]:
    """The same frames in blocks of `frames`, and a shorter last one."""
    held: list[Block] = []
    count = 0
    for block in blocks:
        while len(block) >= frames - count:
            missing = frames - count
            yield concatenated([*held, block[:missing]])
            block = block[missing:]
            held, count = [], 0
        if len(block):
            held.append(block)
            count += len(block)
    if held:
        yield concatenated(held)


def concatenated(blocks: list[Block]) -> Block:
    """One block. A lone one is not copied, and those of different types become floats."""
    if len({block.dtype for block in blocks}) > 1:
        blocks = [to_float(block) for block in blocks]
    return np.concatenate(blocks) if len(blocks) > 1 else blocks[0]


def damaged(name: str, cause: str) -> AudioError:
    return AudioError(f"{name}: is damaged ({cause}). Copy or export it again.")


def layout_changes(name: str) -> AudioError:
    return AudioError(
        f"{name}: changes its sample rate or channels part-way, so it is damaged or several files joined. "
        "Export it again as one recording."
    )
