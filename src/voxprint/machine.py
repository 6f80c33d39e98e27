"""Keeping arithmetic on one core, and its working memory warm."""

import math
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from voxprint.arrays import Floats

# OpenBLAS does a product of up to so many multiplications where it lies, without copying its operands.
SMALL_PRODUCT = 1_000_000

_local = threading.local()
_lock = threading.Lock()
_callers = 0
_restore: list[tuple[Any, int]] = []


def even_part(total: int, most: int) -> int:
    """The size that cuts `total` into the fewest, nearly equal parts of at most `most`."""
    return math.ceil(total / math.ceil(total / most)) if total else 1


def aligned(*shape: int) -> Floats:
    """An empty float32 array that starts on a cache line. NumPy's do not, so wide loads straddle two."""
    size = math.prod(shape)
    memory = np.empty(size + 15, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(shape)


def aligned_copy(array: Floats) -> Floats:
    copy = aligned(*array.shape)
    copy[:] = array
    return copy


def scratch(name: str, *shape: int) -> Floats:
    """This thread's float32 buffer called `name`, which holds whatever was last left in it.

    A fresh array of some hundred kilobytes comes from the kernel, and its page faults cost more than its use.
    Steps that follow one another share names, so that the memory is still in cache.
    """
    size, buffers = math.prod(shape), _local.__dict__
    if name not in buffers or len(buffers[name]) < size:
        buffers[name] = aligned(size)
    return np.ndarray(shape, np.float32, buffers[name])


@cache
def _libraries(with_scipy: bool) -> list[Any]:
    """SciPy brings a BLAS of its own, so the search is made again once that is loaded."""
    if all(os.environ.get(f"{name}_NUM_THREADS") == "1" for name in ("OMP", "OPENBLAS", "MKL")):
        return []  # as in a command, which is spared the search
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _set_threads(library: Any, count: int) -> None:
    library.set_num_threads(count)
    # OpenBLAS obeys only the Python thread that set it first, and another may be the last to leave.
    if library.internal_api == "openblas":
        library.clear_controlling_thread()


@contextmanager
def one_core() -> Iterator[None]:
    """Hold BLAS to one thread. On small products more are no faster, and on a busy machine far slower."""
    global _callers
    with _lock:
        _callers += 1
        if _callers == 1:
            libraries = _libraries("scipy.linalg" in sys.modules)
            _restore[:] = [(library, count) for library in libraries if (count := library.num_threads) > 1]
            for library, _ in _restore:
                _set_threads(library, 1)
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            for library, count in () if _callers else _restore:
                _set_threads(library, count)
