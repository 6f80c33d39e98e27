import json
import math

import numpy as np
import pytest
import soxr
from voices import RATE, VOICES, clip

from voxprint import (
    Audio,
    MixedSpeakersError,
    ModelMismatchError,
    NoSpeechError,
    VoiceprintError,
    VoxprintError,
)
from voxprint.model.search import BLOCK


def wide(name):
    return Audio(clip(name), RATE)


def call(name):
    return Audio(soxr.resample(clip(name), RATE, 8000), 8000)


@pytest.fixture(scope="module")
def prints(model):
    return {voice: model.enroll(wide(f"{voice}-enroll")) for voice in VOICES}


@pytest.mark.parametrize("speaking", VOICES)
def test_only_the_right_claim_is_accepted(model, prints, speaking):
    for claimed, voiceprint in prints.items():
        decision = model.verify(voiceprint, wide(f"{speaking}-test"))
        assert bool(decision) is decision.accepted is (claimed == speaking)
        assert decision.accepted == (decision.llr >= decision.threshold)
        assert json.loads(json.dumps(decision.to_dict()))["llr"] == decision.llr
        assert len(voiceprint.to_bytes(compact=True)) <= 8000


def test_the_wide_band_is_used_only_when_both_sides_have_it(model, prints):
    upsampled = Audio(soxr.resample(call("john-test").samples, 8000, RATE), RATE)
    tests = wide("john-test"), call("john-test"), upsampled
    assert [model.verify(prints["john"], test).band for test in tests] == ["wide", "narrow", "narrow"]
    assert model.verify(model.enroll(call("john-enroll")), tests[0]).band == "narrow"
    assert not model.verify(
        model.enroll(upsampled), Audio(soxr.resample(call("cori-test").samples, 8000, RATE), RATE)
    )


def test_enrolment_adds_up_speech_and_warns_of_bad_recordings(model):
    parts = [wide("john-test"), wide("john-test2")]
    both, each = model.enroll(parts), [model.enroll(part) for part in parts]
    assert both.speech_seconds == pytest.approx(sum(one.speech_seconds for one in each), abs=0.02)
    assert (both.warnings, both.wanted_seconds < each[0].wanted_seconds) == ((), True)
    samples = clip("john-enroll")
    assert "clipping" in model.enroll(Audio((8 * samples).clip(-1, 1), RATE)).flags
    hiss = np.random.default_rng(0).normal(0, samples.std(), len(samples))
    assert model.enroll(Audio(samples + hiss, RATE)).flags == ("noise",)


def test_enrolment_refuses_nothing_and_two_people(model):
    with pytest.raises(VoxprintError, match="no recording"):
        model.enroll([])
    with pytest.raises(MixedSpeakersError, match="recording 3"):
        model.enroll([wide("john-enroll"), wide("john-test"), wide("ljspeech-test")])


def test_another_models_voiceprint_is_never_scored(model, other_model, prints):
    test = wide("john-test")
    model.verify(prints["john"], test)  # which leaves it unpacked
    with pytest.raises(ModelMismatchError, match=f"{model.identity[:12]}.*{other_model.identity[:12]}"):
        other_model.verify(prints["john"], test)
    with pytest.raises(ModelMismatchError, match="'stray'"):
        model.identify({**prints, "stray": other_model.enroll(test).to_bytes()}, test)


@pytest.mark.parametrize("wrong", [None, "john", 3])
def test_what_is_no_voiceprint_is_refused(model, wrong):
    with pytest.raises(VoiceprintError):
        model.verify(wrong, wide("john-test"))
    with pytest.raises(VoiceprintError):
        model.identify({"name": wrong}, wide("john-test"))


def test_identify_ranks_a_stream_by_the_scores_of_verify(model, prints):
    test, known = wide("john-test"), {**prints, "john calling": model.enroll(call("john-enroll"))}
    crowd = [(f"n{number}", prints["cori"].to_bytes()) for number in range(2 * BLOCK)]
    entries = crowd[:70] + list(known.items()) + crowd[70:]
    found = model.identify(iter(entries), test, top=len(entries))
    llrs = {name: model.verify(voiceprint, test).llr for name, voiceprint in known.items()}
    assert dict(found.candidates) == pytest.approx(llrs | dict.fromkeys(dict(crowd), llrs["cori"]), abs=1e-3)
    assert (found.speaker, found.enrolled) == (max(llrs, key=llrs.get), len(entries))
    assert found.threshold == pytest.approx(
        model.verify(known[found.speaker], test).threshold + math.log(len(entries))
    )
    assert model.identify(entries, test, top=2).candidates == found.candidates[:2]
    assert json.loads(json.dumps(found.to_dict()))["candidates"][0]["name"] == found.speaker


def test_identify_names_no_stranger(model, prints):
    test = wide("john-test")
    found = model.identify({name: prints[name] for name in ("cori", "ljspeech")}, test)
    assert (bool(found), found.speaker, len(found.candidates)) == (False, None, 2)
    assert (model.identify({}, test).speaker, model.identify({}, test).enrolled) == (None, 0)
    with pytest.raises(NoSpeechError):
        model.identify({}, Audio(np.zeros(RATE), RATE))
    with pytest.raises(VoxprintError, match="top"):
        model.identify(prints, test, top=0)


def test_identify_asks_for_names(model, examples):
    audio = examples / "john-test.ogg"
    with pytest.raises(VoiceprintError, match="need names"):
        model.identify([model.enroll(audio)], audio)
