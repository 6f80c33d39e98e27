"""`voxprint embed`."""

from pathlib import Path

import click

from voxprint.cli.options import (
    PATH,
    audio_options,
    enroll_option,
    jobs_option,
    json_option,
    model_option,
    output_option,
    scheduler_option,
)
from voxprint.cli.output import print_written
from voxprint.files import KALDI_VECTORS, VECTORS, check_output


@click.command()
@click.argument("corpus", type=PATH, required=False, help="A folder, a corpus list or one recording.")
@output_option("VECTORS", "The file to write: NumPy's .npz, or Kaldi's .ark.")
@click.option("--trials", type=PATH, help="Embed this list's recordings, whose ids CORPUS helps to look up.")
@enroll_option
@model_option
@click.option("--system", metavar="NAME", help="Which of the model's systems. Default: one for 8 kHz.")
@click.option("--claim", type=PATH, metavar="VOICEPRINT", help="The claimed speaker, for Minivectors.")
@audio_options
@jobs_option
@scheduler_option
@json_option
def embed(
    corpus: Path | None,
    output: Path,
    trials: Path | None,
    enroll: Path | None,
    model: Path | None,
    system: str | None,
    claim: Path | None,
    channel: int | None,
    format: str | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Write a vector for each recording."""
    from voxprint.cli.progress import show_progress
    from voxprint.corpus import read_protocol
    from voxprint.corpus.recording import Part
    from voxprint.embeddings import extraction, table
    from voxprint.model import Voiceprint, load

    check_output(output, KALDI_VECTORS if table.is_ark(output) else VECTORS, corpus, trials, enroll, model)
    extractor, voiceprint = load(model), Voiceprint.from_bytes(claim.read_bytes()) if claim else None
    system = system or extraction.default_system(extractor)
    with show_progress() as progress:
        if trials:
            protocol = read_protocol(trials, enroll, corpus=corpus, channel=channel, format=format)
            recordings = extraction.distinct_recordings(protocol)
        elif corpus and not enroll:
            defaults = Part(channel, format)
            recordings = [defaults.as_default_for(each) for each in extraction.distinct_recordings(corpus)]
        else:
            raise click.UsageError("Name a corpus, or a trial list with --trials and perhaps --enroll.")
        table.check_format(output, (recording.id for recording in recordings))
        found = extraction.embed(
            extractor,
            recordings,
            system=system,
            claim=voiceprint,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    found.save(output)

    (count, size), unusable = found.vectors.shape, int((~table.is_usable(found.vectors)).sum())
    lines = [f"Wrote {count:,} vectors of {size:,} numbers to {output}, from the system {system}."]
    if others := [name for name in extractor.recipe.systems if name != system]:
        lines.append(f"--system can also be {', '.join(others)}.")
    if unusable:
        lines.append(f"{unusable:,} recordings had no usable speech, and their vectors are NaN.")
    facts = {"vectors": count, "size": size, "unusable": unusable, "system": system}
    print_written(output, facts, " ".join(lines), as_json=as_json)
