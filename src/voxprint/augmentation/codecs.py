"""Lossy codecs: encode and decode in memory, with FFmpeg or libsndfile."""

import io
from functools import cache
from typing import NamedTuple, cast

import av
import numpy as np
import soundfile

from voxprint.arrays import Floats
from voxprint.audio import resample
from voxprint.audio.decoders.track import to_float


class Codec(NamedTuple):
    """One of FFmpeg's encoders, at a bit rate."""

    name: str
    kilobits: float


# The quickest searches, which are several times faster than the defaults.
_OPTIONS = {
    "libmp3lame": {"compression_level": "7"},
    "libopus": {"compression_level": "2", "application": "voip"},
    "aac": {"aac_coder": "fast"},
}


def through_sndfile(samples: Floats, rate: int, coding: str) -> Floats:
    """Encode and decode with one of libsndfile's WAV codings."""
    wire = io.BytesIO()
    soundfile.write(wire, samples, rate, format="WAV", subtype=coding)
    wire.seek(0)
    with soundfile.SoundFile(wire) as decoded:
        return np.asarray(decoded.read(len(samples), dtype="float32"))


def through_ffmpeg(samples: Floats, rate: int, codec: Codec) -> Floats:
    """Encode and decode, and take out the codec's delay."""
    start = _delay(rate, codec)
    return _round_trip(samples, rate, codec)[start : start + len(samples)]


@cache
def _delay(rate: int, codec: Codec) -> int:
    """Measured with a chirp, since not every codec declares its delay."""
    time = np.arange(rate // 4, dtype=np.float32) / rate
    chirp = 0.3 * np.sin(2 * np.pi * (200 + 2000 * time) * time)
    return int(np.correlate(_round_trip(chirp, rate, codec), chirp).argmax())


def _round_trip(samples: Floats, rate: int, codec: Codec) -> Floats:
    encoder = cast(av.AudioCodecContext, av.CodecContext.create(codec.name, "w"))
    encoder.sample_rate, encoder.layout = rate, av.AudioLayout("mono")
    encoder.format = next(iter(encoder.codec.audio_formats or ()))
    encoder.bit_rate = int(codec.kilobits * 1000)
    encoder.options = dict(_OPTIONS.get(codec.name, {}))
    # Half a second of silence pushes the end of the sound through the codec's delay.
    padded = np.pad(np.asarray(samples, np.float32), (0, rate // 2))
    frame = av.AudioFrame.from_ndarray(padded[None], "flt", "mono")
    frame.sample_rate, frame.pts = rate, 0
    packets = [*encoder.encode(frame), *encoder.encode(None)]

    decoder = cast(av.AudioCodecContext, av.CodecContext.create(codec.name.replace("libmp3lame", "mp3"), "r"))
    decoder.sample_rate, decoder.layout = rate, encoder.layout
    decoder.extradata = encoder.extradata
    queue = av.AudioFifo()
    for packet in packets:
        for part in decoder.decode(packet):
            part.pts = None
            queue.write(part)
    whole = cast(av.AudioFrame, queue.read())
    decoded = whole.to_ndarray()[0]
    return resample(to_float(decoded), whole.sample_rate, rate)  # Opus always decodes at 48 kHz
