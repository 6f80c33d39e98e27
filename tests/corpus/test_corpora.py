import pytest

from voxprint.corpus import Recording, read_corpus
from voxprint.errors import ListError


def labels(recordings):
    return [(r.path.name, r.speaker, r.session) for r in recordings]


def test_a_folder_passes_over_stray_files(tmp_path, touch):
    touch("b/1.WAV", "a/s1/2.flac", "a/s1/._2.flac", "a/s1/2.txt", ".DS_Store", "__MACOSX/a/2.wav", "README")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert labels(read_corpus(tmp_path)) == [("2.flac", "a", "s1"), ("1.WAV", "b", None)]


def test_wrapping_folders_are_no_speakers(tmp_path, touch):
    touch("Libri/dev/1/10/a.flac", "Libri/dev/2/20/b.flac")
    assert labels(read_corpus(tmp_path)) == [("a.flac", "1", "10"), ("b.flac", "2", "20")]
    touch("Libri/train/3/30/c.flac")
    with pytest.raises(ListError, match="too deep"):
        read_corpus(tmp_path)


def test_a_flat_folder_has_no_speakers(tmp_path, touch):
    touch("a.wav")
    assert labels(read_corpus(tmp_path, labelled=False)) == [("a.wav", "", None)]
    with pytest.raises(ListError, match="no speaker's folder"):
        read_corpus(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "path\tspeaker\nmy é/a.wav\t007\nb.wav\t7\n",
        "\ufeffVoices\r\n\r\nSpeaker ID;Notes;File Name\r\n007;x, y;my é\\a.wav\r\n;;\r\n7;;b.wav\r\n",
        "my e\u0301/a.wav 007\nb.wav 7\n",
        "007,my é/a.wav\n7,b.wav\n7,./b.wav\n",
    ],
)
def test_table_forms(text, write, touch):
    files = touch("my e\u0301/a.wav", "b.wav")
    assert [(r.path, r.speaker) for r in read_corpus(write("list", text))] == [
        (files[0], "007"),
        (files[1], "7"),
    ]


def test_common_voice(tmp_path, write, touch):
    touch("clips/1.mp3", "clips/2.mp3", "clips/3.mp3")
    text = 'client_id\tpath\tsentence\tsegment\nx\t1.mp3\t"Well\t\ny\t2.mp3\tno"\t\ny\t3.mp3\t"a" b "c"\t\n'
    assert labels(read_corpus(write("dev.tsv", text))) == [
        ("1.mp3", "x", None),
        ("2.mp3", "y", None),
        ("3.mp3", "y", None),
    ]
    with pytest.raises(ListError, match=r"validated\.tsv"):
        read_corpus(tmp_path)


def test_parts_of_one_file(write):
    call = write("call")
    text = "path;speaker;side;start;end;format\ncall;a;A;0,5;2;ULAW\ncall;b;b;;;wav\n"
    assert read_corpus(write("list", text)) == [
        Recording("call#channel=0&format=ulaw&start=0.5&end=2.0", call, "a", None, 0, "ulaw", 0.5, 2.0),
        Recording("call#channel=1", call, "b", channel=1),
    ]


def test_all_of_a_tables_problems_come_together(write, touch):
    touch("a.wav", "b.wav", "c.wav")
    text = "path,speaker,start,end\na.wav,al\n./a.wav,bo\ngone.wav,al\nb.wav,\nb.wav,al,3,2\nc.wav,Al\n"
    expected = (
        "5 problems.*3: .*speaker 'bo', but 'al' on line 2.*4: no such.*5: .*no speaker.*6: the end.*7: 'Al'"
    )
    with pytest.raises(ListError, match=f"(?s){expected}"):
        read_corpus(write("list", text))


def test_a_missing_column_is_named(write):
    with pytest.raises(ListError, match="no `speaker` column"):
        read_corpus(write("list", "path,who\na.wav,al\n"))


