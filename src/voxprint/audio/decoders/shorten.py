"""Shorten (T. Robinson, 1994), the lossless coding of LDC's speech corpora inside NIST SPHERE.

FFmpeg decodes shortened PCM, but not the shortened µ-law of telephone corpora. The stream is a run of
Rice-coded commands; most predict one channel's next block from its past and add the residuals.
"""

import hashlib
from collections.abc import Iterator
from functools import cache, lru_cache
from operator import mul
from typing import NamedTuple

import numpy as np

from voxprint.arrays import Ints
from voxprint.audio.decoders.content import Content
from voxprint.audio.decoders.track import Block, Track, damaged, rebatched, trimmed
from voxprint.audio.packets import ulaw_to_linear
from voxprint.errors import AudioError

MAGIC = b"ajkg"
_DIFF0, _DIFF1, _DIFF2, _DIFF3, _QUIT, _BLOCK_SIZE, _SHIFT, _LPC, _ZERO, _VERBATIM = range(10)
_OLD_ULAW, _PCM_BIG, _PCM_LITTLE, _ULAW = 0, 3, 5, 8  # sample types

_MAX_BLOCK = 8192  # frames; encoders use 256
_MAX_ORDER = 64
_MAX_WIDTH = 25  # bits of a residual, which then lie within four bytes
# Commands are slow, so a stream with too many is refused. Encoders give each 128 samples or more.
_SAMPLES_PER_COMMAND = 16
_SPARE_COMMANDS = 2000
_WINDOW = 1 << 16  # bytes read at a time for each channel, twice what the largest block takes


class _BrokenError(Exception):
    """Shorten has no checksum, but damage soon gives an impossible command or sample."""


