"""What two strangers' recordings have in common must not make them one speaker."""

import numpy as np
import pytest
from msgspec.structs import replace
from voices import RATE, clip

from voxprint import Audio, Model, UnusableAudioError


def beeped(samples, *hertz):
    time = np.arange(RATE // 2) / RATE
    return np.append(samples.std() * sum(np.sin(2 * np.pi * f * time) for f in hertz), samples)


def hissing(samples):
    return samples + np.random.default_rng(len(samples)).normal(0, samples.std() / 8, len(samples))


def clipped(samples):
    return samples.clip(-samples.std(), samples.std())


def llr(model, change, enrolment, test):
    voiceprint = model.enroll(Audio(change(clip(enrolment)), RATE))
    return model.verify(voiceprint, Audio(change(clip(test)), RATE)).llr


def recalibrated(model, **changes):
    calibrations = {band: replace(own, **changes) for band, own in model.calibrations.items()}
    return Model(model.parameters, calibrations, {})


def doubt(model, enrolment, test):
    """How much further from acceptance the calibration's faults put a trial, with no limits on the audio."""
    margins = []
    for each in (recalibrated(model, limits={}, faults=()), recalibrated(model, limits={})):
        decision = each.verify(each.enroll(Audio(enrolment, RATE)), Audio(test, RATE))
        margins.append(decision.llr - decision.threshold)
    return margins[0] - margins[1]


@pytest.mark.parametrize("hertz", [[425], [1000], [770, 1336]])
@pytest.mark.parametrize("test", ["cori-test2", "ljspeech-test"])
def test_a_beep_is_cut_out(model, hertz, test):
    plain = llr(model, np.asarray, "cori-test", test)
    assert llr(model, lambda samples: beeped(samples, *hertz), "cori-test", test) == pytest.approx(
        plain, abs=1
    )


def test_hiss_on_both_sides_lets_no_stranger_in(model):
    assert llr(model, hissing, "cori-enroll", "ljspeech-test") < 0


@pytest.mark.parametrize("change", [hissing, clipped])
def test_a_shared_fault_does_not_lift_an_impostor(model, change):
    unlimited = recalibrated(model, limits={})
    pairs = [
        ("cori-enroll", "ljspeech-test"),
        ("ljspeech-enroll", "cori-test2"),
        ("john-enroll", "cori-test"),
    ]
    rises = [llr(unlimited, change, *pair) - llr(unlimited, np.asarray, *pair) for pair in pairs]
    assert np.mean(rises) < 2


# The faults' weights are fitted in training, and the bundled model's give this hiss 2.96.
@pytest.mark.parametrize(("change", "least"), [(hissing, 2.9), (clipped, 3)])
def test_a_fault_counts_against_a_trial_only_when_both_sides_have_it(model, change, least):
    enrolment, own = clip("cori-enroll"), clip("cori-test")
    assert doubt(model, change(enrolment), change(clip("ljspeech-test"))) > least
    assert doubt(model, enrolment, change(own)) < doubt(model, enrolment, own) + 0.1


def test_heavy_clipping_on_both_sides_is_refused(model):
    with pytest.raises(UnusableAudioError):
        llr(model, clipped, "cori-enroll", "ljspeech-test")


def test_a_recording_given_twice_counts_once(model):
    audio = Audio(clip("john-test"), RATE)
    thrice, once = model.enroll([audio] * 3), model.enroll(audio)
    assert (thrice.speech_seconds, thrice.warnings) == (once.speech_seconds, once.warnings)
    assert (thrice.bands, thrice.history.totals) == (once.bands, once.history.totals)


def test_a_recording_given_twice_is_stored_once(model):
    audio = Audio(clip("john-test"), RATE)
    assert model.enroll([audio] * 3).to_bytes() == model.enroll(audio).to_bytes()
