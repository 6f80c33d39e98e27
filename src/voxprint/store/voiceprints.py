"""Writing, reading and removing a speaker's rows."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec
from sqlalchemy import Row, Select, Text, bindparam, case, cast, delete, func, insert, select

from voxprint.errors import ModelMismatchError, VoiceprintError
from voxprint.model import Model, Voiceprint
from voxprint.store.errors import NameTakenError
from voxprint.store.groups import join
from voxprint.store.opt_outs import refuse_opted_out
from voxprint.store.replays import Heard, read_heard, with_heard, write_heard
from voxprint.store.schema import (
    first_answers,
    heard,
    members,
    sample_hashes,
    speakers,
    voiceprints,
    whole_voiceprints,
)
from voxprint.store.tenant import BY_NAME, UPDATE_SPEAKER, Access, Tenant

_BATCH_BYTES = 4_000_000  # of voiceprints in memory at a time; one is from a kilobyte to a few megabytes


def with_whole(query: Select[Any]) -> Select[Any]:
    """Add to a query on speakers what `whole_voiceprint` reads."""
    compact = case((whole_voiceprints.c.speaker_id.is_(None), voiceprints.c.data))
    query = query.add_columns(whole_voiceprints.c.data.label("whole"), compact.label("compact"))
    return query.outerjoin_from(speakers, voiceprints).outerjoin_from(speakers, whole_voiceprints)


WITH_WHOLE = with_whole(BY_NAME)
_COMPACT = (
    select(speakers.c.id, speakers.c.name, speakers.c.model, voiceprints.c.data)
    .outerjoin(voiceprints)
    .where(speakers.c.id.in_(bindparam("ids", expanding=True)))
)


def whole_voiceprint(access: Access, speaker: Row[Any]) -> Voiceprint:
    if speaker.whole is None:
        data = access.open(speaker.compact, voiceprints, speaker.name)
    else:
        data = access.open(speaker.whole, whole_voiceprints, speaker.name)
    try:
        return Voiceprint.from_bytes(data or b"")
    except VoiceprintError as error:
        raise VoiceprintError(
            f"The voiceprint of {speaker.name!r} is damaged. Restore it from a backup, or enrol them again."
        ) from error


def speakers_of_model(tenant: Tenant, identity: str) -> list[int]:
    """Their ids. They come as one text, because making a row of each takes several times as long."""
    joined = func.aggregate_strings(cast(speakers.c.id, Text), ",")
    query = select(joined).where(speakers.c.tenant == tenant.name, speakers.c.model == identity)
    with tenant.read() as access:
        ids = access.execute(query).scalar()
    return msgspec.json.decode(f"[{ids or ''}]", type=list[int])


def compact_voiceprints(
    tenant: Tenant, identity: str, ids: Iterable[int]
) -> Iterator[tuple[int, str, bytes]]:
    """Stream the (id, name, bytes) of those speakers who have that model. A damaged one's bytes are empty."""
    waiting = iter(sorted(ids))
    size = 16  # until the length of a voiceprint is known
    while batch := list(islice(waiting, size)):
        with tenant.read() as access:
            rows = access.execute(_COMPACT, {"ids": batch}).all()
            found = [
                (number, name, access.open(data, voiceprints, name) or b"")
                for number, name, model, data in rows
                if model == identity
            ]
        yield from found
        size = batch_size(max((len(data) for _, _, data in found), default=0))


