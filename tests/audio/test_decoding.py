"""Formats, sources and parts of recordings."""

import gzip
import io
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr
from audio.samples import FORMS, RATE, Pipe, by_ffmpeg, by_sndfile, encoded, likeness, speech

from voxprint.audio import AUDIO_SUFFIXES, HEADERLESS, read_audio, read_frames
from voxprint.errors import AudioError


def read(source, **options):
    return read_audio(source, rate=RATE, **options).samples


@pytest.mark.parametrize("form", FORMS)
def test_every_form_decodes_alike_from_every_source(form, tmp_path):
    data = encoded(form)
    expected = read(data)
    assert likeness(expected, speech())[0] > 0.9
    assert len(expected) == pytest.approx(len(speech()), abs=2500)
    assert "." + form.split(".")[-1] in AUDIO_SUFFIXES
    for name in ("é: a.raw", "wrong.mp3"):
        (tmp_path / name).write_bytes(data)
        np.testing.assert_array_equal(read(tmp_path / name), expected)
    embedded = io.BytesIO(b"other data" + data)
    embedded.seek(10)
    for source in (
        embedded,
        Pipe(data),
        bytearray(data),
        gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(data))),
    ):
        np.testing.assert_array_equal(read(source), expected)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("start", "end"), [(1.0, 2.5), (14.0, 16.0), (17.5, 19.0), (17.5, 99.0)])
def test_a_part_is_that_part_of_the_whole(form, start, end):
    data = encoded(form, 18.0)
    expected = read(data)[int(start * RATE) : int(end * RATE)]
    part = read(data, start=start, end=end, check_end=end < 20)
    correlation, lag = likeness(part, expected)
    slack = 20 if form in ("webm", "wma") else 0  # their clocks count milliseconds
    assert correlation > 0.97
    assert abs(lag) <= slack
    assert abs(len(part) - len(expected)) <= slack


def test_parts_of_a_vorbis_file_are_exact_up_to_its_end(examples):
    path = examples / "john-enroll.ogg"
    whole = read(path)
    for first in [*range(1, len(whole), 30_000), *range(len(whole) - 9000, len(whole), 1000)]:
        np.testing.assert_array_equal(read(path, start=first / RATE), whole[first:])


@pytest.mark.parametrize("muxer", ["wav", "ipod", "flac"])
def test_a_part_is_found_by_seeking(muxer):
    class Counting(io.BytesIO):
        taken = 0

        def read(self, size):
            self.taken += size
            return super().read(size)

    codec = {"wav": "pcm_s16le", "ipod": "alac", "flac": "flac"}[muxer]
    file = Counting(by_ffmpeg(np.tile(speech(), 40), muxer, codec))
    np.testing.assert_array_equal(read(file, start=114, end=117), speech())
    assert file.taken < len(file.getvalue()) / 3


@pytest.mark.parametrize(
    ("start", "end"), [(-1, 2), (2, 2), (2, 1), (float("nan"), 1), (50, None), (1e300, None)]
)
def test_a_part_that_is_not_there(start, end):
    with pytest.raises(AudioError, match=r"no part|no audio from"):
        read(encoded("flac"), start=start, end=end)


@pytest.mark.parametrize("form", ["wav", "m4a"])
@pytest.mark.parametrize("end", [5.0, 2500, 40_000, 1e300])
def test_an_end_far_past_the_recording_is_refused_unless_asked_for(form, end):
    with pytest.raises(AudioError, match=r"is 3\.\d s long.*in seconds"):
        read(encoded(form), end=end)
    np.testing.assert_array_equal(read(encoded(form), end=end, check_end=False), read(encoded(form), end=4))


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize("endian", ["LITTLE", "BIG"])
@pytest.mark.parametrize("size", [None, b"\0\0\0\0", b"\xff\xff\xff\xff"])
def test_wav_codings_and_streamed_headers(subtype, endian, size):
    data = by_sndfile(speech(), subtype=subtype, endian=endian)
    if size:
        at = data.index(b"data") + 4
        data = data[:4] + size + data[8:at] + size + data[at + 4 :]
    np.testing.assert_array_equal(read(data), speech())


@pytest.mark.parametrize("channels", [1, 2, 3])
@pytest.mark.parametrize("cut", [0, 1, 3, 1000])
def test_sixteen_bit_wav_is_read_as_libsndfile_reads_it(channels, cut):
    data = by_sndfile(np.random.default_rng(0).uniform(-1, 1, (600_000, channels)), 44_100)
    data = data[: len(data) - cut]
    expected, rate = soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)
    audio = read_frames(data)
    assert audio.rate == rate
    np.testing.assert_array_equal(audio.samples, expected)


