"""Recordings' features on disk, in shards. Training, experiments and trial lists share this one cache.

What stays in memory is only an index of where each recording's frames lie.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Protocol

import msgspec
import numpy as np
from safetensors import safe_open

from voxprint.arrays import Arrays, Floats, as_float32, prefixed
from voxprint.audio import Sound
from voxprint.corpus import Recording
from voxprint.errors import NoSpeechError, VoxprintError
from voxprint.features.fingerprint import Fingerprint
from voxprint.features.fingerprint.prints import Detail
from voxprint.features.pipeline import FeaturePipeline, UtteranceFeatures, rows_between
from voxprint.features.quality import Quality
from voxprint.features.utterance import Utterance
from voxprint.jobs.cache import Cache, audio_state, digest
from voxprint.jobs.workers import Workers
from voxprint.recipe.settings import Features, Recipe

SHARD_RECORDINGS = 24
_DETAIL = ("votes", "weights", "deviations", "powers")  # the arrays of a fingerprint's Detail
HASHES = "corpus/fingerprints"  # a model's array of `hash_samples` of its training recordings


class Version(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """How a recording was augmented. The default is the recording as it is."""

    copy: int = 0
    speed: float = 1.0
    condition: int = 0  # a number for the kind of degradation, or 0
    setting: int = 0  # equal numbers mean the very same noise, tune or bit rate
    for_trials: bool = False  # kept out of training, so that its condition is new to the systems


class Augmenter(Protocol):
    @property
    def key(self) -> str:
        """Changes with anything that the copies depend on."""

    def labels(self, recording: Recording) -> str:
        """Those of a recording's labels that its copies depend on."""

    def copies(self, recording: Recording, sound: Sound, seed: int) -> Iterable[tuple[Version, Sound]]: ...


class Entry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The speech of a recording, or of an augmented copy, in one band."""

    band: str
    recording: int
    version: Version
    rate: int  # of the recording
    seconds: float
    quality: Quality
    spans: tuple[tuple[int, int], ...]  # each system's rows in the shard
    shard: str = ""

    def frames(self, system: int, start: float = 0.0, end: float = 1.0) -> Floats:
        """One system's frames between two fractions of their length, before CMVN; (frames, dimensions)."""
        offset, stop = self.spans[system]
        first, last = rows_between(stop - offset, start, end)
        with safe_open(self.shard, "numpy") as shard:
            return as_float32(shard.get_slice(f"{self.band}/{system}")[offset + first : offset + last])

    def features(
        self, settings: tuple[Features, ...], start: float = 0.0, end: float = 1.0
    ) -> UtteranceFeatures:
        raw = [self.frames(system, start, end) for system in range(len(settings))]
        return UtteranceFeatures(settings, raw, self.seconds * (end - start), self.quality)

    def timed_features(self, settings: tuple[Features, ...]) -> UtteranceFeatures:
        """With the frames' times, which a shard keeps unless it has augmented copies."""
        with safe_open(self.shard, "numpy") as shard:
            times = [shard.get_slice(f"{self.band}/{n}/times")[a:b] for n, (a, b) in enumerate(self.spans)]
        return msgspec.structs.replace(self.features(settings), times=times)


