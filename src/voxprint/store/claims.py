"""A claim to be one speaker: read what judges it, and count its decision.

Nobody sees a decision until it is counted, with the speaker's row locked. So guesses sent at once are
counted one after another, and those that come after the lockout get no answer.
"""

import time
from dataclasses import replace
from typing import Any

from msgspec import Struct
from sqlalchemy import Row, select

from voxprint.audio import AudioSource
from voxprint.errors import NoSpeechError, ReplayError
from voxprint.model import Candidate, Decision, Test, Voiceprint
from voxprint.store.audit import Action
from voxprint.store.backends.engines import Turn
from voxprint.store.context import Context, Scoring, find_listed, record_listed
from voxprint.store.errors import UnknownSpeakerError
from voxprint.store.lockout import UNLOCKED, mend_locks, refuse_locked
from voxprint.store.replays import Heard, read_heard, refuse_hashed, with_heard, write_heard
from voxprint.store.retries import Retry
from voxprint.store.schema import speakers
from voxprint.store.tenant import BY_NAME_LOCKING, Access
from voxprint.store.voiceprints import WITH_WHOLE, whole_voiceprint

WITH_WHOLE_AND_HEARD = with_heard(WITH_WHOLE)


def used_now(speaker: Row[Any]) -> dict[str, Any]:
    """The new values for a speaker's row. The time is kept to the minute, which saves most writes."""
    now = time.time()
    return {"used_at": now} if now > speaker.used_at + 60 else {}


def enrolled_anew(name: str) -> UnknownSpeakerError:
    return UnknownSpeakerError(f"{name!r} was enrolled anew since this call began. Try again.")


def refuse_replaced(speaker: Row[Any], enrolled_at: float) -> None:
    if speaker.enrolled_at != enrolled_at:
        raise enrolled_anew(speaker.name)


class Request(Struct, frozen=True):
    """What a verification or a session was asked to do."""

    context: Context
    action: Action
    name: str
    guard: bool = True
    watch: str | None = None
    false_accept_rate: float | None = None
    live: bool = False


