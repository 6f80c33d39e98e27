from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import soxr
from store.fixtures import SILENCE, encode, genuine, impostor, outcome, samples, take

from voxprint.errors import AudioError, NoSpeechError
from voxprint.store import (
    LockedError,
    Lockout,
    NameTakenError,
    RateLimitError,
    ReplayError,
    Store,
    UnknownSpeakerError,
)
from voxprint.store.claims import Claim, Request
from voxprint.store.retries import RETRY_SECONDS


def reject(store, times):
    for _ in range(times):
        assert not store.verify("john", impostor())


def test_five_rejections_lock_for_a_growing_time(store, john, clock):
    reject(store, 4)
    for seconds in (60, 120, 240):
        reject(store, 1)
        with pytest.raises(LockedError) as refusal:
            store.verify(john, genuine())
        assert refusal.value.retry_after == seconds
        clock.now += seconds
    assert store.verify(john, genuine())
    assert store.speakers.get(john).rejections == 0


def test_the_lock_has_a_longest_time():
    assert Lockout().duration(10**6) == 86_400


def test_a_lock_holds_everywhere_until_it_is_cleared(store, john, location, model, voiceprint):
    reject(store, 5)
    store.speakers.add(john, voiceprint, replace=True)
    with Store(location, model=model) as other:
        assert outcome(other.verify, john, genuine(), guard=False) == "locked"
        assert outcome(other.verify, john, genuine(), retry_key="new") == "locked"
        assert not other.identify(genuine()).candidates
        other.speakers.unlock(john)
    reject(store, 4)
    assert store.verify(john, genuine())


def test_guesses_sent_at_once_get_five_answers(store, john, location, model):
    with Store(location, model=model) as other, ThreadPoolExecutor(16) as pool:
        outcomes = pool.map(lambda n: outcome((store, other)[n % 2].verify, john, impostor(n)), range(32))
        assert Counter(outcomes) == {"rejected": 5, "locked": 27}


def test_a_right_guess_already_being_scored_does_not_outrun_the_lock(store, john, model, monkeypatch):
    score = type(model).verify

    def slow(*arguments, **options):
        monkeypatch.undo()
        reject(store, 5)
        return score(*arguments, **options)

    monkeypatch.setattr(type(model), "verify", slow)
    assert outcome(store.verify, john, genuine()) == "locked"
    assert store.speakers.get(john).rejections == 5


def test_a_decision_on_a_voiceprint_since_replaced_is_dropped(store, john, model, monkeypatch):
    score = type(model).verify

    def slow(*arguments, **options):
        store.enroll(john, take("cori-enroll"), replace=True)
        return score(*arguments, **options)

    monkeypatch.setattr(type(model), "verify", slow)
    with pytest.raises(UnknownSpeakerError, match="anew"):
        store.verify(john, genuine())


