"""Finding speech by energy, with a threshold that follows the noise floor."""

import math

import numpy as np
from msgspec import Struct

from voxprint.arrays import Floats, Ints
from voxprint.features.spectrum import emphasis_gain
from voxprint.recipe.settings import Features

DIGITAL_SILENCE = 1e-9  # of the loudest frame; such frames say nothing of the noise floor
LOUDEST_SECONDS = 0.3
MIN_CONTRAST_DB = 4.0  # a steady sound has less


def energy_weights(hertz: Floats, rate: int) -> Floats:
    """Weights that sum the band where speech is loud and hum is not; (bins, 1)."""
    return (((hertz > 250) & (hertz < 3500)) / emphasis_gain(hertz, rate))[:, None]


class Levels(Struct, frozen=True):
    """The frame energies of loud speech and of the pauses."""

    loud: float
    floor: float

    @property
    def contrast_db(self) -> float:
        return 10 * math.log10(self.loud / self.floor)


def measure_levels(energies: Floats, settings: Features) -> Levels | None:
    """The 95th and 5th percentiles of (frames,) energies, or None for silence or a steady sound."""
    ordered = np.sort(energies)
    if len(ordered) == 0 or not 0 < ordered[-1] < np.inf:
        return None
    ordered = ordered[ordered.searchsorted(ordered[-1] * DIGITAL_SILENCE, "right") :]
    edge = len(ordered) // 20
    # A short answer in a long pause is under 5% of the frames, so the loud level is also capped in time.
    above = min(edge, settings.frames_in(LOUDEST_SECONDS))
    levels = Levels(float(ordered[-1 - above]), float(ordered[edge]))
    return levels if levels.contrast_db >= MIN_CONTRAST_DB else None


def speech_frames(energies: Floats, levels: Levels, settings: Features) -> Ints:
    """The indices of the frames near enough to the loud level and far enough above the floor."""
    below_loud = min(settings.speech_range_db, (1 - settings.speech_margin) * levels.contrast_db)
    return (energies > levels.loud * 10 ** (-below_loud / 10)).nonzero()[0]
