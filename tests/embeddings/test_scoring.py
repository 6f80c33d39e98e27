"""Outside embeddings through the back ends, against the textbook formulas."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import voxprint
from voxprint import Embeddings, score_embeddings
from voxprint.calibration.roc import equal_error_rate
from voxprint.cli import main

SIZE, TAKES = 24, 6
NOISE = (
    np.linalg.qr(np.random.default_rng(0).normal(size=(SIZE, SIZE)))[0] * np.r_[6, 5, 4, [0.6] * 21][:, None]
)


def people(prefix, count, seed):
    """All share an offset, and three directions vary far more within a speaker than the rest."""
    random = np.random.default_rng(seed)
    vectors = 3 + random.normal(size=(count, 1, SIZE)) + random.normal(size=(count, TAKES, SIZE)) @ NOISE
    speakers = [f"{prefix}{number // TAKES}" for number in range(count * TAKES)]
    ids = [f"{speaker}/{number % TAKES}.wav" for number, speaker in enumerate(speakers)]
    return Embeddings(ids, vectors.reshape(-1, SIZE), speakers)


TRAIN, TEST = people("t", 120, 1), people("s", 20, 2)
TAKES_OF = TEST.vectors.reshape(20, TAKES, SIZE)


@pytest.fixture(autouse=True)
def lists(monkeypatch, tmp_path):
    """Each speaker enrols on takes 0 and 1, and is tried against everyone's other takes."""
    monkeypatch.chdir(tmp_path)
    Path("enroll").write_text("".join(f"s{n} s{n}/0.wav s{n}/1.wav\n" for n in range(20)))
    pairs = [(m, n, take) for m in range(20) for n in range(20) for take in range(2, TAKES)]
    Path("trials").write_text("".join(f"s{m} s{n}/{t}.wav {'non' * (m != n)}target\n" for m, n, t in pairs))


def scores(embeddings=TEST, **options):
    return score_embeddings(embeddings, "trials", "enroll", **options)


def cosines(one, other):
    return one @ other.T / np.outer(np.linalg.norm(one, axis=1), np.linalg.norm(other, axis=1))


def test_without_training_a_score_is_the_cosine_with_the_models_mean():
    expected = cosines(TAKES_OF[:, :2].mean(axis=1), TAKES_OF[:, 2:].reshape(-1, SIZE))
    assert scores().values == pytest.approx(expected.ravel(), abs=1e-5)


@pytest.mark.parametrize(("norm", "top"), [("z", 0), ("t", 0), ("s", 0), ("s", 30)])
def test_normalisation_uses_the_training_speakers_means(norm, top):
    centre = TRAIN.vectors.mean(axis=0)
    models, tests = TAKES_OF[:, :2].mean(axis=1) - centre, TAKES_OF[:, 2:].reshape(-1, SIZE) - centre
    cohort = TRAIN.vectors.reshape(-1, TAKES, SIZE).mean(axis=1) - centre

    def standardised(side, other):
        highest = np.sort(cosines(side, cohort))[:, -top:]
        return (cosines(side, other) - highest.mean(axis=1)[:, None]) / highest.std(axis=1)[:, None]

    z, t = standardised(models, tests), standardised(tests, models).T
    expected = {"z": z, "t": t, "s": (z + t) / 2}[norm]
    assert scores(train=TRAIN, norm=norm, top=top).values == pytest.approx(expected.ravel(), abs=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"nap": 3},
        {"wccn": True},
        {"backend": "plda"},
        {"backend": "plda", "nap": 3, "dimensions": 16, "norm": "s"},
    ],
    ids=str,
)
def test_each_trained_back_end_overcomes_the_nuisance(options):
    plain, trained = scores(train=TRAIN), scores(train=TRAIN, **options)
    assert equal_error_rate(trained.values, trained.labels) < equal_error_rate(plain.values, plain.labels) / 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("blank", [np.nan, 0])
