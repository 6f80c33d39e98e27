"""The audio behind an id in a trial or enrolment list."""

import os
import re
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from voxprint.corpus.corpora import read_entries
from voxprint.corpus.folders import labelled_by_folders
from voxprint.corpus.ids import canonical
from voxprint.corpus.kaldi import is_kaldi
from voxprint.corpus.paths import find_file, identity, is_file
from voxprint.corpus.problems import BadEntry, Problems, quoted
from voxprint.corpus.recording import Recording, untag
from voxprint.corpus.tables.cells import AUDIO_SUFFIX
from voxprint.errors import ListError
from voxprint.files import PathLike

TEST_IDS = "test-ids.tsv"  # beside a trial list that `write_split` made: the audio behind its ids


class Catalogue:
    """A corpus, looked up by id or path; failing that by path or file name without the suffix."""

    def __init__(self, source: PathLike | list[Recording]) -> None:
        self.source = Path("the corpus")  # as messages name it
        self._is_tree = False
        if isinstance(source, list):
            self._recordings = source
        elif os.path.exists(source):  # noqa: PTH110 (false, not an error, for an impossible name)
            self.source = Path(source)
            self._is_tree = self.source.is_dir() and not is_kaldi(self.source)
        else:
            raise ListError(f"{source}: no such corpus. Name a folder of audio, a Kaldi folder or a list.")

    def find(self, name: str) -> Recording | None:
        # A path under a folder needs no walk through what may be a million files.
        if self._is_tree and (path := find_file(name, self.source)):
            return labelled_by_folders(name, path, PurePosixPath(canonical(name)).parts)
        matches = self.by_id.get(canonical(name)) or self._by_stem.get(_stem(name), [])
        if len(matches) > 1:
            one, other = (quoted(match.id) for match in matches[:2])
            raise BadEntry(f"{quoted(name)} could be {one} or {other} in {self.source}. Give the full id.")
        return matches[0] if matches else None

    def whole_file(self, path: Path) -> Recording | None:
        """The recording that is all of this file, whose labels a list of paths would lack."""
        return None if self._is_tree else self._whole_files.get(identity(path))

    @cached_property
    def _recordings(self) -> list[Recording]:
        problems = Problems()
        _, entries = read_entries(self.source, problems, labelled=False)
        problems.check()
        return list(dict.fromkeys(recording for _, recording in entries))

    @cached_property
    def _whole_files(self) -> dict[Hashable, Recording]:
        whole = (each for each in self._recordings if (each.channel, each.start, each.end) == (None,) * 3)
        return {identity(each.path): each for each in whole}

    @cached_property
    def by_id(self) -> dict[str, list[Recording]]:
        return self._index(lambda recording: {canonical(recording.id)})

    @cached_property
    def _by_stem(self) -> dict[str, list[Recording]]:
        return self._index(lambda recording: {_stem(untag(recording.id)[0]), _stem(recording.path.name)})

    def _index(self, names: Callable[[Recording], set[str]]) -> dict[str, list[Recording]]:
        index: dict[str, list[Recording]] = {}
        for recording in self._recordings:
            for name in names(recording):
                index.setdefault(name, []).append(recording)
        return index


class Lookup:
    """Finds one list's ids: in the corpus or TEST_IDS, else as paths from the list, else in a `wav.scp`."""

    def __init__(self, listing: Path, corpus: Catalogue | None) -> None:
        self._corpus, self._folder = corpus, listing.parent
        self._test_ids = Catalogue(self._folder / TEST_IDS) if is_file(self._folder / TEST_IDS) else None
        self._kaldi = Catalogue(self._folder) if is_kaldi(self._folder) else None

    def find(self, name: str) -> Recording | None:
        """`name` may end in a part's tag, which is applied unless the id is listed with it."""
        bare, part = untag(name)
        if self._corpus and bare != name and (found := self._corpus.find(name)):
            return replace(found, id=name)
        if self._corpus and (found := self._corpus.find(bare)):
            return replace(part.within(found), id=name)
        if self._test_ids and (listed := self._test_ids.by_id.get(canonical(name))):
            return replace(listed[0], id=name)
        if path := find_file(bare, self._folder):
            found = self._corpus.whole_file(path) if self._corpus else None
            return replace(part.within(found or Recording(name, path)), id=name)
        if self._kaldi and (found := self._kaldi.find(bare)):
            return replace(part.within(found), id=name)
        return None

    def require(self, name: str) -> Recording:
        if found := self.find(name):
            return found
        folder = self._folder.absolute()
        name = quoted(name)
        if self._corpus:
            raise BadEntry(f"{name} is not in {self._corpus.source}, nor a file in {folder}. Correct it.")
        raise BadEntry(f"no such file: {name}. Paths count from {folder}; to look elsewhere, give --corpus.")


def _stem(name: str) -> str:
    return re.sub(f"{AUDIO_SUFFIX}$", "", canonical(name))
