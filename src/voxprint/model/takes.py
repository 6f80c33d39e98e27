"""What an enrolment's recordings hold of their speaker: not a sound that they repeat, nor a second voice."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from voxprint.calibration.thresholds import min_llr_threshold
from voxprint.errors import EmptyAudioError, MixedSpeakersError, NoSpeechError, ReplayError, VoxprintError
from voxprint.features.fingerprint import Fingerprint, Span, repeated_spans
from voxprint.features.pipeline import UtteranceFeatures
from voxprint.features.utterance import Utterance
from voxprint.model.scoring import Scorer
from voxprint.model.talkers import Split, split_voices
from voxprint.systems.band import Comparison

LONGEST_KEPT_SECONDS = 120  # a longer recording is decoded again if it has to be cut
# With more of a take in another voiceprint, as a share or in seconds, it is that recording enrolled again.
LARGEST_PROMPT, LONGEST_PROMPT_SECONDS = 0.7, 12
MOST_VOICES = 3  # that are cut from one group of recordings


class Take(NamedTuple):
    """A recording that enrolment will use."""

    number: int  # from 1, among those given
    utterance: Utterance
    bands: dict[str, UtteranceFeatures]  # the narrowest comes first

    @property
    def narrowest(self) -> UtteranceFeatures:
        return next(iter(self.bands.values()))


def common_band(takes: Sequence[Take]) -> str:
    """The widest that they all have."""
    return max(set.intersection(*(set(take.bands) for take in takes)))


def _take(number: int, utterance: Utterance) -> Take | VoxprintError:
    try:
        return Take(number, utterance, utterance.every_band())
    except (NoSpeechError, EmptyAudioError) as error:
        return error


def _without(take: Take, spans: Sequence[Span], what: str) -> Take | VoxprintError:
    return _take(take.number, take.utterance.without(spans, what))


def _own(take: Take, others: Sequence[Fingerprint]) -> Take:
    """Less the prompt or hold music that other people's enrolments have too."""
    spans = take.utterance.shared(others)
    seconds = sum(end - start for start, end in spans)
    if not spans or seconds > min(LARGEST_PROMPT * take.utterance.seconds, LONGEST_PROMPT_SECONDS):
        return take
    rest = _without(take, spans, "a sound that others enrolled")
    return rest if isinstance(rest, Take) else take


def _speech_seconds(takes: Iterable[Take]) -> float:
    return sum(take.narrowest.seconds for take in takes)


