"""A corpus as a Kaldi data folder: `wav.scp`, `utt2spk`, and optional `segments` and `spk2gender`."""

import logging
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from voxprint.corpus.ids import canonical
from voxprint.corpus.paths import is_file
from voxprint.corpus.pipes import after_pipe, read_source, search_folders
from voxprint.corpus.problems import BadEntry, Problems, quoted
from voxprint.corpus.recording import Entries, Part, Recording, sex_of
from voxprint.corpus.tables.lines import read_lines
from voxprint.errors import ListError

FILES = ("wav.scp", "utt2spk", "spk2utt", "segments")
T = TypeVar("T")


def is_kaldi(folder: Path) -> bool:
    return is_file(folder / "wav.scp")


def read_kaldi(folder: Path, problems: Problems, *, labelled: bool) -> tuple[Path, Entries]:
    """The file that lists the utterances, and each of them with its line."""
    listing, labels = folder / "wav.scp", folder / "utt2spk"
    if labelled and not is_file(labels):
        raise ListError(
            f"{folder}: has wav.scp but no utt2spk. Add it, with `utterance speaker` on each line."
        )
    folders = search_folders(folder)
    utterances = files = _read_map(listing, lambda key, rest: read_source(key, rest, folders), problems)
    if is_file(folder / "segments"):
        listing = folder / "segments"
        utterances = _read_map(listing, lambda key, rest: _segment(key, rest, files), problems)
    if not utterances:
        problems.check()
        raise ListError(f"{listing}: has no entries. List the recordings in it.")
    speakers = _read_map(labels, _speaker, problems)
    for key, (line, _) in speakers.items():
        if key not in utterances:
            problems.add(labels, line, f"{quoted(key)} is not in {listing.name}. Add or remove it.")

    sexes = read_sexes(folder, {speaker for _, speaker in speakers.values() if speaker})
    entries = []
    for key, (line, recording) in utterances.items():
        if labelled and key not in speakers:
            problems.add(listing, line, f"{quoted(key)} has no speaker. Add it to utt2spk.")
        elif recording is not None:
            _, speaker = speakers.get(key, (0, None))
            if speaker:
                recording = replace(recording, speaker=speaker, sex=sexes.get(speaker))
            entries.append((line, recording))
    return listing, entries


def read_sexes(folder: Path, speakers: set[str]) -> dict[str, str | None]:
    """By speaker, from Kaldi's `spk2gender`, or from LibriSpeech's `SPEAKERS.TXT` here or one folder up."""
    places = folder / "spk2gender", folder / "SPEAKERS.TXT", folder.absolute().parent / "SPEAKERS.TXT"
    path = next(filter(is_file, places), None)
    if path is None:
        return {}
    sexes = {}
    for _, text in read_lines(path):
        separator = r"[\s|]+" if len(text.split()) > 1 else "[,;|]"
        cells = [cell.strip('",;') for cell in re.split(separator, text.strip())]
        if len(cells) > 1:
            sexes[canonical(cells[0])] = sex_of(cells[1])
    if speakers and not any(map(sexes.get, speakers)):
        logging.getLogger("voxprint").warning(
            f"{path}: gives the sex of none of the speakers. Write `speaker f` or `speaker m` on each line."
        )
    return sexes


def _read_map(
    path: Path, parse: Callable[[str, str], T | None], problems: Problems
) -> dict[str, tuple[int, T | None]]:
    """Each line's first word -> its line number and the parsed rest, which is None if that is faulty."""
    entries: dict[str, tuple[int, T | None]] = {}
    for line, text in read_lines(path) if is_file(path) else ():
        with problems.at(path, line):
            words = text.split(None, 1)
            if len(words) < 2:
                raise BadEntry(f"{quoted(text)} is one word. Write an id, a blank, and then its value.")
            key = canonical(words[0])
            # The key is known even if the rest is faulty, so that other files do not report it as missing.
            first, known = entries.setdefault(key, (line, None))
            value = parse(key, words[1].strip())
            if known not in (None, value):
                raise BadEntry(f"{quoted(key)} is already on line {first}, with another value. Keep one.")
            entries[key] = first, value
    return entries


def _speaker(key: str, text: str) -> str:
    if "\t" in text:
        raise BadEntry(f"{quoted(text)} is more than the speaker of {quoted(key)}. Remove the further cells.")
    return canonical(text)


def _segment(key: str, text: str, files: dict[str, tuple[int, Recording | None]]) -> Recording | None:
    name, *values = text.split()
    if len(values) not in (2, 3):
        raise BadEntry(f"{quoted(text)} is not `recording start end`. Correct the line.")
    cells = dict(zip(("start", "end", "channel"), values, strict=False))
    if re.fullmatch(r"-1(\.0*)?", cells["end"]):  # Kaldi's "to the end of the file"
        del cells["end"]
    if canonical(name) not in files:
        raise BadEntry(f"the recording {quoted(name)} is not in wav.scp. Add it there.")
    part = Part.parse(cells)
    _, whole = files[canonical(name)]
    return whole and replace(after_pipe(part, whole), id=key, session=whole.id)
