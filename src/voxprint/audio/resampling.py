"""Change the sample rate, at once or block by block."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from voxprint.arrays import Floats

_QUALITY = "HQ"  # flat to 0.9 of Nyquist; "LQ" is a fifth faster but 20 dB down there
_FILTER_REACH = 128  # samples at the lower rate


def resample(samples: Floats, from_rate: int, to_rate: int) -> Floats:
    """Resample (samples,) to float32 at `to_rate`."""
    resampler = Resampler(from_rate, to_rate)
    resampler.add(np.ascontiguousarray(samples, np.float32))
    return resampler.finish()


def resample_blocks(
    blocks: Iterable[Floats], from_rate: int, to_rate: int, channels: int
) -> Iterator[Floats]:
    """Float32 (frames, channels) blocks at another rate, keeping none of them. Some may be empty."""
    import soxr

    stream = soxr.ResampleStream(from_rate, to_rate, channels, quality=_QUALITY)
    for block in blocks:
        yield stream.resample_chunk(np.ascontiguousarray(block))
    yield stream.resample_chunk(np.empty((0, channels), np.float32), True)


class Resampler:
    """Takes contiguous float32 blocks and gives one array, holding little more than that array.

    The signal is extended with its first and last values. Against soxr's zeros, a DC offset
    would be a step, and ring like a click at each end.
    """

    def __init__(self, from_rate: int, to_rate: int) -> None:
        self._from_rate, self._to_rate = from_rate, to_rate
        self._count = 0
        self._latest: Floats = np.empty(0, np.float32)
        self._output = bytearray()  # grows in place, where joining blocks would double the memory
        self._stream = None
        if from_rate != to_rate:
            import soxr

            self._stream = soxr.ResampleStream(from_rate, to_rate, 1, quality=_QUALITY)
            # The margin is a whole number of samples at both rates, so cutting it off shifts nothing.
            common = math.gcd(from_rate, to_rate)
            steps = math.ceil(_FILTER_REACH * common / min(from_rate, to_rate))
            self._margin_in, self._margin_out = steps * from_rate // common, steps * to_rate // common

    def add(self, block: Floats) -> None:
        if not len(block):
            return
        if self._stream is None:
            self._output += self._latest.data  # one block behind, so that a lone block is never copied
        else:
            if not self._count:
                self._output += self._stream.resample_chunk(np.full(self._margin_in, block[0])).data
            self._output += self._stream.resample_chunk(block).data
        self._count += len(block)
        self._latest = block

    def finish(self) -> Floats:
        if not self._count:
            return self._latest
        if self._stream is None:
            if not self._output:
                return self._latest
            self._output += self._latest.data
            return np.frombuffer(self._output, np.float32)
        self._output += self._stream.resample_chunk(np.full(self._margin_in, self._latest[-1]), True).data
        length = max(1, round(self._count * self._to_rate / self._from_rate))
        return np.frombuffer(self._output, np.float32)[self._margin_out :][:length]
