"""One sound on several channels gives the mono result; two talkers are never mixed."""

from itertools import pairwise

import numpy as np
import pytest
import soxr
from audio.samples import RATE, by_ffmpeg, by_sndfile, hiss, likeness, speech
from scipy.signal import fftconvolve

from voxprint.audio import Audio, read_audio
from voxprint.errors import ChannelError

A, B = speech("ljspeech", 4.0), speech("cori", 4.0)
N = len(A)
QUIET = np.zeros(N, np.float32)
FIRST, SECOND = np.r_[A, QUIET], np.r_[QUIET, B]


def delayed(samples, seconds):
    return np.r_[np.zeros(round(seconds * RATE), np.float32), samples][: len(samples)]


def hum(hertz):
    return (0.5 * np.sin(2 * np.pi * hertz * np.arange(N) / RATE)).astype(np.float32)


def in_a_room(samples, seed):
    response = hiss(6000, 0.03, seed) * np.logspace(0, -3, 6000, dtype=np.float32)
    response[seed] = 1
    return fftconvolve(samples, response)[: len(samples)]


def read(*channels, **options):
    return read_audio(Audio(np.stack(channels, axis=1), RATE), rate=RATE, **options)


# name: (channels, the one expected)
ONE_SOUND = {
    "copies": ([A, A], 0),
    "opposite phase": ([A, -A], 0),
    "right silent": ([A, QUIET], 0),
    "left silent": ([QUIET, A], 1),
    "left hiss": ([hiss(N, 0.002), A], 1),
    **{f"left loud {hertz} Hz hum": ([hum(hertz), A], 1) for hertz in (50, 60, 120, 364)},
    "hiss after digital silence": ([np.r_[QUIET, hiss(N, 0.002)], SECOND], 1),
    "left quieter": ([0.1 * A, A], 1),
    "left noisier": ([A + hiss(N, 0.03), A], 1),
    "delay": ([A, 0.7 * delayed(A, 0.02)], 0),
    "own noise": ([A + hiss(N, 0.01, 1), A + hiss(N, 0.01, 2)], 0),
    "two microphones": ([in_a_room(A, 1), 0.5 * in_a_room(A, 20)], 0),
    "one of six": ([QUIET, QUIET, A, QUIET, 0.3 * A, QUIET], 2),
    "all silent": ([QUIET, QUIET], 0),
    "very short": ([A[:100], A[:100]], 0),
}
TWO_TALKERS = {
    "at once": [A, B],
    "at once, one far quieter": [A, 0.03 * B],
    "at once, crosstalk": [A + 0.3 * B, B + 0.3 * A],
    "at once, in noise": [A + hiss(N, 0.02, 1), B + hiss(N, 0.02, 2)],
    "in turn": [FIRST, SECOND],
    "in turn, crosstalk": [FIRST + 0.5 * SECOND, SECOND + 0.5 * FIRST],
    "in turn, echo": [FIRST + 0.3 * delayed(SECOND, 0.15), SECOND + 0.3 * delayed(FIRST, 0.15)],
    "in turn, one room": [in_a_room(FIRST + 0.3 * SECOND, 1), in_a_room(SECOND + 0.3 * FIRST, 2)],
    "one channel has both": [FIRST + SECOND, SECOND],
    "two of four": [QUIET, A, A, B],
}


@pytest.mark.parametrize("offset", [0, 0.25])
@pytest.mark.parametrize("case", ONE_SOUND)
def test_one_sound_gives_its_clearest_channel(case, offset):
    channels, best = ONE_SOUND[case]
    channels = [channel + offset * (-1) ** index for index, channel in enumerate(channels)]
    sound = read(*channels)
    np.testing.assert_array_equal(sound.samples, channels[best])
    assert sound.channels == len(channels)


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (1, 0.25), (1e-12, 0), (1e20, 0)])
@pytest.mark.parametrize("case", TWO_TALKERS)
def test_two_talkers_need_a_choice(case, gain, offset):
    with pytest.raises(ChannelError, match="--channel"):
        read(*(gain * channel + offset for channel in TWO_TALKERS[case]))


def test_a_chosen_channel_is_taken_as_it_is():
    np.testing.assert_array_equal(read(A, B, channel=1).samples, B)
    np.testing.assert_array_equal(read(A, channel=0).samples, A)
    for channel in (2, -1, "1"):
        with pytest.raises(ChannelError, match="channels 0 to 1"):
            read(A, B, channel=channel)


@pytest.mark.parametrize(("muxer", "codec"), [("mp3", "libmp3lame"), ("ipod", "aac"), ("webm", "libopus")])
def test_through_a_lossy_stereo_codec(muxer, codec):
    def decoded(left, right):
        return read_audio(by_ffmpeg(np.c_[left, right], muxer, codec, layout="stereo"), rate=RATE).samples

    for left, right in [(A, 0.5 * delayed(A, 0.001)), (A, -A), (QUIET, A)]:
        assert likeness(decoded(left, right), A)[0] > 0.9
    with pytest.raises(ChannelError):
        decoded(FIRST, SECOND)


def test_late_in_a_long_recording():
    long, late = np.tile(A, 75), hiss(75 * N, 1e-4)
    late[-N:] += B
    with pytest.raises(ChannelError):
        read(long, late)
    np.testing.assert_array_equal(read(long, late, end=200).samples, long[: 200 * RATE])
    data = by_sndfile(np.c_[np.zeros_like(late), late], subtype="FLOAT")
    np.testing.assert_array_equal(read_audio(data, rate=RATE).samples, late)


@pytest.mark.parametrize("as_source", [lambda pair: Audio(pair, RATE), by_sndfile], ids=["array", "file"])
def test_channels_that_are_copies_only_at_first(as_source):
    long = np.tile(A, 10)
    np.testing.assert_array_equal(read_audio(as_source(np.c_[long, long]), rate=RATE).samples, long)
    with pytest.raises(ChannelError):
        read_audio(as_source(np.c_[np.r_[long, FIRST], np.r_[long, SECOND]]), rate=RATE)
    late = np.r_[0 * long, A]
    np.testing.assert_array_equal(read_audio(as_source(np.c_[0 * late, late]), rate=RATE).samples, late)


def test_real_voices(shared):
    folders = sorted((shared / "speech/read").iterdir())[:20]
    voices = [read_audio(min(folder.glob("*/*")), rate=RATE, end=3).samples for folder in folders]
    for one, other in pairwise(voices):
        left = one + hiss(len(one), 0.1 * one.std(), 1)
        right = 0.4 * delayed(one, 0.003) + hiss(len(one), 0.1 * one.std(), 2)
        assert likeness(read(left, right).samples, one)[0] > 0.95
        with pytest.raises(ChannelError):
            read(one, other)


@pytest.mark.parametrize("rate", [44_100, 48_000, 88_200, 192_000, 384_000])
def test_high_rates_are_judged_as_low_ones_are(rate):
    john, cori = (soxr.resample(speech(voice), RATE, rate) for voice in ("john", "cori"))
    one_talker = np.c_[hiss(len(john), 1e-4), john, np.roll(john, 90) / 3]
    np.testing.assert_array_equal(read_audio(Audio(one_talker, rate), rate=rate).samples, john)
    with pytest.raises(ChannelError):
        read_audio(Audio(np.c_[john + cori / 30, cori + john / 30], rate), rate=RATE)
