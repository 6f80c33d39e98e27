"""Verification during a live call: a group sequential test on the audio so far.

It looks each time the speech has grown by a factor, and accepts at the first look over the threshold. That
threshold is raised so that the false-accept rate holds for all the looks together.
"""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from voxprint.arrays import Floats
from voxprint.audio import Audio, read_audio
from voxprint.audio.limits import check_layout
from voxprint.audio.packets import PACKET_FORMATS
from voxprint.errors import AudioError, NoSpeechError, ReplayError, VoxprintError
from voxprint.machine import one_core
from voxprint.model.decisions import Decision
from voxprint.model.judge import Judge
from voxprint.model.scoring import Test
from voxprint.model.search import Named, conclude
from voxprint.model.voiceprint import Voiceprint

NAME = "the call"
SHORTEST_WAIT_SECONDS = 0.5
WAIT_SHARE = 0.08  # of the audio so far; so a long silence is not analysed again and again
SURE_SECONDS = 6.0  # of speech, before a caller can be turned away early


@dataclass(frozen=True)
class Progress:
    """It has no score, which would let a caller steer toward one."""

    audio_seconds: float
    speech_seconds: float  # found when the audio was last analysed
    looks: int  # how often it has been scored
    most_speech_seconds: float  # by this much speech there is a decision

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Session:
    """Made by `Model.session`, for one call and one thread at a time."""

    def __init__(
        self, judge: Judge, voiceprint: Voiceprint, format: str | None, rate: int | None, watch: Named | None
    ) -> None:
        if (format is None) == (rate is None) or format not in (None, *PACKET_FORMATS):
            raise AudioError(
                f"A session needs a format ({', '.join(PACKET_FORMATS)}) for bytes, or a rate for arrays."
            )
        self._format = PACKET_FORMATS[format] if format else None
        self._rate = self._format.rate if self._format else int(rate or 0)
        check_layout(NAME, self._rate, 1)
        self._judge, self._voiceprint, self._settings = judge, voiceprint, judge.scorer.recipe.session
        self._offered = judge.scorer.gallery(voiceprint).offered
        self._watch = None if watch is None else dict(watch)
        # Packets are kept as they come, and decoded together at a look.
        self._packets = bytearray()
        self._blocks: list[Floats] = []
        self._length = 0  # in bytes or in samples, as are the other lengths
        self._per_second = self._rate * (self._format.width if self._format else 1)
        self._wanted_seconds = self._settings.first_seconds  # of speech, for the next look
        self._speech_seconds, self._looks = 0.0, 0
        self._all_new = False  # whether the last search for a shared sound found none
        self._next_length = self._wanted_seconds * self._per_second
        self._most_length = round(self._settings.most_seconds) * self._per_second
        self._outcome: Decision | VoxprintError | None = None

    @property
    def progress(self) -> Progress:
        seconds = round(self._length / self._per_second, 2)
        return Progress(seconds, round(self._speech_seconds, 2), self._looks, self._settings.last_seconds)

    @property
    def audio(self) -> Audio:
        """All that was fed until the decision."""
        if self._format:
            return Audio(self._format.decode(bytes(self._packets)), self._rate)
        return Audio(np.concatenate(self._blocks) if self._blocks else np.empty(0, np.float32), self._rate)

    def due(self, chunk: Any) -> bool:
        """Whether feeding `chunk` would analyse the audio. Any other chunk takes only microseconds."""
        return self._outcome is None and self._length + len(chunk) >= self._next_length

    def feed(self, chunk: bytes | bytearray | memoryview | ArrayLike) -> Decision | None:
        """Add the next audio. Returns None while it needs more, and from then on always the same decision."""
        if self._outcome is not None:
            return self.finish()
        self._keep(chunk)
        if self._length < self._next_length:
            return None
        return self.finish() if self._length >= self._most_length else self._look(last=False)

    def finish(self) -> Decision:
        """The caller hung up: decide on all the audio. Too little speech raises NoSpeechError."""
        if self._outcome is None:
            try:
                self._look(last=True)
            except VoxprintError as error:
                self._outcome = error
        if isinstance(self._outcome, VoxprintError):
            raise self._outcome
        assert self._outcome is not None
        return self._outcome

    def _keep(self, chunk: Any) -> None:
        room, is_bytes = self._most_length - self._length, isinstance(chunk, bytes | bytearray | memoryview)
        if is_bytes != (self._format is not None):
            wanted = "bytes, as it has a format" if self._format else "arrays, as it has a rate and no format"
            raise AudioError(f"This session takes {wanted}. It was given {type(chunk).__name__}.")
        if is_bytes:
            self._packets += bytes(chunk)[:room]
            self._length = len(self._packets)
            return
        block = np.asarray(chunk)
        block = block[:, 0] if block.shape[1:] == (1,) else block
        if block.ndim != 1 or block.dtype.kind not in "iuf" or not np.isfinite(block).all():
            raise AudioError(
                f"A session takes one channel of finite samples, not {block.dtype} of shape {block.shape}."
            )
        self._blocks.append(block[:room].copy())  # an audio callback reuses its buffer
        self._length += len(self._blocks[-1])

    def _wait(self) -> None:
        """Speech comes no faster than audio, so nothing is analysed until there could be enough."""
        missing = self._wanted_seconds - self._speech_seconds
        seconds = max(missing, SHORTEST_WAIT_SECONDS, WAIT_SHARE * self._length / self._per_second)
        self._next_length = min(self._length + math.ceil(seconds * self._per_second), self._most_length)

    def _unheard(self, whole: Test, *, last: bool) -> Test:
        """What a look would score, with its speech counted. Raises NoSpeechError or ReplayError."""
        # Most analyses only find that more speech is needed, and the search is half of their cost.
        if self._all_new and not last:
            self._speech_seconds = whole.speech_seconds(whole.band(self._offered))
            if self._speech_seconds < self._wanted_seconds:
                return whole
        test = self._judge.unheard(self._voiceprint, whole)
        self._all_new = test is whole
        self._speech_seconds = test.speech_seconds(test.band(self._offered))
        return test

    @one_core()
    def _look(self, *, last: bool) -> Decision | None:
        judge, settings = self._judge, self._settings
        if self._length < SHORTEST_WAIT_SECONDS * self._per_second:
            raise NoSpeechError(
                f"{NAME}: ended before anything was said. Ask the caller to speak for longer."
            )
        whole = judge.scorer.test(read_audio(self.audio, rate=judge.scorer.pipeline.rate, name=NAME))
        try:
            test = self._unheard(whole, last=last)
        except (NoSpeechError, ReplayError):  # so far there may be only a prompt, or a noise
            if last:
                raise
            self._wait()
            return None
        last = last or self._speech_seconds >= settings.last_seconds
        if last or self._speech_seconds >= self._wanted_seconds:
            self._looks += 1
            decision = judge.decide(self._voiceprint, test, settings.chances)
            hopeless = decision.llr < settings.hopeless_llr and self._speech_seconds >= SURE_SECONDS
            if last or decision.accepted or hopeless:
                self._outcome = conclude(judge, decision, whole, self._watch)
                return self._outcome
            self._wanted_seconds = min(self._speech_seconds * settings.growth, settings.last_seconds)
        self._wait()
        return None