def test_genuine_calls_at_once_are_all_accepted_but_each_recording_only_once(store, john):
    with ThreadPoolExecutor(16) as pool:
        outcomes = pool.map(lambda n: outcome(store.verify, john, genuine(n // 2)), range(24))
        assert Counter(outcomes) == {"accepted": 12, "replay": 12}


def test_only_a_decision_changes_the_count(store, john):
    store.verify(john, genuine(), retry_key="once")
    reject(store, 3)
    for audio, error in [(SILENCE, NoSpeechError), (b"not audio", AudioError), (genuine(), ReplayError)]:
        with pytest.raises(error):
            store.verify(john, audio)
    assert store.verify(john, genuine(), retry_key="once")
    assert store.identify(genuine(1)).speaker == john
    assert store.verify(john, genuine(1), guard=False)
    assert not store.verify(john, impostor(), guard=False)
    assert store.speakers.get(john).rejections == 3


def test_a_replay_is_known_in_another_container_until_its_speaker_is_deleted(store, voiceprint):
    store.enroll("john", take("john-enroll"))
    assert store.identify(genuine()).speaker == "john"
    assert store.verify("john", genuine())
    store.speakers.add("john", voiceprint, replace=True)
    for clip in ("john-enroll", "john-test"):
        assert outcome(store.verify, "john", take(clip, format="FLAC")) == "replay"
        assert outcome(store.identify, take(clip, format="AIFF")) == "replay"
    store.speakers.delete("john")
    store.speakers.add("john", voiceprint)
    assert store.verify("john", genuine())


def test_an_altered_copy_is_a_replay_also_of_an_imported_or_replaced_enrolment(store, john, location, model):
    def altered(clip):
        values, rate = samples(clip)
        return encode(soxr.resample(values[4321:] // 3, rate, 8000), 8000)

    assert store.verify(john, genuine())
    with Store(location, model=model) as other:
        other.speakers.add("copy", store.speakers.export(john))
        assert outcome(other.verify, "copy", altered("john-enroll")) == "replay"
        other.speakers.delete("copy")
        other.enroll(john, take("john-test2"), replace=True)
        for clip in ("john-enroll", "john-test", "john-test2"):
            assert (
                outcome(other.verify, john, altered(clip))
                == outcome(other.identify, altered(clip))
                == "replay"
            )
    assert store.speakers.get(john).rejections == 0


def test_a_copy_that_was_being_scored_when_the_original_got_in_is_refused(store, john, model, monkeypatch):
    score, (values, rate) = type(model).verify, samples("john-test")

    def slow(*arguments, **options):
        monkeypatch.undo()
        assert store.verify(john, genuine())
        return score(*arguments, **options)

    monkeypatch.setattr(type(model), "verify", slow)
    assert outcome(store.verify, john, encode(values[999:] // 2, rate)) == "replay"


def test_what_is_heard_is_bounded_but_an_exact_copy_is_known_for_longer(store, john, monkeypatch):
    monkeypatch.setattr("voxprint.store.replays.MOST_FINGERPRINT_BYTES", 1000)
    assert all(store.verify(john, genuine(number)) for number in range(4))
    assert len(Claim(Request(store._context, None, john)).heard.fingerprints) == 1
    assert outcome(store.verify, john, genuine()) == outcome(store.identify, genuine()) == "replay"


def test_a_retry_is_for_one_caller_one_request_and_a_short_time(store, john, clock):
    first = store.verify(john, genuine(), retry_key="k", actor="app")
    assert store.verify(john, genuine(), retry_key="k", actor="app") == first
    assert outcome(store.verify, john, impostor(), retry_key="k", actor="app") == "rejected"
    assert outcome(store.verify, john, genuine(), retry_key="other", actor="app") == "replay"
    assert outcome(store.verify, john, genuine(), retry_key="k", actor="other") == "replay"
    clock.now += RETRY_SECONDS
    assert outcome(store.verify, john, genuine(), retry_key="k", actor="app") == "replay"
    assert outcome(store.verify, john, impostor(), retry_key="k", actor="app") == "rejected"
    assert store.speakers.get(john).rejections == 2


def test_a_retry_is_counted_once_and_lets_no_locked_speaker_in(store, john):
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda _: store.verify(john, genuine(), retry_key="in"), range(8)))
    reject(store, 4)
    for _ in range(3):
        assert outcome(store.verify, john, impostor(), retry_key="out") == "rejected"
    assert store.speakers.get(john).rejections == 5
    assert outcome(store.verify, john, genuine(), retry_key="in") == "locked"


def test_a_retried_enrolment_gets_its_first_answer(store):
    first = store.enroll("john", take("john-enroll"), retry_key="k")
    assert store.enroll("john", take("john-enroll"), retry_key="k").to_dict() == first.to_dict()
    with pytest.raises(NameTakenError):
        store.enroll("john", take("cori-enroll"), retry_key="k")


def test_a_retry_undoes_no_later_replacement_or_deletion(store):
    def enrol(voice):
        return store.enroll("pat", take(f"{voice}-enroll"), replace=True, retry_key=voice).to_dict()

    first = enrol("john")
    assert store.verify("pat", genuine(), retry_key="in")
    second = enrol("cori")
    assert enrol("john") == first
    assert store.speakers.export("pat").to_dict().items() <= second.items()
    assert outcome(store.verify, "pat", genuine(), retry_key="in") == "unknown_speaker"
    store.speakers.delete("pat", retry_key="out")
    assert (enrol("cori"), "pat" in store.speakers) == (second, False)
    enrol("ljspeech")
    store.speakers.delete("pat", retry_key="out")
    assert "pat" in store.speakers


@pytest.mark.parametrize("notice", ["verify", "get"])
def test_a_clock_that_was_ahead_leaves_no_long_lock_limit_or_retry(store, john, clock, notice):
    key = store.keys.find(store.keys.create("app"))
    clock.now += 30 * 86_400
    assert store.verify(john, genuine(), retry_key="k")
    reject(store, 5)
    store.keys.spend_identification(key, per_minute=1)
    clock.now -= 30 * 86_400

    if notice == "get":
        assert store.speakers.get(john).locked_until.timestamp() == clock.now + 60
    else:
        with pytest.raises(LockedError, match="in 60 s"):
            store.verify(john, genuine())
    with pytest.raises(RateLimitError, match="in 60 s"):
        store.keys.spend_identification(key, per_minute=1)
    clock.now += 60
    store.keys.spend_identification(key, per_minute=1)
    assert outcome(store.verify, john, genuine(), retry_key="k") == "replay"
