"""Samples to cepstra with deltas, for the frames that hold speech."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from msgspec import Struct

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


def _filters(settings: Features) -> tuple[object, ...]:
    return settings.filters, settings.scale, settings.low_hz, settings.top_hz


class _Bank(Struct, frozen=True):
    filters: FilterBank
    columns: dict[object, slice]


def _bank(systems: Sequence[Features], *, first: bool) -> _Bank:
    """All that is measured at one framing. The `first` also serves the checks on a sound."""
    rate, window, hop = systems[0].rate, systems[0].window, systems[0].hop
    hertz = bin_hertz(rate, window)
    groups: dict[object, Floats] = {"energy": energy_weights(hertz, rate)}
    groups |= {_filters(settings): filter_weights(settings) for settings in systems}
    if first:
        groups["voice"] = voice.voice_weights(hertz, rate)
        if rate == BAND_RATES[WIDE]:
            groups["bandwidth"] = bandwidth.bandwidth_weights(hertz, rate)
    edges = pairwise(accumulate((weights.shape[1] for weights in groups.values()), initial=0))
    columns = {name: slice(*ends) for name, ends in zip(groups, edges, strict=True)}
    return _Bank(FilterBank(window, hop, np.hstack(list(groups.values()))), columns)


class Analysis(Struct, frozen=True):
    """A stretch of sound, framed as the first system wants it."""

    samples: Floats
    powers: Floats  # (frames, bands)
    levels: Levels
    active: Ints  # the frames loud enough to be speech


class FrontEnd:
    """Features for several systems of one rate. Those with equal framing share one spectrum."""

    def __init__(self, systems: Sequence[Features]) -> None:
        self.systems, self.first = systems, systems[0]

    @cached_property
    def _banks(self) -> list[_Bank]:
        """Each system's."""
        sharing: dict[tuple[int, int], list[Features]] = {}
        for settings in self.systems:
            sharing.setdefault((settings.window, settings.hop), []).append(settings)
        banks = {framing: _bank(own, first=own[0] is self.first) for framing, own in sharing.items()}
        return [banks[settings.window, settings.hop] for settings in self.systems]

    def _bands(self, powers: Floats, name: str) -> Floats:
        """The columns called `name` of the first system's powers."""
        return powers[:, self._banks[0].columns[name]]

    def analyse(self, samples: Floats, *, cut_tones: bool = True) -> Analysis | None:
        """None for silence or a steady sound."""
        powers = self._banks[0].filters.powers(samples)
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
        spectra = {self._banks[0].filters: (sound.powers, sound.levels)}
        each = []
        for settings, bank in zip(self.systems, self._banks, strict=True):
            if bank.filters not in spectra:
                powers = bank.filters.powers(sound.samples)
                spectra[bank.filters] = powers, measure_levels(powers[:, 0], settings) or sound.levels
            powers, levels = spectra[bank.filters]
            filtered = powers[:, bank.columns[_filters(settings)]] * np.float32(1 / levels.loud)
            orders = [cepstra(filtered, settings.cepstra, floor=10 ** (-settings.floor_db / 10))]
            for _ in range(settings.deltas):
                orders.append(deltas(orders[-1][:, : settings.delta_cepstra or None]))
            active = sound.active if settings is self.first else speech_frames(powers[:, 0], levels, settings)
            each.append(np.concatenate(orders, axis=1).take(active, 0))
        return each