def test_a_blank_vector_leaves_its_trials_undecided_and_the_rest_alone(blank):
    vectors, training = TAKES_OF.copy(), TRAIN.vectors.copy()
    vectors[0, :2] = vectors[1, 0] = vectors[2, 2] = training[0] = blank
    blanked = replace(TEST, vectors=vectors.reshape(-1, SIZE))
    found = scores(blanked, train=replace(TRAIN, vectors=training), backend="plda", norm="s")
    undecided = np.zeros((20, 20, 4), bool)
    undecided[0] = undecided[:, 2, 0] = True
    assert np.array_equal(np.isneginf(found.values), undecided.ravel())
    assert np.isfinite(found.values[~undecided.ravel()]).all()


def test_training_on_the_tested_vectors_is_pointed_out(caplog):
    scores(train=TRAIN)
    assert not caplog.text
    scores(train=replace(TEST, ids=[f"renamed{number}" for number in range(120)]))
    assert "120 of the lists' recordings trained the back end" in caplog.text


def run(capsys, arguments):
    with pytest.raises(SystemExit) as stop:
        main(["score", "-o", "scores.txt", *arguments.split()])
    return stop.value.code, *capsys.readouterr()


def test_the_command_takes_kaldi_files_and_pairs_of_recordings(capsys):
    TEST.save("test.ark"), TRAIN.save("train.ark")
    Path("utt2spk").write_text("".join(f"{name} {name.split('/')[0]}\n" for name in TRAIN.ids))
    Path("pairs").write_text("1 s0/0.wav s0/1.wav\n0 s0/0.wav s1/1.wav\n")
    options = "--train train.ark --train-speakers utt2spk --backend plda --json"
    status, out, _ = run(capsys, f"pairs --embeddings test.ark {options}")
    assert (status, json.loads(out)) == (0, {"trials": 2, "undecided": 0, "threshold": None})
    expected = score_embeddings(TEST, "pairs", train=TRAIN, backend="plda").values
    assert voxprint.corpus.read_scores("scores.txt", "pairs").values == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--embeddings test.npz --backend plda", "with --train"),
        ("--embeddings test.npz --train train.ark --wccn", "--train-speakers"),
        ("--embeddings test.npz --train train.ark --train-speakers utt2spk", "719 vectors have no speaker"),
        ("--embeddings test.npz --train short.npz", "one extractor"),
        ("--embeddings test.npz --train train.npz --nap 24", "leaves nothing"),
        ("--embeddings test.npz --train train.npz --top 20", "needs a kind"),
        ("--embeddings test.npz --embeddings test.npz", "more than one vector"),
        ("--embeddings train.npz", "'s0/0.wav'"),
        ("--embeddings test.npz --raw", "--raw is for audio"),
        ("--backend plda", "needs --embeddings"),
    ],
)
def test_mistakes_are_named_and_write_nothing(capsys, options, cause):
    TEST.save("test.npz"), TRAIN.save("train.npz"), TRAIN.save("train.ark")
    replace(TRAIN, vectors=TRAIN.vectors[:, :8]).save("short.npz")
    Path("utt2spk").write_text("t0/0.wav t0\n")
    status, _, err = run(capsys, f"trials --enroll enroll {options}")
    assert (status, Path("scores.txt").exists()) == (2, False)
    assert cause in err


def test_a_spoof_is_written_but_is_no_nontarget(capsys):
    Path("key").write_text("s0 s0/2.wav target\ns0 s0/3.wav spoof\ns0 s1/2.wav nontarget\n")
    TEST.save("test.npz")
    run(capsys, "key --enroll enroll --embeddings test.npz")
    target, spoof, nontarget = np.loadtxt("scores.txt", usecols=2)
    found = score_embeddings(TEST, "key", "enroll")
    assert (found.values.tolist(), found.labels.tolist()) == ([target, nontarget], [True, False])
    assert found.spoofs.tolist() == [spoof]
