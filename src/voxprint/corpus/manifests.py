"""A corpus as JSON lines: NeMo's and WeSpeaker's manifests, and lhotse's cuts or supervisions."""

import json
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from voxprint.corpus.lhotse import Record, flatten
from voxprint.corpus.paths import is_file
from voxprint.corpus.problems import BadEntry, Problems, quoted
from voxprint.corpus.tables.headers import find_roles, may_give_times, unit_of
from voxprint.corpus.tables.layouts import MANIFEST_NAMES
from voxprint.corpus.tables.lines import read_lines


def is_manifest(path: Path) -> bool:
    return any(re.match(r'[\s\[]*\{\s*("|$)', text) for _, text in islice(read_lines(path), 3))


def read_manifest(path: Path, problems: Problems, *, labelled: bool) -> Iterator[Record]:
    """Rows like those of a corpus table."""
    beside = path.with_name(path.name.replace("supervisions", "recordings"))
    recordings = {}
    if beside != path and is_file(beside):
        recordings = {str(record.get("id")): record for _, record in _records(beside, problems)}
    for line, record in _records(path, problems):
        with problems.at(path, line):
            for row in map(_row, flatten(record, recordings)):
                if not row.get("path") or (labelled and not row.get("speaker")):
                    raise BadEntry("needs a path (`audio_filepath` or `wav`) and a `speaker`. Add it.")
                yield row | {"line": line}


def _records(path: Path, problems: Problems) -> Iterator[tuple[int, Record]]:
    for line, text in read_lines(path):
        try:
            yield line, {**json.loads(text)}
        except (ValueError, TypeError, RecursionError):
            problems.add(path, line, f"{quoted(text)} is no JSON object. Put one whole entry on each line.")


def _row(record: Record) -> Record:
    keys = tuple(key for key, value in record.items() if value is not None)
    cells = {role: f"{record[key]}{unit}".strip() for role, key, unit in _columns(keys) if key in keys}
    return {"start": "0"} | cells if "duration" in cells else cells


@cache
def _columns(keys: tuple[str, ...]) -> list[tuple[str, str, str]]:
    """The role, key and unit of each value that is used."""
    if "duration" in keys and "start" not in find_roles(keys, MANIFEST_NAMES):
        keys += ("offset",)  # to NeMo, a duration alone counts from the start of the file
    roles = find_roles(keys, MANIFEST_NAMES)
    for key, role in zip(keys, roles, strict=True):
        if not role and may_give_times(key, roles):
            raise BadEntry(f"{quoted(key)} could be a time. Give `offset` and `duration` in seconds.")
    return [(role, key, unit_of(key)) for key, role in zip(keys, roles, strict=True) if role]
