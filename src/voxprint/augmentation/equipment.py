"""The frequency responses of microphones, loudspeakers and lines."""

import numpy as np

from voxprint.arrays import Floats
from voxprint.augmentation.signals import Random, band, filtered, log_uniform, random_colour


def microphone(samples: Floats, rate: int, rng: Random) -> Floats:
    """An uneven response with a tilt, a resonance or a notch, and a loss of bass."""
    colour = random_colour(rng, rng.uniform(3, 7))
    low, tilt = log_uniform(rng, 20, 300), rng.normal(0, 0.4)
    centre, octaves, decibels = log_uniform(rng, 300, 4000), rng.uniform(0.1, 0.5), rng.uniform(-12, 12)

    def response(hertz: Floats) -> Floats:
        resonance = decibels * np.exp(-np.square(np.log2((hertz + 1) / centre) / octaves))
        slope = (hertz / 500 + 1) ** tilt
        return np.asarray(colour(hertz) * slope * 10 ** (resonance / 20) * band(hertz, low, np.inf))

    return filtered(samples, rate, response)


def band_limit(samples: Floats, rate: int, rng: Random) -> Floats:
    low, high = log_uniform(rng, 60, 600), rng.uniform(2200, 0.45 * rate)
    orders = rng.uniform(1, 6), log_uniform(rng, 2, 16)
    return filtered(samples, rate, lambda hertz: band(hertz, low, high, orders=orders))


def handset(samples: Floats, rate: int, rng: Random) -> Floats:
    colour = random_colour(rng, 4)
    low, high = rng.uniform(120, 350), rng.uniform(3200, 3900)
    return filtered(samples, rate, lambda hertz: colour(hertz) * band(hertz, low, high, orders=(3, 12)))