class Takes:
    """The `usable` recordings, their `fingerprints` before any cut, and `notes` on what was left out."""

    def __init__(
        self,
        scorer: Scorer,
        utterances: Iterable[Utterance],
        earlier: Sequence[Fingerprint],
        others: Sequence[Fingerprint],
    ) -> None:
        """`earlier` has this speaker's fingerprints so far, and `others` those of other people."""
        self._scorer, self._refusals = scorer, list[VoxprintError]()
        self.notes: list[str] = []
        takes = []
        for take in self._usable(_take(*numbered) for numbered in enumerate(utterances, 1)):
            takes.append(take)
            if take.utterance.fingerprint.seconds > LONGEST_KEPT_SECONDS:
                take.utterance.release()
        self.fingerprints = list(dict.fromkeys(take.utterance.fingerprint for take in takes))
        if earlier and takes:
            rests = (
                _without(take, take.utterance.shared(earlier), "what is enrolled already") for take in takes
            )
            if not (takes := list(self._usable(rests))):
                raise ReplayError("These recordings are in the voiceprint already. Add a new one.")
        groups = self._groups(self._unrepeated([_own(take, others) for take in takes]))
        self.usable = [take for group in groups for take in self._main_voice(group)]
        if not self.usable:
            raise next(
                iter(self._refusals), VoxprintError("There is no recording to enrol. Give at least one.")
            )

    def _usable(self, outcomes: Iterable[Take | VoxprintError]) -> Iterator[Take]:
        for outcome in outcomes:
            if isinstance(outcome, Take):
                yield outcome
            else:
                self._leave_out(outcome)

    def _leave_out(self, refusal: VoxprintError) -> None:
        self._refusals.append(refusal)
        self.notes.append(f"Left out {refusal}")

    def _compare(self, one: Utterance, other: Utterance, name: str) -> Comparison | None:
        """In the band `name`. None if either has no speech there."""
        try:
            enrolled, tested = one.features(name), other.features(name)
        except NoSpeechError:
            return None
        if enrolled is None or tested is None:
            return None
        band = self._scorer.bands[name]
        stack = band.stack([band.enroll([enrolled], repetition=False)[0]])
        return band.compare(stack, band.probe(tested), self._scorer.calibrations[name].fusion)

    def _is_own_voice(self, take: Take, span: Span, rest: Take) -> bool:
        """Whether a stretch of `take` is clearly by the speaker of its `rest`."""
        name = common_band([rest])
        trial = self._compare(rest.utterance, Utterance.joined([take.utterance], [[span]]), name)
        least = min_llr_threshold(self._scorer.recipe.calibration.false_accept_rate)
        return trial is not None and bool(self._scorer.calibrations[name].guarded_llr(trial)[0] >= least)

    def _unrepeated(self, takes: Sequence[Take]) -> list[Take]:
        """A repeated prompt is cut from every take. A recording given twice, or an overlap, is kept once."""
        what = "its repeated sound"
        repeats = repeated_spans([take.utterance.fingerprint for take in takes], self._scorer.recipe.matching)
        kept, copies = list[Take](), list[Take]()
        distinct: list[Fingerprint] = []
        for take, spans in zip(takes, repeats, strict=True):
            rest = _without(take, spans, what)
            if not isinstance(rest, Take) or (
                spans and len(takes) > 1 and all(self._is_own_voice(take, span, rest) for span in spans)
            ):
                copies.append(take)
            else:
                kept.append(rest)
                distinct.append(take.utterance.fingerprint)
        originals: list[Fingerprint] = []
        for take in sorted(copies, key=lambda take: -take.utterance.fingerprint.seconds):
            rest = _without(take, take.utterance.shared([*distinct, *originals]), what)
            if isinstance(rest, Take):
                kept.append(rest)
                originals.append(take.utterance.fingerprint)
            elif not take.utterance.shared(originals):  # it was only a prompt
                self._leave_out(rest)
        return sorted(kept, key=lambda take: take.number)

    def _groups(self, takes: Sequence[Take]) -> list[list[Take]]:
        """Short takes are searched for a second voice together, since each holds too little of it."""
        least, groups = self._scorer.recipe.talkers.group_seconds, list[list[Take]]()
        for take in takes:
            if groups and _speech_seconds(groups[-1]) < least:
                groups[-1].append(take)
            else:
                groups.append([take])
        if len(groups) > 1 and _speech_seconds(groups[-1]) < least:
            groups[-2:] = [groups[-2] + groups[-1]]
        return groups

    def _evidence(self, takes: Sequence[Take], name: str, split: Split) -> float:
        """That of the split, less what the model's own verdict on its two sides says against it."""
        utterances = [take.utterance for take in takes]
        main, second = (Utterance.joined(utterances, spans) for spans in (split.main, split.second))
        if (trial := self._compare(main, second, name)) is None:  # a noise, not a voice
            return 0.0
        llr = float(self._scorer.calibrations[name].llr(trial)[0])
        return split.evidence - self._scorer.recipe.talkers.llr_weight * llr

    def _main_voice(self, takes: list[Take]) -> list[Take]:
        """Raises MixedSpeakersError if there are two voices and neither is clearly the main one."""
        settings, whole, share = self._scorer.recipe.talkers, takes, 1.0
        names = ", ".join(dict.fromkeys(take.utterance.name for take in takes))
        for _ in range(MOST_VOICES if settings.enabled else 0):
            name = common_band(takes)
            split = split_voices(self._scorer.bands[name], [take.bands[name] for take in takes], settings)
            if split is None or (evidence := self._evidence(takes, name, split)) < settings.doubt:
                break
            share *= split.share
            if share < settings.dominant:
                if evidence < settings.proof:
                    self.notes.append(f"A second person may speak in {names}. If so, enrol other recordings.")
                    break
                raise MixedSpeakersError(
                    f"{names}: more than one person speaks, and none clearly the most. Enrol a recording of "
                    "one person, or the caller's own channel of a call."
                )
            rests = map(_without, takes, split.second, ["a second voice"] * len(takes))
            if not (takes := list(self._usable(rests))):
                break
        if takes and takes is not whole:
            seconds = max(0.1, _speech_seconds(whole) - _speech_seconds(takes))
            self.notes.append(
                f"Left out {seconds:.1f} s of {names} that sounded like a second voice. "
                "Check that the person to enrol is the one who speaks most."
            )
        return takes
