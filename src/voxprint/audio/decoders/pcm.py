"""16-bit PCM WAV, which needs no decoder. Opening libsndfile costs more than reading a short file."""

from collections.abc import Iterator

import numpy as np

from voxprint.audio.decoders.content import Content
from voxprint.audio.decoders.track import Block, Track


class PcmTrack(Track):
    def __init__(self, samples: Content, rate: int, channels: int) -> None:
        """`samples` has no header: little-endian frames, of which the last may be cut short."""
        super().__init__(samples.name, rate, channels, "pcm_16")
        self._samples, self._frame_bytes = samples, 2 * channels

    def blocks(self, first: int, count: int) -> Iterator[Block]:
        last = first + count
        for at in range(first, last, self.block_frames):
            wanted = min(self.block_frames, last - at)
            data = self._samples.read(at * self._frame_bytes, wanted * self._frame_bytes)
            self._samples.check()
            if frames := len(data) // self._frame_bytes:
                yield np.ndarray((frames, self.channels), "<i2", data)
            if frames < wanted:
                return

    def reaches(self, frame: int) -> bool:
        return frame < self._samples.size // self._frame_bytes
