"""Ogg's pages (RFC 3533), read far enough to find joins and what libsndfile would misread."""

from collections.abc import Iterator
from typing import NamedTuple

from voxprint.audio.decoders.content import Content
from voxprint.audio.limits import JITTER_SECONDS

_MAX_PAGES = 20_000  # to look through; encoders write one a second
_OPUS_RATE = 48_000
# The length of an Opus frame for each of the 32 configurations (RFC 6716, section 3.1).
_OPUS_FRAME_MS = (10, 20, 40, 60) * 3 + (10, 20) * 2 + (2.5, 5, 10, 20) * 4


class _Page(NamedTuple):
    opens_stream: bool
    granule: int  # the time at which its last packet ends
    packets: int  # that end on it
    beginning: bytes  # of its first packet
    end: int


def _read_page(ogg: Content, at: int) -> _Page | None:
    data = ogg.read(at, 300)
    if len(data) < 27 or not data.startswith(b"OggS"):
        return None
    body = 27 + data[26]
    lacing = data[27:body]  # the sizes of its segments; one under 255 ends a packet
    return _Page(
        opens_stream=bool(data[5] & 2),
        granule=int.from_bytes(data[6:14], "little", signed=True),
        packets=len(lacing) - lacing.count(255),
        beginning=data[body : body + 8],
        end=at + body + sum(lacing),
    )


def first_pages(ogg: Content, openings: Iterator[int]) -> Iterator[int]:
    """Those `openings` of a stream that begin a file. Parallel streams open on adjacent pages."""
    previous = _read_page(ogg, 0)
    for at in openings:
        if not previous or at != previous.end:
            yield at
        previous = _read_page(ogg, at)


def is_one_steady_stream(ogg: Content) -> bool:
    """libsndfile reads only the first stream, and counts a gap when it seeks but not when it reads."""
    first = _read_page(ogg, 0)
    if not first or not (page := _read_page(ogg, first.end)):
        return True
    if page.opens_stream:
        return False
    if first.beginning != b"OpusHead":
        return True
    granule = 0
    behind = 0.0  # seconds by which the packets so far fall short of their timestamps
    for _ in range(_MAX_PAGES):
        if not (page := _read_page(ogg, page.end)):
            return True
        if page.granule > 0:
            held = page.packets * _opus_packet_seconds(page.beginning)
            elapsed = (page.granule - granule) / _OPUS_RATE
            behind = max(0, behind + elapsed - held)
            granule = page.granule
            if behind > JITTER_SECONDS:
                return False
    return False


def _opus_packet_seconds(packet: bytes) -> float:
    table_of_contents, count = packet.ljust(2, b"\0")[:2]
    frames = (1, 2, 2, count & 63)[table_of_contents & 3]
    return frames * _OPUS_FRAME_MS[table_of_contents >> 3] / 1000
