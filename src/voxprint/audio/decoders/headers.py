"""Where the samples of a WAV, AIFF or AU file lie, and whether its header is right about their size.

Recorders that stream never fill the size in, and those that append or crash leave an old one.
"""

import re
import struct
from typing import Literal, NamedTuple

from voxprint.audio.decoders.content import Content

ByteOrder = Literal["little", "big"]
_MAX_CHUNKS = 200
_PLACEHOLDER = 0x7FFF0000  # sizes from here up are how recorders say "unknown"
_PADDING = 512  # bytes after the samples that need no explanation
_CHUNK_NAME = re.compile(rb"[A-Za-z_(][\x20-\x7e]{3}")
_METADATA = re.compile(rb"LIST|[iI][dD]3|cue |iXML|JUNK|TAG|APETAGEX")  # known even when cut short


class WavFormat(NamedTuple):
    """The fields that every `fmt ` chunk begins with."""

    tag: int  # the coding
    channels: int
    rate: int
    bytes_per_second: int
    frame_bytes: int
    bits: int

    @property
    def is_pcm_16(self) -> bool:
        return self.tag == 1 and self.bits == 16 and self.frame_bytes == 2 * self.channels > 0


class SampleChunk(NamedTuple):
    start: int
    size: int  # as stated
    size_at: int  # where it is stated, in four bytes
    byte_order: ByteOrder
    format: WavFormat | None = None

    @property
    def end(self) -> int:
        return self.start + self.size

    def true_size(self, content: Content) -> int | None:
        """The size up to the file's end, if the samples go on past the stated one."""
        rest = content.size - self.start
        if self.size >= _PLACEHOLDER:
            return rest if rest - self.size > 1 << 20 else None
        if rest - self.size < (_PADDING if self.size else 1):
            return None
        # A chunk of odd size should be padded, and is not always.
        ends = {self.end, self.end + self.size % 2}
        return None if any(_is_metadata(content, at, self.byte_order) for at in ends) else rest


def find_samples(content: Content) -> SampleChunk | None:
    """None for any other container, and for one without samples."""
    head = content.read(0, 12)
    order: ByteOrder = "little" if head.startswith((b"RIFF", b"dns.")) else "big"
    if head.startswith((b".snd", b"dns.")):
        return SampleChunk(int.from_bytes(head[4:8], order), int.from_bytes(head[8:], order), 8, order)
    if not head.startswith((b"RIFF", b"RIFX", b"FORM")) or head[8:] not in (b"WAVE", b"AIFF", b"AIFC"):
        return None
    at, format = 12, None
    for _ in range(_MAX_CHUNKS):
        chunk = content.read(at, 24)
        if len(chunk) < 8:
            break
        size = int.from_bytes(chunk[4:8], order)
        if chunk.startswith(b"fmt ") and len(chunk) == 24:
            format = WavFormat._make(struct.unpack("<HHIIHH" if order == "little" else ">HHIIHH", chunk[8:]))
        elif chunk.startswith((b"data", b"SSND")):
            return SampleChunk(at + 8, size, at + 4, order, format)
        at += 8 + size + size % 2
    return None


def _is_metadata(content: Content, at: int, order: ByteOrder) -> bool:
    """Samples seldom spell a chunk's name and then a size that fits the file."""
    chunk = content.read(at, 8)
    fits = at + 8 + int.from_bytes(chunk[4:], order) <= content.size
    return bool(_METADATA.match(chunk) or (_CHUNK_NAME.match(chunk) and fits))
