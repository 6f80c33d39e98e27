"""One speaker's SVM against the common impostors, solved by libsvm on a precomputed kernel."""

from functools import cache

import numpy as np
from msgspec import Struct

from voxprint.arrays import Bools, Floats, Ints, column_means
from voxprint.recipe.settings import Classifier

FIRST_IMPOSTORS = 160  # in the first working set
NEARLY_INSIDE = 32  # impostors just outside the margin that join too, which usually saves a round
FEW_POSITIVES = 48  # up to so many, each meets every impostor at the start
TOLERANCE = 1e-3


def radial(products: Floats, left: Floats, right: Floats, gamma: Floats | float) -> Floats:
    """The RBF kernel, from dot products and the squared lengths of their two sides."""
    return np.asarray(np.exp(-gamma * np.maximum(left + right - 2 * products, 0)))


class Impostors:
    """Negative examples, (impostors, size). Those that every speaker shares keep their Gram matrix."""

    def __init__(self, vectors: Floats, *, shared: bool) -> None:
        self.vectors, self.shared = vectors, shared
        self.squares = np.vecdot(vectors, vectors)
        centre = column_means(vectors)
        # Kernels are scaled by the impostors' spread, so C and gamma mean the same for every vector type.
        self.spread = max(float(self.squares.mean() - centre @ centre), 1e-12)
        self.usual = vectors @ centre  # each one's product with an average voice
        self._gram = vectors @ vectors.T if shared else None

    def among(self, rows: Ints) -> Floats:
        """Dot products within `rows`; (rows, rows)."""
        if self._gram is not None:
            return np.asarray(self._gram.take(rows[:, None] * len(self._gram) + rows))
        chosen = self.vectors[rows]
        return np.asarray(chosen @ chosen.T)

    def against_all(self, rows: Ints) -> Floats:
        """Dot products of `rows` with every impostor; (rows, impostors)."""
        return self.vectors[rows] @ self.vectors.T if self._gram is None else self._gram[rows]


class Solution(Struct, frozen=True):
    """A score is the bias plus each coefficient times its vector's RBF kernel or plain dot product."""

    positives: Floats  # (positives,)
    impostors: Floats  # (impostors,)
    bias: float
    gamma: float


@cache
def _generator() -> "np.random.RandomState":
    """libsvm draws nothing here, and seeding anew would be a tenth of its time."""
    return np.random.RandomState(0)


def _solve(matrix: Floats, positives: int, c: float) -> tuple[Floats, float]:
    """Signed coefficients and the bias, from a kernel matrix whose first rows are the positives."""
    import sklearn
    from sklearn.svm import SVC

    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        solver = SVC(C=c, kernel="precomputed", tol=TOLERANCE, random_state=_generator())
        solver.fit(matrix, (np.arange(len(matrix)) < positives).astype(np.int8))
    signed = np.zeros(len(matrix), np.float32)
    signed[solver.support_] = solver.dual_coef_[0]
    return signed, float(solver.intercept_[0])


def train_svm(positives: Floats, impostors: Impostors, settings: Classifier, allowed: Bools) -> Solution:
    """Separate `positives` (positives, size) from the `allowed` impostors.

    Few impostors end on the margin. So this solves for the nearest, adds any others that the solution
    leaves inside the margin, and repeats. The result is that of solving for all.
    """
    count, linear = len(positives), settings.kind != "rbf"
    gamma = settings.gamma / impostors.spread
    scale = 1 / impostors.spread if linear else 1.0

    def kernel(products: Floats, left: Floats, right: Floats) -> Floats:
        return products * scale if linear else radial(products, left[:, None], right, gamma)

    own: Floats = positives @ positives.T
    squares = own.diagonal()
    # A linear SVM's positives act as one vector. If they are many, only the working set need meet each.
    products = None if linear and count > FEW_POSITIVES else (impostors.vectors @ positives.T).T
    likeness = impostors.vectors @ positives.mean(axis=0) if products is None else products.mean(axis=0)
    # Distances from the positives, less what is the same for every impostor.
    distances = (impostors.usual if linear else impostors.squares / 2) - likeness
    nearest = np.argsort(distances, kind="stable")
    joining = nearest[allowed[nearest]][:FIRST_IMPOSTORS]
    own = kernel(own, squares, squares)
    active = np.empty(0, np.intp)  # the working set of impostors
    cross = np.empty((count, 0), own.dtype)  # their kernels with the positives
    while True:
        met = (impostors.vectors[joining] @ positives.T).T if products is None else products[:, joining]
        cross = np.hstack([cross, kernel(met, squares, impostors.squares[joining])])
        active = np.concatenate([active, joining])
        lengths = impostors.squares[active]
        matrix = np.block([[own, cross], [cross.T, kernel(impostors.among(active), lengths, lengths)]])
        signed, bias = _solve(matrix.astype(np.float64), count, settings.c)
        weights, coefficients = signed[:count], np.zeros(len(allowed), np.float32)
        coefficients[active] = signed[count:]

        support = np.flatnonzero(coefficients)
        if linear and (products is None or not impostors.shared):
            normal = weights @ positives + coefficients[support] @ impostors.vectors[support]
            scores = impostors.vectors @ (normal * scale)
        else:
            assert products is not None
            rows = kernel(impostors.against_all(support), impostors.squares[support], impostors.squares)
            scores = weights @ kernel(products, squares, impostors.squares) + coefficients[support] @ rows
        scores += bias
        scores[active] = scores[~allowed] = -np.inf
        if scores.max() <= TOLERANCE - 1:  # none is left inside the margin
            return Solution(weights * scale, coefficients * scale, bias, gamma)
        worst = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > -1) + NEARLY_INSIDE]
        joining = worst[np.isfinite(scores[worst])]
