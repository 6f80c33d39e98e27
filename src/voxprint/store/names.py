"""What a speaker, group, key or tenant may be called."""

import re
import unicodedata

from voxprint.errors import VoxprintError
from voxprint.store.errors import BadNameError

MAX_NAME_LENGTH = 128
MAX_CONSENT_LENGTH = 512

# Controls, line breaks, direction overrides, invisible spaces and bytes that were not text. They
# would garble a terminal or a log, or let one name pass for another. Joiners stay: scripts need them.
_NOT_TEXT = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff]",
)


def clean_name(name: str) -> str:
    """The name as it is stored: in NFC, so that every way of typing an accent is one name."""
    if not isinstance(name, str):
        raise BadNameError(f"A name is text, not {type(name).__name__}. Pass str(name).")
    name = unicodedata.normalize("NFC", name)
    if not name:
        fault = "is empty"
    elif len(name) > MAX_NAME_LENGTH:
        fault = f"is longer than {MAX_NAME_LENGTH} characters"
    elif _NOT_TEXT.search(name):
        fault = "has a control character, or bytes that are not UTF-8"
    elif name != name.strip():
        fault = "begins or ends with a space"
    elif name in (".", ".."):
        fault = "cannot be part of a URL"
    else:
        return name
    raise BadNameError(f"The name {name[:MAX_NAME_LENGTH]!r} {fault}. Choose another.")


def clean_consent(consent: str | None) -> str | None:
    if consent is None:
        return None
    if isinstance(consent, str) and 0 < len(consent) <= MAX_CONSENT_LENGTH and not _NOT_TEXT.search(consent):
        return consent
    raise VoxprintError(
        f"The consent is not one line of 1 to {MAX_CONSENT_LENGTH} characters. "
        "Give a reference to it, such as a form's number or address."
    )
