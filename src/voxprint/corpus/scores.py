"""Score files, and their join to a trial list by id."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from voxprint.arrays import Bools, Floats, Ints
from voxprint.corpus.ids import as_column, canonical_all, match, places_in
from voxprint.corpus.problems import Problems, quoted
from voxprint.corpus.tables import pl
from voxprint.corpus.tables.layouts import KEY, SCORES
from voxprint.corpus.tables.reading import Table
from voxprint.corpus.tables.writing import FORMULA, RUNNABLE, as_bytes, as_cells, as_labels, separator_for
from voxprint.corpus.trials import Columns, Trials, columns_of, labels_of, read_key, trials_of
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
        """Move the marked rows to `spoofs`, so that they count as no non-targets. NaN stands for no score."""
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
    table = Table(path, SCORES, problems, partial(_fits, key), columns)
    offered = ", ".join(map(quoted, dict.fromkeys([*(key.titles if key else ()), *table.offered])))
    for name in set(columns) - {*table.further, *(key.columns if key else ())}:
        problems.add(path, 0, f"there is no column {quoted(name)}. Choose from {offered}.")
    by_subject = _label_by_subject(table)
    (labels, spoofs), further = labels_of(table), columns_of(table)
    given = trials_of(table) if _has_ids(table.rows) else None
    values, unused = table.rows["score"].to_numpy(writable=True), 0
    del table
    if key:
        if not given:
            raise ListError(f"{path}: has no model and test ids to join to {key.source}. Leave out --trials.")
        rows, unused = _join(key, given, values, problems)
        values, further = np.where(rows < 0, np.nan, values[rows]), {n: c[rows] for n, c in further.items()}
        labels, spoofs = (each if each is None else each[rows] for each in (labels, spoofs))
        given = key if key.labels is not None else replace(key, labels=labels, spoofs=spoofs)
        labels, spoofs, further = given.labels, given.spoofs, further | key.columns
    elif given and (repeats := given.repeats()):
        _note_repeats(given, {} if by_subject else repeats, problems)
        given = None  # in bob's layout the keys need not tell trials apart
    problems.check()
    if labels is None and need_labels:
        raise ListError(
            f"{key.source}: has no labels. Add target or nontarget, in a column named `label`."
            if key
            else f"{path}: has scores but no labels. Name the trial list that has them with --trials."
        )
    scores = Scores(values, np.empty(0, bool) if labels is None else labels, given, unused, further)
    return scores.with_spoofs_apart(spoofs)


def write_scores(path: PathLike, trials: Trials | None, values: Floats, labels: Bools | None = None) -> None:
    """Write `model test llr label` for each trial, or what there is of it, with every digit of `values`."""
    if (trials and len(values) != len(trials)) or not (values < np.inf).all():
        raise ListError(f"{path}: not written. Each trial needs one number or -inf.")
    sides = [(trials.models, trials.model_index), (trials.tests, trials.test_index)] if trials else []
    sheet = _SPREADSHEETS.get(Path(path).suffix.lower())
    separator, formula = sheet or separator_for(*(ids for ids, _ in sides)), FORMULA if sheet else RUNNABLE
    cells = [(as_cells(ids, separator, formula=formula), index) for ids, index in sides]
    with atomic_output(path) as file:
        for start in range(0, len(values), _ROWS_PER_WRITE):
            rows = slice(start, start + _ROWS_PER_WRITE)
            columns = [*(ids[index[rows]] for ids, index in cells), pl.Series(values[rows])]
            file.write(as_bytes(columns + ([] if labels is None else [as_labels(labels[rows])]), separator))


def _label_by_subject(table: Table) -> bool:
    """bob's layouts have no labels: a target's two subjects are the same."""
    claimed = "model_subject" if "model_subject" in table else "model"
    if "label" in table or "test_subject" not in table or claimed not in table:
        return False
    same = canonical_all(table.column(claimed)) == canonical_all(table.column("test_subject"))
    if table.titles or same.any():
        table.rows = table.rows.with_columns(label=same.cast(pl.Int8))
    return True


def _join(key: Trials, given: Trials, values: Floats, problems: Problems) -> tuple[Ints, int]:
    """For each trial of the key its row in `given`, or -1; and the count of rows that are not asked for."""
    models = _places(as_column(key.models), as_column(given.models))[given.model_index]
    tests = _place_tests(key, given)[given.test_index]
    pairs = np.where((models < 0) | (tests < 0), -1, models.astype(np.int64) * len(key.tests) + tests)
    del models, tests
    rows = match(key.pairs(), pairs)
    missing = np.flatnonzero(rows < 0 if key.spoofs is None else (rows < 0) & ~key.spoofs)
    key.note(problems, missing, lambda trial, _: f"{trial} has no score in {given.source}. Score this list.")
    if given.labels is not None and key.labels is not None:
        fault = f"has the opposite label in {key.source}. Correct one of them."
        clashes = rows[(given.labels[rows] != key.labels) & (rows >= 0)]
        given.note(problems, clashes, lambda trial, _: f"{trial} {fault}")

    used = np.zeros(len(pairs), bool)
    used[rows[rows >= 0]] = True
    spare = np.flatnonzero(~used & (pairs >= 0))
    twins = match(pairs[spare], np.where(used, pairs, -1)) if len(spare) else spare
    both = np.sort([spare, twins], axis=0)[:, twins >= 0]
    if both.size:  # a trial that is listed twice is scored twice, alike
        fine = np.isin(pairs[both[0]], key.pairs()[list(key.repeats())]) & np.isclose(
            values[both[0]], values[both[1]], atol=1e-4
        )
        _note_repeats(given, dict(both[::-1, ~fine].T.tolist()), problems)
    return rows, len(pairs) - int(used.sum()) - both.shape[1]


def _places(known: pl.Series, names: pl.Series) -> Ints:
    return places_in(canonical_all(known), canonical_all(names))


def _place_tests(key: Trials, given: Trials) -> Ints:
    """Each scored test's place in the key. Sides and times must agree if both files give them."""
    places = _places(as_column(key.tests), as_column(given.tests))
    if key.tags and given.tags:
        ours, theirs = as_column(key.tags)[np.maximum(places, 0)], as_column(given.tags)
        places = np.where(((ours == theirs) | (ours == "") | (theirs == "")).to_numpy(), places, -1)
    if key.tags or given.tags:
        full = [as_column(each.tests) + (as_column(each.tags) if each.tags else "") for each in (key, given)]
        places = np.where(places < 0, _places(*full), places)
    return places


def _note_repeats(trials: Trials, before: dict[int, int], problems: Problems) -> None:
    fault = "duplicate score for {}, which line {} has. Keep one."
    trials.note(problems, list(before), lambda trial, row: fault.format(trial, trials.line(before[row])))


def _fits(key: Trials | None, rows: pl.DataFrame) -> bool:
    """Tells `model test score` from `score model test` where the ids are numbers too."""
    if key is None:
        return "label" in rows or "test_subject" in rows
    known = {"model": key.models, "test": key.tests}
    return _has_ids(rows) and all(as_column(known[r]).is_in(rows[r].implode()).any() for r in known)


def _has_ids(table: pl.DataFrame) -> bool:
    return all(role in table and not table[role].has_nulls() for role in ("model", "test"))
