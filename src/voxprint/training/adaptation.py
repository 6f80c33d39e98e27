"""`adapt`: a new model from an old one and a corpus, a pretrained network, or both.

Only a corpus needs the `train` extra, so that part is imported when there is one.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from voxprint.arrays import prefixed
from voxprint.errors import RecipeError, TrainingError
from voxprint.extras import require
from voxprint.features import voice
from voxprint.files import PathLike
from voxprint.jobs.workers import Progress
from voxprint.model import Model
from voxprint.model.file import Parameters
from voxprint.recipe.reading import flatten
from voxprint.recipe.settings import Normalisation
from voxprint.training.network import NAMES, with_network, with_normalisation

if TYPE_CHECKING:
    from voxprint.training.pipeline import Corpus


def _add_network(model: Model, source: PathLike, overrides: Mapping[str, Any] | None) -> Model:
    """The calibrations stay as they are, so the network has no weight in the fusion yet."""
    recipe, arrays = with_network(model.recipe, source, overrides)
    for band in recipe.bands:
        recipe = with_normalisation(recipe, NAMES[band], Normalisation())  # it has no cohort yet
    arrays |= model.parameters.arrays | prefixed(voice.SECTION, model.parameters.voice_check)
    report = {key: value for key, value in model.report.items() if key != "bundled"}
    return Model(Parameters.of(recipe, arrays), model.calibrations, report)


def adapt(
    model: Model,
    corpus: "Corpus | None" = None,
    *,
    extractor: PathLike | None = None,
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    cache: PathLike | None = None,
    progress: Progress | None = None,
) -> Model:
    """A new model that has learned from `corpus`, has gained the network `extractor`, or both.

    `extractor` is an ONNX file's path or `hf://OWNER/REPO/FILE`, and `overrides` changes its `network.*`
    recipe keys. Speakers must enrol again.
    """
    if corpus is None and extractor is None:
        raise TrainingError("There is nothing to adapt with. Give a corpus, an extractor, or both.")
    for key in flatten(overrides or {}):
        if extractor is None or not key.startswith("network."):
            raise RecipeError(f"{key!r}: adapt takes only the network.* keys of an extractor that it adds.")
    if corpus is not None:
        require("train", "Adapting to a corpus")
    if extractor is not None:
        model = _add_network(model, extractor, overrides)
    if corpus is None:
        return model
    from voxprint.training.tuning import add_corpus

    return add_corpus(model, corpus, jobs=jobs, cache=cache, progress=progress)
