"""What a model's systems make of audio: features, and one vector for each recording."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from voxprint.arrays import Floats
from voxprint.audio import AUDIO_SUFFIXES, AudioSource
from voxprint.corpus import Protocol, Recording, read_corpus
from voxprint.corpus.paths import identity
from voxprint.corpus.problems import quoted
from voxprint.embeddings.table import Embeddings
from voxprint.errors import LimitError, ListError, NoSpeechError, VoxprintError
from voxprint.evaluation.batch import MOST_NAMED, system_settings
from voxprint.features.utterance import Utterance
from voxprint.files import PathLike
from voxprint.jobs.cache import open_cache
from voxprint.jobs.feature_cache import CachedUtterance, anchored
from voxprint.jobs.models import share_model, shared_model
from voxprint.jobs.workers import Progress, Workers
from voxprint.machine import one_core
from voxprint.model import Model, Voiceprint
from voxprint.systems import VectorSystem
from voxprint.systems.speaker_dependent import SpeakerDependentSystem

RECORDINGS_PER_TASK = 32
MAX_CELLS = 2**31  # 8 GiB of vectors, which are held in memory.


def default_system(model: Model) -> str:
    """A system of the narrowest band, which every recording has: a network, or else the first."""
    systems = model.bands[model.recipe.bands[0]].systems
    networks = [name for name, system in systems.items() if not system.extractor.needs_ubm]
    return [*networks, *systems][0]


@one_core()
def extract_features(
    model: Model,
    audio: AudioSource,
    *,
    system: str | None = None,
    normalised: bool = True,
    channel: int | None = None,
    format: str | None = None,
) -> Floats:
    """The frames of speech that one of the model's systems sees; (frames, dimensions).

    Pauses are left out. `normalised` applies the system's CMVN.
    """
    utterance = model.utterance(audio, channel=channel, format=format)
    return _frames(model, system or default_system(model), utterance, normalised=normalised)


def embed(
    model: Model,
    corpus: PathLike | Protocol | Iterable[Recording],
    *,
    system: str | None = None,
    claim: Voiceprint | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Embeddings:
    """One system's vector of each recording, before its back end. One without usable speech gets NaNs.

    Minivectors and their like compare a recording with a claimed speaker, whose voiceprint is `claim`.
    """
    name = system or default_system(model)
    recordings = distinct_recordings(corpus)
    size = system_settings(model, name).size
    speaker = _claimed_speaker(model, name, claim)
    if len(recordings) * size > MAX_CELLS:
        raise LimitError(
            f"{len(recordings):,} vectors of {size:,} numbers would take over 8 GiB. Embed them in parts."
        )
    vectors, reasons = np.empty((len(recordings), size), np.float32), list[str]()
    starts = range(0, len(recordings), RECORDINGS_PER_TASK)
    with open_cache(None, None) as cache, Workers(jobs, scheduler, progress) as workers:
        path = share_model(model, cache)
        shards = ([anchored(each) for each in recordings[s : s + RECORDINGS_PER_TASK]] for s in starts)
        results = workers.map(_embed, [(path, name, speaker, shard) for shard in shards], "Vectors")
        for start, (rows, complaints) in zip(starts, results, strict=True):
            vectors[start : start + len(rows)] = rows
            reasons += complaints
    for reason in reasons[:MOST_NAMED]:
        logging.getLogger("voxprint").warning("%s", reason)
    speakers = [each.speaker for each in recordings]
    return Embeddings([each.id for each in recordings], vectors, speakers if all(speakers) else None)


def distinct_recordings(corpus: PathLike | Protocol | Iterable[Recording]) -> list[Recording]:
    """One for each id. Two recordings cannot share an id, since that is all that names a vector."""
    if isinstance(corpus, str | os.PathLike):
        path = Path(corpus)
        alone = path.suffix.lower() in AUDIO_SUFFIXES and not path.is_dir()
        corpus = [Recording(path.name, path)] if alone else read_corpus(path, labelled=False)
    elif isinstance(corpus, Protocol):
        corpus = corpus.recordings()

    def audio(recording: Recording) -> object:
        return identity(recording.path), recording.part

    by_id: dict[str, Recording] = {}
    for recording in corpus:
        first = by_id.setdefault(recording.id, recording)
        if first is not recording and audio(first) != audio(recording):
            raise ListError(f"{quoted(first.id)} is the id of two recordings. Give each an id of its own.")
    if not by_id:
        raise ListError("the corpus has no recordings. Give a folder or list that has some.")
    return list(by_id.values())


def _claimed_speaker(model: Model, name: str, claim: Voiceprint | None) -> Floats | None:
    band = system_settings(model, name).band
    if isinstance(model.bands[band].systems[name], VectorSystem):
        if claim is not None:
            raise VoxprintError(f"the vectors of {name} are the same whoever is claimed. Leave out --claim.")
        return None
    if claim is None:
        raise VoxprintError(
            f"a vector of {name} compares a recording with a claimed speaker. "
            "Give that speaker's voiceprint with --claim."
        )
    gallery = model.scorer.gallery(claim)
    if band not in gallery.offered:
        raise VoxprintError(f"the voiceprint lacks the {band} band of {name}. Enrol on 16 kHz recordings.")
    return gallery.stack(band).systems[name]["speakers"]


def _frames(model: Model, name: str, utterance: Utterance, *, normalised: bool = True) -> Floats:
    band = system_settings(model, name).band
    if (features := utterance.features(band)) is None:
        raise NoSpeechError(
            f"{utterance.name}: has no speech above the telephone band, which the system {name} needs. "
            "Choose an 8 kHz system."
        )
    place = list(model.bands[band].systems).index(name)
    return (features.frames if normalised else features.raw)[place]


def _embed(
    path: Path, name: str, speaker: Floats | None, recordings: Sequence[Recording]
) -> tuple[Floats, list[str]]:
    """The (recordings, size) vectors, and why any are NaN."""
    model = shared_model(path)
    settings = system_settings(model, name)
    system = model.bands[settings.band].systems[name]
    vectors, reasons = np.full((len(recordings), settings.size), np.nan, np.float32), []
    for row, recording in zip(vectors, recordings, strict=True):
        try:
            frames = _frames(model, name, CachedUtterance(model.pipeline, recording, None))
        except NoSpeechError as error:
            reasons.append(str(error))
            continue
        if isinstance(system, VectorSystem):
            row[:] = system.vector(frames)
        else:
            assert isinstance(system, SpeakerDependentSystem) and speaker is not None
            row[:] = system.vectors(frames, speaker)[0]
    return vectors, reasons
