import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
from msgspec import structs
from systems import one_at_a_time, protocol_of
from voices import RATE, VOICES, clip

import voxprint
from voxprint.evaluation import batch


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr(batch, "ENROLMENTS_PER_TASK", 2)
    monkeypatch.setattr(batch, "TESTS_PER_TASK", 3)


@pytest.fixture
def protocol(examples, tmp_path):
    """Both bands on both sides, an enrolment of two files, and files with several uses."""
    calls = [tmp_path / f"{voice}.wav" for voice in VOICES]
    for voice, path in zip(VOICES, calls, strict=True):
        soundfile.write(path, soxr.resample(clip(f"{voice}-test2"), RATE, 8000), 8000)
    tests = [examples / f"{voice}-test.ogg" for voice in VOICES]
    enrolments = [
        [examples / "cori-enroll.ogg"],
        calls[1:2],
        [examples / "john-enroll.ogg", tests[1]],
        calls[:1],
        tests[2:],
    ]
    return protocol_of(enrolments, [*tests, *calls, examples / "john-test2.ogg"])


@pytest.mark.parametrize("name", ["model", "other_model"])
@pytest.mark.parametrize("rows", [slice(None), [3, 30, 3, 17]], ids=["every pair", "few and repeated"])
def test_a_list_gets_the_scores_of_verify_in_its_own_order(request, protocol, name, rows):
    model, trials = request.getfixturevalue(name), protocol.trials
    trials = replace(trials, model_index=trials.model_index[rows], test_index=trials.test_index[rows])
    protocol = replace(protocol, trials=trials)
    np.testing.assert_allclose(
        voxprint.score(model, protocol, jobs=1), one_at_a_time(model, protocol), atol=1e-3
    )


def test_each_recording_is_decoded_once_and_again_only_to_be_cut(model, protocol, monkeypatch, tmp_path):
    reads, read = Counter(), voxprint.Recording.read
    monkeypatch.setattr(
        voxprint.Recording, "read", lambda self, rate: reads.update([self.path]) or read(self, rate)
    )
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    llrs = voxprint.score(model, protocol, jobs=1)
    # Samples are neither cached nor held, so a test that shares an enrolment's sound is read again to cut it.
    cut = {protocol.tests[test].path for test in protocol.trials.test_index[llrs == -np.inf]}
    assert [reads.pop(path) for path in cut] == [2] * 5
    assert list(reads.values()) == [1] * 4
    assert not any((tmp_path / "home").rglob("*.*"))


def test_a_kept_cache_follows_its_files_and_model(model, other_model, protocol, tmp_path):
    before = voxprint.score(model, protocol, jobs=1, cache=tmp_path / "cache")
    shutil.copy(tmp_path / "john.wav", tmp_path / "cori.wav")
    for each in (other_model, model):
        after = voxprint.score(each, protocol, jobs=1, cache=tmp_path / "cache")
        np.testing.assert_allclose(after, one_at_a_time(each, protocol), atol=1e-3)
    decided = np.isfinite(before) & np.isfinite(after)
    assert np.abs(after[decided] - before[decided]).max() > 1


def test_silence_on_either_side_is_undecided_and_named(model, examples, tmp_path, caplog):
    soundfile.write(silent := tmp_path / "silent.wav", np.zeros(2 * RATE), RATE)
    john, test = examples / "john-enroll.ogg", examples / "john-test.ogg"
    protocol = protocol_of([[john], [silent], [silent, john]], [silent, test])
    llrs = np.empty((3, 2))
    llrs[protocol.trials.model_index, protocol.trials.test_index] = voxprint.score(model, protocol, jobs=1)
    llr = model.verify(model.enroll(john), test).llr
    np.testing.assert_allclose(llrs, [[-np.inf, llr], [-np.inf, -np.inf], [-np.inf, llr]], atol=1e-3)
    assert caplog.text.count("silent.wav") == 1
    assert voxprint.score(model, protocol_of([[silent]], [test]), jobs=1).tolist() == [-np.inf]


def test_a_test_with_enough_speech_in_one_band_only_is_decided_as_verify_decides(
    model, examples, monkeypatch, tmp_path
):
    soundfile.write(call := tmp_path / "call.wav", soxr.resample(clip("john-enroll"), RATE, 8000), 8000)
    protocol = protocol_of([[examples / "john-enroll.ogg"], [call]], [examples / "cori-test.ogg"])
    expected, sound = one_at_a_time(model, protocol), protocol.tests[0].read(RATE)
    seconds = [model.pipeline.extract(sound, band).seconds for band in ("wide", "narrow")]
    strict = structs.replace(
        model.recipe, vad=structs.replace(model.recipe.vad, min_seconds=np.mean(seconds))
    )
    monkeypatch.setattr(model.pipeline, "recipe", strict)
    expected[protocol.trials.model_index == np.argmin(seconds)] = -np.inf
    np.testing.assert_allclose(voxprint.score(model, protocol, jobs=1), expected, atol=1e-3)


def test_a_file_that_cannot_be_decoded_stops_the_run(model, examples, tmp_path):
    (corrupt := tmp_path / "corrupt.wav").write_bytes(b"not audio" * 50)
    with pytest.raises(voxprint.AudioError, match=r"corrupt\.wav"):
        voxprint.score(model, protocol_of([[examples / "john-enroll.ogg"]], [corrupt]), jobs=1)


def test_raw_scores_are_the_weighted_sum_of_each_systems_own(model, examples, tmp_path):
    soundfile.write(call := tmp_path / "call.wav", soxr.resample(clip("john-test2"), RATE, 8000), 8000)
    protocol = protocol_of([[examples / "john-enroll.ogg"]], [examples / "john-test.ogg", call])
    order = np.argsort(protocol.trials.test_index)
    own = {name: voxprint.score(model, protocol, system=name, jobs=1)[order] for name in model.recipe.systems}
    expected = [
        sum(weight * own[name][test] for name, weight in model.calibrations[band].fusion.items())
        for test, band in enumerate(["wide", "narrow"])
    ]
    assert voxprint.score(model, protocol, raw=True, jobs=1)[order] == pytest.approx(expected)
    assert all(own[name][1] == -np.inf for name in model.recipe.of_band("wide"))
    assert all(np.isfinite(own[name]).all() for name in model.recipe.of_band("narrow"))


@pytest.mark.parametrize("cached", [False, True])
def test_recordings_that_trained_the_model_are_counted_under_any_name(
    other_model, corpus, examples, tmp_path, caplog, cached
):
    options = {"jobs": 1, "cache": tmp_path / "cache" if cached else None}
    unheard = [examples / "john-enroll.ogg"], examples / "cori-test.ogg"
    voxprint.score(other_model, protocol_of([unheard[0]], [unheard[1]]), **options)
    assert "trained the model" not in caplog.text
    first, second = sorted(corpus.rglob("*.wav"))[:2]
    renamed = shutil.copy(second, tmp_path / "renamed.wav")
    voxprint.score(other_model, protocol_of([unheard[0], [first]], [unheard[1], renamed]), **options)
    assert "2 of these recordings trained the model" in caplog.text
