"""The systems of one bandwidth, fused, and the evidence that calibration weighs."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np
from msgspec import Struct

from voxprint.arrays import Arrays, Floats, Ints, section
from voxprint.features.listener import Damage
from voxprint.features.normalise import normalise
from voxprint.gmm.statistics import accumulate
from voxprint.recipe import settings as recipe
from voxprint.scoring.packing import Packed, Template, pack, unpack
from voxprint.scoring.system import Probe, System

# The columns of evidence: two scores, then qualities that say how high impostors score in such a trial.
EVIDENCE = (
    "score",
    # A voice unlike any in the cohort has a small spread, and dividing by that inflates impostors' scores.
    "undivided_score",
    "overlap",  # how alike the two sides' sounds are
    "enrol_length",
    "brevity",  # how far the enrolment is too short to show repetition
    "repetition",  # how alike its parts are; high for a phrase said again, on which strangers also score high
    "enrol_spread",  # of its cohort scores; low for a language or equipment that the cohort lacks
    "test_length",
    "test_spread",
    # The lesser of the two sides' damage. Noise or clipping on both makes strangers sound alike.
    "shared_noise",
    "shared_clipping",
)
SCORES, DAMAGES = 2, 2
CLEAN: Damage = (0.0, 0.0)
PART_SECONDS = 2.2  # about one PIN
HALF_LENGTH_SECONDS = 8.0  # more speech changes scores less and less, so length is counted toward a limit


class BandPrint(Struct, frozen=True, array_like=True):
    """The part of a voiceprint that belongs to one band."""

    templates: list[Template]
    sounds: Packed  # (components,)
    qualities: Packed  # (6,)


class BandProbe(Struct, frozen=True):
    probes: list[Probe]
    sounds: Floats
    qualities: tuple[float, float, float, float]


class BandStack(Struct, frozen=True):
    stacks: list[Arrays]
    sounds: Floats
    qualities: Floats


def _length(seconds: float) -> float:
    return seconds / (seconds + HALF_LENGTH_SECONDS)


class Band:
    """An utterance here is a list with each system's speech frames, not yet normalised."""

    def __init__(self, settings: dict[str, recipe.System], arrays: Arrays) -> None:
        self.systems = [System(system, section(arrays, name)) for name, system in settings.items()]
        total = sum(system.weight for system in settings.values())
        self._weights = [system.weight / total for system in settings.values()]
        self._usual_sounds = np.sqrt(self.systems[0].vectoriser.ubm.weights)

    def _sounds(self, counts: Floats) -> Floats:
        """The direction in which an utterance's use of the Gaussians departs from the usual."""
        sounds = np.sqrt(counts * (1 / float(counts.sum())), dtype=np.float32) - self._usual_sounds
        return np.asarray(sounds / (math.sqrt(sounds @ sounds) + 1e-9))

    def _seconds(self, frames: Floats) -> float:
        return len(frames) * self.systems[0].settings.features.hop_ms / 1000

    def enroll(
        self, utterances: Sequence[Sequence[Floats]], damages: Sequence[Damage] = (CLEAN,)
    ) -> BandPrint:
        each = [
            [normalise(frames[index], system.settings.features) for frames in utterances]
            for index, system in enumerate(self.systems)
        ]
        first, frames = self.systems[0], np.concatenate(each[0])
        seconds = self._seconds(frames)
        count = max(2, int(seconds / PART_SECONDS))
        parts = [accumulate(first.vectoriser.ubm, part) for part in np.array_split(frames, count)]
        whole = reduce(add, parts)
        templates = [
            system.enroll(own, whole if system is first else None)
            for system, own in zip(self.systems, each, strict=True)
        ]
        vectors = first.comparable(parts)
        total = (1 / np.linalg.norm(vectors, axis=1)) @ vectors
        repetition = (float(total @ total) - count) / (count * (count - 1))  # the mean cosine
        brevity = min(1.0, max(0.0, 2 - seconds / PART_SECONDS))
        spread = math.log(unpack([templates[0]["z"]])[0, 1]) if "z" in templates[0] else 0.0
        return BandPrint(
            templates,
            pack(self._sounds(whole.counts), 2),
            pack([_length(seconds), brevity, repetition, spread, *np.mean(damages, axis=0)], 32),
        )

    def fits(self, band_print: BandPrint) -> bool:
        """Whether `band_print` has the arrays that these systems make."""
        return (
            (band_print.sounds.shape, band_print.qualities.shape) == (self._usual_sounds.shape, (6,))
            and len(band_print.templates) == len(self.systems)
            and all(map(System.fits, self.systems, band_print.templates))
        )

    def probe(self, utterance: Sequence[Floats], damage: Damage = CLEAN) -> BandProbe:
        probes = [
            system.probe(normalise(frames, system.settings.features))
            for system, frames in zip(self.systems, utterance, strict=True)
        ]
        sounds = self._sounds(self.systems[0].vectoriser.counts(probes[0].aligned))
        spread = math.log(probes[0].cohort[1]) if probes[0].cohort else 0.0
        return BandProbe(probes, sounds, (_length(self._seconds(utterance[0])), spread, *damage))

    def stack(self, prints: Sequence[BandPrint]) -> BandStack:
        return BandStack(
            [system.stack([p.templates[index] for p in prints]) for index, system in enumerate(self.systems)],
            unpack([p.sounds for p in prints]),
            unpack([p.qualities for p in prints]),
        )

    def evidence(self, stack: BandStack, probe: BandProbe, rows: Ints | None = None) -> Floats:
        """One test against the stack's speakers, or those in `rows`; (speakers, len(EVIDENCE))."""
        chosen = slice(None) if rows is None else rows
        qualities = stack.qualities[chosen]
        evidence = np.zeros((len(qualities), len(EVIDENCE)))
        for system, weight, own, test in zip(
            self.systems, self._weights, stack.stacks, probe.probes, strict=True
        ):
            evidence[:, 0] += weight * system.score(own, test, rows)
        evidence[:, 1] = evidence[:, 0] * (np.exp(qualities[:, 3]) + math.exp(probe.qualities[1])) / 2
        evidence[:, 2] = stack.sounds[chosen] @ probe.sounds
        evidence[:, 3:7], evidence[:, 7:] = qualities[:, :4], probe.qualities
        np.minimum(evidence[:, -DAMAGES:], qualities[:, 4:], out=evidence[:, -DAMAGES:])
        return evidence
