"""A speaker's voiceprint and its bytes.

Format 1: `VXP`, the format (1 byte), the model's identity (16), MessagePack, a CRC-32 of all that (4).
"""

import zlib
from dataclasses import dataclass, field
from typing import Any

import msgspec

from voxprint.errors import VoiceprintError
from voxprint.scoring.band import BandPrint

MAGIC, FORMAT = b"VXP", 1
IDENTITY_BYTES = 16
WANTED_SECONDS = 15.0
WARNINGS = {
    "clipping": "A recording is clipped. Lower the input level or move back from the microphone.",
    "noise": "A recording has heavy background noise. A quieter one will give fewer false rejections.",
}

_BODY = msgspec.msgpack.Decoder(tuple[float, tuple[str, ...], dict[str, BandPrint]])


@dataclass(frozen=True)
class Voiceprint:
    """What a model knows of one speaker. `flags` has `clipping` or `noise` if enrolment heard it."""

    model_identity: str
    speech_seconds: float
    flags: tuple[str, ...]
    bands: dict[str, BandPrint] = field(repr=False, hash=False)
    # The model keeps its unpacked form here, so that verifying again does not unpack again.
    unpacked: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def wanted_seconds(self) -> float:
        """How much more speech would make it a good voiceprint."""
        return round(max(0.0, WANTED_SECONDS - self.speech_seconds), 2)

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(WARNINGS.get(flag, flag) for flag in self.flags)

    def to_dict(self) -> dict[str, Any]:
        """Facts about the voiceprint, without its biometric content."""
        return {
            "model_identity": self.model_identity,
            "speech_seconds": self.speech_seconds,
            "wanted_seconds": self.wanted_seconds,
            "warnings": list(self.warnings),
            "bands": list(self.bands),
            "bytes": len(self.to_bytes()),
        }

    def to_bytes(self) -> bytes:
        body = msgspec.msgpack.encode((self.speech_seconds, self.flags, self.bands))
        data = MAGIC + bytes([FORMAT]) + bytes.fromhex(self.model_identity) + body
        return data + zlib.crc32(data).to_bytes(4, "little")

    def __reduce__(self) -> tuple[Any, ...]:
        return Voiceprint.from_bytes, (self.to_bytes(),)

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> "Voiceprint":
        if not isinstance(data, (bytes, bytearray, memoryview)) or data[: len(MAGIC)] != MAGIC:
            raise VoiceprintError("This is not a voiceprint. Give the bytes that Voiceprint.to_bytes made.")
        body = len(MAGIC) + 1 + IDENTITY_BYTES
        if len(data) < body + 4 or zlib.crc32(data[:-4]) != int.from_bytes(data[-4:], "little"):
            raise damaged()
        if (version := data[len(MAGIC)]) != FORMAT:
            raise VoiceprintError(
                f"The voiceprint has format {version}, which needs a newer voxprint. Upgrade."
            )
        try:
            return cls(data[len(MAGIC) + 1 : body].hex(), *_BODY.decode(data[body:-4]))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise damaged() from error


def damaged() -> VoiceprintError:
    return VoiceprintError("The voiceprint is damaged. Restore it from a backup, or enrol the speaker again.")
