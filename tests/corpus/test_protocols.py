import pytest

from voxprint.corpus import (
    Recording,
    model_speakers,
    read_corpus,
    read_protocol,
    read_speakers,
    shared_speakers,
)
from voxprint.errors import ListError


@pytest.mark.parametrize(
    "text",
    [
        "model\tpath\nal\ta 1.wav\nal\ta2.wav\nal\ta2.wav\n",
        "Path,Speaker\na 1.wav,al\na2.wav,al\n",
        "al a 1.wav\nal a2.wav\n",
        "al a 1.wav a2.wav\n",
        '{"wav": "a 1.wav", "spk": "al"}\n{"wav": "a2.wav", "spk": "al"}\n',
        "al a 1.wav,a2.wav\n",
        "al,a 1.wav,a2.wav,,\n",
    ],
)
def test_enrolment_lists(text, write, touch):
    *enrolment, test = touch("e/a 1.wav", "e/a2.wav", "t/x.wav")
    protocol = read_protocol(write("t/trials", "al x.wav target\n"), write("e/enroll", text))
    assert [[r.path for r in group] for group in protocol.enrolments] == [enrolment]
    assert protocol.tests == [Recording("x.wav", test)]


def test_enrolment_ids_may_be_joined_by_commas(tmp_path, write, touch):
    *enrolment, _ = touch("audio/e1.ogg", "audio/e2.ogg", "audio/t1.ogg")
    protocol = read_protocol(
        write("t", "S1 t1 target\n"), write("e", "S1 e1,e2\n"), corpus=tmp_path / "audio"
    )
    assert [r.path for r in protocol.enrolments[0]] == enrolment


def test_voxceleb_needs_no_enrolment_list(tmp_path, write, touch):
    one, other = touch("wav/id1/v/1.wav", "wav/id2/w/1.m4a")
    protocol = read_protocol(write("trials", "0 id1/v/1.wav id2/w/1.wav\n"), corpus=tmp_path / "wav")
    assert protocol.enrolments == [[Recording("id1/v/1.wav", one, "id1", "v")]]
    assert protocol.tests == [Recording("id2/w/1.wav", other, "id2", "w")]


def test_kaldi_ids(tmp_path, write):
    call = write("data/call.wav")
    write("data/wav.scp", "r call.wav\n")
    write("data/segments", "u1 r 0 1\nu2 r 1 2\nu3 r 2 3\n")
    write("data/utt2spk", "u1 s\nu2 s\nu3 z\n")
    spk2utt = write("data/spk2utt", "s u1 u2\nz u3\n")
    protocol = read_protocol(write("trials", "s u3 nontarget\n"), spk2utt, corpus=tmp_path / "data")
    assert [(r.start, r.speaker) for r in protocol.enrolments[0]] == [(0, "s"), (1, "s")]
    assert protocol.tests == [Recording("u3", call, "z", "r", start=2, end=3)]
    assert read_protocol(write("data/trials", "s u3 nontarget\n"), spk2utt).tests == protocol.tests


def test_nist_segments_and_default_channel(tmp_path, write, touch):
    enrolment, test = touch("data/enrollment/e1.sph", "data/test/t1.sph")
    trials = write("trials", "modelid\tsegmentid\tside\nm\tt1\ta\n")
    enroll = write("enroll", "modelid\tsegmentid\nm\te1\n")
    protocol = read_protocol(trials, enroll, corpus=tmp_path / "data", channel=1)
    assert [(r.path, r.channel) for r in protocol.enrolments[0] + protocol.tests] == [
        (enrolment, 1),
        (test, 0),
    ]
    touch("data/other/t1.sph")
    with pytest.raises(ListError, match="line 2: 't1' could be"):
        read_protocol(trials, enroll, corpus=tmp_path / "data")


def test_problems_of_both_lists_come_together(write, touch):
    touch("a.wav")
    trials = write("trials", "al a.wav target\nbo a.wav imp\nal gone.wav imp\nbo gone.wav imp\n")
    expected = r"(?s)3 problems.*enroll, line 2: no such.*line 2: the model 'bo'.*line 3: no such file: 'gone"
    with pytest.raises(ListError, match=expected):
        read_protocol(trials, write("enroll", "al a.wav\nal lost.wav\n"))
    with pytest.raises(ListError, match="--enroll"):
        read_protocol(trials)


def test_speakers_in_both_training_and_trials(tmp_path, write, touch):
    enrolled, test, _ = touch("al/7/1.wav", "bo/8/1.wav", "cy/9/1.wav")
    trials = write("trials", "model,test,channel\nm,bo/8/1.wav,0\nm,cy/9/1.wav,0\n")
    protocol = read_protocol(trials, write("enroll", "model,path,speaker\nm,al/7/1.wav,di\n"))
    assert shared_speakers(["di", "bo", "8", "al", "m", "ed"], protocol) == ["bo", "di"]
    training = [Recording("1", enrolled, "renamed"), Recording("2", test, "other side", channel=1)]
    assert shared_speakers(training, protocol) == ["renamed"]


def test_shared_protocol(shared):
    speech = shared / "speech"
    protocol = read_protocol(speech / "read.trials.txt", speech / "read.enroll.tsv")
    assert (len(protocol.trials), protocol.trials.labels.sum()) == (1436 + 37969, 1436)
    assert shared_speakers(read_corpus(speech / "background.tsv"), protocol) == []
    assert len(shared_speakers(read_corpus(speech / "phone"), protocol)) == 40
    models, _ = model_speakers(protocol.trials)
    assert len(
        {(number, name.split("-")[0]) for number, name in zip(models, protocol.trials.models, strict=True)}
    ) == len(set(models))


@pytest.mark.parametrize("text", ["u1 al\nu2 bo\n", "speaker,path,id\nal,x.wav,u1\nbo,y.wav,u2\n"])
def test_ids_without_audio(text, write, tmp_path):
    speakers = read_speakers(write("labels", text))
    assert speakers == {"u1": "al", "u2": "bo"}
    corpus = [Recording(name, tmp_path / name, speaker) for name, speaker in speakers.items()]
    assert read_protocol(write("t", "u1 u2\n"), corpus=corpus).tests == corpus[1:]


def test_an_id_has_one_speaker(write):
    with pytest.raises(ListError, match="line 3: 'u1' has the speaker 'bo', but 'al' above"):
        read_speakers(write("utt2spk", "u1 al\nu1 al\nu1 bo\n"))
