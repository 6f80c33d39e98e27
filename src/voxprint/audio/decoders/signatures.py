"""What a file's first bytes say that it is, and where another begins when files were joined end to end."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from voxprint.audio.decoders.content import Content
from voxprint.audio.decoders.headers import find_samples
from voxprint.audio.decoders.ogg import first_pages
from voxprint.audio.limits import MAX_JOINED_FILES
from voxprint.audio.suffixes import HEADERLESS
from voxprint.errors import AudioError, LimitError

_HEAD = 64  # bytes, more than any signature takes
_SEARCHED = 1 << 20  # bytes at a time
_LARGEST_SEARCHED = 1 << 31  # bytes; a larger file is taken for one recording
_MAX_BOXES = 100_000
# The flag bytes that mark the first of a WavPack frame's blocks. Each pair of channels has a block.
_WAVPACK_FIRST = re.escape(bytes(flags for flags in range(256) if flags & 8))


@dataclass(frozen=True)
class Container:
    """`signature` is a regular expression. That of a `joinable` one is too long to occur by chance."""

    name: str
    decoder: Literal["sndfile", "sphere", "ffmpeg"]
    signature: bytes
    joinable: bool = True


WAV = Container("WAV", "sndfile", rb"RIFF....WAVE")
FLAC = Container("FLAC", "sndfile", rb"fLaC[\0\x80]\0\0\x22")
OGG = Container("Ogg", "sndfile", rb"OggS\0\x02")  # a page that opens a stream
MP4 = Container("MP4", "ffmpeg", rb"....(?:ftyp|moov|mdat)")
_AAC = Container("AAC", "ffmpeg", rb"\xff[\xf1\xf9]", joinable=False)
_CONTAINERS = (
    WAV,
    OGG,
    MP4,
    FLAC,
    Container("WAV", "sndfile", rb"RIFX....WAVE"),
    Container("RF64", "sndfile", rb"RF64....WAVE"),
    Container("W64", "sndfile", rb"riff\x2e\x91\xcf\x11"),
    Container("AIFF", "sndfile", rb"FORM....AIF[FC]"),
    Container("AU", "sndfile", rb"\.snd\0\0......\0\0\0"),
    Container("AU", "sndfile", rb"dns\...\0\0.....\0\0\0"),
    Container("CAF", "sndfile", rb"caff\0\x01\0\0"),
    Container("SPHERE", "sphere", rb"NIST_1A\n"),
    Container("Matroska", "ffmpeg", rb"\x1aE\xdf\xa3.{1,48}(?:webm|matroska)"),
    Container("ASF", "ffmpeg", rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11"),
    Container("AVI", "ffmpeg", rb"RIFF....AVI "),
    Container("FLV", "ffmpeg", rb"FLV\x01.\0\0\0\x09"),
    Container("AMR", "ffmpeg", rb"#!AMR(?:-WB)?\n"),
    Container("WavPack", "ffmpeg", rb"wvpk.{5}\x04\0.{5}\0{4}.{5}[%b]" % _WAVPACK_FIRST),
    # These are runs of packets, which FFmpeg follows from one file into the next.
    Container("MP3", "ffmpeg", rb"ID3[\x02-\x04]\0", joinable=False),
    Container("MP3", "ffmpeg", rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb].{11,36}(?:Xing|Info|VBRI)", joinable=False),
)
# An Ogg page, an MP4 fragment, a Matroska cluster, or three of a cluster's blocks.
_LATER_PIECE = (
    rb"OggS\0[\0\x01\x04\x05]|moof\0\0\0\x10mfhd|\x1fC\xb6u.{1,14}\xe7"
    rb"|\xa3..?\x81..\x80(?:.{1,4000}?\xa3..?\x81..\x80){2}"
)


def recognise(content: Content) -> Container | None:
    head = content.read(0, _HEAD)
    for container in _CONTAINERS:
        if re.match(container.signature, head, re.DOTALL):
            return container
    if head.startswith((b"#!SILK", b"\x02#!SILK")):
        raise AudioError(
            f"{content.name}: is SILK, as WeChat and Skype save voice notes, which is not supported. "
            "Convert it to WAV with a SILK decoder."
        )
    return _AAC if _is_adts(content) else None


def unrecognised(content: Content) -> AudioError:
    """The refusal for content that has no known beginning, and that FFmpeg could not place either."""
    if re.search(_LATER_PIECE, content.read(0, 1 << 16), re.DOTALL):
        return AudioError(
            f"{content.name}: is a later piece of a recording whose first piece is missing. Only the first "
            "has the header, so join all the pieces in order, as with new Blob(chunks) in a browser."
        )
    return AudioError(
        f"{content.name}: is not audio in a known format, or is damaged. Convert it to WAV; "
        f"if it has no header, name its coding with --format ({', '.join(HEADERLESS)})."
    )


def split_joined(content: Content, container: Container) -> list[Content]:
    """Each of the whole files that `content` is made of. Decoders would stop after the first."""
    starts = list(islice(_later_starts(content, container), MAX_JOINED_FILES))
    if not starts:
        return [content]
    if len(starts) == MAX_JOINED_FILES:
        raise LimitError(
            f"{content.name}: is more than {MAX_JOINED_FILES:,} files joined. Export it as one recording."
        )
    return [content.part(*bounds) for bounds in zip([0, *starts], [*starts, content.size], strict=True)]


def _later_starts(content: Content, container: Container) -> Iterator[int]:
    if container is MP4:  # a search could find the signature inside a box, such as a cover picture's
        return _later_file_type_boxes(content)
    if not container.joinable or content.size > _LARGEST_SEARCHED:
        return iter(())
    samples = find_samples(content)
    at = samples.end if samples and samples.end <= content.size else 1
    starts = _search(content, container.signature, at)
    return first_pages(content, starts) if container is OGG else starts


def _search(content: Content, signature: bytes, start: int) -> Iterator[int]:
    for at in range(start, content.size, _SEARCHED):
        matches = re.finditer(signature, content.read(at, _SEARCHED + _HEAD), re.DOTALL)
        yield from (at + match.start() for match in matches if match.start() < _SEARCHED)


def _later_file_type_boxes(content: Content) -> Iterator[int]:
    at = 0
    for _ in range(_MAX_BOXES):
        box = content.read(at, 16)
        if at and box[4:8] == b"ftyp":
            yield at
        size = int.from_bytes(box[:4])
        if size == 1:  # the size follows the type, in 64 bits
            size = int.from_bytes(box[8:])
        if size < 8:
            return
        at += size


def _is_adts(content: Content) -> bool:
    """Whether a few AAC frames follow each other: quiet µ-law can begin like one, but not go on so."""
    at = 0
    for _ in range(4):
        header = content.read(at, 6)
        size = int.from_bytes(header[3:]) >> 5 & 0x1FFF
        if size < 7 or not re.match(_AAC.signature, header):
            return False
        at += size
    return True
