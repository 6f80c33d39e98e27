"""What a system learns from other people's speech: NAP, impostors and cohorts.

Each step adds to what the arrays already hold, so training and adapting are the same steps.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from voxprint.arrays import Arrays, Floats, Ints, prefixed, section
from voxprint.backends.packing import stack_templates
from voxprint.recipe import settings as recipe
from voxprint.systems import System, VectorSystem, make_system
from voxprint.training.embeddings import CorpusEmbeddings, Precomputed
from voxprint.training.feature_set import LabelledEntry, originals
from voxprint.training.segments import Segment, by_voice, one_version, spread, whole_voices

COHORT_SECONDS = 40  # the most speech that a cohort speaker enrols with
SHORTEST_COHORT_SEGMENT = 2  # seconds


def _widened(array: np.ndarray, widths: Ints) -> np.ndarray:
    return np.pad(array, [(0, 0), *((0, missing) for missing in widths - array.shape[1:])])


def _join(old: Arrays, new: Arrays) -> Arrays:
    """Put `new` rows under `old` ones, widening either with zeros where their other axes differ."""
    if not old:
        return new
    joined = {}
    for name, below in new.items():
        widths = np.maximum(old[name].shape, below.shape)[1:]
        joined[name] = np.concatenate([_widened(old[name], widths), _widened(below, widths)])
    return joined


class _Builder:
    def __init__(
        self,
        settings: recipe.System,
        index: int,
        arrays: Arrays,
        seed: int,
        embeddings: CorpusEmbeddings | None,
    ) -> None:
        self.embeddings = embeddings
        self.settings, self.index, self.arrays = settings, index, dict(arrays)
        self.rng = np.random.default_rng(seed)
        # New voices are numbered after those that the impostors already have.
        self.first_voice = (
            int(arrays["impostors/speakers"].max()) + 1 if "impostors/speakers" in arrays else 0
        )

    def system(self) -> System:
        """With all that has been added so far."""
        if self.embeddings:
            return VectorSystem(self.settings, self.arrays, Precomputed(self.settings, {}))
        return make_system(self.settings, self.arrays)

    def frames(self, segments: Iterable[Segment]) -> Iterator[Floats]:
        if self.embeddings:
            return map(self.embeddings.of, segments)
        return (segment.frames(self.index, self.settings.features) for segment in segments)

    def add(self, name: str, arrays: Arrays) -> None:
        self.arrays |= prefixed(name, _join(section(self.arrays, name), arrays))

    def add_backend(self, entries: Sequence[LabelledEntry], *, again: bool) -> None:
        if (system := self.system()).learns:
            segments = whole_voices(
                entries, self.settings.impostors.seconds, self.settings.nap.max_vectors, self.rng
            )
            voices = np.array([segment.entry.voice for segment in segments])
            self.arrays |= system.fit_backend(self.frames(segments), voices, again=again)

    def add_pool(self, name: str, entries: Sequence[LabelledEntry], count: int, parts: int = 1) -> None:
        segments = spread(entries, self.settings.impostors.seconds, count, self.rng)
        voices = [self.first_voice + segment.entry.voice for segment in segments]
        vectors_each = parts + 1 if parts > 1 else 1  # the whole segment's, and each part's
        speakers = np.repeat(voices, vectors_each).astype(np.int32)
        self.add(name, {"speakers": speakers, **self.system().pool(list(self.frames(segments)), parts)})

    def _cohort_segments(self, voice: list[LabelledEntry]) -> list[Segment]:
        """What one cohort speaker enrols with."""
        chance = self.settings.normalisation.degraded
        if chance > 0 and self.rng.random() < chance:
            entries = one_version(voice, self.rng, degraded=1)
        else:
            entries = originals(voice) or voice
        segments, seconds = [], 0.0
        for index in self.rng.permutation(len(entries)):
            if seconds < COHORT_SECONDS - SHORTEST_COHORT_SEGMENT:
                segments.append(Segment(entries[index]).cut(COHORT_SECONDS - seconds, self.rng))
                seconds += segments[-1].seconds
        return segments

    def add_cohort(self, entries: Sequence[LabelledEntry]) -> None:
        system = self.system()
        voices = by_voice(entry for entry in entries if entry.version.speed == 1)
        # Speakers with many sessions make the steadiest cohort, so they are likelier to be drawn.
        chances = np.array([len({entry.session for entry in own}) for own in voices]) ** 2
        count = min(len(voices), self.settings.normalisation.cohort)
        templates = []
        for index in np.sort(self.rng.choice(len(voices), count, replace=False, p=chances / chances.sum())):
            speech = system.speech(list(self.frames(self._cohort_segments(voices[index]))))
            leave_out = self.first_voice + voices[index][0].voice
            templates.append(system.template(speech, bits=8, leave_out=leave_out))
        stack = stack_templates(templates)
        for name, packed in templates[0].items():
            if packed.bits < 32:  # it is quantised already, so half precision loses nothing that matters
                stack[name] = stack[name].astype(np.float16)
        self.add("cohort", stack)


def add_background(
    settings: recipe.System,
    index: int,
    arrays: Arrays,
    entries: Sequence[LabelledEntry],
    seed: int,
    *,
    again: bool,
    embeddings: CorpusEmbeddings | None = None,
) -> Arrays:
    """The `arrays` of a band's `index`th system, with what it learns from `entries`, perhaps `again`.

    A network's system learns only from the entries that have `embeddings`.
    """
    entries = [entry for entry in entries if not entry.version.for_trials]
    if embeddings:
        entries = [entry for entry in entries if entry in embeddings.rows]
    if not settings.augmented:
        entries = originals(entries)
    builder = _Builder(settings, index, arrays, seed, embeddings)
    backend, norm = builder.system().backend, settings.normalisation
    builder.add_backend(entries, again=again)
    if norm.kind in ("z", "s") and not backend.symmetric:
        pool = originals(entries)
        if backend.discriminative:
            # An SVM has pushed its own impostors down, so Z-norm needs other people than those.
            people = builder.rng.permutation(sorted({entry.person for entry in entries}))
            apart = set(people[: min(norm.cohort, len(people) // 3)].tolist())
            pool = [entry for entry in pool if entry.person in apart]
            entries = [entry for entry in entries if entry.person not in apart]
        builder.add_pool("z", pool, norm.cohort)
    if backend.discriminative:
        parts = settings.partition.parts if settings.partition.background else 1
        builder.add_pool("impostors", entries, settings.impostors.count, parts)
    if norm.kind in ("t", "s") or (norm.kind == "z" and backend.symmetric):
        builder.add_cohort(entries)
    return builder.arrays
