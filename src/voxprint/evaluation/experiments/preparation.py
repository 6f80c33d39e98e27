"""Protocols from anyone's corpus: split by speaker, cut to length, and sent over simulated calls."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from voxprint.arrays import Arrays
from voxprint.audio import Sound, resample
from voxprint.augmentation import CALL_RATE, Sources, simulate_call
from voxprint.corpus import Protocol, Recording, Split, split_corpus, write_split
from voxprint.errors import AudioError
from voxprint.evaluation.experiments.settings import Lists, Splitting
from voxprint.files import atomic_output
from voxprint.jobs.cache import Cache, audio_state, digest
from voxprint.jobs.workers import Workers

RATE = 16000
SESSION_RECORDINGS = 20  # the most that are used of one session


class Cut(NamedTuple):
    """What to keep of one session's recordings."""

    recordings: list[Recording]
    most_each: float  # seconds
    most_in_all: float

    def resolved(self) -> "Cut":
        """With real paths, for a worker and for the cache's keys."""
        return self._replace(recordings=[replace(each, path=each.path.resolve()) for each in self.recordings])


def draw_split(corpus: Sequence[Recording], settings: Splitting) -> Split:
    """Of whole recordings. It reads no audio, so a corpus that cannot be split is refused at once."""
    return split_corpus(
        chain.from_iterable(own[:SESSION_RECORDINGS] for own in _sessions(corpus)),
        seed=settings.seed,
        test_speakers=settings.test_speakers,
        enroll_recordings=SESSION_RECORDINGS,
        max_trials=settings.max_trials,
    )


def prepare(split: Split, settings: Splitting, folder: Path, cache: Cache, workers: Workers) -> Lists:
    """Write each session's audio to the cache as one file, and lists of its stretches to `folder`."""
    protocol, enrolled = split.protocol, settings.enroll_takes * settings.enroll_seconds
    cuts = [Cut(own, enrolled, enrolled) for own in protocol.enrolments]
    cuts += [Cut(own, settings.test_seconds, np.inf) for own in _sessions(protocol.tests)]
    cuts += [Cut(own, settings.train_seconds, settings.train_seconds) for own in _sessions(split.training)]
    tasks = [(cut.resolved(), settings, cache) for cut in cuts]
    made: dict[Recording, Recording] = {}
    for cut, (path, ends, faults) in zip(cuts, workers.map(_render, tasks, "Audio"), strict=True):
        for fault in faults:
            logging.getLogger("voxprint").warning("skipped %s", fault)
        for recording, (start, end) in zip(cut.recordings, pairwise([0.0, *ends]), strict=False):
            if start < end:
                whole = replace(recording, path=path, channel=None, format=None, has_own_id=True)
                made[recording] = replace(whole, start=start, end=end)

    enrolments = [_takes([made[r] for r in own if r in made], settings) for own in protocol.enrolments]
    tests, trials = [made.get(r, r) for r in protocol.tests], protocol.trials
    usable = np.array([bool(own) for own in enrolments])[trials.model_index]
    usable &= np.array([r in made for r in protocol.tests])[trials.test_index]
    training = [made[r] for r in split.training if r in made]
    ready = Split(training, Protocol(trials, enrolments, tests).select(usable), split.sexes)
    lists = {name: str(path.absolute()) for name, path in write_split(ready, folder, replace=True).items()}
    return Lists(train=lists["train"], enroll=lists["enroll"], trials=lists["trials"])


def _sessions(recordings: Iterable[Recording]) -> list[list[Recording]]:
    sessions: dict[object, list[Recording]] = {}
    for recording in sorted(recordings, key=lambda r: (r.path.parts, r.channel or 0, r.start or 0)):
        sessions.setdefault((recording.speaker, recording.session or recording.path), []).append(recording)
    return list(sessions.values())


def _takes(stretches: list[Recording], settings: Splitting) -> list[Recording]:
    """A session's adjoining stretches as takes of equal length, and fewer of them if it is short."""
    if not stretches or not (seconds := stretches[-1].end):
        return []
    count = min(settings.enroll_takes, math.ceil(seconds / settings.enroll_seconds))
    bounds = np.linspace(0, seconds, count + 1).round(6).tolist()
    return [replace(stretches[0], start=a, end=b, has_own_id=False) for a, b in pairwise(bounds)]


def _render(cut: Cut, settings: Splitting, cache: Cache) -> tuple[Path, list[float], list[str]]:
    """The session's file, the second at which each recording ends in it, and why any is empty."""
    states = [audio_state(recording) for recording in cut.recordings]
    key = digest("session", states, str(cut[1:]), settings.calls, settings.seed)
    path, faults = cache.folder / f"{key}.flac", []

    def write() -> Arrays:
        sounds, room = list[Sound](), cut.most_in_all
        for recording in cut.recordings:
            if room < 1:
                break
            try:
                sound = recording.read(RATE)
            except AudioError as error:
                faults.append(str(error))
                sound = Sound(np.empty(0, np.float32), RATE)
            sounds.append(
                replace(sound, samples=sound.samples[: round(min(cut.most_each, room) * sound.rate)])
            )
            room -= sounds[-1].seconds
        rate = min(sound.rate for sound in sounds)
        parts = [
            each.samples if each.rate == rate else resample(each.samples, each.rate, rate) for each in sounds
        ]
        samples, ends = np.concatenate(parts), np.cumsum([len(part) / rate for part in parts]).round(6)
        if settings.calls and len(samples):
            # Drawn by name, so that the corpus gives the same calls wherever it lies.
            random = np.random.default_rng([settings.seed, *ascii(cut.recordings[0].id).encode()])
            samples = simulate_call(samples, rate, random, Sources(), noise=1, room=0, codec=1)
            rate = CALL_RATE
        with atomic_output(path, private=True) as file:
            soundfile.write(file, samples.clip(-1, 1), rate, format="FLAC")
        return {"ends": ends}

    if (found := cache.read(key)) is None or not path.exists():
        cache.write(key, found := write())
    return path, found["ends"].tolist(), faults
