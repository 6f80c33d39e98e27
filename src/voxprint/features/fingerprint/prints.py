"""A fingerprint, and its stored form: the quadrant of each band's phase advance, 64 bits every 68 ms.

The bytes are a version, the number of pieces, each piece's frames (all uint32), and then the frames.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voxprint.arrays import Floats
from voxprint.audio import resample
from voxprint.features.fingerprint.phases import (
    BITS,
    FRAME_SECONDS,
    RATES,
    STEPS,
    frame_count,
    phase_advances,
)
from voxprint.features.vad import sounding
from voxprint.machine import scratch

VERSION = 1
FRAME_BYTES = BITS // 8
_NUMBER = np.dtype("<u4")
_BLOCK_FRAMES = 128  # are measured at once, and share a floor
_RUN = 12  # steps
_FLOOR = 1.5  # times a band's power in its quietest eighth of runs
_TINY = np.float32(1e-20)
_ONES = np.ones(BITS, np.float32)
_CLOSING = (1, 2, 4, 8, 16, 32)  # shifts that add up to a window of 1.1 s
_FAINT = 0.02  # a step with this share of the power around it counts half
_SHORTEST_END = 22  # frames; a shorter opening or ending would seldom be found
_SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32) * 2 - 1


@dataclass(frozen=True, slots=True, eq=False)
class Detail:
    """What only the audio gives, and a search for it needs. It is never stored."""

    votes: Floats  # (steps, BITS): each bit's sign, times its weight. Loud bands weigh most.
    weights: Floats  # (steps,): the sum of a step's weights, from 0 in a pause to 1
    deviations: Floats  # (steps,): of its votes' sum against random bits
    powers: Floats  # (steps,)
    start: float  # the time of the first step, in seconds
    end: float


@dataclass(frozen=True, slots=True, eq=False)
class Fingerprint:
    """One or more pieces of sound. The bits cannot be played back."""

    bits: NDArray[np.uint8]  # (frames, FRAME_BYTES)
    lengths: tuple[int, ...]  # of each piece, in frames
    detail: Detail | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fingerprint) and self.to_bytes() == other.to_bytes()

    def __hash__(self) -> int:
        return hash(self.to_bytes())

    @property
    def seconds(self) -> float:
        return self.detail.end - self.detail.start if self.detail else len(self.bits) * FRAME_SECONDS

    @classmethod
    def join(cls, parts: Iterable["Fingerprint"]) -> "Fingerprint":
        """Several takes as one reference."""
        parts = list(parts)
        bits = np.concatenate([np.empty((0, FRAME_BYTES), np.uint8), *(part.bits for part in parts)])
        return cls(bits, tuple(length for part in parts for length in part.lengths))

    def to_bytes(self, most_bytes: int | None = None) -> bytes:
        """If it needs over `most_bytes`, the middles of the longest pieces are left out."""
        kept = self if most_bytes is None or _size(self.lengths) <= most_bytes else self._ends(most_bytes)
        return np.array([VERSION, len(kept.lengths), *kept.lengths], _NUMBER).tobytes() + kept.bits.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Fingerprint":
        """Raises ValueError if `data` is damaged, or of another version."""
        numbers = np.frombuffer(data, _NUMBER, len(data) // _NUMBER.itemsize)
        if len(numbers) < 2:
            raise ValueError("the audio fingerprint is cut short")
        if numbers[0] != VERSION:
            raise ValueError(f"the audio fingerprint has version {numbers[0]}, not {VERSION}")
        lengths = tuple(numbers[2 : 2 + int(numbers[1])].tolist())
        if len(lengths) != numbers[1] or 0 in lengths or _size(lengths) != len(data):
            raise ValueError("the audio fingerprint's length does not match its header")
        return cls(numbers[2 + len(lengths) :].view(np.uint8).reshape(-1, FRAME_BYTES), lengths)

    def _ends(self, most_bytes: int) -> "Fingerprint":
        """Equal openings and endings, where prompts lie. Of too many pieces, the latest."""
        room = most_bytes - _size(())
        if room < 0:
            raise ValueError(f"an audio fingerprint needs at least {_size(())} bytes, not {most_bytes}")
        headers = 2 * _NUMBER.itemsize
        count = min(len(self.lengths), max(1, room // (2 * _SHORTEST_END * FRAME_BYTES + headers)))
        lengths = self.lengths[-count:]
        frames = max(0, room - count * headers) // FRAME_BYTES
        shares = [0] * count
        for done, index in enumerate(sorted(range(count), key=lengths.__getitem__)):
            shares[index] = min(lengths[index], frames // (count - done))
            frames -= shares[index]
        pieces = []
        whole = np.split(self.bits, np.cumsum(self.lengths[:-1], dtype=int))[-count:]
        for bits, share in zip(whole, shares, strict=True):
            ending = 0 if share == len(bits) else share // 2
            pieces += [bits[: share - ending], bits[len(bits) - ending :]]
        return Fingerprint.join(Fingerprint(bits, (len(bits),)) for bits in pieces if len(bits))


def _size(lengths: tuple[int, ...]) -> int:
    return (2 + len(lengths)) * _NUMBER.itemsize + sum(lengths) * FRAME_BYTES


def signs(bits: NDArray[np.uint8]) -> Floats:
    """Each bit as 1 or -1; (frames, bits). The next call overwrites it."""
    out = scratch("products", *bits.shape, 8)
    return _SIGNS.take(bits, axis=0, out=out, mode="clip").reshape(len(bits), -1)


def _loudness(powers: Floats) -> Floats:
    """From 0 to 1. A gap between louder sounds weighs little; a soft prompt beside one weighs in full.

    The level is a morphological closing: the least of the maxima of the windows that hold a step.
    """
    reach = sum(_CLOSING)
    level = np.zeros(len(powers) + 2 * reach, np.float32)
    level[reach:-reach] = powers
    for extreme in (np.maximum, np.minimum):
        for apart in _CLOSING:
            level = extreme(level[apart:], level[:-apart])
    return powers / (powers + _FAINT * level + _TINY)


def _vote(advances: NDArray[np.complex64], votes: Floats) -> tuple[Floats, Floats]:
    """Fill `votes`, at any scale. Returns each step's power, and its power above the steady background.

    Hum would match itself at any time and in any recording, so each band's floor is taken off.
    """
    sizes = np.abs(advances)
    sizes += _TINY
    runs = sizes[: len(sizes) // _RUN * _RUN].reshape(-1, _RUN, sizes.shape[1])
    floor = np.sort(_ONES[:_RUN] @ runs, axis=0)[len(runs) // 8] * (_FLOOR / _RUN) if len(runs) else 0
    excess = sizes - floor
    np.maximum(excess, 0, out=excess)
    mean = _ONES[: BITS // 2] / (BITS // 2)
    powers, above = sizes @ mean, excess @ mean
    excess /= excess + (above[:, None] + _TINY)  # a band weighs by its power, until that passes the mean
    excess /= sizes
    np.multiply(advances, excess, out=votes.view(np.complex64))
    return powers, above


def fingerprint(samples: Floats, rate: int) -> Fingerprint:
    """Of (samples,). Only the telephone band is used, so any rate matches any other."""
    if rate not in RATES:
        samples, rate = resample(samples, rate, RATES[0]), RATES[0]
    trimmed = sounding(samples)
    samples, start = np.ascontiguousarray(samples[trimmed], np.float32), trimmed.start / rate
    frames = frame_count(len(samples), rate)
    bits = np.empty((frames, FRAME_BYTES), np.uint8)
    votes = np.empty((frames * STEPS, BITS), np.float32)
    powers, above, sums = np.empty((3, frames * STEPS), np.float32)
    blocks = -(-frames // _BLOCK_FRAMES)
    for index in range(blocks):
        first, last = frames * index // blocks, frames * (index + 1) // blocks
        steps = slice(first * STEPS, last * STEPS)
        advances = phase_advances(samples, rate, steps.start, steps.stop - steps.start)
        bits[first:last] = np.packbits(advances[::STEPS].view(np.float32) > 0).reshape(-1, FRAME_BYTES)
        powers[steps], above[steps] = _vote(advances, votes[steps])
        sums[steps] = np.abs(votes[steps]) @ _ONES
    weights = _loudness(above) * above / powers
    votes *= (weights / (sums + _TINY))[:, None]
    detail = Detail(
        votes, weights, np.sqrt(np.vecdot(votes, votes)), powers, start, start + len(samples) / rate
    )
    return Fingerprint(bits, (frames,) if frames else (), detail)
