"""Read a request's body into recordings in memory. Starlette's own forms would spool large ones to disk."""

import io
from collections.abc import Callable
from pathlib import PureWindowsPath

from fastapi import Request
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect

from voxprint.audio import AUDIO_SUFFIXES
from voxprint.errors import LimitError
from voxprint.service.callers import Caller
from voxprint.service.errors import RequestError

_WAY_OUT = (
    "Send one recording as the body, as in curl --data-binary @call.wav, or each as a form's field named "
    "audio, as in curl -F audio=@call.wav."
)
_FRAMING_BYTES = 2**16  # allowed besides the content, so that a file of exactly the limit passes
_HEADERLESS_TYPES = {
    b"audio/basic": ".ulaw",
    b"audio/pcmu": ".ulaw",
    b"audio/pcma": ".alaw",
    b"audio/gsm": ".gsm",
    b"audio/g722": ".g722",
}


def _recording(name: str) -> io.BytesIO:
    recording = io.BytesIO()
    recording.name = name
    return recording


class _Parts:
    """Collects the fields named `audio`. Others are refused: ignoring a `channel` would mislead."""

    def __init__(self, most: int) -> None:
        self.recordings: list[io.BytesIO] = []
        self.complete = False
        self._most = most
        self._field = self._value = self._disposition = b""

    def on_header_field(self, data: bytes, start: int, end: int) -> None:
        self._field += data[start:end]

    def on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def on_header_end(self) -> None:
        if self._field.lower() == b"content-disposition":
            self._disposition = self._value
        self._field = self._value = b""

    def on_headers_finished(self) -> None:
        _, options = parse_options_header(self._disposition)
        self._disposition = b""
        if (field := options.get(b"name", b"")) != b"audio":
            shown = field[:40].decode(errors="replace")
            raise RequestError("bad_input", f"Unknown field {shown!r}. {_WAY_OUT} Options go in the query.")
        if len(self.recordings) == self._most:
            raise RequestError("bad_request", f"Too many recordings: this route takes at most {self._most}.")
        # The name tells headerless codings apart, and messages say by it which recording they mean.
        name = PureWindowsPath(options.get(b"filename", b"").decode(errors="replace")).name[-100:]
        if not (name and name.isprintable()) or any(name == other.name for other in self.recordings):
            suffix = PureWindowsPath(name).suffix.lower()
            name = f"audio {len(self.recordings) + 1}{suffix if suffix in AUDIO_SUFFIXES else ''}"
        self.recordings.append(_recording(name))

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        self.recordings[-1].write(memoryview(data)[start:end])

    def on_end(self) -> None:
        self.complete = True


_CALLBACKS = [name for name in vars(_Parts) if name.startswith("on_")]


async def refuse_body(request: Request) -> None:
    """For a route that takes none, where a form's fields would otherwise be ignored."""
    if int(request.headers.get("content-length", 0)) or "transfer-encoding" in request.headers:
        raise RequestError("bad_input", "This route takes no body. Options go in the query.")


async def read_recordings(request: Request, caller: Caller, *, most: int) -> list[io.BytesIO]:
    """Read a form, or a body that is one recording, and stop as soon as it passes a limit."""
    settings = caller.settings
    kind, options = parse_options_header(request.headers.get("content-type"))

    def check_size(count: int) -> None:
        if count > settings.max_bytes + _FRAMING_BYTES:
            limit = f"{settings.max_bytes / 2**20:g} MB"
            raise LimitError(f"The request is larger than {limit}. Send shorter or compressed audio.")

    async def receive(write: Callable[[bytes], object]) -> None:
        check_size(int(request.headers.get("content-length", 0)))
        received = 0
        async with caller.reservation.uploading(settings.upload_seconds):
            async for chunk in request.stream():
                if chunk:
                    received += len(chunk)
                    check_size(received)
                    caller.reservation.received(len(chunk))
                    write(chunk)

    try:
        if kind.lower() == b"multipart/form-data":
            parts = _Parts(most)
            callbacks = {name: getattr(parts, name) for name in _CALLBACKS}
            await receive(MultipartParser(options[b"boundary"], callbacks).write)  # type: ignore[arg-type]
            recordings = parts.recordings if parts.complete else []
        else:
            body = _recording(f"audio{_HEADERLESS_TYPES.get(kind.lower(), '')}")
            await receive(body.write)
            recordings = [body] if body.tell() else []
    except (FormParserError, KeyError, ValueError, ClientDisconnect):
        recordings = []
    if not recordings:
        raise RequestError("bad_request", f"The body is empty, cut short or malformed. {_WAY_OUT}")
    for recording in recordings:
        recording.seek(0)
    return recordings
