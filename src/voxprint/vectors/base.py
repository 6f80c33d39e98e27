"""What every type of vector offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from voxprint.arrays import Floats, Ints
from voxprint.gmm.mixture import Mixture
from voxprint.gmm.statistics import Statistics
from voxprint.recipe.settings import System

# What a vector type works out about an utterance before the claimed speaker is known.
Aligned = TypeVar("Aligned")


class Vectoriser(ABC, Generic[Aligned]):
    """Turns frames (frames, dimensions) into vectors.

    `speakers` is what `claim` returned: None unless the vectors depend on the claimed speaker.
    """

    def __init__(self, settings: System, ubm: Mixture) -> None:
        self.settings, self.ubm = settings, ubm

    @abstractmethod
    def align(self, frames: Floats) -> Aligned:
        """Do the work that is the same whoever is claimed."""

    @abstractmethod
    def whole(self, aligned: Aligned, speakers: Floats | None) -> Floats:
        """The utterance's vector; (speakers or 1, size)."""

    @abstractmethod
    def parts(self, frames: Floats, speaker: Floats | None, groups: Ints) -> Floats:
        """A vector for each group of each round; (rounds * count, size).

        `groups` is (rounds, frames), each frame's group counted from 0.
        """

    @abstractmethod
    def counts(self, aligned: Aligned) -> Floats:
        """How many of the frames each Gaussian of the UBM took; (components,)."""

    def adapt(self, utterances: Sequence[Floats], known: Statistics | None = None) -> Floats | None:
        """What a voiceprint keeps so that tests can be vectorised for this speaker.

        `known` has the utterances' statistics, if the caller has them already.
        """
        return None

    def claim(self, adapted: Floats | None) -> Floats | None:
        """Prepare stacked results of `adapt` for use."""
        return adapted


AnyVectoriser = Vectoriser[Any]
