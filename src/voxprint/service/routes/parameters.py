"""What the routes take, and the errors that this can bring."""

from typing import Annotated
from urllib.parse import unquote_to_bytes

from fastapi import Header, Path, Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from voxprint.calibration.thresholds import HIGHEST_RATE, LOWEST_RATE

# Error codes, for the OpenAPI description: of every route, and of those that need a full key.
ALWAYS = ("unauthorized", "bad_input", "overloaded", "store_unavailable")
MANAGING = (*ALWAYS, "forbidden", "not_found", "bad_name")


class Options(BaseModel):
    """A route's query. Any other parameter is refused: an ignored `threshold` would mislead its sender."""

    model_config = ConfigDict(extra="forbid")


class Deciding(Options):
    watch: str | None = Field(None, description="Check this watch list only, and not all of them.")
    false_accept_rate: float | None = Field(
        None,
        ge=LOWEST_RATE,
        le=HIGHEST_RATE,
        description="In place of the tenant's. A verify-only key may only lower it.",
    )


def _decoded(name: str) -> str:
    """Bytes that are not UTF-8 become surrogates, which the store refuses."""
    return unquote_to_bytes(name.encode("latin-1")).decode(errors="surrogateescape")


Name = Annotated[
    str,
    Path(description="Up to 128 characters of any script, percent-encoded as UTF-8."),
    AfterValidator(_decoded),
]
NoQuery = Annotated[Options, Query()]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        max_length=255,
        description="For 10 minutes, the same request with the same value gets its first answer.",
    ),
]
