"""Who is calling: the key, and what it may use of the store and of the worker."""

import hashlib
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request, WebSocket
from fastapi.security import HTTPBearer
from fastapi.security.utils import get_authorization_scheme_param
from starlette.requests import HTTPConnection

from voxprint.service.capacity import Capacity, Reservation
from voxprint.service.errors import RequestError
from voxprint.service.metrics import Metrics
from voxprint.service.settings import Settings
from voxprint.store import Key, Store

T = TypeVar("T")

SUBPROTOCOL = "voxprint"


class Caller:
    """Routes reach the store and the threads only through this."""

    def __init__(self, state: Any, key: Key) -> None:
        self.key, self.actor = key, f"key:{key.name}"
        self.store: Store = state.store.for_tenant(key.tenant)
        self.settings: Settings = state.settings
        self.metrics: Metrics = state.metrics
        self.capacity: Capacity = state.capacity
        self.reservation = Reservation(self.capacity, key.id)

    def retry_key(self, idempotency_key: str | None) -> str | None:
        """With the API key's id, because a revoked key's name may pass to another."""
        return idempotency_key and f"{self.key.id}:{idempotency_key}"

    async def query(self, work: Callable[[], T]) -> T:
        return await self.capacity.queries.run(self.key.id, work)

    async def short_job(self, work: Callable[[], T], *, patient: bool = False) -> T:
        return await self.capacity.short.run(self.key.id, work, patient=patient)

    async def long_job(self, work: Callable[[], T]) -> T:
        return await self.capacity.long.run(self.key.id, work)

    async def check_rate(self, asked: float | None) -> None:
        """The operator chooses the false-accept rate. A key that can only verify cannot raise it."""

        def operators_rate() -> float:
            calibrations = self.store.model.calibrations.values()
            return self.store.false_accept_rate or min(each.false_accept_rate for each in calibrations)

        if asked and self.key.verify_only and asked > (most := await self.query(operators_rate)):
            raise RequestError(
                "forbidden", f"The key {self.key.name!r} may ask for a false-accept rate of {most:g} or less."
            )


async def _authenticate(connection: HTTPConnection, secret: str) -> Caller:
    if not secret:
        raise RequestError("unauthorized", "No key was sent. Add the header Authorization: Bearer KEY.")
    state = connection.app.state
    digest = hashlib.sha256(secret.encode()).digest()
    # The store is asked every time, so that revoking acts at once. A key that was valid before has its
    # own place in the queue; all others share one.
    key = await state.capacity.keys.run(state.seen_keys.get(digest), lambda: state.store.keys.find(secret))
    if key is None:
        state.seen_keys.pop(digest, None)
        raise RequestError("unauthorized", "The key is unknown or revoked. See `voxprint keys`.")
    state.seen_keys[digest] = key.id
    connection.state.lobby.leave(connection.state.connection)
    _refuse_repeated_parameters(connection)
    caller = Caller(state, key)
    connection.state.reservation = caller.reservation  # `Front` releases it
    return caller


def _refuse_repeated_parameters(connection: HTTPConnection) -> None:
    for name, count in Counter(name for name, _ in connection.query_params.multi_items()).items():
        if count > 1:
            raise RequestError("bad_input", f"The parameter {name[:40]!r} is given twice. Give it once.")


def _bearer_secret(connection: HTTPConnection) -> str:
    scheme, secret = get_authorization_scheme_param(connection.headers.get("authorization"))
    return secret if scheme.lower() == "bearer" else ""


class _AnyKey(HTTPBearer):
    """One dependency for the header and its caller, because FastAPI takes long to solve each."""

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        caller = await _authenticate(request, _bearer_secret(request))
        caller.reservation.take(caller.capacity.requests)
        return caller


_any_key = _AnyKey(scheme_name="HTTPBearer", description="A key from `voxprint keys create`.")
AnyCaller = Annotated[Caller, Depends(_any_key)]


async def full_key(caller: AnyCaller) -> Caller:
    if caller.key.verify_only:
        raise RequestError("forbidden", f"The key {caller.key.name!r} can only verify. Use a full key.")
    return caller


FullCaller = Annotated[Caller, Depends(full_key)]


async def _stream_key(websocket: WebSocket) -> Caller:
    """A browser can add no header, so it offers the subprotocols `voxprint` and `bearer.KEY`.

    The query is no place for a key: proxies log it.
    """
    offers = (offer for offer in websocket.scope["subprotocols"] if offer.startswith("bearer."))
    secret = _bearer_secret(websocket) or next(offers, "").removeprefix("bearer.")
    caller = await _authenticate(websocket, secret)
    caller.reservation.take(caller.capacity.sessions)
    return caller


StreamCaller = Annotated[Caller, Depends(_stream_key)]
