"""What every request passes before it is routed: admission, safety headers and timing."""

import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from voxprint.service.capacity import Claim
from voxprint.service.errors import RequestError, error_response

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
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        state, started, status = scope["app"].state, time.perf_counter(), 500
        policy = _DOCS_POLICY if scope["path"] == "/docs" else _POLICY

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_HEADERS, (b"content-security-policy", policy)]
            await send(message)

        if not scope["path"].startswith("/v1/"):
            return await self._app(scope, receive, send_with_headers)

        # Routing sees the path as it was sent, so that %2F in a name is no separator.
        scope = {**scope, "path": scope["raw_path"].decode("latin-1"), "state": {}}
        try:
            claim = scope["state"]["claim"] = Claim(state.capacity, state.settings)
        except RequestError as error:
            state.metrics.errors.labels(error.code).inc()
            await error_response(error)(scope, receive, send_with_headers)
        else:
            try:
                await self._app(scope, receive, send_with_headers)
            finally:
                claim.release()
        finally:
            route = getattr(scope.get("route"), "name", "none")
            state.metrics.requests.labels(route, status).inc()
            state.metrics.seconds.labels(route).observe(time.perf_counter() - started)
