"""Trial lists: which test is tried against which model, and the right answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from voxprint.arrays import Bools, Ints
from voxprint.corpus.ids import Ids, as_column, distinct_rows, intern
from voxprint.corpus.problems import Problems, quoted
from voxprint.corpus.recording import PART_COLUMNS, Part
from voxprint.corpus.tables import pl
from voxprint.corpus.tables.layouts import KEY, Kind
from voxprint.corpus.tables.reading import Columns, Table
from voxprint.corpus.tables.values import SPOOF, TARGET
from voxprint.files import PathLike


@dataclass(frozen=True, eq=False)
class Trials:
    """One row a trial, in the file's order. Each id is held once, and rows point to it."""

    models: Sequence[str]
    tests: Sequence[str]
    model_index: Ints  # (trials,) int32
    test_index: Ints  # (trials,) int32
    labels: Bools | None  # (trials,) True for a target
    # For each test, the `Part.tag` that the list's other columns add to its id. None without such columns.
    tags: Sequence[str] | None = None
    spoofs: Bools | None = None  # (trials,) True for a trial that is neither target nor non-target
    columns: Columns = field(default_factory=dict)  # the further ones that were asked for
    source: PathLike = "the trial list"
    lines: Ints | None = None  # (trials,)
    titles: Sequence[str] = ()  # of every column that could be asked for

    def __len__(self) -> int:
        return len(self.model_index)

    def select(self, rows: Bools) -> Trials:
        """Some of the trials, with only the ids that they use."""
        models, model_index = np.unique(self.model_index[rows], return_inverse=True)
        tests, test_index = np.unique(self.test_index[rows], return_inverse=True)
        return replace(
            self,
            models=Ids(as_column(self.models)[models]),
            tests=Ids(as_column(self.tests)[tests]),
            tags=self.tags and Ids(as_column(self.tags)[tests]),
            model_index=model_index.astype(np.int32),
            test_index=test_index.astype(np.int32),
            columns={name: cells[rows] for name, cells in self.columns.items()},
            labels=None if self.labels is None else self.labels[rows],
            spoofs=None if self.spoofs is None else self.spoofs[rows],
            lines=None if self.lines is None else self.lines[rows],
        )

    def with_id_lists(self) -> Trials:
        """With plain lists in place of `Ids`, for callers who go through the ids one by one."""
        return replace(self, models=list(self.models), tests=list(self.tests))

    def pairs(self) -> Ints:
        """One number for each row, equal where both model and test are."""
        return self.model_index.astype(np.int64) * len(self.tests) + self.test_index

    def repeats(self) -> tuple[Ints, Ints]:
        """The rows that repeat a trial, and for each the last row before it with that trial."""
        pairs = self.pairs()
        pairs.sort()
        same = pairs[1:] == pairs[:-1]
        if not same.any():  # the usual case needs no slow stable sort
            return np.empty(0, int), np.empty(0, int)
        order = np.argsort(self.pairs(), kind="stable")
        return order[1:][same], order[:-1][same]

    def line(self, row: Any) -> int:
        return 0 if self.lines is None else int(self.lines[row])

    def report(self, problems: Problems, rows: Ints, fault: str) -> None:
        """Note the same fault of the trial in each of `rows`."""
        faults = ((self.line(row), f"{self._name(row)} {fault}") for row in rows)
        problems.add_many(self.source, faults, len(rows))

    def report_repeats(self, problems: Problems, rows: Ints, earlier: Ints, fault: str) -> None:
        """Note that `rows` clash with `earlier` ones. `fault` has the fields `trial` and `line`."""
        faults = (
            (self.line(row), fault.format(trial=self._name(row), line=self.line(other)))
            for row, other in zip(rows, earlier, strict=True)
        )
        problems.add_many(self.source, faults, len(rows))

    def _name(self, row: Any) -> str:
        model, test = self.models[self.model_index[row]], self.tests[self.test_index[row]]
        return f"{quoted(model)} against {quoted(test)}"


def read_trials(path: PathLike, *, columns: Sequence[str] = ()) -> Trials:
    """Read a trial list in any layout. Those of `columns` that it has, by title or number, are kept."""
    problems = Problems()
    trials = read_key(path, KEY, problems, columns)
    problems.check()
    return trials.with_id_lists()


def read_key(path: PathLike, kind: Kind, problems: Problems, columns: Sequence[str] = ()) -> Trials:
    """As `read_trials`, but faults go to `problems`, and the ids stay compact."""
    table = Table(path, kind, problems, columns=columns)
    trials = trials_of(table)
    if "label" in table:  # a trial may be listed twice, but not with two answers
        rows, earlier = trials.repeats()
        labels = table.rows["label"]
        clash = (labels.gather(rows) != labels.gather(earlier)).fill_null(False).to_numpy()
        fault = "{trial} has the opposite label on line {line}. Keep one."
        trials.report_repeats(problems, rows[clash], earlier[clash], fault)
    return trials


def labels_of(table: Table) -> tuple[Bools | None, Bools | None]:
    """Which rows are targets, and which are spoofs if any is."""
    if "label" not in table:
        return None, None
    targets, spoofs = (table.rows["label"].eq_missing(label).to_numpy() for label in (TARGET, SPOOF))
    return targets, spoofs if spoofs.any() else None


def trials_of(table: Table) -> Trials:
    models, model_index = intern(table.words["model"], table.rows["model"].to_numpy())
    tests, test_index = intern(table.words["test"], table.rows["test"].to_numpy())
    tags = None
    if any(role in table for role in PART_COLUMNS):
        # Each channel or stretch of a file is a test of its own. Its id is tagged only if it has to be.
        tag = _part_tags(table)
        firsts, index = distinct_rows(pl.DataFrame({"test": test_index, "tag": tag}))
        tests, tag = tests[test_index[firsts]], tag[firsts]
        test_index = index
        ambiguous = tests.is_duplicated()
        tests = (tests + tag).zip_with(ambiguous, tests)
        tags = Ids(tag.set(ambiguous, ""))
    labels, spoofs = labels_of(table)
    return Trials(
        Ids(models),
        Ids(tests),
        model_index,
        test_index,
        labels,
        tags=tags,
        spoofs=spoofs,
        columns=table.further_columns(),
        source=table.path,
        lines=table.rows["line"].to_numpy(),
        titles=table.offered,
    )


def _part_tags(table: Table) -> pl.Series:
    """Each row's `Part.tag`. Rows with the same cells are parsed once."""
    cells = pl.DataFrame({role: table.column(role) for role in PART_COLUMNS if role in table})
    firsts, index = distinct_rows(cells)
    lines, tags = table.rows["line"].gather(firsts).to_list(), [""] * len(firsts)
    for place, row in enumerate(cells[firsts].iter_rows(named=True)):
        with table.problems.at(table.path, lines[place]):
            tags[place] = Part.parse(row).tag
    return pl.Series(tags).gather(index)
