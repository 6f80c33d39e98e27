import csv
import time
import unicodedata
from datetime import UTC, datetime

import numpy as np
import pytest
from store.fixtures import AWKWARD_NAMES, SILENCE, encode, genuine, impostor, samples, take

from voxprint.errors import LimitError, ModelMismatchError, NoSpeechError
from voxprint.store import (
    BadNameError,
    NameTakenError,
    RateLimitError,
    Store,
    UnknownKeyError,
    UnknownSpeakerError,
)
from voxprint.store.audit import csv_lines


def test_the_store_scores_as_the_library_does(store, model, voiceprint):
    store.enroll("john", take("john-enroll"))
    store.enroll("cori", map(take, ["cori-enroll", "cori-test2"]))
    assert store.verify("john", genuine()) == model.verify(voiceprint, genuine())
    assert not store.verify("john", impostor())
    found = store.identify(take("cori-test"))
    assert (found.speaker, found.enrolled) == ("cori", 2)


def test_an_existing_name_needs_replace(store, john, voiceprint):
    with pytest.raises(NameTakenError):
        store.enroll(john, take("cori-enroll"))
    with pytest.raises(NoSpeechError):
        store.enroll(john, SILENCE, replace=True)
    assert store.speakers.export(john).to_bytes() == voiceprint.to_bytes()
    assert store.enroll(john, take("cori-enroll"), replace=True).replaced
    assert store.verify(john, take("cori-test"))


def test_a_deleted_speaker_is_unknown(store, john):
    store.speakers.delete(john)
    for call in (store.speakers.get, store.speakers.delete, store.speakers.unlock, store.speakers.export):
        with pytest.raises(UnknownSpeakerError):
            call(john)
    with pytest.raises(UnknownSpeakerError):
        store.verify(john, genuine())
    assert store.identify(genuine()).speaker is None


def test_names_stay_text_and_sort_alike_on_both_databases(store, voiceprint):
    names = [*AWKWARD_NAMES, "Zoe", "zoe"]
    store.speakers.add_many(dict.fromkeys(names, voiceprint))
    assert [speaker.name for speaker in store.speakers] == sorted(names)


def test_an_accent_is_one_name_however_it_is_typed(store, voiceprint):
    store.speakers.add(unicodedata.normalize("NFD", "José"), voiceprint)
    assert store.speakers.get(unicodedata.normalize("NFC", "José")).name == "Jos\u00e9"


def test_names_that_are_not_plain_text_are_refused(store, voiceprint):
    for name in ["", " a", "a\n", "a\0b", "\x1b[31m", "..", "\udcff", "\u202eabc", "x" * 129, 7]:
        with pytest.raises(BadNameError) as refusal:
            store.speakers.add(name, voiceprint)
        assert str(refusal.value).isprintable()
    assert len(store.speakers) == 0


def test_bulk_import_listing_and_identify_cross_their_pages(store, model, voiceprint):
    names = [f"{number:05}" for number in range(2100)]
    assert store.speakers.add_many((name, voiceprint) for name in names) == 2100
    store.speakers.add("last", model.enroll(take("cori-enroll")))
    assert [speaker.name for speaker in store.speakers] == [*names, "last"]
    # Both clips: the threshold for 2,101 speakers needs more than the 4 s of speech in one.
    speech = np.concatenate([samples(clip)[0] for clip in ("cori-test", "cori-test2")])
    found = store.identify(encode(speech, 16_000))
    assert (found.speaker, found.enrolled) == ("last", 2101)


def test_bulk_import_is_all_or_nothing(store, john, voiceprint, small_model):
    foreign = small_model.enroll(take("john-enroll"))
    for last, error in [
        ((john, voiceprint), NameTakenError),
        (("b", voiceprint), NameTakenError),
        (("c", foreign), ModelMismatchError),
    ]:
        with pytest.raises(error):
            store.speakers.add_many([("a", voiceprint), ("b", voiceprint), last])
    assert len(store.speakers) == 1


