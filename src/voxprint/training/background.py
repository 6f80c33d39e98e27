"""What a system learns from other people's speech: NAP, impostors and cohorts.

Each step adds to what the arrays already hold, so training and adapting are the same steps.
"""

from collections.abc import Sequence

import numpy as np

from voxprint.arrays import Arrays, Floats, prefixed, section
from voxprint.recipe import settings as recipe
from voxprint.scoring.nap import Projection, extend_projection, fit_projection
from voxprint.scoring.packing import stack_templates
from voxprint.scoring.system import System
from voxprint.training.extraction import Take
from voxprint.training.pieces import Piece, by_voice, spread, whole_voices
from voxprint.vectors.pool import pool_arrays

COHORT_SECONDS = 40  # the most speech that a cohort speaker enrols with


def _join(old: Arrays, new: Arrays) -> Arrays:
    """Put `new` rows under `old` ones, widening either with zeros where their other axes differ."""

    def joined(name: str) -> np.ndarray:
        shape = np.maximum(old[name].shape, new[name].shape)
        padding = [[(0, 0), *((0, n) for n in (shape - a.shape)[1:])] for a in (old[name], new[name])]
        return np.concatenate(
            [np.pad(a, pad) for a, pad in zip((old[name], new[name]), padding, strict=True)]
        )

    return {name: joined(name) for name in new} if old else new


class _Builder:
    def __init__(self, settings: recipe.System, index: int, arrays: Arrays, seed: int) -> None:
        self.settings, self.index, self.arrays = settings, index, dict(arrays)
        self.rng = np.random.default_rng(seed)
        self.vectoriser = System(settings, arrays).vectoriser
        # New voices are numbered after those that the impostors already have.
        self.first_voice = (
            int(arrays["impostors/speakers"].max()) + 1 if "impostors/speakers" in arrays else 0
        )

    def frames(self, pieces: Sequence[Piece]) -> list[Floats]:
        return [piece.normalised(self.index, self.settings.features) for piece in pieces]

    def add(self, name: str, arrays: Arrays) -> None:
        self.arrays |= prefixed(name, _join(section(self.arrays, name), arrays))

    def add_projection(self, takes: Sequence[Take]) -> None:
        settings, vectoriser = self.settings, self.vectoriser
        cosine = settings.classifier.kind == "cosine"
        if settings.vectors.personal or not (settings.nap.rank or settings.nap.whiten or cosine):
            return
        pieces = whole_voices(takes, settings.impostors.seconds, settings.nap.max_vectors, self.rng)
        vectors = np.empty((len(pieces), settings.size), np.float32)
        for row, piece in zip(vectors, pieces, strict=True):
            row[:] = vectoriser.whole(vectoriser.align(*self.frames([piece])), None)[0]
        voices = np.array([piece.take.voice for piece in pieces])
        if len(section(self.arrays, "ubm")) == len(self.arrays):
            if cosine:
                self.arrays["cosine/centre"] = vectors.mean(axis=0)
            block = settings.features.dimensions
            projection = fit_projection(vectors, voices, settings.nap, block=block, overwrite=True)
        else:
            old = System(settings, self.arrays).projection
            projection = extend_projection(
                old, vectors - self.arrays.get("cosine/centre", 0), voices, settings.nap
            )
            self._carry_cohort(old, projection, unit=cosine)
        self.arrays |= prefixed(
            "nap", {name: a.astype(np.float16) for name, a in projection.arrays().items()}
        )

    def _carry_cohort(self, old: Projection, new: Projection, *, unit: bool) -> None:
        """Take the newly found nuisance out of the cohort's weights, whose recordings are long gone."""
        if "cohort/weights" in self.arrays and new.basis is not None:
            added = Projection(new.basis[0 if old.basis is None else len(old.basis) :])
            weights = added.apply(self.arrays["cohort/weights"].astype(np.float32))
            weights /= np.linalg.norm(weights, axis=1, keepdims=True) if unit else 1
            self.arrays["cohort/weights"] = weights.astype(np.float16)

    def add_pool(self, name: str, takes: Sequence[Take], count: int, parts: int = 1) -> None:
        pieces = spread(takes, self.settings.impostors.seconds, count, self.rng)
        voices = [self.first_voice + piece.take.voice for piece in pieces]
        self.add(name, pool_arrays(self.vectoriser, self.frames(pieces), voices, parts=parts))

    def add_cohort(self, takes: Sequence[Take]) -> None:
        voices, system = by_voice(takes), System(self.settings, self.arrays)
        # Speakers heard in many sessions make the steadiest cohort, but all kinds of speaker get a chance.
        chances = np.array([len({take.session for take in own}) for own in voices]) ** 2
        count = min(len(voices), self.settings.normalisation.cohort)
        templates = []
        for index in np.sort(self.rng.choice(len(voices), count, replace=False, p=chances / chances.sum())):
            pieces, seconds = [], 0.0
            for order in self.rng.permutation(len(voices[index])):
                if seconds < COHORT_SECONDS - 2:
                    pieces.append(Piece(voices[index][order]).cut(COHORT_SECONDS - seconds, self.rng))
                    seconds += pieces[-1].seconds
            own = self.first_voice + pieces[0].take.voice
            templates.append(system.template(self.frames(pieces), bits=8, leave_out=own))
        stack = stack_templates(templates)
        # Only the arrays that voiceprints also keep coarsely are halved in size.
        self.add(
            "cohort", {k: a if templates[0][k].bits == 32 else a.astype(np.float16) for k, a in stack.items()}
        )


def add_background(
    settings: recipe.System, index: int, arrays: Arrays, takes: Sequence[Take], seed: int
) -> Arrays:
    """The `arrays` of a band's `index`th system, with what it learns from `takes`."""
    builder, norm = _Builder(settings, index, arrays, seed), settings.normalisation
    originals = [take for take in takes if not take.copy]
    builder.add_projection(takes if settings.augmented else originals)
    if norm.kind in ("z", "s") and settings.classifier.kind != "cosine":
        apart = {take.person for take in originals}
        if settings.classifier.svm:
            # An SVM has pushed its own impostors down, so their scores would say nothing of strangers'.
            apart = set(builder.rng.permutation(sorted(apart))[: min(norm.cohort, len(apart) // 3)].tolist())
        builder.add_pool("z", [take for take in originals if take.person in apart], norm.cohort)
        if settings.classifier.svm:
            takes, originals = ([t for t in some if t.person not in apart] for some in (takes, originals))
    if settings.classifier.svm:
        parts = settings.partition.parts if settings.partition.background else 1
        builder.add_pool(
            "impostors", takes if settings.augmented else originals, settings.impostors.count, parts
        )
    if norm.kind in ("t", "s") or (norm.kind == "z" and settings.classifier.kind == "cosine"):
        builder.add_cohort(originals)
    return builder.arrays
