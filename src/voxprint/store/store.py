"""Enrol, verify and identify by name."""

from collections.abc import Iterable
from typing import Self

from voxprint.audio import MAX_SECONDS, AudioSource, Sound, each_source, read_audio
from voxprint.errors import LimitError
from voxprint.files import PathLike
from voxprint.model import Decision, Identification, Model, Voiceprint
from voxprint.store.audit import AuditTrail, audited
from voxprint.store.database import Database
from voxprint.store.errors import UnknownSpeakerError
from voxprint.store.guard import Lockout, Retry, fingerprint, hear, refuse_locked, refuse_replay, was_heard
from voxprint.store.keys import Keys
from voxprint.store.model_copy import ModelCopy
from voxprint.store.names import clean_name
from voxprint.store.speakers import (
    BY_NAME,
    BY_NAME_LOCKING,
    WITH_VOICEPRINT,
    Enrolment,
    Speakers,
    find,
    put,
    taken,
)


class Store:
    """Voiceprints by name, in a SQLite file or at a PostgreSQL URL. Threads and processes may share one.

    `model` must have the identity of the store's own copy, which is the default. With `create` false,
    a store that does not exist is an error. `max_seconds` limits the audio of one call.

    In every method, `actor` is who the audit trail names, by default the local user, and a call repeated
    with the same `retry_key` and content gets its first answer.
    """

    def __init__(
        self,
        location: PathLike | None = None,
        *,
        model: Model | None = None,
        create: bool = True,
        lockout: Lockout | None = None,
        max_seconds: float = MAX_SECONDS,
    ) -> None:
        self._database = Database(location, create=create)
        self._lockout = lockout or Lockout()
        self._max_seconds = max_seconds
        try:
            self._model = ModelCopy(self._database, model)
        except BaseException:
            self.close()
            raise
        self.label = self._database.label  # the location, without any password
        self.speakers = Speakers(self._database, self._model)
        self.keys = Keys(self._database)
        self.audit = AuditTrail(self._database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    @property
    def model(self) -> Model:
        return self._model.get()

    def set_model(self, model: Model, *, actor: str | None = None) -> None:
        """Replace the store's copy: with a recalibrated model, or with any if nobody is enrolled."""
        self._model.replace(model, actor)

    def ping(self) -> None:
        """Raise StoreError unless the database answers."""
        self._database.first(BY_NAME, name="")

    def enroll(
        self,
        name: str,
        audio: AudioSource | Iterable[AudioSource],
        *,
        replace: bool = False,
        channel: int | None = None,
        format: str | None = None,
        actor: str | None = None,
        retry_key: str | None = None,
    ) -> Enrolment:
        """Make and keep a voiceprint from one recording or a list. It is on disk when this returns."""
        name = clean_name(name)
        with audited(self._database, "enroll", actor, name) as action:
            if not (replace or retry_key) and name in self.speakers:
                raise taken(name)  # before the work; `put` has the last word
            sounds = self._read(each_source(audio), channel, format)
            voiceprint = self.model.enroll(sounds)
            heard = [fingerprint(sound) for sound in sounds]
            retry = Retry(retry_key, actor, "enroll", name, replace, heard)
            with self._database.write() as connection:
                if answer := retry.first_answer(connection):
                    action.record(connection, "repeated")
                    return Enrolment(name, voiceprint, **answer)
                self._model.pin(connection)
                padding = self._database.backend.padding
                replaced = bool(put(connection, {name: voiceprint}, action, replace=replace, padding=padding))
                speaker = find(connection, BY_NAME, name)
                for recording in heard:
                    if not was_heard(connection, speaker.id, recording):
                        hear(connection, speaker.id, recording)
                retry.keep(connection, speaker.id, {"replaced": replaced})
        if replaced:
            self._database.erase_deleted()
        return Enrolment(name, voiceprint, replaced)

    def verify(
        self,
        name: str,
        audio: AudioSource,
        *,
        guard: bool = True,
        channel: int | None = None,
        format: str | None = None,
        actor: str | None = None,
        retry_key: str | None = None,
    ) -> Decision:
        """Decide whether `audio` is of this speaker. A locked speaker gets LockedError.

        With `guard`, the decision counts towards the lockout and a replay gets ReplayError.
        """
        name = clean_name(name)
        with audited(self._database, "verify", actor, name) as action:
            with self._database.connect() as connection:
                scored = find(connection, WITH_VOICEPRINT, name)
            if not retry_key:
                refuse_locked(name, scored.locked_until)  # only to save the work
            [sound] = self._read([audio], channel, format)
            decision = self.model.verify(Voiceprint.from_bytes(scored.data), sound)
            heard = fingerprint(sound)
            retry = Retry(retry_key, actor, "verify", name, heard)

            # Nobody sees a decision until it is counted here, with the speaker's row locked. So guesses
            # sent at once fare as if sent in turn, and those after the lock learn nothing.
            with self._database.write(exclusive=False) as connection:
                speaker = find(connection, BY_NAME_LOCKING, name)
                if speaker.enrolled_at != scored.enrolled_at:
                    raise UnknownSpeakerError(f"{name!r} was enrolled anew during this call. Try again.")
                if answer := retry.first_answer(connection):
                    decision = Decision(**answer)
                    if decision.accepted:
                        refuse_locked(name, speaker.locked_until)
                    action.record(connection, "repeated", decision.llr)
                    return decision
                refuse_locked(name, speaker.locked_until)
                if guard:
                    refuse_replay(connection, speaker.id, heard)
                    self._lockout.count(
                        connection, speaker.id, speaker.rejections, accepted=decision.accepted
                    )
                    if decision.accepted:
                        hear(connection, speaker.id, heard)
                retry.keep(connection, speaker.id, decision.to_dict())
                action.record(connection, "accepted" if decision.accepted else "rejected", decision.llr)
        return decision

    def identify(
        self,
        audio: AudioSource,
        *,
        top: int = 5,
        guard: bool = True,
        channel: int | None = None,
        format: str | None = None,
        actor: str | None = None,
    ) -> Identification:
        """Search the speakers who are not locked. It changes no count, and uses up no recording.

        With `guard`, a recording that the best match enrolled or was accepted with gets ReplayError.
        """
        with audited(self._database, "identify", actor) as action:
            [sound] = self._read([audio], channel, format)
            found = self.model.identify(self.speakers.unlocked_voiceprints(), sound, top=top)
            with self._database.write(exclusive=False) as connection:
                if found.speaker is not None:
                    speaker = find(connection, BY_NAME, found.speaker)
                    refuse_locked(speaker.name, speaker.locked_until)  # since the search began
                    if guard:
                        refuse_replay(connection, speaker.id, fingerprint(sound))
                outcome = (found.speaker, "rejected" if found.speaker is None else "accepted")
                action.record_each(
                    connection, [outcome], found.candidates[0].llr if found.candidates else None
                )
        return found

    def _read(self, sources: Iterable[AudioSource], channel: int | None, format: str | None) -> list[Sound]:
        sounds: list[Sound] = []
        left = self._max_seconds
        for source in sources:
            try:
                sound = read_audio(
                    source, rate=self.model.rate, channel=channel, format=format, max_seconds=left
                )
            except LimitError as error:
                if sounds:
                    limit = f"{self._max_seconds / 60:g} minutes"
                    raise LimitError(f"The recordings last more than {limit} together. Use fewer.") from error
                raise
            sounds.append(sound)
            left = max(left - len(sound.samples) / sound.rate, 0)
        return sounds
