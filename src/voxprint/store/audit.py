"""Who did what to whom, when, and how it ended. Never audio, and never a voiceprint."""

import csv
import getpass
import re
import struct
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cache
from types import SimpleNamespace
from typing import Any

from msgspec import Struct
from sqlalchemy import Row, delete, insert, select, update

from voxprint.errors import VoxprintError
from voxprint.store.backends.engines import Turn
from voxprint.store.errors import StoreError
from voxprint.store.names import clean_name
from voxprint.store.opt_outs import first_opted_out
from voxprint.store.schema import audit
from voxprint.store.tenant import Access, Tenant
from voxprint.store.times import from_seconds, iso, to_seconds

_NOT_OF_SPEAKERS = ("create_key", "revoke_key", "set_model", "set_rate", "watch_group", "unwatch_group")
_INSERT = insert(audit).inline()
_FORMULA = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[-=+@])")  # in many locales a cell also starts after a ;


@dataclass(frozen=True)
class Event:
    time: datetime
    actor: str  # "key:NAME" over HTTP, otherwise "user:LOGIN" or what the caller passed
    action: str
    subject: str | None  # the speaker, key, model or group
    outcome: str  # "done", "replaced", "accepted", "rejected", "repeated" or an error's code
    llr: float | None

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"time": iso(self.time)}


def csv_lines(events: Iterable[Event]) -> Iterator[str]:
    """A header, and a line for each event. Text that a spreadsheet would run gets a ' in front."""
    writer = csv.writer(SimpleNamespace(write=str), lineterminator="\n")  # writerow returns the line
    yield writer.writerow(field.name for field in fields(Event))
    for event in events:
        yield writer.writerow(
            _FORMULA.sub("'", cell) if isinstance(cell, str) else cell for cell in event.to_dict().values()
        )


@cache
def _local_user() -> str:
    try:
        return f"user:{getpass.getuser()}"
    except (KeyError, OSError):  # a container's user often has no name
        return "user:"


class Action(Struct, frozen=True):
    """Something being done. Its outcome is recorded in the transaction that does it."""

    name: str
    actor: str | None
    subject: str | None = None

    def record(self, access: Access, outcome: str = "done", llr: float | None = None) -> None:
        self.record_each(access, [(self.subject, outcome, llr)])

    def record_each(self, access: Access, outcomes: Iterable[tuple[str | None, str, float | None]]) -> None:
        """An event for each (subject, outcome, score)."""
        event = {"time": time.time(), "actor": self.actor or _local_user(), "action": self.name}
        rows = [
            event | {"tenant": access.tenant, "subject": who, "outcome": how} | _score(access, who, llr)
            for who, how, llr in outcomes
        ]
        if rows:
            access.execute(_INSERT, rows)

    def record_without_effect(self, access: Access, outcome: str) -> None:
        """Record a failure or a retry. Someone who is not enrolled is not named: they may be forgotten.

        A failed first enrolment is the exception, unless its person has opted out.
        """
        name = self.subject
        if name is not None and access.lookup(name) is None:
            newcomer = self.name == "enroll" and outcome != "repeated" and not first_opted_out(access, [name])
            name = name if newcomer else None
        self.record_each(access, [(name, outcome, None)])


def _score(access: Access, subject: str | None, llr: float | None) -> dict[str, Any]:
    if access.settings.keyring.encrypts and llr is not None:
        return {"llr": None, "sealed_llr": access.seal(struct.pack("<d", llr), audit, subject or "")}
    return {"llr": llr, "sealed_llr": None}


def _events(access: Access, rows: Sequence[Row[Any]]) -> Iterator[Event]:
    for row in rows:
        opened = row.sealed_llr and access.open(row.sealed_llr, audit, row.subject or "")
        llr = struct.unpack("<d", opened)[0] if opened else row.llr
        yield Event(from_seconds(row.time), row.actor, row.action, row.subject, row.outcome, llr)


def anonymise(access: Access, names: Sequence[str]) -> int:
    """Take these speakers' names and scores out of the trail; returns the number of their events."""
    theirs = (
        audit.c.tenant == access.tenant,
        audit.c.subject.in_(names),
        audit.c.action.not_in(_NOT_OF_SPEAKERS),
    )
    return access.execute(
        update(audit).where(*theirs).values(subject=None, llr=None, sealed_llr=None)
    ).rowcount


def probe(access: Access) -> None:
    """Write as much as a verification does, and leave nothing."""
    event = {"time": 0, "actor": "", "action": "ping", "outcome": "", "tenant": access.tenant}
    written = access.execute(insert(audit), event | {"sealed_llr": access.backend.probe})
    access.execute(delete(audit).where(audit.c.id.in_(written.inserted_primary_key or ())))


class AuditTrail:
    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant

    def events(self, *, since: datetime | None = None, subject: str | None = None) -> Iterator[Event]:
        """Stream the events, oldest first."""
        query = select(audit).where(audit.c.tenant == self._tenant.name)
        if since is not None:
            query = query.where(audit.c.time >= to_seconds(since))
        if subject is not None:
            query = query.where(audit.c.subject == clean_name(subject))
        return self._tenant.stream(query, audit.c.id, _events)

    def prune(self, before: datetime, *, actor: str | None = None) -> int:
        """Delete the events before a time, and return their number. The pruning is itself an event."""
        old = select(audit.c.id).where(audit.c.tenant == self._tenant.name, audit.c.time < to_seconds(before))
        with self._tenant.write() as access:
            newest = access.connection.scalar(select(audit.c.id).order_by(audit.c.id.desc()).limit(1)) or 0
            Action("prune", actor).record(access)
        old = old.where(audit.c.id <= newest).order_by(audit.c.id).limit(20_000)
        batch, count = delete(audit).where(audit.c.id.in_(old)), 0
        while True:  # in batches, so that a running service keeps answering
            with self._tenant.write() as access:
                deleted = access.execute(batch).rowcount
            if not deleted:
                break
            count += deleted
            time.sleep(0.01)
        self._tenant.erase_deleted()
        return count


@contextmanager
def audited(tenant: Tenant, name: str, actor: str | None, subject: str | None = None) -> Iterator[Action]:
    """Do an action, and record its failure if it fails."""
    action = Action(name, actor, subject)
    try:
        yield action
    except StoreError:
        raise
    except VoxprintError as error:
        with tenant.write(Turn.SHARED) as access:
            action.record_without_effect(access, error.code)
        raise
