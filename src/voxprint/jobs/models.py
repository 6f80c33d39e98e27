"""Handing a model to tasks by its path in the cache, so that each worker unpacks it once."""

from functools import lru_cache
from pathlib import Path
from weakref import WeakValueDictionary

from voxprint.jobs.cache import Cache, digest
from voxprint.model import Model, load

_given: WeakValueDictionary[Path, Model] = WeakValueDictionary()
_load = lru_cache(maxsize=1)(load)


def share_model(model: Model, cache: Cache) -> Path:
    path = cache.write_bytes(digest("model", model.identity, model.calibrations), model.to_bytes())
    _given[path] = model
    return path


def shared_model(path: Path) -> Model:
    """In the process that shared it, this is the very model, which need not be loaded again."""
    return _given.get(path) or _load(path)