class Claim:
    """One attempt to be accepted as a speaker, with their row and voiceprint as they were last read."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.counted = False  # as a rejection, ahead of its decision
        self._read()
        self._enrolled_at = self.speaker.enrolled_at

    def _read(self) -> None:
        request, context = self.request, self.request.context
        with context.tenant.read() as access:
            self.speaker = access.speaker(request.name, WITH_WHOLE_AND_HEARD)
            self.voiceprint: Voiceprint = whole_voiceprint(access, self.speaker)
            self.heard = read_heard(access, self.speaker) if request.guard else Heard()
            self.scorings = context.scorings(
                access, [self.speaker.model], request.watch, request.false_accept_rate
            )
        self.scoring: Scoring = self.scorings[0]  # the speaker's own model; any others are for watch lists
        self.watching = any(scoring.listed for scoring in self.scorings)
        mend_locks(context.tenant, [self.speaker])

    @property
    def options(self) -> dict[str, Any]:
        """For the model's `verify` and `session`."""
        return self.scoring.options | {"watch": self.scoring.listed or None, "heard": self.heard.fingerprints}

    def score(self, audio: AudioSource | Test) -> Decision:
        return self.scoring.model.verify(self.voiceprint, audio, **self.options)

    def count_in_advance(self) -> None:
        """Count a rejection now, which an acceptance takes back. A later lock does not stop this attempt."""
        context = self.request.context
        with context.tenant.write(Turn.SHARED) as access:
            speaker = access.speaker(self.request.name, BY_NAME_LOCKING)
            refuse_replaced(speaker, self._enrolled_at)
            refuse_locked(speaker)
            access.update_speaker(speaker, context.lockout.after_rejection(speaker))
            self.request.action.record(access, "started")
        self.counted = True

    def settle(self, decision: Decision, audio: AudioSource | Test, retry: Retry) -> Decision:
        """Count and record a decision on `audio`, and return the one to give."""
        hits = [*decision.watched, *find_listed(self.scorings[1:], audio)]
        while True:
            self.heard.refuse(decision.fingerprint)
            if decision.accepted and any(self.heard.cut_short):
                self._refuse_longer_copy(self.scoring.model.scorer.test(audio))
            with self.request.context.tenant.write(Turn.SHARED) as access:
                speaker = access.speaker(self.request.name, BY_NAME_LOCKING)
                if (first := self.first_decision(access, speaker, retry)) is not None:
                    return first
                refuse_replaced(speaker, self._enrolled_at)
                if not self.counted:
                    refuse_locked(speaker)
                if not decision.accepted or self._is_current(speaker):
                    self._count(access, speaker, decision)
                    return self._record(access, speaker, decision, hits, retry)
            # Another recording got in since this one was scored, and the two may be copies.
            self._read()
            again = self.score(audio)
            threshold = max(again.threshold, decision.threshold)
            decision = replace(again, threshold=threshold, accepted=again.llr >= threshold)

    def _refuse_longer_copy(self, test: Test) -> None:
        """A session hears a call only until it accepts, so a replay of the call could get in on the rest.

        Honest calls share a prompt too, but a prompt is not in the speaker's voice.
        """
        for part in self.heard.accepted_parts(test.utterance):
            try:
                decision = self.scoring.model.verify(self.voiceprint, part, **self.scoring.options)
            except (NoSpeechError, ReplayError):
                continue
            if decision.accepted:
                raise ReplayError("Part of this recording was accepted before. Make a new recording.")

    def _is_current(self, speaker: Row[Any]) -> bool:
        """Whether the voiceprint, and the recordings accepted, are still those that were read."""
        same_heard = speaker.acceptances == self.speaker.acceptances or not self.request.guard
        return bool(same_heard and speaker.revision == self.speaker.revision)

    def _count(self, access: Access, speaker: Row[Any], decision: Decision) -> None:
        values = used_now(speaker) if decision.accepted else {}
        if self.request.guard and decision.accepted:
            values |= UNLOCKED | {"acceptances": speaker.acceptances + 1}
            heard = self.heard.plus(decision.fingerprint, cut_short=self.request.live)
            write_heard(access, self.speaker, heard)
        elif self.request.guard and not self.counted:
            values |= self.request.context.lockout.after_rejection(speaker)
        access.update_speaker(speaker, values)

    def _record(
        self, access: Access, speaker: Row[Any], decision: Decision, hits: list[Candidate], retry: Retry
    ) -> Decision:
        action = self.request.action
        action.record(access, "accepted" if decision.accepted else "rejected", decision.llr)
        listed = record_listed(access, hits, action.actor)
        if retry:
            # Listed voices are kept by id, because `forget` could not take a name out of a sealed answer.
            answer = {
                "decision": replace(decision, watched=()).to_dict(),
                "watched": [(number, hit.llr) for number, hit in listed.items()],
                "enrolled_at": speaker.enrolled_at,
            }
            retry.keep(access, answer, speaker.id)
        return replace(decision, watched=tuple(listed.values()))

    def first_decision(self, access: Access, speaker: Row[Any], retry: Retry) -> Decision | None:
        """What a retry got before. An acceptance is not repeated for a speaker since locked or replaced."""
        if not (answer := retry.first_answer(access)):
            return None
        decision = Decision.from_dict(answer["decision"])
        if decision.accepted:
            refuse_locked(speaker)
            refuse_replaced(speaker, answer["enrolled_at"])
        self.request.action.record(access, "repeated", decision.llr)
        llrs = dict(answer.get("watched", ()))
        listed = access.execute(select(speakers.c.id, speakers.c.name).where(speakers.c.id.in_(llrs)))
        names = {row.id: row.name for row in listed}
        watched = (Candidate(names[number], llr) for number, llr in llrs.items() if number in names)
        return replace(decision, watched=tuple(watched))


def verify(
    request: Request, audio: AudioSource, channel: int | None, format: str | None, retry_key: str | None
) -> Decision:
    context, actor = request.context, request.action.actor
    claim = Claim(request)
    if not (retry_key or claim.watching):  # nothing else needs a locked speaker's audio decoded
        refuse_locked(claim.speaker)
    sound = context.read(audio, claim.scoring.model.rate, channel, format)
    retry = Retry(retry_key, actor, "verify", request.name, sound)
    test = claim.scoring.model.test(sound)
    with context.watching_refusals(claim.scorings, lambda: test, actor):
        if retry:  # before scoring, which would take an accepted recording for a replay
            with context.tenant.write(Turn.SHARED) as access:
                first = claim.first_decision(access, access.speaker(request.name), retry)
            if first is not None:
                return first
        refuse_locked(claim.speaker)
        if request.guard and claim.speaker.has_hashes:
            with context.tenant.read() as access:
                refuse_hashed(access, claim.speaker, sound)
        return claim.settle(claim.score(test), test, retry)
