"""From a decoded sound to the features of the speech in it, in the bands that it truly has."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from voxprint.arrays import Arrays, Floats
from voxprint.audio import Sound, resample
from voxprint.errors import NoSpeechError
from voxprint.features.cmvn import normalise
from voxprint.features.frontend import FrontEnd
from voxprint.features.quality import Quality, average
from voxprint.features.vad import sounding
from voxprint.features.voice import voice_margin
from voxprint.recipe.settings import BAND_RATES, WIDE, Features, Recipe


class UtteranceFeatures(Struct, frozen=True, dict=True):
    """One recording's speech in one band."""

    settings: tuple[Features, ...]  # of each system of the band
    raw: list[Floats]  # for each system: (frames, dimensions), before CMVN
    seconds: float
    quality: Quality
    times: Sequence[Floats] = ()  # for each system: (frames,) seconds. Training has no use for them.

    @cached_property
    def frames(self) -> list[Floats]:
        """For each system: (frames, dimensions), normalised."""
        return list(map(normalise, self.raw, self.settings))


def rows_between(count: int, start: float, end: float) -> tuple[int, int]:
    """The bounds of one or more of `count` frames. Shares of the length line up across systems."""
    first = min(round(count * start), count - 1)
    return first, max(round(count * end), first + 1)


def _opening(rows: Floats, share: float) -> Floats:
    """The first `share` of the rows, as a copy so that the rest is freed."""
    return rows[: int(len(rows) * share) + 1].copy() if share < 1 else rows


def _joined(stretches: list[list[Floats]]) -> list[Floats]:
    return stretches[0] if len(stretches) == 1 else list(map(np.concatenate, zip(*stretches, strict=True)))


class FeaturePipeline:
    def __init__(self, recipe: Recipe, voice_check: Arrays) -> None:
        """`voice_check` has the weights of the perceptron that tells a voice from other sounds."""
        self.recipe, self.voice_check = recipe, voice_check
        self.front_ends = {band: FrontEnd(recipe, band) for band in recipe.bands}
        self.rate = max(BAND_RATES[band] for band in recipe.bands)

    def extract(self, sound: Sound, band: str, *, check_voice: bool = True) -> UtteranceFeatures | None:
        """The speech in `band`, or None if the sound lacks that band. Raises NoSpeechError."""
        front_end, rate, vad = self.front_ends[band], BAND_RATES[band], self.recipe.vad
        if sound.rate < rate:
            return None
        trimmed = sounding(sound.samples)
        samples = sound.samples[trimmed]
        # A long recording is analysed in stretches, each with its own levels, and a share of each is kept.
        count = max(1, round(len(samples) / sound.rate / vad.stretch_seconds))
        share = min(1.0, vad.most_seconds / (count * vad.stretch_seconds))
        kept: list[list[Floats]] = []
        times: list[list[Floats]] = []
        qualities, lengths = [], []
        narrow = other = 0  # frames that lack the band, and that are no voice
        for index in range(count):
            start = len(samples) * index // count
            stretch = samples[start : len(samples) * (index + 1) // count]
            analysis = front_end.analyse(
                stretch if sound.rate == rate else resample(stretch, sound.rate, rate)
            )
            if analysis is None:
                continue
            if band == WIDE and not front_end.is_wide(analysis):
                narrow += len(analysis.active)
            elif check_voice and self._voice_margin(*front_end.describe(analysis)) < 0:
                other += len(analysis.active)
            else:
                timed, offset = front_end.frames(analysis), (trimmed.start + start) / sound.rate
                kept.append([_opening(frames, share) for frames, _ in timed])
                times.append([_opening(own, share) + offset for _, own in timed])
                qualities.append(front_end.quality(analysis, sound.clipped))
                lengths.append(len(analysis.active))
        active = sum(lengths)
        seconds = active * front_end.framing.hop_ms / 1000
        if narrow > active or (narrow and seconds < vad.min_seconds):
            return None
        if seconds < vad.min_seconds:
            if other > active:
                raise NoSpeechError(
                    f"{sound.name}: there is sound, but no voice in it. Record someone speaking."
                )
            raise NoSpeechError(
                f"{sound.name}: {int(seconds * 10) / 10} s of speech found, {vad.min_seconds} s needed. "
                "Record a longer sample."
            )
        quality = average(qualities, lengths)
        return UtteranceFeatures(front_end.systems, _joined(kept), seconds, quality, _joined(times))

    def _voice_margin(self, frames: Floats, summary: Floats) -> float:
        return voice_margin(frames, summary, self.voice_check, self.recipe.voice_check)
