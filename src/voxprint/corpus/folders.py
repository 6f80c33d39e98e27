"""A corpus as folders: `speaker/file` or `speaker/session/file`."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from voxprint.audio import AUDIO_SUFFIXES
from voxprint.corpus.ids import canonical
from voxprint.corpus.kaldi import read_sexes
from voxprint.corpus.paths import identity
from voxprint.corpus.problems import Problems, quoted
from voxprint.corpus.recording import Recording
from voxprint.errors import ListError

Parts = tuple[str, ...]  # a path below the corpus's folder, as in `Path.parts`
_DEPTH = 3  # speaker, session, file
_LAYOUT = "speaker/file or speaker/session/file"
_WAY_OUT = f"Name the folder that holds {_LAYOUT}, or a corpus list."
_NOT_CONTENT = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_DOCUMENT = re.compile(r"(?i).*\.(txt|md|[ct]sv|jsonl?|xml|pdf|phn|wrd|lab|textgrid|rttm|jpg|png|db|ini)")
_REGION = re.compile(r"(?i)dr[1-8]")  # TIMIT's dialects
_GROUP = re.compile(r"(?i)(train(ing)?|dev|test|eval|valid|(fe)?male|(wo)?men|wav|audio)([\W\d_].*)?|[fm]")
_PERSON = re.compile(r"(?i:(spk|speaker|talker|user|id)[\W_]?\d+)|[FM][A-Z]{3}\d")
_log = logging.getLogger("voxprint")


def read_folder(root: Path, problems: Problems, *, labelled: bool) -> list[Recording]:
    """Every audio file under `root`, in the order of their names."""
    every = list(_walk(root, (), {identity(root)}, problems))
    files = [parts for parts in every if _suffix(parts[-1]) in AUDIO_SUFFIXES]
    _warn_of_other_files(root, ["/".join(parts) for parts in every if len(parts) > 1])
    if not files:
        problems.check()
        raise ListError(f"{root}: has no audio files. Arrange them as {_LAYOUT}, or name a corpus list.")
    # Archives unpack into wrappers, such as LibriSpeech/dev-clean/.
    wrappers = 0
    while all(len(parts) > wrappers + _DEPTH and parts[wrappers] == files[0][wrappers] for parts in files):
        wrappers += 1
    found = [
        labelled_by_folders("/".join(parts), root.joinpath(*parts), parts[wrappers:], deep=labelled)
        for parts in files
    ]
    if not labelled:
        return found
    unwrapped = [_below_region(parts[wrappers:]) for parts in files]
    _check_layout(root, unwrapped, problems)
    _doubt_speakers(root, unwrapped)
    speakers = {recording.speaker for recording in found}
    sexes = read_sexes(root.joinpath(*files[0][:wrappers]), speakers) or read_sexes(root, speakers)
    return [replace(recording, sex=sexes.get(recording.speaker)) for recording in found] if sexes else found


def labelled_by_folders(name: str, path: Path, parts: Parts, *, deep: bool = False) -> Recording:
    """A recording with the speaker and session that its folders give. `deep` allows folders in a session."""
    parts = _below_region(parts)
    if len(parts) < 2 or (len(parts) > _DEPTH and not deep):
        return Recording(name, path)
    return Recording(name, path, canonical(parts[0]), canonical(parts[1]) if len(parts) > 2 else None)


def _below_region(parts: Parts) -> Parts:
    return parts[-2:] if len(parts) > 2 and _REGION.fullmatch(parts[-3]) else parts


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()  # noqa: PTH122 (many times faster)


def _warn_of_other_files(root: Path, names: list[str]) -> None:
    if names := [n for n in names if _suffix(n) not in AUDIO_SUFFIXES and not _DOCUMENT.fullmatch(n)]:
        samples = {(name.partition("/")[0], _suffix(name)): name for name in names}  # of each folder and kind
        shown = ", ".join(map(quoted, list(dict.fromkeys([*samples.values(), *names]))[:10]))
        _log.warning(
            f"{root}: passed over {len(names):,} file(s) with no audio suffix, such as {shown}. "
            "Give any recordings in a corpus list, with a `format` if they have no header."
        )


def _check_layout(root: Path, files: list[Parts], problems: Problems) -> None:
    deep = [parts for parts in files if len(parts) > _DEPTH]
    if 2 * len(deep) > len(files):
        name = quoted("/".join(deep[0]))
        raise ListError(f"{root}: {name} lies too deep to tell which folder is the speaker. {_WAY_OUT}")
    if all(parts[:-1] == ("clips",) for parts in files):
        raise ListError(f"{root}: Common Voice has its speakers in lists. Name one, such as validated.tsv.")
    loose = [parts[0] for parts in files if len(parts) == 1]
    faults = ((0, f"{quoted(name)} is in no speaker's folder. Arrange files as {_LAYOUT}.") for name in loose)
    problems.add_many(root, faults, len(loose))


def _doubt_speakers(root: Path, files: list[Parts]) -> None:
    """Warn if the folders that are taken for sessions look more like the speakers."""
    pairs = {parts[:2] for parts in files if len(parts) > 2}
    speakers = {speaker for speaker, _ in pairs}
    sessions = {session for _, session in pairs}
    # Sessions whose names never repeat, and that far outnumber their speakers, may be the speakers.
    too_many = len(sessions) == len(pairs) > 2 * len(speakers) ** 2
    if pairs and (too_many or all(map(_GROUP.fullmatch, speakers)) or all(map(_PERSON.fullmatch, sessions))):
        speaker, session = map(quoted, min(pairs))
        _log.warning(f"{root}: {speaker} is taken for a speaker. Is {session} the speaker? {_WAY_OUT}")


def _walk(folder: Path, parts: Parts, above: set[object], problems: Problems) -> Iterator[Parts]:
    """Follows links, but not back into a folder `above`."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted((entry.name, entry.is_dir(), entry.is_file()) for entry in listing)
    except OSError as error:
        problems.add(folder, 0, f"cannot be listed ({error.strerror}). Correct that, or move it away.")
        return
    for name, is_folder, is_file in entries:
        if name.startswith(".") or name in _NOT_CONTENT:
            continue
        if is_folder:
            if (inner := identity(folder / name)) not in above:
                yield from _walk(folder / name, (*parts, name), above | {inner}, problems)
        elif is_file or _suffix(name) not in AUDIO_SUFFIXES:
            yield (*parts, name)
        else:
            problems.add(folder, 0, f"{quoted(name)} is a broken link or no plain file. Remove it.")
