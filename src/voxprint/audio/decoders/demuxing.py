"""FFmpeg's view of a container, with no way out of its bytes: no protocols, playlists or pictures."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import av
from av.container import InputContainer

from voxprint.audio.decoders.content import Content, Cursor
from voxprint.audio.decoders.signatures import recognise, unrecognised
from voxprint.audio.decoders.track import damaged
from voxprint.errors import AudioError

# Only formats that hold their own samples: no playlists, concatenation scripts or session descriptions.
DEMUXERS = "wav,w64,aiff,au,caf,flac,wv,ogg,mp3,aac,ac3,eac3,amr,asf,mov,matroska,avi,flv,mpeg,mpegts"
# The decoders that FFmpeg may try while it opens a file.
_PROBED = "aac,aac_latm,ac3,eac3,alac,amrnb,amrwb,flac,mp2,mp3float,opus,vorbis,wmav1,wmav2,wmapro,wavpack"
# Before version 19, PyAV raises on a tag that is not UTF-8 unless it gets this option, which 19 removed.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


@dataclass(frozen=True)
class Demuxer:
    content: Content
    format: str | None = None  # FFmpeg's name for a headerless coding
    options: dict[str, str] = field(default_factory=dict)

    def open(self) -> InputContainer:
        cursor: Any = Cursor(self.content)
        options = self.options | {
            "format_whitelist": self.format or DEMUXERS,
            "codec_whitelist": _PROBED,
            "protocol_whitelist": "none",
        }
        try:
            container: InputContainer = av.open(
                cursor, "r", self.format, container_options=options, **_ANY_TAGS
            )
        except (av.FFmpegError, ValueError) as error:
            raise self.failure("its header is incomplete or wrong") from error
        return container

    def packets(self, container: InputContainer, stream: av.AudioStream) -> Iterator[Any]:
        """The stream's packets, then None to drain the decoder."""
        try:
            for packet in container.demux(stream):
                if packet.size:
                    yield packet
        except av.FFmpegError as error:
            raise self.failure("its packets cannot be found") from error
        self.content.check()
        yield None

    def failure(self, cause: str) -> AudioError:
        self.content.check()
        if self.format or recognise(self.content):
            return damaged(self.content.name, cause)
        return unrecognised(self.content)
