"""A trained model: enrol, update, verify and identify."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

from voxprint.audio import AudioSource, each_source, read_audio
from voxprint.calibration.calibration import Calibration
from voxprint.errors import ModelError, ModelMismatchError, VoiceprintError, VoxprintError
from voxprint.features.fingerprint import Fingerprint
from voxprint.features.utterance import Utterance
from voxprint.files import PathLike, atomic_output
from voxprint.machine import one_core
from voxprint.model import enrolment, file, format1, search
from voxprint.model.decisions import Candidate, Decision, Identification
from voxprint.model.index import Index
from voxprint.model.judge import Judge
from voxprint.model.population import POPULATION_SIZE, Population
from voxprint.model.scoring import Scorer, Test
from voxprint.model.search import Named
from voxprint.model.session import Session
from voxprint.model.voiceprint import Voiceprint, read_fingerprints

BUNDLED = Path(__file__).parent.parent / "data" / "default.model"
Others: TypeAlias = Population | Mapping[Any, Voiceprint | bytes] | Iterable[Voiceprint | bytes]


class Model:
    """Made by `load` or `train`. It never changes, and threads can share it.

    Calls that decide share these options. `others` has other people's voiceprints, from which the threshold
    is set. `false_accept_rate` is the share of strangers that may get in. `watch` has named voiceprints to
    look out for. `heard` has the `fingerprint`s of earlier decisions, whose audio is not scored again.
    """

    def __init__(
        self, parameters: file.Parameters, calibrations: dict[str, Calibration], report: dict[str, Any]
    ) -> None:
        self.parameters, self.calibrations = parameters, calibrations
        self.report = report  # what it was trained and calibrated on, and its held-out error rates
        self.recipe, self.identity = parameters.recipe, parameters.identity
        self.scorer = Scorer(parameters, calibrations)
        self.bands, self.pipeline = self.scorer.bands, self.scorer.pipeline
        self.rate = self.pipeline.rate

    def __repr__(self) -> str:
        return f"<Model {self.recipe.name} {self.identity}>"

    @property
    def threshold(self) -> float:
        """The strictest band's, for clean audio and no population. A decision carries its own."""
        return self.scorer.strictest_threshold

    def to_bytes(self) -> bytes:
        return file.encode(self.parameters, self.calibrations, self.report)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.to_bytes(),)

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview, name: str = "model") -> "Model":
        """Read-only `data` is kept and not copied, so it must never change."""
        view = memoryview(data)
        return cls(*file.decode(view if view.readonly else memoryview(bytes(view)), name))

    def save(self, path: PathLike) -> None:
        """Write one file, readable by its owner only: a model discloses its training speakers' voices."""
        with atomic_output(path, private=True) as output:
            output.write(self.to_bytes())

    def check(self, voiceprint: Voiceprint) -> None:
        """Refuse a voiceprint that this model did not make."""
        self.scorer.check(voiceprint)

    def utterance(
        self, audio: AudioSource, *, channel: int | None = None, format: str | None = None
    ) -> Utterance:
        read = partial(read_audio, audio, rate=self.rate, channel=channel, format=format)
        # Only a file can be read again.
        return Utterance(self.pipeline, read if isinstance(audio, str | os.PathLike) else cache(read))

    def test(self, audio: AudioSource, *, channel: int | None = None, format: str | None = None) -> Test:
        """Read a recording for several calls that decide, so that it is analysed only once."""
        return self.scorer.test(audio, channel, format)

    def _utterances(self, audio: Any, channel: int | None, format: str | None) -> Iterator[Utterance]:
        return (self.utterance(source, channel=channel, format=format) for source in each_source(audio))

    @one_core()
    def enroll(
        self,
        audio: AudioSource | Iterable[AudioSource],
        *,
        others: Others | None = None,
        channel: int | None = None,
        format: str | None = None,
    ) -> Voiceprint:
        """A voiceprint from one recording or a list of them, all of one person.

        A sound that is also in the enrolments of `others`, such as a prompt, is left out.
        """
        return enrolment.enroll(
            self.scorer, self._utterances(audio, channel, format), others=self._references(others)
        )

    @one_core()
    def update(
        self,
        voiceprint: Voiceprint,
        audio: AudioSource | Iterable[AudioSource],
        *,
        others: Others | None = None,
        channel: int | None = None,
        format: str | None = None,
    ) -> Voiceprint:
        """A new voiceprint, as if `audio` had been enrolled together with the earlier recordings."""
        scorer = self._scorer_of(voiceprint)
        scorer.check(voiceprint)
        return enrolment.enroll(
            scorer,
            self._utterances(audio, channel, format),
            earlier=voiceprint,
            others=self._references(others),
        )

    def _references(self, others: Others | None) -> list[Fingerprint]:
        if others is None:
            return []
        return (others if isinstance(others, Population) else self.population(others)).references

    def population(
        self, voiceprints: Mapping[Any, Voiceprint | bytes] | Iterable[Voiceprint | bytes]
    ) -> Population:
        """The first POPULATION_SIZE voiceprints, prepared once to be `others` in many calls."""
        given = voiceprints.values() if isinstance(voiceprints, Mapping) else voiceprints
        members = [
            Voiceprint.from_bytes(each) if isinstance(each, bytes | bytearray | memoryview) else each
            for each in islice(given, POPULATION_SIZE)
        ]
        for member in members:
            self._scorer_of(member).check(member)
        return Population(self.scorer, [each for each in members if each.model_identity == self.identity])

    def index(self) -> Index | None:
        """An empty index for searching very many voiceprints, or None if this model's have no short form."""
        index = Index(self.scorer)
        return index if index.usable else None

    def _scorer_of(self, voiceprint: Voiceprint | None) -> Scorer:
        """This model's own. The bundled model hands an earlier bundled model's voiceprints to that one."""
        identity = getattr(voiceprint, "model_identity", None)
        if identity == format1.BUNDLED_IDENTITY != self.identity and self.report.get("bundled"):
            return _earlier_bundled().scorer
        return self.scorer

    def _judge(
        self, scorer: Scorer, others: Others | None, rate: float | None, heard: Iterable[bytes]
    ) -> Judge:
        population = others if isinstance(others, Population | None) else self.population(others)
        if population is not None and population.model_identity != self.identity:
            raise ModelMismatchError(
                "The population is of another model. Make one with this model's `population`."
            )
        return Judge(
            scorer, population if scorer is self.scorer else None, rate, read_fingerprints(list(heard))
        )

    @one_core()
    def verify(
        self,
        voiceprint: Voiceprint,
        audio: AudioSource | Test,
        *,
        others: Others | None = None,
        false_accept_rate: float | None = None,
        watch: Named | None = None,
        heard: Iterable[bytes] = (),
        channel: int | None = None,
        format: str | None = None,
    ) -> Decision:
        """Decide whether `audio` is the voiceprint's speaker. Too little speech raises NoSpeechError."""
        judge = self._judge(self._scorer_of(voiceprint), others, false_accept_rate, heard)
        judge.scorer.gallery(voiceprint)  # a bad voiceprint is refused before the audio is read
        test = judge.scorer.test(audio, channel, format)
        decision = judge.decide(voiceprint, judge.unheard(voiceprint, test))
        return search.conclude(judge, decision, test, watch)

    def session(
        self,
        voiceprint: Voiceprint,
        *,
        format: str | None = None,
        rate: int | None = None,
        others: Others | None = None,
        false_accept_rate: float | None = None,
        watch: Named | None = None,
        heard: Iterable[bytes] = (),
    ) -> Session:
        """Verify a live call, from packets in `format` (ulaw, alaw, slin, slin16) or arrays at `rate`."""
        judge = self._judge(self._scorer_of(voiceprint), others, false_accept_rate, heard)
        return Session(judge, voiceprint, format, rate, watch)

    @one_core()
    def identify(
        self,
        voiceprints: Named,
        audio: AudioSource | Test,
        *,
        top: int = 5,
        among: int = 0,
        others: Others | None = None,
        false_accept_rate: float | None = None,
        watch: Named | None = None,
        heard: Iterable[bytes] = (),
        channel: int | None = None,
        format: str | None = None,
    ) -> Identification:
        """Rank named voiceprints, which are read once and a few at a time.

        The threshold rises with their number, so a stranger is named no more often than in verification.
        If they are a shortlist, `among` is how many it was drawn from.
        """
        if top < 1:
            raise VoxprintError(f"top is {top}. Ask for at least 1 candidate.")
        entries = search.entries_of(voiceprints)
        first = list(islice(entries, 1))
        judge = self._judge(self._scorer_of(_first_voiceprint(first)), others, false_accept_rate, heard)
        test = judge.scorer.test(audio, channel, format)
        return search.identify(judge, chain(first, entries), test, top=top, among=among, watch=watch)

    @one_core()
    def watch(
        self,
        voiceprints: Named,
        audio: AudioSource | Test,
        *,
        others: Others | None = None,
        false_accept_rate: float | None = None,
        channel: int | None = None,
        format: str | None = None,
    ) -> tuple[Candidate, ...]:
        """Check a watch list alone, for a call that gets no verification."""
        judge = self._judge(self.scorer, others, false_accept_rate, ())
        return search.watched(judge, voiceprints, self.scorer.test(audio, channel, format))


def _first_voiceprint(entries: list[Any]) -> Voiceprint | None:
    """None if there is none, or it is bad. The search says what is wrong with it."""
    with suppress(ValueError, TypeError, VoiceprintError):
        [(_, voiceprint)] = entries
        return voiceprint if isinstance(voiceprint, Voiceprint) else Voiceprint.from_bytes(voiceprint)
    return None


@cache
def _earlier_bundled() -> Model:
    return load(format1.BUNDLED)


def load(path: PathLike | None = None) -> Model:
    """Read a model file, or the bundled model."""
    if not isinstance(path, str | os.PathLike | None):
        raise ModelError(f"load takes a path, not {type(path).__name__}. For bytes, use Model.from_bytes.")
    try:
        data = Path(BUNDLED if path is None else path).read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: cannot be read ({error.strerror}). Check the model's path.") from error
    return Model.from_bytes(data, str(path or BUNDLED))
