"""The speakers behind a trial list, and those that it shares with a training corpus."""

import math
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator
from itertools import accumulate, chain

import numpy as np

from voxprint.arrays import Ints
from voxprint.corpus.ids import canonical
from voxprint.corpus.paths import identity
from voxprint.corpus.problems import Problems, quoted
from voxprint.corpus.protocol import Protocol
from voxprint.corpus.recording import Recording
from voxprint.corpus.tables.layouts import SPEAKERS
from voxprint.corpus.tables.reading import Table
from voxprint.corpus.trials import Trials
from voxprint.files import PathLike


def read_speakers(path: PathLike) -> dict[str, str]:
    """Id -> speaker, from `utt2spk` or a table, whose audio need not exist."""
    problems = Problems()
    speakers: dict[str, str] = {}
    for row in Table(path, SPEAKERS, problems).entries():
        name, speaker = canonical(row.get("id") or row["path"]), canonical(row["speaker"])
        first = speakers.setdefault(name, speaker)
        if first != speaker:
            fault = f"has the speaker {quoted(speaker)}, but {quoted(first)} above"
            problems.add(path, row["line"], f"{quoted(name)} {fault}. Keep one, or give each row its own id.")
    problems.check()
    return speakers


def model_speakers(trials: Trials) -> tuple[Ints, Ints]:
    """Number the speakers: returns one index for each model, (models,), and for each test, (tests,).

    Models and tests that a chain of target trials links are one speaker. One in no target trial is
    a speaker of its own. Speakers with a model have the lowest numbers.
    """
    count = len(trials.models)
    size = count + len(trials.tests)
    targets = np.zeros(len(trials), bool) if trials.labels is None else trials.labels
    left, right = trials.model_index[targets], trials.test_index[targets] + count
    # Connected components in NumPy, as importing SciPy's would take longer than most evaluations.
    roots = np.arange(size, dtype=np.int32)
    while len(left):
        # Hang each link's higher root under its lower one, and shorten every path to its root.
        np.minimum.at(roots, np.maximum(left, right), np.minimum(left, right))
        while not np.array_equal(higher := roots[roots], roots):
            roots = higher
        left, right = roots[left], roots[right]
        left, right = left[left != right], right[left != right]
    is_root = roots == np.arange(size, dtype=np.int32)
    numbers = (np.cumsum(is_root, dtype=np.int32) - 1)[roots]
    return numbers[:count], numbers[count:]


def shared_speakers(training: Iterable[Recording | str], protocol: Protocol) -> list[str]:
    """The training speakers that are also in a protocol, whose figures are then too good.

    `training` holds recordings or just speakers' names. A speaker is found by the same audio, by
    label or, where the protocol has no labels, by the name of a model or of a recording's folder.
    """
    enrolments = list(chain.from_iterable(protocol.enrolments))
    names = {recording.speaker for recording in protocol.recordings()}
    names |= _folder_names(enrolments) | _folder_names(protocol.tests)
    for model, group in zip(protocol.trials.models, protocol.enrolments, strict=True):
        if not any(recording.speaker for recording in group):
            names.add(model)
    names = {canonical(name) for name in names if name}

    shared: set[str] = set()
    others = []
    for item in training:
        speaker = item if isinstance(item, str) else item.speaker
        if canonical(speaker) in names:
            shared.add(speaker)
        elif isinstance(item, Recording):
            others.append(item)
    if others:
        shared.update(each.speaker or each.id for each in _overlapping(others, protocol.recordings()))
    return sorted(shared)


def _folder_names(recordings: list[Recording]) -> set[str]:
    """The folders that could be speakers', in `speaker/file` or `speaker/session/file`."""
    folders = {recording.path.parent for recording in recordings if not recording.speaker}
    upper, lower = {folder.parent.name for folder in folders}, {folder.name for folder in folders}
    # Numbered sessions, such as LibriSpeech's chapters, would match numbered speakers by chance.
    return upper | {name for name in lower if len(upper) == 1 or not name.isdigit()}


def _overlapping(recordings: list[Recording], tested: list[Recording]) -> Iterator[Recording]:
    """Those of `recordings` that share some audio with a `tested` one."""
    files: dict[Hashable, dict[int | None, list[tuple[float, float]]]] = {}  # stretches by file and channel
    for each in tested:
        stretches = files.setdefault(identity(each.path), {}).setdefault(each.channel, [])
        stretches.append((each.start or 0, each.end or math.inf))
    # Sorted, and each extended to the latest end so far, they answer for a recording in one bisection.
    for channels in files.values():
        for stretches in channels.values():
            stretches[:] = accumulate(sorted(stretches), lambda last, new: (new[0], max(last[1], new[1])))

    for each in recordings:
        for channel, stretches in files.get(identity(each.path), {}).items():
            if channel is None or each.channel in (None, channel):
                begun = bisect_left(stretches, (each.end or math.inf,))
                if begun and stretches[begun - 1][1] > (each.start or 0):
                    yield each
