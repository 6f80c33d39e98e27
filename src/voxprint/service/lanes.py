"""Threads for the work that would block the event loop, shared by start-time fair queueing."""

import asyncio
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

from threadpoolctl import threadpool_limits

from voxprint.service.errors import overloaded

T = TypeVar("T")


def _one_blas_thread() -> None:
    threadpool_limits(1)  # in each thread, because OpenMP keeps a limit for each


class Lane:
    """The next job is that of the owner who has had the least time, however many the others have queued."""

    def __init__(self, name: str, threads: int, queue_seconds: float) -> None:
        self._pool = ThreadPoolExecutor(threads, name, _one_blas_thread)
        self._queue_seconds = queue_seconds
        self._lock = threading.Lock()
        self._queues: dict[Hashable, deque[tuple[Callable[[], Any], Future[Any]]]] = {}
        self._used: defaultdict[Hashable, float] = defaultdict(float)
        self._clock = 0.0  # the seconds used by the owner served last; an idle owner catches up to it

    def close(self) -> None:
        self._pool.shutdown()

    async def run(self, owner: Hashable, work: Callable[[], T], *, patient: bool = False) -> T:
        """Run `work` in a thread, unless none is free in time. Work that has begun is never given up.

        A `patient` job waits as long as it takes.
        """
        job: Future[T] = Future()
        with self._lock:
            self._used[owner] = max(self._used[owner], self._clock)
            self._queues.setdefault(owner, deque()).append((work, job))
        self._pool.submit(self._run_next)
        if patient:
            return await asyncio.wrap_future(job)
        timer = asyncio.get_running_loop().call_later(self._queue_seconds, job.cancel)
        try:
            return await asyncio.wrap_future(job)
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise overloaded() from None
        finally:
            timer.cancel()

    def _run_next(self) -> None:
        with self._lock:
            owner = min(self._queues, key=self._used.__getitem__)
            work, job = self._queues[owner].popleft()
            if not self._queues[owner]:
                del self._queues[owner]
            self._clock = self._used[owner]
        if not job.set_running_or_notify_cancel():
            return
        started = time.perf_counter()
        try:
            job.set_result(work())
        except BaseException as error:
            job.set_exception(error)
        with self._lock:
            self._used[owner] += time.perf_counter() - started


class Probe(Generic[T]):
    """Work that anyone may ask for, with no key. It takes at most a tenth of a thread.

    Callers share a run, but only one that begins after they ask, so no answer is stale.
    """

    def __init__(self, lane: Lane, work: Callable[[], T]) -> None:
        self._lane, self._work = lane, work
        self._turn = asyncio.Lock()
        self._rested_at = 0.0
        self._next: asyncio.Task[T] | None = None

    async def __call__(self) -> T:
        self._next = self._next or asyncio.create_task(self._run())
        return await asyncio.shield(self._next)

    async def _run(self) -> T:
        async with self._turn:
            await asyncio.sleep(self._rested_at - time.monotonic())
            self._next, started = None, time.monotonic()
            try:
                return await self._lane.run(self, self._work)
            finally:
                ended = time.monotonic()
                # The rest has a limit, because a slow run spent its time waiting, not working.
                self._rested_at = ended + min(9 * (ended - started), 0.5)
