"""The kinds of condition that a recording can be put in."""

import zlib
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from voxprint.arrays import Floats
from voxprint.augmentation import backgrounds, digital, dynamics, equipment, suppression
from voxprint.augmentation.backgrounds import Effect
from voxprint.augmentation.codecs import Codec, through_ffmpeg, through_sndfile
from voxprint.augmentation.rooms import reverberate, room_response
from voxprint.augmentation.signals import Random, add_noise, peak, pick, with_peak
from voxprint.augmentation.sources import Sources

# (speech, rate, setting) -> as many samples
Process: TypeAlias = Callable[[Floats, int, Random], Floats]


def _behind(*sounds: Effect, snr: tuple[float, float] = (3, 25)) -> Effect:
    """One of `sounds` behind the speech, at an SNR from that range."""

    def effect(samples: Floats, rate: int, setting: Random, rng: Random, sources: Sources) -> Floats:
        decibels = setting.uniform(*snr)
        return add_noise(samples, pick(setting, sounds)(samples, rate, setting, rng, sources), snr=decibels)

    return effect


def _processed(*processes: Process, noisy: float = 0, snr: tuple[float, float] = (15, 35)) -> Effect:
    """One of `processes`. A share `noisy` of the settings give it some noise to work on."""
    add = _behind(backgrounds.coloured, backgrounds.noise, snr=snr)

    def effect(samples: Floats, rate: int, setting: Random, rng: Random, sources: Sources) -> Floats:
        process = pick(setting, processes)
        own = setting.spawn(1)[0]  # so that its draws do not depend on how many the noise takes
        if setting.random() < noisy:
            samples = add(samples, rate, setting, rng, sources)
        return process(samples, rate, own)

    return effect


def _coded(*codecs: Codec | str) -> Effect:
    """One of `codecs`. A string names a coding of libsndfile's."""

    def process(samples: Floats, rate: int, setting: Random) -> Floats:
        codec = pick(setting, codecs)
        samples = with_peak(samples, setting.uniform(0.2, 0.8))
        if isinstance(codec, str):
            return through_sndfile(samples, rate, codec)
        return through_ffmpeg(samples, rate, codec)

    return _processed(process)


def _room(seconds: tuple[float, float], direct_db: tuple[float, float]) -> Process:
    return lambda samples, rate, setting: reverberate(
        samples, room_response(rate, setting, seconds=seconds, direct_db=direct_db)
    )


# An option that is listed twice is picked twice as often.
_EFFECTS: dict[str, Effect] = {
    "babble": _behind(backgrounds.babble),
    "music": _behind(backgrounds.music),
    "noise": _behind(backgrounds.noise),
    "coloured": _behind(backgrounds.coloured, backgrounds.coloured, backgrounds.hum),
    "room": _processed(_room((0.15, 0.7), (0, 12)), _room((0.3, 1.2), (-10, 0)), noisy=0.3),
    "mp3": _coded(*(Codec("libmp3lame", kilobits) for kilobits in (8, 8, 8, 16, 16, 24))),
    "opus": _coded(*(Codec("libopus", kilobits) for kilobits in (5, 6, 7, 8, 10, 12, 16))),
    "aac": _coded(*(Codec("aac", kilobits) for kilobits in (8, 10, 12, 16, 24))),
    "adpcm": _coded("IMA_ADPCM", "MS_ADPCM", "G721_32", "NMS_ADPCM_16", "NMS_ADPCM_24", "GSM610"),
    "gate": _processed(dynamics.gate, noisy=0.25),
    "gain": _processed(dynamics.automatic_gain, dynamics.automatic_gain, dynamics.compress, noisy=0.25),
    "suppression": _processed(
        suppression.spectral_subtraction, suppression.wiener_filter, noisy=0.75, snr=(3, 25)
    ),
    "clipping": _processed(dynamics.clip, dynamics.clip, dynamics.saturate),
    "coarse": digital.coarsen,
    "equipment": _processed(equipment.microphone, equipment.band_limit),
    "packets": digital.lose_packets,
}
KINDS = tuple(_EFFECTS)


def degrade(samples: Floats, rate: int, kind: str, rng: Random, sources: Sources, *, setting: int) -> Floats:
    """Put (samples,) at 8 or 16 kHz in a condition of one of the KINDS; float32, as long, within ±1.

    `setting` seeds what recordings in the same condition share: the tune, the noise, the SNR, the room,
    the bit rate. `rng` draws the rest: where the tune starts, who babbles, which packets are lost.
    """
    samples = np.ascontiguousarray(samples, np.float32)
    if not samples.any():
        return samples
    shared = np.random.default_rng([zlib.crc32(kind.encode()), setting])
    degraded = _EFFECTS[kind](samples, rate, shared, rng, sources)
    return np.asarray(degraded / max(1.0, peak(degraded)), np.float32)
