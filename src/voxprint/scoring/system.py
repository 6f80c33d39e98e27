"""One system: a vector type, a projection, a classifier and a score normalisation."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from voxprint.arrays import Arrays, Floats, Ints, as_float32, section
from voxprint.gmm.adaptation import mean_offsets
from voxprint.gmm.mixture import Mixture
from voxprint.gmm.statistics import Statistics
from voxprint.recipe import settings as recipe
from voxprint.scoring.classifiers import CLASSIFIERS, Classifier, Examples, SvmClassifier
from voxprint.scoring.nap import Projection, fit_projection
from voxprint.scoring.normalisation import cohort_statistics, normalise_scores
from voxprint.scoring.packing import Template, pack, stack_templates, unpack
from voxprint.scoring.svm import Impostors
from voxprint.vectors import VECTORISERS
from voxprint.vectors.partition import partition
from voxprint.vectors.pool import Pool

MOST_PICKED = 0.6  # of a stack; scoring the rest costs less than copying more


class Probe(Struct):
    """All that is known of a test before a speaker is claimed."""

    aligned: Any
    prepared: Floats | None  # (1, 1, ...), unless vectors depend on the claim
    cohort: tuple[float, float] | None = None


def _floats(arrays: Arrays) -> Arrays:
    return {name: as_float32(array) for name, array in arrays.items()}


class System:
    """`arrays` has these sections, each unpacked when first needed:

    ubm. nap: the projection. cosine: the centre. impostors, z: pools of utterances.
    cohort: a stack of other speakers' templates.
    """

    def __init__(self, settings: recipe.System, arrays: Arrays) -> None:
        self.settings, self.arrays = settings, arrays
        self.vectoriser = VECTORISERS[settings.vectors.kind](settings, Mixture(**section(arrays, "ubm")))

    @cached_property
    def projection(self) -> Projection:
        return Projection(**_floats(section(self.arrays, "nap")))

    @cached_property
    def _classifier(self) -> Classifier:
        arrays = _floats(section(self.arrays, "cosine"))
        if self.settings.classifier.kind == "rbf" and not self.settings.vectors.personal:
            arrays = {"impostors": self._impostors.vectors, "squares": self._impostors.squares}
        return CLASSIFIERS[self.settings.classifier.kind](self.settings, self.projection, arrays)

    @cached_property
    def _pool(self) -> Pool:
        return Pool(self.vectoriser, section(self.arrays, "impostors"))

    @cached_property
    def _impostors(self) -> Impostors:
        return Impostors(self.projection.apply(self._pool.vectors(None)), shared=True)

    @cached_property
    def _z_pool(self) -> Pool:
        return Pool(self.vectoriser, section(self.arrays, "z"))

    @cached_property
    def _cohort(self) -> Arrays:
        return self._claim(_floats(section(self.arrays, "cohort")))

    def _claim(self, stack: Arrays) -> Arrays:
        speakers = self.vectoriser.claim(stack.pop("adapted", None))
        return stack if speakers is None else {**stack, "speakers": speakers}

    def stack(self, templates: Sequence[Template]) -> Arrays:
        """Templates ready to score: each array has a row a speaker."""
        return self._claim(stack_templates(templates))

    def _examples(self, utterances: Sequence[Floats], speaker: Floats | None, leave_out: int) -> Examples:
        vectoriser, split = self.vectoriser, self.settings.partition
        positives = [vectoriser.whole(vectoriser.align(frames), speaker) for frames in utterances]
        if split.parts > 1:
            frames = np.concatenate(utterances)
            groups = partition(len(frames), parts=split.parts, rounds=split.rounds)
            positives.append(vectoriser.parts(frames, speaker, groups))
        if speaker is None:
            projection, impostors = self.projection, self._impostors
        else:
            # These impostor vectors are this speaker's alone, and so are their nuisance directions.
            vectors = self._pool.vectors(speaker)
            projection = fit_projection(vectors, self._pool.speakers, self.settings.nap, block=1)
            impostors = Impostors(projection.apply(vectors), shared=False)
        projected = projection.apply(np.concatenate(positives))
        return Examples(projected, projection, impostors, self._pool.speakers != leave_out)

    def template(
        self, utterances: Sequence[Floats], *, bits: int, leave_out: int = -1, known: Statistics | None = None
    ) -> Template:
        """A speaker's classifier. A cohort speaker's own impostor recordings are `leave_out`."""
        template, speaker = {}, None
        if (adapted := self.vectoriser.adapt(utterances, known)) is not None:
            template["adapted"] = pack(adapted, 8)
            speaker = self.vectoriser.claim(unpack([template["adapted"]]))
        if isinstance(self._classifier, SvmClassifier):
            return template | self._classifier.train(self._examples(utterances, speaker, leave_out), bits)
        if speaker is not None:
            return template
        vector = self.vectoriser.whole(known or self.vectoriser.align(np.concatenate(utterances)), None)
        return self._classifier.template(vector, bits)

    def enroll(self, utterances: Sequence[Floats], known: Statistics | None = None) -> Template:
        """The template of one speaker's utterances (frames, dimensions), whose statistics may be `known`."""
        template = self.template(utterances, bits=self.settings.bits, known=known)
        if self.settings.normalisation.kind in ("z", "s"):
            stack, classifier = self.stack([template]), self._classifier
            if classifier.symmetric:
                tests = self._cohort["weights"]
            else:
                tests = classifier.prepare(self._z_pool.vectors(stack.get("speakers")))
            scores = classifier.score(stack, tests[None])[0]
            template["z"] = pack(cohort_statistics(scores, self.settings.normalisation.top), 32)
        return template

    @cached_property
    def _layout(self) -> dict[str, tuple[int, ...]]:
        """The shape of each array of a template, with 0 for a number of rows that varies."""
        settings, layout = self.settings, dict[str, tuple[int, ...]]()
        if settings.vectors.personal:
            layout["adapted"] = (settings.ubm.components, settings.features.dimensions)
        if settings.normalisation.kind in ("z", "s"):
            layout["z"] = (2,)
        return layout | self._classifier.layout()

    def fits(self, template: Template) -> bool:
        """Whether `template` is safe to score. The compiled loops check no bounds."""
        for name, shape in self._layout.items():
            found = template[name].shape if name in template else ()
            if found != shape and not (found and (0, *found[1:]) == shape):
                return False
        return len(template) == len(self._layout)

    def probe(self, frames: Floats) -> Probe:
        probe = Probe(self.vectoriser.align(frames), None)
        if not self.settings.vectors.personal:
            probe.prepared = self._classifier.prepare(self.vectoriser.whole(probe.aligned, None))[None]
        if self.settings.normalisation.kind in ("t", "s"):
            probe.cohort = cohort_statistics(self._raw(self._cohort, probe), self.settings.normalisation.top)
        return probe

    def _raw(self, stack: Arrays, probe: Probe) -> Floats:
        prepared = probe.prepared
        if prepared is None:
            prepared = self.vectoriser.whole(probe.aligned, stack["speakers"])[:, None]
        return self._classifier.score(stack, prepared)[:, 0]

    def score(self, stack: Arrays, probe: Probe, rows: Ints | None = None) -> Floats:
        """Normalised scores of a test against the stack's speakers, or those in `rows`; (speakers,)."""
        if rows is not None:
            if len(rows) > MOST_PICKED * len(next(iter(stack.values()))):
                return self.score(stack, probe)[rows]
            stack = {name: array[rows] for name, array in stack.items()}
        return normalise_scores(self._raw(stack, probe), stack.get("z"), probe.cohort)

    def comparable(self, parts: Sequence[Statistics]) -> Floats:
        """Vectors whose cosines say how alike the parts of an utterance are; (parts, size)."""
        if self._classifier.symmetric:
            return self._classifier.prepare(
                np.concatenate([self.vectoriser.whole(part, None) for part in parts])
            )
        ubm = self.vectoriser.ubm
        offsets = mean_offsets(ubm, np.stack([part.moments for part in parts]), relevance=4)
        return np.asarray((offsets * np.sqrt(ubm.weights)[:, None]).reshape(len(parts), -1))
