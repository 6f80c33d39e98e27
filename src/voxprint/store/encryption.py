"""Encrypt a store, or move it to a new secret and a new key.

One transaction adds the key and seals the keyring with the new secret. Batches then seal every value anew,
and the last transaction drops the old keys. Stopped anywhere, the store opens whole, and a new run goes on.
"""

import os
import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, Select, Table, bindparam, func, select, update

from voxprint.files import PathLike
from voxprint.store.audit import Action
from voxprint.store.backends.engines import Turn
from voxprint.store.database import Database
from voxprint.store.errors import SecretError, StoreError
from voxprint.store.keyring import KEY_BYTES, Keyring, read_secrets
from voxprint.store.models import Models
from voxprint.store.schema import (
    audit,
    first_answers,
    heard,
    models,
    speakers,
    state,
    voiceprints,
    whole_voiceprints,
)
from voxprint.store.settings import revise_settings
from voxprint.store.tenant import DEFAULT_TENANT, Shared, Tenant


def encrypt(
    location: PathLike | None = None,
    *,
    secret: str | None = None,
    old_secret: str | None = None,
    actor: str | None = None,
) -> bool:
    """Put a whole store under `secret`; false if it was so already. An encrypted one needs `old_secret`.

    They default to VOXPRINT_SECRET and VOXPRINT_OLD_SECRET.
    """
    if not (secrets := read_secrets(secret, old_secret)):
        raise SecretError(
            "There is no secret to apply. Set VOXPRINT_SECRET to one from `voxprint secret create`."
        )
    with closing(Database(location, create=False)) as database:
        if (keyring := _add_key(database, secrets)) is None:
            return False
        _reseal(database, secrets, keyring)
        with database.connect() as connection:
            database.backend.vacuum(connection)
        tenant = Tenant(Shared(database, secrets, Models(database, None)), DEFAULT_TENANT)
        with tenant.write(Turn.ALONE) as access:
            _drop_old_keys(access.connection, secrets, keyring, database.label)
            Action("encrypt", actor).record(access)
        database.erase_deleted()
    return True


def encrypt_if_empty(database: Database, secrets: Sequence[bytes]) -> None:
    """A store with no speaker yet takes the secret that it is opened with."""
    with database.connect() as connection:
        encrypted = _read(connection, secrets, database.label).encrypts
        if encrypted or connection.scalar(select(speakers.c.id).limit(1)):
            return
    if keyring := _add_key(database, secrets):
        _reseal(database, secrets, keyring)
        with database.write(Turn.ALONE) as connection:
            _drop_old_keys(connection, secrets, keyring, database.label)
        database.erase_deleted()


def _read(connection: Connection, secrets: Sequence[bytes], label: str) -> Keyring:
    return Keyring.from_bytes(connection.scalars(select(state.c.keyring)).one(), secrets, label)


def _add_key(database: Database, secrets: Sequence[bytes]) -> Keyring | None:
    """The keyring to move to, or None if nothing is left to do."""
    with database.write(Turn.ALONE) as connection:
        keyring = _read(connection, secrets, database.label)
        if Keyring.is_sealed_with(connection.scalars(select(state.c.keyring)).one(), secrets[0]):
            return keyring if len(keyring.keys) > 1 else None
        keyring = replace(keyring, keys=(os.urandom(KEY_BYTES), *keyring.keys))
        revise_settings(connection, keyring=keyring.to_bytes(secrets[0]))
    return keyring


def _check_unchanged(connection: Connection, secrets: Sequence[bytes], keyring: Keyring, label: str) -> None:
    if _read(connection, secrets, label).keys[0] != keyring.keys[0]:
        raise StoreError(f"{label}: another program is changing its secret too. Let that one finish.")


def _drop_old_keys(connection: Connection, secrets: Sequence[bytes], keyring: Keyring, label: str) -> None:
    _check_unchanged(connection, secrets, keyring, label)
    revise_settings(connection, keyring=replace(keyring, keys=keyring.keys[:1]).to_bytes(secrets[0]))


def _sealed_values() -> Iterator[tuple[Table, Select[Any], int]]:
    """Each table that has any, a query for their (key, data, *place), and the rows in a batch."""
    yield models, select(models.c.identity, models.c.data, models.c.identity.label("place")), 1
    for table in (voiceprints, whole_voiceprints, heard):
        query = select(table.c.speaker_id, table.c.data, speakers.c.tenant, speakers.c.name)
        yield table, query.join_from(table, speakers), 200
    yield first_answers, select(first_answers.c.token, first_answers.c.data), 2000
    scores = select(audit.c.id, audit.c.sealed_llr, audit.c.tenant, func.coalesce(audit.c.subject, ""))
    yield (
        audit,
        scores.add_columns(audit.c.llr).where(audit.c.llr.is_not(None) | audit.c.sealed_llr.is_not(None)),
        5000,
    )


def _reseal(database: Database, secrets: Sequence[bytes], keyring: Keyring) -> None:
    for table, query, size in _sealed_values():
        key = query.selected_columns[0]
        query = query.order_by(key).limit(size).with_for_update(of=table)
        next_batch = query
        while True:
            with database.write() as connection:
                _check_unchanged(connection, secrets, keyring, database.label)
                if not (rows := connection.execute(next_batch).all()):
                    break
                if values := [new for row in rows if (new := _resealed(keyring, table, row))]:
                    connection.execute(update(table).where(key == bindparam("row")), values)
            next_batch = query.where(key > rows[-1][0])
            time.sleep(0.005)  # a running service gets its turn


def _resealed(keyring: Keyring, table: Table, row: Row[Any]) -> dict[str, Any] | None:
    """The new values of a row. None if it needs none, or is damaged and so stays."""
    key, data, *place = list(row)
    if table is first_answers:
        place = [key.hex()]
    elif table is audit and (llr := place.pop()) is not None:
        data = struct.pack("<d", llr)
    if (opened := keyring.open(data, table.name, *place)) is None or keyring.is_current(data):
        return None
    sealed = keyring.seal(opened, table.name, *place)
    return {"row": key} | ({"llr": None, "sealed_llr": sealed} if table is audit else {"data": sealed})
