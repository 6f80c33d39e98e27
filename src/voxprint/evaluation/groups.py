"""Splitting trials into groups by a column: by its categories, or by ranges of its numbers."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxprint.arrays import Floats, Ints
from voxprint.corpus import Scores
from voxprint.corpus.tables import pl
from voxprint.errors import LimitError, VoxprintError

MAX_GROUPS = 200
MOST_NUMERIC_CATEGORIES = 12  # A column with more distinct numbers is split at its quartiles.
EMPTY = "(empty)"


class Grouping(NamedTuple):
    column: str
    edges: tuple[float, ...] = ()  # Where ranges meet.
    each: bool = False  # A group for each value, even if the values are many numbers.

    @classmethod
    def parse(cls, text: str) -> "Grouping":
        """`sex`, `duration:2,5,10` or `speaker:each`."""
        column, colon, how = text.rpartition(":")
        if not colon:
            return cls(text)
        if how == "each":
            return cls(column, each=True)
        edges = pl.Series(how.split(",")).str.strip_chars().cast(float, strict=False).to_numpy()
        if not (np.isfinite(edges).all() and (np.diff(edges) > 0).all()):
            raise VoxprintError(
                f"{text}: cannot be read as a grouping. After the colon, give rising numbers "
                "or `each`, as in duration:2,5,10 or speaker:each."
            )
        return cls(column, tuple(edges.tolist()))

    def split(self, scores: Scores) -> dict[str, Ints]:
        """The rows of each group, by its label."""
        if self.column not in scores.columns:
            raise VoxprintError(f"the scores have no column {self.column}. Read them with it in `columns`.")
        column = pl.Series(scores.columns[self.column], dtype=pl.String)
        values = column.unique().sort()
        numbers = values.cast(float, strict=False).to_numpy()
        is_number = np.isfinite(numbers)
        # Cells such as n/a stay categories beside the ranges.
        many_numbers = is_number.sum() > max(MOST_NUMERIC_CATEGORIES, (~is_number).sum())
        if self.edges and not is_number.any():
            raise VoxprintError(f"the column {self.column} has no numbers to part. Leave out the ranges.")
        value_of = column.cast(pl.Enum(values)).to_physical().to_numpy()

        if self.edges or (many_numbers and not self.each):
            edges = self.edges or _quartiles(numbers[value_of])
            labels = [*_range_labels(edges), *values.filter(~is_number)]
            after_ranges = len(edges) + np.cumsum(~is_number)
            group_of = np.where(is_number, np.searchsorted(edges, numbers, "right"), after_ranges)
        else:
            order = np.argsort(numbers, kind="stable")  # Numbers by size, and then words.
            labels, group_of = values.gather(order).to_list(), np.argsort(order)
        if len(labels) > MAX_GROUPS:
            raise LimitError(
                f"the column {self.column} makes {len(labels):,} groups, and the limit is {MAX_GROUPS}. "
                "Choose a column with fewer values."
            )
        groups = group_of.astype(np.int16)[value_of]
        rows = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups)))
        return {label or EMPTY: own for label, own in zip(labels, rows, strict=False) if len(own)}


def _quartiles(numbers: Floats) -> tuple[float, ...]:
    """Rounded to as few digits as keep them near, in proportion to the numbers' spread."""
    first, *quartiles, last = np.quantile(numbers[np.isfinite(numbers)], [0.05, 0.25, 0.5, 0.75, 0.95])
    decimals = 1 - int(np.floor(np.log10((last - first) or 1)))
    return tuple(np.unique(np.round(quartiles, decimals)).tolist())


def _range_labels(edges: Sequence[float]) -> list[str]:
    between = [f"{low:.12g} to under {high:.12g}" for low, high in itertools.pairwise(edges)]
    return [f"under {edges[0]:.12g}", *between, f"{edges[-1]:.12g} and over"]