def test_kaldi(tmp_path, write, touch):
    plain, sphere, flac = touch("audio/my a.wav", "audio/b.sph", "audio/c d.flac")
    write(
        "data/train/wav.scp",
        f"a audio/my a.wav\nb /opt/sph2pipe -f wav -p -c 2 -t 10:20 {sphere} |\nc flac -c -d -s '{flac}'|\n",
    )
    write("data/train/segments", "u1 a 0.5 2\nu2 b 1 3\nu3 c 4 -1\n")
    write("data/train/utt2spk", "u3 z\nu1 x\nu2 y\n")
    assert read_corpus(tmp_path / "data/train") == [
        Recording("u1", plain, "x", "a", start=0.5, end=2),
        Recording("u2", sphere, "y", "b", channel=1, start=11, end=13),
        Recording("u3", flac, "z", "c", start=4),
    ]


@pytest.mark.parametrize(
    "command",
    [
        "touch ran |",
        "flac -cd a.flac | sox - -t wav - speed 2 |",
        "flac -cd --skip=9 a.flac |",
        "sph2pipe -s 1:9 a.flac |",
        "sox -r 8000 a.flac -t wav - |",
        "sox a.flac a.flac -t wav - |",
        "sox a.flac -t wav - trim 8000s |",
        "ffmpeg -i a.flac -af atempo=2 -f wav - |",
        "ffmpeg -ss 1 -i a.flac -ss 1 -f wav - |",
    ],
)
def test_other_commands_are_refused(command, tmp_path, write, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("a.flac")
    write("utt2spk", "u x\nv x\n")
    with pytest.raises(ListError, match=r"wav\.scp, line 2: .* never run"):
        read_corpus(write("wav.scp", f"u a.flac\nv {command}\n"))
    assert not (tmp_path / "ran").exists()


def test_kaldi_files_must_agree(tmp_path, write, touch):
    touch("a.wav", "b.wav")
    write("wav.scp", "u a.wav\nv b.wav\n")
    write("utt2spk", "u x\nw x\nu y\n")
    with pytest.raises(
        ListError, match=r"(?s)3 problems.*'w' is not in wav.*already on line 1.*'v' has no speaker"
    ):
        read_corpus(tmp_path)


def test_shared_corpora(shared):
    def described(source):
        return {(r.path, r.speaker, r.session) for r in read_corpus(shared / "speech" / source)}

    assert described("background") == described("background.tsv")
    with pytest.raises(ListError, match=r"(?s)^38 problems.*wav\.scp, line 1: .* never run"):
        read_corpus(shared / "formats/public/kaldi-data-dir")


@pytest.mark.parametrize("slip", ["AL", "al.", "\N{FULLWIDTH LATIN SMALL LETTER A}l"])
def test_a_slip_makes_no_second_speaker(slip, write, touch):
    touch("a.wav", "b.wav")
    with pytest.raises(ListError, match=r"line 3: .* differs from 'al' on line 2"):
        read_corpus(write("list", f"path,speaker\na.wav,al\nb.wav,{slip}\n"))


@pytest.mark.parametrize(
    ("command", "part"),
    [
        ("sox -t flac 'a b.flac' -t wav -r 16k -b 16 - channels 1 |", {}),
        ("sox 'a b.flac' -t wav - remix 2 trim 1.5 2 |", {"channel": 1, "start": 1.5, "end": 3.5}),
        ("ffmpeg -v 8 -i 'a b.flac' -f wav -acodec pcm_s16le -|", {}),
        ("/bin/ffmpeg -ss 0:01 -i 'a b.flac' -t 2 -ar 8000 -ac 1 -f wav pipe:1 |", {"start": 1, "end": 3}),
        ("sph2pipe -f wav -c 2 'a b.flac' | sox -t wav - -r 16000 -t wav - remix 1 |", {"channel": 1}),
        ("cat 'a b.flac' |", {}),
    ],
)
def test_the_file_behind_a_plain_command_is_read(command, part, write):
    audio = write("a b.flac")
    write("utt2spk", "u x\n")
    assert read_corpus(write("wav.scp", f"u {command}\n")) == [Recording("u", audio, "x", **part)]


def test_segments_count_channels_after_the_pipe(tmp_path, write):
    write("a.sph")
    write("wav.scp", "r sph2pipe -f wav -c 2 a.sph |\n")
    write("utt2spk", "u x\n")
    write("spk2gender", "x f\n")
    write("segments", "u r 0 1 0\n")
    assert [(r.channel, r.sex) for r in read_corpus(tmp_path)] == [(1, "f")]


def test_files_that_are_passed_over_are_counted_and_named(tmp_path, touch, caplog):
    touch("al/1.wav", "al/1.txt", "LICENSE", *(f"bo/{n}.xyz" for n in range(7)), "cy/take")
    assert labels(read_corpus(tmp_path)) == [("1.wav", "al", None)]
    assert (
        "passed over 8 file(s) with no audio suffix, such as 'bo/6.xyz', 'cy/take', 'bo/0.xyz'" in caplog.text
    )


@pytest.mark.parametrize("above", ["", "TIMIT/TRAIN/"])
def test_timits_dialects_are_no_speakers(above, tmp_path, touch, caplog):
    touch(*(f"{above}{name}" for name in ("DR1/FABC0/SA1.WAV", "DR1/FABC0/SA1.PHN", "DR2/MXYZ0/SA1.WAV")))
    assert labels(read_corpus(tmp_path)) == [("SA1.WAV", "FABC0", None), ("SA1.WAV", "MXYZ0", None)]
    assert not caplog.messages


@pytest.mark.parametrize(
    ("folders", "doubted"),
    [
        (["female/ann", "male/bo"], True),
        (["north/spk01", "south/spk02"], True),
        ([f"{'ab'[n % 2]}/name{n}" for n in range(12)], True),
        ([f"{speaker}/call{n}" for speaker in "ab" for n in range(12)], False),
        (["david/1", "eve/2"], False),
    ],
)
def test_a_doubt_about_the_speakers_folder_is_named(folders, doubted, tmp_path, touch, caplog):
    touch(*(f"{folder}/1.wav" for folder in folders))
    read_corpus(tmp_path)
    assert ("is taken for a speaker" in caplog.text) == doubted


def test_librispeech_gives_the_sexes(tmp_path, write, touch):
    touch("Libri/dev/1/10/a.flac", "Libri/dev/2/20/b.flac")
    write("Libri/SPEAKERS.TXT", ";ID |SEX| SUBSET\n1   | F | dev\n2   | M | dev\n")
    for folder in ("", "Libri", "Libri/dev"):
        assert [r.sex for r in read_corpus(tmp_path / folder)] == ["f", "m"]


@pytest.mark.parametrize("line", ["x\tf", "x,f", "x;F;", '"x"\t"female"', "x | F | dev, clean", "x f note"])
def test_sexes_from_a_spreadsheet(line, tmp_path, write, touch):
    touch("x/1.wav", "Lee,J/1.wav")
    write("spk2gender", f"Lee,J m\n{line}\n")
    assert [r.sex for r in read_corpus(tmp_path)] == ["m", "f"]


def test_sexes_of_none_of_the_speakers_are_pointed_out(tmp_path, write, touch, caplog):
    touch("x/1.wav")
    write("spk2gender", "f x\n")
    assert [r.sex for r in read_corpus(tmp_path)] == [None]
    assert "spk2gender: gives the sex of none" in caplog.text


@pytest.mark.parametrize(("line", "cause"), [("u\tx\tnote", "more than the speaker"), ("u,x", "is one word")])
def test_utt2spk_has_two_cells(line, cause, write):
    write("a.wav")
    write("wav.scp", "u a.wav\n")
    with pytest.raises(ListError, match=f"utt2spk, line 1: .*{cause}"):
        read_corpus(write("utt2spk", line))


@pytest.mark.parametrize(
    ("text", "cause"), [("u,r,0,1\n", ", line 1: .* one word"), ("", ": has no entries")]
)
def test_segments_without_an_entry_are_one_fault(text, cause, write):
    write("a.wav")
    write("wav.scp", "r a.wav\n")
    write("utt2spk", "u x\n")
    with pytest.raises(ListError, match=f"^.*segments{cause}.*$"):
        read_corpus(write("segments", text))
