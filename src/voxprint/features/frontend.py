"""Samples to MFCCs with deltas, or to a network's filter banks, for the frames that hold speech."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from msgspec import Struct

from voxprint.arrays import Bools, Floats, Ints
from voxprint.features import bandwidth, voice
from voxprint.features.fbank import speech_filter_banks
from voxprint.features.mfcc import cepstra, deltas
from voxprint.features.quality import Quality, measure_spectrum
from voxprint.features.spectrum import FilterBank, bin_hertz, triangles
from voxprint.features.tones import between_tones
from voxprint.features.vad import Levels, energy_weights, measure_levels, speech_frames
from voxprint.recipe.settings import WIDE, Features, Recipe


def filter_weights(settings: Features) -> Floats:
    """(bins, filters)."""
    hertz = bin_hertz(settings.rate, settings.window)
    return triangles(hertz, settings.filters, settings.low_hz, settings.top_hz, mel=settings.scale == "mel")


def _filters(settings: Features) -> tuple[object, ...]:
    return settings.filters, settings.scale, settings.low_hz, settings.top_hz


def _framing(settings: Features) -> tuple[object, ...]:
    return settings.window, settings.hop, settings.pre_emphasis


def _mfcc(filtered: Floats, settings: Features) -> Floats:
    """(frames, filters) powers to cepstra and their deltas; (frames, dimensions)."""
    orders = [cepstra(filtered, settings.cepstra, floor=10 ** (-settings.floor_db / 10))]
    for _ in range(settings.deltas):
        orders.append(deltas(orders[-1][:, : settings.delta_cepstra or None]))
    return np.concatenate(orders, axis=1)


class _Bank(Struct, frozen=True):
    filters: FilterBank
    columns: dict[object, slice]


class Analysis(Struct, frozen=True):
    """A stretch of sound, at the framing that VAD and the checks on a sound use."""

    samples: Floats
    powers: Floats  # (frames, bands)
    levels: Levels
    active: Ints  # the frames loud enough to be speech
    kept: Bools | None  # which of the given samples these are, if tones were cut


class FrontEnd:
    """Features for the systems of one band. Those with equal framing share one spectrum."""

    def __init__(self, recipe: Recipe, band: str) -> None:
        self._recipe, self._wide = recipe, band == WIDE
        self.systems = tuple(system.features for system in recipe.of_band(band).values())
        self.framing = self.systems[0]  # the checks on a sound share a system's spectrum

    def _bank(self, systems: Sequence[Features]) -> _Bank:
        """All that is measured at one framing. Its first column is the energy that VAD reads."""
        own, hertz = systems[0], bin_hertz(systems[0].rate, systems[0].window)
        groups: dict[object, Floats] = {"energy": energy_weights(hertz, own, self._recipe.vad)}
        groups |= {_filters(settings): filter_weights(settings) for settings in systems}
        if own is self.framing:
            groups["voice"] = voice.voice_weights(hertz, own)
            if self._wide:
                groups["bandwidth"] = bandwidth.bandwidth_weights(hertz, own, self._recipe.bandwidth)
        edges = pairwise(accumulate((weights.shape[1] for weights in groups.values()), initial=0))
        columns = {name: slice(*ends) for name, ends in zip(groups, edges, strict=True)}
        weights = np.hstack(list(groups.values()))
        return _Bank(FilterBank(own.window, own.hop, weights, pre_emphasis=own.pre_emphasis), columns)

    @cached_property
    def _banks(self) -> dict[tuple[object, ...], _Bank]:
        """By framing."""
        sharing: dict[tuple[object, ...], list[Features]] = {}
        for settings in (each for each in self.systems if not each.fbank):
            sharing.setdefault(_framing(settings), []).append(settings)
        return {framing: self._bank(own) for framing, own in sharing.items()}

    @cached_property
    def _main(self) -> _Bank:
        return self._banks[_framing(self.framing)]

    def _bands(self, powers: Floats, name: str) -> Floats:
        """The columns called `name` of an analysis's powers."""
        return powers[:, self._main.columns[name]]

    def analyse(self, samples: Floats, kept: Bools | None = None) -> Analysis | None:
        """None for silence or a steady sound. With `kept`, tones are cut already."""
        powers = self._main.filters.powers(samples)
        levels = measure_levels(powers[:, 0], self.framing, self._recipe.vad)
        if levels is None:
            return None
        if kept is None:
            bands = self._bands(powers, "voice")
            kept = between_tones(len(samples), bands, levels.loud, self.framing, self._recipe.tones)
            if kept is not None:
                return self.analyse(samples[kept], kept)
        return Analysis(samples, powers, levels, speech_frames(powers[:, 0], levels, self.framing), kept)

    def quality(self, sound: Analysis, clipped: float) -> Quality:
        settings, energies, loud = self._recipe.quality, sound.powers[:, 0], sound.levels.loud
        shortfall = max(0.0, settings.clean_db - sound.levels.snr_db)
        if self._wide:
            hiss_db = bandwidth.hiss_db(self._bands(sound.powers, "bandwidth"), energies, loud)
            shortfall = max(shortfall, settings.clean_upper_db - hiss_db)
        spectrum = measure_spectrum(self._bands(sound.powers, "voice"), energies, loud, settings)
        return Quality(sound.levels.snr_db, shortfall / 10, math.sqrt(clipped), *spectrum)

    def is_wide(self, sound: Analysis) -> bool:
        powers = self._bands(sound.powers, "bandwidth")
        return bandwidth.is_wide(powers, sound.levels.loud, self._recipe.bandwidth)

    def describe(self, sound: Analysis) -> tuple[Floats, Floats]:
        """What the voice check reads."""
        powers, settings = self._bands(sound.powers, "voice"), self._recipe.voice_check
        return voice.describe(powers, sound.active, sound.levels.loud, self.framing.hop_ms, settings)

    def frames(self, sound: Analysis) -> list[tuple[Floats, Floats]]:
        """Each system's speech frames, free of the gain but not yet normalised, and their times in seconds.

        They are (frames, dimensions) and (frames,).
        """
        spectra = {self._main.filters: (sound.powers, sound.levels)}
        each: list[tuple[Floats, Floats]] = []
        for settings in self.systems:
            # A network's speech is found in the analysis's own spectrum.
            framing = self.framing if settings.fbank else settings
            bank = self._banks[_framing(framing)]
            if bank.filters not in spectra:
                powers = bank.filters.powers(sound.samples)
                own = measure_levels(powers[:, 0], settings, self._recipe.vad)
                spectra[bank.filters] = powers, own or sound.levels
            powers, levels = spectra[bank.filters]
            active = speech_frames(powers[:, 0], levels, settings)
            centres = active * framing.hop + framing.window // 2
            if settings.fbank:
                frames, centres = speech_filter_banks(
                    sound.samples, settings.rate, centres, levels.loud, settings.fbank
                )
            else:
                filtered = powers[:, bank.columns[_filters(settings)]] * np.float32(1 / levels.loud)
                frames = _mfcc(filtered, settings).take(active, 0)
            centres = centres if sound.kept is None else np.flatnonzero(sound.kept)[centres]
            each.append((frames, centres / settings.rate))
        return each
