"""Running tasks on this machine's cores or on a Dask cluster, through one interface."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from functools import cached_property, partial
from importlib import import_module
from multiprocessing import current_process
from typing import Any, TypeAlias, TypeVar

from voxprint.errors import VoxprintError
from voxprint.extras import naming_extras
from voxprint.machine import one_core
from voxprint.process import ONE_THREAD, interrupts_held, start_worker

Result = TypeVar("Result")
# Told the stage's name, the tasks done and the tasks in all.
Progress: TypeAlias = Callable[[str, int, int], None]
IDLE_SECONDS = 300
# loky takes a worker's growth for a leak and replaces it, but here the growth is a loaded model.
_ENVIRONMENT = {**ONE_THREAD, "LOKY_MAX_MEMORY_LEAK_SIZE": "1e12"}
_WORKER_DIED = "A worker process died, perhaps for lack of memory. Run it again, with fewer --jobs."


class JobInterruptedError(VoxprintError):
    """The job failed through no fault of its input, so it may resume."""


class Workers:
    """Tasks are cut the same way however many workers there are, so results do not depend on that."""

    def __init__(
        self, jobs: int | None = None, scheduler: str | None = None, progress: Progress | None = None
    ):
        if jobs is not None and jobs < 1:
            raise VoxprintError(f"jobs is {jobs}. Give 1 or more, or leave it out to use every core.")
        self.jobs, self.scheduler = jobs, scheduler
        self.progress = progress or (lambda stage, done, total: None)
        self._client: Any = None
        self._pool: Any = None

    def __enter__(self) -> "Workers":
        if self.scheduler:
            self._client = _connect(self.scheduler)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure and self._pool:
            self._pool.shutdown(kill_workers=True)  # before the cache that they write to goes
        if self._client:
            self._client.close()

    def warm_up(self, *modules: str) -> None:
        """Have this machine's workers start and import `modules` now, while the caller is busy."""
        if self._cores > 1:
            self._submit([partial(_on_one_thread, _import_all, (modules,))] * self._cores)

    def map(
        self, task: Callable[..., Result], arguments: Sequence[tuple[Any, ...]], stage: str | None = None
    ) -> Iterator[Result]:
        """Call `task` with each tuple of `arguments`, and yield the results in order."""
        if stage:
            self.progress(stage, 0, len(arguments))
        # Inside a partial, Dask does not search the arguments for tasks of its own.
        calls = [partial(_on_one_thread, task, each) for each in arguments]
        for done, result in enumerate(self._run(calls), 1):
            if stage:
                self.progress(stage, done, len(arguments))
            yield result

    def _run(self, calls: Sequence[Callable[[], Result]]) -> Iterator[Result]:
        if self._client:
            yield from self._on_cluster(calls)
        elif len(calls) > 1 and self._cores > 1:
            try:
                yield from _results(self._submit(calls))
            except BrokenExecutor as error:
                raise JobInterruptedError(_WORKER_DIED) from error
        else:
            yield from (call() for call in calls)

    def _on_cluster(self, calls: Sequence[Callable[[], Result]]) -> Iterator[Result]:
        from distributed import KilledWorker

        try:
            yield from _results([self._client.submit(call, pure=False) for call in calls])
        except KilledWorker as error:  # Dask has tried the task on several workers by now
            raise JobInterruptedError(_WORKER_DIED) from error
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise JobInterruptedError(
                f"{self.scheduler}: the Dask scheduler was lost. Start it, and run the job again."
            ) from error

    @cached_property
    def _cores(self) -> int:
        if current_process().daemon:  # such as a worker of another pool, which may have no children
            return 1
        return self.jobs or int(import_module("loky").cpu_count())

    def _submit(self, calls: Sequence[Callable[[], object]]) -> list[Any]:
        """The processes are kept for a while after the work, so that a program's next job starts warm."""
        import loky

        if self._pool is None:
            self._pool = loky.get_reusable_executor(
                self._cores,
                timeout=IDLE_SECONDS,
                initializer=start_worker,
                initargs=(os.getpid(),),
                env=_ENVIRONMENT,
            )
        with interrupts_held():  # the first task starts the processes
            return [self._pool.submit(call) for call in calls]


def _results(futures: list[Any]) -> Iterator[Any]:
    """In order. Each future is let go once it is read, so that results do not pile up."""
    futures.reverse()
    while futures:
        yield futures.pop().result()


def _import_all(modules: Sequence[str]) -> None:
    for module in modules:
        import_module(module)


def _on_one_thread(task: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    import_module("scipy.linalg")  # now, so that its BLAS is held to one thread too
    with one_core():
        return task(*arguments)


def _connect(address: str) -> Any:
    with naming_extras("A scheduler"):
        from distributed import Client
    try:
        return Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise VoxprintError(f"{address}: no Dask scheduler answers there. Check the address.") from error
