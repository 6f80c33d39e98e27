"""A shortlist among very many voiceprints, by the Hamming distance between their templates' signs.

A template has thousands of cells, so the signs alone rank nearly as the cosine does, in a thirty-second of
the memory. The caller rescores the shortlist exactly.
"""

import threading
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice

import numpy as np

from voxprint.arrays import Bools
from voxprint.audio import AudioSource
from voxprint.backends.packing import unpack
from voxprint.errors import NoSpeechError
from voxprint.machine import one_core
from voxprint.model.scoring import Scorer, Test, alike
from voxprint.model.signs import SignTable
from voxprint.model.voiceprint import Voiceprint

SHORTLIST = 100
FEWEST_CELLS = 1024  # the signs of a shorter vector say too little
BLOCK = 128  # voiceprints that are added at once


class Index:
    """Made by `Model.index`. Threads can share it."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer, self._lock = scorer, threading.Lock()
        self._systems = {
            band: [
                name
                for name, system in own.systems.items()
                if system.backend.symmetric and system.backend.layout()["weights"][0] >= FEWEST_CELLS
            ]
            for band, own in scorer.bands.items()
        }
        # By the bands that the voiceprints have, and then by band.
        self._tables: dict[tuple[str, ...], dict[str, SignTable]] = {}

    @property
    def usable(self) -> bool:
        return all(self._systems.values())

    def __len__(self) -> int:
        return sum(len(tables[offered[0]].keys) for offered, tables in self._tables.items())

    def add(self, key: Hashable, voiceprint: Voiceprint) -> None:
        """Add or replace a voiceprint, which may be compact."""
        self.add_many([(key, voiceprint)])

    def add_many(self, entries: Iterable[tuple[Hashable, Voiceprint]]) -> None:
        """The same for many, at a far lower cost for each."""
        entries = iter(entries)
        while block := dict(islice(entries, BLOCK)):
            keys, voiceprints = list(block), list(block.values())
            for voiceprint in voiceprints:
                self._scorer.check(voiceprint)
            for rows in alike(voiceprints):
                self._add_alike([keys[row] for row in rows], [voiceprints[row] for row in rows])

    def _add_alike(self, keys: Sequence[Hashable], voiceprints: Sequence[Voiceprint]) -> None:
        signs = {band: self._signs(voiceprints, band) for band in voiceprints[0].bands}
        with self._lock:
            for key in keys:
                self._remove(key)
            if (offered := tuple(signs)) not in self._tables:
                self._tables[offered] = {band: SignTable(own.shape[1]) for band, own in signs.items()}
            for band, table in self._tables[offered].items():
                table.add(keys, signs[band])

    def _signs(self, voiceprints: Sequence[Voiceprint], band: str) -> Bools:
        """(voiceprints, cells)."""
        places = map(list(self._scorer.bands[band].systems).index, self._systems[band])
        weights = ([each.bands[band].templates[place]["weights"] for each in voiceprints] for place in places)
        return np.hstack([unpack(own) > 0 for own in weights])

    def remove(self, key: Hashable) -> None:
        with self._lock:
            self._remove(key)

    def _remove(self, key: Hashable) -> None:
        for tables in self._tables.values():
            for table in tables.values():
                table.remove(key)

    @one_core()
    def shortlist(self, audio: AudioSource | Test, count: int = SHORTLIST) -> list[Hashable]:
        """The keys of the voiceprints nearest to `audio`: `count` for each set of bands that they have."""
        test = self._scorer.test(audio)
        keys: list[Hashable] = []
        for offered, tables in list(self._tables.items()):
            try:
                name = test.band(offered)
            except NoSpeechError:  # the search that follows says so
                continue
            band, probe = self._scorer.bands[name], test.probe(name)
            vectors = [band.system_probe(probe, system).prepared.ravel() for system in self._systems[name]]
            with self._lock:
                keys += tables[name].nearest(np.concatenate(vectors), count)
        return keys
