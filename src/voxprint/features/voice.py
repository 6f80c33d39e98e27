"""Telling a voice from other loud sounds, with a small perceptron made by scripts/train_voice_check.py."""

import math
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from voxprint.arrays import Arrays, Floats, Ints, column_means
from voxprint.features.spectrum import emphasis_gain, triangles
from voxprint.recipe.analysis import VoiceCheck
from voxprint.recipe.settings import Features

WEIGHTS = Path(__file__).parent.parent / "data" / "voice-check.safetensors"
BANDS = 20
CONTEXT_MS = np.array([0, -100, -50, -20, 20, 50, 100])
SECTION = "voice_check"  # of a model's arrays


def voice_weights(hertz: Floats, framing: Features) -> Floats:
    """Mean power in mel bands that any front end's spectrum can give; (bins, BANDS)."""
    filters = triangles(hertz, BANDS, 100, 3800)
    return np.asarray(filters / np.maximum(filters.sum(0), 1e-9) / emphasis_gain(hertz, framing)[:, None])


@cache
def _context(hop_ms: int) -> Ints:
    return np.asarray(np.rint(CONTEXT_MS / hop_ms), np.intp)


def describe(
    powers: Floats, active: Ints, loud: float, hop_ms: int, settings: VoiceCheck
) -> tuple[Floats, Floats]:
    """Describe a sample of the `active` frames of (frames, BANDS) powers.

    Returns each one's spectra in context (sampled, contexts * BANDS), and the mean and deviation of
    the spectrum over all of them (2 * BANDS,).
    """
    count = min(settings.sampled_frames, len(active))
    centres = active[np.arange(count) * len(active) // count]
    spectra = powers.take(centres[:, None] + _context(hop_ms), axis=0, mode="clip")
    spectra += np.float32(loud * 1e-6)
    np.log(spectra, out=spectra)
    mean = column_means(spectra[:, 0])
    spectra -= mean
    summary = np.concatenate([mean - mean.sum() / BANDS, np.sqrt(column_means(np.square(spectra[:, 0])))])
    return spectra.reshape(count, -1), summary


@cache
def bundled_weights() -> Arrays:
    """What training copies into a new model."""
    return load_file(WEIGHTS)


def liveliness(frames: Floats, axes: Floats) -> Floats:
    """The log of how much the spectrum, and its rate of change, vary along each of `axes`."""
    seen = frames @ axes
    seen -= column_means(seen)
    return np.asarray(np.log(np.sqrt(column_means(np.square(seen))) + 0.05))


def voice_margin(frames: Floats, summary: Floats, weights: Arrays, settings: VoiceCheck) -> float:
    """How much more like a voice than the threshold a described sound is; negative for other sounds."""
    # The perceptron knows only the noises that it has heard. Distance from speech also tells of others.
    unusual = (liveliness(frames, weights["axes"]) - weights["usual"]) @ weights["whitener"]
    penalty = settings.unusual_cost * max(0.0, math.sqrt(unusual @ unusual) - settings.usual_distance)
    hidden = frames @ weights["frames"]
    hidden += summary @ weights["summary"] + weights["first_bias"]
    hidden = np.maximum(hidden, 0, out=hidden) @ weights["second"]
    hidden += weights["second_bias"]
    odds = np.maximum(hidden, 0, out=hidden) @ weights["last"] + weights["last_bias"]
    mean_odds = float(odds.clip(-settings.sure, settings.sure).sum()) / len(odds)
    return mean_odds - penalty - float(weights["threshold"][0])
