"""Cepstral mean and variance normalisation (CMVN) and its variants, which take the channel out of speech.

Frames are (frames, dimensions) throughout.
"""

from collections.abc import Callable

import numpy as np

from voxprint.arrays import Floats, column_means
from voxprint.recipe.settings import Features


def _width(frames: Floats, settings: Features) -> int:
    return min(settings.frames_in(settings.normalisation_seconds), len(frames))


def mean(frames: Floats, settings: Features) -> Floats:
    return frames - column_means(frames)


def mean_variance(frames: Floats, settings: Features) -> Floats:
    centred = mean(frames, settings)
    centred /= np.sqrt(column_means(np.square(centred)) + 1e-8)
    return centred


def sliding(frames: Floats, settings: Features) -> Floats:
    """Subtract the mean of the window around each frame. At the edges the window slides no further."""
    width = _width(frames, settings)
    starts = np.clip(np.arange(len(frames)) - width // 2, 0, len(frames) - width)
    totals = np.zeros((len(frames) + 1, frames.shape[1]))
    np.cumsum(frames, axis=0, dtype=np.float64, out=totals[1:])
    return (frames - (totals[starts + width] - totals[starts]) / width).astype(np.float32)


def warp(frames: Floats, settings: Features) -> Floats:
    """Feature warping: replace a value by the normal deviate of its rank in the window around it."""
    from scipy.special import ndtri

    width = _width(frames, settings)
    first, last = width // 2, len(frames) - width + width // 2 + 1
    ranks = np.zeros(frames.shape, np.uint16)
    for shift in range(width):
        ranks[:first] += frames[shift] < frames[:first]
        ranks[first:last] += frames[shift : shift + last - first] < frames[first:last]
        ranks[last:] += frames[len(frames) - width + shift] < frames[last:]
    return np.asarray(ndtri((np.arange(width) + 0.5) / width), np.float32)[ranks]


def envelope(frames: Floats, settings: Features) -> Floats:
    """Subtract the mean of the first cepstra only.

    Equipment mostly bends the broad envelope of the spectrum; the finer detail says more of the speaker.
    """
    average = column_means(frames)
    average[settings.envelope_cepstra :] = 0
    return frames - average


NORMALISATIONS: dict[str, Callable[[Floats, Features], Floats]] = {
    "mean": mean,
    "mean-variance": mean_variance,
    "sliding": sliding,
    "warp": warp,
    "envelope": envelope,
}


def normalise(frames: Floats, settings: Features) -> Floats:
    if settings.fbank:  # a network normalises each window that it embeds
        return frames
    return NORMALISATIONS[settings.normalisation](frames.astype(np.float32, copy=False), settings)
