"""The audio that a line of `wav.scp` names. A command is never run: the file behind a plain one is read."""

import re
import shlex
from pathlib import Path, PurePosixPath

from voxprint.corpus.paths import require_file
from voxprint.corpus.problems import BadEntry, quoted
from voxprint.corpus.recording import Part, Recording

# Options that only convert the audio, or choose the part that their groups name. `number` counts from 1.
_SPH2PIPE = r"-[pua]|-f ?\w+|-c ?(?P<number>[12])|-t ?(?P<start>[\d.]*):(?P<end>[\d.]*)"
_FLAC = r"-[cdsf]+|--(decode|stdout|silent|totally-silent|force)"
_SOX = r"-[qDGR]|-V\d?"
_SOX_OUTPUT = r"-[trbe] ?[\w.-]+|-c ?1|-|channels 1|rate( -[a-z])* [\d.]+k?|dither|remix (?P<number>[1-9])"
_SOX_TRIM = r"trim (?P<start>[\d.:]+)( (?P<duration>[\d.:]+))?(?!.* trim )"
_FFMPEG = r"-(v|loglevel|threads) \S+|-(nostdin|hide_banner|y|vn)|-ss (?P<start>\S+)|-t (?P<duration>\S+)"
_FFMPEG_OUTPUT = r"-f (wav|flac)|-(acodec|c:a) pcm_\w+|-(ar|ab) \w+|-ac 1|-map_channel 0\.0\.(?P<channel>\d+)"
# A program -> what may come before its file, and what after.
PROGRAMS = {
    "cat": ("--", "--"),
    "flac": (_FLAC, _FLAC),
    "sph2pipe": (_SPH2PIPE, _SPH2PIPE),
    "sox": (rf"{_SOX}|-t ?(?P<format>\w+)", f"{_SOX}|{_SOX_OUTPUT}|{_SOX_TRIM}"),
    "ffmpeg": (f"{_FFMPEG}|-i", f"{_FFMPEG}|{_FFMPEG_OUTPUT}|-|pipe:1?"),
}


def search_folders(folder: Path) -> tuple[Path, ...]:
    """Where the paths of a list in `folder` count from. Kaldi's scripts run two above data/train."""
    return folder, *folder.absolute().parents[:2], Path()


def read_source(key: str, text: str, folders: tuple[Path, ...]) -> Recording:
    """`text` is a path under one of `folders` or, if it ends in `|`, a pipe of commands."""
    if not text.endswith("|"):
        return Recording(key, require_file(text.strip('"'), *folders), has_own_id=True)
    (name, part), *later = map(_parse_command, text.split("|")[:-1])
    recording = part.within(Recording(key, require_file(name, *folders), has_own_id=True))
    for name, part in later:
        if name != "-":
            raise _never_run(text)
        recording = after_pipe(part._replace(format=None), recording)
    return recording


def after_pipe(part: Part, piped: Recording) -> Recording:
    """A part of what a pipe puts out, where the channel that the pipe chose is number 0."""
    return (part._replace(channel=piped.channel or 0) if part.channel == 0 else part).within(piped)


def _parse_command(command: str) -> tuple[str, Part]:
    """The file that a command reads, or `-` for the pipe, and the part that it puts out."""
    try:
        program, *words = shlex.split(command)
        before, after = PROGRAMS[PurePosixPath(program).name.removesuffix(".exe")]
    except (ValueError, KeyError):
        raise _never_run(command) from None
    # Spaces inside a word are hidden as NUL, so that the patterns can take a space for the end of one.
    text = "".join(" " + word.replace(" ", "\0") for word in words)
    first = re.match(rf"(?: (?:{before})(?!\S))* (?P<file>-|[^-\s]\S*)(?!\S)", text)
    rest = first and re.fullmatch(rf"(?: (?:{after})(?!\S))*", text[first.end() :])
    if not first or not rest or re.search(r"[;&<>`$]", command):
        raise _never_run(command)
    given = [item for found in (first, rest) for item in found.groupdict().items() if item[1]]
    cells = dict(given)
    if len(cells) < len(given):  # times that are given twice would add up
        raise _never_run(command)
    if "number" in cells:
        cells["channel"] = str(int(cells["number"]) - 1)
    return cells["file"].replace("\0", " "), Part.parse(cells)


def _never_run(command: str) -> BadEntry:
    return BadEntry(
        f"{quoted(command.strip())} does more than decode a file, and commands are never run. "
        "Convert the audio first, and give the file's path."
    )