class SoundEntry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What scoring needs of a recording besides its features, so that it is not decoded again."""

    number: int  # in the shard
    name: str
    seconds: float
    span: tuple[float, float]  # of the fingerprint's detail
    shard: str = ""

    def fingerprint(self) -> Fingerprint:
        with safe_open(self.shard, "numpy") as shard:
            arrays = {name: shard.get_tensor(f"{self.number}/{name}") for name in ("bits", *_DETAIL)}
        stored = Fingerprint.from_bytes(arrays.pop("bits").tobytes())
        return replace(stored, detail=Detail(**arrays, start=self.span[0], end=self.span[1]))


class Outcome(msgspec.Struct, frozen=True, array_like=True):
    """What became of one recording."""

    entries: list[Entry]  # the recording's own, and then its copies'
    silent: dict[str, str]  # by band: why it has no speech there
    unreadable: str = ""
    samples_hash: int = 0
    sound: SoundEntry | None = None  # kept for trial lists, and not for training


class CachedUtterance(Utterance):
    """Its audio is read only if more than its features is needed."""

    def __init__(self, pipeline: FeaturePipeline, recording: Recording, outcome: Outcome | None) -> None:
        super().__init__(pipeline, partial(recording.read, pipeline.rate))
        self._outcome = None if outcome and outcome.unreadable else outcome
        self.recording = recording
        self.samples_hash = outcome.samples_hash if outcome else 0  # 0 until it is known
        if outcome and outcome.sound:
            self.name, self.seconds = outcome.sound.name, outcome.sound.seconds

    @cached_property
    def fingerprint(self) -> Fingerprint:
        kept = self._outcome and self._outcome.sound
        return kept.fingerprint() if kept else super().fingerprint

    @cached_property
    def sound(self) -> Sound:
        sound = self._read()
        self.samples_hash = self.samples_hash or hash_samples(sound)
        return sound

    def _extract(self, band: str) -> UtteranceFeatures | None:
        if self._outcome is None:
            return super()._extract(band)
        if band in self._outcome.silent:
            raise NoSpeechError(self._outcome.silent[band])
        own = (entry for entry in self._outcome.entries if entry.band == band and not entry.version.copy)
        return next((entry.timed_features(self.pipeline.front_ends[band].systems) for entry in own), None)


def _printable(text: object) -> str:
    """JSON cannot hold the lone surrogates of a file name that is not UTF-8."""
    return str(text).encode(errors="replace").decode()


def hash_samples(sound: Sound) -> int:
    return int.from_bytes(hashlib.sha256(sound.samples.data).digest()[:7])


class _ShardWriter:
    def __init__(self, pipeline: FeaturePipeline, augmenter: Augmenter | None) -> None:
        self._pipeline, self._augmenter = pipeline, augmenter
        # Lists must score exactly as `verify` does. Training can halve its disk.
        self._precision = np.float32 if augmenter is None else np.float16
        self._frames: dict[str, list[Floats]] = {}
        self._fingerprints: Arrays = {}
        self._outcomes: list[Outcome] = []

    def _keep(self, outcome: Outcome, version: Version, sound: Sound, rate: int) -> None:
        for band in self._pipeline.front_ends:
            try:
                features = self._pipeline.extract(sound, band, check_voice=not version.copy)
            except NoSpeechError as error:
                if not version.copy:
                    outcome.silent[band] = _printable(error)
                continue
            if not features:
                continue
            spans = []
            for system, rows in enumerate(features.raw):
                earlier = self._frames.setdefault(f"{band}/{system}", [])
                start = sum(map(len, earlier))
                earlier.append(rows.astype(self._precision, copy=False))
                if self._augmenter is None:
                    self._frames.setdefault(f"{band}/{system}/times", []).append(features.times[system])
                spans.append((start, start + len(rows)))
            number = len(self._outcomes)
            entry = Entry(band, number, version, rate, features.seconds, features.quality, tuple(spans))
            outcome.entries.append(entry)

    def _keep_sound(self, sound: Sound) -> SoundEntry | None:
        if self._augmenter or not self._pipeline.recipe.enrolment.fingerprint:
            return None
        found, number = Utterance.of(self._pipeline, sound).fingerprint, len(self._outcomes)
        if (detail := found.detail) is None:
            return None
        arrays = {name: np.ascontiguousarray(getattr(detail, name)) for name in _DETAIL}
        self._fingerprints |= prefixed(
            str(number), arrays | {"bits": np.frombuffer(found.to_bytes(), np.uint8)}
        )
        return SoundEntry(
            number, _printable(sound.name), sound.seconds, (float(detail.start), float(detail.end))
        )

    def add(self, recording: Recording) -> None:
        try:
            sound = recording.read(self._pipeline.rate)
        except VoxprintError as error:
            self._outcomes.append(Outcome([], {}, _printable(error)))
            return
        outcome = Outcome([], {}, samples_hash=hash_samples(sound), sound=self._keep_sound(sound))
        self._keep(outcome, Version(), sound, sound.rate)
        if self._augmenter and outcome.entries:
            # Seeded by its own sound, a recording gets the same copies wherever it stands in the list.
            for version, copy in self._augmenter.copies(recording, sound, outcome.samples_hash):
                self._keep(outcome, version, copy, sound.rate)
        self._outcomes.append(outcome)

    def arrays(self) -> Arrays:
        index = np.frombuffer(msgspec.json.encode(self._outcomes), np.uint8)
        frames = {name: np.concatenate(rows) for name, rows in self._frames.items()}
        return {**frames, **self._fingerprints, "index": index}


def front_end_key(recipe: Recipe, voice_check: Arrays) -> str:
    """Changes with anything that a recording's features depend on."""
    analysis = recipe.vad, recipe.tones, recipe.bandwidth, recipe.voice_check, recipe.quality
    weights = [hashlib.sha256(array.tobytes()).hexdigest() for _, array in sorted(voice_check.items())]
    return digest([system.features for system in recipe.systems.values()], analysis, weights)


def _shard(
    recordings: Sequence[Recording],
    recipe: Recipe,
    voice_check: Arrays,
    augmenter: Augmenter | None,
    cache: Cache,
) -> tuple[str, list[Outcome]]:
    def write() -> Arrays:
        writer = _ShardWriter(FeaturePipeline(recipe, voice_check), augmenter)
        for recording in recordings:
            writer.add(recording)
        return writer.arrays()

    sources = [(*audio_state(each), augmenter and augmenter.labels(each)) for each in recordings]
    content = augmenter.key if augmenter else ("timed", recipe.enrolment.fingerprint)
    key = digest("features", sources, front_end_key(recipe, voice_check), content)
    index = cache.remember(key, write)["index"]
    return key, msgspec.json.decode(index.tobytes(), type=list[Outcome])


def anchored(recording: Recording) -> Recording:
    """With an absolute path, since a worker may have another working folder."""
    return replace(recording, path=recording.path.absolute())


def cache_features(
    recordings: Sequence[Recording],
    pipeline: FeaturePipeline,
    cache: Cache,
    workers: Workers,
    augmenter: Augmenter | None = None,
) -> Iterator[Outcome]:
    """Each recording's outcome, in order. `Entry.recording` is its index in `recordings`."""
    starts = range(0, len(recordings), SHARD_RECORDINGS)
    shared = pipeline.recipe, pipeline.voice_check, augmenter, cache
    tasks = [(list(map(anchored, recordings[start : start + SHARD_RECORDINGS])), *shared) for start in starts]
    for start, (key, outcomes) in zip(starts, workers.map(_shard, tasks, "Features"), strict=True):
        shard = str(cache.path(key))
        for outcome in outcomes:
            entries = [
                msgspec.structs.replace(e, recording=start + e.recording, shard=shard)
                for e in outcome.entries
            ]
            sound = outcome.sound and msgspec.structs.replace(outcome.sound, shard=shard)
            yield msgspec.structs.replace(outcome, entries=entries, sound=sound)
