"""compare, enroll, verify and identify."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from voxprint.cli import REJECTED
from voxprint.cli.options import (
    audio_options,
    audio_source,
    json_option,
    model_option,
    name_argument,
    number_option,
    replace_option,
    store_option,
)
from voxprint.cli.output import print_message, print_result
from voxprint.cli.stores import consent_option, groups_option, open_store, rate_option, tenant_option
from voxprint.errors import VoxprintError

if TYPE_CHECKING:
    from voxprint.model import Decision


AUDIO_HELP = "A recording, or - for standard input."
guard_option = click.option(
    "--guard", is_flag=True, help="Act as the service does: refuse replays, and let verify lock a speaker."
)
watch_option = click.option("--watch", metavar="LIST", help="Check only this watch list. Default: all.")


@click.command()
@click.argument("enroll_audio", help=AUDIO_HELP)
@click.argument("test_audio", help=AUDIO_HELP)
@model_option
@audio_options
@json_option
def compare(
    enroll_audio: str,
    test_audio: str,
    model: Path | None,
    channel: int | None,
    format: str | None,
    as_json: bool,
) -> None:
    """Decide whether two recordings are of the same voice. Nothing is stored."""
    from voxprint.model import load

    first, second = _sources([enroll_audio, test_audio])
    loaded = load(model)
    voiceprint = loaded.enroll(first, channel=channel, format=format)
    decision = loaded.verify(voiceprint, second, channel=channel, format=format)
    _warn(voiceprint.warnings)
    _print_decision(decision, as_json=as_json)


@click.command()
@name_argument
@click.argument("audio", nargs=-1, required=True, help="Recordings of this speaker, or - for standard input.")
@click.option("--add", is_flag=True, help="Add this speech to the speaker's voiceprint.")
@replace_option
@groups_option
@consent_option
@model_option
@store_option
@tenant_option
@audio_options
@json_option
def enroll(
    name: str,
    audio: tuple[str, ...],
    add: bool,
    replace: bool,
    groups: tuple[str, ...],
    consent: str | None,
    model: Path | None,
    store: str | None,
    tenant: str,
    channel: int | None,
    format: str | None,
    as_json: bool,
) -> None:
    """Make a speaker's voiceprint and keep it in the store."""
    from voxprint.audio.suffixes import AUDIO_SUFFIXES

    if Path(name).suffix.lower() in AUDIO_SUFFIXES and os.access(name, os.F_OK):
        raise VoxprintError(f"{name}: is a recording. Give the speaker's name first: enroll NAME AUDIO...")
    if add and replace:
        raise VoxprintError("--add keeps the earlier speech and --replace drops it. Give one of them.")
    sources = _sources(audio)
    options: dict[str, Any] = {"group": groups, "consent": consent, "channel": channel, "format": format}
    with open_store(store, tenant, model, create=not add) as opened:
        if add:
            result = opened.update(name, sources, **options).to_dict()
            done = "moved" if result["moved"] else "updated"
        else:
            result = opened.enroll(name, sources, replace=replace, **options).to_dict()
            done = "replaced" if result["replaced"] else "enrolled"
    text = f"{done} {result['name']}: {result['speech_seconds']:.1f} s of speech"
    if result["wanted_seconds"] > 0:
        text += f"; {result['wanted_seconds']:.1f} s more would make a better voiceprint"
    _warn(result["warnings"])
    print_result(result, text, as_json=as_json)


@click.command()
@name_argument
@click.argument("audio", help=AUDIO_HELP)
@guard_option
@watch_option
@rate_option
@model_option
@store_option
@tenant_option
@audio_options
@json_option
def verify(
    name: str,
    audio: str,
    guard: bool,
    watch: str | None,
    false_accept_rate: float | None,
    model: Path | None,
    store: str | None,
    tenant: str,
    channel: int | None,
    format: str | None,
    as_json: bool,
) -> None:
    """Decide whether a recording is of an enrolled speaker."""
    with open_store(store, tenant, model) as opened, _refusals_warn_of_listed():
        decision = opened.verify(
            name,
            audio_source(audio),
            guard=guard,
            watch=watch,
            false_accept_rate=false_accept_rate,
            channel=channel,
            format=format,
        )
    _print_decision(decision, as_json=as_json)


@click.command()
@click.argument("audio", help=AUDIO_HELP)
@click.option("--group", help="Search only this group.")
@number_option("--top", default=5, help="Candidates to show.")
@guard_option
@watch_option
@rate_option
@model_option
@store_option
@tenant_option
@audio_options
@json_option
def identify(
    audio: str,
    group: str | None,
    top: int,
    guard: bool,
    watch: str | None,
    false_accept_rate: float | None,
    model: Path | None,
    store: str | None,
    tenant: str,
    channel: int | None,
    format: str | None,
    as_json: bool,
) -> None:
    """Find which enrolled speaker, if any, a recording is of."""
    with open_store(store, tenant, model) as opened, _refusals_warn_of_listed():
        found = opened.identify(
            audio_source(audio),
            group=group,
            top=top,
            guard=guard,
            watch=watch,
            false_accept_rate=false_accept_rate,
            channel=channel,
            format=format,
        )
    verdict = "no match" if found.speaker is None else f"identified {found.speaker}"
    lines = [
        f"{verdict}: threshold {found.threshold:.2f}, {found.speech_seconds:.1f} s of speech, "
        f"{found.enrolled} searched",
        *(f"{candidate.llr:8.2f}  {candidate.name}" for candidate in found.candidates),
    ]
    _warn(f"the voiceprint of {name} is damaged, and was not searched" for name in found.skipped)
    _warn_of_listed(found.watched)
    print_result(found.to_dict(), "\n".join(lines), as_json=as_json)
    if found.speaker is None:
        raise click.exceptions.Exit(REJECTED)


def _sources(arguments: Sequence[str]) -> list[str | BinaryIO]:
    if arguments.count("-") > 1:
        raise VoxprintError("-: standard input holds one recording. Give the others as files.")
    return [audio_source(argument) for argument in arguments]


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print_message(f"warning: {warning}")


def _warn_of_listed(watched: Iterable[tuple[str, float]]) -> None:
    _warn(f"this voice matches {name}, who is on a watch list (score {llr:.2f})" for name, llr in watched)


@contextmanager
def _refusals_warn_of_listed() -> Iterator[None]:
    try:
        yield
    except VoxprintError as error:
        _warn_of_listed(getattr(error, "watched", ()))
        raise


def _print_decision(decision: "Decision", *, as_json: bool) -> None:
    text = (
        f"{'accepted' if decision.accepted else 'rejected'}: score {decision.llr:.2f}, "
        f"threshold {decision.threshold:.2f}, {decision.speech_seconds:.1f} s of speech"
    )
    _warn_of_listed(decision.watched)
    print_result(decision.to_dict(), text, as_json=as_json)
    if not decision.accepted:
        raise click.exceptions.Exit(REJECTED)
