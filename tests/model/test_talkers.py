import numpy as np
import pytest
import soundfile
import soxr
from msgspec.structs import replace
from systems import protocol_of
from voices import RATE, VOICES, clip

import voxprint
from voxprint import Audio, MixedSpeakersError, Model
from voxprint.model.file import Parameters
from voxprint.recipe.decisions import Talkers


def with_talkers(model, settings):
    parameters = Parameters.of(replace(model.recipe, talkers=settings), model.parameters.arrays)
    return Model(parameters, model.calibrations, model.report)


@pytest.fixture(scope="module")
def wary(model):
    return with_talkers(model, Talkers(enabled=True))


@pytest.fixture(scope="module")
def unwary(model):
    return with_talkers(model, Talkers(enabled=False))


def part(name, start, end):
    samples = clip(name)
    return samples[round(start * RATE) : round(end * RATE)] * (0.05 / samples.std())


def audio(*parts, rate=RATE):
    return Audio(soxr.resample(np.concatenate(parts), RATE, rate), rate)


def turns(*, seconds, count):
    starts = seconds * np.arange(count)
    return [part(f"{voice}-enroll", start, start + seconds) for start in starts for voice in ("john", "cori")]


@pytest.mark.parametrize("rate", [8000, RATE])
@pytest.mark.parametrize(("seconds", "count"), [(15, 1), (3, 5)])
def test_two_voices_with_equal_shares_are_refused(wary, rate, seconds, count):
    with pytest.raises(MixedSpeakersError, match="more than one person speaks"):
        wary.enroll(audio(*turns(seconds=seconds, count=count), rate=rate))


def test_a_second_voice_is_noticed_across_short_takes(wary):
    parts = turns(seconds=2, count=4)
    with pytest.raises(MixedSpeakersError, match="more than one person speaks"):
        wary.enroll([audio(*parts[n : n + 2]) for n in range(0, 8, 2)])


@pytest.mark.parametrize("rate", [8000, RATE])
def test_a_clearly_dominant_voice_is_kept_alone(wary, unwary, rate):
    own, agent = (part("john-enroll", 0, 9), part("john-enroll", 9, 19)), part("cori-enroll", 0, 5)
    mixed, stranger = audio(own[0], agent, own[1], rate=rate), audio(clip("cori-test"), rate=rate)
    voiceprint, clean = wary.enroll(mixed), wary.enroll(audio(*own, rate=rate))
    [note] = voiceprint.notes
    assert "second voice" in note
    assert voiceprint.speech_seconds == pytest.approx(clean.speech_seconds, abs=1.5)
    assert wary.verify(voiceprint, stranger).llr < unwary.verify(unwary.enroll(mixed), stranger).llr - 2
    assert wary.verify(voiceprint, audio(clip("john-test"), rate=rate))


@pytest.mark.parametrize("rate", [8000, RATE])
@pytest.mark.parametrize("voice", VOICES)
def test_one_talker_is_enrolled_whole_and_scores_the_same(wary, unwary, voice, rate):
    enrolment, test = (audio(clip(f"{voice}-{name}"), rate=rate) for name in ("enroll", "test"))
    voiceprint = wary.enroll(enrolment)
    assert voiceprint.notes == ()
    assert wary.verify(voiceprint, test).llr == unwary.verify(unwary.enroll(enrolment), test).llr


def test_a_minority_voice_does_not_carry_a_test_in_the_library_or_a_list(model, unwary, tmp_path):
    always = with_talkers(model, Talkers(enabled=True, least_llr=-100))
    enrolment, test = tmp_path / "enrolment.wav", tmp_path / "test.wav"
    soundfile.write(enrolment, clip("john-enroll"), RATE)
    stranger = part("cori-enroll", 0, 9)
    soundfile.write(test, np.r_[stranger, part("john-test", 0, 5)], RATE)
    voiceprint = always.enroll(enrolment)
    llr = always.verify(voiceprint, test).llr
    assert llr < unwary.verify(unwary.enroll(enrolment), test).llr - 2
    assert llr == pytest.approx(always.verify(voiceprint, audio(stranger)).llr, abs=2)
    for cache in (None, tmp_path / "cache"):
        listed = voxprint.score(always, protocol_of([[enrolment]], [test]), jobs=1, cache=cache)
        assert listed == pytest.approx([llr], abs=1e-3)


def test_whatever_would_be_accepted_is_searched_for_a_second_voice(model, tmp_path):
    always, never = (with_talkers(model, Talkers(enabled=True, least_llr=llr)) for llr in (-100, 100))
    lax = {band: replace(own, threshold=-50) for band, own in model.calibrations.items()}
    lax = Model(never.parameters, lax, {})
    enrolment, test = tmp_path / "enrolment.wav", tmp_path / "test.wav"
    soundfile.write(enrolment, clip("john-enroll"), RATE)
    soundfile.write(test, np.r_[part("cori-enroll", 0, 9), part("john-test", 0, 5)], RATE)
    checked, unchecked, accepted = (
        each.verify(each.enroll(enrolment), test).llr for each in (always, never, lax)
    )
    assert accepted == checked < unchecked - 2
    assert voxprint.score(lax, protocol_of([[enrolment]], [test]), jobs=1) == pytest.approx(
        [checked], abs=1e-3
    )


def test_the_frames_scores_add_up_to_the_tests(wary):
    voiceprint, band = wary.enroll(audio(clip("john-enroll"))), wary.bands["wide"]
    features = wary.utterance(audio(clip("cori-enroll"))).features("wide")
    stack = wary.scorer.gallery(voiceprint).stack("wide")
    for (name, system), frames in zip(band.systems.items(), features.frames, strict=True):
        weights, centre = stack.systems[name]["weights"][0], system.arrays["cosine/centre"]
        whole = system.backend.projection.apply(system.vector(frames)[None] - centre) @ weights
        assert band.frame_scores(stack, 0, band.probe(features), name).sum() == pytest.approx(
            whole[0], abs=1e-4
        )
