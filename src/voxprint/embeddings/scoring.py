"""Scoring a trial list from embeddings, with the back ends that models use."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from voxprint.arrays import Arrays, Floats, Ints
from voxprint.backends.base import Backend
from voxprint.backends.normalisation import cohort_statistics, normalise_scores
from voxprint.corpus import Recording, Scores, Trials, read_protocol
from voxprint.corpus.ids import canonical
from voxprint.corpus.problems import quoted
from voxprint.embeddings.table import Embeddings, is_usable
from voxprint.errors import LimitError, ListError, RecipeError, TrainingError
from voxprint.files import PathLike
from voxprint.recipe.settings import System
from voxprint.systems.vector import BACKENDS

MAX_COHORT = 5000
MIN_COHORT = 5
MAX_WCCN_SIZE = 2048  # Its time grows with the cube of the size.
_BLOCK = 1024  # Vectors scored against the cohort at once.


def score_embeddings(
    embeddings: Embeddings,
    trials: PathLike,
    enroll: PathLike | None = None,
    *,
    train: Embeddings | None = None,
    backend: Literal["cosine", "plda"] = "cosine",
    nap: int = 0,
    wccn: bool = False,
    dimensions: int = 256,
    norm: Literal["none", "z", "t", "s"] = "none",
    top: int = 0,
) -> Scores:
    """The raw score of each trial, in order; -inf where either side has no usable vector.

    The lists' ids are those of `embeddings`, and a model is the mean of its vectors. `train` has other
    people's vectors. They centre the rest, and train WCCN, NAP of rank `nap`, PLDA in at most `dimensions`,
    and the cohort for `norm`, of which the `top` highest scores count (0: all). Spoof trials are kept apart.
    """
    settings = backend_settings(backend, nap, wccn, dimensions, norm, top)
    listed, values = score_trials(embeddings, trials, enroll, train, settings)
    labels = np.empty(0, bool) if listed.labels is None else listed.labels
    return Scores(values, labels, listed).with_spoofs_apart(listed.spoofs)


def score_trials(
    embeddings: Embeddings,
    trials: PathLike,
    enroll: PathLike | None,
    train: Embeddings | None,
    settings: System,
) -> tuple[Trials, Floats]:
    """Every trial of the list, spoofs too, and their (trials,) scores."""
    protocol = read_protocol(trials, enroll, corpus=[Recording(name, Path(name)) for name in embeddings.ids])
    rows = {canonical(name): row for row, name in enumerate(embeddings.ids)}
    enrolments = [[_row(recording, rows) for recording in own] for own in protocol.enrolments]
    tests = [_row(recording, rows) for recording in protocol.tests]

    train = train and train.usable()
    scorer = _fitted_backend(settings, embeddings.vectors.shape[1], train)
    if train:
        _warn_of_overlap(embeddings.vectors[np.unique(np.concatenate([tests, *enrolments]))], train)
    probes = embeddings.vectors[tests].astype(np.float32, copy=False)
    probes[~is_usable(probes)] = np.nan
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):  # Unusable vectors end as NaN.
        models = np.stack([_mean(embeddings.vectors[own]) for own in enrolments])
        values = _scores(scorer, protocol.trials, scorer.prepare(models), scorer.prepare(probes), train)
    return protocol.trials, np.where(np.isfinite(values), values, -np.inf)


def _scores(
    scorer: Backend, trials: Trials, models: Floats, tests: Floats, train: Embeddings | None
) -> Floats:
    """The (trials,) normalised scores of prepared (models, size) and (tests, size) vectors."""
    norm = scorer.settings.normalisation.kind
    z = t = None
    if train and norm != "none":
        cohort = scorer.prepare(_cohort(train))
        if norm in ("z", "s"):
            z = _cohort_statistics(scorer, models, cohort)
        if norm in ("t", "s"):
            t = _cohort_statistics(scorer, tests, cohort)

    values = np.empty(len(trials))
    for test, rows in enumerate(_rows_of_each(trials.test_index)):
        claimed = trials.model_index[rows]
        raw = scorer.score({"weights": models[claimed]}, tests[test][None, None])[:, 0]
        values[rows] = normalise_scores(
            raw, None if z is None else z[claimed], None if t is None else tuple(t[test])
        )
    return values


def backend_settings(backend: str, nap: int, wccn: bool, dimensions: int, norm: str, top: int) -> System:
    if backend not in ("cosine", "plda"):
        raise RecipeError(f"{quoted(backend)}: no such back end for embeddings. Choose cosine or plda.")
    keys = {
        "classifier": {"kind": backend, "dimensions": dimensions},
        "nap": {"rank": nap, "whiten": wccn, "speaker_emphasis": 0},
        "normalisation": {"kind": norm, "top": top, "cohort": MAX_COHORT},
    }
    try:
        return msgspec.convert(keys, System)
    except msgspec.ValidationError as error:
        raise RecipeError(f"the back end's settings make no sense: {error}.") from error


def _row(recording: Recording, rows: dict[str, int]) -> int:
    """By the list's own id, or else by the id that it abbreviates. A part of a file needs its own vector."""
    names = [recording.id] if recording.part.tag else [recording.id, recording.path.as_posix()]
    for name in map(canonical, names):
        if name in rows:
            return rows[name]
    raise ListError(
        f"{quoted(recording.id)} has no embedding. Their ids look like {quoted(next(iter(rows)))}. "
        "Embed it under the id that the list uses."
    )


