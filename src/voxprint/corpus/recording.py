"""A labelled stretch of audio, and the part of a file that a list's columns or the end of an id mean."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from voxprint.audio import AUDIO_SUFFIXES, HEADERLESS, MAX_CHANNELS, Sound, read_audio
from voxprint.audio.suffixes import headerless_coding
from voxprint.corpus.problems import BadEntry, quoted

PART_COLUMNS = ("channel", "side", "format", "start", "end", "duration")
_SETTING = r"(?:channel|format|start|end)=[\w.+-]+"
_TAG = re.compile(rf"#({_SETTING}(?:&{_SETTING})*)$")
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\+?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?) ?(ms|s|sec)?")
_SIDES = {"a": 0, "b": 1, "left": 0, "right": 1}


@dataclass(frozen=True)
class Recording:
    """A file, or one channel or stretch of it. `speaker` is empty, and other labels None, where unknown."""

    id: str
    path: Path
    speaker: str = ""
    session: str | None = None
    channel: int | None = None
    format: str | None = None
    start: float | None = None
    end: float | None = None
    sex: str | None = None  # "f" or "m"
    has_own_id: bool = field(default=False, compare=False, repr=False)  # the corpus gave `id`; it is no path

    @property
    def part(self) -> "Part":
        return Part(self.channel, self.format, self.start, self.end)

    def read(self, rate: int) -> Sound:
        """Decode to mono, at no more than `rate`."""
        return read_audio(
            self.path, rate=rate, channel=self.channel, format=self.format, start=self.start, end=self.end
        )


Entries = list[tuple[int, Recording]]  # each with its line in a list, or 0


class Part(NamedTuple):
    """Which of a file's audio to read, and how. What is None is not specified."""

    channel: int | None = None
    format: str | None = None
    start: float | None = None
    end: float | None = None

    @classmethod
    def parse(cls, cells: Mapping[str, Any]) -> "Part":
        """From the cells named in `PART_COLUMNS`, which may be absent or None."""
        start, end = _seconds(cells.get("start")), _seconds(cells.get("end"))
        if end is None and (duration := _seconds(cells.get("duration"))) is not None:
            end = round((start or 0) + duration, 9)
        if end is not None and end <= (start or 0):
            raise BadEntry(f"the end, {end:g} s, is not after the start, {start or 0:g} s. Correct them.")
        channel = _channel(cells.get("channel"), cells.get("side"))
        return cls(channel, _format(cells.get("format")), start, end)

    @property
    def tag(self) -> str:
        """The ending that names this part in an id, such as `#channel=1&start=2.5`. Empty for all of it."""
        settings = [f"{name}={value}" for name, value in self.settings().items()]
        return "#" + "&".join(settings) if settings else ""

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in zip(self._fields, self, strict=True) if value is not None}

    def as_default_for(self, recording: Recording) -> Recording:
        """The recording, with these settings where it has none of its own."""
        settings = self.settings()
        return replace(recording, **settings | recording.part.settings()) if settings else recording

    def within(self, recording: Recording) -> Recording:
        """This part of a recording. Times count from the recording's own start."""
        if not (settings := self.settings()):
            return recording
        if recording.channel is not None and self.channel not in (None, recording.channel):
            raise BadEntry(
                f"channel {self.channel} is asked for, but {quoted(recording.id)} is channel "
                f"{recording.channel} of its file. Give the channel in one place only."
            )
        for name in settings.keys() & {"start", "end"}:
            settings[name] = min(settings[name] + (recording.start or 0), recording.end or math.inf)
        return replace(recording, **settings)


def untag(name: str) -> tuple[str, Part]:
    """Take the ending of `Part.tag` off an id."""
    if not (found := _TAG.search(name)):
        return name, Part()
    return name[: found.start()], Part.parse(dict(item.split("=") for item in found[1].split("&")))


def sex_of(word: str | None) -> str | None:
    """From `F`, `male`, `woman`, Common Voice's `female_feminine` and the like."""
    sexes = {"f": "f", "female": "f", "w": "f", "woman": "f", "m": "m", "male": "m", "man": "m"}
    return sexes.get((word or "").lower().partition("_")[0])


def _seconds(cell: str | float | None) -> float | None:
    if cell is None:
        return None
    if found := _TIME.fullmatch(str(cell).lower().replace(",", ".")):
        hours, minutes, number = (float(group or 0) for group in found.groups()[:3])
        seconds = 3600 * hours + 60 * minutes + (number / 1000 if found[4] == "ms" else number)
        if math.isfinite(seconds):
            return seconds
    raise BadEntry(f"{quoted(str(cell))} is not a time. Give seconds from the start of the file.")


def _channel(channel: str | None, side: str | None) -> int | None:
    # A numbered side could count from 0 or from 1, so only letters are taken.
    if side is not None and side.lower() not in _SIDES:
        raise BadEntry(
            f"the side {quoted(side)} is not a or b. For numbers from 0, name the column `channel`."
        )
    if channel is None:
        return None if side is None else _SIDES[side.lower()]
    digits = re.fullmatch(r"([0-9]{1,2})(?:[.,]0+)?", channel)
    number = int(digits[1]) if digits else _SIDES.get(channel.lower(), MAX_CHANNELS)
    if number >= MAX_CHANNELS:
        raise BadEntry(
            f"the channel {quoted(channel)} is not a, b or a number from 0 to {MAX_CHANNELS - 1}. "
            "Correct it, or rename the column if it means something else."
        )
    if side is not None and _SIDES[side.lower()] != number:
        raise BadEntry(f"side {side} is not channel {channel}, counted from 0. Keep one of the two columns.")
    return number


def _format(cell: str | None) -> str | None:
    if cell is None:
        return None
    name = cell.lower().lstrip(".")
    if name in HEADERLESS:
        return name
    if f".{name}" in AUDIO_SUFFIXES:
        return headerless_coding(f".{name}", None)  # None for a file whose header gives its coding
    raise BadEntry(f"the format {quoted(cell)} is unknown. Use {', '.join(HEADERLESS)}, or leave it empty.")
