"""Quality measures of the audio. They belong to no system, and tell how high impostors score on it."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from voxprint.arrays import Floats, column_means
from voxprint.recipe import analysis


class Quality(Struct, frozen=True, array_like=True, gc=False):
    """The last four are in bels, and come from the powers of mel bands."""

    snr_db: float  # loud speech over the noise floor
    noise: float  # 0 for a quiet background, and 1 more for each 10 dB of noise; the wide band drowns sooner
    clipping: float  # the root of the share of samples that are clipped
    dynamics: float  # how far the pauses lie under the speech; babble and music fill them as hiss does
    tonality: float  # how jagged the pauses' spectrum is against the speech's, as with music
    span: float  # between the strongest and the weakest band; a low bit rate loses whole bands
    holes: float  # how deep the bands fall during speech; codecs and noise suppression punch holes


def average(qualities: Sequence[Quality], weights: Sequence[float] | None = None) -> Quality:
    if len(qualities) == 1:
        return qualities[0]
    return Quality(*np.average([astuple(each) for each in qualities], axis=0, weights=weights).tolist())


def measure_spectrum(
    powers: Floats, energies: Floats, loud: float, settings: analysis.Quality
) -> tuple[float, float, float, float]:
    """`dynamics`, `tonality`, `span` and `holes`, from (frames, bands) powers and (frames,) energies."""
    count = max(1, int(len(energies) * settings.pause_share))
    quiet = powers.take(energies.argpartition(count - 1)[:count], axis=0)
    speech = powers.take((energies > loud * 10 ** (-settings.speech_db / 10)).nonzero()[0][::2], axis=0)
    inner = slice(settings.edge_bands, -settings.edge_bands)  # lines differ at the band's edges
    usual, least = column_means(powers)[inner] + loud * 1e-12, 10 ** (-settings.depth_db / 10)
    pauses = np.log10(column_means(quiet)[inner] / usual + least).tolist()
    bends = [
        abs(below + above - 2 * own)
        for below, own, above in zip(pauses, pauses[1:], pauses[2:], strict=False)
    ]
    depths = np.log10(speech[:, inner] / usual + least)
    levels = usual.tolist()
    return (
        -sum(pauses) / len(pauses),
        sum(bends) / len(bends),
        math.log10(max(levels) / min(levels)),
        -float(depths.sum()) / depths.size,
    )
