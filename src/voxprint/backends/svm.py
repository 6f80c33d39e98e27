"""One support vector machine (SVM) for each speaker, linear or with an RBF kernel."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from voxprint.arrays import Arrays, Bools, Floats, as_float32
from voxprint.backends.base import Backend, Enrolled, Examples, products
from voxprint.backends.packing import Template, pack
from voxprint.backends.svm_solver import Impostors, Solution, radial, train_svm
from voxprint.extras import naming_extras

_UNKNOWN = -1  # stands for an RBF kernel that has not been worked out


class Svm(Backend):
    discriminative = True

    @cached_property
    def common_impostors(self) -> Impostors:
        """The model's impostor vectors, where every speaker has the same."""
        return Impostors(self.projection.apply(as_float32(self.arrays["impostors/vectors"])), shared=True)

    def template(self, speech: Enrolled, bits: int) -> Template:
        examples = speech.examples()
        with naming_extras("Enrolling with an SVM"):
            svm = train_svm(
                examples.positives, examples.impostors, self.settings.classifier, examples.allowed
            )
        support = np.count_nonzero(svm.positives) + np.count_nonzero(svm.impostors)
        return {"svm": pack([svm.bias, svm.gamma, float(support)], 32), **self.keep(svm, examples, bits)}

    @abstractmethod
    def keep(self, svm: Solution, examples: Examples, bits: int) -> Template: ...


class LinearSvm(Svm):
    """The support vectors and NAP collapse into one vector of weights."""

    def keep(self, svm: Solution, examples: Examples, bits: int) -> Template:
        support = np.flatnonzero(svm.impostors)
        weights = svm.positives @ examples.positives
        weights += svm.impostors[support] @ examples.impostors.vectors[support]
        return {"weights": pack(examples.projection.fold(weights), bits)}

    def layout(self) -> dict[str, tuple[int, ...]]:
        return {"svm": (3,), "weights": (self.size,)}

    def score(self, stack: Arrays, prepared: Floats) -> Floats:
        return np.asarray(products(stack["weights"], prepared) + stack["svm"][:, :1])


def _support(vectors: Floats, coefficients: Floats, bits: int) -> Template:
    support = np.flatnonzero(coefficients)
    return {"support": pack(vectors[support], bits), "alphas": pack(coefficients[support], 32)}


def _support_scores(stack: Arrays, vectors: Floats) -> Floats:
    """The bias, and the kernels of (speakers or 1, tests, size) vectors with the kept support vectors."""
    bias, gamma, support = stack["svm"][:, :1], stack["svm"][:, 1:2, None], stack["support"]
    lengths = np.vecdot(vectors, vectors)[..., None], np.vecdot(support, support)[:, None]
    kernel = radial(vectors @ support.swapaxes(1, 2), *lengths, gamma)
    return np.asarray(bias + np.vecdot(kernel, stack["alphas"][:, None]))


class RbfSvm(Svm):
    """For impostors and NAP that are each speaker's own: the template keeps them."""

    def keep(self, svm: Solution, examples: Examples, bits: int) -> Template:
        vectors = np.concatenate([examples.positives, examples.impostors.vectors])
        template = _support(vectors, np.concatenate([svm.positives, svm.impostors]), bits)
        if self.settings.nap.rank:
            basis = examples.projection.basis
            template["basis"] = pack(0 * vectors[:1] if basis is None else basis, 32)
        return template

    def layout(self) -> dict[str, tuple[int, ...]]:
        layout = {"svm": (3,), "support": (0, self.size), "alphas": (0,)}
        return {**layout, "basis": (0, self.size)} if self.settings.nap.rank else layout

    def score(self, stack: Arrays, prepared: Floats) -> Floats:
        if "basis" in stack:
            prepared = prepared - prepared @ stack["basis"].swapaxes(1, 2) @ stack["basis"]
        return _support_scores(stack, prepared)


class SharedRbfSvm(Svm):
    """For impostors that the model holds for everyone: the template keeps only their coefficients."""

    def keep(self, svm: Solution, examples: Examples, bits: int) -> Template:
        return {"shared": pack(svm.impostors, 32), **_support(examples.positives, svm.positives, bits)}

    def layout(self) -> dict[str, tuple[int, ...]]:
        shared = self.arrays["impostors/speakers"].shape
        return {"svm": (3,), "support": (0, self.size), "alphas": (0,), "shared": shared}

    def prepare(self, vectors: Floats) -> Floats:
        """The projected vectors, with room for their kernels with the impostors."""
        unknown = np.full((*vectors.shape[:-1], len(self.common_impostors.squares)), _UNKNOWN, np.float32)
        return np.concatenate([self.projection.apply(vectors), unknown], axis=-1)

    def _fill(self, kernels: Floats, vectors: Floats, wanted: Bools, gamma: float) -> None:
        """Work out the `wanted` columns of (tests, impostors) `kernels`. One speaker wants few of them."""
        impostors, missing = self.common_impostors, np.flatnonzero(wanted & (kernels[0] == _UNKNOWN))
        if len(missing):
            rows = missing if len(missing) < len(wanted) / 4 else slice(None)  # picking many costs more
            dots, lengths = vectors @ impostors.vectors[rows].T, np.vecdot(vectors, vectors)
            kernels[:, rows] = radial(dots, lengths[:, None], impostors.squares[rows], gamma)

    def score(self, stack: Arrays, prepared: Floats) -> Floats:
        vectors, kernels = np.split(prepared, [self.size], axis=-1)
        wanted, gamma = np.count_nonzero(stack["shared"], axis=0) > 0, float(stack["svm"][0, 1])
        self._fill(kernels[0], vectors[0], wanted, gamma)  # gamma is the same for every speaker
        return np.asarray(_support_scores(stack, vectors) + stack["shared"] @ kernels[0].T)
