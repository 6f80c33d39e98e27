"""The conditions, each with the kind of augmentation that resembles it."""

from collections.abc import Callable
from typing import NamedTuple

from degraded.scenes import (
    agent,
    behind,
    chain,
    crowd,
    inserted,
    lost_packets,
    music,
    nobody,
    recorded,
    synthetic,
    through,
    trace_of_dither,
)
from degraded.tools import ffmpeg, ffmpeg_codec, sox, sox_codec


class Condition(NamedTuple):
    kind: str  # one of voxprint.augmentation.KINDS, or "clean", "recording" or "talker"
    change: Callable
    genuine: bool = True  # whether the tests' speakers are still there


_PINK = synthetic("synth 20 pinknoise")
_FAN = synthetic("synth 20 brownnoise synth 20 sawtooth mix 147 lowpass -1 900 tremolo 23 30")
_CLOCK = synthetic("synth 0.04 whitenoise bandpass 2200 2q fade l 0 0.04 0.039 pad 0 0.46")
_TUNE = synthetic(" : ".join(f"synth 0.4 triangle %{note}" for note in (-9, -5, -2, 3, 0, -2, -4, -7)))
_PROMPT, _SPANISH, _HOLD = "sounds/en/agent-pass", "sounds/es/conf-getpin", "moh/*morning_coffee"
_8_BITS = "-t au -e signed -b 8"

CONDITIONS = {
    "clean": Condition("clean", through()),
    "babble-15dB": Condition("babble", behind(crowd(8), 15)),
    "babble-10dB": Condition("babble", behind(crowd(8), 10)),
    "babble-5dB": Condition("babble", behind(crowd(8), 5)),
    "three-talkers-10dB": Condition("babble", behind(crowd(3), 10)),
    "crowd-alone": Condition("babble", chain(nobody, behind(crowd(8), 10)), genuine=False),
    "music-a-10dB": Condition("music", behind(music("cold_day"), 10)),
    "music-b-10dB": Condition("music", behind(music("system"), 10)),
    "plain-tune-10dB": Condition("music", behind(_TUNE, 10)),
    "fan-10dB": Condition("noise", behind(_FAN, 10)),
    "fire-10dB": Condition("noise", behind(recorded("fire-crackling"), 10)),
    "clock-10dB": Condition("noise", behind(_CLOCK, 10)),
    "pink-noise-10dB": Condition("coloured", behind(_PINK, 10)),
    "room": Condition("room", through(sox("gain -6 reverb 70 50 70 0 5 3"))),
    "desk": Condition("room", through(ffmpeg("aecho=1:0.6:1.5:0.6"))),  # one reflection, 1.5 ms late
    "mp3-8k": Condition("mp3", through(ffmpeg_codec("libmp3lame -b:a 8k", "mp3"))),
    "opus-6k": Condition("opus", through(ffmpeg_codec("libopus -b:a 6k -compression_level 3", "ogg"))),
    "amr-4.75k": Condition("opus", through(sox_codec("-t amr-nb -r 8000 -C 0"))),
    "aac-10k": Condition("aac", through(ffmpeg_codec("aac -b:a 10k -aac_coder fast", "adts"))),
    "g726-16k": Condition("adpcm", through(ffmpeg_codec("g726 -ar 8000 -b:a 16k", "wav"))),
    "gate": Condition(
        "gate", through(ffmpeg("agate=threshold=0.03:ratio=20:range=0.001:attack=2:release=40"))
    ),
    "fast-gain": Condition("gain", through(ffmpeg("dynaudnorm=framelen=20:gausssize=3:maxgain=100"))),
    "compressor": Condition("gain", through(sox("compand 0.002,0.05 -90,-60,-55,-25,0,-12 -3 -90 0.002"))),
    "denoised-15dB": Condition(
        "suppression", chain(behind(_PINK, 15), through(ffmpeg("afftdn=nr=25:nf=-38")))
    ),
    "clipping": Condition("clipping", through(sox("gain 24 gain -6"))),
    "quiet-8-bit": Condition("coarse", chain(through(sox("gain -10"), sox_codec(_8_BITS)), trace_of_dither)),
    "dithered-8-bit": Condition("coarse", through(sox("gain -6"), sox_codec(_8_BITS, dither=True))),
    "quiet-a-law": Condition("coarse", through(sox("gain -32"), sox_codec("-t au -e a-law"))),
    "small-speaker": Condition("equipment", through(sox("highpass 500 equalizer 2000 2q 10 lowpass 3500"))),
    "packet-loss": Condition("packets", lost_packets),
    "hold-music-first": Condition("recording", inserted(_HOLD, "first", start=10)),
    "hold-music-last": Condition("recording", inserted("moh/*robot_dity", "last", start=30)),
    "hold-music-each-take": Condition("recording", inserted(_HOLD, "each", start=10)),
    "prompt-first": Condition("recording", inserted(_PROMPT, "first")),
    "prompt-last": Condition("recording", inserted(_SPANISH, "last")),
    "prompt-each-take": Condition("recording", inserted(_PROMPT, "each")),
    "silent-caller": Condition("recording", chain(nobody, inserted(_PROMPT, "first")), genuine=False),
    "agent": Condition("talker", agent),
}
