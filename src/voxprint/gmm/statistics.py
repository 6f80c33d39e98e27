"""Baum-Welch statistics: the moments of frames, weighted by their posteriors. They add with `+`."""

from collections.abc import Iterable, Iterator

import numpy as np
from msgspec import Struct

from voxprint.arrays import Floats, Ints
from voxprint.gmm.mixture import Mixture, expand
from voxprint.machine import even_part

NEGLIGIBLE_POSTERIOR = 1e-4
PANEL = 32  # components in one product, which makes it a SMALL_PRODUCT


class Statistics(Struct, frozen=True):
    """`moments` is (components, 1 + order * dimensions): counts, sums and, at order 2, sums of squares."""

    moments: Floats
    dimensions: int
    frames: int
    log_likelihood: float

    @property
    def counts(self) -> Floats:
        return self.moments[:, 0]

    @property
    def sums(self) -> Floats:
        return self.moments[:, 1 : 1 + self.dimensions]

    @property
    def squares(self) -> Floats:
        return self.moments[:, 1 + self.dimensions :]

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            np.add(self.moments, other.moments, dtype=np.float64),
            self.dimensions,
            self.frames + other.frames,
            self.log_likelihood + other.log_likelihood,
        )


class Posteriors(Struct, frozen=True):
    """Of a block of frames. Each frame's terms are divided by its total, in place of its many densities."""

    terms: Floats  # (1 + order * dimensions, frames)
    densities: Floats  # (frames, components)
    log_likelihood: float


def posteriors(mixture: Mixture, frames: Floats, *, order: int = 1) -> Iterator[Posteriors]:
    """Of one or more frames (frames, dimensions). A block's densities are in a scratch buffer."""
    step = even_part(len(frames), mixture.block)
    for start in range(0, len(frames), step):
        terms = expand(frames[start : start + step])
        densities, totals, likelihoods = mixture.relative_densities(terms)
        wanted = terms[: 1 + order * frames.shape[1]]
        wanted *= 1 / totals
        yield Posteriors(wanted, densities, float(likelihoods.sum()))


def block_moments(block: Posteriors) -> Floats:
    """(components, 1 + order * dimensions)."""
    count, width = block.densities.shape
    panel = width if width % PANEL else PANEL
    moments = np.empty((len(block.terms), width), np.float32)
    panels = moments.reshape(len(moments), -1, panel).swapaxes(0, 1)
    np.matmul(block.terms, block.densities.reshape(count, -1, panel).swapaxes(0, 1), out=panels)
    return moments.T


def accumulate(mixture: Mixture, frames: Floats, *, order: int = 1) -> Statistics:
    """The statistics of one or more frames (frames, dimensions). EM needs `order` 2; MAP needs only 1."""
    blocks = posteriors(mixture, frames, order=order)
    first = next(blocks)
    moments, log_likelihood = block_moments(first), first.log_likelihood
    for block in blocks:
        moments = np.add(moments, block_moments(block), dtype=np.float64)
        log_likelihood += block.log_likelihood
    return Statistics(np.ascontiguousarray(moments), frames.shape[1], len(frames), log_likelihood)


def expectations(blocks: Iterable[Posteriors], linear: Floats) -> Floats:
    """Each frame's posterior mean of `linear` (components, 1 + dimensions) times `[1, frame]`; (frames,)."""
    return np.concatenate([np.einsum("dt,dt->t", linear.T @ b.densities.T, b.terms) for b in blocks])


def group_moments(mixture: Mixture, frames: Floats, groups: Ints) -> Floats:
    """First-order moments of subsets of the frames, from posteriors computed once.

    `groups` is (rounds, frames); returns (rounds, groups, components, 1 + dimensions).
    """
    terms = expand(frames)
    densities, totals, _ = mixture.relative_densities(terms)
    size = 1 + frames.shape[1]
    # A few squares come too, and are dropped: whole vector registers are quicker.
    weighted = np.ascontiguousarray((terms[: size + -size % 16] / totals).T)
    count, width = int(groups.max()) + 1, len(mixture.weights)
    members = np.eye(count, dtype=np.float32).take(groups.T, axis=0).reshape(len(frames), -1)
    moments = np.empty((members.shape[1], width, weighted.shape[1]), np.float32)
    # A Gaussian has a share in few frames, so all the subsets' sums for it are one small product.
    shared = np.ascontiguousarray((densities > totals[:, None] * NEGLIGIBLE_POSTERIOR).T)
    for component in range(width):
        rows = shared[component].nonzero()[0]
        own = weighted.take(rows, axis=0)
        own *= densities[rows, component, None]
        np.matmul(members.take(rows, axis=0).T, own, out=moments[:, component])
    return moments.reshape(len(groups), count, *moments.shape[1:])[..., :size]
