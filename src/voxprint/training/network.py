"""Adding a pretrained network to a recipe, as one more system in each band."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace

from voxprint.arrays import Arrays
from voxprint.errors import RecipeError
from voxprint.extractors.base import NETWORK
from voxprint.files import PathLike
from voxprint.network import Network, read_network
from voxprint.recipe import NARROW, WIDE, Recipe
from voxprint.recipe.network import Fbank
from voxprint.recipe.reading import flatten, read_recipe
from voxprint.recipe.settings import BAND_RATES, Classifier, Features, Nap, Normalisation, System, Vectors

NAMES = {NARROW: "network", WIDE: "wide-network"}
_PREFIXES = tuple(f"{name}." for name in NAMES.values())
S_NORM = Normalisation(kind="s", cohort=400, top=60)
COHORT_SPEAKERS = 100
SHARE = 0.6  # of the fusion, before any trials have weighed it


def _system(recipe: Recipe, band: str, features: Features, dimensions: int) -> System:
    """The network was trained on far more speakers than a corpus has, so its back end learns cautiously."""
    return System(
        features=features,
        vectors=Vectors(kind="onnx", dimensions=dimensions),
        nap=Nap(whiten=True, shrinkage=1.5, speaker_emphasis=0.0, max_vectors=5000),
        classifier=Classifier(kind="cosine", centre_prior=2000),
        normalisation=S_NORM,
        weight=sum(system.weight for system in recipe.of_band(band).values()) * SHARE / (1 - SHARE),
    )


def _faster(network: Network, fbank: Fbank, *, int8: bool) -> Network:
    from voxprint.network.quantisation import quantised
    from voxprint.network.segments import with_segment_masks

    network = with_segment_masks(network, fbank)
    return quantised(network, fbank) if int8 else network


def with_network(
    recipe: Recipe, source: PathLike, overrides: Mapping[str, Any] | None = None
) -> tuple[Recipe, Arrays]:
    """The recipe with the network's systems, and the array that holds the network.

    Of the `overrides`, those that name one of its systems are applied last.
    """
    changes = flatten(overrides or {})
    own = {key: changes.pop(key) for key in list(changes) if key.partition(".")[2].startswith(_PREFIXES)}
    recipe = read_recipe(recipe, changes)
    if any(name in NAMES.values() or system.is_network for name, system in recipe.systems.items()):
        raise RecipeError(f"recipe {recipe.name}: has a network already. Start from one that has none.")
    network = Network(read_network(source), os.fspath(source))
    fbank = network.fbank(recipe.network.fbank)
    dimensions = network.dimensions(fbank)
    systems = dict(recipe.systems)
    for band in recipe.bands:
        features = Features(rate=BAND_RATES[band], speech_range_db=40, speech_margin=0.15, fbank=fbank)
        systems[NAMES[band]] = _system(recipe, band, features, dimensions)
    recipe = read_recipe(replace(recipe, systems=systems), own)
    network = _faster(network, fbank, int8=recipe.network.int8)
    return recipe, {NETWORK: np.frombuffer(network.content, np.uint8)}


def supports_cohort(speakers: int) -> bool:
    """A smaller cohort makes a network's scores worse than none does."""
    return speakers >= COHORT_SPEAKERS


def with_normalisation(recipe: Recipe, name: str, normalisation: Normalisation) -> Recipe:
    changed = replace(recipe.systems[name], normalisation=normalisation)
    return replace(recipe, systems=recipe.systems | {name: changed})
