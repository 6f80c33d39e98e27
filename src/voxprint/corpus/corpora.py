"""A corpus in any layout -> checked recordings."""

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from voxprint.audio.limits import MIN_RATE
from voxprint.corpus import kaldi
from voxprint.corpus.folders import read_folder
from voxprint.corpus.ids import canonical, folded
from voxprint.corpus.manifests import is_manifest, read_manifest
from voxprint.corpus.paths import identity, require_file
from voxprint.corpus.pipes import read_source, search_folders
from voxprint.corpus.problems import Problems, quoted
from voxprint.corpus.recording import Part, Recording, sex_of, untag
from voxprint.corpus.tables.layouts import CORPUS, UNLABELLED_CORPUS
from voxprint.corpus.tables.reading import Table
from voxprint.errors import VoxprintError
from voxprint.files import PathLike

Entries = list[tuple[int, Recording]]  # each with its line


def read_corpus(source: PathLike, *, labelled: bool = True) -> list[Recording]:
    """Read a folder of speakers, a Kaldi data folder, a manifest, or a table such as Common Voice's.

    Every file is checked to exist, and all problems are raised together. A recording that is
    listed twice comes once. Unless `labelled`, recordings may lack a speaker.
    """
    problems = Problems()
    recordings = without_repeats(*read_entries(Path(source), problems, labelled=labelled), problems)
    problems.check()
    return recordings


def read_entries(path: Path, problems: Problems, *, labelled: bool) -> tuple[Path, Entries]:
    """The file or folder that lists the recordings, and its entries."""
    if path.name in kaldi.FILES and kaldi.is_kaldi(path.parent):
        path = path.parent
    if kaldi.is_kaldi(path):
        return kaldi.read_kaldi(path, problems, labelled=labelled)
    if os.path.isdir(path):  # noqa: PTH112 (false, not an error, for an impossible name)
        return path, [(0, recording) for recording in read_folder(path, problems, labelled=labelled)]
    return path, _read_list(path, problems, labelled=labelled)


def _read_list(path: Path, problems: Problems, *, labelled: bool) -> Entries:
    table = None if is_manifest(path) else Table(path, CORPUS if labelled else UNLABELLED_CORPUS, problems)
    rows = list(table.entries() if table else read_manifest(path, problems, labelled=labelled))
    # A column named `id` may as well number the speakers or the takes.
    has_ids = len({row.get("id") for row in rows}) == len({str(row | {"line": 0}) for row in rows})
    entries, here, clips = [], path.parent, path.parent / "clips"  # Common Voice keeps its audio there
    folders = search_folders(here)
    for row in rows:
        with problems.at(path, row["line"]):
            (name, part), key = untag(row["path"]), canonical(row["path"])
            whole = (
                Recording(key, require_file(name, here, clips)) if table else read_source(key, name, folders)
            )
            found, own_id = described(part.within(whole), row), has_ids and row.get("id")
            entries.append((row["line"], replace(found, id=own_id or found.id, has_own_id=bool(own_id))))
    check_spellings(path, ((line, recording.speaker) for line, recording in entries), problems)
    check_times(path, entries, table.titles if table else {}, problems)
    return entries


def described(recording: Recording, row: Mapping[str, Any]) -> Recording:
    """A recording with what its row in a table says of it."""
    part = Part.parse(row)
    return replace(
        part.within(recording),
        id=recording.id + part.tag,
        speaker=canonical(row.get("speaker") or recording.speaker),
        session=canonical(row["session"]) if row.get("session") else recording.session,
        sex=sex_of(row.get("sex")) or recording.sex,
    )


def without_repeats(listing: PathLike, entries: Entries, problems: Problems) -> list[Recording]:
    """Each stretch of audio once. One that is given two speakers or two sessions is a problem."""
    seen: dict[Hashable, tuple[int, Recording]] = {}
    for line, recording in entries:
        audio = identity(recording.path), recording.channel, recording.start or 0, recording.end
        first_line, first = seen.setdefault(audio, (line, recording))
        # In a folder or a Kaldi corpus, a link or a second id gives the same file another session's name.
        for label in ("speaker", "session") if first.id == recording.id else ("speaker",):
            if (ours := getattr(recording, label) or "") != (theirs := getattr(first, label) or ""):
                where = f"on line {first_line}" if first_line else f"as {quoted(first.id)}"
                fault = f"has the {label} {quoted(ours)}, but {quoted(theirs)} {where}. Keep one."
                problems.add(listing, line, f"{quoted(recording.id)} {fault}")
                break
    return [recording for _, recording in seen.values()]


def check_spellings(listing: PathLike, names: Iterable[tuple[int, str]], problems: Problems) -> None:
    """`Alice` and `alice` in one typed list could be one person or two."""
    lines, spellings = dict[str, int](), dict[str, str]()
    for line, name in names:
        first = spellings.setdefault(folded(name), name)
        if lines.setdefault(name, line) == line and first != name:
            fault = f"differs from {quoted(first)} on line {lines[first]} only in how it is typed"
            way_out = "Spell them alike, or give two people clearly different names."
            problems.add(listing, line, f"{quoted(name)} {fault}. {way_out}")


def check_times(listing: PathLike, entries: Entries, titles: dict[str, str], problems: Problems) -> None:
    """One look at the latest time shows a list that counts in samples, or by the clock on the wall."""
    if timed := [entry for entry in entries if entry[1].end or entry[1].start]:
        line, last = max(timed, key=lambda entry: entry[1].end or entry[1].start or 0)
        # A file that cannot be read at all is no fault of the list.
        if (fault := _fault(last)) and not _fault(replace(last, start=None, end=0.1)):
            columns = " and ".join(quoted(titles[r]) for r in ("start", "end", "duration") if r in titles)
            problems.add(listing, line, f"with {columns or 'its times'} as seconds, {fault}")


def _fault(recording: Recording) -> VoxprintError | None:
    try:
        replace(recording, channel=0).read(MIN_RATE)
    except VoxprintError as error:
        return error
    return None
