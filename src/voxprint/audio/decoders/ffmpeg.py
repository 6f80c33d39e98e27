"""MP3, AAC, WebM, AMR, WMA and the sound of videos, through FFmpeg."""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain
from typing import Any, NamedTuple

import av
import numpy as np
from av.audio.frame import format_dtypes
from av.audio.plane import AudioPlane
from av.container import InputContainer

from voxprint.audio.decoders.combined import StackedTrack
from voxprint.audio.decoders.demuxing import Demuxer
from voxprint.audio.decoders.track import Block, Track, layout_changes, rebatched, trimmed
from voxprint.audio.limits import JITTER_SECONDS, check_channels
from voxprint.errors import AudioError

_DTYPES = format_dtypes | {"s64": "i8", "s64p": "i8"}
_AMR_RATES = {"amrnb": 8000, "amrwb": 16_000}
_AMR_PAUSE_BYTES = 6  # packets up to this size stand for 20 ms without speech, and FFmpeg raises on them
_SEEK_FROM = 10.0  # seconds; nearer than this, decoding is as quick and exact to the sample
_PRE_ROLL = 1.0  # seconds for a decoder to settle after a seek
_BATCH = 16_384  # frames; one packet's are too few to be worth an array
# So many packets may fail to decode: one where each end was cut, and a share of the others.
_LOST_AT_ENDS, _LOST_SHARE = 2, 0.02

# These stamp their packets with the recorder's clock, which runs on while nothing is sent.
_WITH_CLOCK = ("matroska", "mov", "ogg", "flv", "asf")
# The timestamps of these may jump or start again anywhere, so only counting samples tells the time.
_DISCONTINUOUS = ("mpeg", "mpegts")


class _Batch(NamedTuple):
    samples: Block
    rate: int
    time: float | None


class _NoPacketsError(Exception):
    """A sound track is declared, and holds nothing that can be decoded."""


def open_tracks(demuxer: Demuxer) -> Track:
    """The file's sound track, or all of them as channels: a call recorder may give each side its own."""
    name, container = demuxer.content.name, demuxer.open()
    if not container.streams.audio:
        raise AudioError(f"{name}: has no sound track. Give a recording with sound.")
    indices = [stream.index for stream in container.streams.audio if stream.codec_context is not None]
    if not indices:
        raise AudioError(f"{name}: its coding is not supported. Convert it to WAV or FLAC.")
    check_channels(name, len(indices))
    tracks = []
    for index in indices:
        with suppress(_NoPacketsError):
            own = container if index == indices[0] else demuxer.open()  # each keeps its own position
            tracks.append(_FfmpegTrack(demuxer, own, index))
    if not tracks:
        raise demuxer.failure("it holds no audio that can be decoded")
    origin = min(track.origin for track in tracks)
    for track in tracks:
        track.origin = origin
    return tracks[0] if len(tracks) == 1 else StackedTrack(tracks)


