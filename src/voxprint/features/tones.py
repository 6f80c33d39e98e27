"""Cutting out beeps and key tones. Two recordings that share one would otherwise seem to share a voice."""

import numpy as np

from voxprint.arrays import Floats
from voxprint.recipe.settings import Features

LAG_MS, RUN_MS, EDGE_MS = 40, 50, 30
# The cosine between two moments' band powers. A voice's partials move too much to hold it for a run.
STEADY = 0.995
SPARSE = 0.05  # the share of a tone's power that may lie outside its strongest bands
STRONGEST = 8
LOWEST_BAND = 3  # about 400 Hz


def without_tones(samples: Floats, powers: Floats, loud: float, settings: Features) -> Floats | None:
    """The samples less their tones, judged on (frames, bands) powers; None if there are none."""
    lag, run, edge = (max(1, round(ms / settings.hop_ms)) for ms in (LAG_MS, RUN_MS, EDGE_MS))
    scaled = powers * np.float32(1 / loud)
    ones = np.ones(powers.shape[1], np.float32)
    lengths = np.sqrt(np.square(scaled) @ ones)
    alike = (scaled[lag:] * scaled[:-lag]) @ ones > STEADY * lengths[lag:] * lengths[:-lag]
    if bytes([True] * run) not in alike.tobytes():
        return None
    steady = alike.nonzero()[0]
    ordered = np.sort(scaled[steady], axis=1)
    sparse = ordered[:, :-STRONGEST].sum(axis=1) < SPARSE * ordered[:, -1]
    # A hum or a nasal is just as steady and sparse, but lies in the lowest bands.
    steady = steady[sparse & (scaled[steady].argmax(axis=1) >= LOWEST_BAND) & (ordered[:, -1] > 1e-5)]
    starts = steady[: max(0, len(steady) - run + 1)]
    starts = starts[steady[run - 1 :] - starts == run - 1]
    if len(starts) == 0:
        return None
    kept = np.ones(len(samples), bool)
    for start in starts.tolist():
        kept[
            max(0, start - edge) * settings.hop : (start + run + lag + edge) * settings.hop + settings.window
        ] = False
    return samples[kept]
