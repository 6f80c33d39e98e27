"""Connections and transactions, with the database's failures turned into StoreError."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from voxprint.files import PathLike
from voxprint.store import forks
from voxprint.store.backends import open_backend
from voxprint.store.backends.engines import Turn
from voxprint.store.errors import StoreError, missing
from voxprint.store.schema import REVISION, VERSION_TABLE

ERASE_SECONDS = 10  # to wait for another program to finish reading

_log = logging.getLogger("voxprint.store")


class Database:
    def __init__(self, location: PathLike | None, *, create: bool) -> None:
        self.backend = open_backend(location, create=create)
        self.label = self.backend.label
        self._unerased = False  # whether deleted bytes are still in the files, so that each write tries again
        self._failures = (SQLAlchemyError, self.backend.engine.dialect.loaded_dbapi.Error)
        try:
            self._prepare(create=create)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.backend.engine.dispose()

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection outside any transaction."""
        try:
            with forks.gate.using(self.backend.engine), self.backend.engine.connect() as connection:
                yield connection
        except self._failures as error:
            cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
            raise StoreError(f"{self.label}: the store cannot be used ({cause}).") from error

    @contextmanager
    def write(self, turn: Turn = Turn.EXCLUSIVE) -> Iterator[Connection]:
        with self.connect() as connection, self.backend.begin(connection, turn):
            yield connection
        if self._unerased:
            self._erase(patience=0.01)

    def erase_deleted(self) -> None:
        """After a commit. The change stands whatever happens here, so a failure is only a warning."""
        if not self._erase(patience=ERASE_SECONDS):
            _log.warning(
                "%s: the change is made, but what it removed is still in the store's files, because the disk "
                "is full or another program is reading them. It goes once that has ended.",
                self.label,
            )

    def _erase(self, *, patience: float) -> bool:
        try:
            with self.connect() as connection:
                self._unerased = not self.backend.erase(connection, patience=patience)
        except StoreError:
            self._unerased = True
        return not self._unerased

    def _prepare(self, *, create: bool) -> None:
        with self.connect() as connection:
            tables = connection.exec_driver_sql(self.backend.list_tables).scalars().all()
            revision = None
            if VERSION_TABLE in tables:
                revision = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
            elif tables and not self.backend.shares_database:
                raise StoreError(f"{self.label}: is another program's database. Name a file of its own.")
            elif not create:
                raise missing(self.label)
            self.backend.adopt(connection)
        if revision == REVISION:
            return

        from voxprint.store import migrations

        if revision is not None and revision not in migrations.revisions():
            raise StoreError(f"{self.label}: was written by a newer voxprint. Upgrade voxprint to use it.")
        with self.write(Turn.ALONE) as connection:
            migrations.upgrade(connection)
