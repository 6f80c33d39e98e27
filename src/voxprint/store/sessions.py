"""A live call's verification, as one attempt for the lockout."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from voxprint.errors import NoSpeechError, ReplayError, VoxprintError
from voxprint.model import Decision, Progress
from voxprint.store.audit import audited
from voxprint.store.claims import Claim, Request
from voxprint.store.lockout import locked, seconds_locked
from voxprint.store.retries import Retry


class Session:
    """Made by `Store.session`, for one call and one thread at a time.

    A caller whose call goes on knows that they have not been accepted. So a session counts as a rejection
    from its first speech, whether or not it is ever finished, and an acceptance takes that back.
    """

    def __init__(self, request: Request, format: str | None, rate: int | None) -> None:
        self._request = request
        self._claim = claim = Claim(request)
        self._locked = seconds_locked(claim.speaker) > 0
        self._outcome: Decision | VoxprintError | None = None
        if not self._locked:
            self._call = claim.scoring.model.session(
                claim.voiceprint, format=format, rate=rate, **claim.options
            )
        elif claim.watching:
            # The call is heard for the watch lists alone. It is scored against a listed voice, so that
            # the time at which it ends does not tell whether the claim would have been accepted.
            scoring = next(each for each in claim.scorings if each.listed)
            stand_in = next(iter(scoring.listed.values()))
            self._call = scoring.model.session(stand_in, format=format, rate=rate, **scoring.options)
        else:
            raise locked(claim.speaker)

    @property
    def progress(self) -> Progress:
        return self._call.progress

    def due(self, chunk: Any) -> bool:
        """Whether feeding `chunk` would analyse the audio or use the database. Other chunks are quick."""
        return self._outcome is None and self._call.due(chunk)

    def feed(self, chunk: Any) -> Decision | None:
        """Add the next audio. Returns None while it needs more, and from then on always the same decision."""
        if self._outcome is not None:
            return self.finish()
        try:
            ended = self._call.feed(chunk) is not None
        except (NoSpeechError, ReplayError):  # `finish` raises it again
            ended = True
        if ended:
            return self.finish()
        must_count = self._request.guard and not (self._claim.counted or self._locked)
        if must_count and self.progress.speech_seconds:
            with self._ending_on_failure():
                self._claim.count_in_advance()
        return None

    def finish(self) -> Decision:
        """The caller hung up: decide on all the audio. Too little speech raises NoSpeechError."""
        if isinstance(self._outcome, VoxprintError):
            raise self._outcome
        if self._outcome is None:
            with self._ending_on_failure():
                if self._locked:
                    raise locked(self._claim.speaker)
                self._outcome = self._claim.settle(self._call.finish(), self._call.audio, Retry(None))
        return self._outcome

    @contextmanager
    def _ending_on_failure(self) -> Iterator[None]:
        """A failure in this block is audited, and is the session's answer from then on."""
        context, action = self._request.context, self._request.action
        scorings = self._claim.scorings if self.progress.audio_seconds else []
        try:
            with (
                audited(context.tenant, action.name, action.actor, action.subject),
                context.watching_refusals(scorings, lambda: self._call.audio, action.actor),
            ):
                yield
        except VoxprintError as error:
            self._outcome = error
            raise