@pytest.mark.parametrize("muxer", ["wav", "flac", "matroska", "ogg"])
def test_files_written_to_a_pipe(muxer):
    codec = "pcm_s16le" if muxer == "wav" else "flac"
    np.testing.assert_array_equal(read(by_ffmpeg(speech(), muxer, codec, live=True)), speech())


@pytest.mark.parametrize("form", ["wav", "flac", "ogg", "opus", "mp3", "aac", "webm"])
def test_a_file_cut_short_gives_its_beginning(form):
    data = encoded(form, 18.0)
    samples = read(data[: len(data) // 2])[:-RATE]
    assert 6 * RATE < len(samples) < 10 * RATE
    np.testing.assert_allclose(samples, read(data)[: len(samples)], atol=1e-4)


@pytest.mark.parametrize("muxer", ["mp4", "matroska", "avi"])
def test_the_sound_of_a_video(muxer):
    assert likeness(read(by_ffmpeg(speech(), muxer, "aac", video=True)), speech())[0] > 0.95
    with pytest.raises(AudioError, match="no sound track"):
        read(by_ffmpeg(None, muxer, None, video=True))


@pytest.mark.parametrize(("muxer", "codec"), [("matroska", "flac"), ("ipod", "alac"), ("avi", "pcm_s16le")])
def test_tags_need_not_be_utf8(muxer, codec):
    data = by_ffmpeg(speech(), muxer, codec, title="Jose Munoz")
    assert b"Jose Munoz" in data
    np.testing.assert_array_equal(read(data.replace(b"Jose Munoz", "José Muñoz".encode("latin-1"))), speech())


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_flac_of_eight_channels(subtype):
    frames = np.stack([np.roll(speech(), 999 * channel) for channel in range(8)], axis=1)
    np.testing.assert_array_equal(read_frames(by_sndfile(frames, 384_000, "FLAC", subtype)).samples, frames)


def test_samples_of_64_bits():
    data = by_sndfile(speech(), subtype="DOUBLE")
    header = data[:20] + b"\1" + data[21 : data.index(b"data") + 8]  # integers in place of floats
    np.testing.assert_array_equal(read(header + (speech() * 2.0**63).astype("<i8").tobytes()), speech())


def test_eight_planar_channels():
    frames = speech()[:, None] * np.arange(1, 9) / 8
    data = by_ffmpeg(frames, "wv", "wavpack", layout="7.1")
    np.testing.assert_allclose(read_frames(data).samples, frames, atol=1 / 128)


@pytest.mark.parametrize("coding", HEADERLESS)
def test_headerless_codings(coding, tmp_path):
    if coding == "g722":
        original, data = speech(), by_ffmpeg(speech(), "g722", "g722")
    elif coding.startswith("slin"):
        rate = {"slin": 8000, "slin44": 44_100}.get(coding) or int(coding[4:]) * 1000
        original = soxr.resample(speech(), RATE, min(rate, RATE))
        data = (soxr.resample(speech(), RATE, rate) * 32767).astype("<i2").tobytes()
    else:
        original = soxr.resample(speech(), RATE, 8000)
        data = by_sndfile(original, 8000, "RAW", {"gsm": "GSM610", "vox": "VOX_ADPCM"}.get(coding, coding))
    path = tmp_path / f"CALL.{coding.replace('slin', 'sln').upper()}"
    path.write_bytes(data)
    assert likeness(read(path), original)[0] > 0.9
    np.testing.assert_array_equal(read(data, format=coding), read(path))
    np.testing.assert_array_equal(read(data, name=f"upload.{coding}"), read(path))
    with pytest.raises(AudioError, match="--format"):
        read(data)


@pytest.mark.parametrize("form", ["wav", "flac", "mp3", "untagged mp3", "m4a", "aac"])
def test_a_header_outranks_suffix_and_format(form):
    data = by_sndfile(speech(), format="MP3") if form == "untagged mp3" else encoded(form)
    np.testing.assert_array_equal(read(data, name="call.gsm", format="ulaw"), read(data))


def test_amr_pauses_become_silence():
    no_data, speech_packet = b"\x7c", b"\x3c" + bytes(range(31))
    samples = read(b"#!AMR\n" + no_data * 50 + speech_packet * 10 + no_data * 40)
    assert len(samples) == 100 * 160
    assert not samples[:8000].any()
    assert samples[8000:9600].any()


def test_standard_input_and_no_decoding_library_for_wav():
    program = (
        "import sys; from voxprint.audio import read_audio; "
        "print(len(read_audio(sys.stdin.buffer, rate=16000).samples), "
        "'av' in sys.modules or 'soundfile' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", program], input=encoded("wav"), capture_output=True)
    assert (result.stdout.split(), result.stderr) == ([b"48000", b"False"], b"")
