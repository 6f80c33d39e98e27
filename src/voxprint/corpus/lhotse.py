"""lhotse's cuts and supervisions -> flat records, like those of other manifests."""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from voxprint.corpus.problems import BadEntry

Record = dict[str, Any]


class _Source(msgspec.Struct):
    type: Literal["file", "command"]
    channels: list[int]
    source: str


class _Transform(msgspec.Struct):
    name: Literal["Resample"]  # any other changes the voice or the times


class _Recording(msgspec.Struct):
    sources: list[_Source]
    transforms: list[_Transform] | None = None


class _Stretch(msgspec.Struct, kw_only=True):
    id: str | int | None = None
    start: float = 0
    duration: float | None = None
    channel: int | list[int] | None = None


class _Supervision(_Stretch):
    speaker: str | int | None = None
    gender: str | None = None


class _Cut(_Stretch):
    recording: _Recording
    supervisions: list[_Supervision]


def flatten(record: Record, recordings: dict[str, Record]) -> list[Record]:
    """A record for each supervision. What is not lhotse's is returned as it is."""
    if "recording_id" in record and not {"audio_filepath", "wav"} & record.keys():
        record = {"supervisions": [record], "recording": recordings.get(str(record["recording_id"]))}
    if not {"supervisions", "tracks"} & record.keys():
        return [record]
    try:
        return list(_supervisions(msgspec.convert(record, _Cut, strict=False)))
    except (msgspec.ValidationError, ValueError) as error:
        raise BadEntry(
            f"is no cut or supervision of a plain recording ({str(error)[:200]}). Save mixed or changed "
            "audio to files first, and keep supervisions beside their recordings."
        ) from None


def _supervisions(cut: _Cut) -> Iterator[Record]:
    """A supervision's times count from the cut's start, and may reach outside the cut."""
    for part in cut.supervisions or [_Supervision()]:
        channel = (cut.channel or 0) if part.channel is None else part.channel
        wanted = channel if isinstance(channel, list) else [channel]
        sources = [source for source in cut.recording.sources if set(wanted) <= set(source.channels)]
        if len(wanted) != 1 or len(sources) != 1:
            raise ValueError(f"{channel} is not one channel of one source")
        (source,) = sources
        ends = [] if cut.duration is None else [cut.duration]
        if part.duration is not None:
            ends.append(part.start + part.duration)
        if not ends:
            raise ValueError("it has no `duration`")
        yield {
            "id": cut.id if part.id is None else part.id,
            "path": source.source if source.type == "file" else f"{source.source} |",
            "speaker": part.speaker,
            "sex": part.gender,
            "channel": source.channels.index(wanted[0]) if len(source.channels) > 1 else None,
            "start": round(cut.start + max(part.start, 0), 9),
            "end": round(cut.start + min(ends), 9),
        }
