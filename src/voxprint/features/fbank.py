"""Log mel filter banks (fbank) as Kaldi's `compute-fbank-feats` makes them, without dither.

A pretrained network needs exactly the features that it was trained on, so each convention is a setting.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxprint.arrays import Floats, Ints
from voxprint.audio import resample
from voxprint.features.spectrum import bin_hertz, fft_size, triangles
from voxprint.recipe.network import Fbank

LOG_FLOOR = np.finfo(np.float32).eps
BLOCK_FRAMES = 128  # so that a block's spectrum stays in cache


def _slaney_triangles(hertz: Floats, count: int, low: float, high: float) -> Floats:
    """librosa's filters, of equal area on a scale that is linear up to 1 kHz; (bins, count)."""
    step = np.log(6.4) / 27
    ends = [hz * 0.015 if hz < 1000 else 15 + np.log(hz / 1000) / step for hz in (low, high)]
    mels = np.linspace(ends[0], ends[1], count + 2)
    edges = np.where(mels < 15, mels / 0.015, 1000 * np.exp((mels - 15) * step))
    corners = sliding_window_view(edges, 3)
    return np.stack([np.interp(hertz, each, [0, 2 / (each[2] - each[0]), 0]) for each in corners], axis=1)


@cache
def _taper_and_filters(settings: Fbank) -> tuple[Floats, Floats]:
    """(width,) and (bins, filters)."""
    width = settings.width
    tapers = {
        "povey": np.hanning(width) ** 0.85,
        "hamming": np.hamming(width),
        "hann": np.hanning(width + 1)[:-1],  # periodic, as PyTorch's is
    }
    shape = _slaney_triangles if settings.mel == "slaney" else triangles
    filters = shape(bin_hertz(settings.rate, width), settings.filters, settings.low_hz, settings.top_hz)
    scale = settings.full_scale * fft_size(width)  # the transform divides by its size
    return (tapers[settings.window] * scale).astype(np.float32), filters.astype(np.float32)


def frame_count(samples: int, settings: Fbank) -> int:
    if samples < settings.width:
        return 0
    if settings.snip_edges:
        return (samples - settings.width) // settings.hop + 1
    return (samples + settings.hop // 2) // settings.hop


def framed(samples: Floats, settings: Fbank) -> Floats:
    """Overlapping frames, as a view; (frames, width)."""
    width, hop = settings.width, settings.hop
    if len(samples) < width:
        return np.empty((0, width), np.float32)
    if settings.snip_edges:
        return sliding_window_view(samples, width)[::hop]
    # Each frame is centred on its hop, and the signal is mirrored at both ends.
    mirrored = np.pad(samples, width, "symmetric")[width + hop // 2 - width // 2 :]
    return sliding_window_view(mirrored, width)[::hop][: frame_count(len(samples), settings)]


def log_filter_banks(samples: Floats, settings: Fbank, only: Ints | None = None) -> Floats:
    """(frames, filters) of float32 samples at `settings.rate` and full scale 1, or `only` those frames."""
    taper, filters = _taper_and_filters(settings)
    frames = framed(samples, settings)
    chosen = np.arange(len(frames)) if only is None else only
    powers = np.empty((len(chosen), settings.filters), np.float32)
    padded = np.zeros((BLOCK_FRAMES, fft_size(settings.width)), np.float32)
    for start in range(0, len(chosen), BLOCK_FRAMES):
        block = frames[chosen[start : start + BLOCK_FRAMES]]
        if settings.remove_dc:
            block -= block.mean(axis=1, keepdims=True)
        block[:, 1:] -= settings.pre_emphasis * block[:, :-1]
        block[:, 0] *= 1 - settings.pre_emphasis
        np.multiply(block, taper, out=padded[: len(block), : settings.width])
        # NumPy transforms several float32 rows at once only if they are padded already and it scales them.
        spectrum = np.fft.rfft(padded[: len(block)], norm="forward")
        powers[start : start + BLOCK_FRAMES] = np.square(np.abs(spectrum)) @ filters
    return np.log(np.maximum(powers, LOG_FLOOR, out=powers), out=powers)


def speech_filter_banks(
    samples: Floats, rate: int, centres: Ints, loud: float, settings: Fbank
) -> tuple[Floats, Ints]:
    """The frames near the samples numbered `centres`, and their own centres; (frames, filters), (frames,).

    The power of `loud` speech is brought to one level, since the floor of the logarithm is fixed.
    """
    gain = np.float32(np.sqrt(10 ** (settings.level_db / 10) / loud))
    samples = resample(samples * gain, rate, settings.rate)
    first = (settings.width if settings.snip_edges else settings.hop) // 2  # the first frame's centre
    nearest = np.rint((centres * (settings.rate / rate) - first) / settings.hop).astype(int)
    reach = settings.hangover_ms // settings.hop_ms
    near = (nearest[:, None] + np.arange(-reach, reach + 1)).ravel()
    chosen = np.flatnonzero(np.bincount(near[near >= 0])[: frame_count(len(samples), settings)])
    own_centres = (first + chosen * settings.hop) * rate // settings.rate
    return log_filter_banks(samples, settings, chosen), own_centres


def normalised(frames: Floats, settings: Fbank) -> Floats:
    """CMVN over all of (frames, filters), as far as the network expects it."""
    if settings.normalisation == "none":
        return frames
    centred: Floats = frames - frames.mean(axis=0)
    if settings.normalisation == "mean-variance":
        centred /= np.sqrt(np.maximum(centred.var(axis=0), 1e-5)) + 1e-5
    return centred
