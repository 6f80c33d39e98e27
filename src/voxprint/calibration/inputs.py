"""The named quality measures of a trial: the things besides the voice that move an impostor's score."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from voxprint.arrays import Floats
from voxprint.systems.band import Comparison

QUALITIES: dict[str, Callable[[Comparison], Any]] = {
    "overlap": lambda trial: trial.overlap,
    "control": lambda trial: trial.control,
    "colouring": lambda trial: trial.colouring,
    "enrol_length": lambda trial: trial.enrolment.length,
    "test_length": lambda trial: trial.test.length,
    "enrol_spread": lambda trial: trial.enrolment.spread,
    "test_spread": lambda trial: trial.test.spread,
    "brevity": lambda trial: trial.enrolment.brevity,
    "repetition": lambda trial: trial.enrolment.repetition,
    "phrase": lambda trial: trial.enrolment.phrase,
    # A fault makes strangers sound alike only when both sides have it, so the cleaner side counts.
    "shared_noise": lambda trial: np.minimum(trial.enrolment.noise, trial.test.noise),
    "shared_clipping": lambda trial: np.minimum(trial.enrolment.clipping, trial.test.clipping),
    "shared_dynamics": lambda trial: -np.maximum(trial.enrolment.dynamics, trial.test.dynamics),
    "shared_music": lambda trial: np.minimum(trial.enrolment.music, trial.test.music),
    "shared_span": lambda trial: np.minimum(trial.enrolment.span, trial.test.span),
    "shared_holes": lambda trial: np.minimum(trial.enrolment.holes, trial.test.holes),
}


def qualities(trial: Comparison, names: Sequence[str]) -> Floats:
    """(names, speakers)."""
    rows = np.empty((len(names), len(trial.overlap)))
    for row, name in zip(rows, names, strict=True):
        row[:] = QUALITIES[name](trial)
    return rows
