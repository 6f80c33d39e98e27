"""Listing, unlocking, deleting and forgetting speakers."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from voxprint.service import schemas
from voxprint.service.callers import FullCaller, full_key
from voxprint.service.errors import documented
from voxprint.service.routes.parameters import MANAGING, IdempotencyKey, Name, NoQuery, Options
from voxprint.service.uploads import refuse_body

router = APIRouter(
    prefix="/v1",
    tags=["Speakers"],
    dependencies=[Depends(full_key), Depends(refuse_body)],
    responses=documented(*MANAGING, "unknown_speaker"),
)


class Listing(Options):
    after: str = Field("", description="Start after this name.")
    limit: int = Field(1000, ge=1, le=10_000)
    group: str | None = Field(None, description="Only this group's speakers.")
    search: str | None = Field(None, max_length=128, description="Only names that contain this, in any case.")
    outdated: bool = Field(False, description="Only those still judged by an earlier model.")


class Forget(Options):
    opt_out: bool = Field(False, description="Refuse to enrol this name again.")


class Expire(Options):
    unused_days: float = Field(ge=1, le=36_500, description="Since the last enrolment, update or acceptance.")
    forget: bool = Field(False, description="Take their names out of the audit trail too.")
    dry_run: bool = Field(False, description="Only say who would go.")


@router.get("/speakers", response_model=schemas.SpeakerPage)
async def list_speakers(caller: FullCaller, query: Annotated[Listing, Query()]) -> Response:
    """One page of speakers, in order of name."""

    def page() -> Response:
        speakers = caller.store.speakers.after(query.after, **query.model_dump(exclude={"after", "limit"}))
        rows = [speaker.to_dict() for speaker in islice(speakers, query.limit + 1)]
        following = rows[query.limit - 1]["name"] if len(rows) > query.limit else None
        return JSONResponse({"speakers": rows[: query.limit], "next": following})

    return await caller.query(page)


@router.get("/speakers/{name}", response_model=schemas.Speaker)
async def get_speaker(caller: FullCaller, name: Name, _: NoQuery) -> Response:
    """When a speaker was enrolled, and whether they are locked. No route returns a voiceprint."""
    speaker = await caller.query(lambda: caller.store.speakers.get(name))
    return JSONResponse(speaker.to_dict())


@router.delete("/speakers/{name}", status_code=204)
async def delete_speaker(caller: FullCaller, name: Name, _: NoQuery, sent_key: IdempotencyKey = None) -> None:
    """Erase a speaker's voiceprint. The audit trail keeps their name."""
    retry_key = caller.retry_key(sent_key)
    await caller.query(lambda: caller.store.speakers.delete(name, actor=caller.actor, retry_key=retry_key))


@router.post("/speakers/{name}/unlock", status_code=204)
async def unlock_speaker(caller: FullCaller, name: Name, _: NoQuery, sent_key: IdempotencyKey = None) -> None:
    """End a speaker's lock, and clear the count of rejections."""
    retry_key = caller.retry_key(sent_key)
    await caller.query(lambda: caller.store.speakers.unlock(name, actor=caller.actor, retry_key=retry_key))


@router.post("/speakers/{name}/forget", status_code=204)
async def forget_speaker(caller: FullCaller, name: Name, query: Annotated[Forget, Query()]) -> None:
    """Erase a person wholly, their name in the audit trail included."""
    await caller.long_job(lambda: caller.store.speakers.forget(name, actor=caller.actor, **dict(query)))


@router.post("/speakers/{name}/opt-in", status_code=204)
async def opt_in(caller: FullCaller, name: Name, _: NoQuery) -> None:
    """Lift an opt-out, so that the name can be enrolled again."""
    await caller.query(lambda: caller.store.speakers.opt_in(name, actor=caller.actor))


@router.post("/expire")
async def expire_speakers(caller: FullCaller, query: Annotated[Expire, Query()]) -> schemas.Expiry:
    """Delete the speakers who have gone unused, except those on a watch list."""
    names = await caller.long_job(lambda: caller.store.speakers.expire(actor=caller.actor, **dict(query)))
    return schemas.Expiry(expired=names)
