"""A corpus in any layout -> checked recordings."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from voxprint.corpus import kaldi
from voxprint.corpus.checks import check_spellings, check_times, without_repeats
from voxprint.corpus.folders import read_folder
from voxprint.corpus.ids import canonical
from voxprint.corpus.manifests import is_manifest, read_manifest
from voxprint.corpus.paths import require_file
from voxprint.corpus.pipes import read_source, search_folders
from voxprint.corpus.problems import Problems
from voxprint.corpus.recording import Entries, Part, Recording, sex_of, untag
from voxprint.corpus.tables.layouts import CORPUS, UNLABELLED_CORPUS
from voxprint.corpus.tables.reading import Table
from voxprint.files import PathLike


def read_corpus(source: PathLike, *, labelled: bool = True) -> list[Recording]:
    """Read a folder of speakers, a Kaldi data folder, a manifest, or a table such as Common Voice's.

    Every file is checked to exist, and all problems are raised together. A recording that is
    listed twice comes once. Unless `labelled`, recordings may lack a speaker.
    """
    problems = Problems()
    listing, entries = read_entries(Path(source), problems, labelled=labelled)
    recordings = without_repeats(listing, entries, problems)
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
    if is_manifest(path):
        table = None
        rows = list(read_manifest(path, problems, labelled=labelled))
        folders = search_folders(path.parent)
    else:
        table = Table(path, CORPUS if labelled else UNLABELLED_CORPUS, problems)
        rows = list(table.entries())
        folders = path.parent, path.parent / "clips"  # Common Voice keeps its audio there
    has_ids = _ids_are_unique(rows)
    entries = []
    for row in rows:
        with problems.at(path, row["line"]):
            name, part = untag(row["path"])
            key = canonical(row["path"])
            # Only a manifest may have a command in place of a path.
            whole = Recording(key, require_file(name, *folders)) if table else read_source(key, name, folders)
            found = with_row(part.within(whole), row)
            own_id = row.get("id") if has_ids else None
            entries.append((row["line"], replace(found, id=own_id or found.id, has_own_id=bool(own_id))))
    check_spellings(path, ((line, recording.speaker) for line, recording in entries), problems)
    check_times(path, entries, table.titles if table else {}, problems)
    return entries


def _ids_are_unique(rows: list[dict[str, Any]]) -> bool:
    """Whether rows that differ have different ids. A column `id` may as well number the speakers or takes."""
    firsts: dict[str | None, dict[str, Any]] = {}
    for row in rows:
        cells = row | {"line": None}
        if firsts.setdefault(row.get("id"), cells) != cells:
            return False
    return True


def with_row(recording: Recording, row: Mapping[str, Any]) -> Recording:
    """A recording with the part and the labels that its row gives."""
    part = Part.parse(row)
    return replace(
        part.within(recording),
        id=recording.id + part.tag,
        speaker=canonical(row.get("speaker") or recording.speaker),
        session=canonical(row["session"]) if row.get("session") else recording.session,
        sex=sex_of(row.get("sex")) or recording.sex,
    )
