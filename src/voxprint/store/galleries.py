"""The voiceprints that a process keeps in memory for a tenant: populations, watch lists and indexes.

Each is checked against the database only when the store's revisions have changed.
"""

import logging
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from msgspec import Struct
from sqlalchemy import Row, Select, func, select

from voxprint.errors import VoiceprintError
from voxprint.model import POPULATION_SIZE, Model, Population, Voiceprint
from voxprint.store.groups import members_of
from voxprint.store.indexes import StoreIndex
from voxprint.store.schema import speakers
from voxprint.store.tenant import Access
from voxprint.store.voiceprints import whole_voiceprint, with_whole

Kept = TypeVar("Kept")
ByVersion = dict[tuple[int, int], tuple[str, Voiceprint]]  # (id, revision) -> (name, voiceprint)
_VERSIONS = select(speakers.c.id, speakers.c.revision, speakers.c.name, speakers.c.model)


class _Members(Struct, frozen=True):
    voiceprints: ByVersion
    model: Model | None = None
    population: Population | None = None


class Galleries:
    """Threads share it without a lock: at worst, two of them prepare the same thing."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[tuple[int, int], Any]] = {}
        self._indexes: dict[str, StoreIndex] = {}

    def _fresh(self, access: Access, key: Hashable, make: Callable[[Kept | None], Kept]) -> Kept:
        """What is kept under `key`. After any change to the store, `make` gets that and makes it anew."""
        stamp = access.revisions.settings_revision, access.revisions.speakers_revision
        kept_stamp, kept = self._kept.get(key, (None, None))
        fresh: Kept = kept if kept_stamp == stamp else make(kept)  # type: ignore[assignment]
        self._kept[key] = stamp, fresh
        return fresh

    def counts(self, access: Access) -> dict[str, int]:
        """The tenant's speakers, by model."""

        def count(_: object) -> dict[str, int]:
            query = select(speakers.c.model, func.count()).where(speakers.c.tenant == access.tenant)
            return {row[0]: row[1] for row in access.execute(query.group_by(speakers.c.model))}

        return self._fresh(access, "counts", count)

    def population(self, access: Access, model: Model) -> Population | None:
        """The model's speakers with the lowest draws: a random sample that one change seldom alters.

        The draws are keyed, so nobody can choose a name that gets into it.
        """

        def sample(before: _Members | None) -> _Members:
            ours = _VERSIONS.where(speakers.c.tenant == access.tenant, speakers.c.model == model.identity)
            found = _read(access, ours.order_by(speakers.c.draw).limit(POPULATION_SIZE), before)
            if before and before.model is model and before.voiceprints.keys() == found.keys():
                return before
            return _Members(found, model, model.population([voiceprint for _, voiceprint in found.values()]))

        return self._fresh(access, ("population", model.identity), sample).population

    def watched(self, access: Access, lists: Sequence[str]) -> dict[str, dict[str, Voiceprint]]:
        """The voiceprints on these watch lists, by model and then by name."""

        def listed(before: _Members | None) -> _Members:
            on_lists = speakers.c.id.in_(members_of(access.tenant, lists))
            return _Members(_read(access, _VERSIONS.where(on_lists), before))

        by_model: dict[str, dict[str, Voiceprint]] = {}
        if lists:
            for name, voiceprint in self._fresh(access, ("watched", *lists), listed).voiceprints.values():
                by_model.setdefault(voiceprint.model_identity, {})[name] = voiceprint
        return by_model

    def index(self, model: Model) -> StoreIndex | None:
        """None if the model's voiceprints have no short form."""
        if model.identity not in self._indexes and (index := model.index()) is not None:
            self._indexes.setdefault(model.identity, StoreIndex(model.identity, index))
        return self._indexes.get(model.identity)

    def drop_indexes_but(self, identities: Sequence[str]) -> None:
        self._indexes = {
            identity: index for identity, index in self._indexes.items() if identity in identities
        }


def _read(access: Access, versions: Select[Any], before: _Members | None) -> ByVersion:
    """The whole voiceprints of a query's speakers, in order of name. Those unchanged are not read again."""
    rows = sorted(access.execute(versions), key=lambda row: row.name)
    known = dict(before.voiceprints) if before else {}
    if new := [row.id for row in rows if (row.id, row.revision) not in known]:
        for row in access.execute(with_whole(_VERSIONS).where(speakers.c.id.in_(new))).all():
            if voiceprint := _checked(access, row):
                known[row.id, row.revision] = row.name, voiceprint
    return {version: known[version] for row in rows if (version := (row.id, row.revision)) in known}


def _checked(access: Access, speaker: Row[Any]) -> Voiceprint | None:
    try:
        voiceprint = whole_voiceprint(access, speaker)
        access.model(speaker.model).check(voiceprint)
    except VoiceprintError:
        logging.getLogger("voxprint.store").warning(
            "The voiceprint of %r is damaged, and is left out. Enrol them again.", speaker.name
        )
        return None
    return voiceprint
