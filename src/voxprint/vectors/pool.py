"""Other people's utterances, kept in a model as impostors or as a cohort."""

from collections.abc import Sequence

import numpy as np

from voxprint.arrays import Arrays, Floats, as_float32
from voxprint.vectors.base import AnyVectoriser
from voxprint.vectors.partition import partition
from voxprint.vectors.personal import PersonalVectoriser


def pool_arrays(
    vectoriser: AnyVectoriser, utterances: Sequence[Floats], speakers: Sequence[int], *, parts: int = 1
) -> Arrays:
    """What to store of `utterances`: their vectors, or their frames where vectors depend on a claim.

    With `parts`, each utterance also counts once for each of its parts. `speakers` gets a row a vector.
    """
    repeats = parts + 1 if parts > 1 else 1
    arrays: Arrays = {"speakers": np.repeat(speakers, repeats).astype(np.int32)}
    if isinstance(vectoriser, PersonalVectoriser):
        lengths = np.array([len(frames) for frames in utterances], np.int32)
        return {**arrays, "frames": np.concatenate(utterances, dtype=np.float16), "lengths": lengths}
    vectors = []
    for frames in utterances:
        vectors.append(vectoriser.whole(vectoriser.align(frames), None))
        if parts > 1:
            vectors.append(vectoriser.parts(frames, None, partition(len(frames), parts=parts)))
    return {**arrays, "vectors": np.concatenate(vectors, dtype=np.float16)}


class Pool:
    def __init__(self, vectoriser: AnyVectoriser, arrays: Arrays) -> None:
        self.vectoriser, self.speakers = vectoriser, arrays["speakers"]
        if not isinstance(vectoriser, PersonalVectoriser):
            self._vectors = as_float32(arrays["vectors"])
            return
        # The shortlist is the costly step, and is the same for every speaker who enrols.
        self._aligned = vectoriser.align(arrays["frames"])
        lengths = arrays["lengths"]
        self._groups = [np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)]
        if parts := len(self.speakers) // len(lengths) - 1:
            within = np.concatenate([partition(length, parts=parts)[0] for length in lengths])
            self._groups.append(self._groups[0] * parts + within)
        self._sizes = [np.bincount(groups) for groups in self._groups]

    def vectors(self, speaker: Floats | None) -> Floats:
        """(vectors, size), for one claimed `speaker`."""
        if speaker is None:
            return self._vectors
        assert isinstance(self.vectoriser, PersonalVectoriser)
        size = self.vectoriser.settings.size
        each = [
            self.vectoriser.grouped(self._aligned, speaker, groups, sizes).reshape(
                len(self._sizes[0]), -1, size
            )
            for groups, sizes in zip(self._groups, self._sizes, strict=True)
        ]
        return (np.concatenate(each, axis=1) if len(each) > 1 else each[0]).reshape(-1, size)
