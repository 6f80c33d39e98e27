"""When two spellings are one id, and how ids are numbered. Ids are always text: `007` is not `7`."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from voxprint.arrays import Ints
from voxprint.corpus.problems import quoted
from voxprint.corpus.tables import pl
from voxprint.errors import ListError

_STEP = 1 << 20  # rows at a time, which bounds the temporary arrays


class Ids(Sequence[str]):
    """Reads like a list of ids, in half the memory or less."""

    def __init__(self, column: pl.Series) -> None:
        self.column = column

    def __len__(self) -> int:
        return len(self.column)

    def __getitem__(self, place: Any) -> Any:
        return self.column[place].to_list() if isinstance(place, slice) else self.column[int(place)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.column)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | Ids) and list(self) == list(other)


def as_column(ids: Sequence[str]) -> pl.Series:
    try:
        return ids.column if isinstance(ids, Ids) else pl.Series(ids, dtype=pl.String)
    except UnicodeEncodeError as error:
        raise ListError(f"{quoted(error.object)}: this name is not valid UTF-8. Rename it.") from error


def canonical(name: str) -> str:
    """Without what differs between systems: the form of accents, backslashes, a leading `./`."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


def canonical_all(names: pl.Series) -> pl.Series:
    """`canonical` for a column."""
    if not names.str.contains(r"[^\x00-\x7f]|\\|^\./").any():
        return names
    return names.str.normalize("NFC").str.replace_all("\\", "/", literal=True).str.strip_prefix("./")


def folded(name: str) -> str:
    """Also without the slips of typing: letter case, full-width letters, doubled spaces, a closing period."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".,;").split())


def intern(words: pl.Series, index: Ints) -> tuple[pl.Series, Ints]:
    """The distinct `words`, in the order and spelling first seen, and `index` as places among those."""
    spelt = canonical_all(words)
    hashes = spelt.hash().to_numpy(writable=True)
    hashes.sort()
    if (hashes[1:] != hashes[:-1]).all():  # they are distinct already
        return words, index
    del hashes
    firsts, numbers = distinct_rows(spelt.to_frame("word"))
    return words.gather(firsts), numbers[index]


def distinct_rows(rows: pl.DataFrame) -> tuple[Ints, Ints]:
    """Where each distinct row first stands, and each row's int32 number among the distinct ones."""
    firsts = rows.with_row_index().select(pl.col("index").first().over(rows.columns)).to_series().to_numpy()
    is_first = firsts == np.arange(len(rows), dtype=firsts.dtype)
    return np.flatnonzero(is_first), (np.cumsum(is_first, dtype=np.int32) - 1)[firsts]


def places_in(known: pl.Series, names: pl.Series, seed: int = 0) -> Ints:
    """For each of `names`, a place where `known` has it, or -1. Hashes need less memory than a join."""
    places = match(names.hash(seed).to_numpy(), known.hash(seed).to_numpy())
    for start in range(0, len(names), _STEP):
        found = places[start : start + _STEP]
        if (known.gather(found[found >= 0]) != names.slice(start, _STEP).filter(found >= 0)).any():
            return places_in(known, names, seed + 1)  # two ids share a hash
    return places


def match(wanted: Ints, given: Ints) -> Ints:
    """For each wanted number, a place where `given` has it (the same for equal numbers), or -1."""
    order = np.argsort(given).astype(np.int32)
    given = given[order]
    # Searching in sorted order avoids CPU cache misses, which saves more than this second sort costs.
    asked = np.argsort(wanted).astype(np.int32)
    places = np.empty(len(wanted), np.int32)
    for start in range(0, len(wanted), _STEP):
        rows = asked[start : start + _STEP]
        numbers = wanted[rows]
        found = np.searchsorted(given[:-1], numbers)
        places[rows] = np.where(given[found] == numbers, order[found], -1)
    return places
