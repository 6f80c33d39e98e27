"""A simulated telephone call."""

import numpy as np

from voxprint.arrays import Floats
from voxprint.audio import resample
from voxprint.augmentation import backgrounds
from voxprint.augmentation.codecs import through_sndfile
from voxprint.augmentation.equipment import handset
from voxprint.augmentation.rooms import reverberate, room_response
from voxprint.augmentation.signals import Random, add_noise, with_peak
from voxprint.augmentation.sources import Sources

CALL_RATE = 8000


def simulate_call(
    samples: Floats,
    rate: int,
    rng: Random,
    sources: Sources,
    *,
    noise: float = 0.8,
    room: float = 0.3,
    channel: float = 1.0,
    codec: float = 0.8,
) -> Floats:
    """(samples,) at `rate` -> (samples,) at CALL_RATE. The options are the chances of each effect."""
    samples = resample(samples, rate, CALL_RATE)
    if not samples.any():
        return samples
    if rng.random() < noise:
        background = backgrounds.noise if rng.random() < 0.7 else backgrounds.coloured
        sound = background(samples, CALL_RATE, rng, rng, sources)
        samples = add_noise(samples, sound, snr=rng.uniform(10, 35))
    if rng.random() < room:
        samples = reverberate(samples, room_response(CALL_RATE, rng))
    if rng.random() < channel:
        samples = handset(samples, CALL_RATE, rng)
    samples = with_peak(samples, rng.uniform(0.1, 0.9))
    if rng.random() < codec:
        coding = rng.choice(["GSM610", "ULAW", "IMA_ADPCM"], p=[0.7, 0.15, 0.15])
        samples = through_sndfile(samples, CALL_RATE, str(coding))
    return np.asarray(samples, np.float32)
