"""Connections that have shown no key. They are few and short-lived, so they cannot crowd out the rest."""

import asyncio
import sys
from collections import OrderedDict
from contextlib import suppress

from uvicorn.protocols.http.h11_impl import H11Protocol


class Lobby:
    """Holds each connection except while a request with a valid key is under way on it.

    When full it closes the oldest. Refusing the newest, as uvicorn's `limit_concurrency` does, would
    refuse the logins.
    """

    def __init__(self, size: int, seconds: float) -> None:
        self._size, self._seconds = size, seconds
        self._deadlines: OrderedDict[asyncio.Transport, asyncio.TimerHandle] = OrderedDict()

    def enter(self, connection: asyncio.Transport) -> None:
        self.leave(connection)
        if connection.is_closing() and not connection.get_write_buffer_size():
            return
        if len(self._deadlines) >= self._size:
            self._close(next(iter(self._deadlines)))
        self._deadlines[connection] = asyncio.get_running_loop().call_later(
            self._seconds, self._close, connection
        )

    def leave(self, connection: asyncio.Transport) -> None:
        if deadline := self._deadlines.pop(connection, None):
            deadline.cancel()

    def _close(self, connection: asyncio.Transport) -> None:
        self.leave(connection)
        connection.abort()  # `close` would wait for a client that does not read


class LobbyProtocol(H11Protocol):
    """Puts each new connection in the lobby, since uvicorn sets no limit on the time that headers take.

    It is built on h11, the only parser with which uvicorn limits their size.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.app_state = {**self.app_state, "connection": transport}  # each request's scope gets a copy
        self.app_state["lobby"].enter(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.app_state["lobby"].leave(self.transport)
        super().connection_lost(exc)


def claim_file_descriptors() -> int:
    """Raise this process's limit on open files, often 1,024, as far as is allowed and useful. Returns it."""
    wanted = 10_240  # the most that macOS gives
    if sys.platform == "win32":
        return 512  # what `select` can watch there
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, wanted) if hard > 0 else wanted, hard))
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return soft if soft > 0 else wanted
