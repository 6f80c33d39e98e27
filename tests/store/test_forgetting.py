import random
import re
from collections import Counter

import pytest
from store.fixtures import SILENCE, everything_in, genuine, impostor, outcome, take

from voxprint.errors import VoxprintError
from voxprint.store import Store

NAME, DAY = "Philippa Quixote", 86_400


def test_no_trace_of_a_forgotten_name_is_left_or_comes_back(new_location, small_model):
    with Store(new_location, model=small_model) as store:
        enrol = {"group": f"family of {NAME}", "consent": f"form of {NAME}", "retry_key": "k"}
        store.enroll(NAME, take("john-enroll"), **enrol)
        store.verify(NAME, genuine(), retry_key="v")
        outcome(store.verify, NAME, SILENCE)
        before = len(list(store.audit.events()))
        assert NAME.encode() in everything_in(new_location)
        store.speakers.forget(NAME, opt_out=True)
        assert NAME.encode() not in everything_in(new_location)
        events = list(store.audit.events())
        assert (len(events), {(event.subject, event.llr) for event in events}) == (before + 1, {(None, None)})

        assert outcome(store.verify, NAME, genuine(), retry_key="v") == "unknown_speaker"
        assert not store.enroll(NAME, take("john-enroll"), **enrol).replaced
        assert outcome(store.enroll, NAME, take("john-enroll")) == "opted_out"
        assert outcome(store.speakers.add, NAME, small_model.enroll(take("john-enroll"))) == "opted_out"
        assert NAME.encode() not in everything_in(new_location)

        store.speakers.opt_in(NAME)
        assert store.enroll(NAME, take("john-enroll")).name in store.speakers


def test_sqlite_keeps_no_stale_copy_of_a_name_from_pages_that_it_split(tmp_path, small_model):
    voiceprint, rng = small_model.enroll(take("john-test")), random.Random(1)
    names = [f"<{rng.getrandbits(rng.randint(40, 400)):x}>" for _ in range(2400)]
    with Store(tmp_path / "store.db", model=small_model) as store:
        store.speakers.add_many(dict.fromkeys(names, voiceprint), group="all")
        held = Counter(re.findall(rb"<[0-9a-f]+>", everything_in(tmp_path / "store.db")))
        copies = sorted(names, key=lambda name: held[name.encode()])
        assert held[copies[-1].encode()] > held[copies[0].encode()]
        for name in copies[-10:]:
            store.speakers.forget(name)
            assert name.encode() not in everything_in(tmp_path / "store.db")
        assert [speaker.name for speaker in store.speakers.after("", group="all")] == sorted(copies[:-10])
        assert store.speakers.export(copies[0]) == voiceprint


def test_a_deleted_speaker_can_be_forgotten_but_a_mistyped_name_is_an_error(store, john):
    store.keys.create(john)
    store.speakers.delete(john)
    store.speakers.forget(john)
    assert [event.action for event in store.audit.events(subject=john)] == ["create_key"]
    assert outcome(store.speakers.forget, "jhon") == outcome(store.speakers.opt_in, john) == "unknown_speaker"


def test_those_unused_for_long_expire(store, voiceprint, clock):
    store.speakers.add_many(dict.fromkeys(["accepted", "rejected", "idle", "listed"], voiceprint))
    store.groups.add("fraud", "listed")
    store.groups.watch("fraud")
    clock.now += 20 * DAY
    assert store.verify("accepted", genuine())
    assert not store.verify("rejected", impostor())
    clock.now += 11 * DAY
    assert store.speakers.expire(30, dry_run=True) == store.speakers.expire(30) == ["idle", "rejected"]
    assert [event.action for event in store.audit.events(subject="idle")] == ["import", "expire"]
    assert store.speakers.expire(10, forget=True) == ["accepted"]
    assert not list(store.audit.events(subject="accepted"))
    assert [speaker.name for speaker in store.speakers] == ["listed"]
    with pytest.raises(VoxprintError, match="days"):
        store.speakers.expire(float("nan"))


def test_a_reference_to_consent_is_kept_until_another_is_given(store, voiceprint):
    store.enroll("john", take("john-enroll"), consent="form 12")
    store.speakers.add("john", voiceprint, replace=True)
    assert store.speakers.get("john").consent == "form 12"
    store.speakers.add("john", voiceprint, replace=True, consent="form 13")
    assert store.speakers.get("john").consent == "form 13"
    for consent in ("", "a\nb", "x" * 513, 12):
        assert outcome(store.speakers.add, "cori", voiceprint, consent=consent) == "bad_input"
