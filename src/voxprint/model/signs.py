"""The signs of very many long vectors, bit-sliced, and the search for those nearest to another vector.

Each cell's signs lie together, eight vectors to a byte. So a search reads only the cells in which its own
vector is largest. Those rank as well as all the cells would, since a small cell's sign is mostly chance.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from voxprint.arrays import Bools, Floats, Ints

Bytes: TypeAlias = NDArray[np.uint8]

COMPARED_SHARE = 0.2  # of the cells
BLOCK_BYTES = 60_000  # are added at once, so that the running sums stay in cache
MOST_ROWS = 16  # in a block, since the last sums are unpacked row by row
_PLACES = np.array([128, 64, 32, 16, 8, 4, 2, 1], np.uint8)  # of eight vectors in their byte


def count_ones(blocks: Iterable[Bytes]) -> Ints:
    """How many rows have each bit set, in equally shaped (rows, bytes) blocks; (8 * bytes,).

    A carry-save adder (Harley-Seal) turns three blocks into their sum and a carry worth twice as much.
    """
    waiting = defaultdict[int, list[Bytes]](list)  # by the power of two that a bit is worth
    for block in blocks:
        power = 0
        waiting[power].append(block)
        while len(waiting[power]) == 3:
            first, second, third = waiting[power]
            odd = first ^ second
            waiting[power] = [odd ^ third]
            power += 1
            waiting[power].append((first & second) | (odd & third))
    counts = [
        np.unpackbits(block, axis=1).sum(axis=0, dtype=np.uint8).astype(np.uint32) << power
        for power, own in waiting.items()
        for block in own
    ]
    return np.asarray(sum(counts))


class SignTable:
    """Vectors by key. A removed one's place is filled with the last. Unused places are zero."""

    def __init__(self, cells: int) -> None:
        self.keys: list[Hashable] = []
        self._places: dict[Hashable, int] = {}
        self._bits = np.zeros((cells, 0), np.uint8)

    def add(self, keys: Sequence[Hashable], signs: Bools) -> None:
        """`keys` are new, and `signs` is (keys, cells)."""
        first = len(self.keys)
        self.keys += keys
        self._places.update(zip(keys, range(first, len(self.keys)), strict=True))
        if 8 * self._bits.shape[1] < len(self.keys):
            wider = np.zeros((len(self._bits), len(self.keys) // 6 + 1), np.uint8)  # a third to spare
            wider[:, : self._bits.shape[1]] = self._bits
            self._bits = wider
        self._write(first, signs)

    def remove(self, key: Hashable) -> None:
        if (place := self._places.pop(key, None)) is None:
            return
        self._clear(place)
        last = self.keys.pop()
        if place < len(self.keys):
            self._write(place, self._clear(len(self.keys))[None])
            self.keys[place], self._places[last] = last, place

    def _write(self, first: int, signs: Bools) -> None:
        """Fill empty places with (vectors, cells) signs."""
        start, before = divmod(first, 8)
        after = -(before + len(signs)) % 8
        eights = np.pad(signs, ((before, after), (0, 0))).view(np.uint8).reshape(-1, 8, signs.shape[1])
        columns = np.bitwise_or.reduce(eights * _PLACES[:, None], axis=1)
        self._bits[:, start : start + len(columns)] |= columns.T

    def _clear(self, place: int) -> Bools:
        """Empty a place, and return the (cells,) signs that it held."""
        column, bit = self._bits[:, place // 8], _PLACES[place % 8]
        signs: Bools = column & bit != 0
        column &= ~bit
        return signs

    def nearest(self, vector: Floats, count: int) -> list[Hashable]:
        """The `count` keys whose signs differ least from those of a (cells,) vector, in no order."""
        if len(self.keys) <= count:
            return list(self.keys)
        used = self._bits[:, : -(-len(self.keys) // 8)]
        wanted = round(COMPARED_SHARE * len(vector))
        rows = min(max(1, BLOCK_BYTES // used.shape[1]), MOST_ROWS)
        largest = np.argpartition(-np.abs(vector), wanted)[: wanted - wanted % rows].reshape(-1, rows)
        own = np.where(vector > 0, np.uint8(255), np.uint8(0))[:, None]
        distances = count_ones(used[cells] ^ own[cells] for cells in largest)[: len(self.keys)]
        return [self.keys[place] for place in np.argpartition(distances, count)[:count].tolist()]
