"""A split -> train.tsv, enroll.tsv and trials.txt, with test-ids.tsv and key.tsv where they add something."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache
from itertools import chain
from pathlib import Path

from voxprint.corpus.lookup import TEST_IDS
from voxprint.corpus.paths import identity, is_file
from voxprint.corpus.recording import Part, Recording
from voxprint.corpus.splitting import Split
from voxprint.corpus.tables import pl
from voxprint.corpus.tables.writing import FORMULA, as_bytes, as_cells, as_labels, separator_for
from voxprint.corpus.trials import Trials
from voxprint.errors import VoxprintError
from voxprint.files import PathLike, atomic_output


def write_split(
    split: Split, folder: PathLike, *, replace: bool = False, corpus: PathLike | None = None
) -> dict[str, Path]:
    """Write the lists, with paths relative to `folder`; returns them by stem, as in `trials`.

    Lists that are already there and differ are kept unless `replace`. The `corpus` list is always kept.
    """
    folder = Path(folder)
    contents = {folder / name: content for name, content in _lists(split, folder)}
    try:
        for path in filter(is_file, contents):
            if corpus is not None and identity(path) == identity(Path(corpus)):
                raise VoxprintError(f"{path}: is the corpus list itself. Write to another folder.")
            if not replace and path.read_bytes() != contents[path]:
                raise VoxprintError(f"{path}: has other content. Write to another folder, or give --replace.")
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise VoxprintError(f"{folder}: cannot hold lists ({error.strerror}). Name another.") from error
    # All are written before any is put in place: lists from two splits would share speakers.
    with ExitStack() as stack:
        for path, content in contents.items():
            file = stack.enter_context(atomic_output(path))
            file.write(content)
            file.flush()
    return {path.stem: path for path in contents}


def _lists(split: Split, folder: Path) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content."""
    protocol, trials = split.protocol, split.protocol.trials
    relative = _relative_to(folder)
    yield "train.tsv", _recording_list(split.training, relative)

    models = [model for model, group in zip(trials.models, protocol.enrolments, strict=True) for _ in group]
    yield "enroll.tsv", _recording_list([*chain(*protocol.enrolments)], relative, model=models)

    tests = [test.id if test.has_own_id else relative(test) + test.part.tag for test in protocol.tests]
    separator = separator_for(trials.models, tests)
    yield "trials.txt", as_bytes(_trial_cells(trials, tests, separator), separator)

    # One that an earlier split left is rewritten, or it would name the wrong audio.
    if any(test.has_own_id for test in protocol.tests) or is_file(folder / TEST_IDS):
        yield TEST_IDS, _recording_list(protocol.tests, relative)

    further = {}
    if split.sexes:
        sexes = [split.sexes[model] or "" for model in trials.models]
        further["sex"] = as_cells(sexes, "\t")[trials.model_index]
    if all(test.end for test in protocol.tests):
        seconds = [f"{(test.end or 0) - (test.start or 0):g}" for test in protocol.tests]
        further["duration"] = as_cells(seconds, "\t")[trials.test_index]
    if further:
        columns = [*_trial_cells(trials, tests, "\t"), *further.values()]
        yield "key.tsv", as_bytes(columns, "\t", ["model", "test", "label", *further])


def _relative_to(folder: Path) -> Callable[[Recording], str]:
    # Links are resolved first, because `..` in a linked folder means the parent of its target.
    start = os.path.realpath(folder)

    @cache
    def way_to(parent: Path) -> Path:
        try:
            return Path(os.path.relpath(os.path.realpath(parent), start))
        except ValueError:  # another drive
            return parent.absolute()

    def relative(recording: Recording) -> str:
        path = (way_to(recording.path.parent) / recording.path.name).as_posix()
        return f"./{path}" if re.match(FORMULA, path) else path

    return relative


def _recording_list(
    recordings: list[Recording], relative: Callable[[Recording], str], **texts: list[str]
) -> bytes:
    texts["path"] = list(map(relative, recordings))
    for name in ("speaker", "session", *Part._fields, "sex", "id"):
        values = [getattr(r, name) if name != "id" or r.has_own_id else None for r in recordings]
        if any(value is not None for value in values):
            texts[name] = ["" if value is None else str(value) for value in values]
    return as_bytes([as_cells(column, "\t") for column in texts.values()], "\t", list(texts))


def _trial_cells(trials: Trials, tests: list[str], separator: str) -> "list[pl.Series]":
    models, names = as_cells(trials.models, separator), as_cells(tests, separator)
    return [models[trials.model_index], names[trials.test_index], as_labels(trials.labels)]
