"""Locking a speaker after rejections in a row."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, update

from voxprint.errors import VoxprintError
from voxprint.store.backends.engines import Turn
from voxprint.store.errors import LockedError
from voxprint.store.schema import speakers
from voxprint.store.tenant import Tenant

UNLOCKED = {"rejections": 0, "locked_until": 0, "locked_for": 0}


@dataclass(frozen=True)
class Lockout:
    """After `rejections` in a row a speaker is locked for `seconds`. Each further one doubles the time."""

    rejections: int = 5
    seconds: float = 60.0
    max_seconds: float = 86_400.0

    def __post_init__(self) -> None:
        if not (self.rejections >= 1 and 0 < self.seconds <= self.max_seconds):
            raise VoxprintError(f"{self}: needs rejections >= 1 and 0 < seconds <= max_seconds.")

    def duration(self, rejections: int) -> float:
        beyond = rejections - self.rejections
        return 0.0 if beyond < 0 else min(self.seconds * 2.0 ** min(beyond, 64), self.max_seconds)

    def after_rejection(self, speaker: Row[Any]) -> dict[str, Any]:
        """The new values for a speaker's row."""
        seconds = self.duration(speaker.rejections + 1)
        until = time.time() + seconds if seconds else 0
        return {"rejections": speaker.rejections + 1, "locked_until": until, "locked_for": seconds}


def seconds_locked(speaker: Row[Any]) -> float:
    """What is left of a lock, which is never more than its length, whatever the clock has done."""
    left: float = min(speaker.locked_until - time.time(), speaker.locked_for)
    return max(left, 0.0)


def locked(speaker: Row[Any]) -> LockedError:
    reason = f"{speaker.name!r} is locked after too many rejections in a row."
    return LockedError(reason, seconds_locked(speaker))


def refuse_locked(speaker: Row[Any]) -> None:
    if seconds_locked(speaker):
        raise locked(speaker)


def mend_locks(tenant: Tenant, seen: Iterable[Row[Any]]) -> None:
    """A lock that was set while the clock was ahead would last too long. Let it run from now instead."""
    now = time.time()
    if ahead := [row.id for row in seen if row.locked_until > now + row.locked_for + 1]:
        end = now + speakers.c.locked_for
        with tenant.write(Turn.EXCLUSIVE) as access:
            for number in ahead:
                mend = update(speakers).where(speakers.c.id == number, speakers.c.locked_until > end)
                access.execute(mend.values(locked_until=end))
