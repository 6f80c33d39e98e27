"""What a worker takes on at once, and each key's part of it. What does not fit is refused at once.

All of it is used from the event loop only, so the counts need no lock.
"""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from voxprint.service.errors import RequestError, overloaded
from voxprint.service.lanes import Lane
from voxprint.service.settings import Settings

# An upload has stalled when it falls this far behind this rate.
_GRACE_SECONDS = 0.5
_BYTES_PER_SECOND = 32_000


class Quota:
    """A limit that one key may fill. Past it, a key still gets its equal part, so none shuts out another."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.held: Counter[int] = Counter()

    def fits(self, key: int, amount: int) -> bool:
        keys = len(self.held) + (key not in self.held)
        return self.held.total() + amount <= self._limit or self.held[key] + amount <= self._limit / keys


class Capacity:
    def __init__(self, settings: Settings) -> None:
        self.requests = Quota(settings.max_pending)
        self.bytes = Quota(settings.max_pending_bytes)
        self.sessions = Quota(settings.max_sessions)
        self.uploads: dict[Reservation, asyncio.Timeout] = {}
        # Keys are checked promptly whatever else is busy, and a login never waits behind a long job.
        # More scoring threads would only contend for the GIL.
        self.keys = Lane("keys", 2, settings.queue_seconds)
        self.queries = Lane("query", 2, settings.queue_seconds)
        self.short = Lane("short", 1, settings.queue_seconds)
        self.long = Lane("long", 1, settings.queue_seconds)

    def close(self) -> None:
        for lane in (self.keys, self.queries, self.short, self.long):
            lane.close()


class Reservation:
    """What one request holds of a worker."""

    def __init__(self, capacity: Capacity, key: int) -> None:
        self._capacity, self._key = capacity, key
        self._held: Counter[Quota] = Counter()
        self._stalls_at = 0.0

    def take(self, quota: Quota, amount: int = 1) -> None:
        while not quota.fits(self._key, amount):
            self._drop_stalled_upload(quota)
        quota.held[self._key] += amount
        self._held[quota] += amount

    def release(self) -> None:
        for quota, amount in self._held.items():
            quota.held -= Counter({self._key: amount})
        self._held.clear()

    @asynccontextmanager
    async def uploading(self, seconds: float) -> AsyncIterator[None]:
        """Ends after `seconds`, or sooner if it stalls and its key needs the room."""
        self._stalls_at = time.monotonic() + _GRACE_SECONDS
        try:
            async with asyncio.timeout(seconds) as self._capacity.uploads[self]:
                yield
        except TimeoutError:
            cause = f"The upload took over {seconds:g} s, or stalled while the service was busy."
            raise RequestError("slow_upload", f"{cause} Send it again, all at once.") from None
        finally:
            self._capacity.uploads.pop(self, None)

    def received(self, count: int) -> None:
        self.take(self._capacity.bytes, count)
        now = time.monotonic()
        self._stalls_at = min(self._stalls_at + count / _BYTES_PER_SECOND, now + _GRACE_SECONDS)

    def _drop_stalled_upload(self, quota: Quota) -> None:
        """Make room by ending this key's most stalled upload, or refuse if none has stalled."""
        uploads = self._capacity.uploads
        same_key = [upload for upload in uploads if upload._key == self._key and upload._held[quota]]
        slowest = min(same_key, key=lambda upload: upload._stalls_at, default=self)
        if slowest is self or slowest._stalls_at > time.monotonic():
            raise overloaded()
        if not (timeout := uploads.pop(slowest)).expired():
            timeout.reschedule(0)
        slowest.release()
