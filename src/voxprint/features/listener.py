"""From a decoded sound to the speech in it, in the bands that it truly has."""

import math
from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np
from msgspec import Struct

from voxprint.arrays import Floats
from voxprint.audio import Sound, resample
from voxprint.errors import AudioError, NoSpeechError
from voxprint.features.frontend import FrontEnd
from voxprint.recipe.settings import BAND_RATES, WIDE, Recipe

MIN_SECONDS = 1.0
STRETCH_SECONDS = 30  # a long recording is heard in stretches, each with its own noise floor
MOST_SECONDS = 600  # past this, only a share of each stretch's frames is kept


# How noisy and how clipped a recording is, each from 0 for clean.
Damage: TypeAlias = tuple[float, float]


class Speech(Struct, frozen=True):
    """One recording's speech in one band."""

    frames: list[Floats]  # for each system of the band: (frames, dimensions), not yet normalised
    seconds: float
    contrast_db: float  # loud speech over the noise floor
    damage: Damage


def _trim(samples: Floats) -> Floats:
    """Drop digital silence at both ends, so that padding does not shift the frames."""
    if len(samples) == 0 or (samples[0] != 0 and samples[-1] != 0):
        return samples
    sounding = (samples != 0).tobytes()
    return samples[max(0, sounding.find(1)) : sounding.rfind(1) + 1 or None]


class Listener:
    def __init__(self, recipe: Recipe) -> None:
        self.front_ends = {
            band: FrontEnd([system.features for system in recipe.of_band(band).values()])
            for band in recipe.bands
        }
        self.rate = max(BAND_RATES[band] for band in recipe.bands)

    def hear(self, sound: Sound, band: str, *, check_voice: bool = True) -> Speech | None:
        """The speech in `band`, or None if the sound lacks that band. Raises NoSpeechError."""
        front_end, rate = self.front_ends[band], BAND_RATES[band]
        if sound.rate < rate:
            return None
        samples = _trim(sound.samples)
        count = max(1, round(len(samples) / sound.rate / STRETCH_SECONDS))
        share = min(1.0, MOST_SECONDS / (count * STRETCH_SECONDS))
        kept: list[list[Floats]] = []
        active = narrow = other = 0
        contrast = noise = 0.0
        for index in range(count):
            stretch = samples[len(samples) * index // count : len(samples) * (index + 1) // count]
            analysis = front_end.analyse(
                stretch if sound.rate == rate else resample(stretch, sound.rate, rate)
            )
            if analysis is None:
                continue
            if band == WIDE and not front_end.is_wide(analysis):
                narrow += len(analysis.active)
            elif check_voice and not front_end.is_voice(analysis):
                other += len(analysis.active)
            else:
                frames = front_end.frames(analysis)
                kept.append([f[: int(len(f) * share) + 1].copy() for f in frames] if share < 1 else frames)
                active += len(analysis.active)
                contrast += len(analysis.active) * analysis.levels.contrast_db
                noise += len(analysis.active) * front_end.noisiness(analysis)
        seconds = active * front_end.first.hop_ms / 1000
        if narrow > active or (narrow and seconds < MIN_SECONDS):
            return None
        if seconds < MIN_SECONDS:
            if other > active:
                raise NoSpeechError(
                    f"{sound.name}: there is sound, but no voice in it. Record someone speaking."
                )
            raise NoSpeechError(
                f"{sound.name}: {int(seconds * 10) / 10} s of speech found, {MIN_SECONDS} s needed. "
                "Record a longer sample."
            )
        frames = kept[0] if len(kept) == 1 else [np.concatenate(parts) for parts in zip(*kept, strict=True)]
        return Speech(frames, seconds, contrast / active, (noise / active, math.sqrt(sound.clipped)))


def hear_all(name: str, hear: Callable[[str], Speech | None], bands: Iterable[str]) -> dict[str, Speech]:
    """The speech in each of `bands` that a recording has, narrowest first, as enrolment and training need."""
    heard = {}
    for band in sorted(bands):
        try:
            if speech := hear(band):
                heard[band] = speech
        except NoSpeechError:
            if not heard:  # else the narrow band will do
                raise
    if not heard:
        raise too_narrow(name)
    return heard


def too_narrow(name: str) -> AudioError:
    return AudioError(
        f"{name}: has no speech above the telephone band, which this model needs. "
        "Use a model with an 8 kHz system, such as the bundled one."
    )
