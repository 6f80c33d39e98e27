"""Sounds behind the speaker. `setting` chooses the sound, and `rng` the part of it that is heard."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from voxprint.arrays import Floats
from voxprint.augmentation import ambience
from voxprint.augmentation.music import compose
from voxprint.augmentation.rooms import reverberate, room_response
from voxprint.augmentation.signals import Random, log_uniform, looped, pick, rms
from voxprint.augmentation.sources import Sources
from voxprint.augmentation.speed import change_speed

# (speech, rate, setting, rng, sources) -> as many samples
Effect: TypeAlias = Callable[[Floats, int, Random, Random, Sources], Floats]
_NOISE_SECONDS = 8


@lru_cache(maxsize=64)  # 40 MB at most
def _synthesised(make: Callable[[int, int, Random], Floats], rate: int, seed: int) -> Floats:
    return make(_NOISE_SECONDS * rate, rate, np.random.default_rng(seed))


def _synthetic(*makers: Callable[[int, int, Random], Floats]) -> Effect:
    def background(speech: Floats, rate: int, setting: Random, rng: Random, sources: Sources) -> Floats:
        sound = _synthesised(pick(setting, makers), rate, int(setting.integers(2**63)))
        return looped(sound, len(speech), rng)

    return background


music = _synthetic(lambda _, rate, rng: compose(rate, rng))
coloured = _synthetic(ambience.coloured_noise)
hum = _synthetic(ambience.hum)
_everyday = _synthetic(*ambience.EVERYDAY)


def noise(speech: Floats, rate: int, setting: Random, rng: Random, sources: Sources) -> Floats:
    """A recorded noise. A quarter of the time, or if there is none, a synthetic one."""
    if not sources.noises or setting.random() < 0.25:
        return _everyday(speech, rate, setting, rng, sources)
    return looped(sources.noise(int(setting.integers(len(sources.noises))), rate), len(speech), rng)


def babble(speech: Floats, rate: int, setting: Random, rng: Random, sources: Sources) -> Floats:
    """Two to ten talkers, a third of the time across a room."""
    count = round(log_uniform(setting, 2, 10.4))
    spread = setting.uniform(0, 0.4)  # of the talkers' log amplitudes
    if sources.talkers:
        chosen = rng.choice(len(sources.talkers), count, replace=len(sources.talkers) < count)
        voices = [sources.talker(int(index), rate) for index in chosen]
    else:
        backwards = np.resize(speech[::-1], min(max(len(speech), rate), _NOISE_SECONDS * rate))
        # These speeds are far enough from the speaker's own pitch and formants to be other people.
        voices = [change_speed(backwards, rng.uniform(1.12, 1.4) ** pick(rng, (-1, 1))) for _ in range(count)]
    crowd: Floats = np.zeros(len(speech), np.float32)
    for voice in voices:
        crowd += looped(voice, len(speech), rng) * (rng.lognormal(0, spread) / rms(voice))
    if setting.random() < 1 / 3:
        crowd = reverberate(crowd, room_response(rate, setting, seconds=(0.3, 1), direct_db=(-8, 3)))
    return crowd
