"""A model's index of a tenant's speakers, kept in step with what any process writes."""

from collections.abc import Sequence
from itertools import islice

from sqlalchemy import select

from voxprint.errors import VoiceprintError
from voxprint.model import Index, Test, Voiceprint
from voxprint.model.index import BLOCK
from voxprint.store import forks
from voxprint.store.schema import speakers
from voxprint.store.tenant import Tenant
from voxprint.store.voiceprints import compact_voiceprints, speakers_of_model


class StoreIndex:
    def __init__(self, identity: str, index: Index) -> None:
        self._identity, self._index = identity, index
        self._ids: set[int] = set()
        self._damaged: set[int] = set()
        self._revision = -1
        self._updating = forks.Lock()

    def shortlist(self, tenant: Tenant, test: Test, size: int, *, revision: int, count: int) -> list[int]:
        """The ids to score exactly, with the damaged ones so that the search names them.

        `revision` is the store's `speakers_revision`, and `count` the tenant's speakers of this model then.
        """
        with self._updating:
            if revision > self._revision:
                self._update(tenant, count)
                self._revision = revision
            damaged = list(self._damaged)
        return [key for key in self._index.shortlist(test, size) if isinstance(key, int)] + damaged

    def _update(self, tenant: Tenant, count: int) -> None:
        ours = select(speakers.c.id).where(speakers.c.tenant == tenant.name)
        with tenant.read() as access:
            written = access.execute(ours.where(speakers.c.revision > self._revision)).scalars().all()
        self._remove([number for number in written if number in self._ids])
        rows = compact_voiceprints(tenant, self._identity, written)
        while block := {number: data for number, _, data in islice(rows, BLOCK)}:
            self._add(block)
        if len(self._ids) != count:  # a deletion leaves no other sign
            self._remove(list(self._ids.difference(speakers_of_model(tenant, self._identity))))

    def _add(self, block: dict[int, bytes]) -> None:
        self._ids.update(block)
        try:
            self._index.add_many((number, Voiceprint.from_bytes(data)) for number, data in block.items())
        except VoiceprintError:
            if len(block) == 1:
                self._damaged.update(block)
                return
            for number, data in block.items():  # one by one, to find which is damaged
                self._add({number: data})

    def _remove(self, ids: Sequence[int]) -> None:
        for number in ids:
            self._index.remove(number)
        self._ids.difference_update(ids)
        self._damaged.difference_update(ids)
