"""Search a tenant's speakers, or one group of them."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from msgspec import Struct
from sqlalchemy import Row, bindparam, select

from voxprint.audio import AudioSource
from voxprint.errors import NoSpeechError, VoiceprintError
from voxprint.model import Candidate, Identification, Test
from voxprint.model.index import SHORTLIST
from voxprint.store.audit import Action
from voxprint.store.backends.engines import Turn
from voxprint.store.claims import WITH_WHOLE_AND_HEARD, enrolled_anew, used_now
from voxprint.store.context import Context, Scoring, record_listed
from voxprint.store.errors import UnknownGroupError
from voxprint.store.groups import members_of, watch_lists_of
from voxprint.store.lockout import mend_locks, refuse_locked
from voxprint.store.replays import Heard, read_heard, refuse_hashed
from voxprint.store.schema import speakers
from voxprint.store.tenant import BY_NAME_LOCKING, Access
from voxprint.store.voiceprints import compact_voiceprints, speakers_of_model, whole_voiceprint

INDEX_FROM = 1000  # speakers; among fewer, a shortlist saves little

_LOCKED = select(speakers).where(
    speakers.c.tenant == bindparam("tenant"), speakers.c.locked_until > bindparam("now")
)


class Query(Struct, frozen=True):
    group: str | None
    top: int
    guard: bool
    watch: str | None
    false_accept_rate: float | None
    indexed: bool  # whether the process lives long enough for an index to pay


def _locked_and_unlisted(access: Access) -> Sequence[Row[Any]]:
    """The speakers that a search leaves out."""
    where = {"tenant": access.tenant, "now": time.time()}
    locked = access.execute(_LOCKED, where).all()
    listed = _listed_ids(access) if locked else set()
    return [row for row in locked if row.id not in listed]


def _listed_ids(access: Access) -> set[int]:
    return set(access.execute(members_of(access.tenant, watch_lists_of(access))).scalars())


class Search:
    """Each model searches its own speakers, at the threshold for all of them together."""

    def __init__(self, context: Context, query: Query, action: Action) -> None:
        self._context, self._query, self._action = context, query, action
        with context.tenant.read() as access:
            self._revision = access.revisions.speakers_revision
            self._members = self._read_members(access)
            if self._members is None:
                self._counts = context.galleries.counts(access)
            else:
                self._counts = {identity: len(ids) for identity, ids in self._members.items()}
            locked = _locked_and_unlisted(access)
            identities: Iterable[str | None] = self._counts or [None]
            self._scorings = context.scorings(access, identities, query.watch, query.false_accept_rate)
            context.galleries.drop_indexes_but(list(access.settings.models))
        mend_locks(context.tenant, locked)
        self._hidden = {
            row.id for row in locked if self._members is None or row.id in self._members.get(row.model, ())
        }
        self._among = max(sum(self._counts.values()) - len(self._hidden), 0)

    def _read_members(self, access: Access) -> dict[str, set[int]] | None:
        """The group's ids by model, or None if everyone is searched."""
        if (group := self._query.group) is None:
            return None
        members: dict[str, set[int]] = {}
        in_group = speakers.c.id.in_(members_of(access.tenant, [group]))
        for row in access.execute(select(speakers.c.id, speakers.c.model).where(in_group)):
            members.setdefault(row.model, set()).add(row.id)
        if not members and group not in watch_lists_of(access):
            raise UnknownGroupError(f"Nobody is in a group named {group!r}. See `voxprint groups list`.")
        return members

    def run(self, audio: AudioSource, channel: int | None, format: str | None) -> Identification:
        context, actor = self._context, self._action.actor
        sound = context.read(audio, max(each.model.rate for each in self._scorings), channel, format)
        with context.watching_refusals(self._scorings, lambda: sound, actor):
            results, refusals = [], []
            for scoring in self._scorings:
                test = scoring.model.test(sound)
                try:
                    results.append(self._confirmed(scoring, self._search(scoring, test), test))
                except NoSpeechError as error:  # another model may make more of the audio
                    refusals.append(error)
            if refusals and not any(result.candidates for result in results):
                raise refusals[0]
            return self._record(self._merged(results))

    def _ids(self, scoring: Scoring, test: Test) -> Iterable[int]:
        identity, tenant = scoring.model.identity, self._context.tenant
        if self._members is not None:
            return self._members.get(identity, ())
        count = self._counts.get(identity, 0)
        worth_indexing = self._query.indexed and count >= INDEX_FROM
        if worth_indexing and (index := self._context.galleries.index(scoring.model)):
            size = max(SHORTLIST, 3 * self._query.top) + len(self._hidden)
            return index.shortlist(tenant, test, size, revision=self._revision, count=count)
        return speakers_of_model(tenant, identity)

    def _search(self, scoring: Scoring, test: Test) -> Identification:
        ids = [number for number in self._ids(scoring, test) if number not in self._hidden]
        rows = compact_voiceprints(self._context.tenant, scoring.model.identity, ids)
        return scoring.model.identify(
            ((name, data) for _, name, data in rows),
            test,
            top=self._query.top,
            among=self._among,
            watch=scoring.listed or None,
            **scoring.options,
        )

    def _confirmed(self, scoring: Scoring, found: Identification, test: Test) -> Identification:
        """Score the named speaker again with the full replay check, which compact voiceprints lack."""
        if (name := found.speaker) is None:
            return found
        with self._context.tenant.read() as access:
            speaker = access.speaker(name, WITH_WHOLE_AND_HEARD)
            if speaker.model != scoring.model.identity:
                raise enrolled_anew(name)
            try:
                voiceprint = whole_voiceprint(access, speaker)
                heard = read_heard(access, speaker) if self._query.guard else Heard()
            except VoiceprintError:
                return replace(
                    found, speaker=None, candidates=found.candidates[1:], skipped=(*found.skipped, name)
                )
            if self._query.guard and speaker.has_hashes:
                refuse_hashed(access, speaker, test.utterance.sound)
        heard.refuse(found.fingerprint)
        more_to_match = heard.fingerprints or voiceprint.fingerprint != voiceprint.compact_fingerprint
        changed_since = speaker.revision > self._revision
        if not (more_to_match or changed_since):
            return found
        again = scoring.model.identify(
            {name: voiceprint}, test, among=self._among, heard=heard.fingerprints, **scoring.options
        )
        candidates = (*again.candidates, *found.candidates[1:])
        return replace(again, candidates=candidates, watched=found.watched, skipped=found.skipped)

    def _merged(self, results: Sequence[Identification]) -> Identification:
        """One answer from each model's. The one that is furthest over its threshold names the speaker."""

        def margin(result: Identification) -> tuple[bool, float]:
            llr = result.candidates[0].llr if result.candidates else -math.inf
            return bool(result), llr - result.threshold

        def rank(candidate: Candidate) -> tuple[bool, float]:
            return candidate.name != best.speaker, -candidate.llr

        best = max(results, key=margin)
        candidates = sorted((each for result in results for each in result.candidates), key=rank)
        skipped = tuple(name for result in results for name in result.skipped)
        return replace(
            best,
            candidates=tuple(candidates[: self._query.top]),
            enrolled=self._among - len(skipped),
            watched=tuple(hit for result in results for hit in result.watched),
            skipped=skipped,
        )

    def _record(self, found: Identification) -> Identification:
        with self._context.tenant.write(Turn.SHARED) as access:
            if found.speaker is not None:
                speaker = access.speaker(found.speaker, BY_NAME_LOCKING)
                if speaker.locked_until and speaker.id not in _listed_ids(access):
                    refuse_locked(speaker)  # since the search began
                access.update_speaker(speaker, used_now(speaker))
            llr = found.candidates[0].llr if found.candidates else None
            self._action.record_each(access, [(found.speaker, "accepted" if found else "rejected", llr)])
            listed = record_listed(access, found.watched, self._action.actor)
        return replace(found, watched=tuple(listed.values()))
