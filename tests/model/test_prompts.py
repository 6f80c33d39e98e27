import numpy as np
import pytest
import soundfile
from scipy.signal import butter, lfilter
from systems import one_at_a_time, protocol_of
from voices import RATE, clip

import voxprint
from voxprint import Audio
from voxprint.audio import read_audio
from voxprint.features.utterance import Utterance


def call(speech, seed, gain=1.0):
    """The prompt, through a line of this call's own, and then the caller."""
    rng = np.random.default_rng(seed)
    prompt = np.r_[np.zeros(rng.integers(RATE // 2)), clip("ljspeech-test")[: 2 * RATE]]
    prompt = lfilter(*butter(2, [rng.uniform(100, 400), 7000], "band", fs=RATE), prompt)
    samples = np.r_[gain * prompt * speech.std() / prompt.std(), speech]
    return Audio(samples + rng.normal(0, speech.std() / 300, len(samples)), RATE)


def takes(count=3):
    return [clip("john-enroll")[3 * n * RATE : 3 * (n + 1) * RATE] for n in range(count)]


@pytest.mark.parametrize("rate", [8000, 11025, 16000])
@pytest.mark.parametrize("gain", [1, 0.2])
def test_a_prompt_in_several_takes_is_not_enrolled(model, rate, gain):
    first, plain, last = takes()
    calls = [call(first, 1, gain), Audio(plain, RATE), call(last, 2, gain)]
    prompted = model.enroll([read_audio(audio, rate=rate) for audio in calls])
    clean = model.enroll([read_audio(Audio(take, RATE), rate=rate) for take in takes()])
    assert prompted.speech_seconds == pytest.approx(clean.speech_seconds, abs=0.3)


def test_a_store_keeps_a_greeting_that_others_enrolled_out_of_a_voiceprint(model, tmp_path):
    """The greeting is in the caller's own voice here, so that no check for a second voice can find it."""
    greeting, speech = clip("john-test")[: 3 * RATE], clip("john-enroll")[: 8 * RATE]
    greeted = Audio(np.r_[greeting, speech], RATE)
    plain, alone = model.enroll(Audio(speech, RATE)), model.enroll(greeted)
    with voxprint.Store(tmp_path / "store.db") as store:
        store.enroll("first", Audio(np.r_[greeting, clip("john-test2")], RATE))
        stored = store.enroll("second", greeted).voiceprint
        again = store.enroll("second again", greeted).voiceprint
    assert alone.speech_seconds > plain.speech_seconds + 1.5
    assert stored.speech_seconds == pytest.approx(plain.speech_seconds, abs=0.5)
    assert again.speech_seconds == alone.speech_seconds  # the same recording is no greeting


def test_a_long_recording_enrolled_again_stays_whole(model):
    """A population keeps only the ends of so long a recording, which must not pass for a greeting."""
    long = Audio(np.concatenate([clip(f"john-{name}") for name in ("enroll", "test", "test2")]), RATE)
    first = model.enroll(long)
    assert first.compact_fingerprint != first.fingerprint
    assert model.enroll(long, others=[first]) == first


def test_a_speakers_own_recordings_stay_whole(model):
    speech, noise = clip("john-enroll"), np.random.default_rng(0).normal(0, 0.01, 3 * RATE)
    for group in (takes(), [take + noise for take in takes()]):
        apart = sum(model.enroll(Audio(take, RATE)).speech_seconds for take in group)
        assert model.enroll([Audio(take, RATE) for take in group]).speech_seconds == pytest.approx(
            apart, abs=0.03
        )
    once = model.enroll(Audio(speech, RATE)).speech_seconds
    assert model.enroll([Audio(speech, RATE), Audio(speech / 2, RATE)]).speech_seconds == once
    with_nothing = [Audio(samples, RATE) for samples in (speech, speech[:10], np.zeros(RATE))]
    assert model.enroll(with_nothing).speech_seconds == once


def test_overlapping_parts_of_a_recording_lose_no_speech(model):
    speech = clip("john-enroll")[: 7 * RATE]
    parts = model.enroll([Audio(speech[: 5 * RATE], RATE), Audio(speech[2 * RATE :], RATE)])
    assert parts.speech_seconds > model.enroll(Audio(speech, RATE)).speech_seconds - 0.3


def test_a_shared_prompt_lets_no_stranger_in_through_the_library_or_a_list(model, tmp_path, monkeypatch):
    calls = [call(take, seed) for seed, take in enumerate([*takes(), clip("cori-test")[: 2 * RATE]])]
    *enrolment, stranger = paths = [tmp_path / f"{number}.wav" for number in range(4)]
    for path, audio in zip(paths, calls, strict=True):
        soundfile.write(path, audio.samples / 2, RATE)
    decision = model.verify(model.enroll(enrolment), stranger)
    assert not decision
    for cache in (None, tmp_path / "cache"):
        llrs = voxprint.score(model, protocol_of([enrolment], [stranger]), jobs=1, cache=cache)
        assert llrs == pytest.approx([decision.llr], abs=1e-3)
    # With nothing cut and no search for a second voice, the prompt does lift the stranger.
    monkeypatch.setattr(Utterance, "without", lambda self, *_: self)
    monkeypatch.setattr("voxprint.model.takes.split_voices", lambda *_: None)
    assert model.verify(model.enroll(enrolment), stranger).llr > decision.llr + 3


def test_a_list_finds_the_one_enrolment_among_many_that_shares_a_prompt(model, tmp_path):
    others = [Audio(clip("john-enroll")[n * RATE :][: 4 * RATE], RATE) for n in range(12)]
    sounds = [*others, call(clip("john-test"), 1), call(clip("cori-test"), 2)]
    *enrolments, test = paths = [tmp_path / f"{number}.wav" for number in range(len(sounds))]
    for path, audio in zip(paths, sounds, strict=True):
        soundfile.write(path, audio.samples / 2, RATE)
    protocol = protocol_of([[each] for each in enrolments], [test])
    assert voxprint.score(model, protocol, jobs=1) == pytest.approx(one_at_a_time(model, protocol), abs=1e-3)


def test_a_take_that_is_only_a_prompt_is_left_out(model):
    first, second, third = takes()
    voiceprint = model.enroll([call(first, 1), call(second, 2), call(third[:12_000], 5)])
    [warning] = voiceprint.notes
    assert "without its repeated sound" in warning


def test_a_greeting_far_longer_than_the_takes_is_not_enrolled(model):
    greeting = clip("ljspeech-enroll")
    prompted = model.enroll([Audio(np.r_[greeting, take], RATE) for take in takes()])
    clean = model.enroll([Audio(take, RATE) for take in takes()])
    assert prompted.speech_seconds == pytest.approx(clean.speech_seconds, abs=1)


def test_a_prompted_take_given_twice_is_kept_once_without_its_prompt(model):
    first, second = (call(take, seed) for seed, take in enumerate(takes(2)))
    twice = model.enroll([first, first, second])
    assert twice.speech_seconds == pytest.approx(model.enroll([first, second]).speech_seconds, abs=0.3)
    assert twice.notes == ()
