"""A corpus as folders: `speaker/file` or `speaker/session/file`."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from voxprint.audio import AUDIO_SUFFIXES
from voxprint.corpus.ids import canonical
from voxprint.corpus.kaldi import read_sexes
from voxprint.corpus.paths import identity
from voxprint.corpus.problems import Problems, quoted
from voxprint.corpus.recording import Recording
from voxprint.errors import ListError

_DEPTH = 3  # speaker, session, file
_LAYOUT = "speaker/file or speaker/session/file"
_NOT_CONTENT = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_DOCUMENT = re.compile(r"(?i).*\.(txt|md|[ct]sv|jsonl?|xml|pdf|phn|wrd|lab|textgrid|rttm|jpg|png|db|ini)")
_REGION = re.compile(r"(?i)dr[1-8]")  # TIMIT's dialects
_GROUP = re.compile(r"(?i)(train(ing)?|dev|test|eval|valid|(fe)?male|(wo)?men|wav|audio)([\W\d_].*)?|[fm]")
_PERSON = re.compile(r"(?i:(spk|speaker|talker|user|id)[\W_]?\d+)|[FM][A-Z]{3}\d")
_log = logging.getLogger("voxprint")


def read_folder(root: Path, problems: Problems, *, labelled: bool) -> list[Recording]:
    """Every audio file under `root`, in the order of their names."""
    every = list(_walk(root, (), {identity(root)}, problems))
    files = [steps for steps in every if _suffix(steps[-1]) in AUDIO_SUFFIXES]
    _name_passed_over(root, ["/".join(steps) for steps in every if len(steps) > 1])
    if not files:
        problems.check()
        raise ListError(f"{root}: has no audio files. Arrange them as {_LAYOUT}, or name a corpus list.")
    # Archives unpack into wrappers, such as LibriSpeech/dev-clean/.
    skip = 0
    while all(len(steps) > skip + _DEPTH and steps[skip] == files[0][skip] for steps in files):
        skip += 1
    found = [from_steps("/".join(s), root.joinpath(*s), s[skip:], deep=labelled) for s in files]
    if not labelled:
        return found
    _check_layout(root, [_below_region(steps[skip:]) for steps in files], problems)
    speakers = {recording.speaker for recording in found}
    sexes = read_sexes(root.joinpath(*files[0][:skip]), speakers) or read_sexes(root, speakers)
    return [replace(recording, sex=sexes.get(recording.speaker)) for recording in found] if sexes else found


def from_steps(name: str, path: Path, steps: Sequence[str], *, deep: bool = False) -> Recording:
    """A recording with the speaker and session that its folders give. `deep` allows folders in a session."""
    steps = _below_region(steps)
    if len(steps) < 2 or (len(steps) > _DEPTH and not deep):
        return Recording(name, path)
    return Recording(name, path, canonical(steps[0]), canonical(steps[1]) if len(steps) > 2 else None)


def _below_region(steps: Sequence[str]) -> Sequence[str]:
    return steps[-2:] if len(steps) > 2 and _REGION.fullmatch(steps[-3]) else steps


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()  # noqa: PTH122 (many times faster)


def _name_passed_over(root: Path, names: list[str]) -> None:
    if names := [n for n in names if _suffix(n) not in AUDIO_SUFFIXES and not _DOCUMENT.fullmatch(n)]:
        samples = {(name.partition("/")[0], _suffix(name)): name for name in names}  # of each folder and kind
        shown = ", ".join(map(quoted, list(dict.fromkeys([*samples.values(), *names]))[:10]))
        _log.warning(
            f"{root}: passed over {len(names):,} file(s) with no audio suffix, such as {shown}. "
            "Give any recordings in a corpus list, with a `format` if they have no header."
        )


def _check_layout(root: Path, files: list[Sequence[str]], problems: Problems) -> None:
    way_out = f"Name the folder that holds {_LAYOUT}, or a corpus list."
    if 2 * len(deep := [steps for steps in files if len(steps) > _DEPTH]) > len(files):
        name = quoted("/".join(deep[0]))
        raise ListError(f"{root}: {name} lies too deep to tell which folder is the speaker. {way_out}")
    if all(steps[:-1] == ("clips",) for steps in files):
        raise ListError(f"{root}: Common Voice has its speakers in lists. Name one, such as validated.tsv.")
    loose = [steps[0] for steps in files if len(steps) == 1]
    faults = ((0, f"{quoted(name)} is in no speaker's folder. Arrange files as {_LAYOUT}.") for name in loose)
    problems.add_many(root, faults, len(loose))
    if pairs := sorted({tuple(steps[:2]) for steps in files if len(steps) > 2}):
        upper, lower = ({pair[level] for pair in pairs} for level in (0, 1))
        # Sessions whose names never repeat, and that far outnumber their speakers, may be the speakers.
        many = len(lower) == len(pairs) > 2 * len(upper) ** 2
        if many or all(map(_GROUP.fullmatch, upper)) or all(map(_PERSON.fullmatch, lower)):
            speaker, session = map(quoted, pairs[0])
            _log.warning(f"{root}: {speaker} is taken for a speaker. Is {session} the speaker? {way_out}")


def _walk(
    folder: Path, steps: tuple[str, ...], above: set[object], problems: Problems
) -> Iterator[tuple[str, ...]]:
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
                yield from _walk(folder / name, (*steps, name), above | {inner}, problems)
        elif is_file or _suffix(name) not in AUDIO_SUFFIXES:
            yield (*steps, name)
        else:
            problems.add(folder, 0, f"{quoted(name)} is a broken link or no plain file. Remove it.")
