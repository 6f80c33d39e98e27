"""What must not change a score."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
import soxr
from voices import RATE, clip

from voxprint import Audio, Model, Voiceprint


@pytest.fixture(scope="module", params=["model", "other_model"])
def scorer(request):
    return request.getfixturevalue(request.param)


def encoded(samples, subtype, container="WAV"):
    soundfile.write(wire := io.BytesIO(), samples, RATE, subtype, format=container)
    return wire.getvalue()


def room(name):
    """With a noise floor, as any microphone has."""
    samples = 0.7 * clip(name)
    return samples + np.random.default_rng(0).normal(0, 3e-4, len(samples)).astype(np.float32)


# Each with the most that it may move a score, as a share of the gap between the speaker and an impostor.
EXACT, CLOSE, LOSSY = 1e-3, 0.02, 0.2
CHANGES = {
    "quiet": (lambda x: Audio(x * 0.0123, RATE), EXACT),
    "very quiet": (lambda x: Audio(x * 1e-8, RATE), EXACT),
    "on the scale of integers": (lambda x: Audio(x * 32768.0, RATE), EXACT),
    "inverted": (lambda x: Audio(-x, RATE), EXACT),
    "offset": (lambda x: Audio(x + 0.1, RATE), CLOSE),
    "padded": (lambda x: Audio(np.pad(x, (12_345, 3 * RATE)), RATE), CLOSE),
    "padded past a stretch": (lambda x: Audio(np.pad(x, (70 * RATE + 1, 0)), RATE), CLOSE),
    "double precision": (lambda x: Audio(x.astype(float), RATE), EXACT),
    "strided": (lambda x: Audio(x.repeat(2)[::2], RATE), EXACT),
    "two equal channels": (lambda x: Audio(np.column_stack([x, x]), RATE), EXACT),
    "float file": (lambda x: encoded(x, "FLOAT"), EXACT),
    "24-bit flac": (lambda x: encoded(x, "PCM_24", "FLAC"), EXACT),
    "16-bit file": (lambda x: encoded(x, "PCM_16"), CLOSE),
    "16-bit array": (lambda x: Audio(np.rint(x * 32767).astype(np.int16), RATE), CLOSE),
    "44.1 kHz": (lambda x: Audio(soxr.resample(x, RATE, 44100), 44100), 2 * CLOSE),
    "48 kHz": (lambda x: Audio(soxr.resample(x, RATE, 48000), 48000), 2 * CLOSE),
    "mu-law": (lambda x: encoded(x, "ULAW"), LOSSY),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_form_of_a_recording_does_not_change_its_score(scorer, change):
    changed, share = CHANGES[change]
    enrolment, tests = room("john-enroll"), [room("john-test"), room("cori-test")]
    voiceprint = scorer.enroll(Audio(enrolment, RATE))
    expected = [scorer.verify(voiceprint, Audio(test, RATE)).llr for test in tests]
    gap = expected[0] - expected[1]
    assert gap > 3
    assert [scorer.verify(voiceprint, changed(test)).llr for test in tests] == pytest.approx(
        expected, abs=share * gap
    )
    # A coarsely stored weight may round the other way.
    again = scorer.verify(scorer.enroll(changed(enrolment)), Audio(tests[0], RATE)).llr
    assert again == pytest.approx(expected[0], abs=(share + 0.005) * gap)


def test_padding_changes_nothing_at_all_where_nothing_is_resampled(other_model):
    samples = soxr.resample(room("john-test"), RATE, 8000)
    padded, plain = (other_model.enroll(Audio(x, 8000)) for x in (np.pad(samples, (777, 99_999)), samples))
    assert padded == plain


def test_the_same_audio_gives_the_same_bytes_and_score_in_any_thread(scorer, examples):
    def run(model):
        voiceprint = model.enroll(examples / "john-enroll.ogg")
        restored = Voiceprint.from_bytes(voiceprint.to_bytes())
        return voiceprint.to_bytes(), *(
            model.verify(one, examples / "john-test.ogg").llr for one in (voiceprint, restored)
        )

    expected = run(scorer)
    assert expected[1] == expected[2]
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(run, [Model.from_bytes(scorer.to_bytes())] * 8)) == {expected}


@pytest.mark.parametrize("rate", [8000, 8001, 11025, 12000, 15999, 22050, 96000])
def test_any_rate_can_be_enrolled_verified_and_streamed(model, rate):
    enrolment, owner, stranger = (
        soxr.resample(clip(name), RATE, rate) for name in ("john-enroll", "john-test", "cori-test")
    )
    john = model.enroll(Audio(enrolment, rate))
    session = model.session(john, rate=rate)
    session.feed(owner)
    assert session.finish() and model.verify(john, Audio(owner, rate))
    assert not model.verify(john, Audio(stranger, rate))


def test_the_callers_samples_are_left_alone(scorer):
    samples = room("john-test")
    scorer.enroll(Audio(samples, RATE))
    scorer.verify(scorer.enroll(Audio(room("john-test2"), RATE)), Audio(samples, RATE))
    assert np.array_equal(samples, room("john-test"))
