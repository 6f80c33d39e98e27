"""Random tunes: a melody, chords, a bass and drums over a chord progression, any of which may be absent."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from voxprint.arrays import Floats
from voxprint.augmentation.instruments import Instrument, drum_kit
from voxprint.augmentation.rooms import reverberate, room_response
from voxprint.augmentation.signals import Random, log_uniform, pick, rms
from voxprint.augmentation.synthesis import place

SECONDS = 10
_SCALES = (
    (0, 2, 4, 5, 7, 9, 11),  # major
    (0, 2, 3, 5, 7, 8, 10),  # minor
    (0, 2, 4, 7, 9),  # pentatonic
    (0, 3, 5, 6, 7, 10),  # blues
    (0, 1, 4, 5, 7, 8, 11),  # double harmonic
)
Notes: TypeAlias = Iterator[tuple[int, int, int]]  # first step, steps held, degree of the scale


class _Score(NamedTuple):
    bar: int  # steps, each a quaver
    roots: list[int]  # each bar's chord, as a degree of the scale

    @property
    def steps(self) -> int:
        return self.bar * len(self.roots)


def _melody(score: _Score, rng: Random) -> Notes:
    """A random walk over the scale."""
    lengths = pick(rng, ((1,), (2,), (1, 1, 2), (1, 2, 3, 4), (2, 4)))
    rests = pick(rng, (0, 0.1, 0.3))  # the share of notes left out
    step, degree = 0, 4
    while step < score.steps:
        length = pick(rng, lengths)
        degree = abs(min(degree + int(rng.integers(-3, 4)), 9))
        if step == 0 or rng.random() >= rests:
            yield step, length, degree
        step += length


def _chords(score: _Score, rng: Random) -> Notes:
    """Held for a bar, strummed, or broken into an arpeggio."""
    chord, broken = pick(rng, ((0, 4), (0, 2, 4), (0, 2, 4, 6))), rng.random() < 0.35
    length = 1 if broken else pick(rng, (2, score.bar // 2, score.bar))
    for step in range(0, score.steps, length):
        for interval in [chord[step % len(chord)]] if broken else chord:
            yield step, length, score.roots[step // score.bar] + interval


def _bass(score: _Score, rng: Random) -> Notes:
    length, walk = pick(rng, (1, 2, 2, score.bar)), pick(rng, ((0,), (0, 4), (0, 2, 4, 5)))
    for step in range(0, score.steps, length):
        yield step, length, score.roots[step // score.bar] + walk[step // length % len(walk)]


def compose(rate: int, rng: Random) -> Floats:
    """A tune of about SECONDS that can be played in a loop; (samples,)."""
    beats_a_minute = log_uniform(rng, 55, 180)
    step_seconds = 30 / beats_a_minute  # two steps a beat
    bar = pick(rng, (6, 8, 8))
    scale, key, swing = pick(rng, _SCALES), rng.uniform(-6, 6), pick(rng, (0, 0, 0.3))
    score = _Score(bar, rng.integers(0, 6, round(SECONDS / step_seconds / bar)).tolist())
    length = int(score.steps * step_seconds * rate)

    def onset(step: int) -> int:
        return int((step + swing * (step % 2)) * step_seconds * rate)

    # Each part, with the MIDI number of its lowest note.
    parts = ((_melody, pick(rng, (55, 60, 67, 72))), (_chords, pick(rng, (48, 55, 60))), (_bass, 36))
    tracks = []
    for index in pick(rng, ((0,), (0,), (1,), (0, 1), (0, 2), (1, 2), (0, 1, 2), (0, 1, 2), (0, 1, 2))):
        part, lowest = parts[index]
        instrument, legato = Instrument(rate, rng), rng.uniform(0.6, 1)
        track = np.zeros(length, np.float32)
        for step, held, degree in part(score, rng):
            octave, within = divmod(degree, len(scale))
            note = instrument.note(lowest + key + 12 * octave + scale[within], held * step_seconds * legato)
            place(track, note * rng.uniform(0.6, 1), onset(step))
        tracks.append(np.tanh(track * (3 / rms(track))) if rng.random() < 0.1 else track)  # overdrive
    if rng.random() < 0.5:
        track = np.zeros(length, np.float32)
        for drum, usual in zip(drum_kit(rate, rng), ((0, 4), (2, 6), range(8)), strict=True):
            pattern = np.isin(np.arange(bar), usual) ^ (rng.random(bar) < 0.15)
            for hit in np.flatnonzero(np.tile(pattern, len(score.roots))):
                place(track, drum * rng.uniform(0.7, 1), onset(int(hit)))
        tracks.append(track)
    mix = np.sum([track * (log_uniform(rng, 0.4, 1) / rms(track)) for track in tracks], axis=0)
    if rng.random() < 0.5:
        mix = reverberate(mix, room_response(rate, rng, seconds=(0.3, 1.5), direct_db=(-3, 10)))
    return np.asarray(mix, np.float32)
