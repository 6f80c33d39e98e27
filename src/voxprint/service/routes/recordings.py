"""The routes that take recordings. None declares its body to FastAPI, which would read it before the key."""

import io
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from voxprint.service import schemas
from voxprint.service.callers import AnyCaller, Caller, FullCaller
from voxprint.service.costs import is_short, refuse_dense
from voxprint.service.errors import documented
from voxprint.service.routes.parameters import ALWAYS, MANAGING, Deciding, IdempotencyKey, Name, Options
from voxprint.service.uploads import read_recordings

T = TypeVar("T")

router = APIRouter(prefix="/v1", tags=["Recordings"])

_UPLOADING = (
    *("bad_request", "slow_upload", "too_large", "model_mismatch"),
    *("no_speech", "unusable_audio", "undecodable_audio", "channel_needed"),
)
_ENROLLING = (*MANAGING, *_UPLOADING, "mixed_speakers")
_DECIDING = (*ALWAYS, *_UPLOADING, "bad_name", "unknown_speaker", "unknown_group", "replay", "locked")
_FILE = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}


def _body(audio: dict[str, Any]) -> dict[str, Any]:
    form = {"type": "object", "required": ["audio"], "properties": {"audio": audio}}
    content = {
        "multipart/form-data": {"schema": form | {"additionalProperties": False}},
        "application/octet-stream": {"schema": _FILE},
    }
    return {"requestBody": {"required": True, "content": content}}


_ONE = _body(_FILE)
_SEVERAL = _body({"type": "array", "items": _FILE, "minItems": 1})


class Upload(Options):
    channel: int | None = Field(None, ge=0, le=1000, description="The channel to use, counted from 0.")
    format: str | None = Field(
        None, max_length=32, description="The coding of headerless audio: gsm, g722, ulaw or alaw."
    )


class Add(Upload):
    group: str | None = Field(None, description="Put the speaker in this group too.")
    consent: str | None = Field(None, description="A reference to the person's consent, kept with them.")


class Enroll(Add):
    replace: bool = Field(False, description="Overwrite a voiceprint of that name.")


class Verify(Upload, Deciding):
    pass


class Identify(Verify):
    top: int = Field(5, ge=1, le=100, description="Candidates to return.")
    group: str | None = Field(None, description="Search this group only.")


async def _long_job(caller: Caller, audio: list[io.BytesIO], query: Upload, work: Callable[[], T]) -> T:
    def checked() -> T:
        refuse_dense(audio, query.format)
        return work()

    return await caller.long_job(checked)


@router.put(
    "/speakers/{name}",
    status_code=201,
    response_model=schemas.Enrolment,
    responses={200: {"model": schemas.Enrolment, "description": "Replaced"}}
    | documented(*_ENROLLING, "name_taken", "opted_out"),
    openapi_extra=_SEVERAL,
)
async def enroll(
    request: Request,
    caller: FullCaller,
    name: Name,
    query: Annotated[Enroll, Query()],
    sent_key: IdempotencyKey = None,
) -> Response:
    """Make a speaker's voiceprint from one or more recordings."""
    audio = await read_recordings(request, caller, most=caller.settings.max_recordings)
    retry_key = caller.retry_key(sent_key)
    work = partial(caller.store.enroll, name, audio, actor=caller.actor, retry_key=retry_key, **dict(query))
    enrolment = await _long_job(caller, audio, query, work)
    return JSONResponse(enrolment.to_dict(), 200 if enrolment.replaced else 201)


@router.post(
    "/speakers/{name}/recordings",
    response_model=schemas.Update,
    responses=documented(
        *_ENROLLING, "unknown_speaker", "bad_voiceprint", "cannot_update", "replay", "locked"
    ),
    openapi_extra=_SEVERAL,
)
async def update(
    request: Request,
    caller: FullCaller,
    name: Name,
    query: Annotated[Add, Query()],
    sent_key: IdempotencyKey = None,
) -> Response:
    """Add speech to a voiceprint. Speech that is clearly someone else's is refused."""
    audio = await read_recordings(request, caller, most=caller.settings.max_recordings)
    retry_key = caller.retry_key(sent_key)
    work = partial(caller.store.update, name, audio, actor=caller.actor, retry_key=retry_key, **dict(query))
    return JSONResponse((await _long_job(caller, audio, query, work)).to_dict())


@router.post(
    "/assess", response_model=schemas.Voiceprint, responses=documented(*_ENROLLING), openapi_extra=_SEVERAL
)
async def assess(request: Request, caller: FullCaller, query: Annotated[Upload, Query()]) -> Response:
    """Whether these recordings are enough to enrol on. Nothing is stored."""
    audio = await read_recordings(request, caller, most=caller.settings.max_recordings)
    work = partial(caller.store.assess, audio, **dict(query))
    return JSONResponse((await _long_job(caller, audio, query, work)).to_dict())


@router.post(
    "/speakers/{name}/verify",
    response_model=schemas.Decision,
    responses=documented(*_DECIDING, "forbidden", "not_found", "bad_voiceprint"),
    openapi_extra=_ONE,
)
async def verify(
    request: Request,
    caller: AnyCaller,
    name: Name,
    query: Annotated[Verify, Query()],
    sent_key: IdempotencyKey = None,
) -> Response:
    """Decide whether a recording is of this speaker. A rejection is a 200 too: read `accepted`."""
    await caller.check_rate(query.false_accept_rate)
    [audio] = await read_recordings(request, caller, most=1)
    retry_key = caller.retry_key(sent_key)
    work = partial(caller.store.verify, name, audio, actor=caller.actor, retry_key=retry_key, **dict(query))
    # Telling a recording's length may take decoding, so that too is done in a thread.
    decision = await caller.short_job(lambda: work() if is_short(audio, query.format) else None)
    if decision is None:
        decision = await _long_job(caller, [audio], query, work)
    caller.metrics.count_decision("verify", decision)
    return JSONResponse(decision.to_dict())


@router.post(
    "/identify",
    response_model=schemas.Identification,
    responses=documented(*_DECIDING, "forbidden", "rate_limited"),
    openapi_extra=_ONE,
)
async def identify(request: Request, caller: FullCaller, query: Annotated[Identify, Query()]) -> Response:
    """Search the speakers who are not locked. To guard a login, follow it with verify."""
    per_minute = caller.settings.identify_per_minute
    await caller.query(lambda: caller.store.keys.spend_identification(caller.key, per_minute=per_minute))
    [audio] = await read_recordings(request, caller, most=1)
    work = partial(caller.store.identify, audio, actor=caller.actor, **dict(query))
    found = await _long_job(caller, [audio], query, work)
    caller.metrics.count_decision("identify", found)
    return JSONResponse(found.to_dict())
