"""A list -> typed columns, with every faulty line noted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxprint.corpus.problems import Problems, quoted
from voxprint.corpus.tables import lines, pl
from voxprint.corpus.tables.cells import BLANKS, Layout, to_columns
from voxprint.corpus.tables.headers import plain, unit_of
from voxprint.corpus.tables.layouts import Kind
from voxprint.corpus.tables.recognition import Agrees, is_entry, recognise
from voxprint.corpus.tables.values import DecimalMarks, to_labels, to_numbers
from voxprint.errors import ListError
from voxprint.files import PathLike

Columns = dict[str, NDArray[Any]]  # by name, (rows,) of text, which is empty where the cell is
_PARSED = ("label", "score")  # the roles whose columns hold numbers and not words


class Table:
    """A list in memory. Its faults go to `problems`, and a row without its ids is left out.

    `rows` has the column `line` and one for each role. `label` and `score` are numbers, or null if faulty.
    To save memory, any other column holds indices into `words[role]`, which has each block's distinct cells.
    """

    def __init__(
        self,
        path: PathLike,
        kind: Kind,
        problems: Problems,
        agrees: Agrees | None = None,
        columns: Sequence[str] = (),
    ) -> None:
        """`columns` names further ones to keep, by title or by number from 1."""
        self.path, self.problems = path, problems
        empty = ListError(f"{path}: the {kind.name} has no entries. It needs {kind.example}.")
        blocks = lines.read_blocks(path)
        first = next(blocks, None)
        if first is None:
            problems.check()
            raise empty

        self._layout = layout = recognise(path, first, kind, agrees)
        self._marks = DecimalMarks(layout.separator)
        self._further = _find_columns(columns, layout)
        self.titles = {role: title for role, title in zip(layout.roles, layout.titles, strict=False) if role}
        self.offered = layout.titles or [str(place + 1) for place in range(len(layout.roles))]
        self.words: dict[str, pl.Series] = {}
        self.rows = pl.concat([self._read(block) for block in chain([first], blocks)])

        if len(self.rows) > lines.MAX_TRIALS:
            raise lines.too_long(path)
        if self.rows.is_empty():
            problems.check()
            raise empty
        if doubt := self._marks.doubt():
            problems.add(path, *doubt)

    def __contains__(self, role: str) -> bool:
        return role in self.rows

    def column(self, role: str) -> pl.Series:
        """With words in place of their indices."""
        return self.words[role].gather(self.rows[role]) if role in self.words else self.rows[role]

    def entries(self) -> Iterator[dict[str, Any]]:
        return pl.DataFrame({role: self.column(role) for role in self.rows.columns}).iter_rows(named=True)

    def further_columns(self) -> Columns:
        """Those of `columns` that the list has."""
        found = {}
        for name, place in self._further.items():
            words = np.array([*self.words[str(place)], ""], object)
            found[name] = words[self.rows[str(place)].fill_null(-1).to_numpy()]
        return found

    def _read(self, block: pl.DataFrame) -> pl.DataFrame:
        layout = self._layout
        rows = to_columns(block.filter(block["text"] != layout.header), layout, self._further.values())
        below = rows["line"] > layout.header_line
        if not below.all():
            # A title may stand above the header, but so may entries, if the sheet was sorted.
            checked = tuple(role for role in _PARSED if role in layout.roles) or ("path", "test")
            rows = rows.filter(below | is_entry(rows, layout, checked))

        way_out = "Separate the cells with tabs" if layout.separator == BLANKS else "Remove the extra ones"
        fault = f"has more than {len(layout.roles)} cells. {way_out}, or put quotes around each."
        self._report(rows, rows["surplus"], "text", fault)
        rows = rows.filter(~rows["surplus"])

        roles = [name for name in rows.columns if name not in ("line", "text", "surplus")]
        for role in roles:
            if role in (*_PARSED, *layout.needed) and rows[role].has_nulls():
                fault = f"has no {role.removesuffix('s')}. Fill it in, or remove the line."
                self._report(rows, rows[role].is_null(), "text", fault)
                if role not in _PARSED:  # with its ids, a row stays, lest it be reported as missing too
                    rows = rows.drop_nulls(role)
        return pl.DataFrame({"line": rows["line"], **{role: self._typed(rows, role) for role in roles}})

    def _typed(self, rows: pl.DataFrame, role: str) -> pl.Series:
        cells = rows[role]
        if role == "label":
            labels = to_labels(cells)
            self._report(rows, labels.is_null(), role, "is not a label. Write target or nontarget.")
            return labels
        if role == "score":
            scores = to_numbers(cells)
            self._marks.watch(rows["line"], cells, scores)
            valid = (scores.is_finite() | (scores == float("-inf"))).fill_null(False)
            fault = "is not a score. Write a plain finite number, or -inf for an undecided trial."
            self._report(rows, ~valid, role, fault)
            return scores
        if role in ("start", "end", "duration"):
            self._marks.watch(rows["line"], cells, to_numbers(cells))
            cells += unit_of(self.titles[role])
        if role in self._layout.roles and role != "paths":
            fault = "has a tab or a line break in it. Remove that."
            self._report(rows, cells.str.contains(r"[\t\r]"), role, fault)
        return self._pack(cells, role)

    def _pack(self, cells: pl.Series, role: str) -> pl.Series:
        """Add the block's words to those kept, and return each cell's place among them."""
        new = cells.drop_nulls().unique(maintain_order=True)
        kept = self.words.setdefault(role, new.clear())
        if len(new) == len(cells):  # all differ, and an Enum of so many would be slow
            places = pl.int_range(len(cells), dtype=pl.Int32, eager=True) + len(kept)
        else:
            places = cells.cast(pl.Enum(new)).to_physical().cast(pl.Int32) + len(kept)
        kept.append(new + "")  # a copy, so that the block's text can be freed
        return places

    def _report(self, rows: pl.DataFrame, bad: pl.Series, column: str, fault: str) -> None:
        """Note the fault of the `bad` rows, quoting their `column`. Those where it is empty are left out."""
        if bad.any():
            found = rows.filter(bad).select("line", column).drop_nulls()
            faults = ((line, f"{quoted(cell)} {fault}") for line, cell in found.iter_rows())
            self.problems.add_many(self.path, faults, len(found))


def _find_columns(names: Sequence[str], layout: Layout) -> dict[str, int]:
    """Each of `names` that is a column's title or number -> its place from 0."""

    def key(title: str) -> str:
        return plain(title.replace(".", ""))

    places = {str(place + 1): place for place in range(len(layout.roles))}
    places |= {key(title): place for place, title in enumerate(layout.titles)}
    return {name: places[key(name)] for name in names if key(name) in places}
