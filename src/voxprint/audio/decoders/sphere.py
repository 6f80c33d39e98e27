"""NIST SPHERE: a header of text, and then plain or shortened samples.

libsndfile reads only the header's first 1,024 bytes and guesses the rest, so the header is read here.
"""

import re

from voxprint.audio.decoders import shorten
from voxprint.audio.decoders.content import Content
from voxprint.audio.decoders.sndfile import SndfileTrack
from voxprint.audio.decoders.track import Track, damaged
from voxprint.audio.limits import check_layout
from voxprint.audio.suffixes import RawFormat
from voxprint.errors import AudioError

_MAX_HEADER = 1 << 20
_G711 = {"ulaw": "ULAW", "mu-law": "ULAW", "alaw": "ALAW", "a-law": "ALAW"}
_PCM = {1: "PCM_S8", 2: "PCM_16", 3: "PCM_24", 4: "PCM_32"}
_BYTE_ORDERS = dict.fromkeys(("01", "012", "0123"), "LITTLE") | dict.fromkeys(("10", "210", "3210"), "BIG")


def open_sphere(content: Content, coding: str | None) -> Track:
    """`coding` is the caller's, for samples of one byte whose header does not name theirs."""
    name = content.name
    stated = content.read(8, 8).strip()
    if not stated.isdigit() or not 16 <= (size := int(stated)) <= _MAX_HEADER:
        raise damaged(name, "its SPHERE header states no size")
    header = content.read(0, size).partition(b"\nend_head")[0].decode("latin-1").lower()
    fields = dict(re.findall(r"^(\w+) +-\w+ +(\S{1,40})", header, re.MULTILINE))

    def number(field: str) -> int:
        return int(digits[0]) if (digits := re.match(r"[0-9]{1,15}", fields.get(field, ""))) else 0

    samples = content.part(size, content.size)
    rate, width = number("sample_rate"), number("sample_n_bytes")
    channels = number("channel_count") or 1
    if samples.read(0, len(shorten.MAGIC)) == shorten.MAGIC:
        return shorten.ShortenTrack(samples, rate, number("sample_count"))
    check_layout(name, rate, channels)
    if channels > 1 and fields.get("channels_interleaved") == "false":
        raise AudioError(
            f"{name}: SPHERE with one channel after the other is not supported. Convert it to WAV."
        )

    order = fields.get("sample_byte_format", "")
    if "sample_coding" in fields:
        coding = fields["sample_coding"]
    elif order in _G711:  # old corpora name µ-law here
        coding = order
    elif width != 1:
        coding = "pcm"
    if coding in _G711:
        return SndfileTrack(samples, RawFormat(_G711[coding], rate, channels))
    if coding == "pcm" and width in _PCM and (width == 1 or order in _BYTE_ORDERS):
        return SndfileTrack(samples, RawFormat(_PCM[width], rate, channels, _BYTE_ORDERS.get(order, "FILE")))
    if coding is None:
        raise AudioError(
            f"{name}: its SPHERE header has no sample_coding for its one-byte samples. "
            "Name it with --format: ulaw or alaw."
        )
    raise AudioError(
        f"{name}: its SPHERE header describes no samples that can be read (sample_coding {coding!r}, "
        f"sample_n_bytes {width}, sample_byte_format {order!r}). Correct it, or convert the file to WAV."
    )
