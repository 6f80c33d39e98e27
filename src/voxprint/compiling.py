"""Numba, as the few compiled loops use it. It is slow to import, so nothing imports this until it must."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])
# Sums keep their order, so that a result does not depend on where in an array it is computed.
_OPTIONS = {"nogil": True, "fastmath": {"nnan", "nsz", "arcp"}, "error_model": "numpy"}


def compiled(function: F) -> F:
    try:
        return cast(F, numba.njit(function, cache=True, **_OPTIONS))
    except RuntimeError:  # no folder is writable, as in many containers
        return cast(F, numba.njit(function, **_OPTIONS))
