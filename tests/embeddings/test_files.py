"""Kaldi's formats are checked in both directions against kaldiio."""

import kaldiio
import numpy as np
import pytest

from voxprint import VoxprintError
from voxprint.embeddings import Embeddings, read_embeddings

IDS = ["ann/1.wav", "語-2", "007"]
VECTORS = np.random.default_rng(0).normal(size=(3, 5)).astype(np.float32)
BY_ID = dict(zip(IDS, VECTORS, strict=True))


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def assert_holds_the_vectors(*paths):
    found = read_embeddings(*paths)
    assert found.ids == IDS
    assert found.vectors == pytest.approx(VECTORS)


def test_kaldiio_and_numpy_read_what_is_written():
    for name in ("x.ark", "x.npz"):
        Embeddings(IDS, VECTORS, ["ann", "bo", "bo"]).save(name)
    ids, vectors = zip(*kaldiio.load_ark("x.ark"), strict=True)
    with np.load("x.npz") as archive:
        assert list(ids) == archive["ids"].tolist() == IDS
        assert np.array_equal(vectors, VECTORS)
        assert np.array_equal(archive["vectors"], VECTORS)
    assert read_embeddings("x.npz").speakers == ["ann", "bo", "bo"]


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("form", [np.asarray, np.float64, np.atleast_2d], ids=["floats", "doubles", "rows"])
def test_what_kaldiio_writes_is_read(form, text):
    kaldiio.save_ark("x.ark", {name: form(vector) for name, vector in BY_ID.items()}, scp="x.scp", text=text)
    assert_holds_the_vectors("x.ark")
    assert_holds_the_vectors("x.scp")


def test_an_index_finds_its_archive_after_both_have_moved(tmp_path):
    (tmp_path / "old").mkdir()
    kaldiio.save_ark(str(tmp_path / "old/x.ark"), BY_ID, scp="old/x.scp")
    (tmp_path / "old").rename("new")
    assert_holds_the_vectors("new/x.scp")


def test_files_with_an_array_for_each_id_are_read_and_joined():
    np.savez("a.npz", **{IDS[0]: VECTORS[:1]})
    np.savez_compressed("b.npz", **{name: BY_ID[name] for name in IDS[1:]})
    assert_holds_the_vectors("a.npz", "b.npz")


@pytest.mark.parametrize(("name", "cause"), [("x.ark", "my call"), ("x.scp", "End the name in")])
def test_a_file_that_could_not_be_read_back_is_not_written(tmp_path, name, cause):
    with pytest.raises(VoxprintError, match=cause):
        Embeddings(["my call"], VECTORS[:1]).save(name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"ids": np.array(IDS, object), "vectors": VECTORS}, "Object arrays"),
        ({"ids": IDS[:2], "vectors": VECTORS}, "do not pair up"),
        ({"ids": ["a", "b", "a"], "vectors": VECTORS}, "more than one vector"),
        ({"ids": IDS, "vectors": VECTORS[0]}, "one row a recording"),
        ({"a": [1, np.inf]}, "not finite"),
        ({"a": [1, 2], "b": [1, 2, 3]}, "3 numbers"),
        ({"embeddings": VECTORS, "names": IDS}, "`ids` and `vectors`"),
    ],
)
def test_a_faulty_npz_is_refused_by_name(arrays, cause):
    np.savez("x.npz", **arrays)
    with pytest.raises(VoxprintError, match=f"x.npz: .*{cause}"):
        read_embeddings("x.npz")


def test_faulty_kaldi_files_are_refused_and_no_command_runs(tmp_path):
    kaldiio.save_ark("frames.ark", {"a": VECTORS})
    kaldiio.save_ark("whole.ark", BY_ID)
    (tmp_path / "short.ark").write_bytes((tmp_path / "whole.ark").read_bytes()[:-3])
    (tmp_path / "pipe.scp").write_text("a touch ran |\n")
    (tmp_path / "lost.scp").write_text("a lost.ark:2\n")
    (tmp_path / "empty.ark").touch()
    for name, cause in {
        "frames.ark": "matrices of frames",
        "short.ark": "cut short",
        "pipe.scp": "line 1 is not",
        "lost.scp": "lost.ark is missing",
        "empty.ark": "empty",
        "none.ark": "No such file",
    }.items():
        with pytest.raises(VoxprintError, match=f"{name}: .*{cause}"):
            read_embeddings(name)
    assert not (tmp_path / "ran").exists()


def test_a_text_archive_from_an_editor_is_read(tmp_path):
    text = "".join(f"{name}\t[ {' '.join(map(str, vector))} ]\r\n" for name, vector in BY_ID.items())
    (tmp_path / "x.txt").write_bytes(text.encode("utf-8-sig"))
    assert_holds_the_vectors("x.txt")