def test_the_limit_on_audio_is_for_all_recordings_together(store, location, model):
    values, rate = samples("john-enroll")
    with Store(location, model=model, max_seconds=1.5 * len(values) / rate) as limited:
        limited.enroll("one", take("john-enroll"))
        with pytest.raises(LimitError, match="together"):
            limited.enroll("two", [take("john-enroll"), take("john-enroll", 1)])


def test_keys_are_found_by_secret_until_revoked(store):
    secret = store.keys.create("app", verify_only=True)
    key = store.keys.find(secret)
    assert (key.name, key.verify_only) == ("app", True)
    assert store.keys.find(secret[:-1]) is None
    with pytest.raises(NameTakenError):
        store.keys.create("app")
    store.keys.revoke("app")
    assert store.keys.find(secret) is None
    with pytest.raises(UnknownKeyError):
        store.keys.revoke("app")
    assert store.keys.find(store.keys.create("app")).id != key.id


def test_each_key_has_an_allowance_that_refills(store, monkeypatch):
    first, second = (store.keys.find(store.keys.create(name)) for name in "ab")
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    for _ in range(7):
        store.keys.spend_identification(first, per_minute=7)
    with pytest.raises(RateLimitError) as refusal:
        store.keys.spend_identification(first, per_minute=7)
    assert refusal.value.retry_after == 9
    store.keys.spend_identification(second, per_minute=7)
    now += 9
    store.keys.spend_identification(first, per_minute=7)


def test_the_audit_trail_has_who_what_whom_and_how_it_ended(store):
    store.enroll("john", take("john-enroll"), actor="desk")
    llr = store.verify("john", genuine(), actor="door").llr
    middle = datetime.now(UTC)
    store.verify("john", impostor(), actor="door")
    with pytest.raises(NoSpeechError):
        store.verify("john", SILENCE, actor="door")
    store.speakers.delete("john", actor="desk")
    events = list(store.audit.events(subject="john"))
    assert [(event.actor, event.action, event.outcome) for event in events] == [
        ("desk", "enroll", "done"),
        ("door", "verify", "accepted"),
        ("door", "verify", "rejected"),
        ("door", "verify", "no_speech"),
        ("desk", "delete", "done"),
    ]
    assert events[1].llr == llr
    assert list(store.audit.events(since=middle)) == events[2:]
    assert store.audit.prune(middle) == 2
    assert [event.action for event in store.audit.events()] == ["verify", "verify", "delete", "prune"]
    assert store.audit.prune(datetime(2999, 1, 1)) == 4
    assert [event.action for event in store.audit.events()] == ["prune"]


def test_a_csv_export_holds_no_formula(store, voiceprint):
    store.speakers.add_many(dict.fromkeys(["=1+1", "@x", "a;=2", 'a,"b', "李雷"], voiceprint))
    rows = list(csv.DictReader(csv_lines(store.audit.events())))
    assert [row["subject"] for row in rows] == ["'=1+1", "'@x", "a;'=2", 'a,"b', "李雷"]


def test_enrolment_takes_any_collection_of_recordings(store):
    assert store.enroll("john", {"first": take("john-enroll")}.values()).voiceprint.speech_seconds > 10


def test_speakers_are_found_by_part_of_their_name_in_any_case(store, voiceprint):
    store.speakers.add_many(dict.fromkeys(["Łukasz", "Małgorzata", "100%", "Mark"], voiceprint))
    for search, names in [("ł", ["Małgorzata", "Łukasz"]), ("%", ["100%"]), ("_", [])]:
        assert [speaker.name for speaker in store.speakers.after("", search=search)] == names


def test_an_empty_take_is_left_out_with_a_warning(store, tmp_path):
    (tmp_path / "second.wav").touch()
    takes = [take("john-enroll"), tmp_path / "second.wav"]
    assert "second.wav" in store.assess(takes).warnings[0]
    assert not list(store.audit.events())
    assert "second.wav" in store.enroll("john", takes).voiceprint.warnings[0]
