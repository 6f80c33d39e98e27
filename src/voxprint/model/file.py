"""The model file: safetensors, with a JSON header under one metadata key."""

import hashlib
import json
import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np
import safetensors.numpy

from voxprint.arrays import Arrays, section
from voxprint.calibration.calibration import Calibration
from voxprint.errors import ModelError
from voxprint.features import voice
from voxprint.files import MODEL
from voxprint.model import format1
from voxprint.model.voiceprint import IDENTITY_BYTES
from voxprint.recipe import Recipe

FORMAT = 2
KEY = "voxprint"
T = TypeVar("T")


@dataclass(frozen=True)
class Parameters:
    """All that a voiceprint depends on. The recipe stays as written, so that the identity never drifts."""

    recipe_json: str
    arrays: Arrays

    @classmethod
    def of(cls, recipe: Recipe, arrays: Arrays) -> "Parameters":
        return cls(
            msgspec.json.encode(recipe).decode(), {k: np.ascontiguousarray(v) for k, v in arrays.items()}
        )

    @cached_property
    def recipe(self) -> Recipe:
        written = json.loads(self.recipe_json)
        return msgspec.convert(
            format1.complete_recipe(written) if format1.is_old(written) else written, Recipe
        )

    @cached_property
    def voice_check(self) -> Arrays:
        return section(self.arrays, voice.SECTION) or format1.voice_check()

    @cached_property
    def identity(self) -> str:
        digest = hashlib.sha256(self.recipe_json.encode())
        for name, array in sorted(self.arrays.items()):
            digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
            digest.update(array.data)
        return digest.digest()[:IDENTITY_BYTES].hex()


class _Header(msgspec.Struct, Generic[T]):
    identity: str
    recipe: str
    calibrations: dict[str, T]
    report: dict[str, Any]


def encode(parameters: Parameters, calibrations: dict[str, Calibration], report: dict[str, Any]) -> bytes:
    header = msgspec.json.encode(_Header(parameters.identity, parameters.recipe_json, calibrations, report))
    text = f"{FORMAT} {zlib.crc32(header):08x} {header.decode()}"
    return safetensors.numpy.save(parameters.arrays, {KEY: text})


def _views(entries: dict[str, Any], body: memoryview) -> Arrays:
    """The arrays that a safetensors header lists. Its own reader copies them, which slows each command."""
    arrays = {}
    for name, entry in entries.items():
        kind, shape, (start, _) = entry["dtype"], entry["shape"], entry["data_offsets"]
        dtype = "?" if kind == "BOOL" else f"<{kind[0].lower()}{int(kind[1:]) // 8}"
        arrays[name] = np.frombuffer(body, dtype, math.prod(shape), start).reshape(shape)
    if sum(array.nbytes for array in arrays.values()) != len(body):
        raise ValueError("wrong length")
    return arrays


def decode(data: memoryview, name: str) -> tuple[Parameters, dict[str, Calibration], dict[str, Any]]:
    """The arrays are views of `data`."""
    if not MODEL.begins(bytes(data[:64])):
        raise ModelError(f"{name}: is not a voxprint model. Give a file that train or Model.save wrote.")
    try:
        body_start = 8 + int.from_bytes(data[:8], "little")
        entries = json.loads(bytes(data[8:body_start]))
        metadata = entries.pop("__metadata__")
        version, checksum, text = metadata[KEY].split(" ", 2)
        if int(version) not in (1, FORMAT):
            raise ModelError(f"{name}: has model format {version}, which needs a newer voxprint. Upgrade.")
        header = msgspec.json.decode(text, type=_Header[Any])
        parameters = Parameters(header.recipe, _views(entries, data[body_start:]))
        if checksum != f"{zlib.crc32(text.encode()):08x}" or parameters.identity != header.identity:
            raise ValueError("wrong checksum")
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, msgspec.DecodeError) as error:
        raise ModelError(f"{name}: the model is damaged. Restore it from a backup.") from error
    try:
        recipe = parameters.recipe
        if int(version) == FORMAT:
            return parameters, msgspec.convert(header.calibrations, dict[str, Calibration]), header.report
        old = msgspec.convert(header.calibrations, dict[str, format1.OldCalibration])
    except msgspec.ValidationError as error:
        raise ModelError(f"{name}: needs a newer voxprint or another package ({error}). Upgrade.") from error
    return (
        parameters,
        {band: format1.read_calibration(old[band], recipe, band) for band in old},
        header.report,
    )
