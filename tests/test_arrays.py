import numpy as np

from voxprint.arrays import as_float32


def test_every_finite_half_widens_as_numpy_widens_it():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    assert as_float32(halves).tobytes() == halves.astype(np.float32).tobytes()
