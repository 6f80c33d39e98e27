"""Enrol a speaker, add speech to their voiceprint, or move them to the store's new model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from msgspec import Struct

from voxprint.audio import AudioSource, Sound
from voxprint.errors import MixedSpeakersError, NoSpeechError, UpdateError
from voxprint.model import Model, Voiceprint
from voxprint.store.audit import Action
from voxprint.store.claims import Claim, Request, refuse_replaced
from voxprint.store.context import Context
from voxprint.store.lockout import refuse_locked
from voxprint.store.opt_outs import refuse_opted_out
from voxprint.store.retries import Retry
from voxprint.store.tenant import BY_NAME_LOCKING, Access
from voxprint.store.voiceprints import pin, put, taken


@dataclass(frozen=True)
class Enrolment:
    name: str
    voiceprint: Voiceprint
    replaced: bool

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "replaced": self.replaced, **self.voiceprint.to_dict()}


@dataclass(frozen=True)
class Update:
    """`facts` are the new voiceprint's `to_dict`. A retry gets them even if it is gone by then."""

    name: str
    moved: bool  # to the store's new model, with the new speech alone
    facts: dict[str, Any]

    @property
    def speech_seconds(self) -> float:
        return float(self.facts["speech_seconds"])

    @property
    def wanted_seconds(self) -> float:
        return float(self.facts["wanted_seconds"])

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(self.facts["warnings"])

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "moved": self.moved, **self.facts}


class Submission(Struct, frozen=True):
    """Recordings for one speaker, and what to note with them."""

    name: str
    sources: Iterable[AudioSource]
    channel: int | None
    format: str | None
    groups: list[str]
    consent: str | None
    retry_key: str | None

    def retry(self, action: Action, *content: object) -> Retry:
        # What was not given adds nothing, so that an answer that voxprint 0.1.0 kept is still found.
        consent = [("consent", self.consent)] if self.consent else []
        return Retry(self.retry_key, action.actor, action.name, self.name, *content, *self.groups, *consent)


def enroll(context: Context, action: Action, given: Submission, *, replace: bool) -> Enrolment:
    name = given.name
    with context.tenant.read() as access:
        model = access.model()
        if not given.retry_key:  # to save the work; `put` checks both again
            refuse_opted_out(access, [name])
            if not replace and access.lookup(name):
                raise taken(name)
        others = context.galleries.population(access, model)
    sounds = context.read_takes(given.sources, model.rate, given.channel, given.format)
    voiceprint = model.enroll(sounds, others=others)
    retry = given.retry(action, replace, sounds)
    with context.tenant.write() as access:
        if answer := retry.first_answer(access):
            action.record_without_effect(access, "repeated")
            return Enrolment(name, voiceprint, **answer)
        pin(access, model)
        replaced = bool(put(access, {name: voiceprint}, given.groups, given.consent, replace=replace))
        action.record(access, "replaced" if replaced else "done")
        retry.keep(access, {"replaced": replaced})
    if replaced:
        context.tenant.erase_deleted()
    return Enrolment(name, voiceprint, replaced)


def update(context: Context, action: Action, given: Submission) -> Update:
    name = given.name
    with context.tenant.read() as access:
        model = access.model()
        others = context.galleries.population(access, model)
    sounds = context.read_takes(given.sources, model.rate, given.channel, given.format)
    retry = given.retry(action, sounds)
    while True:  # again if another update came first, so that neither's speech is lost
        with context.tenant.write() as access:  # before the work, which would take a retry for a replay
            if repeated := _repeated_update(access, action, name, retry):
                return repeated
            refuse_locked(access.speaker(name))
        claim = Claim(Request(context, action, name, guard=False))
        moved = claim.speaker.model != model.identity
        if moved:
            voiceprint = _moved(claim, model, sounds)
        else:
            voiceprint = model.update(claim.voiceprint, sounds, others=others)
        with context.tenant.write() as access:
            if repeated := _repeated_update(access, action, name, retry):
                return repeated
            speaker = access.speaker(name, BY_NAME_LOCKING)
            refuse_locked(speaker)
            refuse_replaced(speaker, claim.speaker.enrolled_at)
            if speaker.revision != claim.speaker.revision:
                continue
            pin(access, model)
            batch = {name: voiceprint}
            put(access, batch, given.groups, given.consent, replace=True, enrolled_at=speaker.enrolled_at)
            action.record(access, "moved" if moved else "done")
            facts = voiceprint.to_dict()
            retry.keep(access, {"moved": moved, "facts": facts})
        context.tenant.erase_deleted()
        return Update(name, moved, facts)


def _repeated_update(access: Access, action: Action, name: str, retry: Retry) -> Update | None:
    if not (answer := retry.first_answer(access)):
        return None
    action.record_without_effect(access, "repeated")
    return Update(name, **answer)


def _moved(claim: Claim, model: Model, sounds: Sequence[Sound]) -> Voiceprint:
    """A voiceprint of the new speech alone, as nothing of the old one carries over to another model.

    Whoever speaks here would own the name. So it is not enough that they are not clearly someone else:
    the old voiceprint has to accept every recording, as it would for a login.
    """
    name = claim.speaker.name
    accepted, left_out = [], []
    for sound in sounds:
        try:
            decision = claim.scoring.model.verify(claim.voiceprint, sound, **claim.scoring.options)
        except NoSpeechError as error:
            left_out.append(error)
            continue
        if not decision.accepted:
            raise MixedSpeakersError(
                f"{sound.name}: is not accepted as {name!r}, so it cannot move them to the new model. "
                "Add a recording that is accepted; or, if you know who speaks, enrol with --replace."
            )
        accepted.append(sound)
    if left_out and not accepted:
        raise left_out[0]
    new = model.enroll(accepted)
    if "short" in new.flags and new.speech_seconds < claim.voiceprint.speech_seconds:
        raise UpdateError(
            f"Moving {name!r} to the store's new model keeps only the new speech, and "
            f"{new.speech_seconds:.1f} s is too little. Add longer recordings, or several at once."
        )
    return replace(new, notes=(*(f"Left out: {error}" for error in left_out), *new.notes))
