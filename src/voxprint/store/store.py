"""The store: enrol, update, verify and identify by name."""

import copy
import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from sqlalchemy import delete, func, insert, select

from voxprint.audio import MAX_SECONDS, AudioSource, each_source
from voxprint.calibration.thresholds import check_rate
from voxprint.errors import ModelError, ModelMismatchError
from voxprint.files import PathLike
from voxprint.model import Decision, Identification, Model, Voiceprint
from voxprint.store import claims, enrolment
from voxprint.store.audit import Action, AuditTrail, audited, probe
from voxprint.store.backends.engines import Turn
from voxprint.store.claims import Request
from voxprint.store.context import Context
from voxprint.store.database import Database
from voxprint.store.encryption import encrypt_if_empty
from voxprint.store.enrolment import Enrolment, Submission, Update
from voxprint.store.errors import StoreError
from voxprint.store.galleries import Galleries
from voxprint.store.groups import Groups, clean_groups
from voxprint.store.identification import Query, Search
from voxprint.store.keyring import read_secrets
from voxprint.store.keys import Keys
from voxprint.store.lockout import Lockout
from voxprint.store.models import Models
from voxprint.store.names import clean_consent, clean_name
from voxprint.store.schema import speakers, tenants
from voxprint.store.sessions import Session
from voxprint.store.settings import revise_settings
from voxprint.store.speakers import Speakers
from voxprint.store.tenant import DEFAULT_TENANT, Shared, Tenant

TENANTS_IN_MEMORY = 64  # whose populations, watch lists and indexes a process keeps


@dataclass(frozen=True)
class HeldModel:
    identity: str
    current: bool  # whether it is the one that enrols
    speakers: dict[str, int]  # that it judges, by tenant

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


