"""A store that voxprint 0.1.0 wrote, with a model of the synthetic voices. It is never made again.

revision1/ has it as a SQLite file and as a PostgreSQL dump, and what 0.1.0 read from it.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from store.fixtures import EXAMPLES, everything_in, outcome

from voxprint.store import RateLimitError, Store, encrypt, new_secret

RELEASED = Path(__file__).parent / "revision1"
RECORDED = json.loads((RELEASED / "recorded.json").read_bytes())
CALL = RELEASED / "call.flac"  # `short` enrolled on it, and `john` was accepted with it


@pytest.fixture
def released(backend, new_location, clock):
    clock.now = RECORDED["now"]
    if backend == "sqlite":
        shutil.copy(RELEASED / "store.db", new_location)
    else:
        import psycopg

        with psycopg.connect(new_location) as connection:
            connection.execute((RELEASED / "postgresql.sql").read_bytes())
    return new_location


@pytest.fixture
def migrated(released):
    with Store(released, create=False) as store:
        yield store


def test_every_speaker_key_lock_and_event_is_there(migrated):
    parts = {"speakers": migrated.speakers, "keys": migrated.keys, "events": migrated.audit.events()}
    for name, rows in parts.items():
        for row, recorded in zip(rows, RECORDED[name], strict=True):
            assert {field: row.to_dict()[field] for field in recorded} == pytest.approx(recorded)
    found = {name: migrated.keys.find(secret) for name, secret in RECORDED["secrets"].items()}
    assert (found["app"].verify_only, found["door"].verify_only, found["old"]) == (False, True, None)
    with pytest.raises(RateLimitError):
        migrated.keys.spend_identification(found["app"], per_minute=1)


def test_it_scores_as_it_did(migrated):
    migrated.speakers.unlock("cori")
    for name, recorded in RECORDED["scores"].items():
        tests = {voice: EXAMPLES / f"{voice}-test2.ogg" for voice in recorded}
        decisions = {voice: migrated.verify(name, test, guard=False) for voice, test in tests.items()}
        assert {voice: each.llr for voice, each in decisions.items()} == pytest.approx(recorded, abs=0.1)
        assert {each.threshold for each in decisions.values()} == {1.0}
    assert migrated.identify(EXAMPLES / "john-test2.ogg").speaker == "john"


def test_voiceprints_are_padded_by_a_page_of_the_files_own_size(tmp_path, small_model):
    shutil.copy(RELEASED / "store.db", tmp_path / "released.db")
    for file, page_bytes in [("released.db", 1024), ("new.db", 4096)]:
        with Store(tmp_path / file) as store:
            store.set_model(small_model)
            store.enroll("newcomer", EXAMPLES / "john-enroll.ogg")
        with closing(sqlite3.connect(tmp_path / file)) as database:
            assert database.execute("PRAGMA page_size").fetchall() == [(page_bytes,)]
            paddings = database.execute("SELECT DISTINCT length(padding) FROM voxprint_voiceprints")
            assert paddings.fetchall() == [(page_bytes,)]


def test_its_lock_ends_when_it_would_have(migrated, clock):
    assert outcome(migrated.verify, "cori", EXAMPLES / "cori-test2.ogg") == "locked"
    clock.now += 60
    assert migrated.verify("cori", EXAMPLES / "cori-test2.ogg")


def test_its_retries_get_their_first_answers(migrated):
    assert migrated.verify("john", CALL, actor="key:door", retry_key="verify-1").llr == 2.529287080829402
    assert not migrated.enroll("short", CALL, actor="key:app", retry_key="enrol-1").replaced


def test_the_recordings_that_it_heard_are_still_replays(migrated):
    assert [outcome(migrated.verify, name, CALL) for name in ("john", "short")] == ["replay", "replay"]
    assert outcome(migrated.identify, CALL) == "replay"


def test_a_migration_that_fails_at_its_end_changes_nothing(released, monkeypatch):
    def fail(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("alembic.runtime.migration.HeadMaintainer.update_to_step", fail)
        Store(released)
    with Store(released) as store:
        test_every_speaker_key_lock_and_event_is_there(store)


def test_a_speaker_counts_as_used_when_last_accepted(migrated):
    assert migrated.speakers.expire(10) == ["cori", "Łucja 李"]


def test_it_is_still_whole_when_encrypted(released):
    secret = new_secret()
    encrypt(released, secret=secret)
    assert b"VXP\x01" not in everything_in(released)
    with Store(released, secret=secret) as store:
        assert [event.llr for event in store.audit.events()][:-1] == pytest.approx(
            [event["llr"] for event in RECORDED["events"]]
        )
        test_its_retries_get_their_first_answers(store)
        test_the_recordings_that_it_heard_are_still_replays(store)
        test_it_scores_as_it_did(store)
