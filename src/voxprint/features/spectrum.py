"""Short-time spectra and filter banks, by Kaldi's conventions."""

import math

import numpy as np

from voxprint.arrays import Floats
from voxprint.machine import SMALL_PRODUCT, aligned_copy, even_part, scratch
from voxprint.recipe.settings import Features

BLOCK_BINS = 80_000  # frames times bins, so that a block's spectrum stays in cache


def fft_size(window: int) -> int:
    return 1 << (window - 1).bit_length()


def bin_hertz(rate: int, window: int) -> Floats:
    """The frequency of each bin; (bins,)."""
    return np.fft.rfftfreq(fft_size(window), 1 / rate)


def emphasis_gain(hertz: Floats, settings: Features) -> Floats:
    """What pre-emphasis multiplies the power at each frequency by."""
    factor = settings.pre_emphasis
    return np.asarray(1 + factor**2 - 2 * factor * np.cos(2 * np.pi * hertz / settings.rate))


def triangles(hertz: Floats, count: int, low: float, high: float, *, mel: bool = True) -> Floats:
    """Overlapping triangular filters, evenly spaced in mel or in hertz; (bins, count)."""
    position, ends = hertz, np.array([low, high])
    if mel:
        position, ends = np.log1p(hertz / 700), np.log1p(ends / 700)
    edges, step = np.linspace(ends[0], ends[1], count + 2, retstep=True)
    return np.asarray(np.maximum(0, 1 - np.abs(position[:, None] - edges[1:-1]) / step))


def _frames(samples: Floats, count: int, width: int, hop: int) -> Floats:
    return np.ndarray((count, width), np.float32, samples.data, strides=(4 * hop, 4))


class FilterBank:
    """Weighted sums of each frame's power spectrum. `weights` is (bins, bands), and `window` is even.

    A frame loses its mean, is pre-emphasised and gets a Hamming window. It is then folded in half, which
    makes the transform two small matrix products. On such short windows that is quicker than an FFT.
    """

    def __init__(self, window: int, hop: int, weights: Floats, *, pre_emphasis: float) -> None:
        self.window, self.hop, self._pre_emphasis = window, hop, pre_emphasis
        size, half = fft_size(window), window // 2
        used = np.flatnonzero(np.abs(weights).max(axis=1) > 1e-9 * np.abs(weights).max())
        padding = (0, -len(used) % 16)  # to whole vector registers
        self._weights = aligned_copy(np.pad(weights[used], (padding, (0, 0))))
        # About a frame's centre, cosines are even and sines odd.
        angles = 2 * np.pi / size * np.outer(np.arange(half) - (window - 1) / 2, np.pad(used, padding))
        cosines, sines = (wave(angles) * np.hamming(window)[:half, None] / size for wave in (np.cos, np.sin))
        cosines = np.vstack([cosines, -2 * cosines.sum(axis=0)])  # one more row takes the frame's mean off
        sines = np.vstack([sines, np.zeros(sines.shape[1])])
        self._waves = aligned_copy(np.stack([cosines, sines])[:, None])
        self._averager = np.full(window, (1 - self._pre_emphasis) / window, np.float32)
        self._page = max(16, SMALL_PRODUCT // self._waves[0].size)

    def _fold(self, signal: Floats, count: int, rows: int) -> Floats:
        """The even and odd parts of `count` frames, and each one's mean; (2, rows, half a window + 1)."""
        window, half = self.window, self.window // 2
        # Frames overlap, so emphasise the signal once, and then mend each frame's first sample.
        emphasised = scratch("spare", len(signal))
        np.multiply(signal[:-1], -self._pre_emphasis, out=emphasised[1:])
        emphasised[0] = 0
        emphasised += signal
        plain, frames = (_frames(each, count, window, self.hop) for each in (signal, emphasised))
        heads, tails = halves = scratch("products", 2, rows, half + 1)
        heads[:count, :half] = frames[:, :half]
        tails[:count, :half] = frames[:, : half - 1 : -1]
        np.multiply(plain[:, 0], 1 - self._pre_emphasis, out=heads[:count, 0])
        np.vecdot(plain, self._averager, out=heads[:count, half])
        tails[:, half] = halves[:, count:] = 0
        folded = scratch("spare", 2, rows, half + 1)
        np.add(heads, tails, out=folded[0])
        np.subtract(heads, tails, out=folded[1])
        return folded

    def powers(self, samples: Floats) -> Floats:
        """(frames, bands)."""
        bins, bands = self._weights.shape
        samples = np.ascontiguousarray(samples, np.float32)
        total = max(0, (len(samples) - self.window) // self.hop + 1)
        block = even_part(total, BLOCK_BINS // bins)
        rows = even_part(block, self._page)
        pages = math.ceil(block / rows)
        powers = np.empty((total + pages * rows, bands), np.float32)
        for start in range(0, total, block):
            count = min(block, total - start)
            signal = samples[start * self.hop : (start + count - 1) * self.hop + self.window]
            folded = self._fold(signal, count, pages * rows).reshape(2, pages, rows, -1)
            parts = np.matmul(folded, self._waves, out=scratch("products", 2, pages, rows, bins))
            real, imaginary = np.square(parts, out=parts)
            real += imaginary
            np.matmul(real, self._weights, out=powers[start : start + pages * rows].reshape(pages, rows, -1))
        return powers[:total]
