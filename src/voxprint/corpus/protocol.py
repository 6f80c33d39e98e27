"""Trials together with the audio to enrol and to test."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from voxprint.arrays import Bools, Ints
from voxprint.corpus.checks import check_spellings, check_times, without_repeats
from voxprint.corpus.corpora import read_entries, with_row
from voxprint.corpus.ids import canonical
from voxprint.corpus.lookup import Catalogue, Lookup
from voxprint.corpus.manifests import is_manifest
from voxprint.corpus.problems import BadEntry, Problems, quoted
from voxprint.corpus.recording import Entries, Part, Recording
from voxprint.corpus.tables.cells import AUDIO_ENDING
from voxprint.corpus.tables.layouts import ENROLMENTS, TRIALS
from voxprint.corpus.tables.reading import Table
from voxprint.corpus.trials import Trials, read_key
from voxprint.files import PathLike

T = TypeVar("T")
# In quotes, or up to an audio suffix, or else one word.
_NAME = rf'"[^"]+"|[^\s,;].{{0,1000}}?{AUDIO_ENDING}(?![^\s,;])|[^\s,;]+'


@dataclass(frozen=True, eq=False)
class Protocol:
    trials: Trials
    enrolments: list[list[Recording]]  # aligned with trials.models
    tests: list[Recording]  # aligned with trials.tests

    def recordings(self) -> list[Recording]:
        """Those to enrol and then those to test, each as often as it is used."""
        return [recording for group in self.enrolments for recording in group] + self.tests

    def select(self, rows: Bools) -> "Protocol":
        """Some of the trials, with only the audio that they use."""
        models, tests = np.unique(self.trials.model_index[rows]), np.unique(self.trials.test_index[rows])
        trials = self.trials.select(rows).with_id_lists()
        return Protocol(trials, [self.enrolments[m] for m in models], [self.tests[t] for t in tests])


def read_protocol(
    trials: PathLike,
    enroll: PathLike | None = None,
    *,
    corpus: PathLike | list[Recording] | None = None,
    channel: int | None = None,
    format: str | None = None,
) -> Protocol:
    """Read a trial list and find all its audio. All problems are raised together.

    Ids are paths from their list, or are looked up in `corpus`. Without `enroll`, each model is
    itself a recording, as in VoxCeleb. `channel` and `format` serve where the lists give none.
    """
    problems = Problems()
    catalogue = None if corpus is None else Catalogue(corpus)
    listed = read_key(trials, TRIALS, problems).with_id_lists()
    lookup = Lookup(Path(trials), catalogue)
    enrolled = {} if enroll is None else _read_enrolments(Path(enroll), listed, catalogue, problems)

    def enrolment(model: str) -> list[Recording]:
        if enroll is not None:
            if canonical(model) not in enrolled:
                raise BadEntry(f"the model {quoted(model)} is not in {enroll}. Add it there, or correct it.")
            return enrolled[canonical(model)]
        if recording := lookup.find(model):
            return [recording]
        raise BadEntry(
            f"the model {quoted(model)} is no recording that can be found. "
            "Give its enrolment list with --enroll, or the place of its audio with --corpus."
        )

    names = listed.tests
    if listed.tags is not None:
        names = [name + tag for name, tag in zip(names, listed.tags, strict=True)]
    enrolments = _find_each(listed, listed.models, listed.model_index, enrolment, problems)
    tests = _find_each(listed, names, listed.test_index, lookup.require, problems)
    problems.check()
    complete = Part(channel, format).as_default_for
    return Protocol(listed, [list(map(complete, group)) for group in enrolments], list(map(complete, tests)))


def _find_each(
    trials: Trials, names: Sequence[str], index: Ints, find: Callable[[str], T], problems: Problems
) -> list[T]:
    """A name that cannot be found is reported once, at the first line that has it."""
    found, faults = [], []
    for place, name in enumerate(names):
        try:
            found.append(find(name))
        except BadEntry as fault:
            faults.append((place, str(fault)))
    lines = ((trials.line(np.argmax(index == place)), text) for place, text in faults)
    problems.add_many(trials.source, lines, len(faults))
    return found


def _read_enrolments(
    path: Path, trials: Trials, catalogue: Catalogue | None, problems: Problems
) -> dict[str, list[Recording]]:
    """Each model's recordings."""
    groups: dict[str, Entries] = {}
    if is_manifest(path):  # each speaker is a model
        _, entries = read_entries(path, problems, labelled=True)
        for line, recording in entries:
            groups.setdefault(recording.speaker, []).append((line, recording))
    else:
        groups = _read_enrolment_table(path, set(trials.models), Lookup(path, catalogue), problems)
    return {model: without_repeats(path, group, problems) for model, group in groups.items()}


def _read_enrolment_table(
    path: Path, models: set[str], lookup: Lookup, problems: Problems
) -> dict[str, Entries]:
    # The trials' models tell `S1 e1,e2` from `Mary Ann,e1`.
    table = Table(path, ENROLMENTS, problems, agrees=lambda rows: not models.isdisjoint(rows["model"]))
    groups: dict[str, Entries] = {}
    spellings = []
    for row in table.entries():
        model = canonical(row.get("model") or row["speaker"])
        spellings.append((row["line"], model))
        group = groups.setdefault(model, [])
        for name in [row["path"]] if "path" in row else _names(row["paths"], lookup):
            with problems.at(path, row["line"]):
                group.append((row["line"], with_row(lookup.require(name), row)))
    check_spellings(path, spellings, problems)
    check_times(path, [entry for group in groups.values() for entry in group], table.titles, problems)
    return groups


def _names(text: str, lookup: Lookup) -> list[str]:
    """The rest of a line: one name that may have spaces in it, or several, as in Kaldi's `spk2utt`."""
    with suppress(BadEntry):  # reported when the name is looked up again
        if not lookup.find(text):
            return [name.strip('"') for name in re.findall(_NAME, text)] or [text]
    return [text]
