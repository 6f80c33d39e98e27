"""Envelope encryption with AES-256-GCM: the secret seals a keyring, and the keyring's keys seal the data.

A sealed value is MARK, 4 bytes that name its key, a random 12-byte nonce, the ciphertext and its tag.
The value's place in the store is the associated data, so it opens nowhere else.
"""

import base64
import hashlib
import hmac
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec

from voxprint.store.errors import SecretError, StoreError

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

MARK = b"\0VXE"
PLAIN = b""  # the key of a store that is not encrypted
KEY_BYTES = 32
_NONCE_AT = len(MARK) + 4
_TEXT_AT = _NONCE_AT + 12


def new_secret() -> str:
    """A random secret, as VOXPRINT_SECRET takes it."""
    return base64.urlsafe_b64encode(os.urandom(KEY_BYTES)).decode()


def read_secrets(secret: str | None, old_secret: str | None) -> list[bytes]:
    """The secret and then the old one, each by default from the environment."""
    secrets = []
    for text, variable in [(secret, "VOXPRINT_SECRET"), (old_secret, "VOXPRINT_OLD_SECRET")]:
        if text is None:
            text = os.environ.get(variable)
        if not text:
            break
        if not (isinstance(text, str) and re.fullmatch(r"[\w-]{43}=?", text.strip(), re.ASCII)):
            raise SecretError(
                f"{variable} is not 32 bytes in URL-safe base64. Make one with `voxprint secret create`."
            )
        secrets.append(base64.urlsafe_b64decode(text.strip() + "="))
    return secrets


def _header(key: bytes) -> bytes:
    return MARK + hashlib.sha256(MARK + key).digest()[:4]


@dataclass(frozen=True)
class Keyring:
    """The first key seals. There are more only while the store moves to it."""

    salt: bytes = field(repr=False)  # of the keyed hashes; it never changes
    keys: tuple[bytes, ...] = field(repr=False)

    @property
    def encrypts(self) -> bool:
        return self.keys[0] != PLAIN

    @cached_property
    def _ciphers(self) -> dict[bytes, "AESGCM"]:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        return {_header(key): AESGCM(key) for key in self.keys if key != PLAIN}

    def seal(self, data: bytes, *place: str) -> bytes:
        if not self.encrypts:
            return data
        header, cipher = next(iter(self._ciphers.items()))
        nonce = os.urandom(_TEXT_AT - _NONCE_AT)
        return header + nonce + cipher.encrypt(nonce, data, "\0".join(place).encode())

    def open(self, data: bytes, *place: str) -> bytes | None:
        """None if it is damaged, from another place, or not sealed with a key of this keyring."""
        if not isinstance(data, bytes):  # SQLite lets a column hold anything
            return None
        if not data.startswith(MARK):
            return data if PLAIN in self.keys else None
        from cryptography.exceptions import InvalidTag

        try:
            cipher = self._ciphers[data[:_NONCE_AT]]
            nonce, text = data[_NONCE_AT:_TEXT_AT], memoryview(data)[_TEXT_AT:]
            return cipher.decrypt(nonce, text, "\0".join(place).encode())
        except (KeyError, ValueError, InvalidTag):
            return None

    def is_current(self, data: bytes) -> bool:
        return data.startswith(next(iter(self._ciphers)))

    def blind(self, purpose: str, tenant: str, value: bytes) -> bytes:
        """A hash to look a value up by. In an encrypted store, testing a guess takes the secret."""
        return hmac.digest(self.salt, f"{purpose}\0{tenant}\0".encode() + value, "sha256")

    def to_bytes(self, secret: bytes) -> bytes:
        return Keyring(b"", (secret,)).seal(msgspec.msgpack.encode((self.salt, self.keys)), "keyring")

    @classmethod
    def from_bytes(cls, data: bytes, secrets: Sequence[bytes], label: str) -> "Keyring":
        if data.startswith(MARK) and not secrets:
            raise SecretError(f"{label}: is encrypted, and no secret is given. Set VOXPRINT_SECRET.")
        if data.startswith(MARK) and not any(data.startswith(_header(secret)) for secret in secrets):
            raise SecretError(
                f"{label}: is encrypted with another secret. Set VOXPRINT_SECRET to the store's own; "
                "to change it, give that one as VOXPRINT_OLD_SECRET."
            )
        opened = Keyring(b"", (*secrets, PLAIN)).open(data, "keyring") or b""
        try:
            return cls(*msgspec.msgpack.decode(opened, type=tuple[bytes, tuple[bytes, ...]]))
        except msgspec.DecodeError as error:
            raise StoreError(f"{label}: its keyring is damaged. Restore the store from a backup.") from error

    @staticmethod
    def is_sealed_with(data: bytes, secret: bytes) -> bool:
        return data.startswith(_header(secret))
