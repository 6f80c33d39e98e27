"""The systems of one bandwidth, which enrol and score together."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, astuple

from voxprint.arrays import Arrays, Floats, Ints
from voxprint.backends.cosine import Cosine
from voxprint.backends.packing import Packed, Template, pack, unpack
from voxprint.extractors.supervector import Supervector
from voxprint.extractors.ubm import UbmExtractor
from voxprint.features.pipeline import UtteranceFeatures
from voxprint.features.quality import Quality, average
from voxprint.recipe import Recipe
from voxprint.systems import Probe, VectorSystem, make_system, system_arrays
from voxprint.systems.base import Speech
from voxprint.systems.measures import Content, Measures, mean_cosine

_NO_OCCUPANCY = np.zeros(1, np.float32)


class BandPrint(Struct, frozen=True, array_like=True):
    """The part of a voiceprint that belongs to one band."""

    templates: list[Template]
    occupancy: Packed  # (components,)
    measures: Packed  # Measures


class BandTotals(Struct, frozen=True, array_like=True):
    """The sums that a BandPrint was made from, to which more speech can be added."""

    statistics: list[Packed]
    seconds: float
    recordings: int
    quality: Quality  # the recordings' mean
    directions: Packed | None = None  # the sum over the parts, for the measure of repetition
    parts: int = 0


class BandStack(Struct, frozen=True, eq=False, weakref=True):
    """BandPrints ready to score. Each array has a row a speaker."""

    systems: dict[str, Arrays]
    occupancy: Floats
    measures: Floats
    unprojected: dict[tuple[str, int], tuple[Floats, float]] = {}  # by system and row, as they are asked for


class BandProbe(Struct, frozen=True):
    """A test. A system meets it only when its score is asked for, since a network is slow."""

    systems: dict[str, Probe]
    occupancy: Floats
    measures: Measures
    features: UtteranceFeatures | None = None


class Comparison(Struct, frozen=True):
    """One test against some speakers. Each array is (speakers,)."""

    scores: dict[str, Floats]  # by system
    overlap: Floats  # how alike the two sides' speech sounds are
    control: Floats  # the score of the test in another voice, which is what the two share besides the voice
    colouring: Floats  # how much of the score only the long-term spectrum gives, which a device or desk sets
    enrolment: Measures
    test: Measures


class Band:
    def __init__(self, recipe: Recipe, band: str, arrays: Arrays) -> None:
        self._settings = recipe.quality
        self.systems = {
            name: make_system(own, system_arrays(arrays, name)) for name, own in recipe.of_band(band).items()
        }
        self.features = tuple(system.settings.features for system in self.systems.values())
        self._places = {name: index for index, name in enumerate(self.systems)}
        self.updatable = not any(system.backend.discriminative for system in self.systems.values())
        # The measures of content use the UBM and the cohort of the first system that has a UBM.
        self._primary = next(iter(self.systems))
        self.content: Content | None = None
        for name, system in reversed(self.systems.items()):
            if isinstance(system.extractor, UbmExtractor):
                self._primary, self.content = name, Content(system, system.extractor, recipe.quality)

    @cached_property
    def symmetric(self) -> bool:
        """Whether one voiceprint can be another's test."""
        return all(
            s.backend.symmetric and s.settings.normalisation.kind != "t" for s in self.systems.values()
        )

    @cached_property
    def _colour_pair(self) -> tuple[str, str] | None:
        """A GMM system that keeps the detail of the long-term spectrum, and one that removes it."""
        by_kind = {
            system.settings.features.normalisation == "envelope": name
            for name, system in self.systems.items()
            if isinstance(system.extractor, UbmExtractor)
        }
        return (by_kind[True], by_kind[False]) if len(by_kind) == 2 else None

    @property
    def has_spreads(self) -> bool:
        """Whether both sides of a trial are scored against a cohort, and so measure their `spread`."""
        return self.systems[self._primary].settings.normalisation.kind == "s"

    @cached_property
    def cosine_systems(self) -> dict[str, VectorSystem]:
        """Those that can compare any two stretches of speech, and quickly enough for many short ones."""
        return {
            name: system
            for name, system in self.systems.items()
            if isinstance(system, VectorSystem)
            and isinstance(system.extractor, Supervector)
            and isinstance(system.backend, Cosine)
        }

    def content_frames(self, features: UtteranceFeatures) -> Floats:
        """The frames that `content` reads."""
        return features.frames[self._places[self._primary]]

    def _measures(
        self, seconds: float, quality: Quality, deviation: float, repetition: float = 0
    ) -> Measures:
        return Measures(
            length=seconds / (seconds + self._settings.half_length_seconds),
            brevity=min(1.0, max(0.0, 2 - seconds / self._settings.part_seconds)),
            repetition=repetition,
            spread=math.log(deviation),
            phrase=min(repetition, self._settings.phrase_repetition),
            music=max(0.0, quality.tonality - self._settings.plain_tonality)
            * max(0.0, self._settings.quiet_dynamics - quality.dynamics),
            **asdict(quality),
        )

    def enroll(
        self, utterances: Sequence[UtteranceFeatures], earlier: BandTotals | None = None, *, repetition: bool
    ) -> tuple[BandPrint, BandTotals]:
        """With `earlier`, that speech is enrolled too. `repetition` asks for that measure."""
        seconds = sum(utterance.seconds for utterance in utterances)
        qualities, counts = [utterance.quality for utterance in utterances], [1] * len(utterances)
        if earlier:
            seconds, qualities = seconds + earlier.seconds, [*qualities, earlier.quality]
            counts.append(earlier.recordings)
        speeches = {}
        for index, (name, system) in enumerate(self.systems.items()):
            speeches[name] = system.speech([utterance.frames[index] for utterance in utterances])
            if earlier:
                speeches[name] = Speech(speeches[name].statistics + unpack([earlier.statistics[index]])[0])
        templates = {name: system.enroll(speeches[name]) for name, system in self.systems.items()}
        primary, template = speeches[self._primary], templates[self._primary]
        quality = average(qualities, counts)
        directions, parts, alike = None, 0, 0.0
        if self.content and repetition:
            frames = np.concatenate([self.content_frames(utterance) for utterance in utterances])
            added = seconds - (earlier.seconds if earlier else 0)
            total, parts = self.content.parts(frames, added, fewest=1 if earlier and earlier.parts else 2)
            if earlier and earlier.directions:
                total, parts = total + unpack([earlier.directions])[0], parts + earlier.parts
            directions, alike = pack(total, 8), mean_cosine(total, parts)
        deviation = unpack([template["z"]])[0, 1] if "z" in template else 1.0
        measures = self._measures(seconds, quality, deviation, alike)
        occupancy = self.content.occupancy(primary.statistics[:, 0]) if self.content else _NO_OCCUPANCY
        statistics = [pack(speech.statistics, 16) for speech in speeches.values()] if self.updatable else []
        return (
            BandPrint(list(templates.values()), pack(occupancy, 2), pack(measures, 32)),
            BandTotals(
                statistics, seconds, sum(counts), Quality(*map(float, astuple(quality))), directions, parts
            ),
        )

    def fits(self, band_print: BandPrint) -> bool:
        """Whether `band_print` has the arrays that these systems make."""
        occupancy = self.content.extractor.ubm.weights if self.content else _NO_OCCUPANCY
        return (
            (band_print.occupancy.shape, band_print.measures.shape)
            == (occupancy.shape, (len(Measures._fields),))
            and len(band_print.templates) == len(self.systems)
            and all(s.fits(own) for s, own in zip(self.systems.values(), band_print.templates, strict=True))
        )

    def probe(self, features: UtteranceFeatures) -> BandProbe:
        primary = self.systems[self._primary].probe(self.content_frames(features))
        content = self.content
        occupancy = content.occupancy(content.extractor.counts(primary.aligned)) if content else _NO_OCCUPANCY
        measures = self._measures(
            features.seconds, features.quality, primary.cohort[1] if primary.cohort else 1.0
        )
        return BandProbe({self._primary: primary}, occupancy, measures, features)

    def system_probe(self, probe: BandProbe, name: str) -> Probe:
        if name not in probe.systems:
            assert probe.features is not None
            probe.systems[name] = self.systems[name].probe(probe.features.frames[self._places[name]])
        return probe.systems[name]

    def frame_scores(self, stack: BandStack, row: int, probe: BandProbe, name: str) -> Floats:
        """Each frame's part in a cosine system's score for the speaker in `row`, at some scale; (frames,)."""
        system = self.cosine_systems[name]
        assert isinstance(system.backend, Cosine) and isinstance(system.extractor, Supervector)
        assert probe.features is not None
        if (name, row) not in stack.unprojected:
            stack.unprojected[name, row] = system.backend.unprojected(stack.systems[name]["weights"][row])
        (weights, offset), frames = stack.unprojected[name, row], probe.features.frames[self._places[name]]
        own = self.system_probe(probe, name)
        return system.extractor.contributions(frames, own.aligned, own.kept, weights) + offset / len(frames)

    def as_probe(self, stack: BandStack, row: int) -> BandProbe:
        """A stack's speaker as a test, in a `symmetric` band."""
        probes = {name: system.as_probe(stack.systems[name], row) for name, system in self.systems.items()}
        return BandProbe(probes, stack.occupancy[row], Measures(*stack.measures[row].tolist()))

    def stack(self, prints: Sequence[BandPrint]) -> BandStack:
        return BandStack(
            {
                name: system.stack([each.templates[index] for each in prints])
                for index, (name, system) in enumerate(self.systems.items())
            },
            unpack([each.occupancy for each in prints]),
            unpack([each.measures for each in prints]),
        )

    def compare(
        self, stack: BandStack, probe: BandProbe, systems: Iterable[str], rows: Ints | None = None
    ) -> Comparison:
        """The named `systems` score a test against the stack's speakers, or those in `rows`."""
        chosen = slice(None) if rows is None else rows
        overlap = stack.occupancy[chosen] @ probe.occupancy
        scores, controls = {}, []
        for name in systems:
            system, speakers, own = self.systems[name], stack.systems[name], self.system_probe(probe, name)
            scores[name] = system.score(speakers, own, rows)
            if own.warped is not None:
                controls.append(system.control(speakers, own, chosen))
        control = np.add.reduce(controls) / len(controls) if controls else np.zeros_like(overlap)
        colouring = np.zeros_like(overlap)
        if self._colour_pair and scores.keys() >= set(self._colour_pair):
            colouring = np.subtract(*(scores[name] for name in self._colour_pair))
        enrolment = Measures(*stack.measures[chosen].T)
        return Comparison(scores, overlap, control, colouring, enrolment, probe.measures)
