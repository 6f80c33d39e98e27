"""The chosen part of a source, held to the limits."""

import math
import os
from collections.abc import Iterator

from voxprint.audio.decoders import ArrayTrack, Track, open_track
from voxprint.audio.decoders.track import Block
from voxprint.audio.limits import too_dense, too_long
from voxprint.audio.sound import BYTES, Audio, Sound
from voxprint.errors import AudioError, EmptyAudioError, LimitError
from voxprint.files import path_text

# After decoding this many samples, seek to the limit: a recording that passes it is refused at once.
_LOOK_AHEAD_AFTER = 1 << 23
_NEVER = 1e9  # seconds; stands for infinity where a time must become a whole number of frames
# An end that was rounded up may lie this far past the recording's. One in other units lies much further.
_OVERRUN_SECONDS, _OVERRUN_SHARE = 1.0, 0.1


class Excerpt:
    """Iterating decodes it in blocks. The arguments are those of `read_audio`."""

    def __init__(
        self,
        source: object,
        *,
        format: str | None,
        max_seconds: float,
        name: str | None = None,
        start: float | None = None,
        end: float | None = None,
        check_end: bool = False,
        max_samples: int | None = None,
    ) -> None:
        self.name = name = name or _name_of(source)
        self._start = start or 0.0
        self._end = math.inf if end is None else end
        self._check_end = check_end and self._end < math.inf
        self._max_seconds, self._max_samples = max_seconds, max_samples
        if not 0 <= self._start < min(self._end, _NEVER):
            raise AudioError(f"{name}: there is no part from {start} to {end} s. Give 0 <= start < end.")
        # One second past the limit is enough to know that it was passed.
        self._horizon = min(self._end, self._start + max_seconds + 1, _NEVER)
        if format and isinstance(source, list | tuple) and all(isinstance(each, BYTES) for each in source):
            source = b"".join(source)
        if isinstance(source, Audio | Sound):
            self.track: Track = ArrayTrack(source.samples, source.rate, name)
        else:
            self.track = open_track(source, name, format, self._horizon)

    def __enter__(self) -> "Excerpt":
        return self

    def __exit__(self, *_: object) -> None:
        self.track.close()

    def __iter__(self) -> Iterator[Block]:
        track = self.track
        first = round(self._start * track.rate)
        most = min(self._longest, self._affordable)
        wanted = min(round(self._horizon * track.rate) - first, most + track.rate)
        look_ahead = wanted > most
        count = 0
        for block in track.blocks(first, wanted):
            count += len(block)
            if count > most:
                raise self._past_limit()
            if look_ahead and count * track.channels > _LOOK_AHEAD_AFTER:
                look_ahead = False
                if track.reaches(first + wanted - 1):
                    raise self._past_limit()
            yield block
        if not count:
            if first:
                raise AudioError(f"{self.name}: holds no audio from {self._start:g} s on. Check the times.")
            raise EmptyAudioError(f"{self.name}: holds no audio. Record it again.")
        seconds = (first + count) / track.rate
        if self._check_end and self._end - seconds > _OVERRUN_SECONDS + _OVERRUN_SHARE * seconds:
            raise AudioError(
                f"{self.name}: is {seconds:.1f} s long, so it has no part that ends at {self._end:g} s. "
                "Give the times in seconds."
            )

    @property
    def _longest(self) -> int:
        """The frames that `max_seconds` allows."""
        return int(min(self._max_seconds, _NEVER) * self.track.rate)

    @property
    def _affordable(self) -> int:
        """The frames that `max_samples` allows."""
        if self._max_samples is None:
            return self._longest
        track = self.track
        return max(0, self._max_samples - track.overhead) // (track.channels * track.effort)

    def _past_limit(self) -> LimitError:
        if self._max_samples is not None and self._affordable < self._longest:
            return too_dense(self.name, self._max_samples, self.track.rate, self.track.channels)
        return too_long(self.name, self._max_seconds)


def _name_of(source: object) -> str:
    path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return path_text(path) if path and isinstance(path, str | os.PathLike) else "audio"
