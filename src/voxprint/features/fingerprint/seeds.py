"""Where to try an alignment: for each window of a test, the reference frames that agree with it best.

The test is cut into blocks of frames, and a window is a few blocks in a row. Each window is tried at two
phases, half a frame apart. The arrays below list a window's two phases side by side.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxprint.arrays import Floats, Ints, column_means
from voxprint.features.fingerprint.phases import STEPS
from voxprint.features.fingerprint.prints import FRAME_BYTES, Detail, signs

NEAREST = 15  # frames; a sound that matches itself sooner is held, not repeated
BYTES = 4  # of each frame's are compared
PHASES = 2
BLOCK = 8  # frames
WINDOW = 3  # blocks
GROUP = 16  # blocks of the test that are scored at once
PAGE = 112 * BLOCK  # reference frames that are scored at once: a minute
MOST_PAIRS = 10**8  # of frames, that are all compared: 11 minutes by 11 minutes, or 10 s by 13 hours
FEWEST_PAGES = 4
MOST_WEAK = 4  # seeds of a group under twice the least score, which a long reference gives every window

_PHASE_STEPS = STEPS // PHASES
_WINDOW_FRAMES = WINDOW * BLOCK
_GOLDEN = (math.sqrt(5) - 1) / 2


class _Group(NamedTuple):
    """Some blocks of the test, ready to be compared."""

    chosen: Ints  # (BYTES,): the bytes of a frame that weigh most here
    votes: Floats  # (BLOCK * bits, blocks * PHASES): theirs, scaled as if the other bytes agreed as well
    chances: list[float]  # the agreement that each window has by chance


def _group(test: Detail, chances: Floats, first: int, count: int) -> _Group:
    """The `count` blocks from `first`."""
    steps = slice(first * BLOCK * STEPS, (first + count) * BLOCK * STEPS, _PHASE_STEPS)
    own = test.votes[steps]
    shares = column_means(np.abs(own[::PHASES])).reshape(FRAME_BYTES, 8).sum(axis=1) + 1e-20
    chosen = shares.argsort()[-BYTES:]
    votes = np.zeros((count * BLOCK * PHASES, BYTES, 8), np.float32)
    own.reshape(-1, FRAME_BYTES, 8).take(chosen, axis=1, out=votes[: len(own)], mode="clip")
    votes *= shares.sum() / shares[chosen].sum()
    by_block = np.add.reduceat(chances[steps], range(0, len(own), BLOCK * PHASES)).tolist()
    return _Group(
        chosen,
        votes.reshape(count, BLOCK, PHASES, -1).transpose(1, 3, 0, 2).reshape(-1, count * PHASES),
        [sum(by_block[start : start + WINDOW]) / PHASES for start in range(count - WINDOW + 1)],
    )


def _agreements(group: _Group, bits: NDArray[np.uint8], left: int) -> Floats:
    """Of each window, laid over each frame of the page that starts at `left`; (frames, windows * PHASES).

    `left` may be negative, since a window may hang over the reference's start.
    """
    rows = math.ceil(min(PAGE, len(bits) - left) / BLOCK) + WINDOW - 1
    page = np.zeros(((rows + 1) * BLOCK, BYTES), np.uint8)
    part = bits[max(0, left) : left + len(page)].take(group.chosen, axis=1)
    start = max(0, -left)
    page[start : start + len(part)] = part
    reference = signs(page)
    reference[:start] = reference[start + len(part) :] = 0
    # A block of frames is one row of a product. Each of the BLOCK ways to cut the page is a matrix in place.
    (depth, width), frame = group.votes.shape, reference.strides[0]
    cuts = np.ndarray((BLOCK, rows, depth), np.float32, reference.data, 0, (frame, BLOCK * frame, 4))
    by_block = np.zeros((rows + 1, BLOCK, width), np.float32)
    np.matmul(cuts, group.votes, out=by_block[:rows].swapaxes(0, 1))
    # A window's next block lies BLOCK rows down and PHASES columns on. Flat sums are quicker than slices.
    flat, apart = by_block.ravel(), BLOCK * width + PHASES
    size = (rows - WINDOW + 1) * BLOCK * width
    windows = flat[:size].copy()
    for block in range(1, WINDOW):
        windows += flat[block * apart : block * apart + size]
    return windows.reshape(-1, width)[:, : PHASES * len(group.chances)]


def _best_places(
    group: _Group, bits: NDArray[np.uint8], pages: range, itself: int | None
) -> list[tuple[float, int]]:
    """For each window and phase: its best agreement, and the reference frame where it starts then.

    `itself` is the frame of `bits` at which the group lies, if it is among them.
    """
    columns = np.arange(PHASES * len(group.chances))
    best = [(-math.inf, 0)] * len(columns)
    for left in pages:
        windows = _agreements(group, bits, left)
        if itself is not None and -GROUP * BLOCK - NEAREST < itself - left < PAGE + NEAREST:
            own_rows = itself - left + columns // PHASES * BLOCK
            windows[np.abs(np.arange(len(windows))[:, None] - own_rows) <= NEAREST] = 0
        rows = windows.argmax(axis=0)
        best = list(map(max, best, zip(windows[rows, columns].tolist(), (rows + left).tolist(), strict=True)))
    return best


def seeds(
    test: Detail, chances: Floats, bits: NDArray[np.uint8], own: int | None, least: float
) -> Iterator[tuple[int, int]]:
    """The middle frame and the lag of windows that agree by `least` over their steps' `chances`.

    A lag is in steps, the test's less the reference's. `own` is where the test itself starts in `bits`.

    Past MOST_PAIRS, each inner group of the test meets only a share of the pages, and each group another.
    That keeps time linear, and still finds what is long or often repeated.
    """
    frames = len(test.weights) // STEPS
    blocks = max(WINDOW, math.ceil(frames / BLOCK))
    pages = range(BLOCK - _WINDOW_FRAMES, len(bits), PAGE)
    stride = math.ceil(min(frames * len(bits) / MOST_PAIRS, len(pages) / FEWEST_PAGES))
    firsts = range(0, blocks - WINDOW + 1, GROUP - WINDOW + 1)
    for index, first in enumerate(firsts):
        group = _group(test, chances, first, min(GROUP, blocks - first))
        met = pages[int(index * _GOLDEN % 1 * stride) :: stride] if 0 < index < len(firsts) - 1 else pages
        itself = None if own is None else own + first * BLOCK
        found = []
        for column, (agreement, place) in enumerate(_best_places(group, bits, met, itself)):
            window, phase = divmod(column, PHASES)
            if (score := agreement - group.chances[window]) > least:
                start = (first + window) * BLOCK
                found.append(
                    (score, start + _WINDOW_FRAMES // 2, (start - place) * STEPS + phase * _PHASE_STEPS)
                )
        for rank, (score, middle, lag) in enumerate(sorted(found, reverse=True)):
            if rank < MOST_WEAK or score > 2 * least:
                yield middle, lag
