"""Noise suppression: spectral subtraction (Berouti et al., 1979), with its musical noise, and
the Wiener filter with a decision-directed SNR (Ephraim and Malah, 1984), with its smearing."""

from collections.abc import Callable

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from voxprint.arrays import Floats
from voxprint.augmentation.signals import Random, pick


def _suppress(samples: Floats, rate: int, rng: Random, rule: Callable[[Floats], Floats]) -> Floats:
    """Scale each cell of the spectrogram by `rule` of its (frames, bins) power over the noise's."""
    hop = int(pick(rng, (0.01, 0.016, 0.032)) * rate)
    floor = 10 ** (-rng.uniform(10, 40) / 20)
    window = np.sin(np.pi * (np.arange(2 * hop, dtype=np.float32) + 0.5) / (2 * hop))
    padded = np.pad(samples, (hop, hop + -len(samples) % hop))
    spectra = scipy.fft.rfft(sliding_window_view(padded, 2 * hop)[::hop] * window)
    powers = np.square(np.abs(spectra))
    quietest = np.argsort(powers.sum(axis=1))[: len(powers) // 5 + 1]
    noise = powers[quietest].mean(axis=0) + 1e-12
    spectra *= np.maximum(rule(powers / noise), floor)
    frames = scipy.fft.irfft(spectra) * window
    return np.ravel(frames[1:, :hop] + frames[:-1, hop:])[: len(samples)]


def spectral_subtraction(samples: Floats, rate: int, rng: Random) -> Floats:
    excess, power = rng.uniform(1, 5), pick(rng, (0.5, 1.0))
    return _suppress(samples, rate, rng, lambda snr: (1 - excess / np.maximum(snr, excess)) ** power)


def wiener_filter(samples: Floats, rate: int, rng: Random) -> Floats:
    memory, excess = rng.uniform(0.85, 0.98), rng.uniform(1, 3)

    def rule(snr: Floats) -> Floats:
        # The a priori SNR is a share of this frame's own, and the rest from the last frame after its gain.
        gains = (1 - memory) * np.maximum(snr / excess - 1, 0)
        remembered = memory / excess * snr
        previous = np.zeros(snr.shape[1], np.float32)
        for gain, weight in zip(gains, remembered, strict=True):
            gain += previous  # the a priori SNR
            gain /= gain + 1  # and now the Wiener gain, in its row of `gains`
            previous = gain * gain * weight
        return np.asarray(gains)

    return _suppress(samples, rate, rng, rule)
