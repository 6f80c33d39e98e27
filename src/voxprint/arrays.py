"""Names for the array types used throughout, and named collections of arrays."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Arrays: TypeAlias = dict[str, NDArray[Any]]


def column_means(rows: Floats) -> Floats:
    """Of (rows, columns) float32. As a product it is several times as fast as `mean`."""
    weights = np.empty(len(rows), np.float32)
    weights.fill(1 / len(rows))
    return np.asarray(weights @ rows)


def section(arrays: Arrays, name: str) -> Arrays:
    """The arrays called `name/...`, without that prefix."""
    return {key[len(name) + 1 :]: array for key, array in arrays.items() if key.startswith(f"{name}/")}


def prefixed(name: str, arrays: Arrays) -> Arrays:
    return {f"{name}/{key}": array for key, array in arrays.items()}


def as_float32(array: Floats) -> Floats:
    """Finite numbers as float32. NumPy widens float16 one at a time; moving the bits is five times faster."""
    if array.dtype != np.float16:
        return array.astype(np.float32, copy=False)
    bits = array.view(np.int16).astype(np.int32)
    bits <<= 13
    bits &= ~0x70000000  # the sign's copies
    floats = bits.view(np.float32)
    floats *= np.float32(2.0**112)  # the difference between the exponents' biases
    return floats