def batch_size(voiceprint_bytes: int) -> int:
    return min(max(_BATCH_BYTES // (voiceprint_bytes + 1), 1), 1000)


def taken(name: str) -> NameTakenError:
    return NameTakenError(
        f"{name!r} is enrolled already. To overwrite it, use --replace (over HTTP, ?replace=true)."
    )


def speaker_ids(access: Access, names: Sequence[str]) -> dict[str, int]:
    """The id of each of these names that is enrolled."""
    query = select(speakers.c.name, speakers.c.id).where(speakers.c.tenant == access.tenant)
    return {row.name: row.id for row in access.execute(query.where(speakers.c.name.in_(names)))}


def pin(access: Access, model: Model) -> None:
    """Tie a new store to the model of its first voiceprint, or check that the store still holds it."""
    if access.settings.model is None:
        access.models.set(access.connection, access.settings, model)
    elif model.identity not in access.settings.models:
        raise ModelMismatchError("The store's model was changed during this call. Try again.")


def put(
    access: Access,
    batch: Mapping[str, Voiceprint],
    groups: Sequence[str],
    consent: str | None,
    *,
    replace: bool,
    enrolled_at: float | None = None,
) -> list[str]:
    """Write voiceprints in an exclusive transaction; returns the names that had one before.

    A replaced speaker keeps the lock, the groups, the recordings already heard and, if none is given,
    the consent.
    """
    refuse_opted_out(access, batch)
    old = speaker_ids(access, list(batch))
    if old and not replace:
        raise taken(next(iter(old)))
    now = time.time()
    common: dict[str, Any] = {
        "enrolled_at": enrolled_at or now,
        "used_at": now,
        "revision": access.revise_speakers(),
    }
    if consent is not None:
        common["consent"] = consent
    renewed, added = [], []
    for name, voiceprint in batch.items():
        row = common | {"speech_seconds": voiceprint.speech_seconds, "model": voiceprint.model_identity}
        if name in old:
            renewed.append(row | {"speaker": old[name]})
        else:
            draw = int.from_bytes(access.blind("draw", name.encode())[:7])
            added.append(row | {"tenant": access.tenant, "name": name, "draw": draw})
    if renewed:
        access.execute(UPDATE_SPEAKER, renewed)
        _remember_enrolments(access, batch, list(old.values()))
        for table in (voiceprints, whole_voiceprints):
            access.execute(delete(table).where(table.c.speaker_id.in_(old.values())))
    if added:
        access.execute(insert(speakers), added)
    ids = speaker_ids(access, list(batch))
    _write(access, batch, ids)
    join(access, list(ids.values()), groups)
    return list(old)


def _remember_enrolments(access: Access, batch: Mapping[str, Voiceprint], ids: Sequence[int]) -> None:
    """The recordings of a voiceprint that is replaced go on being replays. What is damaged is dropped."""
    query = with_heard(with_whole(select(speakers.c.id, speakers.c.name))).where(speakers.c.id.in_(ids))
    for speaker in access.execute(query).all():
        record = Heard()
        with suppress(VoiceprintError):
            record = read_heard(access, speaker)
            old, new = whole_voiceprint(access, speaker), batch[speaker.name]
            # After an update, the new voiceprint's own fingerprint has the old recordings.
            if not all(each.bits.tobytes() in new.fingerprint for each in old.references):
                record = record.plus(old.fingerprint)
        write_heard(access, speaker, record)


def _write(access: Access, batch: Mapping[str, Voiceprint], ids: Mapping[str, int]) -> None:
    compact_rows, whole_rows = [], []
    for name, number in ids.items():
        compact, whole = batch[name].to_bytes(compact=True), batch[name].to_bytes()
        compact_rows.append(access.voice_row(voiceprints, number, name, compact))
        if whole != compact:
            whole_rows.append(access.voice_row(whole_voiceprints, number, name, whole))
    access.execute(insert(voiceprints), compact_rows)
    if whole_rows:
        access.execute(insert(whole_voiceprints), whole_rows)


def remove(access: Access, ids: Sequence[int]) -> None:
    """Delete speakers and all that is theirs. It does not rely on foreign keys, which an ALONE turn lacks."""
    access.execute(select(speakers.c.id).where(speakers.c.id.in_(ids)).with_for_update())
    for table in (voiceprints, whole_voiceprints, heard, sample_hashes, members, first_answers):
        access.execute(delete(table).where(table.c.speaker_id.in_(ids)))
    access.execute(delete(speakers).where(speakers.c.id.in_(ids)))
    access.revise_speakers()
