"""The enrolled speakers: listing, moving and removing them."""

import time
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, Row, bindparam, func, select, update

from voxprint.errors import VoxprintError
from voxprint.model import Voiceprint
from voxprint.store import opt_outs
from voxprint.store.audit import Action, anonymise, audited
from voxprint.store.backends.engines import Turn
from voxprint.store.errors import UnknownSpeakerError
from voxprint.store.groups import clean_groups, groups_of, members_of, watch_lists_of
from voxprint.store.lockout import UNLOCKED, mend_locks, seconds_locked
from voxprint.store.names import clean_consent, clean_name
from voxprint.store.retries import Retry
from voxprint.store.schema import audit, members, speakers, state
from voxprint.store.tenant import BY_NAME_LOCKING, Access, Tenant, unknown
from voxprint.store.times import DAY, from_seconds, iso
from voxprint.store.voiceprints import (
    WITH_WHOLE,
    batch_size,
    pin,
    put,
    remove,
    speaker_ids,
    taken,
    whole_voiceprint,
)

_MOST_AT_ONCE = 10_000  # speakers that one statement removes
_READ_AT_ONCE = 256
_BY_IDS = (
    select(speakers).where(speakers.c.id.in_(bindparam("ids", expanding=True))).order_by(speakers.c.name)
)


@dataclass(frozen=True)
class Speaker:
    name: str
    enrolled_at: datetime
    speech_seconds: float
    rejections: int  # in a row
    locked_until: datetime | None  # None unless locked now
    last_used_at: datetime  # enrolled, updated or accepted
    groups: tuple[str, ...]
    consent: str | None
    model_identity: str

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "enrolled_at": iso(self.enrolled_at),
            "locked_until": iso(self.locked_until),
            "last_used_at": iso(self.last_used_at),
            "groups": list(self.groups),
        }


def _speaker(row: Row[Any], groups: Mapping[int, Sequence[str]]) -> Speaker:
    lock_end = min(row.locked_until, time.time() + row.locked_for)
    return Speaker(
        row.name,
        from_seconds(row.enrolled_at),
        row.speech_seconds,
        row.rejections,
        from_seconds(lock_end) if seconds_locked(row) else None,
        from_seconds(row.used_at),
        tuple(groups.get(row.id, ())),
        row.consent,
        row.model,
    )


