"""Samples to cepstra with deltas, for the frames that hold speech."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxprint.arrays import Floats, Ints
from voxprint.features import bandwidth, voice
from voxprint.features.cepstra import cepstra, deltas
from voxprint.features.detection import Levels, energy_weights, measure_levels, speech_frames
from voxprint.features.spectrum import FilterBank, bin_hertz, triangles
from voxprint.features.tones import without_tones
from voxprint.recipe.settings import BAND_RATES, WIDE, Features

# Loud speech over the noise floor in a clean recording: in the telephone band, and above it.
CLEAN_DB, CLEAN_UPPER_DB = 26.0, 44.0


def filter_weights(settings: Features) -> Floats:
    """(bins, filters)."""
    hertz = bin_hertz(settings.rate, settings.window)
    return triangles(hertz, settings.filters, settings.low_hz, settings.top_hz, mel=settings.scale == "mel")


def _framing(settings: Features) -> tuple[int, int]:
    return settings.window, settings.hop


def _filters(settings: Features) -> tuple[object, ...]:
    return settings.filters, settings.scale, settings.low_hz, settings.top_hz


@dataclass(frozen=True)
class Analysis:
    """A stretch of sound, framed as the first system wants it."""

    samples: Floats
    powers: Floats  # (frames, bands)
    levels: Levels
    active: Ints  # the frames loud enough to be speech


class FrontEnd:
    """Features for several systems of one rate. Those with equal framing share one spectrum."""

    def __init__(self, systems: Sequence[Features]) -> None:
        self.systems, self.first = systems, systems[0]
        self._columns: dict[tuple[object, ...], slice] = {}
        weights: dict[tuple[int, int], dict[object, Floats]] = {}
        for settings in systems:
            hertz, rate = bin_hertz(settings.rate, settings.window), settings.rate
            groups = weights.setdefault(_framing(settings), {"energy": energy_weights(hertz, rate)})
            groups[_filters(settings)] = filter_weights(settings)
            if _framing(settings) == _framing(self.first):
                groups["voice"] = voice.voice_weights(hertz, rate)
                if rate == BAND_RATES[WIDE]:
                    groups["bandwidth"] = bandwidth.bandwidth_weights(hertz, rate)
        self._banks = {
            framing: FilterBank(*framing, np.hstack(list(group.values())))
            for framing, group in weights.items()
        }
        for framing, groups in weights.items():
            end = 0
            for name, columns in groups.items():
                start, end = end, end + columns.shape[1]
                self._columns[framing, name] = slice(start, end)

    def _powers(self, samples: Floats, settings: Features) -> Floats:
        return self._banks[_framing(settings)].powers(samples)

    def _bands(self, powers: Floats, name: str) -> Floats:
        """The columns called `name` of the first system's powers."""
        return powers[:, self._columns[_framing(self.first), name]]

    def analyse(self, samples: Floats, *, cut_tones: bool = True) -> Analysis | None:
        """None for silence or a steady sound."""
        powers = self._powers(samples, self.first)
        levels = measure_levels(powers[:, 0], self.first)
        if levels is None:
            return None
        bands = self._bands(powers, "voice")
        if cut_tones and (rest := without_tones(samples, bands, levels.loud, self.first)) is not None:
            return self.analyse(rest, cut_tones=False)
        return Analysis(samples, powers, levels, speech_frames(powers[:, 0], levels, self.first))

    def noisiness(self, sound: Analysis) -> float:
        """0 for a quiet background, and 1 more for each 10 dB of noise. The wide band drowns sooner."""
        shortfall = CLEAN_DB - sound.levels.contrast_db
        if self.first.rate == BAND_RATES[WIDE]:
            hiss = bandwidth.hiss_db(
                self._bands(sound.powers, "bandwidth"), sound.powers[:, 0], sound.levels.loud
            )
            shortfall = max(shortfall, CLEAN_UPPER_DB - hiss)
            # Quiet 8-bit audio is distorted, not just hissing, which makes voices more alike still.
            if shortfall > 5 and len(np.unique(sound.samples[::8])) <= 256:
                shortfall *= 1.8
        return max(0.0, shortfall / 10)

    def is_wide(self, sound: Analysis) -> bool:
        return bandwidth.is_wide(self._bands(sound.powers, "bandwidth"), sound.levels.loud)

    def describe(self, sound: Analysis) -> tuple[Floats, Floats]:
        powers = self._bands(sound.powers, "voice")
        return voice.describe(powers, sound.active, sound.levels.loud, self.first.hop_ms)

    def is_voice(self, sound: Analysis) -> bool:
        return voice.voice_margin(*self.describe(sound), voice.bundled_weights()) >= 0

    def frames(self, sound: Analysis) -> list[Floats]:
        """Each system's speech frames, free of the gain but not yet normalised; (frames, dimensions)."""
        spectra = {_framing(self.first): (sound.powers, sound.levels)}
        each = []
        for settings in self.systems:
            framing = _framing(settings)
            if framing not in spectra:
                powers = self._powers(sound.samples, settings)
                spectra[framing] = powers, measure_levels(powers[:, 0], settings) or sound.levels
            powers, levels = spectra[framing]
            filtered = powers[:, self._columns[framing, _filters(settings)]] * np.float32(1 / levels.loud)
            orders = [cepstra(filtered, settings.cepstra, floor=10 ** (-settings.floor_db / 10))]
            for _ in range(settings.deltas):
                orders.append(deltas(orders[-1][:, : settings.delta_cepstra or None]))
            active = sound.active if settings is self.first else speech_frames(powers[:, 0], levels, settings)
            each.append(np.concatenate(orders, axis=1).take(active, 0))
        return each
