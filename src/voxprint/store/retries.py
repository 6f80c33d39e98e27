"""Safe retries: a request that comes again gets its first answer, and changes nothing."""

import hashlib
import json
import time
from typing import Any

from sqlalchemy import bindparam, delete, insert, select

from voxprint.audio import Sound
from voxprint.store.schema import first_answers
from voxprint.store.tenant import Access

RETRY_SECONDS = 600  # short, because until then a captured request can be sent again whole

# An answer is also void if it expires too far ahead: the clock that kept it was wrong.
_VOID = (first_answers.c.expires_at <= bindparam("now")) | (first_answers.c.expires_at > bindparam("latest"))
_FIND = select(first_answers.c.data).where(first_answers.c.token == bindparam("token"), ~_VOID)
_VOIDED = select(first_answers.c.token).where(_VOID).with_for_update(skip_locked=True)
_CLEAR = delete(first_answers).where(
    first_answers.c.token.in_(_VOIDED) | (first_answers.c.token == bindparam("token"))
)
_KEEP = insert(first_answers)


def sample_hash(sound: Sound) -> bytes:
    """A hash of the decoded samples, so neither the container nor its tags matter."""
    digest = hashlib.sha256()
    block = 1 << 20
    for start in range(0, len(sound.samples), block):
        digest.update((sound.samples[start : start + block] + 0.0).data)  # the sum turns G.711's -0.0 to 0.0
    return digest.digest()[:16]


def _hashed(part: object) -> object:
    if isinstance(part, list):
        return [_hashed(each) for each in part]
    return sample_hash(part) if isinstance(part, Sound) else part


class Retry:
    """The first answer to a request, found again by the same tenant, caller, retry key and content only."""

    def __init__(self, retry_key: str | None, *content: object) -> None:
        self._digest = b""
        if retry_key:
            request = ascii((retry_key, *map(_hashed, content)))
            self._digest = hashlib.sha256(request.encode()).digest()

    def __bool__(self) -> bool:
        """Whether the request has a retry key. Without one, no answer is kept or found."""
        return bool(self._digest)

    def first_answer(self, access: Access) -> dict[str, Any] | None:
        if not self:
            return None
        where = self._where(access)
        sealed = access.connection.scalar(_FIND, where)
        data = sealed and access.settings.keyring.open(sealed, first_answers.name, where["token"].hex())
        return json.loads(data) if data else None

    def keep(self, access: Access, answer: dict[str, Any], speaker_id: int | None = None) -> None:
        """With `speaker_id`, the answer is deleted with that speaker."""
        if not self:
            return
        where = self._where(access)
        token = where["token"]
        sealed = access.settings.keyring.seal(json.dumps(answer).encode(), first_answers.name, token.hex())
        expires_at = where["now"] + RETRY_SECONDS
        access.execute(_CLEAR, where)
        access.execute(
            _KEEP, {"token": token, "speaker_id": speaker_id, "data": sealed, "expires_at": expires_at}
        )

    def _where(self, access: Access) -> dict[str, Any]:
        now = time.time()
        return {"token": access.blind("retry", self._digest), "now": now, "latest": now + 2 * RETRY_SECONDS}
