"""Migration of format 1, which voxprint 0.1.0 wrote.

That release kept many of the numbers that a score depends on in its source. They stand here, and must never
change.
"""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from safetensors.numpy import load_file

from voxprint.arrays import Arrays
from voxprint.backends.packing import pack, unpack
from voxprint.calibration.calibration import Calibration, Term
from voxprint.recipe import NARROW, WIDE, Recipe
from voxprint.systems.band import BandPrint
from voxprint.systems.measures import Measures

FOLDER = Path(__file__).parent.parent / "data" / "format1"
BUNDLED = FOLDER / "default.model"
BUNDLED_IDENTITY = "b8541506c62cb6f6db02fed64f696317"

_ANALYSIS = """
[vad]
low_hz = 250
high_hz = 3500
edge_share = 0.05
loudest_seconds = 0.3
silence_db = 90
min_snr_db = 4
min_seconds = 1
stretch_seconds = 30
most_seconds = 600
[tones]
lag_ms = 40
run_ms = 50
edge_ms = 30
steady = 0.995
sparse = 0.05
strongest = 8
lowest_band = 3
faintest_db = -50
[bandwidth]
edges_hz = [500, 4000, 4500, 5500, 6250, 7000, 7500]
faintest_db = -54
fricative_db = -2
over_hiss_db = 10
fricative_share = 0.005
[voice_check]
sampled_frames = 48
usual_distance = 5
unusual_cost = 0.7
sure = 4
[quality]
half_length_seconds = 8
part_seconds = 2.2
phrase_repetition = 0.24
part_relevance = 4
clean_db = 26
clean_upper_db = 44
pause_share = 0.25
speech_db = 15
depth_db = 50
plain_tonality = 0.18
quiet_dynamics = 2.8
edge_bands = 2
[enrolment]
another_llr = -6
"""
_SYSTEM = {
    "features": {"pre_emphasis": 0.97},
    "nap": {"softness": 0.7, "speaker_emphasis": 0.7},
    "normalisation": {"least_deviation": 1e-4, "warp": 0.0},
    "vectors": {"levelling": 0.0},
}
# The columns of its calibrations, after two for the score.
_QUALITIES = (
    "overlap",
    "enrol_length",
    "brevity",
    "repetition",
    "enrol_spread",
    "test_length",
    "test_spread",
    "shared_noise",
    "shared_clipping",
)
# Its models never heard babble, music or low bit rates, and take any two people who share them for one.
_CODEC_LIMITS = {"span": (0.0, 5.4), "holes": (-1e9, 0.9)}
_LIMITS = {
    NARROW: {"dynamics": (1.5, 1e9), **_CODEC_LIMITS},
    WIDE: {"dynamics": (2.15, 1e9), **_CODEC_LIMITS},
}
_STORED_MEASURES = 6

_BODY = msgspec.msgpack.Decoder(tuple[float, tuple[str, ...], dict[str, BandPrint]])


class OldCalibration(msgspec.Struct):
    weights: tuple[float, ...]
    offset: float
    low: tuple[float, ...]
    high: tuple[float, ...]
    threshold: float
    false_accept_rate: float


def is_old(recipe: dict[str, Any]) -> bool:
    """A recipe is kept as it was written, so an old one stays old in a newer file."""
    return "vad" not in recipe


def complete_recipe(recipe: dict[str, Any]) -> dict[str, Any]:
    import tomllib

    systems = {
        name: system | {key: system[key] | added for key, added in _SYSTEM.items()}
        for name, system in recipe["systems"].items()
    }
    return recipe | tomllib.loads(_ANALYSIS) | {"systems": systems}


def voice_check() -> Arrays:
    return load_file(FOLDER / "voice-check.safetensors")


def read_calibration(old: OldCalibration, recipe: Recipe, band: str) -> Calibration:
    columns = zip(_QUALITIES, old.weights[2:], old.low[2:], old.high[2:], strict=True)
    return Calibration(
        Calibration.identity(recipe.of_band(band)).fusion,
        {name: Term(*numbers) for name, *numbers in columns},
        old.offset,
        gains=(old.weights[0], old.weights[1]),
        threshold=old.threshold,
        false_accept_rate=old.false_accept_rate,
        limits=_LIMITS[band],
    )


def read_voiceprint(body: bytes) -> tuple[float, tuple[str, ...], dict[str, BandPrint]]:
    """Its measures are the first of today's. No calibration of its model reads the others."""
    seconds, flags, bands = _BODY.decode(body)
    for name, band in bands.items():
        if band.measures.shape == (_STORED_MEASURES,):
            measures = np.pad(unpack([band.measures])[0], (0, len(Measures._fields) - _STORED_MEASURES))
            bands[name] = msgspec.structs.replace(band, measures=pack(measures, 32))
    return seconds, flags, bands
