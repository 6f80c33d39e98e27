"""Recognise a recording by its content and hand it to the decoder that reads it right."""

from contextlib import ExitStack, closing

from voxprint.audio.decoders.combined import JoinedTrack
from voxprint.audio.decoders.content import Content, open_content
from voxprint.audio.decoders.headers import SampleChunk, find_samples
from voxprint.audio.decoders.ogg import is_one_steady_stream
from voxprint.audio.decoders.pcm import PcmTrack
from voxprint.audio.decoders.signatures import FLAC, OGG, WAV, recognise, split_joined
from voxprint.audio.decoders.track import Track, damaged
from voxprint.audio.suffixes import HEADERLESS, headerless_coding
from voxprint.errors import AudioError, EmptyAudioError

# Corpora cut many parts from a large file. One within its stated length needs no search for joins.
_STATED_LENGTH = ("FLAC", "RF64", "W64", "CAF", "SPHERE")
_LARGE = 1 << 20  # bytes

# libsndfile's MP3 decoder prints to standard error, and stops early when a file states no length.
_MPEG_TAGS = (0x50, 0x55)
_GSM_TAG = 0x31  # FFmpeg decodes it several times faster
_G721_TAG = 0x40


def open_track(source: object, name: str, format: str | None, horizon: float) -> Track:
    """Open a path, bytes or file object, of which no more than the first `horizon` seconds will be read."""
    coding = headerless_coding(name, format)

    def enough(beginning: Content) -> bool:
        """Whether so much of a pipe holds all that will be read."""
        try:
            with closing(_open_file(beginning, coding)) as track:
                return track.reaches(round((horizon + 1) * track.rate))
        except AudioError:
            if recognise(beginning):
                return False  # the index may come last, as in MP4
            raise

    with ExitStack() as resources:
        content = open_content(source, name, resources, enough)
        try:
            files = _files_in(content, coding, horizon)
            if len(files) == 1:
                track = _open_file(content, coding)
            else:
                track = JoinedTrack(files, lambda file: _open_file(file, coding))
        finally:
            content.check()
        track.resources = resources.pop_all()
        return track


def _files_in(content: Content, coding: str | None, horizon: float) -> list[Content]:
    if not (container := recognise(content)):
        return [content]
    if container.name in _STATED_LENGTH and content.size > _LARGE:
        with closing(_open_file(content, coding)) as first:
            if first.reaches(round(horizon * first.rate)):
                return [content]
    return split_joined(content, container)


# Each library is imported only for a file that needs it, which keeps a command's start short.
def _open_file(content: Content, coding: str | None) -> Track:
    if not content.size:
        raise EmptyAudioError(f"{content.name}: is empty. Record or copy it again.")
    if not (container := recognise(content)):
        return _open_headerless(content, coding) if coding else _open_by_ffmpeg(content)
    if container.decoder == "sphere":
        from voxprint.audio.decoders.sphere import open_sphere

        return open_sphere(content, coding)
    if container.decoder == "ffmpeg":
        return _open_by_ffmpeg(content)
    if container is OGG and not is_one_steady_stream(content):
        return _open_by_ffmpeg(content)
    if container is FLAC and _flac_channels(content) > 2:
        return _open_by_ffmpeg(content)  # it is several times faster at these
    if samples := find_samples(content):
        return _open_chunked(content, samples, is_wav=container is WAV)
    return _open_by_sndfile(content) or _open_by_ffmpeg(content)


def _open_chunked(content: Content, samples: SampleChunk, *, is_wav: bool) -> Track:
    """WAV, AIFF or AU, whose header may understate its length. `is_wav` is false for big-endian WAV."""
    true_size, format = samples.true_size(content), samples.format
    if is_wav and format and format.is_pcm_16:
        end = content.size if true_size else min(samples.end, content.size)
        return PcmTrack(content.part(samples.start, end), format.rate, format.channels)

    if true_size and true_size < 1 << 32:
        content = content.patched(samples.size_at, true_size.to_bytes(4, samples.byte_order))
    elif true_size and is_wav:
        return _open_by_ffmpeg(content, options={"ignore_length": "1"})

    if format and (format.tag == _G721_TAG or not is_wav):  # FFmpeg garbles both G.721 and big-endian WAV
        if track := _open_by_sndfile(content):
            return track
        raise damaged(content.name, "its WAV header describes no audio")
    if format and format.tag in (*_MPEG_TAGS, _GSM_TAG):
        return _open_by_ffmpeg(content)
    return _open_by_sndfile(content) or _open_by_ffmpeg(content)


def _flac_channels(content: Content) -> int:
    """STREAMINFO has the count less one, in three bits."""
    return (int.from_bytes(content.read(20, 1)) >> 1 & 7) + 1


def _open_by_sndfile(content: Content) -> Track | None:
    from voxprint.audio.decoders.sndfile import NotForSndfileError, SndfileTrack

    try:
        return SndfileTrack(content)
    except NotForSndfileError:
        return None


def _open_by_ffmpeg(
    content: Content, *, format: str | None = None, options: dict[str, str] | None = None
) -> Track:
    from voxprint.audio.decoders.demuxing import Demuxer
    from voxprint.audio.decoders.ffmpeg import open_tracks

    return open_tracks(Demuxer(content, format, options or {}))


def _is_gsm(content: Content) -> bool:
    """Each frame of GSM 6.10 has 33 bytes, and begins with the bits 1101."""
    return all(byte >> 4 == 0b1101 for byte in content.read(0, 4096)[::33])


def _open_headerless(content: Content, coding: str) -> Track:
    if (raw := HEADERLESS[coding]) is None:
        return _open_by_ffmpeg(content, format=coding)
    if coding == "gsm" and not _is_gsm(content):
        raise AudioError(f"{content.name}: is not GSM 6.10 audio. Check its suffix or --format.")
    from voxprint.audio.decoders.sndfile import SndfileTrack

    return SndfileTrack(content, raw)
