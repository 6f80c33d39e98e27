"""WAV, FLAC, Ogg, AIFF and their kin, through libsndfile."""

import os
from collections.abc import Iterator
from contextlib import closing

import numpy as np
import soundfile

from voxprint.audio.decoders.combined import blocks_at_rate
from voxprint.audio.decoders.content import Content, Cursor
from voxprint.audio.decoders.track import Block, Track, damaged, layout_changes, trimmed
from voxprint.audio.suffixes import RawFormat

_UNKNOWN_LENGTH = (1 << 63) - 1
_SIXTEEN_BITS = ("PCM_16", "ULAW", "ALAW")  # read as integers, which NumPy converts several times faster
_ZERO_MEANS_EMPTY = ("WAV", "WAVEX", "RAW")  # `opening` has filled in the size of a streamed WAV
_VORBIS_PAGE = 255 * 1024  # frames; a seek into a file's last page lands late
_PACKETED = ("FLAC", "OGG")  # libsndfile checks the others' stated lengths against the file's size


class NotForSndfileError(Exception):
    """libsndfile cannot read this file, though another decoder may."""


class _File(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Stop soundfile from seeking after each read, which is slow in FLAC and fails if it is cut short."""
        return False


def _misstates_length(file: _File, size: int) -> bool:
    """libsndfile stops where the header says, even at a length left open or too small for the file."""
    if file.frames == _UNKNOWN_LENGTH or (not file.frames and file.format not in _ZERO_MEANS_EMPTY):
        return True
    sample_bytes = 3 if file.subtype == "PCM_24" else 2
    uncompressed = file.frames * file.channels * sample_bytes
    return bool(file.format == "FLAC" and size > uncompressed)


class SndfileTrack(Track):
    def __init__(self, content: Content, raw: RawFormat | None = None) -> None:
        self._content = content
        self._layout = {"format": "RAW", **raw._asdict()} if raw else {}
        try:
            file = self._open(content.descriptor)
        except soundfile.LibsndfileError as error:
            raise NotForSndfileError from error
        if _misstates_length(file, content.size):
            raise NotForSndfileError
        self._unread: _File | None = file
        self._frames: int = file.frames
        self._container: str = file.format
        subtype = file.subtype
        self._seek_limit = max(0, file.frames - (_VORBIS_PAGE if subtype == "VORBIS" else 0))
        self._dtype = np.int16 if subtype in _SIXTEEN_BITS else np.float32
        coding = "flac" if self._container == "FLAC" else subtype.lower()
        super().__init__(content.name, file.samplerate, file.channels, coding)

    def _open(self, descriptor: int | None) -> _File:
        if descriptor is None:
            return _File(Cursor(self._content), **self._layout)
        os.lseek(descriptor, 0, os.SEEK_SET)
        return _File(descriptor, closefd=False, **self._layout)

    def blocks(self, first: int, count: int) -> Iterator[Block]:
        last = min(first + count, self._frames)
        if first >= last:
            return
        file = self._unread or self._open(self._content.descriptor)
        self._unread = None
        at = min(first, self._seek_limit)
        if at and not self._seek(file, at):
            file.close()
            file, at = self._open(self._content.descriptor), 0
        with file:
            yield from trimmed(self._decode(file, at, last), first - at, last - first)
        self._content.check()

    def _seek(self, file: _File, frame: int) -> bool:
        try:
            return bool(file.seek(frame) == frame)
        except soundfile.LibsndfileError:
            return False  # GSM and G.721 cannot seek at all, and a file cut short cannot past the cut

    def _decode(self, file: _File, at: int, last: int) -> Iterator[Block]:
        while at < last:
            block = np.empty((min(self.block_frames, last - at), self.channels), self._dtype)
            try:
                count = file.buffer_read_into(block, block.dtype.type.__name__)
            except soundfile.LibsndfileError as error:
                self._content.check()
                if self._container not in _PACKETED:
                    raise damaged(self.name, error.error_string.strip(".")) from error
                yield from self._rest_by_ffmpeg(at, last - at)
                return
            if not count:
                return
            at += count
            yield block[:count]

    def _rest_by_ffmpeg(self, first: int, count: int) -> Iterator[Block]:
        """libsndfile gives up on FLAC that was cut short, and on Opus whose timestamps jitter."""
        from voxprint.audio.decoders.demuxing import Demuxer
        from voxprint.audio.decoders.ffmpeg import open_tracks

        with closing(open_tracks(Demuxer(self._content))) as track:
            if track.channels != self.channels:
                raise layout_changes(self.name)
            yield from blocks_at_rate(track, self.rate, first, count)

    def reaches(self, frame: int) -> bool:
        if frame >= self._frames or self._container not in _PACKETED:
            return frame < self._frames
        with self._open(None) as file:  # the descriptor's position is in use
            return self._seek(file, frame)

    def close(self) -> None:
        if self._unread is not None:
            self._unread.close()
        super().close()
