"""SQLite: one private file, from which deleted voiceprints are erased."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table

from voxprint.store import forks
from voxprint.store.backends.engines import WAIT_SECONDS, Turn, make_engine
from voxprint.store.errors import StoreError, missing
from voxprint.store.schema import models


class Sqlite:
    shares_database = False
    list_tables = "SELECT name FROM sqlite_master WHERE type = 'table'"

    # SQLite may leave stale copies of a row's first page when it rebalances, even with secure_delete.
    # The rest of a row never moves, so a page of padding in front keeps a voiceprint erasable.
    padding: bytes
    probe = bytes(80_000)  # more than a verification adds to the journal

    def __init__(self, path: Path, *, create: bool) -> None:
        self.label = str(path)
        self._path = path.absolute()
        self._writer = forks.Lock()  # threads queue here; SQLite itself would make them poll
        try:
            if create and not path.exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with suppress(FileExistsError):
                    path.resolve().touch(mode=0o600, exist_ok=False)
            if path.is_dir():
                raise StoreError(f"{path}: is a folder. Name a file, such as {path / 'store.db'}.")
            if not path.is_file():
                raise missing(self.label)
        except OSError as error:
            raise StoreError(f"{path}: the store cannot be opened ({error.strerror}).") from error
        self.engine = make_engine("sqlite", self._connect, max_overflow=-1)

    def _connect(self) -> sqlite3.Connection:
        if any(engine.name == "sqlite" for engine in forks.gate.inherited):
            raise StoreError(
                f"{self.label}: this process was forked in the middle of a call to a store, and SQLite is "
                "not safe in it. Fork between calls, or start workers with the spawn method."
            )
        driver = sqlite3.connect(self._path, timeout=WAIT_SECONDS, check_same_thread=False)
        driver.executescript(
            "PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL;"
            "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8000000;"
            "PRAGMA fullfsync = ON"  # on macOS a plain sync leaves the data in the drive's cache
        )
        return driver

    def adopt(self, connection: Connection) -> None:
        """Settings that last, for a file known to be a store or empty."""
        for suffix in ("", "-wal", "-shm"):  # a restored backup is often readable by all
            file = Path(f"{self._path.resolve()}{suffix}")
            with suppress(OSError):
                if file.stat().st_mode & 0o077:
                    file.chmod(0o600)
        self._insist(connection, "PRAGMA journal_mode = WAL", "wal")
        self.padding = bytes(connection.exec_driver_sql("PRAGMA page_size").scalar_one())

    @contextmanager
    def begin(self, connection: Connection, turn: Turn) -> Iterator[None]:
        driver: Any = connection.connection.driver_connection
        with self._writer:
            try:
                if turn is not Turn.SHARED:
                    driver.executescript(
                        f"PRAGMA synchronous = FULL; PRAGMA foreign_keys = {turn is not Turn.ALONE}"
                    )
                if not self._insist(connection, "BEGIN IMMEDIATE"):
                    raise self._busy()
                yield
                driver.commit()
            finally:
                driver.rollback()
                if turn is not Turn.SHARED:
                    driver.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")

    def read_model(self, connection: Connection, identity: str) -> bytes | None:
        """Straight into its bytes. A query would copy the megabytes twice."""
        driver: Any = connection.connection.driver_connection
        rows = driver.execute(f"SELECT rowid FROM {models.name} WHERE identity = ?", [identity])
        for (row,) in rows.fetchall():
            driver.execute(f"PRAGMA mmap_size = {1 << 28}")  # or else it is a system call a page
            try:
                with driver.blobopen(models.name, "data", row, readonly=True) as blob:
                    return bytes(blob.read())
            finally:
                driver.execute("PRAGMA mmap_size = 0")
        return None

    def rewrite(self, connection: Connection, table: Table) -> None:
        """Write a table and its indexes to fresh pages, free of stale copies of short rows. Needs ALONE."""
        for statement in (
            f"CREATE TABLE voxprint_copy AS SELECT * FROM {table.name}",
            f"DELETE FROM {table.name}",
            f"INSERT INTO {table.name} SELECT * FROM voxprint_copy",
            "DROP TABLE voxprint_copy",
        ):
            connection.exec_driver_sql(statement)

    def vacuum(self, connection: Connection) -> None:
        """Write the whole store anew, with nothing but its live rows."""
        connection.exec_driver_sql("PRAGMA temp_store = FILE")  # the copy may not fit in memory
        try:
            with self._writer:
                if not self._insist(connection, "VACUUM"):
                    raise self._busy()
        finally:
            connection.exec_driver_sql("PRAGMA temp_store = MEMORY")

    def _busy(self) -> StoreError:
        return StoreError(f"{self.label}: another program keeps the store locked. Try again later.")

    def erase(self, connection: Connection, *, patience: float) -> bool:
        """Put the zeroed pages of deleted rows in the file, and empty the journal of the old ones.

        False if another program keeps reading for `patience` seconds.
        """
        return self._insist(connection, "PRAGMA wal_checkpoint(TRUNCATE)", 0, patience)

    @staticmethod
    def _insist(
        connection: Connection, statement: str, success: object = None, patience: float = WAIT_SECONDS
    ) -> bool:
        """Repeat a statement while another process is in its way.

        SQLite's own waiting backs off to 100 ms, which lets a busy process starve the others.
        """
        driver: Any = connection.connection.driver_connection
        deadline = time.monotonic() + patience
        driver.execute("PRAGMA busy_timeout = 3")
        try:
            while time.monotonic() < deadline:
                try:
                    row = driver.execute(statement).fetchone()
                    if row is None or row[0] == success:
                        return True
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                        raise
                time.sleep(0.001)
            return False
        finally:
            driver.execute(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")
