"""What surrounds every request: safety headers, timing, and giving back what it held."""

import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
]
_POLICY = (
    b"default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
)
# Swagger UI has scripts and styles in its page.
_DOCS_POLICY = _POLICY + b"; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"


class Front:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["path"].startswith("/v1/"):
            # Routing sees the path as it was sent, so that %2F in a name is no separator.
            scope = {**scope, "path": scope["raw_path"].decode("latin-1")}
        elif scope["type"] == "websocket":  # the static files would answer it with a traceback
            return await send({"type": "websocket.close"})
        state = scope["state"]
        try:
            if scope["type"] == "http":
                await self._http(scope, receive, send)
            else:
                await self._app(scope, receive, send)
        finally:
            if reservation := state.get("reservation"):
                reservation.release()
            state["lobby"].enter(state["connection"])

    async def _http(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500
        policy = _DOCS_POLICY if scope["path"] == "/docs" else _POLICY

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_HEADERS, (b"content-security-policy", policy)]
            await send(message)

        try:
            await self._app(scope, receive, send_with_headers)
        finally:
            if scope["path"].startswith("/v1/"):
                metrics = scope["app"].state.metrics
                route = getattr(scope.get("route"), "name", "none")
                metrics.requests.labels(route, status).inc()
                metrics.seconds.labels(route).observe(time.perf_counter() - started)
