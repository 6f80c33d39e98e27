"""NIST SPHERE compressed with shorten, as LDC's speech corpora are.

FFmpeg decodes shortened PCM, but not the shortened mu-law of telephone corpora. The stream is a run of
Rice-coded commands; most predict one channel's next block from its past and add the residuals.
"""

from collections.abc import Iterator

import numpy as np

from voxprint.arrays import Floats, Ints
from voxprint.audio.decoders.content import Content
from voxprint.audio.decoders.headers import SphereHeader
from voxprint.audio.decoders.track import Track, damaged, to_float, trimmed
from voxprint.compiling import compiled
from voxprint.errors import AudioError

_DIFF0, _DIFF1, _DIFF2, _DIFF3, _QUIT, _BLOCK_SIZE, _SHIFT, _LPC, _ZERO, _VERBATIM = range(10)
_OLD_ULAW, _PCM_BIG, _PCM_LITTLE, _ULAW = 0, 3, 5, 8  # sample types
_POLYNOMIALS = np.array([[0, 0, 0], [1, 0, 0], [2, -1, 0], [3, -3, 1]])
_RUNNING, _ENDED, _BROKEN = range(3)

_MOST_BLOCK = 8192  # frames; encoders use 256
_MOST_HISTORY = 64
_WINDOW = 1 << 21  # bytes read at a time; no round of blocks takes half of it


class ShortenTrack(Track):
    def __init__(self, content: Content, header: SphereHeader) -> None:
        self._content, self._frames = content, header.frames or 1 << 62
        self._offset = header.size + 5
        self._version = int.from_bytes(content.read(header.size + 4, 1))
        data, at, values = self._window(self._offset), 0, []
        for _ in range(6):
            value, at = _number(data, at)
            values.append(value)
        self._type, channels, self._block, order, self._means, skipped = values
        self._history = max(3, order)
        if self._version not in (1, 2) or self._type not in (_OLD_ULAW, _PCM_BIG, _PCM_LITTLE, _ULAW):
            raise AudioError(f"{content.name}: this kind of shorten is not supported. Convert it to WAV.")
        if not (channels and 0 < self._block <= _MOST_BLOCK and max(values[3:]) <= _MOST_HISTORY):
            raise damaged(content.name, "its shorten header is wrong")
        for _ in range(skipped):
            _, at = _unsigned(data, at, 7)
        self._first_bit = at
        super().__init__(content.name, header.rate, channels, "shorten")

    def blocks(self, first: int, count: int) -> Iterator[Floats]:
        return trimmed(self._decode(), first, max(0, min(count, self._frames - first)))

    def reaches(self, frame: int) -> bool:
        """There is no index, but decoding without keeping anything is quick."""
        return frame < self._frames and next(self.blocks(frame, 1), None) is not None

    def _window(self, offset: int) -> Ints:
        return np.frombuffer(self._content.read(offset, _WINDOW), np.uint8)

    def _decode(self) -> Iterator[Floats]:
        table = _ulaw_table(self._type) if self._type in (_OLD_ULAW, _ULAW) else np.empty((0, 0), np.int16)
        past = np.zeros((self.channels, self._history), np.int64)
        means = np.zeros((self.channels, self._means), np.int64)
        offset, at, block, shift, status = self._offset, self._first_bit, self._block, 0, _RUNNING
        while status == _RUNNING:
            offset, at = offset + at // 8, at % 8
            data = self._window(offset)
            self._content.check()
            out = np.empty((self.block_frames + _MOST_BLOCK, self.channels), np.int16)
            status, count, at, block, shift = _rounds(
                data, at, block, shift, self._version, past, means, table, out
            )
            cut_short = len(data) < _WINDOW and at > 8 * len(data)
            if status == _BROKEN and not cut_short:
                raise damaged(self.name, "its shorten stream breaks off")
            yield to_float(out[:count])


def _ulaw_table(sample_type: int) -> Ints:
    """(shifts, 257): the linear sample for each coded value from -129 to 127.

    Values count mu-law levels outward from zero. Under a shift, they count only the levels that
    span a multiple of 2**shift, in units of the finest step.
    """
    segment, step = np.divmod(np.arange(128), 16)
    linear = ((8 * step + 132) << segment) - 132
    starts, widths = ((16 + step) << segment) - 16, 1 << segment
    values = np.arange(-129, 128)
    ranks = np.abs(values + (values < 0) if sample_type == _ULAW else values)  # there, -1 is minus zero
    if sample_type == _OLD_ULAW:
        ranks[values == -128] = 0
    rows = [linear[-starts % (1 << shift) < widths].take(ranks, mode="clip") for shift in range(13)]
    return np.asarray(np.sign(values) * rows, np.int16)


