import gzip
import json

import pytest

from voxprint.corpus import Recording, read_corpus
from voxprint.errors import ListError

STEREO = {"id": "r", "sources": [{"type": "file", "channels": [0, 1], "source": "a.wav"}]}


@pytest.fixture
def manifest(write):
    def manifest(name, *records):
        data = "".join(f"{json.dumps(record)}\n" for record in records).encode()
        return write(name, gzip.compress(data) if name.endswith(".gz") else data)

    return manifest


@pytest.mark.parametrize("name", ["train.json", "train.jsonl.gz"])
def test_nemo(name, manifest, write):
    audio = write("a.wav")
    found = read_corpus(
        manifest(
            name,
            {"audio_filepath": "a.wav", "offset": 2, "duration": 1.5, "label": 0},
            {"audio_filepath": "a.wav", "offset": None, "duration": 2, "label": "bo", "text": "a, b"},
        )
    )
    assert [(r.path, r.speaker, r.start, r.end) for r in found] == [(audio, "0", 2, 3.5), (audio, "bo", 0, 2)]


def test_wespeaker(manifest, touch):
    one, other = touch("a.wav", "b.m4a")
    records = [
        {"key": "u1", "spk": "al", "wav": "a.wav"},
        {"key": "u2", "spk": "bo", "wav": "ffmpeg -i b.m4a -f wav - |"},
    ]
    assert read_corpus(manifest("data/raw.list", *records)) == [
        Recording("u1", one, "al"),
        Recording("u2", other, "bo"),
    ]


def test_lhotse_times_count_from_the_cut(manifest, write):
    audio = write("a.wav")
    parts = [
        {"id": "u1", "start": -1, "duration": 3, "channel": 1, "speaker": "al", "gender": "M"},
        {"id": "u2", "start": 3, "duration": 9, "channel": 1, "speaker": "bo"},
    ]
    cut = {"id": "c", "start": 10, "duration": 5, "channel": 1, "supervisions": parts, "recording": STEREO}
    assert read_corpus(manifest("cuts.jsonl.gz", cut)) == [
        Recording("u1", audio, "al", channel=1, start=10, end=12, sex="m"),
        Recording("u2", audio, "bo", channel=1, start=13, end=15),
    ]


def test_lhotse_supervisions_find_their_recordings(manifest, touch):
    _, right = touch("a.wav", "b.wav")
    sources = [{"type": "file", "channels": [n], "source": name} for n, name in enumerate(["a.wav", "b.wav"])]
    part = {"id": "u", "recording_id": "r", "start": 1, "duration": 2, "channel": 1, "speaker": "al"}
    path = manifest("x_supervisions_dev.jsonl.gz", part)
    with pytest.raises(ListError, match="beside their recordings"):
        read_corpus(path)
    manifest("x_recordings_dev.jsonl.gz", {"id": "r", "sources": sources})
    assert read_corpus(path) == [Recording("u", right, "al", start=1, end=3)]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"wav": "a.wav"}, "`speaker`"),
        ({"wav": "a.wav", "spk": "x", "start_sample": 80}, "'start_sample' could be a time"),
        ({"wav": "gone.wav", "spk": "x"}, "no such file"),
        ({"id": "mix", "tracks": []}, "mixed or changed"),
        (
            {"duration": 1, "supervisions": [], "recording": STEREO | {"transforms": [{"name": "Speed"}]}},
            "changed",
        ),
        ({"start": "soon", "supervisions": [], "recording": STEREO}, r"at `\$\.start`"),
        ({"duration": 1, "channel": [0, 1], "supervisions": [], "recording": STEREO}, "not one channel"),
        ([1], "no JSON object"),
    ],
)
def test_refusals_name_the_line(record, message, manifest, write):
    write("a.wav")
    with pytest.raises(ListError, match=f"line 2: .*{message}"):
        read_corpus(manifest("m", {"wav": "a.wav", "spk": "x"}, record))


def test_an_indented_array_is_told_what_a_manifest_is(write):
    with pytest.raises(ListError, match="one whole entry on each line"):
        read_corpus(write("m.json", json.dumps([{"wav": "a.wav", "spk": "x"}], indent=2)))


def test_a_cut_gzip_file_is_refused(write):
    with pytest.raises(ListError, match="not a whole gzip file"):
        read_corpus(write("m.gz", gzip.compress(b"a.wav al\n" * 99)[:-9]))


def test_padding_makes_no_second_speaker(manifest, touch):
    touch("a.wav", "b.wav")
    path = manifest("m", {"wav": "a.wav", "spk": "al"}, {"wav": "b.wav", "spk": " al "})
    assert [r.speaker for r in read_corpus(path)] == ["al", "al"]
