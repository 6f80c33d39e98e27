"""`voxprint score`: a trial list, from its audio or from embeddings."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
import numpy as np

from voxprint.arrays import Floats
from voxprint.cli.options import (
    PATH,
    audio_options,
    cache_option,
    enroll_option,
    jobs_option,
    json_option,
    model_option,
    number_option,
    output_option,
    refuse_options,
    scheduler_option,
)
from voxprint.cli.output import print_written
from voxprint.cli.progress import show_progress
from voxprint.corpus import Trials, read_protocol, read_speakers, write_scores
from voxprint.embeddings import read_embeddings
from voxprint.embeddings.scoring import backend_settings, score_trials
from voxprint.evaluation import batch
from voxprint.files import SCORES, check_output
from voxprint.jobs.workers import Workers
from voxprint.model import load

LONG_LIST_BYTES = 1_000_000  # the workers can start while such a list is read
_FOR_AUDIO = ("corpus", "model", "raw", "system", "channel", "format", "jobs", "scheduler", "cache")
_FOR_EMBEDDINGS = ("train", "train_speakers", "backend", "nap", "wccn", "dimensions", "norm", "top")


@click.command()
@click.argument("trials", type=PATH, help="The trial list.")
@output_option("SCORES", "The score file to write.")
@enroll_option
@click.option("--corpus", type=PATH, help="A folder or corpus list in which to look up the lists' ids.")
@model_option
@click.option("--raw", is_flag=True, help="Write the systems' fused score, without calibration.")
@click.option("--system", metavar="NAME", help="Write the raw score of this system alone.")
@audio_options
@jobs_option
@scheduler_option
@cache_option
@click.option(
    "--embeddings",
    type=PATH,
    multiple=True,
    metavar="VECTORS",
    help="Score these vectors (npz, ark or scp) by the options below, in place of audio. May be repeated.",
)
@click.option("--train", type=PATH, metavar="VECTORS", help="Other people's vectors, to train the back end.")
@click.option("--train-speakers", type=PATH, metavar="LIST", help="Their speakers: utt2spk or a table.")
@click.option(
    "--backend",
    type=click.Choice(["cosine", "plda"]),
    default="cosine",
    show_default=True,
    help="The scorer.",
)
@number_option("--nap", default=0, least=0, help="Directions of within-speaker variation to remove.")
@click.option("--wccn", is_flag=True, help="Whiten the within-speaker covariance.")
@number_option("--dimensions", default=256, help="The most that PLDA works in.")
@click.option(
    "--norm",
    type=click.Choice(["none", "z", "t", "s"]),
    default="none",
    show_default=True,
    help="Z-, T- or S-norm, with the training speakers as the cohort.",
)
@number_option("--top", default=0, least=0, help="Normalise by the highest cohort scores only. 0: all.")
@json_option
def score(
    trials: Path,
    output: Path,
    enroll: Path | None,
    embeddings: tuple[Path, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Write `model test llr` for every trial, in order."""
    inputs = (each for each in options.values() if isinstance(each, Path))
    check_output(output, SCORES, trials, enroll, *embeddings, *inputs)
    if embeddings:
        refuse_options([name for name in _FOR_AUDIO if name != "jobs"], "is for audio, not --embeddings")
        listed, values, threshold = _score_vectors(
            trials, enroll, embeddings, **_only(options, _FOR_EMBEDDINGS)
        )
    else:
        refuse_options(_FOR_EMBEDDINGS, "needs --embeddings")
        listed, values, threshold = _score_audio(trials, enroll, **_only(options, _FOR_AUDIO))
    write_scores(output, listed, values)

    undecided = int(np.isneginf(values).sum())
    text = f"Wrote {len(values):,} trials to {output}. {undecided:,} had no usable speech and got -inf."
    if threshold is None:
        text += " The scores are raw; voxprint fuse calibrates them."
    else:
        text += f" The model's threshold is {threshold:.4f}."
    facts = {"trials": len(values), "undecided": undecided, "threshold": threshold}
    print_written(output, facts, text, as_json=as_json)


def _only(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: options[name] for name in names}


def _score_audio(
    trials: Path,
    enroll: Path | None,
    *,
    corpus: Path | None,
    model: Path | None,
    raw: bool,
    system: str | None,
    channel: int | None,
    format: str | None,
    jobs: int | None,
    scheduler: str | None,
    cache: Path | None,
) -> tuple[Trials, Floats, float | None]:
    """The trials, their scores, and the threshold if there is one for them."""
    scorer = load(model)
    with show_progress() as progress, Workers(jobs) as early:
        if not scheduler and trials.is_file() and trials.stat().st_size > LONG_LIST_BYTES:
            early.warm_up(*batch.modules(scorer))
        protocol = read_protocol(trials, enroll, corpus=corpus, channel=channel, format=format)
        values = batch.score(
            scorer,
            protocol,
            raw=raw,
            system=system,
            jobs=jobs,
            scheduler=scheduler,
            cache=cache,
            progress=progress,
        )
    return protocol.trials, values, None if raw or system else scorer.threshold


def _score_vectors(
    trials: Path,
    enroll: Path | None,
    embeddings: tuple[Path, ...],
    *,
    train: Path | None,
    train_speakers: Path | None,
    **backend: Any,
) -> tuple[Trials, Floats, None]:
    training = read_embeddings(train) if train else None
    if training is None:
        refuse_options(["train_speakers"], "needs --train")
    elif train_speakers:
        training = training.with_speakers(read_speakers(train_speakers))
    with show_progress():
        vectors = read_embeddings(*embeddings)
        listed, values = score_trials(vectors, trials, enroll, training, backend_settings(**backend))
    return listed, values, None