class Store:
    """Voiceprints by name, in a SQLite file or in PostgreSQL. Threads and processes may share one.

    `model` must have the identity of one that the store holds, and is used in its place. With `create` false,
    a store that does not exist is an error. `max_seconds` limits the audio of one call. `secret` and
    `old_secret` default to VOXPRINT_SECRET and VOXPRINT_OLD_SECRET. With `index` false, `identify` keeps
    nothing in memory for later searches, which suits a program that makes only one.

    In every method, `actor` is who the audit trail names, by default the local user, and a call repeated
    with the same `retry_key` and content gets its first answer. `false_accept_rate` overrides the store's,
    which overrides the tenant's setting. Every decision checks the tenant's watch lists, or only `watch`.
    """

    def __init__(
        self,
        location: PathLike | None = None,
        *,
        model: Model | None = None,
        create: bool = True,
        lockout: Lockout | None = None,
        max_seconds: float = MAX_SECONDS,
        tenant: str = DEFAULT_TENANT,
        secret: str | None = None,
        old_secret: str | None = None,
        false_accept_rate: float | None = None,
        index: bool = True,
    ) -> None:
        check_rate(false_accept_rate)
        tenant = clean_name(tenant)
        secrets = read_secrets(secret, old_secret)
        self._database = Database(location, create=create)
        self._lockout = lockout or Lockout()
        self._max_seconds = max_seconds
        self._rate_override = false_accept_rate
        self._index = index
        self._galleries = lru_cache(TENANTS_IN_MEMORY)(lambda tenant: Galleries())
        self.label = self._database.label  # the location, without any password
        self._act_for(Tenant(Shared(self._database, secrets, Models(self._database, model)), tenant))
        try:
            if secrets:
                encrypt_if_empty(self._database, secrets)
            self._check_settings()
        except BaseException:
            self.close()
            raise

    def _act_for(self, tenant: Tenant) -> None:
        self._tenant, self.tenant = tenant, tenant.name
        self.speakers, self.groups = Speakers(tenant), Groups(tenant)
        self.keys, self.audit = Keys(tenant), AuditTrail(tenant)

    @property
    def _context(self) -> Context:
        galleries = self._galleries(self.tenant)
        return Context(self._tenant, galleries, self._lockout, self._max_seconds, self._rate_override)

    def _check_settings(self) -> None:
        with self._tenant.read() as access:
            access.models.check_chosen(access.settings)
            if len(access.settings.keyring.keys) > 1:
                logging.getLogger("voxprint.store").warning(
                    "%s: is only partly under its secret. Let `voxprint secret apply` run to its end.",
                    self.label,
                )

    def for_tenant(self, name: str) -> Self:
        """The same store as another tenant sees it. It shares this one's connections and models."""
        view = copy.copy(self)
        view._act_for(Tenant(self._tenant.shared, clean_name(name)))
        return view

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    @property
    def model(self) -> Model:
        """The one that enrols."""
        with self._tenant.read() as access:
            return access.model()

    def set_model(self, model: Model, *, actor: str | None = None) -> None:
        """Enrol with `model` from now on, for every tenant and in every process.

        A speaker is judged by their voiceprint's model until an enrolment or an update moves them.
        """
        if not isinstance(model, Model):
            raise ModelError(
                f"set_model takes a Model, not {type(model).__name__}. Read one with voxprint.load."
            )
        with self._tenant.write() as access:
            Action("set_model", actor, model.identity).record(access)
            access.models.set(access.connection, access.settings, model)
        access.models.drop_chosen()

    @property
    def false_accept_rate(self) -> float | None:
        """The tenant's setting. None leaves it to the model."""
        with self._tenant.read() as access:
            return access.settings.false_accept_rates.get(self.tenant)

    def set_false_accept_rate(self, rate: float | None, *, actor: str | None = None) -> None:
        """Set the share of strangers that the tenant's thresholds may let in, in every process."""
        check_rate(rate)
        with self._tenant.write() as access:
            Action("set_rate", actor, "default" if rate is None else f"{rate:g}").record(access)
            access.execute(delete(tenants).where(tenants.c.tenant == self.tenant))
            if rate is not None:
                access.execute(insert(tenants), {"tenant": self.tenant, "false_accept_rate": rate})
            revise_settings(access.connection)

    def held_models(self) -> list[HeldModel]:
        """The store's models, the current one first, and whom they judge in every tenant."""
        columns = speakers.c.model, speakers.c.tenant
        counts: defaultdict[str, dict[str, int]] = defaultdict(dict)
        with self._tenant.read() as access:
            for identity, tenant, count in access.execute(select(*columns, func.count()).group_by(*columns)):
                counts[identity][tenant] = count
            settings = access.settings
        held = [HeldModel(each, each == settings.model, counts[each]) for each in settings.models]
        return sorted(held, key=lambda model: (not model.current, model.identity))

    def ping(self) -> None:
        """Raise StoreError unless a verification could be scored and recorded now."""
        with self._tenant.read() as access:
            try:
                for identity in {None, *access.settings.models}:
                    access.model(identity)
            except (ModelError, ModelMismatchError) as error:
                raise StoreError(str(error)) from error
        with self._tenant.write(Turn.SHARED) as access:
            probe(access)

    def enroll(
        self,
        name: str,
        audio: AudioSource | Iterable[AudioSource],
        *,
        replace: bool = False,
        group: str | Iterable[str] | None = None,
        consent: str | None = None,
        channel: int | None = None,
        format: str | None = None,
        actor: str | None = None,
        retry_key: str | None = None,
    ) -> Enrolment:
        """Make and keep a voiceprint from one recording or a list. It is on disk when this returns."""
        given = _submission(name, audio, channel, format, group, consent, retry_key)
        with audited(self._tenant, "enroll", actor, given.name) as action:
            return enrolment.enroll(self._context, action, given, replace=replace)

    def assess(
        self,
        audio: AudioSource | Iterable[AudioSource],
        *,
        channel: int | None = None,
        format: str | None = None,
    ) -> Voiceprint:
        """What `enroll` would make of these recordings. Nothing is stored or recorded."""
        model = self.model
        return model.enroll(self._context.read_takes(each_source(audio), model.rate, channel, format))

    def update(
        self,
        name: str,
        audio: AudioSource | Iterable[AudioSource],
        *,
        group: str | Iterable[str] | None = None,
        consent: str | None = None,
        channel: int | None = None,
        format: str | None = None,
        actor: str | None = None,
        retry_key: str | None = None,
    ) -> Update:
        """Add speech to a speaker's voiceprint. Another voice gets MixedSpeakersError.

        A speaker on an earlier model is moved to the new one, if every recording is accepted as theirs.
        """
        given = _submission(name, audio, channel, format, group, consent, retry_key)
        with audited(self._tenant, "update", actor, given.name) as action:
            return enrolment.update(self._context, action, given)

    def verify(
        self,
        name: str,
        audio: AudioSource,
        *,
        guard: bool = True,
        watch: str | None = None,
        false_accept_rate: float | None = None,
        channel: int | None = None,
        format: str | None = None,
        actor: str | None = None,
        retry_key: str | None = None,
    ) -> Decision:
        """Decide whether `audio` is of this speaker. A locked speaker gets LockedError.

        With `guard`, the decision counts towards the lockout, and a copy of an accepted recording gets
        ReplayError. A copy of the enrolment always does.
        """
        name = clean_name(name)
        with audited(self._tenant, "verify", actor, name) as action:
            request = Request(self._context, action, name, guard, watch, false_accept_rate)
            return claims.verify(request, audio, channel, format, retry_key)

    def session(
        self,
        name: str,
        *,
        format: str | None = None,
        rate: int | None = None,
        guard: bool = True,
        watch: str | None = None,
        false_accept_rate: float | None = None,
        actor: str | None = None,
    ) -> Session:
        """Verify a live call, from packets in `format` (ulaw, alaw, slin, slin16) or arrays at `rate`."""
        name = clean_name(name)
        with audited(self._tenant, "session", actor, name) as action:
            request = Request(self._context, action, name, guard, watch, false_accept_rate, live=True)
            return Session(request, format, rate)

    def identify(
        self,
        audio: AudioSource,
        *,
        group: str | None = None,
        top: int = 5,
        guard: bool = True,
        watch: str | None = None,
        false_accept_rate: float | None = None,
        channel: int | None = None,
        format: str | None = None,
        actor: str | None = None,
    ) -> Identification:
        """Search the speakers, or those in `group`. It changes no count, and uses up no recording.

        Locked speakers are left out, unless they are on a watch list. With `guard`, a copy of a recording
        that the best match was accepted with gets ReplayError.
        """
        group = None if group is None else clean_name(group)
        query = Query(group, top, guard, watch, false_accept_rate, self._index)
        with audited(self._tenant, "identify", actor) as action:
            return Search(self._context, query, action).run(audio, channel, format)


def _submission(
    name: str,
    audio: AudioSource | Iterable[AudioSource],
    channel: int | None,
    format: str | None,
    group: str | Iterable[str] | None,
    consent: str | None,
    retry_key: str | None,
) -> Submission:
    return Submission(
        clean_name(name),
        each_source(audio),
        channel,
        format,
        clean_groups(group),
        clean_consent(consent),
        retry_key,
    )
