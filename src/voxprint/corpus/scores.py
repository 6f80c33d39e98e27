"""Read and write score files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from voxprint.arrays import Bools, Floats
from voxprint.corpus.ids import as_column, canonical_all
from voxprint.corpus.joining import DUPLICATE, join
from voxprint.corpus.problems import Problems, quoted
from voxprint.corpus.tables import pl
from voxprint.corpus.tables.layouts import KEY, SCORES
from voxprint.corpus.tables.reading import Columns, Table
from voxprint.corpus.tables.writing import FORMULA, RUNNABLE, as_bytes, as_cells, as_labels, separator_for
from voxprint.corpus.trials import Trials, labels_of, read_key, trials_of
from voxprint.errors import ListError
from voxprint.files import PathLike, atomic_output

_ROWS_PER_WRITE = 1 << 18
_SPREADSHEETS = {".csv": ",", ".tsv": "\t"}


@dataclass(frozen=True, eq=False)
class Scores:
    values: Floats  # (trials,) float64; -inf where undecided
    labels: Bools  # (trials,) True for a target
    trials: Trials | None  # None when the file's layout has no ids
    unused: int = 0  # scores in the file that the trial list does not ask for
    columns: Columns = field(default_factory=dict)  # the further ones that were asked for
    spoofs: Floats = field(default_factory=lambda: np.empty(0))  # the scores of spoofs, which are kept apart

    def select(self, rows: Bools) -> Scores:
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        labels = self.labels[rows] if len(self.labels) else self.labels
        trials = None if self.trials is None else self.trials.select(rows)
        return Scores(self.values[rows], labels, trials, self.unused, columns)

    def with_spoofs_apart(self, spoofs: Bools | None) -> Scores:
        """Move the marked rows to `spoofs`, lest they count as non-targets. Unscored ones are dropped."""
        if spoofs is None:
            return self
        return replace(self.select(~spoofs), spoofs=self.values[spoofs & ~np.isnan(self.values)])


def read_scores(
    path: PathLike,
    trials: PathLike | Trials | None = None,
    *,
    columns: Sequence[str] = (),
    need_labels: bool = True,
) -> Scores:
    """Read scores. With `trials`, they are joined to it by id, and come in its order.

    `columns` names further columns of either file, by title or by number from 1. Unless
    `need_labels`, files without labels give `labels` of length 0.
    """
    problems = Problems()
    key = trials if trials is None or isinstance(trials, Trials) else read_key(trials, KEY, problems, columns)
    table = Table(path, SCORES, problems, partial(_agrees, key), columns)
    by_subject = _label_by_subject(table)
    values = table.rows["score"].to_numpy(writable=True)
    labels, spoofs = labels_of(table)
    listed = trials_of(table) if _has_ids(table.rows) else None
    further = listed.columns if listed else table.further_columns()
    for name in set(columns) - {*further, *(key.columns if key else ())}:
        offered = ", ".join(map(quoted, dict.fromkeys([*(key.titles if key else ()), *table.offered])))
        problems.add(path, 0, f"there is no column {quoted(name)}. Choose from {offered}.")
    del table  # the join needs the memory

    unused = 0
    if key:
        if not listed:
            raise ListError(f"{path}: has no model and test ids to join to {key.source}. Leave out --trials.")
        rows, unused = join(key, listed, values, problems)
        values = np.where(rows < 0, np.nan, values[rows])
        further = {name: cells[rows] for name, cells in further.items()} | key.columns
        if key.labels is None and labels is not None:
            key = replace(key, labels=labels[rows], spoofs=None if spoofs is None else spoofs[rows])
        listed, labels, spoofs = key, key.labels, key.spoofs
    elif listed:
        repeats, earlier = listed.repeats()
        if not by_subject:
            listed.report_repeats(problems, repeats, earlier, DUPLICATE)
        elif len(repeats):
            listed = None  # bob's ids need not tell trials apart, and are then of no use
    problems.check()
    if labels is None and need_labels:
        raise ListError(
            f"{key.source}: has no labels. Add target or nontarget, in a column named `label`."
            if key
            else f"{path}: has scores but no labels. Name the trial list that has them with --trials."
        )
    scores = Scores(values, np.empty(0, bool) if labels is None else labels, listed, unused, further)
    return scores.with_spoofs_apart(spoofs)


def write_scores(path: PathLike, trials: Trials | None, values: Floats, labels: Bools | None = None) -> None:
    """Write `model test llr label` for each trial, or what there is of it, with every digit of `values`."""
    if (trials and len(values) != len(trials)) or not (values < np.inf).all():
        raise ListError(f"{path}: not written. Each trial needs one number or -inf.")
    sides = [(trials.models, trials.model_index), (trials.tests, trials.test_index)] if trials else []
    if separator := _SPREADSHEETS.get(Path(path).suffix.lower()):
        formula = FORMULA
    else:
        separator, formula = separator_for(*(ids for ids, _ in sides)), RUNNABLE
    cells = [(as_cells(ids, separator, formula=formula), index) for ids, index in sides]
    with atomic_output(path) as file:
        for start in range(0, len(values), _ROWS_PER_WRITE):
            rows = slice(start, start + _ROWS_PER_WRITE)
            columns = [ids[index[rows]] for ids, index in cells] + [pl.Series(values[rows])]
            if labels is not None:
                columns.append(as_labels(labels[rows]))
            file.write(as_bytes(columns, separator))


def _label_by_subject(table: Table) -> bool:
    """Label a table in one of bob's layouts, where a target's two subjects are equal. False for others."""
    claimed = "model_subject" if "model_subject" in table else "model"
    if "label" in table or "test_subject" not in table or claimed not in table:
        return False
    same = canonical_all(table.column(claimed)) == canonical_all(table.column("test_subject"))
    if table.titles or same.any():  # without a header or a target, the columns may mean something else
        table.rows = table.rows.with_columns(label=same.cast(pl.Int8))
    return True


def _agrees(key: Trials | None, rows: pl.DataFrame) -> bool:
    """Tells `model test score` from `score model test` where the ids are numbers too."""
    if key is None:
        return "label" in rows or "test_subject" in rows
    known = {"model": key.models, "test": key.tests}
    return _has_ids(rows) and all(as_column(known[r]).is_in(rows[r].implode()).any() for r in known)


def _has_ids(table: pl.DataFrame) -> bool:
    return all(role in table and not table[role].has_nulls() for role in ("model", "test"))
