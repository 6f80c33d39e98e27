"""What cannot be decoded is refused by name, and what is damaged is never read as something else."""

import base64
import io
import os
from pathlib import Path

import av
import numpy as np
import pytest
from audio.samples import FORMS, RATE, by_ffmpeg, by_sndfile, encoded, speech
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from voxprint.audio import read_audio
from voxprint.audio.decoders import demuxing
from voxprint.errors import AudioError, VoxprintError

DESCRIPTORS = Path("/dev/fd")


def read(source, **options):
    return read_audio(source, rate=RATE, **options).samples


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"Dear Sir,\n" * 500, "not audio"),
        (bytes(50_000), "not audio"),
        (np.random.default_rng(0).bytes(50_000), "not audio"),
        (by_sndfile(speech(), format="RAW", subtype="PCM_16"), "not audio"),
        (by_sndfile(speech()[:0]), "no audio"),
        (by_sndfile(speech()[:0]) + b"LIST\4\0\0\0INFO", "no audio"),
        (by_sndfile(np.r_[speech(), np.nan], subtype="FLOAT"), "NaN"),
        (by_sndfile(speech(), 4000), "4000 Hz"),
        (by_sndfile(speech(), 2_000_000), "2000000 Hz"),
        (encoded("m4a")[:5000], "damaged"),
        (b"#!SILK_V3" + bytes(500), "SILK"),
        (b"\2#!SILK_V3" + bytes(500), "SILK"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("name", ["call.wav", "call.mp3", "call.au"])
def test_undecodable_files(data, cause, name, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(AudioError, match=f"{name}: .*{cause}"):
        read(tmp_path / name)


def test_a_later_piece_of_a_recording_is_named():
    webm, ogg = encoded("webm", 18.0), encoded("opus", 18.0)
    fragments = by_ffmpeg(speech(), "ismv", "aac")
    for piece in (
        webm[webm.rindex(b"\x1fC\xb6u") :],
        webm[9001:12_000],
        ogg[ogg.index(b"OggS", 9000) :],
        ogg[9001:],
        fragments[fragments.index(b"moof") - 4 :],
    ):
        with pytest.raises(AudioError, match=r"later piece.*first piece is missing"):
            read(piece)


@pytest.mark.parametrize("size", [400, 3000, 90_000])
@pytest.mark.parametrize("as_text", [lambda data: base64.b64encode(data).decode(), str, os.fsdecode])
def test_audio_given_as_a_path_is_not_repeated(size, as_text):
    text = as_text(encoded("flac")[:size])
    for source in (text, Path(text)):
        with pytest.raises(AudioError, match="not a file's path") as refusal:
            read(source)
        assert len(str(refusal.value)) < 200
        assert refusal.value.__context__ is None


def test_a_long_path_that_exists_is_read(tmp_path):
    (folder := tmp_path / ("a" * 200) / ("b" * 200)).mkdir(parents=True)
    (folder / "call.wav").write_bytes(encoded("wav"))
    assert read_audio(folder / "call.wav", rate=RATE).name == str(folder / "call.wav")


def test_sources_that_cannot_be_read(tmp_path):
    spent, closed = io.BytesIO(encoded("wav")), io.BytesIO()
    spent.read()
    closed.close()
    for source, cause in [
        (tmp_path / "missing.wav", "no such file"),
        (tmp_path, "is a folder"),
        ("a\0b", "cannot be read"),
        (io.StringIO("text"), "opened as text"),
        (spent, r"seek\(0\)"),
        (closed, "closed file"),
        (None, "NoneType"),
    ]:
        with pytest.raises(AudioError, match=cause):
            read(source)


def test_wrong_headerless_codings():
    with pytest.raises(AudioError, match="gsm, g722, ulaw, alaw"):
        read(encoded("wav"), format="wav")
    with pytest.raises(AudioError, match="not GSM"):
        read(b"Dear Sir,\n" * 500, format="gsm")


@pytest.mark.parametrize("form", ["wav", "float.wav", "flac", "mp3"])
def test_a_failing_disk_is_not_the_end_of_the_file(form, capfd):
    data = encoded(form, 18.0)

    class Failing(io.BytesIO):
        def read(self, size):
            if self.tell() <= 100_000 < self.tell() + size:
                raise OSError(5, "Input/output error")
            return super().read(size)

    with pytest.raises(AudioError, match="Input/output error"):
        read(Failing(data))
    assert capfd.readouterr().err == ""


PLAYLISTS = [
    "ffconcat version 1.0\nfile other.mp3\n",
    "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nother.mp3\n#EXT-X-ENDLIST\n",
    "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nfile:other.mp3\n#EXT-X-ENDLIST\n",
]


@pytest.fixture
def beside_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.mp3").write_bytes(encoded("mp3"))
    return tmp_path


@pytest.mark.parametrize("text", PLAYLISTS)
@pytest.mark.parametrize("name", ["list.m3u8", "list.ffconcat", "list.mp3"])
def test_a_file_cannot_lead_to_another(text, name, beside_another_file):
    (beside_another_file / name).write_text(text)
    with pytest.raises(AudioError, match="not audio"):
        read(name)


def test_no_protocol_is_open_even_to_an_allowed_demuxer(beside_another_file, monkeypatch):
    with av.open(io.BytesIO(PLAYLISTS[0].encode())) as unguarded:
        assert next(unguarded.decode(audio=0)).samples
    monkeypatch.setattr(demuxing, "DEMUXERS", demuxing.DEMUXERS + ",concat")
    with pytest.raises(AudioError):
        read(PLAYLISTS[0].encode())


def test_a_name_is_a_path_and_never_a_protocol(beside_another_file):
    with pytest.raises(AudioError, match="no such file"):
        read("concat:other.mp3|other.mp3")


@pytest.mark.skipif(not DESCRIPTORS.is_dir(), reason="counts descriptors")
def test_no_descriptor_is_left_open_or_closed_twice(tmp_path):
    before = len(list(DESCRIPTORS.iterdir()))
    for data in (
        encoded("wav"),
        encoded("g722.wav"),
        encoded("mp3"),
        encoded("wav")[:30],
        by_sndfile([0.0], 100),
    ):
        (tmp_path / "call").write_bytes(data)
        try:
            read(tmp_path / "call")
        except AudioError as error:
            assert "cannot be read" not in str(error)
    assert len(list(DESCRIPTORS.iterdir())) == before


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    keep=st.just(1.0) | st.floats(0, 1),
    changes=st.lists(
        st.tuples(st.integers(0, 120) | st.integers(0, 1 << 16), st.integers(0, 255)), max_size=6
    ),
)
def test_altered_files_give_sound_or_an_error_and_print_nothing(form, capfd, keep, changes):
    data = bytearray(encoded(form, 1.0))
    for at, value in changes:
        data[at % len(data)] = value
    try:
        sound = read_audio(data[: round(keep * len(data))], rate=RATE, max_seconds=60)
    except VoxprintError as error:
        assert str(error).startswith("audio: ")
    else:
        assert 0 < sound.seconds <= 60
        assert np.isfinite(sound.samples).all()
    assert capfd.readouterr() == ("", "")


@settings(max_examples=30, deadline=None, derandomize=True)
@given(at=st.integers(200, 25_000), junk=st.binary(min_size=1, max_size=50))
def test_damaged_flac_never_gives_wrong_samples(at, junk):
    data = encoded("flac")
    try:
        samples = read(data[:at] + junk + data[at + len(junk) :])
    except AudioError:
        return
    frames = {speech()[start : start + 4096].tobytes() for start in range(0, len(speech()), 4096)}
    assert all(samples[start : start + 4096].tobytes() in frames for start in range(0, len(samples), 4096))