class _RiceReader:
    """Rice codes from bit `at` of a window of the stream. Reading past its end is an IndexError."""

    def __init__(self, content: Content, at: int, size: int) -> None:
        data = content.read(at // 8, size)
        content.check()
        self.is_last = len(data) < size
        self._origin = at // 8 * 8  # the window's first bit; `_at` and `_end` count from it
        self._at, self._end = at % 8, 8 * len(data)
        ones = np.flatnonzero(np.unpackbits(np.frombuffer(data, np.uint8)).view(bool)).astype(np.int32)
        # For each bit, where the next 1 is. A memoryview is far quicker to index than an array.
        self._next_one = np.repeat(ones, np.diff(ones, prepend=-1)).data
        self._data = data + bytes(4)
        # For each byte, the 32 bits that begin there.
        self._words = np.ndarray(len(data) + 1, ">u4", self._data, strides=(1,)).astype(np.int64)

    @property
    def at(self) -> int:
        return self._origin + self._at

    def unsigned(self, width: int) -> int:
        """The high part in unary, as zeros ended by a one, and then `width` low bits."""
        start, one = self._at, self._next_one[self._at]
        self._advance_to(one + 1 + width)
        low = int.from_bytes(self._data[one // 8 : (self._at + 7) // 8]) >> (-self._at % 8)
        return (one - start) << width | low & ((1 << width) - 1)

    def number(self) -> int:
        """An unsigned code that is preceded by its own width."""
        return self.unsigned(min(self.unsigned(2), 32))

    def signed(self, width: int, count: int) -> Ints:
        """(count,) codes whose lowest bit is the sign. Only finding where each ends is not vectorised."""
        one = self._next_one[self._at]
        following = self._next_one[width + 1 :]  # from the 1 of a code to the 1 of the next
        ones = np.array([self._at - width - 1, one, *[one := following[one] for _ in range(count - 1)]])
        self._advance_to(one + 1 + width)
        high = ones[1:] - ones[:-1] - (width + 1)
        starts = ones[1:] + 1  # of the low bits
        low = self._words[starts >> 3] >> (32 - width - (starts & 7)) & ((1 << width) - 1)
        values: Ints = high << width | low
        return (values >> 1) ^ -(values & 1)

    def _advance_to(self, at: int) -> None:
        if at > self._end:
            raise IndexError
        self._at = at


class _Channel(NamedTuple):
    past: list[int]  # the last samples
    means: list[int]  # of the last blocks


class _State(NamedTuple):
    """All that decoding depends on, between one block of every channel and the next."""

    at: int  # in bits
    frame: int
    commands: int  # read so far
    block: int  # frames
    shift: int  # low bits that are zero in every sample, and so not coded
    channels: list[_Channel]


@lru_cache(maxsize=16)
def _resume_points(digest: bytes) -> dict[int, _State]:
    """States met in a file, by frame. Shorten has no index, and a corpus cuts many segments from one call."""
    return {}


class ShortenTrack(Track):
    effort = 16

    def __init__(self, content: Content, rate: int, frames: int) -> None:
        """`content` is the stream alone. Its container gives the `rate`, and the `frames` or 0 if unknown."""
        self._content, self._frames = content, frames or 1 << 62
        self._version = int.from_bytes(content.read(len(MAGIC), 1))
        reader = _RiceReader(content, 8 * (len(MAGIC) + 1), 1024)
        try:
            self._type, channels, block, order, means, skipped = (reader.number() for _ in range(6))
            if self._version not in (1, 2) or self._type not in (_OLD_ULAW, _PCM_BIG, _PCM_LITTLE, _ULAW):
                raise AudioError(f"{content.name}: this kind of shorten is not supported. Convert it to WAV.")
            if not channels or max(order, means) > _MAX_ORDER:
                raise _BrokenError
            for _ in range(skipped):
                reader.unsigned(7)
        except (IndexError, _BrokenError):
            raise damaged(content.name, "its shorten header is wrong") from None
        super().__init__(content.name, rate, channels, "shorten")
        silent = _Channel(past=[0] * max(3, order), means=[0] * means)
        self._start = _State(
            reader.at, frame=0, commands=0, block=block, shift=0, channels=[silent] * channels
        )

    def blocks(self, first: int, count: int) -> Iterator[Block]:
        points = _resume_points(self._digest()) if first else {}
        earlier = [frame for frame in list(points) if frame <= first]  # a copy, as another thread may add
        state = points[max(earlier)] if earlier else self._start
        count = max(0, min(count, self._frames - first))
        return rebatched(trimmed(self._decode(state, points), first - state.frame, count), self.block_frames)

    def _digest(self) -> bytes:
        digest = hashlib.sha256()
        for at in range(0, self._content.size, 1 << 20):
            digest.update(self._content.read(at, 1 << 20))
        return digest.digest()

    def _decode(self, state: _State, points: dict[int, _State]) -> Iterator[Block]:
        """Read a window at a time, and add the state at the start of each to `points`."""
        while True:
            points[state.frame] = state
            window_start = state.at
            reader = _RiceReader(self._content, window_start, _WINDOW * self.channels)
            try:
                while step := self._next_frames(reader, state):
                    frames, state = step
                    yield frames
                return
            except IndexError:  # the window is used up
                if reader.is_last:
                    return  # the file was cut short
                if state.at == window_start:  # no real block is larger than a window
                    raise self._broken() from None
            except _BrokenError:
                raise self._broken() from None

    def _broken(self) -> AudioError:
        return damaged(self.name, "its shorten stream breaks off")

    def _next_frames(self, reader: _RiceReader, state: _State) -> tuple[Block, _State] | None:
        """A block of every channel and the state after it, or None at the stream's end."""
        block, shift, commands = state.block, state.shift, state.commands
        columns: list[Ints] = []
        channels: list[_Channel] = []
        while len(columns) < self.channels:
            command = reader.unsigned(2)
            commands += 1
            if commands > _SPARE_COMMANDS + state.frame * self.channels // _SAMPLES_PER_COMMAND:
                raise _BrokenError
            if command == _QUIT:
                return None
            if command == _BLOCK_SIZE and not columns:
                block = reader.number()
            elif command == _SHIFT:
                shift = min(reader.unsigned(2), 16)
            elif command == _VERBATIM:
                for _ in range(reader.unsigned(5)):
                    reader.unsigned(8)
                    commands += 1
            elif command in (_DIFF0, _DIFF1, _DIFF2, _DIFF3, _LPC, _ZERO) and 0 < block <= _MAX_BLOCK:
                values, channel = self._predict(reader, command, block, shift, state.channels[len(columns)])
                columns.append(self._to_samples(values, shift))
                channels.append(channel)
            else:
                raise _BrokenError
        after = _State(reader.at, state.frame + block, commands, block, shift, channels)
        return np.array(columns, np.int16).T, after

    def _predict(
        self, reader: _RiceReader, command: int, block: int, shift: int, channel: _Channel
    ) -> tuple[Ints, _Channel]:
        """One channel's (block,) coded values, and what its next block depends on."""
        past, means = channel
        rounds = self._version > 1  # version 2 rounds its sums, and keeps its means unshifted
        mean_shift = shift if rounds else 0
        mean = _mean(sum(means), len(means), rounds) >> mean_shift
        if command == _ZERO:
            values: Ints = np.zeros(block, np.int64)
        elif (width := reader.unsigned(3) + 1) > _MAX_WIDTH:
            raise _BrokenError
        elif command == _LPC:
            if (order := reader.unsigned(2)) > len(past):
                raise _BrokenError
            weights = reader.signed(6, order).tolist() if order else []
            centred = [value - mean for value in past]
            bias = 32 if rounds else 0
            values = _all_pole_filter(reader.signed(width, block), weights, centred, bias) + mean
        elif command == _DIFF0:
            values = reader.signed(width, block) + mean
        else:
            values = _integrated(reader.signed(width, block), past, order=command)
        past = (past + values[-len(past) :].tolist())[-len(past) :]
        if means:
            means = [*means[1:], _mean(int(values.sum()), block, rounds) << mean_shift]
        return values, _Channel(past, means)

    def _to_samples(self, values: Ints, shift: int) -> Ints:
        low, high = int(values.min()), int(values.max())
        if self._type in (_PCM_BIG, _PCM_LITTLE):
            if low << shift >= -32768 and high << shift < 32768:
                return values << shift
        elif low >= -129 and high < 128:
            return _ulaw_table(self._type, min(shift, 12)).take(values + 129)
        raise _BrokenError


def _mean(total: int, count: int, rounds: bool) -> int:
    if not count:
        return 0
    bias = count // 2 if rounds else 0
    return int((total + bias) / count)  # towards zero, as in C


def _integrated(differences: Ints, past: list[int], *, order: int) -> Ints:
    """Undo differences of order 1 to 3, which are the residuals of polynomial prediction."""
    third, second, last = past[-3:]
    for start in (last - 2 * second + third, last - second, last)[-order:]:
        differences[0] += start
        differences = differences.cumsum()
    return differences


def _all_pole_filter(residuals: Ints, weights: list[int], past: list[int], bias: int) -> Ints:
    """Undo linear prediction. The weights count 32nds, and each sum is rounded, so no library filter fits."""
    values = list(past)
    for residual in residuals.tolist():
        values.append(residual + ((bias + sum(map(mul, weights, reversed(values)))) >> 5))
        if abs(values[-1]) > 1 << 17:
            raise _BrokenError
    return np.array(values[len(past) :])


@cache
def _ulaw_table(sample_type: int, shift: int) -> Ints:
    """(257,): the linear sample for each coded value from -129 to 127.

    Values count µ-law levels outward from zero. Under a shift, they count only the levels that
    span a multiple of 2**shift, in units of the finest step.
    """
    levels = np.arange(128)
    segment, step = np.divmod(levels, 16)
    starts, widths = ((16 + step) << segment) - 16, 1 << segment
    spans_a_multiple = -starts % (1 << shift) < widths
    magnitudes = ulaw_to_linear(255 - levels)[spans_a_multiple]
    values = np.arange(-129, 128)
    ranks = np.abs(values + (values < 0) if sample_type == _ULAW else values)  # there, -1 is minus zero
    if sample_type == _OLD_ULAW:
        ranks[values == -128] = 0
    return np.asarray(np.sign(values) * magnitudes.take(ranks, mode="clip"), np.int16)
