"""Tracks made of others: one after another, side by side, or at another rate."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import zip_longest

import numpy as np

from voxprint.audio.decoders.content import Content
from voxprint.audio.decoders.track import Block, Track, layout_changes, rebatched, to_float, trimmed
from voxprint.audio.resampling import resample_blocks

_ALL = 1 << 62  # frames
_OPENING_COST = 20_000  # opening a file takes about as long as decoding this many samples


class JoinedTrack(Track):
    """Whole files end to end, as one recording. One is open at a time."""

    def __init__(self, files: Sequence[Content], open_file: Callable[[Content], Track]) -> None:
        self._files, self._open_file = files, open_file
        with closing(open_file(files[0])) as first:
            super().__init__(first.name, first.rate, first.channels, first.coding)
            self.effort = first.effort
        self.overhead = _OPENING_COST * len(files)

    def blocks(self, first: int, count: int) -> Iterator[Block]:
        return rebatched(trimmed(self._decode(), first, count), self.block_frames)

    def _decode(self) -> Iterator[Block]:
        for file in self._files:
            with closing(self._open_file(file)) as track:
                if (track.rate, track.channels, track.effort) != (self.rate, self.channels, self.effort):
                    raise layout_changes(self.name)
                yield from track.blocks(0, _ALL)


class StackedTrack(Track):
    """A file's sound tracks as channels, at their highest rate. One that ends early goes on as silence."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        self._tracks = tracks
        rate, channels = max(track.rate for track in tracks), sum(track.channels for track in tracks)
        super().__init__(tracks[0].name, rate, channels, tracks[0].coding)

    def blocks(self, first: int, count: int) -> Iterator[Block]:
        frames = min(self.block_frames, count)
        each = [rebatched(blocks_at_rate(track, self.rate, first, count), frames) for track in self._tracks]
        for parts in zip_longest(*each):
            longest = max(len(part) for part in parts if part is not None)
            block = np.zeros((self.channels, longest), np.float32)
            channel = 0
            for track, part in zip(self._tracks, parts, strict=True):
                if part is not None:
                    block[channel : channel + track.channels, : len(part)] = to_float(part).T
                channel += track.channels
            yield block.T

    def reaches(self, frame: int) -> bool:
        return any(track.reaches(frame * track.rate // self.rate) for track in self._tracks)

    def close(self) -> None:
        for track in self._tracks:
            track.close()
        super().close()


def blocks_at_rate(track: Track, rate: int, first: int, count: int) -> Iterator[Block]:
    """As `track.blocks`, with the frames counted and given at `rate`."""
    if rate == track.rate:
        return track.blocks(first, count)
    blocks = track.blocks(first * track.rate // rate, count * track.rate // rate + 1)
    return trimmed(resample_blocks(map(to_float, blocks), track.rate, rate, track.channels), 0, count)
