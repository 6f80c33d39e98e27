import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from voxprint.corpus import (
    Protocol,
    Recording,
    Trials,
    model_speakers,
    read_corpus,
    read_protocol,
    read_scores,
    shared_speakers,
    write_scores,
)
from voxprint.corpus.ids import canonical
from voxprint.errors import VoxprintError

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)

LISTS = {
    "corpus": b'id,path,speaker,channel,start,end\nu,a.wav,al,0,0.5,2\nv,"b c.wav",bo,1,,\n',
    "trials": b"al a.wav target\nbo a.wav nontarget\nal b c.wav#channel=1 nontarget\n",
    "nist": b"modelid\tsegmentid\tside\ttargettype\nal\tu\ta\ttarget\nbo\tv\tb\tnontarget\n",
    "enroll": b"al a.wav\nbo b c.wav\n",
    "scores": b"al\ta.wav\t1.5\nbo\ta.wav\t-inf\nal\tb c.wav#channel=1\t-2\n",
    "bob": b"bio_ref_subject_id;probe_subject_id;score\nx;x;1,5\nx;y;0\n",
    "cuts": b'{"start": 0, "duration": 2, "supervisions": [{"speaker": "al", "start": 1}], "recording": '
    b'{"sources": [{"type": "file", "channels": [0], "source": "a.wav"}]}}\n{"wav": "b c.wav", "spk": 1}\n',
    "kaldi/wav.scp": b"r sph2pipe -f wav -c 1 -t 1:5 ../a.wav |\n",
    "kaldi/segments": b"u r 0 1.5\nv r 2 -1\n",
    "kaldi/utt2spk": b"u al\nv bo\n",
}
PIECES = [
    *(bytes([byte]) for byte in b"\n\r\t ,;\"'#|\\/.-01e\x00\x1c\xff"),
    b"",
    b"nan",
    "é".encode(),
    b"x" * 300,
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lists")
    (folder / "kaldi").mkdir()
    for name in ("a.wav", "b c.wav"):
        (folder / name).touch()
    return folder


def read(folder, name):
    if name in ("scores", "bob"):
        scores = read_scores(folder / name, folder / "trials" if name == "scores" else None)
        assert len(scores.values) == len(scores.labels) and (scores.values < np.inf).all()
        return
    if name in ("trials", "nist", "enroll"):
        trials = folder / ("nist" if name == "nist" else "trials")
        protocol = read_protocol(
            trials, folder / "enroll", corpus=folder / "corpus" if name == "nist" else None
        )
        assert len(protocol.enrolments) == len(protocol.trials.models) and all(protocol.enrolments)
        recordings = protocol.tests
    else:
        recordings = read_corpus(folder / name)
        assert all(recording.speaker for recording in recordings)
    assert recordings and all(recording.path.is_file() for recording in recordings)


@pytest.mark.parametrize("name", LISTS)
def test_damaged_lists_are_read_or_refused(name, folder):
    for other, content in LISTS.items():
        (folder / other).write_bytes(content)
    read(folder, name)
    places = st.integers(0, len(LISTS[name]))

    @seeded
    @given(
        st.lists(
            st.tuples(places, st.sampled_from([0, 1, 1, 5, 999]), st.sampled_from(PIECES)),
            min_size=1,
            max_size=3,
        )
    )
    def check(edits):
        content = bytearray(LISTS[name])
        for place, length, piece in edits:
            content[place : place + length] = piece
        (folder / name).write_bytes(content)
        try:
            read(folder, name)
        except VoxprintError as error:
            assert str(folder) in str(error)

    check()


ids = st.text("a01 .,;\"'#=-é\\", min_size=1, max_size=6).map(str.strip).filter(canonical)
ids |= st.sampled_from(["model", "test", "score", "target", "1", "0.5", "a b.wav"])
id_lists = st.lists(ids, min_size=1, max_size=3, unique_by=canonical)


@settings(seeded, max_examples=3 * seeded.max_examples)
@given(id_lists, id_lists, st.sampled_from(["s.txt", "s.csv", "s.tsv"]), st.data())
def test_any_scores_survive_writing_and_shuffling(folder, models, tests, name, data):
    size = len(models) * len(tests)
    values = data.draw(st.lists(st.floats(max_value=1e300), min_size=size, max_size=size))
    pairs = np.divmod(np.arange(size, dtype=np.int32), len(tests))
    trials = Trials(models, tests, *pairs, np.ones(size, bool))
    path = folder / name
    write_scores(path, trials, np.array(values))
    path.write_bytes(b"\n".join(data.draw(st.permutations(path.read_bytes().splitlines()))))
    assert read_scores(path, trials).values.tolist() == values


@seeded
@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11), st.booleans()), min_size=1, max_size=40))
def test_speakers_are_scipys_connected_components(rows):
    models, tests, labels = map(np.array, zip(*rows, strict=True))
    graph = coo_array((np.ones(labels.sum()), (models[labels], tests[labels] + 12)), (24, 24))
    found = model_speakers(Trials(["m"] * 12, ["t"] * 12, models, tests, labels))
    assert np.concatenate(found).tolist() == connected_components(graph, directed=False)[1].tolist()


stretches = st.lists(
    st.tuples(st.sampled_from([None, 0, 1]), st.integers(0, 30), st.integers(1, 9)), min_size=1, max_size=8
)


@seeded
@given(stretches, stretches)
def test_shared_audio_is_a_common_second_of_a_common_channel(folder, trained, tested):
    def recordings(prefix, parts):
        return [
            Recording("u", folder / "a.wav", f"{prefix}{n}", channel=channel, start=start, end=start + length)
            for n, (channel, start, length) in enumerate(parts)
        ]

    def seconds(recording):
        channels = (0, 1) if recording.channel is None else (recording.channel,)
        return {(channel, second) for channel in channels for second in range(recording.start, recording.end)}

    training, tests = recordings("train", trained), recordings("test", tested)
    expected = [one.speaker for one in training if any(seconds(one) & seconds(other) for other in tests)]
    protocol = Protocol(Trials([], [], np.empty(0, int), np.empty(0, int), None), [], tests)
    assert shared_speakers(training, protocol) == expected
