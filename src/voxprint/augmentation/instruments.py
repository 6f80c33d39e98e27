"""Random musical instruments and drum kits."""

import numpy as np

from voxprint.arrays import Floats
from voxprint.augmentation.signals import Random, band, log_uniform, pick, shaped_noise
from voxprint.augmentation.synthesis import decay, harmonics, oscillate

_HARMONICS = np.arange(1, 41)
_VIBRATO = 35  # radians a second, or 5.6 Hz


class Instrument:
    """A timbre: plucked, struck, bowed or blown, from a pure tone to a bright or bell-like one."""

    def __init__(self, rate: int, rng: Random) -> None:
        self._rate, self._rng = rate, rng
        roll_off = _HARMONICS ** -log_uniform(rng, 0.5, 3)
        self._strengths = roll_off * rng.lognormal(0, rng.random(), len(_HARMONICS))
        self._strengths[1::2] *= pick(rng, (1, 1, 0.1))  # clarinets and square waves lack even harmonics
        self._strengths[pick(rng, (1, 3, 6, 12, 40, 40, 40)) :] = 0
        struck = rng.random() < 0.55
        self._fade = log_uniform(rng, 1, 10) if struck else rng.uniform(0, 0.5)  # nepers a second
        self._attack = 0.004 if struck else log_uniform(rng, 0.01, 0.2)
        self._release = log_uniform(rng, 0.02, 0.4)
        self._vibrato = 0 if struck else pick(rng, (0, 0.003, 0.008, 0.015))
        # A second oscillator: none, a chorus, an octave, or a bell's inharmonic partial.
        self._partner = pick(rng, (0, 0, 1.004, 2.003, rng.uniform(2.3, 4.2)))
        self._notes: dict[tuple[float, float], Floats] = {}

    def note(self, midi: float, seconds: float) -> Floats:
        """The note numbered `midi`, held for `seconds` and then released; (samples,)."""
        if (midi, seconds) not in self._notes:
            hertz = 440 * 2 ** ((midi - 69) / 12)
            time = np.arange(int((seconds + self._release) * self._rate), dtype=np.float32) / self._rate
            warped = time + self._vibrato / _VIBRATO * np.sin(_VIBRATO * time) if self._vibrato else time
            sound = self._tone(hertz, warped)
            if self._partner:
                # Upper partials die first.
                sound += 0.6 * self._tone(hertz * self._partner, warped) * np.exp(-self._fade * time)
            edges = np.minimum(time / self._attack, (time[-1] - time) / self._release)
            self._notes[midi, seconds] = sound * np.minimum(edges, 1) * np.exp(-self._fade * time)
        return self._notes[midi, seconds]

    def _tone(self, hertz: float, time: Floats) -> Floats:
        audible = self._strengths[: int(self._rate / 2 / hertz)]
        return oscillate(harmonics(audible, self._rng), hertz * time)


def drum_kit(rate: int, rng: Random) -> tuple[Floats, Floats, Floats]:
    """A kick, a snare and a hi-hat."""

    def skin(hertz: float, seconds: float) -> Floats:
        length = int(seconds * rate)
        falling = np.cumsum(hertz * (1 + 1.5 * decay(length, 12))) / rate
        return np.asarray(np.sin(2 * np.pi * falling) * decay(length, 5), np.float32)

    def rattle(low: float, high: float, seconds: float) -> Floats:
        length = int(seconds * rate)
        return shaped_noise(length, rate, rng, lambda hertz: band(hertz, low, high)) * decay(length, 6)

    seconds = rng.uniform(0.1, 0.3)
    snare = rattle(rng.uniform(300, 1500), rng.uniform(2000, 7000), seconds)
    return (
        2 * skin(rng.uniform(45, 90), rng.uniform(0.15, 0.4)),
        rng.uniform(0.2, 1) * snare + rng.random() * skin(rng.uniform(150, 400), seconds),
        rng.uniform(0.1, 0.5) * rattle(rng.uniform(2500, 6000), 12000, log_uniform(rng, 0.04, 0.3)),
    )
