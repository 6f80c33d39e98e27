import numpy as np
import pytest
import soxr
from voices import RATE, clip

from voxprint import Audio, AudioError, NoSpeechError, ReplayError


@pytest.fixture(scope="module")
def prints(model):
    return {voice: model.enroll(Audio(clip(f"{voice}-enroll"), RATE)) for voice in ("john", "cori")}


def call(voice):
    return np.concatenate([clip(f"{voice}-test"), clip(f"{voice}-test2")])


def pcm(samples):
    return np.rint(samples * 20_000).astype("<i2").tobytes()


def play(session, audio, size):
    for start in range(0, len(audio), size):
        if (decision := session.feed(audio[start : start + size])) is not None:
            return decision
    return session.finish()


def test_the_owner_is_let_in_before_the_call_ends_with_the_score_of_verify(model, prints):
    session = model.session(prints["john"], rate=RATE)
    decision = play(session, call("john"), 320)
    assert decision.accepted
    assert session.progress.audio_seconds < len(call("john")) / RATE / 2
    single = model.verify(prints["john"], session.audio)
    assert decision.llr == pytest.approx(single.llr)
    assert decision.threshold > single.threshold  # a stranger gets several looks
    assert session.feed(call("cori")) is session.finish() is decision


def test_a_stranger_gets_few_looks_and_no_score_on_the_way(model, prints):
    session = model.session(prints["john"], rate=RATE)
    assert not play(session, np.concatenate([call("cori"), clip("cori-enroll")]), 320)
    assert 2 <= session.progress.looks <= 8
    assert "llr" not in session.progress.to_dict()


def test_packets_may_be_cut_anywhere(model, prints):
    audio = pcm(soxr.resample(call("john"), RATE, 8000))
    for size in (320, 333, len(audio)):
        assert play(model.session(prints["john"], format="slin"), audio, size).accepted


def test_only_a_chunk_that_is_due_is_analysed(model, prints):
    session, audio, analysed = model.session(prints["cori"], format="slin16"), pcm(call("john")), 0
    for start in range(0, len(audio), 640):
        before, due = session.progress, session.due(audio[start : start + 640])
        session.feed(audio[start : start + 640])
        analysed += due
        assert due or (session.progress.speech_seconds, session.progress.looks) == (
            before.speech_seconds,
            before.looks,
        )
    assert 2 <= analysed <= 15


def test_a_silent_call_gets_no_decision_and_ends_at_the_limit(model, prints):
    with pytest.raises(NoSpeechError):
        model.session(prints["john"], format="ulaw").finish()
    session = model.session(prints["john"], format="ulaw")
    with pytest.raises(NoSpeechError):
        play(session, b"\xff" * 8000 * 100, 8000)
    assert session.progress.audio_seconds == model.recipe.session.most_seconds


def test_the_enrolment_played_into_a_call_is_a_replay(model, prints):
    with pytest.raises(ReplayError):
        play(model.session(prints["john"], rate=RATE), clip("john-enroll"), 320)


@pytest.mark.parametrize("seconds", [1.6, 2.5, 4])
def test_a_replay_that_starts_during_a_strangers_call_is_not_scored(model, prints, seconds):
    audio = np.r_[call("cori")[: round(seconds * RATE)], clip("john-enroll")]
    decision = play(model.session(prints["john"], rate=RATE), audio, 320)
    assert not decision and decision.speech_seconds < seconds + 0.3


def test_a_watch_list_is_checked_with_the_claim(model, prints):
    decision = play(
        model.session(prints["john"], rate=RATE, watch={"cori": prints["cori"]}), call("cori"), 320
    )
    assert (decision.accepted, [hit.name for hit in decision.watched]) == (False, ["cori"])


@pytest.mark.parametrize("options", [{}, {"format": "mp3"}, {"format": "ulaw", "rate": 8000}, {"rate": 100}])
def test_a_session_needs_one_usable_format_or_rate(model, prints, options):
    with pytest.raises(AudioError):
        model.session(prints["john"], **options)


@pytest.mark.parametrize("chunk", [b"\0\0", "text", np.zeros((160, 2)), np.full(160, np.nan), None])
def test_a_bad_chunk_is_refused_and_the_call_goes_on(model, prints, chunk):
    session = model.session(prints["john"], rate=RATE)
    with pytest.raises(AudioError):
        session.feed(chunk)
    assert play(session, call("john"), 320)
