"""All that differs between SQLite and PostgreSQL: opening, locking, erasing and reading the model."""

import os
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url, select
from sqlalchemy.exc import ArgumentError

from voxprint.files import PathLike
from voxprint.store.errors import StoreError
from voxprint.store.schema import model

WAIT_SECONDS = 30  # for another writer


def _engine(url: URL, on_connect: Callable[[Any], None], **options: Any) -> Engine:
    """Transactions are begun by hand, so a read is a single statement. Errors never quote values."""
    engine = create_engine(url, isolation_level="AUTOCOMMIT", hide_parameters=True, pool_size=8, **options)
    event.listen(engine, "connect", lambda driver, _: on_connect(driver))
    return engine


class Sqlite:
    shares_database = False
    list_tables = "SELECT name FROM sqlite_master WHERE type = 'table'"

    # SQLite may leave stale copies of a row's first page when it rebalances, even with secure_delete.
    # The rest of a row never moves, so a page of padding in front keeps a voiceprint erasable.
    PAGE_BYTES = 1024
    padding = bytes(PAGE_BYTES)

    def __init__(self, path: Path, *, create: bool) -> None:
        self.label = str(path)
        self._path = path.absolute()
        self._writer = threading.Lock()  # threads queue here; SQLite itself would make them poll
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
        url = URL.create("sqlite", database=str(self._path))
        self.engine = _engine(url, self._configure, connect_args={"timeout": WAIT_SECONDS}, max_overflow=-1)

    def _configure(self, driver: sqlite3.Connection) -> None:
        driver.executescript(
            f"PRAGMA page_size = {self.PAGE_BYTES}; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;"
            "PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 4000;"
            "PRAGMA journal_size_limit = 8000000"
        )

    def adopt(self, connection: Connection) -> None:
        """Settings that last, for a file known to be a store or empty."""
        for suffix in ("", "-wal", "-shm"):  # a restored backup is often readable by all
            file = Path(f"{self._path.resolve()}{suffix}")
            with suppress(OSError):
                if file.stat().st_mode & 0o077:
                    file.chmod(0o600)
        self._insist(connection, "PRAGMA journal_mode = WAL", "wal")

    @contextmanager
    def begin(self, connection: Connection, *, exclusive: bool) -> Iterator[None]:
        # Every commit survives a crash of the process. An exclusive one survives a power cut too.
        driver: Any = connection.connection.driver_connection
        with self._writer:
            try:
                if exclusive:
                    driver.execute("PRAGMA synchronous = FULL")
                if not self._insist(connection, "BEGIN IMMEDIATE"):
                    raise StoreError(
                        f"{self.label}: another program keeps the store locked. Try again later."
                    )
                yield
                driver.commit()
            finally:
                driver.rollback()
                if exclusive:
                    driver.execute("PRAGMA synchronous = NORMAL")

    def read_model(self, connection: Connection) -> bytes | None:
        """Straight into its bytes. A query would copy the megabytes twice."""
        driver: Any = connection.connection.driver_connection
        for (row,) in driver.execute(f"SELECT rowid FROM {model.name}").fetchall():
            driver.execute(f"PRAGMA mmap_size = {1 << 28}")  # or else it is a system call a page
            try:
                with driver.blobopen(model.name, "data", row, readonly=True) as blob:
                    return bytes(blob.read())
            finally:
                driver.execute("PRAGMA mmap_size = 0")
        return None

    def erase(self, connection: Connection) -> None:
        """Put the zeroed pages of deleted rows in the file, and empty the journal of the old ones."""
        if not self._insist(connection, "PRAGMA wal_checkpoint(TRUNCATE)", 0):
            raise StoreError(
                f"{self.label}: the change is made, but another program is reading the store, so the old "
                "voiceprint is still in its files. It goes when every program has closed the store."
            )

    @staticmethod
    def _insist(connection: Connection, statement: str, success: object = None) -> bool:
        """Repeat a statement while another process is in its way.

        SQLite's own waiting backs off to 100 ms, which lets a busy process starve the others.
        """
        driver: Any = connection.connection.driver_connection
        deadline = time.monotonic() + WAIT_SECONDS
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


class Postgres:
    shares_database = True  # with an application's own tables
    list_tables = "SELECT tablename FROM pg_tables WHERE schemaname = ANY(current_schemas(false))"
    padding = b""
    _STORE_LOCK = int.from_bytes(b"voxprint")

    def __init__(self, url: URL) -> None:
        self.label = url.set(query={}).render_as_string(hide_password=True)  # a query may hold one too
        url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})
        try:
            self.engine = _engine(url, self._configure, pool_pre_ping=True)
        except ImportError as error:
            raise StoreError(
                f"{self.label}: the PostgreSQL driver is missing. Install voxprint's [postgres] extra."
            ) from error

    def _configure(self, driver: Any) -> None:
        driver.execute(f"SET lock_timeout = '{WAIT_SECONDS}s'")
        driver.commit()

    def adopt(self, connection: Connection) -> None:
        """Access is the server's business."""

    @contextmanager
    def begin(self, connection: Connection, *, exclusive: bool) -> Iterator[None]:
        driver: Any = connection.connection.driver_connection
        try:
            driver.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
            if exclusive:
                driver.execute("SELECT pg_advisory_xact_lock(%s)", [self._STORE_LOCK])
            yield
            driver.commit()
        finally:
            if not driver.closed:
                driver.rollback()

    def read_model(self, connection: Connection) -> bytes | None:
        data: bytes | None = connection.scalar(select(model.c.data))
        return data

    def erase(self, connection: Connection) -> None:
        """The server reclaims deleted rows in its own time."""


def missing(label: str) -> StoreError:
    return StoreError(
        f"{label}: there is no store here yet. Enrol a speaker or create a key first, "
        "or name another store with --store."
    )


def open_backend(location: PathLike | None, *, create: bool) -> Sqlite | Postgres:
    """`location` is a file or a URL; None is VOXPRINT_STORE, or else a file in the user's data folder."""
    if location is None:
        location = os.environ.get("VOXPRINT_STORE") or _default_path()
    text = os.fspath(location)
    if text in ("", ":memory:"):
        raise StoreError(f"{text!r} is not a store. Name a file or a database URL.")
    if not re.search(r"://|^postgres\S*:|password\s*=", text):
        return Sqlite(Path(text).expanduser(), create=create)

    # From here on the text may hold a password, so no message or traceback quotes it.
    url = None
    with suppress(ArgumentError, ValueError):
        url = make_url(text)
    if url and url.get_backend_name() == "sqlite" and url.database and not url.host:
        return open_backend(url.database, create=create)
    if url and url.get_backend_name() in ("postgresql", "postgres") and text.count("@") <= 1:
        return Postgres(url)
    raise StoreError(
        "The store's URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE "
        "or sqlite:///FILE. Write an @ inside a part as %40."
    )


def _default_path() -> Path:
    from platformdirs import user_data_path

    return user_data_path("voxprint", appauthor=False) / "store.db"
