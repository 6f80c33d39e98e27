"""One tenant's way into the store. Every read and write of its data goes through here."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from msgspec import Struct
from sqlalchemy import Column, Connection, Row, Select, Table, bindparam, select, update

from voxprint.model import Model
from voxprint.store.backends.engines import Turn
from voxprint.store.database import Database
from voxprint.store.errors import UnknownSpeakerError
from voxprint.store.models import Models
from voxprint.store.schema import speakers, state
from voxprint.store.settings import Settings, read_settings

DEFAULT_TENANT = "default"
Item = TypeVar("Item")

# Built once: building a statement costs more than running it.
_REVISIONS = select(state.c.settings_revision, state.c.speakers_revision)
BY_NAME = select(
    speakers, *(select(each).scalar_subquery().label(each.name) for each in _REVISIONS.selected_columns)
).where(speakers.c.tenant == bindparam("tenant"), speakers.c.name == bindparam("name"))
BY_NAME_LOCKING = BY_NAME.with_for_update(of=speakers)
UPDATE_SPEAKER = update(speakers).where(speakers.c.id == bindparam("speaker"))


class Shared(Struct):
    """What the tenants of one open store share."""

    database: Database
    secrets: Sequence[bytes]
    models: Models
    settings: Settings | None = None  # as last read


class Access:
    """A connection for one tenant, with the settings as they are on it."""

    def __init__(self, shared: Shared, tenant: str, connection: Connection) -> None:
        self.tenant, self.connection = tenant, connection
        self.execute = connection.execute
        self.backend, self.models = shared.database.backend, shared.models
        self._shared = shared
        self._revisions: Any = None
        self._settings: Settings | None = None

    @property
    def revisions(self) -> Any:
        """The state's two revisions. Finding a speaker brings them along, which saves a query."""
        self._revisions = self._revisions or self.execute(_REVISIONS).one()
        return self._revisions

    @property
    def settings(self) -> Settings:
        if self._settings is None:
            settings = self._shared.settings
            if settings is None or settings.revision != self.revisions.settings_revision:
                settings = read_settings(self.connection, self._shared.secrets, self.backend.label)
            self._settings = self._shared.settings = settings
        return self._settings

    def model(self, identity: str | None = None) -> Model:
        """The model of that identity, or else the one that enrols."""
        return self.models.get(self.connection, self.settings, identity)

    def lookup(self, name: str, query: Select[Any] = BY_NAME) -> Row[Any] | None:
        """The speaker's row, if they are enrolled. `query` is BY_NAME or is built on it."""
        row = self.execute(query, {"tenant": self.tenant, "name": name}).first()
        self._revisions = self._revisions or row
        return row

    def speaker(self, name: str, query: Select[Any] = BY_NAME) -> Row[Any]:
        if (row := self.lookup(name, query)) is None:
            raise unknown(name)
        return row

    def update_speaker(self, speaker: Row[Any], values: Mapping[str, Any]) -> None:
        if values:
            self.execute(UPDATE_SPEAKER, {**values, "speaker": speaker.id})

    def revise_speakers(self) -> int:
        """Tell every process that voiceprints or members have changed. Not for a SHARED turn."""
        self.execute(update(state).values(speakers_revision=state.c.speakers_revision + 1))
        revision: int = self.execute(_REVISIONS).one().speakers_revision
        return revision

    def seal(self, data: bytes, table: Table, name: str) -> bytes:
        return self.settings.keyring.seal(data, table.name, self.tenant, name)

    def voice_row(self, table: Table, speaker_id: int, name: str, data: bytes) -> dict[str, Any]:
        return {
            "speaker_id": speaker_id,
            "padding": self.backend.padding,
            "data": self.seal(data, table, name),
        }

    def open(self, data: bytes, table: Table, name: str) -> bytes | None:
        return self.settings.keyring.open(data, table.name, self.tenant, name)

    def blind(self, purpose: str, value: bytes) -> bytes:
        return self.settings.keyring.blind(purpose, self.tenant, value)


class Tenant(Struct, frozen=True):
    shared: Shared
    name: str

    @contextmanager
    def read(self) -> Iterator[Access]:
        with self.shared.database.connect() as connection:
            yield Access(self.shared, self.name, connection)

    @contextmanager
    def write(self, turn: Turn = Turn.EXCLUSIVE) -> Iterator[Access]:
        with self.shared.database.write(turn) as connection:
            yield Access(self.shared, self.name, connection)

    def erase_deleted(self) -> None:
        self.shared.database.erase_deleted()

    def stream(
        self,
        query: Select[*tuple[Any, ...]],
        key: Column[Any],
        convert: Callable[[Access, Sequence[Row[Any]]], Iterable[Item]],
        *,
        page: int = 2000,
    ) -> Iterator[Item]:
        """The converted rows in order of `key`, which is unique and selected.

        Each page is its own short read, so a slow consumer holds up no writer and no erasure.
        """
        query = query.order_by(key).limit(page)
        next_page = query
        while True:
            with self.read() as access:
                rows = access.execute(next_page).all()
                items = list(convert(access, rows))
            yield from items
            if len(rows) < page:
                return
            next_page = query.where(key > rows[-1]._mapping[key])


def unknown(name: str) -> UnknownSpeakerError:
    return UnknownSpeakerError(f"No speaker named {name!r} is enrolled. Check the name, or enrol first.")
