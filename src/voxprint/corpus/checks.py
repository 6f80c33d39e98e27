"""Faults that show only when a list's entries are compared, or their audio is opened."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from voxprint.audio.limits import MIN_RATE
from voxprint.corpus.ids import folded
from voxprint.corpus.paths import identity
from voxprint.corpus.problems import Problems, quoted
from voxprint.corpus.recording import Entries, Recording
from voxprint.errors import VoxprintError
from voxprint.files import PathLike


def without_repeats(listing: PathLike, entries: Entries, problems: Problems) -> list[Recording]:
    """Each stretch of audio once. One that is given two speakers or two sessions is a problem."""
    seen: dict[Hashable, tuple[int, Recording]] = {}
    for line, recording in entries:
        audio = identity(recording.path), recording.channel, recording.start or 0, recording.end
        first_line, first = seen.setdefault(audio, (line, recording))
        if first is recording:
            continue
        # In a folder or a Kaldi corpus, a link or a second id gives the same file another session's name.
        for label in ("speaker", "session") if first.id == recording.id else ("speaker",):
            ours, theirs = getattr(recording, label) or "", getattr(first, label) or ""
            if ours != theirs:
                where = f"on line {first_line}" if first_line else f"as {quoted(first.id)}"
                fault = f"has the {label} {quoted(ours)}, but {quoted(theirs)} {where}. Keep one."
                problems.add(listing, line, f"{quoted(recording.id)} {fault}")
                break
    return [recording for _, recording in seen.values()]


def check_spellings(listing: PathLike, names: Iterable[tuple[int, str]], problems: Problems) -> None:
    """`Alice` and `alice` in one typed list could be one person or two."""
    first_lines: dict[str, int] = {}
    for line, name in names:
        first_lines.setdefault(name, line)
    spellings: dict[str, str] = {}
    for name, line in first_lines.items():
        first = spellings.setdefault(folded(name), name)
        if first != name:
            fault = f"differs from {quoted(first)} on line {first_lines[first]} only in how it is typed"
            way_out = "Spell them alike, or give two people clearly different names."
            problems.add(listing, line, f"{quoted(name)} {fault}. {way_out}")


def check_times(listing: PathLike, entries: Entries, titles: dict[str, str], problems: Problems) -> None:
    """Read the audio of the latest time, which fails if the list counts in samples or by the time of day."""
    timed = [(line, recording) for line, recording in entries if recording.end or recording.start]
    if not timed:
        return
    line, latest = max(timed, key=lambda entry: entry[1].end or entry[1].start or 0)
    error = _read_error(latest)
    # A file whose beginning cannot be read either is no fault of the list.
    if error and not _read_error(replace(latest, start=None, end=0.1)):
        columns = [quoted(titles[role]) for role in ("start", "end", "duration") if role in titles]
        problems.add(listing, line, f"with {' and '.join(columns) or 'its times'} as seconds, {error}")


def _read_error(recording: Recording) -> VoxprintError | None:
    try:
        replace(recording, channel=0).read(MIN_RATE)
    except VoxprintError as error:
        return error
    return None
