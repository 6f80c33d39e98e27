"""Files that a decoder alone would read only in part: joined, outgrown, of several tracks, or with gaps."""

import io

import av
import numpy as np
import pytest
import soxr
from audio.samples import FORMS, RATE, by_ffmpeg, by_sndfile, encoded, likeness, restamped, speech
from audio.shorten_encoder import shortened_sphere

from voxprint.audio import read_audio, read_frames
from voxprint.audio.decoders import signatures
from voxprint.errors import AudioError, ChannelError

TAKES = [speech("john", 2.0), speech("cori", 1.5), speech("john", 2.0)]
LOSSLESS = {
    **{
        format: lambda take, format=format: by_sndfile(take, format=format, subtype="PCM_16")
        for format in ("WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "CAF", "NIST", "FLAC")
    },
    "big-endian WAV": lambda take: by_sndfile(take, endian="BIG"),
    "little-endian AU": lambda take: by_sndfile(take, format="AU", endian="LITTLE"),
    **{
        f"{muxer} {codec} {'live' * live}": lambda take, form=(muxer, codec), live=live: by_ffmpeg(
            take, *form, live=live
        )
        for muxer, codec, live in [
            ("wav", "pcm_s16le", True),
            ("flac", "flac", True),
            ("ogg", "flac", True),
            ("matroska", "flac", True),
            ("matroska", "flac", False),
            ("mov", "pcm_s16le", False),
            ("avi", "pcm_s16le", False),
            ("asf", "pcm_s16le", False),
        ]
    },
    "shorten": lambda take: shortened_sphere((take * 32768).astype(int)[:, None]),
}


def read(source, **options):
    return read_audio(source, rate=RATE, **options).samples


@pytest.mark.parametrize("form", LOSSLESS)
def test_joined_takes_give_every_sample(form):
    data, whole = b"".join(map(LOSSLESS[form], TAKES)), np.concatenate(TAKES)
    sound = read_audio(data, rate=RATE)
    np.testing.assert_array_equal(sound.samples, whole)
    np.testing.assert_array_equal(
        read(data, start=30_000 / sound.rate, end=60_000 / sound.rate), whole[30_000:60_000]
    )


@pytest.mark.parametrize("form", FORMS)
def test_joined_files_of_every_form_are_read_to_the_end(form):
    files = [encoded(form), encoded(form, 2.0), encoded(form)]
    samples = read(b"".join(files))
    assert len(samples) == pytest.approx(sum(len(read(file)) for file in files), abs=4000)
    assert len(samples) > 8 * RATE - 4000
    assert likeness(samples[-3 * RATE :], speech())[0] > 0.85


def test_joined_amr_files():
    note = b"#!AMR\n" + (b"\x3c" + bytes(range(31))) * 50
    np.testing.assert_array_equal(read(note * 2), np.tile(read(note), 2))


def test_a_part_of_a_large_joined_file():
    long = np.random.default_rng(0).integers(-9999, 9999, 40 * RATE) / np.float32(32768)
    data = by_sndfile(long, format="FLAC") + by_sndfile(speech(), format="FLAC")
    np.testing.assert_array_equal(read(data, start=39, end=43), np.r_[long[-RATE:], speech()])


@pytest.mark.parametrize("short_by", [-4, 0, 1, 4])
def test_a_join_at_the_edge_of_a_search(short_by, monkeypatch):
    monkeypatch.setattr(signatures, "_SEARCHED", len(encoded("flac")) - 1 - short_by)
    np.testing.assert_array_equal(read(encoded("flac") * 2), np.tile(speech(), 2))


def test_joined_files_of_different_layouts_are_refused():
    for data in (
        encoded("aac") + by_ffmpeg(speech(), "adts", "aac", 22_050),
        encoded("wav") + by_sndfile(speech(), 8000),
        encoded("wav") + by_sndfile(np.c_[speech(), speech()]),
    ):
        with pytest.raises(AudioError, match="part-way"):
            read(data)


@pytest.mark.parametrize(
    ("format", "subtype"),
    [("WAV", "PCM_16"), ("WAV", "ULAW"), ("WAV", "FLOAT"), ("AIFF", "PCM_16"), ("AU", "PCM_16")],
)
@pytest.mark.parametrize("stated", [0, 2, 16_000, 47_000])
def test_a_length_that_was_never_updated(format, subtype, stated):
    early, whole = (by_sndfile(speech()[:count], format=format, subtype=subtype) for count in (stated, None))
    np.testing.assert_array_equal(read(early + whole[len(early) :]), read(whole))


@pytest.mark.parametrize("padded", [True, False])
@pytest.mark.parametrize(
    "tail",
    [
        b"bext" + (900).to_bytes(4, "little") + b"x" * 900,
        b"_PMX" + (900).to_bytes(4, "little") + b"x" * 900,
        b"LIST" + (9999).to_bytes(4, "little") + b"x" * 900,
        b"ID3\3\0" + b"x" * 900,
        b"\r\n--boundary--\r\n",
    ],
    ids=lambda tail: repr(tail[:4]),
)
def test_metadata_after_the_samples_is_not_audio(tail, padded):
    data = by_sndfile(speech()[:1001], subtype="PCM_24")
    np.testing.assert_array_equal(read((data if padded else data[:-1]) + tail), speech()[:1001])


def with_tracks(muxer, codec, *tracks):
    """Each track is (samples, the rate to save it at, when it starts)."""
    file = io.BytesIO()
    with av.open(file, "w", muxer) as container:
        streams = [container.add_stream(codec, rate, layout="mono") for _, rate, _ in tracks]
        for stream, (samples, rate, start) in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(soxr.resample(samples, RATE, rate)[None], "flt", "mono")
            frame.rate, frame.pts = rate, start * rate
            container.mux(stream.encode(frame) + stream.encode())
    return file.getvalue()


@pytest.mark.parametrize(
    ("muxer", "codec", "rates"),
    [
        ("ipod", "aac", (RATE, RATE)),
        ("ipod", "aac", (RATE, 44_100)),
        ("webm", "libopus", (48_000, 48_000)),
        ("ogg", "libopus", (48_000, 48_000)),
        ("mpegts", "aac", (RATE, RATE)),
    ],
)
def test_tracks_are_channels(muxer, codec, rates):
    voices = speech("john", 2.0), speech("cori")
    data = with_tracks(muxer, codec, *zip(voices, rates, (0, 0), strict=True))
    with pytest.raises(ChannelError, match="channels 0 and 1"):
        read(data)
    for channel, voice in enumerate(voices):
        assert likeness(read(data, channel=channel), voice)[0] > 0.9
    assert (
        likeness(
            read(with_tracks(muxer, codec, (0 * voices[1], rates[0], 0), (voices[1], rates[1], 0))), voices[1]
        )[0]
        > 0.9
    )


def test_tracks_share_one_clock():
    data = with_tracks("matroska", "flac", (speech("john", 14.0), RATE, 2), (speech("cori"), RATE, 0))
    expected = np.zeros((16 * RATE, 2), np.float32)
    expected[2 * RATE :, 0], expected[: 3 * RATE, 1] = speech("john", 14.0), speech("cori")
    np.testing.assert_allclose(read_frames(data).samples, expected, atol=1e-4)
    assert likeness(read(data, channel=0, start=13), expected[13 * RATE :, 0])[0] > 0.99


@pytest.mark.parametrize(
    ("form", "muxer"),
    [("webm", "webm"), ("webm", "ogg"), ("opus", "ogg"), ("m4a", "ipod"), ("mts", "mpegts")],
)
@pytest.mark.parametrize(("start", "end"), [(4, 10), (9, 12), (11, 14), (15, 17)])
def test_a_gap_in_the_timestamps_leaves_one_clock(form, muxer, start, end):
    data = restamped(encoded(form, 18.0), muxer, lambda time: time + 3 * (time > 5))
    whole = read(data)
    assert len(whole) / RATE == pytest.approx(18 if form == "mts" else 21, abs=0.15)
    correlation, lag = likeness(read(data, start=start, end=end), whole[start * RATE : end * RATE])
    assert (correlation > 0.97, abs(lag) <= 20) == (True, True)


@pytest.mark.parametrize("form", ["webm", "opus"])
def test_opus_whose_timestamps_jitter(form):
    generator, source = np.random.default_rng(0), encoded(form, 18.0)
    data = restamped(source, "ogg", lambda time: time + generator.uniform(0, 0.004) * (time > 0))
    assert likeness(read(data), read(source))[0] > 0.97
    assert len(read(data)) == pytest.approx(18 * RATE, abs=400)
    assert likeness(read(data, start=12), read(source, start=12))[0] > 0.97
