"""Match the rows of a score file to the trials of a key, by id."""

from __future__ import annotations

import numpy as np

from voxprint.arrays import Floats, Ints
from voxprint.corpus.ids import as_column, canonical_all, match, places_in
from voxprint.corpus.problems import Problems
from voxprint.corpus.tables import pl
from voxprint.corpus.trials import Trials

DUPLICATE = "duplicate score for {trial}, which line {line} has. Keep one."


def join(key: Trials, scored: Trials, values: Floats, problems: Problems) -> tuple[Ints, int]:
    """For each trial of the key its row in `scored`, or -1; and the count of rows that are not asked for."""
    pairs = _as_pairs_of(key, scored)
    rows = match(key.pairs(), pairs)
    missing = rows < 0 if key.spoofs is None else (rows < 0) & ~key.spoofs
    key.report(problems, np.flatnonzero(missing), f"has no score in {scored.source}. Score this list.")
    if scored.labels is not None and key.labels is not None:
        clashes = rows[(scored.labels[rows] != key.labels) & (rows >= 0)]
        scored.report(problems, clashes, f"has the opposite label in {key.source}. Correct one of them.")

    used = np.zeros(len(pairs), bool)
    used[rows[rows >= 0]] = True
    unused = len(pairs) - int(used.sum())
    spare = np.flatnonzero(~used & (pairs >= 0))
    if not len(spare):
        return rows, unused

    # A second score for a trial is right only if the key lists it twice too, and the scores agree.
    twins = match(pairs[spare], np.where(used, pairs, -1))
    earlier, later = np.sort([spare, twins], axis=0)[:, twins >= 0]
    if len(later):
        listed_twice = np.isin(pairs[later], key.pairs()[key.repeats()[0]])
        wrong = ~(listed_twice & np.isclose(values[earlier], values[later], atol=1e-4))
        scored.report_repeats(problems, later[wrong], earlier[wrong], DUPLICATE)
    return rows, unused - len(later)


def _as_pairs_of(key: Trials, scored: Trials) -> Ints:
    """The scored trials, numbered as by `key.pairs`; -1 where the key lacks the model or the test."""
    models = _places(as_column(key.models), as_column(scored.models))[scored.model_index]
    tests = _test_places(key, scored)[scored.test_index]
    return np.where((models < 0) | (tests < 0), -1, models.astype(np.int64) * len(key.tests) + tests)


def _test_places(key: Trials, scored: Trials) -> Ints:
    """Each scored test's place in the key. Sides and times must agree if both files give them."""
    places = _places(as_column(key.tests), as_column(scored.tests))
    if key.tags and scored.tags:
        wanted, given = as_column(key.tags)[np.maximum(places, 0)], as_column(scored.tags)
        agree = (wanted == given) | (wanted == "") | (given == "")
        places = np.where(agree.to_numpy(), places, -1)
    if key.tags or scored.tags:  # one file may have in its ids what the other has in columns
        places = np.where(places < 0, _places(_tagged_tests(key), _tagged_tests(scored)), places)
    return places


def _tagged_tests(trials: Trials) -> pl.Series:
    return as_column(trials.tests) + (as_column(trials.tags) if trials.tags else "")


def _places(known: pl.Series, names: pl.Series) -> Ints:
    return places_in(canonical_all(known), canonical_all(names))
