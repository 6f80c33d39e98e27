"""Cutting out a prompt that was played into several of an enrolment's recordings.

Its voice would join the voiceprint, and then match every stranger's call that has the same prompt.
Playback is told from a person who repeats a phrase by its phase: nobody says the same waveform twice.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from voxprint.arrays import Bools, Floats
from voxprint.audio import Sound, resample
from voxprint.features.frontend import FrontEnd
from voxprint.recipe.settings import Features

RATE, FRAME = 8000, 256
OPENING_SECONDS = 8  # where a prompt is looked for
LONGEST_SECONDS = 120
NEIGHBOURS = 3  # each recording is compared with so many before it
PEAKS = 3  # of the correlation; a shared noise may have the first
SURE_PEAK = 12.0  # standard deviations
IN_STEP = 0.5  # the cosine between two frames' waveforms
FEWEST_FRAMES, LONGEST_GAP, MARGIN = 10, 12, 4  # frames
CLEAR = 8  # times the power of the pauses
LEAST_REST = 0.2  # of two openings' clear frames, the share that must not be playback


class _Opening(NamedTuple):
    samples: Floats
    floor: float  # the power of a pause
    spectrum: np.ndarray  # under 2 kHz, with all frames and frequencies levelled so that a faint prompt shows


def _unit(spectra: np.ndarray) -> np.ndarray:
    return np.asarray(spectra * (1 / (np.abs(spectra) + np.float32(1e-20))))


def _frames(samples: Floats) -> Floats:
    return samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)


def _powers(samples: Floats) -> Floats:
    """Of each frame, without hum."""
    slopes = np.diff(_frames(samples))
    return np.asarray(np.vecdot(slopes, slopes))


def _prepare(samples: Floats, size: int) -> _Opening:
    powers = _powers(samples)
    ordered = np.sort(np.append(powers, 0))
    floor = float(max(ordered[-1] * 1e-6, ordered[len(ordered) // 10], 1e-30))
    levelled = _frames(samples) / np.sqrt(powers + CLEAR * floor)[:, None]
    return _Opening(samples, floor, _unit(np.fft.rfft(levelled.ravel(), size)[: size // 4 + 1]))


def _lags(one: _Opening, other: _Opening) -> Iterator[int]:
    """The samples by which a sound that both have comes later in `one`."""
    strengths = np.square(np.fft.irfft(one.spectrum * other.spectrum.conj()))
    least, size = SURE_PEAK**2 * strengths.mean(), len(strengths)
    for _ in range(PEAKS):
        if strengths[peak := int(strengths.argmax())] <= least:
            return
        strengths[np.arange(peak - 16, peak + 17) % size] = 0
        yield 2 * (peak if peak < size // 2 else peak - size)


def _in_step(left: Floats, right: Floats, clear: Bools) -> Bools:
    """Which of the `clear` frames have one waveform on both sides."""
    one, other = (np.fft.rfft(_frames(side)[clear] * np.hanning(FRAME))[:, 8:100] for side in (left, right))
    lengths = np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1)
    products = one * other.conj() / (lengths[:, None] + 1e-30)
    # Two lines shift each frequency's phase differently, but alike in every frame. None vouches for itself.
    found = clear.copy()
    found[clear] = np.vecdot(_unit(products.sum(axis=0) - products), products).real > IN_STEP
    return found


def _played_back(pair: tuple[_Opening, _Opening], starts: tuple[int, int]) -> list[tuple[int, int]]:
    """Spans of samples, counted from each one's start, that are mostly one sound."""
    length = min(len(side.samples) - start for side, start in zip(pair, starts, strict=True))
    left, right = (side.samples[start:][: max(0, length)] for side, start in zip(pair, starts, strict=True))
    powers = _powers(left), _powers(right)
    clear = [own > CLEAR * side.floor for own, side in zip(powers, pair, strict=True)]
    found = np.flatnonzero(_in_step(left, right, clear[0] & clear[1]))
    spans, rest = [], clear[0] | clear[1]
    sounding = np.count_nonzero(rest)
    for burst in np.split(found, np.flatnonzero(np.diff(found) > LONGEST_GAP) + 1):
        if len(burst) >= FEWEST_FRAMES:
            first, last = max(0, burst[0] - MARGIN), burst[-1] + 1 + MARGIN
            rest[first:last] = False
            if all(own[burst].sum() > own[burst[0] : burst[-1] + 1].sum() / 3 for own in powers):
                spans.append((first * FRAME, last * FRAME))
    # With nothing else in them, the two are one recording given twice, or overlapping parts of one.
    return spans if np.count_nonzero(rest) >= LEAST_REST * sounding else []


@cache
def _front_end() -> FrontEnd:
    return FrontEnd([Features()])


def _is_voice(samples: Floats) -> bool:
    sound = _front_end().analyse(samples)
    return sound is not None and _front_end().is_voice(sound)


def is_searched(sound: Sound) -> bool:
    """In a longer recording, a prompt is too small a share to matter."""
    return sound.seconds <= LONGEST_SECONDS


def opening(sound: Sound) -> Floats:
    """The samples in which a prompt is looked for, at RATE."""
    return np.array(resample(sound.samples[: OPENING_SECONDS * sound.rate], sound.rate, RATE))


def find_prompts(openings: Sequence[Floats]) -> list[list[slice]]:
    """Of each `opening` of one enrolment, the spans that are a voice played back into another as well."""
    size = 1 << max([FRAME, *map(len, openings)]).bit_length()
    recent: deque[tuple[int, _Opening]] = deque(maxlen=NEIGHBOURS)
    found: list[list[slice]] = [[] for _ in openings]
    for later, samples in enumerate(openings):
        other = _prepare(samples, size)
        for earlier, one in recent:
            for lag in _lags(one, other):
                starts = max(lag, 0), max(-lag, 0)
                for first, last in _played_back((one, other), starts):
                    spans = [slice(start + first, start + last) for start in starts]
                    if _is_voice(samples[spans[1]]):
                        found[earlier].append(spans[0])
                        found[later].append(spans[1])
        recent.append((later, other))
    return found


def without(sound: Sound, spans: Sequence[slice]) -> Sound:
    """Its name tells of the cut, which explains why what is left may be too little speech."""
    kept = np.ones(len(sound.samples), bool)
    for span in spans:
        kept[span.start * sound.rate // RATE : span.stop * sound.rate // RATE] = False
    return replace(sound, samples=sound.samples[kept], name=f"{sound.name} without its prompt")
