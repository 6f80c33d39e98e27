"""The augmented copies that a recipe asks for: calls, other microphones, and degradations of every kind."""

import itertools
import math
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from voxprint.arrays import Floats
from voxprint.audio import AUDIO_SUFFIXES, Sound, read_audio, resample
from voxprint.audio.levels import Levels
from voxprint.corpus import Recording
from voxprint.errors import RecipeError, TrainingError, VoxprintError
from voxprint.jobs.cache import audio_state, digest, file_state
from voxprint.jobs.feature_cache import Version, anchored
from voxprint.recipe.settings import Augment

if TYPE_CHECKING:
    from voxprint.augmentation import Sources

MOST_NOISES = 300
MOST_TALKERS = 120
SOURCE_SECONDS = 10  # of each noise and talker
SOURCE_RATE = 16000
AUGMENTED_SECONDS = 300  # of a long recording, only so much is copied
# Copies for trials draw from so few settings of a degradation that different speakers get the very same one.
SHARED_SETTINGS = 3
ALL_SETTINGS = 1 << 30
_BACKGROUNDS = ("babble", "music", "noise")


@dataclass(frozen=True)
class Copies:
    settings: Augment
    seed: int
    noises: tuple[Path, ...]
    talkers: tuple[Recording, ...]  # for babble
    key: str

    @classmethod
    def plan(cls, settings: Augment, seed: int, corpus: Sequence[Recording]) -> "Copies":
        if settings.left_out:
            _check_kinds(settings)
        noises = _noise_files(settings.noises)
        # Chosen by the speakers' names, so that the order of the list does not matter.
        backwards = sorted(corpus, key=lambda each: (each.id, str(each.path)), reverse=True)
        firsts = {each.speaker: each for each in backwards}
        chosen = sorted(firsts, key=_number)[:MOST_TALKERS] if settings.degraded else []
        talkers = tuple(anchored(firsts[speaker]) for speaker in chosen)
        key = digest(settings, seed, [*map(file_state, noises), *map(audio_state, talkers)])
        return cls(settings, seed, noises, talkers, key)

    def labels(self, recording: Recording) -> str:
        return ascii((recording.speaker, recording.session)) if self.settings.degraded else ""

    def copies(self, recording: Recording, sound: Sound, seed: int) -> Iterator[tuple[Version, Sound]]:
        settings = self.settings
        channels = [_call] * settings.calls + [_microphone] * settings.microphones
        if sound.source_rate < settings.min_rate:
            channels = []
        if not channels and not settings.degraded:
            return
        from voxprint.augmentation import KINDS, change_speed, degrade

        rng = np.random.default_rng([self.seed, seed])
        # One session's recordings share their conditions, as they would in life.
        session = _number((recording.speaker, recording.session or seed, sound.rate))
        session_rng = np.random.default_rng([self.seed, session])
        # Nobody babbles behind themselves.
        sources = _halves(self)[1 - _number(recording.speaker) % 2]
        kinds = [kind for kind in KINDS if kind not in settings.left_out]
        chances = np.array([settings.background_weight if kind in _BACKGROUNDS else 1.0 for kind in kinds])
        degraded = settings.degraded + 1 if settings.degraded else 0  # one more is kept for trials
        numbers = itertools.count(1)
        for speed in settings.speeds:
            samples = change_speed(sound.samples[: AUGMENTED_SECONDS * sound.rate], speed)
            clean = _with_samples(sound, samples, sound.rate)
            bases = [clean]
            for channel in channels:
                bases.append(channel(clean, settings, rng, sources))
                yield Version(next(numbers), speed), bases[-1]
            for index in range(degraded):
                for_trials = index == settings.degraded
                kind = kinds[session_rng.choice(len(kinds), p=chances / chances.sum())]
                low, high = (0, SHARED_SETTINGS) if for_trials else (SHARED_SETTINGS, ALL_SETTINGS)
                setting = int(session_rng.integers(low, high))
                base = bases[session_rng.integers(len(bases))]
                samples = degrade(base.samples, base.rate, kind, rng, sources, setting=setting)
                version = Version(next(numbers), speed, 1 + list(KINDS).index(kind), setting, for_trials)
                yield version, _with_samples(sound, samples, base.rate)


def _call(clean: Sound, settings: Augment, rng: np.random.Generator, sources: "Sources") -> Sound:
    from voxprint.augmentation import CALL_RATE, simulate_call

    chances = {name: getattr(settings, name) for name in ("noise", "room", "channel", "codec")}
    return _with_samples(clean, simulate_call(clean.samples, clean.rate, rng, sources, **chances), CALL_RATE)


def _microphone(clean: Sound, settings: Augment, rng: np.random.Generator, sources: "Sources") -> Sound:
    from voxprint.augmentation import degrade

    samples = clean.samples
    for kind, chance in (("noise", settings.noise), ("room", settings.room), ("equipment", settings.channel)):
        if rng.random() < chance:
            setting = int(rng.integers(ALL_SETTINGS))
            samples = degrade(samples, clean.rate, kind, rng, sources, setting=setting)
    return _with_samples(clean, samples, clean.rate)


def _check_kinds(settings: Augment) -> None:
    from voxprint.augmentation import KINDS

    for kind in settings.left_out:
        if kind not in KINDS:
            raise RecipeError(
                f"augment.left_out: {kind!r} is no kind of degradation. Use {', '.join(KINDS)}."
            )
    if set(settings.left_out) == set(KINDS):
        raise RecipeError(
            "augment.left_out: names every kind. For no degraded copies, set augment.degraded=0."
        )


def _number(name: object) -> int:
    return zlib.crc32(ascii(name).encode())


def _with_samples(sound: Sound, samples: Floats, rate: int) -> Sound:
    """Its clipping is measured as decoding would measure it."""
    levels = Levels("a copy")
    levels.add(samples)
    samples = np.ascontiguousarray(samples, np.float32)
    return replace(sound, samples=samples, rate=rate, clipped=levels.clipped)


def _noise_files(folder: str) -> tuple[Path, ...]:
    if not folder:
        return ()
    found = [p for p in sorted(Path(folder).absolute().rglob("[!.]*")) if p.suffix.lower() in AUDIO_SUFFIXES]
    if not found:
        raise TrainingError(f"{folder}: has no audio files. Set augment.noises to a folder of noises.")
    return tuple(found[:: math.ceil(len(found) / MOST_NOISES)])


def _at_source_rate(sound: Sound) -> Floats:
    return resample(sound.samples[: SOURCE_SECONDS * sound.rate], sound.rate, SOURCE_RATE)


@lru_cache(maxsize=1)
def _halves(plan: Copies) -> list["Sources"]:
    """The noises with one half of the talkers, and with the other."""
    from voxprint.augmentation import Sources

    noises = [
        _at_source_rate(read_audio(path, rate=SOURCE_RATE, channel=0, end=SOURCE_SECONDS, check_end=False))
        for path in plan.noises
    ]
    talkers: list[list[Floats]] = [[], []]
    for recording in plan.talkers:
        with suppress(VoxprintError):  # extraction reports it
            talkers[_number(recording.speaker) % 2].append(_at_source_rate(recording.read(SOURCE_RATE)))
    return [Sources(noises, half, SOURCE_RATE) for half in talkers]
