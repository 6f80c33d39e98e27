"""The store's settings, which each process keeps in memory until their revision changes."""

import random
from collections.abc import Sequence

from msgspec import Struct
from sqlalchemy import Connection, select, update

from voxprint.store.errors import SecretError
from voxprint.store.keyring import Keyring
from voxprint.store.schema import models, state, tenants, watch_lists


class Settings(Struct, frozen=True):
    revision: int
    keyring: Keyring
    model: str | None  # the identity of the one that enrols; None until the first enrolment
    models: dict[str, int]  # the revision of each that the store holds
    false_accept_rates: dict[str, float]  # by tenant
    watch_lists: dict[str, list[str]]  # by tenant


def read_settings(connection: Connection, secrets: Sequence[bytes], label: str) -> Settings:
    row = connection.execute(select(state)).one()
    keyring = Keyring.from_bytes(row.keyring, secrets, label)
    if secrets and not keyring.encrypts:
        # Going on would let whoever can write to the store turn its encryption off unseen.
        raise SecretError(
            f"{label}: is not encrypted, though VOXPRINT_SECRET is set. "
            "Encrypt it with `voxprint secret apply`, or unset the secret."
        )
    lists: dict[str, list[str]] = {}
    for tenant, group in connection.execute(select(watch_lists).order_by(watch_lists.c.group_name)):
        lists.setdefault(tenant, []).append(group)
    held = connection.execute(select(models.c.identity, models.c.revision))
    return Settings(
        row.settings_revision,
        keyring,
        row.model,
        {each.identity: each.revision for each in held},
        {each.tenant: each.false_accept_rate for each in connection.execute(select(tenants))},
        lists,
    )


def revise_settings(connection: Connection, **values: object) -> int:
    """Make every process read the settings again. `values` are for the state's row."""
    revision = random.SystemRandom().getrandbits(62)  # a count could repeat after a rollback or a restore
    connection.execute(update(state).values(settings_revision=revision, **values))
    return revision
