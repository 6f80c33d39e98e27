"""Who did what to whom, when, and how it ended. Never audio, and never a voiceprint."""

import csv
import getpass
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cache
from types import SimpleNamespace
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, delete, insert, select

from voxprint.errors import VoxprintError
from voxprint.store.database import Database
from voxprint.store.errors import StoreError
from voxprint.store.names import clean_name
from voxprint.store.schema import audit
from voxprint.store.times import from_seconds, iso, to_seconds

_INSERT = insert(audit).inline()
_FORMULA = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[-=+@])")  # in many locales a cell also starts after a ;


@dataclass(frozen=True)
class Event:
    time: datetime
    actor: str  # "key:NAME" over HTTP, otherwise "user:LOGIN" or what the caller passed
    action: str
    subject: str | None  # the speaker, or the key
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

    def record(self, connection: Connection, outcome: str = "done", llr: float | None = None) -> None:
        self.record_each(connection, [(self.subject, outcome)], llr)

    def record_each(
        self, connection: Connection, outcomes: Iterable[tuple[str | None, str]], llr: float | None = None
    ) -> None:
        event = {"time": time.time(), "actor": self.actor or _local_user(), "action": self.name, "llr": llr}
        connection.execute(_INSERT, [event | {"subject": who, "outcome": how} for who, how in outcomes])


class AuditTrail:
    def __init__(self, database: Database) -> None:
        self._database = database

    def events(self, *, since: datetime | None = None, subject: str | None = None) -> Iterator[Event]:
        """Stream the events, oldest first."""
        query = select(audit)
        if since is not None:
            query = query.where(audit.c.time >= to_seconds(since))
        if subject is not None:
            query = query.where(audit.c.subject == clean_name(subject))
        for row in self._database.stream(query, audit.c.id):
            yield Event(from_seconds(row.time), row.actor, row.action, row.subject, row.outcome, row.llr)

    def prune(self, before: datetime, *, actor: str | None = None) -> int:
        """Delete the events before a time, and return their number. The pruning is itself an event."""
        old = select(audit.c.id).where(audit.c.time < to_seconds(before)).order_by(audit.c.id).limit(20_000)
        with self._database.write() as connection:
            newest = connection.scalar(select(audit.c.id).order_by(audit.c.id.desc()).limit(1)) or 0
            Action("prune", actor).record(connection)
        batch, count = delete(audit).where(audit.c.id.in_(old.where(audit.c.id <= newest))), 0
        while True:  # in batches, so that a running service keeps answering
            with self._database.write() as connection:
                deleted = connection.execute(batch).rowcount
            if not deleted:
                break
            count += deleted
            time.sleep(0.01)
        self._database.erase_deleted()
        return count


@contextmanager
def audited(database: Database, name: str, actor: str | None, subject: str | None = None) -> Iterator[Action]:
    """Do an action, and record its failure if it fails."""
    action = Action(name, actor, subject)
    try:
        yield action
    except StoreError:
        raise
    except VoxprintError as error:
        with database.write(exclusive=False) as connection:
            action.record(connection, error.code)
        raise
