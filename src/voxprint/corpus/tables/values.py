"""Cells -> labels and numbers."""

from __future__ import annotations

from voxprint.corpus.problems import quoted
from voxprint.corpus.tables import pl

NONTARGET, TARGET, SPOOF = range(3)
_SPELT = {
    TARGET: "target,tgt,tar,genuine,same,tc",
    NONTARGET: "nontarget,non-target,non_target,non target,non,imp,impostor,imposter,different,tw,ic,iw",
    SPOOF: "spoof",
}
_FLAGS = {TARGET: "true yes y 1 1.0 1,0", NONTARGET: "false no n 0 0.0 0,0 -1"}
FLAGS = {word: label for label, words in _FLAGS.items() for word in words.split()}
LABELS = {word: label for label, words in _SPELT.items() for word in words.split(",")} | FLAGS
_THOUSANDS = r"^\D?[1-9]\d{0,2},\d{3}$"


def to_labels(cells: pl.Series) -> pl.Series:
    """TARGET, NONTARGET or SPOOF; null for what is no label."""
    spellings = cells.unique().drop_nulls()
    meanings = [LABELS.get(spelling.lower()) for spelling in spellings]
    return cells.replace_strict(spellings, pl.Series(meanings, dtype=pl.Int8), default=None)


def to_numbers(cells: pl.Series) -> pl.Series:
    """With a decimal point or comma; null for what is no number."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        numbers = cells.str.replace_many([",", "\N{MINUS SIGN}"], [".", "-"]).cast(pl.Float64, strict=False)
    return numbers


class DecimalMarks:
    """Watches a file's numbers for commas that could as well group thousands."""

    def __init__(self, separator: str) -> None:
        self._first: dict[str, tuple[int, str]] = {}  # each mark's first line and cell
        # Spreadsheets separate with semicolons exactly where the comma is the decimal mark.
        self._comma_is_decimal = separator == ";"

    def watch(self, lines: pl.Series, cells: pl.Series, numbers: pl.Series) -> None:
        is_number = numbers.is_not_null()
        for mark in ".,":
            rows = (cells.str.contains(mark, literal=True) & is_number).arg_true()
            if len(rows):
                self._first.setdefault(mark, (lines[rows[0]], cells[rows[0]]))
                if mark == "," and not cells.gather(rows).str.contains(_THOUSANDS).all():
                    self._comma_is_decimal = True

    def doubt(self) -> tuple[int, str] | None:
        """The line and the message, if the numbers can be read in two ways."""
        if "," not in self._first:
            return None
        line, cell = self._first[","]
        way_out = "Write all numbers with a decimal point and without thousands separators."
        if point := self._first.get("."):
            return line, f"{quoted(cell)} has a comma, but line {point[0]} has a point. {way_out}"
        if not self._comma_is_decimal:
            return line, f"the comma in {quoted(cell)} could mark decimals or thousands. {way_out}"
        return None
