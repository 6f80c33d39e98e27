import numpy as np
import pytest
import soundfile
from scipy.signal import butter, lfilter
from systems import protocol_of
from voices import RATE, clip

import voxprint
from voxprint import Audio
from voxprint.audio import read_audio
from voxprint.features import prompts


def call(speech, seed, gain=1.0):
    """The prompt, through a line of this call's own, and then the caller."""
    rng = np.random.default_rng(seed)
    prompt = np.r_[np.zeros(rng.integers(RATE // 2)), clip("ljspeech-test")[: 2 * RATE]]
    prompt = lfilter(*butter(2, [rng.uniform(100, 400), 7000], "band", fs=RATE), prompt)
    samples = np.r_[gain * prompt * speech.std() / prompt.std(), speech]
    return Audio(samples + rng.normal(0, speech.std() / 300, len(samples)), RATE)


def seconds_cut(recordings, rate=RATE):
    sounds = [read_audio(one, rate=rate) for one in recordings]
    found = prompts.find_prompts([prompts.opening(sound) for sound in sounds])
    return [
        old.seconds - prompts.without(old, spans).seconds for old, spans in zip(sounds, found, strict=True)
    ]


def takes(count=3):
    return [clip("john-enroll")[3 * n * RATE : 3 * (n + 1) * RATE] for n in range(count)]


@pytest.mark.parametrize("rate", [8000, 11025, 16000])
@pytest.mark.parametrize("gain", [1, 0.2])
def test_a_prompt_is_cut_from_the_recordings_that_have_it(rate, gain):
    first, plain, last = takes()
    cut = seconds_cut([call(first, 1, gain), Audio(plain, RATE), call(last, 2, gain)], rate)
    assert cut == pytest.approx([2.1, 0, 2.1], abs=0.3)
    assert cut[1] == 0


def test_a_speakers_own_recordings_stay_whole():
    speech, noise = clip("john-enroll"), np.random.default_rng(0).normal(0, 0.01, 3 * RATE)
    groups = {
        "different": takes(),
        "given twice": [speech, speech / 2],
        "overlapping": [speech[: 5 * RATE], speech[2 * RATE : 7 * RATE]],
        "in one noise": [take + noise for take in takes()],
        "empty or silent": [speech, speech[:10], np.zeros(RATE)],
    }
    for name, group in groups.items():
        assert not any(seconds_cut([Audio(samples, RATE) for samples in group])), name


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
    monkeypatch.setattr(prompts, "NEIGHBOURS", 0)
    assert model.verify(model.enroll(enrolment), stranger).llr > decision.llr + 3


def test_a_refusal_says_that_the_prompt_was_cut(model):
    first, second, third = takes()
    with pytest.raises(voxprint.NoSpeechError, match="without its prompt"):
        model.enroll([call(first, 1), call(second, 2), call(third[:12_000], 5)])
