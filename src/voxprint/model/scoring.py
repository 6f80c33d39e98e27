"""One test against many voiceprints. Verification, identification and trial lists all score through here."""

from collections.abc import Sequence

import numpy as np

from voxprint.arrays import Ints
from voxprint.audio import AudioSource, read_audio
from voxprint.calibration.calibration import Calibration
from voxprint.errors import (
    ModelMismatchError,
    NoSpeechError,
    ReplayError,
    UnusableAudioError,
    VoiceprintError,
)
from voxprint.features.fingerprint import Fingerprint, Span
from voxprint.features.pipeline import FeaturePipeline
from voxprint.features.utterance import Utterance
from voxprint.model.file import Parameters
from voxprint.model.talkers import carrying_spans
from voxprint.model.voiceprint import Voiceprint, damaged
from voxprint.recipe import NARROW, WIDE
from voxprint.systems.band import Band, BandProbe, BandStack

_PROCESSED = (
    "is too compressed or filtered for a safe decision. Use a higher bit rate, and no noise suppression."
)
_ADVICE = {
    "clipping": "is too distorted for a safe decision. Lower the input level, and record again.",
    "span": _PROCESSED,
    "holes": _PROCESSED,
}
_NOISY = "has too much sound behind the voice for a safe decision. Record again somewhere quieter."
_SMALLEST_REPLAY = 0.25  # of a test; if less was cut, the cut is not why it has too little speech


class Scorer:
    """A model's parts, ready to work."""

    def __init__(self, parameters: Parameters, calibrations: dict[str, Calibration]) -> None:
        self.recipe, self.identity, self.calibrations = parameters.recipe, parameters.identity, calibrations
        self.bands = {band: Band(self.recipe, band, parameters.arrays) for band in self.recipe.bands}
        self.pipeline = FeaturePipeline(self.recipe, parameters.voice_check)

    @property
    def strictest_threshold(self) -> float:
        return max(calibration.threshold for calibration in self.calibrations.values())

    def test(
        self, audio: "AudioSource | Test", channel: int | None = None, format: str | None = None
    ) -> "Test":
        """Read a recording. One that this model has read already keeps what was worked out for it."""
        if isinstance(audio, Test):
            return audio if audio.scorer is self else self.test(audio.utterance.sound)
        sound = read_audio(audio, rate=self.pipeline.rate, channel=channel, format=format)
        return Test(self, Utterance.of(self.pipeline, sound))

    def check(self, voiceprint: Voiceprint) -> None:
        """Refuse a voiceprint that this model did not make."""
        if not isinstance(voiceprint, Voiceprint):
            raise VoiceprintError(
                f"A Voiceprint is needed, not {type(voiceprint).__name__}. "
                "Make one with Model.enroll or Voiceprint.from_bytes."
            )
        if voiceprint.model_identity != self.identity:
            raise ModelMismatchError(
                f"The voiceprint was made with model {voiceprint.model_identity[:12]}, and this is model "
                f"{self.identity[:12]}. Load the model that made it, or enrol again. "
                "Save the model beside the voiceprints that you keep."
            )
        bands = voiceprint.bands
        if not bands or not all(name in self.bands and self.bands[name].fits(bands[name]) for name in bands):
            raise damaged()

    def gallery(self, voiceprint: Voiceprint) -> "Gallery":
        """One voiceprint, checked and unpacked once however often it is claimed."""
        gallery: Gallery | None = getattr(voiceprint, "unpacked", {}).get(self.identity)
        if gallery is None:
            self.check(voiceprint)
            gallery = voiceprint.unpacked[self.identity] = Gallery([voiceprint], self.bands)
        return gallery


class Test:
    """A recording under test, processed once for each band that is asked of it."""

    def __init__(self, scorer: Scorer, utterance: Utterance, *, copied: bool = False) -> None:
        """`copied` says that much of the recording was cut out as a copy of another."""
        self.scorer, self.utterance, self._copied = scorer, utterance, copied
        self._probes: dict[str, BandProbe] = {}
        self._rests: dict[tuple[Span, ...], Test] = {}

    def band(self, offered: Sequence[str]) -> str:
        """The widest of the `offered` bands that the recording has and that calibration vouches for."""
        try:
            band, features = self.utterance.widest(offered)
        except NoSpeechError as error:
            if not self._copied:
                raise
            raise ReplayError(
                f"{self.utterance.name}: has too little speech. The rest was enrolled or accepted before, "
                "or is a prompt. Make a new recording."
            ) from error
        calibration = self.scorer.calibrations[band]
        for measure in calibration.beyond(features.quality):
            # Only a calibration that weighs shared faults can be trusted with the rest of such audio.
            if band == WIDE and NARROW in offered and calibration.standardised:
                return self.band([NARROW])
            raise UnusableAudioError(f"{self.utterance.name}: {_ADVICE.get(measure, _NOISY)}")
        return band

    def speech_seconds(self, band: str) -> float:
        return self.utterance.widest([band])[1].seconds

    def probe(self, band: str) -> BandProbe:
        if band not in self._probes:
            self._probes[band] = self.scorer.bands[band].probe(self.utterance.widest([band])[1])
        return self._probes[band]

    def without(self, references: Sequence[Fingerprint]) -> "Test":
        """What is left of the test when nothing is scored twice: all of it, unless it shares a sound."""
        spans = tuple(self.utterance.shared(references))
        if not spans:
            return self
        if spans not in self._rests:
            copied = sum(end - start for start, end in spans) > _SMALLEST_REPLAY * self.utterance.seconds
            rest = self.utterance.without(spans, "the sound that was heard before")
            self._rests[spans] = Test(self.scorer, rest, copied=copied or self._copied)
        return self._rests[spans]

    def majority(self, gallery: "Gallery", row: int, llr: float) -> "Test | None":
        """The greater part of the test, if `llr` for the speaker in `row` rests on the lesser."""
        name, settings = self.band(gallery.offered), self.scorer.recipe.talkers
        sure = llr >= settings.sure_llr and self.speech_seconds(name) <= settings.short_seconds
        if sure or not settings.enabled:
            return None
        spans = carrying_spans(self.scorer.bands[name], self.probe(name), gallery.stack(name), row, settings)
        return Test(self.scorer, self.utterance.without(spans, "a second voice")) if spans else None

    def release(self) -> None:
        """Let go of the samples and of what was cut from them."""
        self.utterance.release()
        self._rests.clear()


class Gallery:
    """Voiceprints that have the same bands, unpacked for scoring."""

    def __init__(self, voiceprints: Sequence[Voiceprint], bands: dict[str, Band]) -> None:
        self._prints, self._bands = [voiceprint.bands for voiceprint in voiceprints], bands
        self.offered = tuple(self._prints[0])
        self._stacks: dict[str, BandStack] = {}

    def stack(self, band: str) -> BandStack:
        if band not in self._stacks:
            self._stacks[band] = self._bands[band].stack([bands[band] for bands in self._prints])
        return self._stacks[band]


def alike(voiceprints: Sequence[Voiceprint], most_bytes: int = 1 << 20) -> list[Ints]:
    """Split voiceprints into groups that can share a gallery and that unpack to a modest size."""
    groups: dict[tuple[str, ...], list[int]] = {}
    for index, voiceprint in enumerate(voiceprints):
        groups.setdefault(tuple(voiceprint.bands), []).append(index)
    split: list[Ints] = []
    for members in groups.values():
        step = max(1, most_bytes // len(voiceprints[members[0]].to_bytes(compact=True)))
        split += np.split(np.array(members), range(step, len(members), step))
    return split
