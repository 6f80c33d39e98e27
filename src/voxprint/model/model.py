"""A trained model: enrol, verify and identify."""

import heapq
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from voxprint.audio import AudioSource, Sound, each_source, read_audio
from voxprint.errors import ModelError, ModelMismatchError, VoiceprintError, VoxprintError
from voxprint.features import prompts
from voxprint.features.listener import Listener, hear_all
from voxprint.files import PathLike, atomic_output
from voxprint.machine import one_core
from voxprint.model import file
from voxprint.model.comparison import Gallery, Test, alike
from voxprint.model.decisions import Candidate, Decision, Identification
from voxprint.model.enrolment import Heard, check_one_speaker, make_voiceprint
from voxprint.model.voiceprint import Voiceprint, damaged
from voxprint.scoring.band import Band
from voxprint.scoring.calibration import Calibration

BUNDLED = Path(__file__).parent.parent / "data" / "default.model"
IDENTIFY_BLOCK = 64  # voiceprints unpacked at once, few enough to stay in cache


class Model:
    """Made by `load` or `train`. It never changes, and threads can share it."""

    def __init__(
        self, parameters: file.Parameters, calibrations: dict[str, Calibration], report: dict[str, Any]
    ) -> None:
        self.parameters, self.calibrations = parameters, calibrations
        self.report = report  # what it was trained and calibrated on, and its held-out error rates
        self.recipe, self.identity = parameters.recipe, parameters.identity
        self.bands = {band: Band(self.recipe.of_band(band), parameters.arrays) for band in self.recipe.bands}
        self.listener = Listener(self.recipe)
        self.rate = self.listener.rate

    def __repr__(self) -> str:
        return f"<Model {self.recipe.name} {self.identity}>"

    @property
    def threshold(self) -> float:
        """The strictest band's threshold. A decision carries the one that it used."""
        return max(calibration.threshold for calibration in self.calibrations.values())

    def to_bytes(self) -> bytes:
        return file.encode(self.parameters, self.calibrations, self.report)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.to_bytes(),)

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "model") -> "Model":
        return cls(*file.decode(bytes(data), name))

    def save(self, path: PathLike) -> None:
        """Write one file, readable by its owner only: a model discloses its training speakers' voices."""
        with atomic_output(path, private=True) as output:
            output.write(self.to_bytes())

    @one_core()
    def enroll(
        self,
        audio: AudioSource | Sequence[AudioSource],
        *,
        channel: int | None = None,
        format: str | None = None,
    ) -> Voiceprint:
        """A voiceprint from one recording or a list of them, all of one person."""
        heard, short = [], []
        for source in each_source(audio):
            sound = read_audio(source, rate=self.rate, channel=channel, format=format)
            heard.append(self._hear(sound))
            if prompts.is_searched(sound):
                short.append((len(heard) - 1, sound))
        if len(short) > 1:
            found = prompts.find_prompts([prompts.opening(sound) for _, sound in short])
            for (index, sound), spans in zip(short, found, strict=True):
                heard[index] = self._hear(prompts.without(sound, spans)) if spans else heard[index]
        if not heard:
            raise VoxprintError("There is no recording to enrol. Give at least one.")
        check_one_speaker(heard, self.bands, self.calibrations)
        return make_voiceprint(heard, self.bands, self.identity)

    def _hear(self, sound: Sound) -> Heard:
        return Heard(
            sound.name, sound.clipped, hear_all(sound.name, partial(self.listener.hear, sound), self.bands)
        )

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
        if not voiceprint.bands:
            raise damaged()
        for name, own in voiceprint.bands.items():
            if name not in self.bands or not self.bands[name].fits(own):
                raise damaged()

    def _test(self, audio: AudioSource, *, channel: int | None = None, format: str | None = None) -> Test:
        sound = read_audio(audio, rate=self.rate, channel=channel, format=format)
        return Test(sound.name, partial(self.listener.hear, sound), self.bands)

    @one_core()
    def verify(
        self,
        voiceprint: Voiceprint,
        audio: AudioSource,
        *,
        channel: int | None = None,
        format: str | None = None,
    ) -> Decision:
        """Decide whether `audio` is the voiceprint's speaker. Too little speech raises NoSpeechError."""
        gallery = getattr(voiceprint, "unpacked", {}).get(self.identity)
        if gallery is None:
            self.check(voiceprint)
            gallery = voiceprint.unpacked[self.identity] = Gallery([voiceprint], self.bands)
        test = self._test(audio, channel=channel, format=format)
        band, llrs = gallery.llrs(test, self.calibrations)
        llr, threshold = float(llrs[0]), self.calibrations[band].threshold
        return Decision(llr >= threshold, llr, threshold, test.speech_seconds, band)

    @one_core()
    def identify(
        self,
        voiceprints: Mapping[str, Voiceprint | bytes] | Iterable[tuple[str, Voiceprint | bytes]],
        audio: AudioSource,
        *,
        top: int = 5,
        channel: int | None = None,
        format: str | None = None,
    ) -> Identification:
        """Rank named voiceprints, which are read once and a few at a time.

        Among N, the threshold is log N higher, so a stranger is named no more often than in verification.
        """
        if top < 1:
            raise VoxprintError(f"top is {top}. Ask for at least 1 candidate.")
        test = self._test(audio, channel=channel, format=format)
        entries = iter(voiceprints.items() if isinstance(voiceprints, Mapping) else voiceprints)
        best: list[tuple[float, str, str]] = []
        count = 0
        while block := list(islice(entries, IDENTIFY_BLOCK)):
            count += len(block)
            if any(isinstance(entry, (Voiceprint, bytes, str)) for entry in block):
                raise VoiceprintError(
                    "Voiceprints to search need names. Give {name: voiceprint}, or such pairs."
                )
            prints = [self._checked(*entry) for entry in block]
            for rows in alike(prints):
                band, llrs = Gallery([prints[row] for row in rows], self.bands).llrs(test, self.calibrations)
                best += [(llr, block[row][0], band) for llr, row in zip(llrs.tolist(), rows, strict=True)]
            best = heapq.nlargest(top, best)
        if not best:
            test.probe(list(self.bands))
            return Identification(None, (), self.threshold, test.speech_seconds, 0)
        llr, name, band = best[0]
        threshold = self.calibrations[band].threshold + math.log(count)
        candidates = tuple(Candidate(name, llr) for llr, name, _ in best)
        return Identification(
            name if llr >= threshold else None, candidates, threshold, test.speech_seconds, count
        )

    def _checked(self, name: str, voiceprint: Voiceprint | bytes) -> Voiceprint:
        try:
            voiceprint = (
                voiceprint if isinstance(voiceprint, Voiceprint) else Voiceprint.from_bytes(voiceprint)
            )
            self.check(voiceprint)
        except VoiceprintError as error:
            raise type(error)(f"{name!r}: {error}") from error
        return voiceprint


def load(path: PathLike | None = None) -> Model:
    """Read a model file, or the bundled model."""
    if not isinstance(path, str | os.PathLike | None):
        raise ModelError(f"load takes a path, not {type(path).__name__}. For bytes, use Model.from_bytes.")
    try:
        data = Path(BUNDLED if path is None else path).read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: cannot be read ({error.strerror}). Check the model's path.") from error
    return Model.from_bytes(data, str(path or BUNDLED))