def _fitted_backend(settings: System, size: int, train: Embeddings | None) -> Backend:
    kind = BACKENDS[settings.classifier.kind]
    needs_speakers = settings.nap.rank or settings.nap.whiten or settings.classifier.kind == "plda"
    if train is None:
        if needs_speakers or settings.normalisation.kind != "none":
            raise TrainingError(
                "NAP, WCCN, PLDA and score normalisation learn from other people's vectors. "
                "Give those with --train."
            )
        return kind(settings, {}, size)
    if train.vectors.shape[1] != size:
        raise TrainingError(
            f"the training vectors have {train.vectors.shape[1]} numbers, and those to score have {size}. "
            "Make both with one extractor."
        )
    if needs_speakers and train.speakers is None:
        raise TrainingError("the training vectors have no speakers. Name them with --train-speakers.")
    speakers = np.unique(train.speakers or train.ids, return_inverse=True)[1]
    if needs_speakers and not 2 <= speakers.max() + 1 < len(speakers):
        raise TrainingError(
            f"the {len(speakers):,} training vectors are of {speakers.max() + 1:,} speakers. "
            "Give several speakers, with several recordings each."
        )
    if settings.nap.rank >= size:
        raise TrainingError(f"NAP of rank {settings.nap.rank} leaves nothing of {size} numbers. Lower it.")
    if settings.nap.whiten and size > MAX_WCCN_SIZE:
        raise LimitError(f"WCCN takes vectors of up to {MAX_WCCN_SIZE:,} numbers, not {size:,}. Use NAP.")
    arrays: Arrays = kind(settings, {}, size).fit(train.vectors.astype(np.float32), speakers, block=size)
    return kind(settings, arrays, size)


def _warn_of_overlap(vectors: Floats, train: Embeddings) -> None:
    """Equal vectors show a shared recording, whatever its ids."""
    known = {hash(vector.astype(np.float32).tobytes()) for vector in train.vectors}
    if count := sum(hash(vector.astype(np.float32).tobytes()) in known for vector in vectors):
        logging.getLogger("voxprint").warning(
            "%s of the lists' recordings trained the back end, so the results will look too good. "
            "Train on other speakers.",
            f"{count:,}",
        )


def _mean(vectors: Floats) -> Floats:
    """Of the usable ones among (vectors, size); NaN if there are none."""
    usable = vectors[is_usable(vectors)].astype(np.float32)
    return np.asarray(usable.sum(axis=0) / len(usable))


def _cohort(train: Embeddings) -> Floats:
    """Each training speaker's mean, or each vector if the speakers are unknown; (cohort, size)."""
    members = list(_rows_of_each(np.unique(train.speakers or train.ids, return_inverse=True)[1]))
    if len(members) < MIN_COHORT:
        raise TrainingError(
            f"a cohort of {len(members)} gives no usable deviation. Give {MIN_COHORT} or more."
        )
    chosen = np.random.default_rng(0).permutation(len(members))[:MAX_COHORT]
    return np.stack([_mean(train.vectors[members[index]]) for index in chosen])


def _cohort_statistics(scorer: Backend, prepared: Floats, cohort: Floats) -> Floats:
    """(vectors, 2). Both back ends are symmetric, so this serves Z-norm and T-norm alike."""
    blocks = np.array_split(prepared, len(prepared) // _BLOCK + 1)
    scores = (row for block in blocks for row in scorer.score({"weights": block}, cohort[None]))
    return np.array([cohort_statistics(row, scorer.settings.normalisation) for row in scores])


def _rows_of_each(index: Ints) -> Iterator[Ints]:
    """The rows where `index` is 0, then those where it is 1, and so on."""
    return iter(np.split(np.argsort(index, kind="stable"), np.cumsum(np.bincount(index))[:-1]))
