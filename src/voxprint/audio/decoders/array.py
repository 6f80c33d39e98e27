"""Samples that are already in memory."""

from collections.abc import Iterator
from numbers import Real
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from voxprint.audio.decoders.track import Block, Track
from voxprint.audio.limits import MAX_CHANNELS
from voxprint.errors import AudioError


class ArrayTrack(Track):
    def __init__(self, samples: ArrayLike, rate: float, name: str) -> None:
        if not isinstance(rate, int | Real) or rate % 1:
            raise AudioError(
                f"{name}: its sample rate must be a whole number of Hz, not {rate!r:.40}. "
                "Write, for example, voxprint.Audio(samples, 16000)."
            )
        try:
            frames = np.concatenate(samples) if _is_list_of_blocks(samples, rate) else np.asarray(samples)
        except (TypeError, ValueError, RuntimeError) as error:
            raise AudioError(
                f"{name}: the samples do not form an array ({error!s:.200}). "
                "If they are blocks of one recording, join them with numpy.concatenate."
            ) from None
        if frames.dtype.kind not in "fiu" or frames.ndim not in (1, 2):
            raise AudioError(
                f"{name}: the samples are {frames.dtype} of shape {frames.shape}. "
                "Give integers or floats, shaped (samples,) or (samples, channels)."
            )
        if frames.ndim == 1 or not frames.size:
            frames = frames.reshape(-1, 1)
        elif len(frames) < frames.shape[1]:  # (channels, samples), as librosa and torchaudio give
            frames = frames.T
        super().__init__(name, int(rate), frames.shape[1], frames.dtype.type.__name__)
        self._frames = frames

    def blocks(self, first: int, count: int) -> Iterator[Block]:
        frames = self._frames[first : first + count]
        for at in range(0, len(frames), self.block_frames):
            yield frames[at : at + self.block_frames]

    def reaches(self, frame: int) -> bool:
        return frame < len(self._frames)


def _is_list_of_blocks(samples: object, rate: float) -> TypeGuard[list[Any]]:
    """As a microphone's callback collects them. A few arrays of one length above 1 s are channels."""
    if not isinstance(samples, list | tuple) or not all(isinstance(each, np.ndarray) for each in samples):
        return False
    if not samples or samples[0].ndim not in (1, 2) or len(samples[0]) <= MAX_CHANNELS:
        return False  # arrays so short are frames, with one sample for each channel
    if samples[0].ndim == 2 or len(samples) > MAX_CHANNELS:
        return True
    lengths = {len(each) for each in samples}
    return len(samples) > 2 and (len(lengths) > 1 or max(lengths) <= rate)
