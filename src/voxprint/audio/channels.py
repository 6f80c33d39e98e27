"""Choose a recording's clearest channel, and tell two talkers apart by inter-channel level differences (ILD).

Channels are compared by their levels over time in a few speech bands. One sound picked up twice keeps
a steady level difference in each band, whatever the gain, phase, microphone or small delay. With two
talkers the difference swings one way and then the other, even through crosstalk.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from voxprint.arrays import Bools, Floats
from voxprint.audio.decoders.track import Block, concatenated, to_float
from voxprint.audio.levels import finite_range
from voxprint.errors import ChannelError

_BAND_EDGES = np.array([150, 400, 700, 1100, 1600, 2300, 3400])  # Hz
_FRAME_SECONDS = 0.064
_ENOUGH_RATE = 22_050  # down to this a sum is filter enough: speech has next to nothing that would alias
_LEAKAGE = 1e-4  # of a frame's power; what a steady hum leaks into other bands flickers below this

# All in dB.
_SILENT = 100.0  # below the loudest channel: digital silence, which says nothing about the noise floor
_FAINT = 45.0  # below the loudest channel: not a talker
_ACTIVE = 10.0  # above the channel's noise floor
_CLEAN = 40.0  # above the noise floor: more makes a channel no better
_SIMILAR = 4.0  # channels this close in clarity or strength count as equal
_SWING = 7.0  # the most that one sound's level difference moves, in a reverberant room
# (frames later, dB lower): how a sound may still show in the other channel, by delay or reverberation.
_SPREAD = ((-1, 3.0), (1, 3.0), (2, 9.0), (3, 15.0))


class ChannelChooser:
    """Keeps only the band levels of the blocks that it measures: some 400 bytes a second for a channel."""

    def __init__(self, name: str, rate: int) -> None:
        self._name = name
        # A power of two, so that a decoder's block is usually a whole number of frames.
        self._decimation = 1 << max(0, (rate // _ENOUGH_RATE).bit_length() - 1)
        rate //= self._decimation
        size = 1 << round(np.log2(rate * _FRAME_SECONDS))
        self._frame_seconds = size / rate
        # Frames do not overlap, so the window is mostly flat: a sound must not hide between two of them.
        from_edge = np.minimum(np.arange(size), np.arange(size)[::-1]) + 0.5
        self._window = (np.sin(np.pi / 2 * np.minimum(8 * from_edge / size, 1)) ** 2).astype(np.float32)
        self._edges = np.round(_BAND_EDGES * size / rate).astype(int)
        self._levels: list[Floats] = []

    def measuring(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """The same blocks, each measured before it is passed on."""
        span = len(self._window) * self._decimation
        rest: list[Block] = []
        for block in blocks:
            samples = concatenated([*rest, block])
            if samples.dtype.kind == "f":
                finite_range(samples, self._name)
            whole = len(samples) // span * span
            rest = [samples[whole:]] if whole < len(samples) else []
            if whole:
                self._levels.append(self._band_levels(samples[:whole]))
            yield block

    def _band_levels(self, samples: Block) -> Floats:
        """(channels, bands, frames) in dB, from (samples, channels) that fill whole frames."""
        step, planes = self._decimation, to_float(samples).T
        summed = np.array(planes[:, ::step], order="C")
        for offset in range(1, step):
            summed += planes[:, offset::step]
        frames = summed.reshape(len(planes), -1, len(self._window))
        frames -= frames.mean(axis=2, keepdims=True)
        frames *= self._window
        spectra = np.fft.rfft(frames, norm="forward")[..., : self._edges[-1]]
        bins = np.square(np.abs(spectra), dtype=np.float64)
        power = np.add.reduceat(bins, self._edges[:-1], axis=2)
        power += _LEAKAGE * bins.sum(axis=2, keepdims=True) + 1e-90
        levels: Floats = (10 * np.log10(power)).astype(np.float32)
        return levels.transpose(0, 2, 1)

    def choose(self, *, check: bool = True) -> int:
        """The clearest channel so far. With `check`, a different sound in another is a ChannelError."""
        if not self._levels:
            return 0
        levels = np.concatenate(self._levels, axis=2)  # (channels, bands, frames)
        loudness = levels.max(axis=1)
        enough = self._frames_of_evidence(levels.shape[2])
        peaks = np.array([_nth_highest(row, enough) for row in loudness])
        floors = np.array([_noise_floor(channel, peaks.max() - _SILENT) for channel in levels])

        faint = peaks.max() - _FAINT
        clarity = np.where(peaks >= faint, np.minimum(peaks - floors.max(axis=1), _CLEAN), -np.inf)
        strength = np.where(clarity >= clarity.max() - _SIMILAR, peaks, -np.inf)
        best = int(np.argmax(strength >= strength.max() - _SIMILAR))  # the first of those as good as any

        if check:
            active = (levels > floors[:, :, None] + _ACTIVE) & (loudness > faint)[:, None]
            levels = np.maximum(levels, floors[:, :, None])  # a gated channel could not have shown less
            for other in set(range(len(levels))) - {best}:
                swings = _lead(levels[best], active[best], levels[other], enough)
                swings += _lead(levels[other], active[other], levels[best], enough)
                heard = np.count_nonzero(np.isfinite(swings))  # bands in which both rise above their noise
                if heard and 2 * np.count_nonzero(swings > _SWING) >= heard:
                    raise ChannelError(
                        f"{self._name}: channels {min(best, other)} and {max(best, other)} hold different "
                        "sounds, as the two sides of a call do. Choose the speaker's with --channel "
                        "(`channel` in Python, a list or a query), counted from 0."
                    )
        return best

    def _frames_of_evidence(self, frames: int) -> int:
        """More than a knock on one microphone, and less than a sentence however long the recording."""
        seconds = min(max(0.02 * frames * self._frame_seconds, 0.25), 0.8)
        return min(round(seconds / self._frame_seconds), frames)


def _nth_highest(values: Floats, n: int) -> float:
    return float(np.partition(values, -n)[-n])


def _noise_floor(levels: Floats, silent: float) -> Floats:
    """(bands,) from one channel's (bands, frames)."""
    sounding = levels[:, levels.max(axis=0) > silent]
    if not sounding.size:
        sounding = levels
    quiet = sounding.shape[1] // 10
    return np.partition(sounding, quiet, axis=1)[:, quiet]


def _lead(levels: Floats, active: Bools, other: Floats, enough: int) -> Floats:
    """(bands,): how far a channel's active frames rise above the other channel, for `enough` frames.

    For one sound this is at most the gain between the channels, so the two leads add up to zero or less.
    """
    spread = other.copy()
    for later, lower in _SPREAD:
        if later > 0:
            into, source = spread[:, later:], other[:, :-later]
        else:
            into, source = spread[:, :later], other[:, -later:]
        np.maximum(into, source - lower, out=into)
    return np.partition(np.where(active, levels - spread, -np.inf), -enough, axis=1)[:, -enough]
