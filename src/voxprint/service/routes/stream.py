"""A live call over a WebSocket: audio in, progress and one decision out. See docs/live-calls.md."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect
from pydantic import Field

from voxprint.audio.limits import MIN_RATE
from voxprint.audio.packets import PACKET_FORMATS
from voxprint.errors import VoxprintError
from voxprint.model import Decision
from voxprint.service.callers import SUBPROTOCOL, Caller, StreamCaller
from voxprint.service.errors import INTERNAL_ERROR, RequestError, describe, status_of
from voxprint.service.routes.parameters import Deciding, Name
from voxprint.store import Session

router = APIRouter(prefix="/v1")

_MESSAGES_PER_SECOND = 500  # of a session's longest time; a packet is usually 20 ms
# Pauses between reads of a call's socket, in seconds.
_PAUSE_PER_CALL = 0.001  # so that a worker with few calls does not pause
_SHORTEST_PAUSE = 0.02  # one packet; a shorter pause would gather nothing
_LONGEST_PAUSE = 0.12  # a `finish` may wait so long to be read


class Stream(Deciding):
    format: Literal["ulaw", "alaw", "slin", "slin16"] | None = None
    rate: int | None = Field(None, ge=MIN_RATE, le=96_000)  # of 16-bit samples, in place of a format


@router.websocket("/speakers/{name}/stream")
async def stream(
    websocket: WebSocket, caller: StreamCaller, name: Name, query: Annotated[Stream, Query()]
) -> None:
    if (query.format is None) == (query.rate is None):
        raise RequestError("bad_input", "Give either format (ulaw, alaw, slin or slin16) or rate.")
    await caller.check_rate(query.false_accept_rate)
    await websocket.accept(SUBPROTOCOL if SUBPROTOCOL in websocket.scope["subprotocols"] else None)
    started, status = time.perf_counter(), 200
    try:
        session = await caller.short_job(
            partial(caller.store.session, name, actor=caller.actor, **dict(query))
        )
        decision = await _Call(websocket, caller, session, query).decide()
        caller.metrics.count_decision("stream", decision)
        last = {"type": "decision", **decision.to_dict(), "audio_seconds": session.progress.audio_seconds}
    except VoxprintError as error:
        caller.metrics.count_error(error)
        status, last = status_of(error), {"type": "error", "error": describe(error)}
    except Exception:
        logging.getLogger("uvicorn.error").exception("A live session failed")
        status, last = 500, {"type": "error", "error": INTERNAL_ERROR}
    caller.metrics.requests.labels("stream", status).inc()
    caller.metrics.session_seconds.observe(time.perf_counter() - started)
    if await _tell(websocket, last):
        with suppress(WebSocketDisconnect):
            await websocket.close(1000 if status == 200 else 4000 + status)


async def _tell(websocket: WebSocket, message: dict[str, Any]) -> bool:
    """Returns whether the client is still there."""
    try:
        await websocket.send_json(message)
    except (WebSocketDisconnect, RuntimeError):  # the latter when it was known to have gone
        return False
    return True


class _Call:
    """Packets that only add to the buffer are fed on the event loop. Analysis goes to a thread."""

    def __init__(self, websocket: WebSocket, caller: Caller, session: Session, query: Stream) -> None:
        self._websocket, self._caller, self._session = websocket, caller, session
        self._as_arrays = query.format is None
        coding = PACKET_FORMATS[query.format or "slin"]
        self._length_per_second = query.rate or coding.rate * coding.width  # in samples, or in bytes
        self._transport: asyncio.Transport = websocket.state.connection
        self._ends_at = asyncio.get_running_loop().time() + caller.settings.session_seconds
        self._messages_left = _MESSAGES_PER_SECOND * caller.settings.session_seconds

    async def decide(self) -> Decision:
        """However the call ends, the session is finished, and so counted and audited."""
        session = self._session
        analyse = partial(self._caller.short_job, patient=True)
        try:
            while await _tell(self._websocket, {"type": "progress", **session.progress.to_dict()}):
                if (chunk := await self._buffer_until_due()) is None:
                    break
                if (decision := await analyse(partial(session.feed, chunk))) is not None:
                    return decision
        except RequestError:
            with suppress(VoxprintError):
                await analyse(session.finish)
            raise
        return await analyse(session.finish)

    async def _buffer_until_due(self) -> Any:
        """Returns the chunk that is due for analysis, or None when no more audio will come."""
        clock = asyncio.get_running_loop().time
        idle_seconds = self._caller.settings.idle_seconds
        renew_at = 0.0
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as timeout:
                while True:
                    if (now := clock()) >= renew_at:  # a new timer for each packet would double its cost
                        timeout.reschedule(min(now + idle_seconds, self._ends_at))
                        renew_at = now + idle_seconds / 10
                    chunk = self._audio(await self._websocket.receive())
                    if chunk is None or self._session.due(chunk):
                        return chunk
                    self._session.feed(chunk)
                    if self._transport.is_reading():  # uvicorn resumes reading once its queue is empty
                        await self._let_packets_gather()
        return None

    async def _let_packets_gather(self) -> None:
        """A read of the socket costs more than a packet. So read less often, but never delay an analysis."""
        seconds = min(_PAUSE_PER_CALL * self._caller.capacity.sessions.held.total(), _LONGEST_PAUSE)
        while seconds > _SHORTEST_PAUSE and self._due_within(seconds):
            seconds /= 2
        if seconds > _SHORTEST_PAUSE:
            self._transport.pause_reading()
            try:
                await asyncio.sleep(seconds)
            finally:
                self._transport.resume_reading()

    def _due_within(self, seconds: float) -> bool:
        return self._session.due(bytes(round(seconds * self._length_per_second)))

    def _audio(self, message: Any) -> Any:
        """The message's chunk of audio, or None if it ends the call."""
        self._messages_left -= 1
        if self._messages_left < 0:
            raise RequestError("too_large", "The session has too many messages. Send 20 ms or more in each.")
        if (packet := message.get("bytes")) is None:
            if message["type"] == "websocket.disconnect" or _is_finish(message["text"]):
                return None
            raise RequestError("bad_request", 'Send audio as binary. The only text is {"type": "finish"}.')
        if not self._as_arrays:
            return packet
        if len(packet) % 2:
            raise RequestError("bad_request", "With rate, each message must hold whole 16-bit samples.")
        return np.frombuffer(packet, "<i2")


def _is_finish(text: str) -> bool:
    with suppress(ValueError):
        return len(text) < 100 and bool(json.loads(text) == {"type": "finish"})
    return False
