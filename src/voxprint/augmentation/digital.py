"""Coarse samples and lost packets."""

import numpy as np

from voxprint.arrays import Floats
from voxprint.augmentation.codecs import through_sndfile
from voxprint.augmentation.signals import Random, log_uniform, pick, rms
from voxprint.augmentation.sources import Sources


def coarsen(samples: Floats, rate: int, setting: Random, rng: Random, sources: Sources) -> Floats:
    if setting.random() < 0.7:
        return _quiet_8_bit(samples, setting, rng)
    return _quiet_g711(samples, rate, setting)


def _quiet_8_bit(samples: Floats, setting: Random, rng: Random) -> Floats:
    """Speech that spans a few steps of 8-bit PCM, with no dither, a trace of it, or a full step."""
    steps = samples * (log_uniform(setting, 0.7, 8) / rms(samples))
    if dither := pick(setting, (0, 0, setting.uniform(0.1, 0.7), setting.uniform(0.3, 0.7), 1)):
        steps += dither * (rng.random(len(steps), np.float32) - rng.random(len(steps), np.float32))
    rounding = pick(setting, (np.rint, np.rint, np.rint, np.floor, np.trunc))
    return np.asarray(rounding(steps).clip(-128, 127) / 128)


def _quiet_g711(samples: Floats, rate: int, setting: Random) -> Floats:
    """Speech so quiet that it spans only the finest steps of µ-law or A-law."""
    quiet = samples * (10 ** (setting.uniform(-70, -48) / 20) / rms(samples))
    return through_sndfile(quiet, rate, pick(setting, ("ULAW", "ALAW")))


def lose_packets(samples: Floats, rate: int, setting: Random, rng: Random, sources: Sources) -> Floats:
    """Losses come in bursts (Gilbert, 1960). A lost packet is silent, or a fading copy of the last."""
    size = pick(setting, (10, 20, 20, 30, 60)) * rate // 1000
    share = log_uniform(setting, 0.02, 0.25)
    burst = setting.uniform(1, 4)  # packets, on average
    fade = pick(setting, (0, 0, 0.5, 0.8, 1))
    # A silent packet comes first, for a loss at the very start to copy.
    packets = np.pad(samples, (size, -len(samples) % size)).reshape(-1, size)
    starts = 1 + np.flatnonzero(rng.random(len(packets) - 1) < share / burst)
    for start in starts.tolist():
        for lost in range(start, min(start + rng.geometric(1 / burst), len(packets))):
            packets[lost] = fade * packets[lost - 1]
    return packets.ravel()[size : size + len(samples)]