class Speakers:
    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant

    @property
    def _ours(self) -> ColumnElement[bool]:
        return speakers.c.tenant == self._tenant.name

    def __iter__(self) -> Iterator[Speaker]:
        return self.after("")

    def __len__(self) -> int:
        with self._tenant.read() as access:
            return access.execute(select(func.count()).where(self._ours)).scalar_one()

    def __contains__(self, name: str) -> bool:
        with self._tenant.read() as access:
            return access.lookup(clean_name(name)) is not None

    def after(
        self, name: str, *, group: str | None = None, search: str | None = None, outdated: bool = False
    ) -> Iterator[Speaker]:
        """Stream the speakers whose names sort after `name`.

        Only those in `group`; whose name contains `search`, in any case; who are `outdated`, that is,
        judged by another model than the one that enrols.
        """
        query = select(speakers.c.name, speakers.c.id)
        query = query.where(self._ours, speakers.c.name > (name and clean_name(name)))
        if group is not None:
            query = query.where(speakers.c.id.in_(members_of(self._tenant.name, [clean_name(group)])))
        if outdated:
            query = query.where(speakers.c.model != select(state.c.model).scalar_subquery())
        part = unicodedata.normalize("NFC", search or "").casefold()

        def matching(_: Access, rows: Sequence[Any]) -> list[int]:
            # Here, because neither database folds the case of every script.
            return [number for name, number in rows if part in name.casefold()]

        return self._read(self._tenant.stream(query, speakers.c.name, matching))

    def get(self, name: str) -> Speaker:
        with self._tenant.read() as access:
            row = access.speaker(clean_name(name))
            groups = groups_of(access, [row.id])
        mend_locks(self._tenant, [row])
        return _speaker(row, groups)

    def _read(self, ids: Iterator[int]) -> Iterator[Speaker]:
        """A few at a time, so that a caller who wants only the first pays for no more."""
        while batch := list(islice(ids, _READ_AT_ONCE)):
            with self._tenant.read() as access:
                rows = access.execute(_BY_IDS, {"ids": batch}).all()
                groups = groups_of(access, batch)
            mend_locks(self._tenant, rows)
            yield from (_speaker(row, groups) for row in rows)

    def export(self, name: str, *, actor: str | None = None) -> Voiceprint:
        name = clean_name(name)
        with (
            audited(self._tenant, "export", actor, name) as action,
            self._tenant.write(Turn.SHARED) as access,
        ):
            voiceprint = whole_voiceprint(access, access.speaker(name, WITH_WHOLE))
            action.record(access)
        return voiceprint

    def add(
        self,
        name: str,
        voiceprint: Voiceprint,
        *,
        replace: bool = False,
        group: str | Iterable[str] | None = None,
        consent: str | None = None,
        actor: str | None = None,
    ) -> None:
        """Import a voiceprint made with one of the store's models."""
        self.add_many([(name, voiceprint)], replace=replace, group=group, consent=consent, actor=actor)

    def add_many(
        self,
        named: Mapping[str, Voiceprint] | Iterable[tuple[str, Voiceprint]],
        *,
        replace: bool = False,
        group: str | Iterable[str] | None = None,
        consent: str | None = None,
        actor: str | None = None,
    ) -> int:
        """Import a stream of voiceprints, all or none, and return their number."""
        pairs = iter(named.items() if isinstance(named, Mapping) else named)
        groups, consent = clean_groups(group), clean_consent(consent)
        count, replaced = 0, False
        size = 1  # until the length of a voiceprint is known
        with audited(self._tenant, "import", actor) as action, self._tenant.write() as access:
            pin(access, access.model())
            while chunk := list(islice(pairs, size)):
                batch: dict[str, Voiceprint] = {}
                for name, voiceprint in chunk:
                    identity = getattr(voiceprint, "model_identity", None)
                    access.model(identity if identity in access.settings.models else None).check(voiceprint)
                    if (name := clean_name(name)) in batch and not replace:
                        raise taken(name)
                    batch[name] = voiceprint
                old = set(put(access, batch, groups, consent, replace=replace))
                action.record_each(
                    access, ((name, "replaced" if name in old else "done", None) for name in batch)
                )
                count += len(chunk)
                replaced |= bool(old)
                size = batch_size(len(voiceprint.to_bytes()))
        if replaced:
            self._tenant.erase_deleted()
        return count

    def unlock(self, name: str, *, actor: str | None = None, retry_key: str | None = None) -> None:
        """End a lock, and forget the rejections that led to it."""

        def unlock(access: Access, speaker: Row[Any]) -> None:
            access.update_speaker(speaker, UNLOCKED)

        self._change("unlock", unlock, name, actor, retry_key)

    def delete(self, name: str, *, actor: str | None = None, retry_key: str | None = None) -> None:
        """Erase a speaker's voiceprint, lock and fingerprints of recordings. The audit trail stays."""
        self._change("delete", lambda access, speaker: remove(access, [speaker.id]), name, actor, retry_key)
        self._tenant.erase_deleted()

    def forget(self, name: str, *, opt_out: bool = False, actor: str | None = None) -> None:
        """Delete a speaker and take their name out of the audit trail, also if they were deleted before.

        With `opt_out`, the name cannot be enrolled again until `opt_in`.
        """
        name = clean_name(name)
        with audited(self._tenant, "forget", actor) as action, self._tenant.write(Turn.ALONE) as access:
            if ids := speaker_ids(access, [name]):
                remove(access, [ids[name]])
            if opt_out:
                opt_outs.opt_out(access, name)
            if not (anonymise(access, [name]) or ids or opt_out):
                raise unknown(name)
            action.record(access, "opted_out" if opt_out else "done")
            _scrub_names(access)
        self._tenant.erase_deleted()

    def opt_in(self, name: str, *, actor: str | None = None) -> None:
        """Lift an opt-out, so that the name can be enrolled."""
        name = clean_name(name)
        with self._tenant.write() as access:
            if not opt_outs.opt_in(access, name):
                raise UnknownSpeakerError(f"{name!r} has not opted out. Check the name.")
            Action("opt_in", actor, name).record(access)

    def expire(
        self, unused_days: float, *, forget: bool = False, dry_run: bool = False, actor: str | None = None
    ) -> list[str]:
        """Delete, or `forget`, those not enrolled, updated or accepted for so long; returns their names.

        Speakers on a watch list stay: nobody expects them to be accepted.
        """
        if not 0 <= unused_days <= 36_500:
            raise VoxprintError(f"unused_days is {unused_days}. Give a number of days from 0 to 36,500.")
        now, action = time.time(), Action("expire", actor)
        with self._tenant.write(Turn.ALONE) as access:
            listed = members_of(access.tenant, watch_lists_of(access))
            unused = self._ours, speakers.c.used_at <= now - unused_days * DAY, speakers.c.id.not_in(listed)
            rows = access.execute(
                select(speakers.c.id, speakers.c.name).where(*unused).order_by(speakers.c.name)
            ).all()
            if dry_run:
                return [row.name for row in rows]
            # A use dated by a clock that was ahead would keep its speaker for that much longer.
            access.execute(update(speakers).where(self._ours, speakers.c.used_at > now).values(used_at=now))
            for start in range(0, len(rows), _MOST_AT_ONCE):
                ids, names = zip(*rows[start : start + _MOST_AT_ONCE], strict=True)
                remove(access, ids)
                action.record_each(access, ((name, "done", None) for name in names))
                if forget:
                    anonymise(access, names)
            if forget and rows:
                _scrub_names(access)
        self._tenant.erase_deleted()
        return [row.name for row in rows]

    def _change(
        self,
        verb: str,
        change: Callable[[Access, Row[Any]], None],
        name: str,
        actor: str | None,
        retry_key: str | None,
    ) -> None:
        name = clean_name(name)
        retry = Retry(retry_key, actor, verb, name)
        with audited(self._tenant, verb, actor, name) as action, self._tenant.write() as access:
            if retry.first_answer(access) is not None:
                action.record_without_effect(access, "repeated")
                return
            change(access, access.speaker(name, BY_NAME_LOCKING))
            action.record(access)
            retry.keep(access, {})


def _scrub_names(access: Access) -> None:
    for table in (speakers, members, audit):
        access.backend.rewrite(access.connection, table)