class _FfmpegTrack(Track):
    """Its frames are counted from the time `origin`. A gap in the timestamps is silence, as in a player."""

    def __init__(self, demuxer: Demuxer, container: InputContainer, index: int) -> None:
        self._demuxer, self._index = demuxer, index
        self._format = container.format.name.partition(",")[0]
        stream: Any = container.streams[index]
        coding = stream.codec_context.codec.canonical_name
        # Headers are often wrong about rate and channels, as in HE-AAC; the first decoded frame is not.
        batches = self._batches(container)
        if (first := next(batches, None)) is None:
            raise _NoPacketsError
        self._unread: Iterator[_Batch] | None = chain([first], batches)
        self.origin = first.time or 0.0
        super().__init__(demuxer.content.name, first.rate, first.samples.shape[1], coding)

    def blocks(self, first: int, count: int) -> Iterator[Block]:
        batches, at = self._batches_before(first)
        return rebatched(trimmed(self._on_the_clock(batches, at), first - at, count), self.block_frames)

    def reaches(self, frame: int) -> bool:
        if self._format in _DISCONTINUOUS:
            return False
        time = self.origin + frame / self.rate
        with self._demuxer.open() as container, suppress(av.FFmpegError):
            container.seek(round(time * av.time_base))
            return any(
                _ends_after(packet, time) for packet in container.demux(container.streams[self._index])
            )
        return False

    def close(self) -> None:
        self._unread = None
        super().close()

    def _frame_at(self, time: float) -> int:
        return round((time - self.origin) * self.rate)

    def _batches_before(self, frame: int) -> tuple[Iterator[_Batch], int]:
        """Batches that start at or before `frame`, and the frame they start at."""
        if frame > _SEEK_FROM * self.rate and self._format not in _DISCONTINUOUS:
            container = self._demuxer.open()
            with suppress(av.FFmpegError):
                container.seek(round((self.origin + frame / self.rate - _PRE_ROLL) * av.time_base))
                batches = self._batches(container)
                batch = next(batches, None)
                if batch and batch.time is not None:
                    at = self._frame_at(batch.time)
                    if 0 <= at <= frame:
                        return chain([batch], batches), at
        unread, self._unread = self._unread, None
        return unread or self._batches(self._demuxer.open()), 0

    def _on_the_clock(self, batches: Iterator[_Batch], at: int) -> Iterator[Block]:
        """The samples from frame `at` on, with silence wherever they fall behind their timestamps."""
        for samples, rate, time in batches:
            if (rate, samples.shape[1]) != (self.rate, self.channels):
                raise layout_changes(self.name)
            gap = self._frame_at(time) - at if time is not None and self._format in _WITH_CLOCK else 0
            if gap > JITTER_SECONDS * rate:
                # This takes no memory, however long. The cap keeps a wild timestamp within NumPy's sizes.
                yield np.broadcast_to(np.float32(0), (min(gap, 1 << 40), self.channels))
                at += gap
            yield samples
            at += len(samples)

    def _batches(self, container: InputContainer) -> Iterator[_Batch]:
        """Decode from the container's position on. The first batch is one packet's, and none spans a gap."""
        queue = av.AudioFifo()
        start: float | None = None  # the time of the queue's first sample
        wanted = 1
        for frame in self._decode(container):
            time, queued = frame.time, queue.samples
            frame.pts = None  # or the queue would refuse any jitter
            gap = 0 if time is None or start is None else time - start - queued / frame.sample_rate
            if queued and (gap > JITTER_SECONDS or queued >= wanted):
                yield _batch(queue, start)
                queued, wanted = 0, _BATCH
            try:
                queue.write(frame)
            except ValueError:  # the layout has changed
                if queued:
                    yield _batch(queue, start)
                queue, queued = av.AudioFifo(), 0
                queue.write(frame)
            if not queued:
                start = time
        if queue.samples:
            yield _batch(queue, start)

    def _decode(self, container: InputContainer) -> Iterator[av.AudioFrame]:
        with closing(container):
            stream: Any = container.streams[self._index]
            codec = stream.codec_context
            if codec.name in ("flac", "wavpack"):  # a packet that fails its checksum is lost, not played
                codec.options = {"err_detect": "crccheck+explode"}
            amr_rate = _AMR_RATES.get(codec.name)
            decoded = lost = 0
            for packet in self._demuxer.packets(container, stream):
                if amr_rate and packet and packet.size <= _AMR_PAUSE_BYTES:
                    yield _amr_pause(packet, amr_rate)
                    continue
                try:
                    frames = codec.decode(packet)
                except av.FFmpegError:
                    lost += 1
                    if lost > _LOST_AT_ENDS + _LOST_SHARE * decoded:
                        raise self._demuxer.failure("too much of it cannot be decoded") from None
                    continue
                decoded += 1
                yield from frames


def _ends_after(packet: Any, time: float) -> bool:
    return packet.pts is not None and (packet.pts + (packet.duration or 0)) * packet.time_base > time


def _amr_pause(packet: Any, rate: int) -> av.AudioFrame:
    pause = av.AudioFrame.from_ndarray(np.zeros((1, rate // 50), np.float32), "fltp", "mono")
    pause.sample_rate, pause.pts, pause.time_base = rate, packet.pts, packet.time_base
    return pause


def _batch(queue: av.AudioFifo, time: float | None) -> _Batch:
    """Empty the queue. `to_ndarray` is slower than this, and miscounts the planes from eight channels up."""
    frame: Any = queue.read()
    count, channels, dtype = frame.samples, frame.layout.nb_channels, _DTYPES[frame.format.name]
    plane_count = channels if frame.format.is_planar else 1
    planes: list[Any] = [AudioPlane(frame, index) for index in range(plane_count)]
    if len(planes) == 1:
        samples = np.frombuffer(planes[0], dtype, count * channels).reshape(count, channels)
    else:
        samples = np.array([np.frombuffer(plane, dtype, count) for plane in planes]).T
    return _Batch(samples, frame.sample_rate, time)
