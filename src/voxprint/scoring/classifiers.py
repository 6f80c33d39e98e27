"""How a speaker's vectors become a template, and how a stack of templates scores a vector."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from msgspec import Struct

from voxprint.arrays import Arrays, Bools, Floats
from voxprint.recipe.settings import System
from voxprint.scoring.nap import Projection
from voxprint.scoring.packing import Template, pack
from voxprint.scoring.svm import Impostors, Svm, radial, train_svm


class Examples(Struct, frozen=True):
    """What an SVM learns from. `positives` (positives, size) and `impostors` are already projected."""

    positives: Floats
    projection: Projection
    impostors: Impostors
    allowed: Bools


class Classifier(ABC):
    # Whether a template's weights can stand in for a test, which spares Z-norm a cohort of its own.
    symmetric: ClassVar[bool] = False

    def __init__(self, settings: System, projection: Projection, arrays: Arrays) -> None:
        self.settings, self.projection, self.arrays = settings, projection, arrays

    def template(self, vector: Floats, bits: int) -> Template:
        """The template of a classifier that needs no impostors, from the enrolment's vector (1, size)."""
        return {}

    def layout(self) -> dict[str, tuple[int, ...]]:
        """The shapes of a template's arrays, with 0 for a number of rows that varies."""
        return {}

    def prepare(self, vectors: Floats) -> Floats:
        """The part of scoring (..., size) vectors that is the same for every speaker."""
        return vectors

    @abstractmethod
    def score(self, stack: Arrays, prepared: Floats) -> Floats:
        """Score (speakers or 1, tests, size) vectors; returns (speakers, tests)."""


def _products(weights: Floats, vectors: Floats) -> Floats:
    return np.asarray(weights @ vectors[0].T if len(vectors) == 1 else np.vecdot(vectors, weights[:, None]))


class Unchanged(Classifier):
    def score(self, stack: Arrays, prepared: Floats) -> Floats:
        return prepared[..., 0]


class Cosine(Classifier):
    symmetric = True

    def template(self, vector: Floats, bits: int) -> Template:
        return {"weights": pack(self.prepare(vector)[0], bits)}

    def layout(self) -> dict[str, tuple[int, ...]]:
        return {"weights": (self.settings.size,)}

    def prepare(self, vectors: Floats) -> Floats:
        projected = self.projection.apply(vectors - self.arrays["centre"])
        return np.asarray(projected / np.sqrt(np.vecdot(projected, projected))[..., None])

    def score(self, stack: Arrays, prepared: Floats) -> Floats:
        return _products(stack["weights"], prepared)


class SvmClassifier(Classifier):
    def train(self, examples: Examples, bits: int) -> Template:
        svm = train_svm(examples.positives, examples.impostors, self.settings.classifier, examples.allowed)
        support = np.count_nonzero(svm.positives) + np.count_nonzero(svm.impostors)
        return {"svm": pack([svm.bias, svm.gamma, float(support)], 32), **self.keep(svm, examples, bits)}

    @abstractmethod
    def keep(self, svm: Svm, examples: Examples, bits: int) -> Template: ...


class Linear(SvmClassifier):
    """The support vectors and NAP collapse into one vector of weights."""

    def keep(self, svm: Svm, examples: Examples, bits: int) -> Template:
        support = np.flatnonzero(svm.impostors)
        weights = svm.positives @ examples.positives
        weights += svm.impostors[support] @ examples.impostors.vectors[support]
        return {"weights": pack(examples.projection.fold(weights), bits)}

    def layout(self) -> dict[str, tuple[int, ...]]:
        return {"svm": (3,), "weights": (self.settings.size,)}

    def score(self, stack: Arrays, prepared: Floats) -> Floats:
        return np.asarray(_products(stack["weights"], prepared) + stack["svm"][:, :1])


class Radial(SvmClassifier):
    """Support vectors are kept, except those that the model holds for everyone."""

    def keep(self, svm: Svm, examples: Examples, bits: int) -> Template:
        vectors, coefficients = examples.positives, svm.positives
        if self.settings.vectors.personal:
            vectors = np.concatenate([vectors, examples.impostors.vectors])
            coefficients = np.concatenate([coefficients, svm.impostors])
            basis = examples.projection.basis
            template = {"basis": pack(0 * vectors[:1] if basis is None else basis, 32)}
            template = template if self.settings.nap.rank else {}
        else:
            template = {"shared": pack(svm.impostors, 32)}
        support = np.flatnonzero(coefficients)
        return {
            **template,
            "support": pack(vectors[support], bits),
            "alphas": pack(coefficients[support], 32),
        }

    def layout(self) -> dict[str, tuple[int, ...]]:
        layout = {"svm": (3,), "support": (0, self.settings.size), "alphas": (0,)}
        if not self.settings.vectors.personal:
            return {**layout, "shared": self.arrays["squares"].shape}
        return {**layout, "basis": (0, self.settings.size)} if self.settings.nap.rank else layout

    def prepare(self, vectors: Floats) -> Floats:
        """Shared vectors are projected, and get room for their kernels with the impostors."""
        if self.settings.vectors.personal:
            return vectors
        unknown = np.full((*vectors.shape[:-1], len(self.arrays["squares"])), -1, np.float32)
        return np.concatenate([self.projection.apply(vectors), unknown], axis=-1)

    def _fill(self, kernels: Floats, vectors: Floats, wanted: Bools, gamma: float) -> None:
        """Work out the `wanted` columns of (tests, impostors) `kernels`. One speaker wants few of them."""
        if len(missing := np.flatnonzero(wanted & (kernels[0] < 0))):
            rows = missing if len(missing) < len(wanted) / 4 else slice(None)
            products, lengths = vectors @ self.arrays["impostors"][rows].T, np.vecdot(vectors, vectors)
            kernels[:, rows] = radial(products, lengths[:, None], self.arrays["squares"][rows], gamma)

    def score(self, stack: Arrays, prepared: Floats) -> Floats:
        vectors, kernels = np.split(prepared, [self.settings.size], axis=-1)
        bias, gamma, support = stack["svm"][:, :1], stack["svm"][:, 1:2, None], stack["support"]
        if "basis" in stack:
            vectors = vectors - vectors @ stack["basis"].swapaxes(1, 2) @ stack["basis"]
        lengths = np.vecdot(vectors, vectors)[..., None], np.vecdot(support, support)[:, None]
        kernel = radial(vectors @ support.swapaxes(1, 2), *lengths, gamma)
        scores = bias + np.vecdot(kernel, stack["alphas"][:, None])
        if "shared" in stack:  # then gamma is every speaker's too
            self._fill(
                kernels[0], vectors[0], np.count_nonzero(stack["shared"], axis=0) > 0, float(gamma[0, 0, 0])
            )
            scores += stack["shared"] @ kernels[0].T
        return np.asarray(scores)


CLASSIFIERS: dict[str, type[Classifier]] = {
    "none": Unchanged,
    "cosine": Cosine,
    "linear": Linear,
    "rbf": Radial,
}
