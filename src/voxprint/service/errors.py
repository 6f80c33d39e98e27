"""Every failure as {"error": {"code", "message"}}, with its HTTP status."""

import logging
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError, ValidationException, WebSocketRequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from voxprint.errors import InstallationError, ModelError, VoxprintError
from voxprint.service.schemas import Failure
from voxprint.store.errors import StoreError, WaitError

STATUS = {
    "bad_request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "unknown_speaker": 404,
    "unknown_group": 404,
    "not_found": 404,
    "slow_upload": 408,
    "name_taken": 409,
    "opted_out": 409,
    "cannot_update": 409,
    "replay": 409,
    "model_mismatch": 409,
    "bad_voiceprint": 409,
    "too_large": 413,
    "no_speech": 422,
    "unusable_audio": 422,
    "undecodable_audio": 422,
    "channel_needed": 422,
    "mixed_speakers": 422,
    "bad_name": 422,
    "bad_input": 422,
    "locked": 429,
    "rate_limited": 429,
    "overloaded": 503,
    "store_unavailable": 503,
    "bad_model": 503,
    "missing_extra": 503,
}
INTERNAL_ERROR = {"code": "internal_error", "message": "The service failed. Its log has the cause."}


class RequestError(VoxprintError):
    """A refusal that only HTTP has."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def overloaded() -> RequestError:
    return RequestError("overloaded", "The service has more requests than it can answer. Try again shortly.")


def documented(*codes: str) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI responses for these error codes."""
    return {
        status: {"model": Failure, "description": ", ".join(f"`{c}`" for c in codes if STATUS[c] == status)}
        for status in sorted({STATUS[code] for code in codes})
    }


def status_of(error: VoxprintError) -> int:
    return STATUS.get(error.code, 422)


def describe(error: VoxprintError) -> dict[str, Any]:
    """What the caller is told."""
    if isinstance(error, StoreError | ModelError | InstallationError):  # paths and hosts are for the operator
        logging.getLogger("uvicorn.error").error("%s", error)
        return {
            "code": error.code,
            "message": "The store cannot be used just now. The service's log has the cause.",
        }
    problem: dict[str, Any] = {"code": error.code, "message": str(error)}
    if isinstance(error, WaitError):
        problem["retry_after"] = error.retry_after
    if watched := getattr(error, "watched", ()):
        problem["watched"] = [candidate._asdict() for candidate in watched]
    return problem


def _fault(fault: dict[str, Any]) -> str:
    name = fault["loc"][-1]
    if fault["type"] == "extra_forbidden":
        return f"This route has no parameter {name[:40]!r}. Leave it out; /docs lists the parameters."
    return f"{name}: {fault['msg']}."


def handle_errors(app: FastAPI) -> None:
    """A WebSocket that is refused before it is accepted gets the same HTTP answers."""

    @app.exception_handler(VoxprintError)
    async def expected(connection: HTTPConnection, error: VoxprintError) -> JSONResponse:
        app.state.metrics.count_error(error)
        status, problem = status_of(error), describe(error)
        headers = {}
        if status in (429, 503):
            headers["Retry-After"] = str(problem.get("retry_after", 1))
        elif status == 401:
            headers["WWW-Authenticate"] = "Bearer"
        return JSONResponse({"error": problem}, status, headers)

    @app.exception_handler(RequestValidationError)
    @app.exception_handler(WebSocketRequestValidationError)
    async def invalid(connection: HTTPConnection, error: ValidationException) -> JSONResponse:
        return await expected(connection, RequestError("bad_input", " ".join(map(_fault, error.errors()))))

    @app.exception_handler(HTTPException)
    async def unrouted(connection: HTTPConnection, error: HTTPException) -> JSONResponse:
        code = HTTPStatus(error.status_code).name.lower()
        message = f"{error.detail}. The routes are at /docs; write a / inside a name as %2F."
        return JSONResponse({"error": {"code": code, "message": message}}, error.status_code, error.headers)

    @app.exception_handler(Exception)
    async def unexpected(connection: HTTPConnection, error: Exception) -> JSONResponse:
        return JSONResponse({"error": INTERNAL_ERROR}, 500)
