"""Small operations on (samples,) arrays that the effects share."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

import numpy as np
import scipy.fft

from voxprint.arrays import Floats

T = TypeVar("T")
Random: TypeAlias = np.random.Generator
Response: TypeAlias = Callable[[Floats], Floats]  # frequencies in hertz -> gains


def pick(rng: Random, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def log_uniform(rng: Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def rms(samples: Floats) -> float:
    return max(float(np.linalg.norm(samples)) / math.sqrt(len(samples)), 1e-9)


def peak(samples: Floats) -> float:
    return max(float(np.abs(samples).max()), 1e-9)


def with_peak(samples: Floats, height: float) -> Floats:
    return samples * (height / peak(samples))


def looped(sound: Floats, length: int, rng: Random) -> Floats:
    """`length` samples of `sound` played in a loop, from a random place."""
    start = int(rng.integers(len(sound)))
    head = sound[start : start + length]
    return np.concatenate([head, np.resize(sound, length - len(head))]) if len(head) < length else head


def add_noise(samples: Floats, noise: Floats, *, snr: float) -> Floats:
    """Mix in `noise`, which is as long as the samples, `snr` decibels under them."""
    return np.asarray(samples + noise * (rms(samples) / rms(noise) * 10 ** (-snr / 20)), np.float32)


def ramps(values: Floats, step: int) -> Floats:
    """Straight lines between `values` that lie `step` samples apart; (len(values) * step,)."""
    values = values.astype(np.float32)
    slopes = np.diff(values, append=values[-1])
    return np.ravel(values[:, None] + slopes[:, None] * (np.arange(step, dtype=np.float32) / step))


def wander(length: int, rate: int, rng: Random, hertz: float) -> Floats:
    """A random curve in [-1, 1] that turns about `hertz` times a second; (length,)."""
    step = max(1, int(rate / hertz))
    return ramps(rng.uniform(-1, 1, length // step + 2), step)[:length]


def _gains(response: Response, bins: int, rate: int) -> Floats:
    """A smooth `response` at the bins of a real FFT. It is evaluated at 2,048 frequencies at most."""
    step = bins // 2048 + 1
    hertz = np.arange(0, bins, step) * (rate / 2 / max(bins - 1, 1))
    return np.repeat(response(hertz).astype(np.float32), step)[:bins]


def filtered(samples: Floats, rate: int, response: Response) -> Floats:
    """Apply a frequency response, with no delay."""
    size = scipy.fft.next_fast_len(len(samples) + rate // 8, real=True)
    spectrum = scipy.fft.rfft(samples, size)
    spectrum *= _gains(response, len(spectrum), rate)
    return np.asarray(scipy.fft.irfft(spectrum, size)[: len(samples)])


def shaped_noise(length: int, rate: int, rng: Random, response: Response) -> Floats:
    """Stationary noise with the spectrum `response` and unit power; (length,)."""
    size = scipy.fft.next_fast_len(max(length, 16), real=True)
    # Real and imaginary parts. Uniform ones are quicker to draw, and the transform makes the noise Gaussian.
    spectrum = (rng.random(2 * (size // 2 + 1), np.float32) - 0.5).view(np.complex64)
    spectrum *= _gains(response, len(spectrum), rate)
    noise: Floats = scipy.fft.irfft(spectrum, size)[:length]
    return noise / rms(noise)


def band(hertz: Floats, low: float, high: float, *, orders: tuple[float, float] = (2, 2)) -> Floats:
    """The gain of Butterworth high-pass and low-pass filters, of those `orders`."""
    below = (low / np.maximum(hertz, 1)) ** (2 * orders[0])
    above = (hertz / high) ** (2 * orders[1])
    return np.asarray(((1 + below) * (1 + above)) ** -0.5)


def random_colour(rng: Random, decibels: float) -> Response:
    """A smooth random response on the mel scale, whose gains deviate by `decibels`."""
    heights = rng.normal(0, decibels, rng.integers(4, 12))

    def response(hertz: Floats) -> Floats:
        mels = np.log1p(hertz / 700)
        return np.asarray(10 ** (np.interp(mels, np.linspace(0, mels[-1], len(heights)), heights) / 20))

    return response