@compiled
def _bit(data: Ints, at: int) -> int:
    """Past the end every bit is 1, which ends any code."""
    return (np.int64(data[at >> 3]) >> (7 - (at & 7))) & 1 if at >> 3 < len(data) else 1  # type: ignore[return-value]


@compiled
def _unsigned(data: Ints, at: int, bits: int) -> tuple[int, int]:
    """A Rice code at bit `at`, and the bit after it."""
    value = 0
    while not _bit(data, at + value):
        value += 1
    at += value + 1
    for index in range(bits):
        value = value << 1 | _bit(data, at + index)
    return value, at + bits


@compiled
def _signed(data: Ints, at: int, bits: int) -> tuple[int, int]:
    value, at = _unsigned(data, at, bits + 1)
    return (value >> 1) ^ -(value & 1), at


@compiled
def _number(data: Ints, at: int) -> tuple[int, int]:
    bits, at = _unsigned(data, at, 2)
    return _unsigned(data, at, min(bits, 32))


@compiled
def _mean(values: Ints, version: int) -> int:
    total = values.sum() + (len(values) // 2 if version > 1 else 0)
    return int(total / len(values)) if len(values) else 0  # towards zero, as in C


@compiled
def _predict(data: Ints, at: int, command: int, mean: int, version: int, line: Ints, history: int) -> int:
    """Fill `line` after its `history` past samples. Returns the next bit, or -1 if the block is wrong."""
    bits, at = _unsigned(data, at, 3)
    order, scale, bias = command, 0, mean if command == _DIFF0 else 0
    if command == _LPC:
        order, at = _unsigned(data, at, 2)
        scale, bias = 5, 32 if version > 1 else 0
    if bits > 24 or order > history:
        return -1
    weights = np.empty(order, np.int64)
    for lag in range(order):
        if command == _LPC:
            weights[lag], at = _signed(data, at, 5)
            line[history - 1 - lag] -= mean
        else:
            weights[lag] = _POLYNOMIALS[command, lag]
    for index in range(history, len(line)):
        prediction = bias
        for lag in range(order):
            prediction += weights[lag] * line[index - 1 - lag]
        residual, at = _signed(data, at, bits)
        line[index] = residual + (prediction >> scale)
    if command == _LPC:
        for index in range(history, len(line)):
            line[index] += mean
    return at


@compiled
def _rounds(
    data: Ints, at: int, block: int, shift: int, version: int, past: Ints, means: Ints, table: Ints, out: Ints
) -> tuple[int, int, int, int, int]:
    """Decode a block of each channel in turn into `out`, until it is full or half the window is used.

    Returns the status, the frames written, and the new `at`, `block` and `shift`.
    """
    channels, history = past.shape
    line = np.empty(history + _MOST_BLOCK, np.int64)
    count = channel = 0
    while channel or (count + _MOST_BLOCK <= len(out) and at < 4 * _WINDOW):
        command, at = _unsigned(data, at, 2)
        if command > _VERBATIM or at > 8 * len(data):
            return _BROKEN, count, at, block, shift
        if command == _QUIT:
            return _ENDED, count, at, block, shift
        if command == _BLOCK_SIZE:
            block, at = _number(data, at)
            if channel or not 0 < block <= _MOST_BLOCK:
                return _BROKEN, count, at, block, shift
        elif command == _SHIFT:
            shift, at = _unsigned(data, at, 2)
            shift = min(shift, 32)
        elif command == _VERBATIM:
            length, at = _unsigned(data, at, 5)
            for _ in range(min(length, len(data))):
                _, at = _unsigned(data, at, 8)
        else:
            for index in range(history + block):
                line[index] = past[channel, index] if index < history else 0
            if command != _ZERO:
                mean = _mean(means[channel], version) >> (shift if version > 1 else 0)
                at = _predict(data, at, command, mean, version, line[: history + block], history)
            samples = line[history : history + block]
            if not 0 <= at <= 8 * len(data) or not _store(samples, shift, table, out[count:, channel]):
                return _BROKEN, count, at, block, shift
            for index in range(history):
                past[channel, index] = line[block + index]
            for index in range(means.shape[1] - 1):
                means[channel, index] = means[channel, index + 1]
            if means.shape[1]:
                means[channel, -1] = _mean(samples, version) << (shift if version > 1 else 0)
            channel = (channel + 1) % channels
            count += 0 if channel else block
    return _RUNNING, count, at, block, shift


@compiled
def _store(samples: Ints, shift: int, table: Ints, out: Ints) -> bool:
    """Undo the shift. Shorten has no checksum, but damage soon sends the samples out of range."""
    for index, value in enumerate(samples):
        if len(table) and -129 <= value < 128:
            out[index] = table[min(shift, len(table) - 1), value + 129]
        elif not len(table) and -32768 <= value << shift < 32768:
            out[index] = value << shift
        else:
            return False
    return True
